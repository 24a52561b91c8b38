"""From yields to a budget with its interval, and from budgets to their exponent in the number of edges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from analysis import Bootstrap, Interval

Floats = NDArray[np.float64]

# Yields are ratios of counts, so a loss of exactly the margin must not fail by rounding.
_ROUNDING = 1e-9
# Stands for the logarithm of an unbounded budget, since percentiles cannot be taken over infinities.
_FAR = 1e12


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


@dataclass(frozen=True)
class Exponent:
    """budget ∝ edges ** slope. Where a budget is only bounded, so is the slope, and its interval is open."""

    kind: Literal["below", "within", "at_least"]
    slope: Interval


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
    """The least-squares slope over all sides, from the levels and losses of `find_budget`.

    Leaving out a side whose budget is only bounded would bias the slope, so it enters as the range that it may lie
    in. None if a side has no budget, or if those ranges allow any slope.
    """
    levels, losses = zip(*by_side.values(), strict=True)
    if len(by_side) < 2 or any(_crossing(each.mean(axis=1, keepdims=True), margin) < 0 for each in losses):
        return None
    log_edges = np.log(2 * np.square(list(by_side)))
    centred = log_edges - log_edges.mean()

    def extreme_slope(direction: int, *means: Floats) -> Floats:
        slope = np.zeros(means[0].shape[1])
        for weight, each, mean in zip(centred / (centred @ centred), levels, means, strict=True):
            index, upward = _crossing(mean, margin), direction * weight > 0
            is_open = index >= len(each) - 1 if upward else index < 1
            slope += np.where(is_open, direction * abs(weight) * _FAR, weight * _log_level(each, index))
        return slope

    least, most = (bootstrap.interval(partial(extreme_slope, direction), *losses) for direction in (-1, 1))
    lowest, highest, low, high = map(_opened, (least.estimate, most.estimate, least.low, most.high))
    if np.isinf(lowest) and np.isinf(highest):
        return None
    if np.isinf(lowest):
        return Exponent("below", Interval(highest, low, high))
    return Exponent("at_least" if np.isinf(highest) else "within", Interval(lowest, low, high))


def _opened(slope: float) -> float:
    return slope if abs(slope) < _FAR**0.5 else float(np.copysign(np.inf, slope))
