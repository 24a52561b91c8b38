"""From yields to a budget with its interval, and from budgets to their exponent in the number of edges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from analysis import Bootstrap, Interval

Floats = NDArray[np.float64]

# Yields are ratios of counts, so a loss of exactly the margin must not fail by rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Limit:
    """The largest tolerable level, or what the sweep can say about it.

    `none`: yield is too low even without this error. `below`: under `level`, the lowest tried. `at_least`: `level`,
    the highest tried, still passes.
    """

    kind: Literal["none", "below", "within", "at_least"]
    level: float | None


@dataclass(frozen=True)
class Budget:
    """An estimate and its 95% bounds."""

    estimate: Limit
    low: Limit
    high: Limit
    passing_levels: int
    """How many levels pass before the first that fails, counting the one with the error absent."""

    @property
    def is_enclosed(self) -> bool:
        return self.estimate.kind == self.low.kind == self.high.kind == "within"


@dataclass(frozen=True)
class Exponent:
    """budget ∝ edges ** slope, fitted on `sides`."""

    slope: Interval
    sides: list[int]


def _crossing(losses: Floats, margin: float) -> Floats:
    """Where mean losses of shape (levels, resamples) first pass the margin, as a fractional index of the levels.

    It is −1 if the first level fails, and the last index if none does. That puts bounds and numbers in one order, so
    that percentiles can be taken over both.
    """
    failing = losses > margin + _ROUNDING
    first, resamples = failing.argmax(axis=0), np.arange(losses.shape[1])
    before, after = losses[first - 1, resamples], losses[first, resamples]
    fraction = np.divide(margin - before, after - before, out=np.zeros(len(first)), where=first > 0)
    return np.where(failing.any(axis=0), first - 1 + np.maximum(fraction, 0), len(losses) - 1)


def _log_level(levels: Sequence[float], index: Floats | float) -> Floats:
    return np.asarray(np.interp(index, np.arange(1, len(levels)), np.log(levels[1:])))


def _limit(levels: Sequence[float], index: float) -> Limit:
    if index < 0:
        return Limit("none", None)
    if index >= len(levels) - 1:
        return Limit("at_least", levels[-1])
    if index < 1:
        return Limit("below", levels[1])
    return Limit("within", float(np.exp(_log_level(levels, index))))


def find_budget(levels: Sequence[float], losses: Floats, margin: float, bootstrap: Bootstrap) -> Budget:
    """`losses` is clean yield minus yield, shape (levels, tasks). At the first level the error is absent."""
    index = bootstrap.interval(lambda means: _crossing(means, margin), losses)
    estimate, low, high = (_limit(levels, each) for each in (index.estimate, index.low, index.high))
    return Budget(estimate, low, high, int(np.floor(index.estimate)) + 1)


def fit_exponent(
    by_side: Mapping[int, tuple[Sequence[float], Floats]], margin: float, bootstrap: Bootstrap
) -> Exponent | None:
    """Fit the sides whose budget has its whole interval inside the swept range. None if fewer than two do.

    `by_side` holds the levels and losses of `find_budget`.
    """
    sides = [side for side, sweep in by_side.items() if find_budget(*sweep, margin, bootstrap).is_enclosed]
    if len(sides) < 2:
        return None
    levels, losses = zip(*(by_side[side] for side in sides), strict=True)

    def slope(*means: Floats) -> Floats:
        logs = [_log_level(each, _crossing(mean, margin)) for each, mean in zip(levels, means, strict=True)]
        return np.polyfit(np.log(2 * np.square(sides)), np.array(logs), 1)[0]

    return Exponent(bootstrap.interval(slope, *losses), sides)
