"""A NumPy function of two arrays, each with a value for every output, as a formula whose size ignores their length.

The formula is that of one output. Each sum or maximum over the outputs is a *total*: the formula gives its term as a
further result, and takes its value as a further input.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NoReturn, Self

import numpy as np

from circuits.exceptions import InputError
from circuits.expressions.formula import Formula, refusal, traced_twice
from circuits.expressions.operations import COMPOUNDS

MAX_TOTALS = 64
_REDUCTIONS = ("sum", "mean", "max", "min", "argmax", "argmin", "any", "all", "var", "std")
# The formula's inputs: the output's index, the number of outputs, the function's two arguments, and then the totals.
INDEX, COUNT, FIRST, SECOND, TOTALS = range(5)


class _Trace:
    """The totals that a function has asked for so far."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        self.inputs, self.terms, self.maxima = inputs, list[Any](), list[bool]()
        self.fewest, self.lengths = 1, set[int]()

    def total(self, term: Any, is_maximum: bool = False) -> Any:
        if len(self.terms) == MAX_TOTALS:
            raise InputError(f"it takes over {MAX_TOTALS} sums, extremes and single outputs, which is the limit")
        self.terms.append(term)
        self.maxima.append(is_maximum)
        return self.inputs[TOTALS + len(self.terms) - 1]

    def value(self, operand: Any) -> Any:
        """What `operand` is at one output."""
        if isinstance(operand, Values):
            return operand.value
        if np.ndim(operand) != 1:
            return operand
        self.lengths.add(len(operand))
        chosen: Any = 0.0
        for index, number in enumerate(operand):
            chosen = np.where(self.inputs[INDEX] < index, chosen, number)
        return chosen


