"""Checks that find bad input before compiled code runs."""

import math
import re
import reprlib
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from circuits import machine
from circuits.exceptions import InputError

_SMALL_ARRAY = 10_000_000


def require_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf, above: bool = False) -> None:
    """Refuse anything but a finite number in low…high; `above` excludes `low`."""
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise InputError(f"{name} is {value!r}, but must be a finite number.")
    if not low <= float(value) <= high or (above and value == low):
        ceiling = "" if high == math.inf else f" and at most {high:.{12 if isinstance(high, int) else 6}g}"
        raise InputError(f"{name} is {value}, but must be {'above' if above else 'at least'} {low:g}{ceiling}.")


def require_count(name: str, value: Any, low: int = 0, high: float = math.inf) -> None:
    if not isinstance(value, Integral):
        raise InputError(f"{name} is {value!r}, but must be a whole number.")
    require_number(name, value, low, high)


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}.")


def require_kind(name: str, value: Any, kind: Any, example: str) -> None:
    if not isinstance(value, kind):
        given = f"the class {value.__name__} itself" if isinstance(value, type) else reprlib.repr(value)
        raise InputError(f"{name} is {given}, but must be {example}.")


def finite_array(name: str, values: ArrayLike, shape: tuple[int | None, ...]) -> NDArray[np.float64]:
    """`values` as an array that cannot change, refused unless finite and of `shape`, where None is any length."""
    # A mapped or broadcast array, or a range, can be far larger than memory.
    size = values.size if isinstance(values, np.ndarray) else len(values) if isinstance(values, range) else 0
    # An array such as this returns needs no copy, so tasks that are made from one another share their samples.
    flags = values.flags if isinstance(values, np.ndarray) and values.dtype == float else None
    is_kept = flags is not None and flags.owndata and flags.c_contiguous and not flags.writeable
    if size > _SMALL_ARRAY and not is_kept:
        require_memory(f"A copy of {name}", 9 * size, "Give fewer values at a time.")
    try:
        array = np.array(values, dtype=float, order="C", copy=None if is_kept else True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from error
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        raise InputError(f"{name} has shape {array.shape}, but must have shape {str(shape).replace('None', 'any')}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity at index {np.argwhere(~np.isfinite(array))[0].tolist()}.")
    array.flags.writeable = False
    return array


def require_memory(job: str, needed_bytes: float, remedy: str) -> None:
    """Refuse a job that would take over half of the memory that this process may use."""
    allowed = machine.memory() / 2
    if needed_bytes > allowed:
        raise InputError(
            f"{job} needs about {needed_bytes / 1e9:,.1f} GB of memory, but the limit is half of what this "
            f"process may use, "
            f"{allowed / 1e9:.1f} GB. {remedy}"
        )


def option(name: str) -> str:
    """A field's name on a command line."""
    return "--" + name.replace("_", "-")


def is_marked(value: Any) -> bool | None:
    """Whether a cell or an attribute says yes. Blanks and NaN say no, and None means that it says neither."""
    text = str(value).strip().casefold()
    if re.fullmatch(r"1([.,]0+(e\+00)?)?|true|t|yes|y", text):
        return True
    return False if re.fullmatch(r"0([.,]0+(e\+00)?)?|false|f|no|n|nan?|<na>|none|", text) else None
