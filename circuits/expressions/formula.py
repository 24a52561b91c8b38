"""A traced function. It is plain data, and is never run as Python source."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from circuits.arrays import Floats
from circuits.exceptions import InputError
from circuits.expressions.operations import OPERATIONS
from circuits.expressions.tracing import KEEPS_STATE, MAX_STEPS, Expression, Step, Tape, as_operand

MAX_SPICE_CHARACTERS = 200_000
_Traced = TypeVar("_Traced")


@dataclass(frozen=True)
class Formula:
    """A function of `inputs` numbers. Its results are the values of the steps that `outputs` lists."""

    inputs: int
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]

    @classmethod
    def trace(cls, function: Callable[..., Any], names: Sequence[str]) -> Self:
        """Call `function` once, on a stand-in for each of `names`. It returns a number or a tuple of them."""
        tape = Tape()
        try:
            with np.errstate(all="ignore"):
                results = function(*(tape.record("input", position) for position in range(len(names))))
            outputs = [tape.position(as_operand(each)) for each in (results if type(results) is tuple else [results])]
        except (InputError, TypeError, AttributeError) as error:
            raise refusal(function, names, error) from error
        return cls(len(names), *_pruned(tape.steps, outputs))

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """The formula that gave `to_data`. Anything else raises a `ValueError`, since kernels trust the steps."""
        inputs, steps, outputs = int(data["inputs"]), tuple(map(tuple, data["steps"])), tuple(data["outputs"])

        def within(positions: Sequence[Any], count: int) -> bool:
            return all(type(position) is int and 0 <= position < count for position in positions)

        for position, (name, *operands) in enumerate(steps):
            arity = OPERATIONS[name].arity if name in OPERATIONS else 1 if name in ("input", "number") else None
            if len(operands) != arity or not (
                name == "number" or within(operands, inputs if name == "input" else position)
            ):
                raise ValueError(f"step {position} of a formula is malformed")
        if not (outputs and within(outputs, len(steps)) and len(steps) <= MAX_STEPS):
            raise ValueError("a formula is malformed")
        return cls(
            inputs, tuple(("number", float(step[1])) if step[0] == "number" else step for step in steps), outputs
        )

    def to_data(self) -> dict[str, Any]:
        """In the types of strict JSON."""
        steps = [[step[0], str(step[1])] if not math.isfinite(step[1]) else list(step) for step in self.steps]
        return {"inputs": self.inputs, "steps": steps, "outputs": list(self.outputs)}

    def __call__(self, *arguments: Any) -> Any:
        """Evaluate on numbers, arrays or stand-ins. Several results come as a tuple."""
        values = self._values(arguments)
        return self._results(values)

    def only(self, result: int) -> "Formula":
        """The formula of the result at that position."""
        return Formula(self.inputs, *_pruned(self.steps, [self.outputs[result]]))

    def derivative(self, by: int) -> "Formula":
        """The derivative of each result by the input at that position."""

        def changes(*arguments: Expression) -> Any:
            values, found = self._values(arguments), list[Any]()
            for (name, *operands), value in zip(self.steps, values, strict=True):
                if name in OPERATIONS and isinstance(value, Expression):
                    known = [values[each] for each in operands] + [found[each] for each in operands]
                    found.append(as_operand(OPERATIONS[name].change(value, *known)))
                else:
                    found.append(float(name == "input" and operands[0] == by))
            return self._results(found)

        return Formula.trace(changes, [f"x{position}" for position in range(self.inputs)])

    def degree(self, *positions: int) -> float:
        """As a polynomial in those inputs: 0 if they are not used, and infinite if it is none."""
        degrees: list[float] = []
        for name, *operands in self.steps:
            if name not in OPERATIONS:
                degrees.append(name == "input" and operands[0] in positions)
                continue
            match name, *(degrees[each] for each in operands):
                case ("add" | "subtract" | "negative", *terms) | ("where", 0, *terms):
                    degrees.append(max(terms))
                case ("multiply", first, second) | ("divide", first, 0 as second):
                    degrees.append(first + second)
                case _, *terms:
                    degrees.append(math.inf if any(terms) else 0)
        return max(degrees[output] for output in self.outputs)

    def spice(self, *arguments: str, choice: str = OPERATIONS["where"].spice) -> Any:
        """The text of a behavioural source, with `arguments` for the inputs. `choice` spells np.where."""
        texts: list[str] = []
        for name, *operands in self.steps:
            if name == "input":
                texts.append(arguments[operands[0]])
            elif name == "number":
                number = float(np.clip(operands[0], -1e300, 1e300))
                texts.append(f"({number!r})" if math.copysign(1, number) < 0 else repr(number))
            else:
                parts = [texts[each] for each in operands]
                if name == "where" and not self.steps[operands[0]][0].startswith("less"):
                    parts[0] = f"(abs({parts[0]})>0)"
                texts.append((choice if name == "where" else OPERATIONS[name].spice).format(*parts))
            if len(texts[-1]) > MAX_SPICE_CHARACTERS:
                raise InputError(f"This formula takes over {MAX_SPICE_CHARACTERS:,} characters of SPICE. Simplify it.")
        return self._results(texts)

    @property
    def program(self) -> tuple[tuple[Step, ...], tuple[int, ...]]:
        """For `numba_kernels.formulas`. Numbers but 0 and 1 stay in `constants`, so changing one compiles nothing."""
        slots = iter(range(len(self.steps)))
        return tuple(("constant", next(slots)) if _is_constant(step) else step for step in self.steps), self.outputs

    @property
    def constants(self) -> Floats:
        return np.array([step[1] for step in self.steps if _is_constant(step)], float)

    def _values(self, arguments: Sequence[Any]) -> list[Any]:
        values: list[Any] = []
        with np.errstate(all="ignore"):
            for name, *operands in self.steps:
                if name in OPERATIONS:
                    values.append(OPERATIONS[name].evaluate(*(values[each] for each in operands)) * 1.0)
                else:
                    values.append(arguments[operands[0]] if name == "input" else np.float64(operands[0]))
        return values

    def _results(self, values: Sequence[Any]) -> Any:
        return values[self.outputs[0]] if len(self.outputs) == 1 else tuple(values[each] for each in self.outputs)


def name_of(function: Any) -> str:
    """Of a function, a `functools.partial` of one, or an object that can be called."""
    inner = function.func if isinstance(function, partial) else function
    return getattr(inner, "__name__", type(inner).__name__)


def refusal(function: Any, names: Sequence[str], cause: object) -> InputError:
    return InputError(f"Cannot make a formula of {name_of(function)}({', '.join(names)}): {cause}.")


def traced_twice(trace: Callable[..., _Traced], function: Callable[..., Any], names: Sequence[str]) -> _Traced:
    """For a user's function, since a single trace would silently freeze its state or its noise."""
    first, second = trace(function, names), trace(function, names)
    if repr(first) != repr(second):  # As text, a NaN equals itself.
        raise refusal(function, names, KEEPS_STATE)
    return first


def _is_constant(step: Step) -> bool:
    return step[0] == "number" and step[1] not in (0, 1)


def _pruned(steps: Sequence[Step], outputs: Sequence[int]) -> tuple[tuple[Step, ...], tuple[int, ...]]:
    needed = set(outputs)
    for position in reversed(range(len(steps))):
        if position in needed and steps[position][0] in OPERATIONS:
            needed.update(steps[position][1:])
    moved = {old: new for new, old in enumerate(sorted(needed))}
    kept = (steps[old] for old in moved)
    renumbered = tuple((step[0], *map(moved.get, step[1:])) if step[0] in OPERATIONS else step for step in kept)
    return renumbered, tuple(moved[output] for output in outputs)