class Values(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an array with a value for each output, or for one number that derives from such arrays."""

    def __init__(self, trace: _Trace, value: Any, ndim: int) -> None:
        self.trace, self.value, self.ndim = trace, value, ndim

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or set(options) - {"out"}:
            raise InputError(f"np.{ufunc.__name__} must be called plainly")
        found = self.__array_function__(ufunc, (), operands, {})
        # An array is changed in place, under all its names. A single number is not.
        for out in options.get("out", ()):
            if isinstance(out, Values) and out.ndim:
                out.value = found.value
                return out
        return found

    def __array_function__(self, function: Callable[..., Any], types: Any, operands: Any, options: Any) -> Any:
        name = function.__name__.replace("amax", "max").replace("amin", "min")
        if name in _REDUCTIONS:
            return getattr(self, name)(*operands[1:], **options)
        if name in ("select", "piecewise"):
            return COMPOUNDS[name](*operands, **options)
        if name in ("dot", "matmul"):
            return (operands[0] * operands[1]).sum()
        if name == "norm" and len(operands) == 1 and not options:
            return np.sqrt((self * self).sum())
        # The other arguments of these are tables, not values for each output.
        pointwise = {"interp": [0], "polyval": [1]}.get(name, range(len(operands)))
        values = [self.trace.value(each) if place in pointwise else each for place, each in enumerate(operands)]
        ndim = max(
            each.ndim if isinstance(each, Values) else np.ndim(each) for each in (operands[at] for at in pointwise)
        )
        return Values(self.trace, function(*values, **options), ndim)

    # There is one axis, so naming it changes nothing.
    def sum(self, axis: int | None = None) -> "Values":
        return Values(self.trace, self.trace.total(self.value), 0) if self.ndim else self

    def mean(self, axis: int | None = None) -> "Values":
        return self.sum() / self.size

    def max(self, axis: int | None = None) -> "Values":
        return Values(self.trace, self.trace.total(self.value, True), 0) if self.ndim else self

    def min(self, axis: int | None = None) -> "Values":
        return -(-self).max()

    def argmax(self, axis: int | None = None) -> "Values":
        places = Values(self.trace, self.trace.inputs[INDEX], 1)
        return np.where(self < self.max(), np.inf, places).min()  # type: ignore[call-overload]

    def argmin(self, axis: int | None = None) -> "Values":
        return (-self).argmax()

    def any(self, axis: int | None = None) -> "Values":
        return (self != 0).max()

    def all(self, axis: int | None = None) -> "Values":
        return (self != 0).min()

    def var(self, axis: int | None = None) -> "Values":
        return ((self - self.mean()) ** 2).mean()

    def std(self, axis: int | None = None) -> "Values":
        return self.var() ** 0.5

    def astype(self, kind: Any) -> "Values":
        return Values(self.trace, self.value.astype(kind), self.ndim)

    def clip(self, *limits: Any, **named: Any) -> Any:
        return COMPOUNDS["clip"](self, *limits, **named)

    @property
    def size(self) -> "Values":
        return Values(self.trace, self.trace.inputs[COUNT] if self.ndim else 1.0, 0)

    def __getitem__(self, index: "int | Values") -> "Values":
        if self.ndim and isinstance(index, Values) and not index.ndim:
            return Values(self.trace, np.where(self.trace.inputs[INDEX] == index.value, self.value, 0.0), 1).sum()
        if not (self.ndim and isinstance(index, int | np.integer)):
            raise InputError("only an array can be indexed, and only by a whole number. Use np.where to choose outputs")
        trace = self.trace
        trace.fewest = max(trace.fewest, int(index + 1 if index >= 0 else -index))
        place = index if index >= 0 else trace.inputs[COUNT] + index
        return Values(trace, trace.total(np.where(trace.inputs[INDEX] == place, self.value, 0.0)), 0)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __len__(self) -> NoReturn:
        raise InputError("it needs the number of outputs beforehand. Use np.sum, np.mean, np.max or outputs.size")

    __iter__ = __len__


@dataclass(frozen=True)
class OutputFormula:
    """`formula` gives the function's results, and then the term of each total."""

    formula: Formula
    maxima: tuple[bool, ...]
    """Whether each total is a maximum, and not a sum."""
    fewest: int = 1
    """The outputs that the function needs."""
    most: int | None = None

    @classmethod
    def trace(cls, function: Callable[..., Any], names: Sequence[str], summed: bool = False) -> Self:
        """Call `function` once, on stand-ins for its two arguments, `names`. `summed` adds up a result's values."""
        traces: list[_Trace] = []

        def at_one_output(*inputs: Any) -> tuple[Any, ...]:
            traces.append(trace := _Trace(inputs))
            found = function(Values(trace, inputs[FIRST], 1), Values(trace, inputs[SECOND], 1))
            results = (
                found if type(found) is tuple else [found.sum() if summed and isinstance(found, Values) else found]
            )
            return *map(trace.value, results), *trace.terms

        try:
            formula = Formula.trace(at_one_output, ["x"] * (TOTALS + MAX_TOTALS))
        except InputError as error:
            raise refusal(function, names, error.__cause__) from error
        (trace,) = traces
        return cls(formula, tuple(trace.maxima), max([trace.fewest, *trace.lengths]), min(trace.lengths, default=None))

    @property
    def results(self) -> int:
        return len(self.formula.outputs) - len(self.maxima)

    @property
    def differs_by_output(self) -> bool:
        return self.formula.only(0).degree(INDEX, FIRST, SECOND) > 0

    @property
    def is_flat(self) -> bool:
        """Whether the derivative by the first argument is zero wherever there is one."""
        return self.formula.derivative(FIRST).steps == (("number", 0.0),)

    def check_count(self, owner: str, outputs: int) -> None:
        if not self.fewest <= outputs <= (self.most or outputs):
            needed = f"at least {self.fewest}" if outputs < self.fewest else f"at most {self.most}"
            raise InputError(f"{owner} is written for {needed} outputs, but there are {outputs}.")

    def __call__(self, first: Values, second: Values) -> Values:
        """The first result, as part of a larger function that is being traced."""
        return Values(first.trace, self.formula.only(0)(*self._inputs(first, second)), 1)

    def gradient(self, first: Values, second: Values) -> Values:
        """The derivative of a summed result by each value of `first`. Of equal maxima, the earliest counts."""
        trace, inputs = first.trace, self._inputs(first, second)
        found, index = 0.0, inputs[INDEX]
        weights = [self.formula.only(0).derivative(TOTALS + total)(*inputs) for total in range(len(self.maxima))]
        for total in reversed(range(len(self.maxima))):
            term, weight = self.formula.only(self.results + total), weights[total]
            if self.maxima[total]:
                earliest = trace.total(np.where(term(*inputs) < inputs[TOTALS + total], -np.inf, -index), True)
                weight = np.where(index == -earliest, weight, 0.0)
            found = found + weight * term.derivative(FIRST)(*inputs)
            for earlier in range(total):
                if term.degree(TOTALS + earlier):
                    weights[earlier] += trace.total(weight * term.derivative(TOTALS + earlier)(*inputs))
        return Values(trace, found, 1)

    def needed_totals(self) -> dict[int, int]:
        """The totals that the results depend on, each with the passes over the outputs that it takes."""

        def used(part: int) -> list[int]:
            return [total for total in range(len(self.maxima)) if self.formula.only(part).degree(TOTALS + total)]

        needed = {total for result in range(self.results) for total in used(result)}
        for total in reversed(range(len(self.maxima))):
            needed.update(used(self.results + total) if total in needed else ())
        passes: dict[int, int] = {}
        for total in sorted(needed):
            passes[total] = 1 + max((passes[each] for each in used(self.results + total)), default=0)
        return passes

    def running(self) -> Formula:
        """For `numba_kernels.circuit.over_outputs`: one step of a pass over the outputs.

        After the first four, its inputs are the needed totals and then their running values. Its results are the
        running values with this output's terms, and then the function's own.
        """
        needed = list(self.needed_totals())

        def step(*inputs: Any) -> tuple[Any, ...]:
            totals, starts = dict(zip(needed, inputs[TOTALS:], strict=False)), inputs[INDEX] < 1
            known = [*inputs[:TOTALS], *(totals.get(total, 0.0) for total in range(len(self.maxima)))]
            running = []
            for total, so_far in zip(needed, inputs[TOTALS + len(needed) :], strict=True):
                term = self.formula.only(self.results + total)(*known)
                if self.maxima[total]:
                    running.append(np.maximum(term, np.where(starts, -np.inf, so_far)))
                else:
                    running.append(np.where(starts, 0.0, so_far) + term)
            return *running, *(self.formula.only(result)(*known) for result in range(self.results))

        return Formula.trace(step, ["x"] * (TOTALS + 2 * len(needed)))

    def spice(self, firsts: Sequence[str], seconds: Sequence[str]) -> list[str]:
        """The first result's text at each output, from those of the arguments."""
        rows = [[str(index), str(len(firsts)), *pair] for index, pair in enumerate(zip(firsts, seconds, strict=True))]
        needed, totals = self.needed_totals(), ["0"] * len(self.maxima)
        for total in needed:
            terms = [self.formula.only(self.results + total).spice(*row, *totals) for row in rows]
            totals[total] = reduce("max({},{})".format, terms) if self.maxima[total] else f"({'+'.join(terms)})"
        return [self.formula.only(0).spice(*row, *totals) for row in rows]

    def _inputs(self, first: Values, second: Values) -> list[Any]:
        trace = first.trace
        inputs = [*trace.inputs[:FIRST], first.value, second.value]
        for total, is_maximum in enumerate(self.maxima):
            inputs.append(trace.total(self.formula.only(self.results + total)(*inputs), is_maximum))
        return inputs


def as_formula(function: Callable[..., Any], names: Sequence[str], summed: bool = False) -> OutputFormula:
    """`function` traced, unless it has been. It must have one result."""
    trace = partial(OutputFormula.trace, summed=summed)
    formula = function if isinstance(function, OutputFormula) else traced_twice(trace, function, names)
    if formula.results != 1:
        raise InputError(f"A function of ({', '.join(names)}) returns {formula.results} results, but must return one.")
    return formula
