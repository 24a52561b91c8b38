"""A device's currents as spline coefficients. `numba_kernels.circuit.table` says what is stored, and evaluates it."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays import Floats
from circuits.checks import finite_array, require_choice, require_number
from circuits.exceptions import InputError

THRESHOLD_TERMS = 8


class Axis(NamedTuple):
    """Knots from `low` to `high` volts, evenly spaced unless they have a `width` within which to crowd around zero."""

    low: float
    high: float
    width: float = 0.0
    bulk: float = 0.0
    """How many of the knots spread evenly up to `knee` volts from zero, beside those that thin out geometrically."""
    knee: float = 1.0

    def position(self, volts: Any) -> Any:
        """What the knots are evenly spaced in."""
        if not self.width:
            return volts
        return np.arcsinh(volts / self.width) + self.bulk * volts / np.hypot(volts, self.knee)

    @property
    def length(self) -> float:
        return float(self.position(self.high) - self.position(self.low))

    def knots(self, count: int) -> Floats:
        wanted = self.position(self.low) + np.linspace(0, self.length, count)
        below, above = np.full(count, self.low), np.full(count, self.high)
        for _ in range(64):
            middle = (below + above) / 2
            short = self.position(middle) < wanted
            below, above = np.where(short, middle, below), np.where(short, above, middle)
        return above


def coefficients(values: Floats, axes: int) -> Floats:
    """Of the uniform cubic B-spline through `values` along their last `axes` axes. A single knot stays as it is."""
    for axis in range(-axes, 0):
        if (count := values.shape[axis]) > 1:
            system = sum(weight / 6 * np.eye(count, count + 2, k) for k, weight in enumerate((1, 4, 1)))
            # At each end the fifth difference vanishes, which keeps the outer cells as accurate as the rest.
            ends = np.diff(np.eye(count + 2), 5, axis=0)[[0, -1]]
            solution = np.linalg.inv(np.vstack([system, ends]))[:, :count]
            values = np.moveaxis(np.tensordot(solution, values, (1, axis)), 0, axis)
    return values


@dataclass(frozen=True, eq=False)
class Spline:
    """Voltages and currents are those of the device times `polarity`."""

    polarity: int
    """1, or −1 for a device that conducts more as its gate falls."""
    limits: Floats
    """V, shape (2, 2): the lowest and highest gate, then node."""
    axes: Floats
    """Shape (5, 5): an `Axis` for the lower terminal, the overdrive and the drop; then a leak's node and overdrive."""
    threshold: Floats
    """The gate at no overdrive, as a polynomial in the lower terminal's volts, highest power first."""
    unit: float
    """S. `conductances` are of arcsinh(conductance / unit)."""
    conductances: Floats
    """Shape (1 or 2 terminals, 2 directions, and the first three axes)."""
    leaks: Floats
    """A, shape (2 terminals, and the last two axes)."""

    def __post_init__(self) -> None:
        require_choice("A table's polarity", self.polarity, (1, -1))
        require_number("A table's unit", self.unit, 0, above=True)
        shapes = {"limits": (2, 2), "axes": (5, 5), "threshold": (THRESHOLD_TERMS,), "leaks": (2, None, None)}
        for name, shape in {**shapes, "conductances": (None, 2, None, None, None)}.items():
            object.__setattr__(self, name, finite_array(f"A table's {name}", getattr(self, name), shape))
        # The kernel checks no index, so a damaged file must not get that far.
        terminals, _, sources, *crowded = self.conductances.shape
        if terminals not in (1, 2) or min(crowded) < 4 or {sources, *self.leaks.shape[1:]} & {0, 2, 3}:
            raise InputError(f"A table cannot have the shapes {self.conductances.shape} and {self.leaks.shape}.")

    @cached_property
    def constants(self) -> Floats:
        """In the kernel's layout."""
        stride = self.conductances[0].size * (len(self.conductances) - 1)
        slope = np.polyder(np.append(0, self.threshold))
        head = [*self.limits.ravel(), self.polarity, self.unit, stride, *self.threshold, *slope]
        for row, count in zip(self.axes, (*self.conductances.shape[2:], *self.leaks.shape[1:]), strict=True):
            axis = Axis(*row)
            scale = (count - 3) / axis.length
            head += [count, scale, -scale * axis.position(axis.low), axis.width, axis.bulk, axis.knee]
        return np.concatenate([head, self.leaks.ravel(), self.conductances.ravel()])

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.constants.data).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spline) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __getstate__(self) -> dict[str, Any]:
        """A worker packs its own constants, which halves what is sent to it."""
        return {name: value for name, value in vars(self).items() if name != "constants"}

    def evaluate(self, gate: ArrayLike, first: ArrayLike, second: ArrayLike) -> Floats:
        """The seven results of a law, for the device's own volts. Shape (7, and that of the arguments)."""
        from numba_kernels.circuit.table import LANES, look_up  # Settings name elements, and must not wait for Numba.

        given = np.array(np.broadcast_arrays(gate, first, second), float)
        count = given[0].size
        volts, results = (np.zeros((rows, LANES * math.ceil(count / LANES))) for rows in (3, 7))
        volts[:, :count] = given.reshape(3, -1)
        look_up(self.constants, volts, results)
        return results[:, :count].reshape(7, *given.shape[1:])
