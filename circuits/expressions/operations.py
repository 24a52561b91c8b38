"""The operations of a formula. Truth is 1 and falsehood 0, as in SPICE."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from circuits.exceptions import InputError


class Operation(NamedTuple):
    evaluate: Callable[..., Any]
    spice: str
    """With a numbered place for each operand."""
    change: Callable[..., Any]
    """The result's derivative, from the result, the operands and then their derivatives."""

    @property
    def arity(self) -> int:
        return sum(f"{{{place}}}" in self.spice for place in range(3))


def _flat(*values: Any) -> float:
    return 0.0


def _of_smaller(a: Any, b: Any, da: Any, db: Any) -> Any:
    """At a tie it is the mean of both slopes, which is exact where kinks cancel, as in max(x, 0) + min(x, 0)."""
    if isinstance(db, float) and db == 0:
        # The zero stays outermost, where a product can find it.
        return np.where(b < a, db, np.where(a < b, da, 0.5 * da))
    return np.where(a < b, da, np.where(b < a, db, 0.5 * (da + db)))


def _off_zero(x: Any) -> Any:
    """A root's slope at 0 is then vast but finite, so a factor of 0 cancels it, as in x·exp(√|x|) or a norm."""
    return x + 1e-100


def _power_change(y: Any, a: Any, b: Any, da: Any, db: Any) -> Any:
    return b * _off_zero(a) ** (b - 1) * da + y * np.log(_off_zero(a)) * db


OPERATIONS = {
    "add": Operation(np.add, "({0}+{1})", lambda y, a, b, da, db: da + db),
    "subtract": Operation(np.subtract, "({0}-{1})", lambda y, a, b, da, db: da - db),
    "multiply": Operation(np.multiply, "({0}*{1})", lambda y, a, b, da, db: da * b + a * db),
    "divide": Operation(np.divide, "({0}/{1})", lambda y, a, b, da, db: (da - y * db) * (1.0 / b)),
    "negative": Operation(np.negative, "(-{0})", lambda y, a, da: -da),
    "absolute": Operation(np.absolute, "abs({0})", lambda y, a, da: np.sign(a) * da),
    "minimum": Operation(np.minimum, "min({0},{1})", lambda y, a, b, da, db: _of_smaller(a, b, da, db)),
    "maximum": Operation(np.maximum, "max({0},{1})", lambda y, a, b, da, db: _of_smaller(b, a, da, db)),
    "less": Operation(np.less, "({0}<{1})", _flat),
    "less_equal": Operation(np.less_equal, "({0}<={1})", _flat),
    "where": Operation(np.where, "({0} ? {1} : {2})", lambda y, c, a, b, dc, da, db: np.where(c, da, db)),
    "sqrt": Operation(np.sqrt, "sqrt({0})", lambda y, a, da: 0.5 / _off_zero(y) * da),
    "exp": Operation(np.exp, "exp({0})", lambda y, a, da: y * da),
    "expm1": Operation(np.expm1, "(exp({0})-1)", lambda y, a, da: (y + 1) * da),
    "log": Operation(np.log, "ln({0})", lambda y, a, da: 1.0 / a * da),
    "log1p": Operation(np.log1p, "ln(1+{0})", lambda y, a, da: 1.0 / (1 + a) * da),
    "power": Operation(np.power, "pow({0},{1})", _power_change),
    "tanh": Operation(np.tanh, "tanh({0})", lambda y, a, da: (1 - y * y) * da),
    "arcsinh": Operation(np.arcsinh, "asinh({0})", lambda y, a, da: 1.0 / np.sqrt(1 + a * a) * da),
    "arctan": Operation(np.arctan, "atan({0})", lambda y, a, da: 1.0 / (1 + a * a) * da),
    "sin": Operation(np.sin, "sin({0})", lambda y, a, da: np.cos(a) * da),
    "cos": Operation(np.cos, "cos({0})", lambda y, a, da: -np.sin(a) * da),
    "floor": Operation(np.floor, "floor({0})", _flat),
}


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (first if first is not None else second for first, second in ((a_min, min), (a_max, max)))
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    if (np.diff(xp) <= 0).any():
        raise InputError("the points that it gives np.interp do not rise. Sort them, and list each once")
    total = fp[0]
    for start, stop, rise in zip(xp[:-1], xp[1:], np.diff(fp), strict=True):
        total = total + rise / (stop - start) * (_clip(x, start, stop) - start)
    total = total if left is None else np.where(x < xp[0], left, total)
    return total if right is None else np.where(x > xp[-1], right, total)


