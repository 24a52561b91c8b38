"""The options that choose a circuit, shared by `python -m netlists` and the studies.

Their names and fields are read from `circuits`, so a new condition, set of parts or field of `Parts` is an option of
every command at once.
"""

import dataclasses
import inspect
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import tyro

import netlists
from circuits.checks import option, require_choice
from circuits.devices.base import Element
from circuits.devices.presets import ELEMENTS
from circuits.devices.transistor import Transistor
from circuits.exceptions import InputError
from circuits.hardware.parts import PARTS, Parts, SharedErrors
from circuits.learning.conditions import CONDITIONS
from circuits.network.graph import Network

if TYPE_CHECKING:
    from circuits.devices.table import TableDevice

    ConditionName = str
    ElementName = str
    PartsName = str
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
    body: Literal["ground", "first", "second"] | float | None = None
    """What the transistor's body is tied to: ground, which is the default, or one of the edge's own nodes.

    With --model, it may also be a rail of so many volts.
    """
    model: Path | None = None
    """A vendor's or foundry's SPICE file, as shipped, or a CSV file of measured curves. Its transistor is each edge."""
    name: str | None = None
    """The card or subcircuit of --model, if it has several."""
    corner: str | None = None
    """The .lib section of --model; by default the typical one."""
    width: float | str | None = None
    """Of the transistor of --model, in m, such as 138u; by default a subcircuit's own, or 10u."""
    length: float | str | None = None
    """Of the transistor of --model, in the same way."""
    temperature: float | None = None
    """Of the transistor of --model, in °C; by default 27."""
    gate_range: tuple[float, float] | None = None
    """The lowest and highest gate of --model, in V; by default 1 to 5, unless its threshold or oxide needs others."""
    node_range: tuple[float, float] | None = None
    """The lowest and highest node that the table of --model covers, in V; by default −0.25 to 0.75."""
    table_tolerance: float | None = None
    """The error in V at which the table of --model is refused; by default 1e-4, or 1e-3 for measured curves."""

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def transistor_changes(self) -> dict[str, object]:
        return self._given("body_effect", "channel_modulation", "body")

    def check_device(self) -> None:
        """Refuse options that contradict each other, without the wait for a model's table."""
        if self.model is None:
            self.choose_element()
        elif ours := self._given("body_effect", "channel_modulation"):
            raise InputError(f"{option(next(iter(ours)))} describes our transistor, but --model replaces it.")
        elif self.element and not isinstance(ELEMENTS.get(self.element), Transistor):
            raise InputError(f"--model and --element {self.element} both say what an edge is. Give one of them.")

    @cached_property
    def device(self) -> "TableDevice | None":
        """That of --model."""
        given = self._given("name", "corner", "width", "length", "temperature", "gate_range", "node_range")
        if self.model is None:
            if idle := given | self._given("table_tolerance"):
                raise InputError(f"{option(next(iter(idle)))} describes a vendor's transistor. Give --model too.")
            return None
        self.check_device()
        return netlists.read_device(self.model, tolerance=self.table_tolerance, **given, **self._given("body"))

    @property
    def element_words(self) -> str:
        """For a report: what the edges are."""
        return f"transistor ({self.device.name})" if self.device else type(self.choose_element()).__name__.lower()

    def choose_element(self, element: Element = ELEMENTS["resistor"]) -> Element:
        """`element` as these options change it. It keeps its own constants if it is of the kind that they name."""
        if self.device:
            return self.device
        if self.element is not None:
            require_choice("--element", self.element, ELEMENTS)
            element = element if isinstance(element, type(ELEMENTS[self.element])) else ELEMENTS[self.element]
        if not (changes := self.transistor_changes):
            return element
        if not isinstance(element, Transistor):
            raise InputError(f"{option(next(iter(changes)))} describes a transistor. Give --element transistor too.")
        return dataclasses.replace(element, **changes)  # type: ignore[arg-type]

    def choose_elements(self, network: Network) -> Network:
        """`network` as these options change it.

        In a mixed one, --element spares the edges with no gate, and the others apply to its transistors if it has any.
        """
        if not (self.device or self.element or self.transistor_changes):
            return network
        gated = [each for each in network.elements if each.learns]
        transistors = [each for each in gated if isinstance(each, Transistor) and not self.element]
        chosen = transistors or gated or network.elements
        first, *others = (self.choose_element(each) if each in chosen else each for each in network.elements)
        return dataclasses.replace(network, element=first, other_elements=tuple(others)).with_engine("kernel")


_ATTRIBUTE = re.compile(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)
PART_DESCRIPTIONS = {
    name: " ".join(text.split())
    for kind in (SharedErrors, Parts)
    for name, text in _ATTRIBUTE.findall(inspect.getdoc(kind) or "")
}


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
