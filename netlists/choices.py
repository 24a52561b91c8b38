"""The options that choose a circuit, shared by `python -m netlists` and the studies.

Their names and fields are read from `circuits`, so a new condition, set of parts or field of `Parts` is an option of
every command at once.
"""

import ast
import dataclasses
import inspect
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import tyro

from circuits.checks import option, require_choice
from circuits.devices.base import Element
from circuits.devices.presets import ELEMENTS
from circuits.devices.transistor import Transistor
from circuits.exceptions import InputError
from circuits.hardware.parts import PARTS, Parts
from circuits.learning.conditions import CONDITIONS

if TYPE_CHECKING:
    ConditionName = ElementName = PartsName = str
    PartsChoice = str | Parts
else:
    ConditionName, ElementName = Literal[*CONDITIONS], Literal[*ELEMENTS]
    PartsName = PartsChoice = Literal[*PARTS]

Class = TypeVar("Class", bound=type)


@dataclass(frozen=True, kw_only=True)
class DeviceOptions:
    element: ElementName | None = None
    """What an edge is made of; by default a resistor. A mosfet is the transistor."""
    body_effect: float | None = None
    """The transistor's GAMMA, in √V; by default 0."""
    channel_modulation: float | None = None
    """The transistor's LAMBDA, in 1/V; by default 0."""
    body: Literal["ground", "first", "second"] | None = None
    """What the transistor's body is tied to: ground, which is the default, or one of the edge's own nodes."""

    @property
    def transistor_changes(self) -> dict[str, object]:
        names = ("body_effect", "channel_modulation", "body")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def choose_element(self, element: Element = ELEMENTS["resistor"]) -> Element:
        """`element` as these options change it. It keeps its own constants if it is of the kind that they name."""
        if self.element is not None:
            require_choice("--element", self.element, ELEMENTS)
            element = element if isinstance(element, type(ELEMENTS[self.element])) else ELEMENTS[self.element]
        if not (changes := self.transistor_changes):
            return element
        if not isinstance(element, Transistor):
            raise InputError(f"{option(next(iter(changes)))} describes a transistor. Give --element transistor too.")
        return dataclasses.replace(element, **changes)  # type: ignore[arg-type]


def _field_docstrings(kind: type) -> dict[str, str]:
    bodies = (ast.parse(inspect.getsource(each)).body[0].body for each in kind.__mro__[-2::-1])  # type: ignore[attr-defined]
    return {
        ast.unparse(field.target): ast.literal_eval(text.value)
        for body in bodies
        for field, text in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


PART_DESCRIPTIONS = _field_docstrings(Parts)


def _with_a_field_for_each_error(kind: Class) -> Class:
    for field in dataclasses.fields(Parts):
        described = tyro.conf.arg(help=PART_DESCRIPTIONS.get(field.name), help_behavior_hint="(default: as in --parts)")
        kind.__annotations__[field.name] = Annotated[field.type | None, described]  # type: ignore[operator]
        setattr(kind, field.name, None)
    return kind


@dataclass(frozen=True, kw_only=True)
@_with_a_field_for_each_error
class PartOptions:
    """Every field of `Parts`, such as `gain_sd`. One that is not None replaces that size in the chosen parts."""

    @property
    def part_changes(self) -> dict[str, float]:
        sizes = {field.name: getattr(self, field.name) for field in dataclasses.fields(Parts)}
        return {name: size for name, size in sizes.items() if size is not None}

    def choose_parts(self, parts: str | Parts) -> Parts:
        """`parts`, or the set of that name, with the sizes that these options give."""
        if not isinstance(parts, Parts):
            require_choice("--parts", parts, PARTS)
            parts = PARTS[parts]
        return dataclasses.replace(parts, **self.part_changes)
