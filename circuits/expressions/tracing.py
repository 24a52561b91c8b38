"""Stand-ins for numbers, which record what a function does with them."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from circuits.exceptions import InputError
from circuits.expressions.operations import COMPOUNDS, OPERATIONS

MAX_STEPS = 20_000
_LARGEST_MULTIPLIED_POWER = 64
KEEPS_STATE = "it changes from call to call, but a formula can keep no state and draw no random numbers"

Step = tuple[Any, ...]
"""("input", position), ("number", value), or an operation's name and the earlier steps that are its operands."""


class Tape:
    """Steps in order of evaluation, each recorded once."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._positions: dict[Step, int] = {}

    def record(self, *step: Any) -> "Expression":
        if step not in self._positions:
            if len(self.steps) == MAX_STEPS:
                raise InputError(f"it takes over {MAX_STEPS:,} operations, which is the limit")
            self._positions[step] = len(self.steps)
            self.steps.append(step)
        return Expression(self, self._positions[step])

    def position(self, value: "Expression | float") -> int:
        if not isinstance(value, Expression):
            return self.record("number", value).position
        if value.tape is not self:
            raise InputError(KEEPS_STATE)
        return value.position


class Expression(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, tape: Tape, position: int) -> None:
        self.tape, self.position = tape, position

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise InputError(f"np.{ufunc.__name__} must be called plainly, on single numbers and without out=")
        return self._apply(ufunc.__name__, *operands)

    def __array_function__(self, function: Callable[..., Any], types: Any, operands: Any, options: Any) -> Any:
        return self._apply(function.__name__, *operands, **options)

    def __bool__(self) -> NoReturn:
        raise InputError(
            "it branches on a value, with if, and, or, min or max. Use np.where, &, |, np.minimum or np.maximum"
        )

    def __float__(self) -> NoReturn:
        raise InputError("it turns a value into a plain number, as the functions of `math` do. Use NumPy's, as np.tanh")

    __int__ = __index__ = __float__

    def _not_in_place(self, other: Any) -> Any:
        """As for a number, x += y then means x = x + y."""
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = _not_in_place
    __ipow__ = __iand__ = __ior__ = _not_in_place

    def astype(self, kind: Any) -> "Expression":
        if not np.issubdtype(kind, np.floating):
            raise InputError("it changes a value's type. Compare it, or use np.floor or np.rint")
        return self

    def __getattr__(self, name: str) -> Any:
        """Methods such as x.clip. NumPy also calls these on what np.asarray has wrapped."""
        if name not in OPERATIONS and name not in COMPOUNDS:
            raise AttributeError(f"it asks for .{name} of a value, which is a single number here")
        return partial(self._apply, name, self)

    def _apply(self, name: str, *operands: Any, **options: Any) -> Any:
        if name in COMPOUNDS:
            return COMPOUNDS[name](*operands, **options)
        if name not in OPERATIONS:
            known = ", ".join(sorted(known for known in {*OPERATIONS, *COMPOUNDS} if not known.startswith("bitwise")))
            raise InputError(f"it calls {name}, but these are the functions that can be used: {known}")
        values = [as_operand(operand) for operand in operands]
        if (simpler := _simplified(name, *values)) is not None:
            return simpler
        return self.tape.record(name, *map(self.tape.position, values))


def as_operand(value: Any) -> Expression | float:
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Expression):
        return value
    if not isinstance(value, Real):
        raise InputError(f"it uses a value of type {type(value).__name__} where a single real number is needed")
    return float(value)


def _operands(value: Expression | float, name: str) -> list[Any]:
    """What `value` was made from, if by the operation `name`."""
    if not isinstance(value, Expression) or value.tape.steps[value.position][0] != name:
        return []
    steps = value.tape.steps
    positions = steps[value.position][1:]
    return [steps[each][1] if steps[each][0] == "number" else Expression(value.tape, each) for each in positions]


def _is(value: Expression | float, number: float) -> bool:
    return isinstance(value, float) and value == number


def _is_negative_magnitude(value: Expression | float) -> bool:
    return any(_operands(inner, "absolute") for inner in _operands(value, "negative"))


def _simplified(name: str, *operands: Any) -> Any:
    """Identities, most of which clear away the zeros and ones of a derivative. None if there is none."""
    step: Step = (name, *operands)
    match step:
        # As people write it, ln(1 + eˣ) overflows, and in ngspice it silently levels off at x = 228.
        case "log1p", x if (power := _operands(x, "exp")) and not _is_negative_magnitude(power[0]):
            return np.logaddexp(0.0, power[0])
        case "log", x if terms := _operands(x, "add"):
            for one, other in (terms, terms[::-1]):
                if _is(one, 1) and _operands(other, "exp"):
                    return np.log1p(other)
        case ("add", float(0), x) | ("add" | "subtract", x, float(0)) | ("divide" | "power", x, float(1)):
            return x
        case "subtract", float(0), x:
            return -x
        case ("multiply", x, y):
            product = _product(x, y)
            return _product(y, x) if product is None else product
        case "negative", x if inner := _operands(x, "negative"):
            return inner[0]
        case "where", float(condition), chosen, other:
            return chosen if condition else other
        case "where", _, float(chosen), float(other) if chosen == other:
            return chosen
        case ("minimum", x, float(np.inf)) | ("minimum", float(np.inf), x):
            return x
        case ("maximum", x, float(limit)) | ("maximum", float(limit), x) if limit == -np.inf:
            return x
        case "power", x, float(0.5):
            return np.sqrt(x)
        case "power", x, float(power) if power.is_integer() and abs(power) <= _LARGEST_MULTIPLIED_POWER:
            # Simulators disagree about the powers of negative numbers, but not about products.
            if power <= 0:
                return 1.0 / x**-power if power else 1.0
            half = x ** (power // 2)
            return half * half * (x if power % 2 else 1.0)
    return None


def _product(factor: Any, value: Any) -> Any:
    if isinstance(factor, float):
        return 0.0 if factor == 0 else value if factor == 1 else -value if factor == -1 else None
    # A branch that is not taken has no slope, even where the other factor is infinite.
    if (branches := _operands(factor, "where")) and any(_is(branch, 0) for branch in branches[1:]):
        return np.where(branches[0], branches[1] * value, branches[2] * value)
    return None