def _logaddexp(a: Any, b: Any) -> Any:
    return np.maximum(a, b) + np.log1p(np.exp(-abs(a - b)))


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed([*zip(condlist, choicelist, strict=True)]):
        default = np.where(condition, choice, default)
    return default


def _piecewise(x: Any, condlist: Any, funclist: Any, *arguments: Any, **options: Any) -> Any:
    """Unlike in np.select, the last condition that holds decides."""
    conditions = condlist if isinstance(condlist, list | tuple) else [condlist]
    pieces = [each(x, *arguments, **options) if callable(each) else each for each in funclist]
    default = pieces.pop() if len(pieces) == len(conditions) + 1 else 0
    return _select(conditions[::-1], pieces[::-1], default)


def _rint(x: Any) -> Any:
    """Halves go to the even neighbour."""
    up = np.floor(x + 0.5)
    return np.where(up - x < 0.5, up, 2 * np.floor(up / 2))


def _round(x: Any, decimals: int = 0) -> Any:
    return _rint(x * 10.0**decimals) / 10.0**decimals


COMPOUNDS: dict[str, Callable[..., Any]] = {
    "positive": lambda x: x,
    "fabs": abs,
    "fmin": np.minimum,
    "fmax": np.maximum,
    "float_power": np.power,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1.0 / x,
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "equal": lambda a, b: (a <= b) * (b <= a),
    "not_equal": lambda a, b: 1 - np.equal(a, b),
    "sign": lambda x: (x > 0) - (x < 0),
    "copysign": lambda a, b: np.where(b < 0, -abs(a), abs(a)),
    "heaviside": lambda x, at_zero: np.where(x < 0, 0.0, np.where(x > 0, 1.0, at_zero)),
    "ceil": lambda x: -np.floor(-x),
    "rint": _rint,
    "round": _round,
    "around": _round,
    "floor_divide": lambda a, b: np.floor(a / b),
    "remainder": lambda a, b: a - b * np.floor(a / b),
    "cbrt": lambda x: np.sign(x) * abs(x) ** (1 / 3),
    "exp2": lambda x: np.exp(np.log(2) * x),
    "log2": lambda x: np.log(x) / np.log(2),
    "log10": lambda x: np.log(x) / np.log(10),
    "sinh": lambda x: 0.5 * (np.expm1(x) - np.expm1(-x)),
    "cosh": lambda x: 0.5 * (np.exp(x) + np.exp(-x)),
    "tan": lambda x: np.sin(x) / np.cos(x),
    "arctanh": lambda x: 0.5 * (np.log1p(x) - np.log1p(-x)),
    "logaddexp": _logaddexp,
    "expit": lambda x: np.exp(-_logaddexp(0.0, -x)),
    "clip": _clip,
    "interp": _interp,
    "select": _select,
    "piecewise": _piecewise,
    "polyval": lambda p, x: sum(factor * x**power for power, factor in enumerate(p[::-1])),
    "zeros_like": lambda x: 0.0,
    "ones_like": lambda x: 1.0,
    "full_like": lambda x, fill_value: fill_value,
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda a, b: np.where(a, np.where(b, 1.0, 0.0), 0.0)),
    **dict.fromkeys(("logical_or", "bitwise_or"), lambda a, b: np.where(a, 1.0, np.where(b, 1.0, 0.0))),
    **dict.fromkeys(("logical_not", "invert"), lambda a: np.where(a, 0.0, 1.0)),
}
"""NumPy's functions that are written with the operations above, by name."""
