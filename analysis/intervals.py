"""95% intervals: the clustered paired bootstrap and Student's t."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from circuits.exceptions import InputError

FEWEST_CLUSTERS = 4
"""With fewer, the resamples are too few in kind to give an interval."""


@dataclass(frozen=True)
class Interval:
    """An `estimate` and its 95% bounds `low` and `high`, which are NaN if there is no interval.

    A format spec applies to all three: `f"{interval:.1%}"`. Bounds that print as the estimate are not shown.
    """

    estimate: float
    low: float = np.nan
    high: float = np.nan

    @property
    def exists(self) -> bool:
        return not (np.isnan(self.low) or np.isnan(self.high))

    @property
    def excludes_zero(self) -> bool:
        """Raises if there is no interval, since False would say that a difference was looked for and not found."""
        if not self.exists:
            raise InputError(f"The estimate {self.estimate:.3g} has no interval to judge. Check `exists` first.")
        return self.low > 0 or self.high < 0

    def clipped(self, low: float = 0.0, high: float = np.inf) -> "Interval":
        """With its bounds kept between `low` and `high`, such as 0 and 1 for a share."""
        return Interval(self.estimate, *np.clip([self.low, self.high], low, high).tolist())

    def scaled(self, factor: float) -> "Interval":
        """In other units; `factor` is positive."""
        return Interval(factor * self.estimate, factor * self.low, factor * self.high)

    def __format__(self, spec: str) -> str:
        estimate, low, high = (format(value, spec or ".3g") for value in (self.estimate, self.low, self.high))
        if not self.exists:
            return f"{estimate} (no interval)"
        return estimate if low == estimate == high else f"{estimate} [{low}, {high}]"


class Bootstrap:
    """One fixed set of `resamples` resamples, drawn from `seed`, of `clusters` independent units.

    Samples hold one value for each cluster along their last axis, so average within a cluster first. Every interval
    from one `Bootstrap` uses the same resamples, which is what pairs them.
    """

    def __init__(self, clusters: int, resamples: int = 10_000, seed: int = 0) -> None:
        if clusters < 1 or resamples < 1:
            raise InputError(f"A bootstrap needs at least one cluster and one resample, not {clusters}, {resamples}.")
        picks = np.random.default_rng(seed).integers(0, clusters, (resamples, clusters))
        picks += clusters * np.arange(resamples)[:, None]
        self.clusters = clusters
        self._counts = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)

    def interval(self, statistic: Callable[..., Any], *samples: ArrayLike) -> Interval:
        """The percentile interval of `statistic`, which receives the mean over clusters of each of `samples`.

        The means keep a last axis, one entry for each resample; `statistic` reduces any axes before it. There is no
        interval with fewer than four clusters, or if the statistic is NaN in enough resamples to decide a bound.
        """
        values = [self._checked(sample) for sample in samples]
        with np.errstate(divide="ignore", invalid="ignore"):
            estimate = float(np.squeeze(statistic(*(value.mean(axis=-1, keepdims=True) for value in values))))
            if self.clusters < FEWEST_CLUSTERS:
                return Interval(estimate)
            resampled = np.ravel(statistic(*map(self._resampled_means, values)))
        undefined = np.isnan(resampled)
        if np.isnan(estimate) or undefined.mean() >= 0.025:
            return Interval(estimate)
        # An undefined resample could lie on either side, so it counts against both bounds.
        low = np.quantile(np.where(undefined, -np.inf, resampled), 0.025, method="lower")
        high = np.quantile(np.where(undefined, np.inf, resampled), 0.975, method="higher")
        return Interval(estimate, float(low), float(high))

    def _resampled_means(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Plain resamples spread too little: their variance divides by n, and they take it as known. Widening them by
        √(n/(n − 1)) and by Student's t over the normal quantile mends both."""
        count = self.clusters
        widening = np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.975) / ndtri(0.975)
        mean = values.mean(axis=-1, keepdims=True)
        # Measured from one of the values, a constant sample has exactly no spread.
        return mean + widening / count * ((values - values[..., :1]) @ (self._counts - 1).T)

    def mean(self, sample: ArrayLike) -> Interval:
        """The interval of the mean of `sample`, shape (clusters,)."""
        return self.interval(lambda mean: mean, sample)

    def difference(self, first: ArrayLike, second: ArrayLike) -> Interval:
        """The paired interval of mean(first − second)."""
        return self.mean(self._checked(first) - self._checked(second))

    def _checked(self, sample: ArrayLike) -> NDArray[np.float64]:
        values = np.asarray(sample, dtype=float)
        if values.shape[-1:] != (self.clusters,):
            raise InputError(f"Expected {self.clusters} clusters on the last axis, but got shape {values.shape}.")
        if not np.isfinite(values).all():
            raise InputError("A sample holds NaN or infinity. Give failed runs an explicit value first.")
        return values


def student_t(sample: ArrayLike) -> Interval:
    """The mean of a `sample` of independent values, shape (n,), with its interval. One value gives no bounds."""
    values = np.asarray(sample, dtype=float)
    if values.ndim != 1 or values.size == 0 or not np.isfinite(values).all():
        raise InputError(f"Student's t needs a row of finite values, but got {values!r}.")
    count, mean = values.size, float(values.mean())
    margin = float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count)) if count > 1 else np.inf
    return Interval(mean, mean - margin, mean + margin)


def paired_ratio(numerator: ArrayLike, denominator: ArrayLike) -> Interval:
    """The ratio of two paired samples' means, with Fieller's interval.

    That is every r for which the `student_t` interval of numerator − r·denominator holds zero. It is unbounded when
    the denominator's own interval holds zero.
    """
    top, bottom = student_t(numerator), student_t(denominator)
    ratio = top.estimate / bottom.estimate if bottom.estimate else np.nan
    if not bottom.excludes_zero:
        return Interval(ratio, -np.inf, np.inf)
    below = np.asarray(denominator, dtype=float)
    residuals = np.asarray(numerator, dtype=float) - ratio * below
    margins = np.cov(residuals, below) * stdtrit(below.size - 1, 0.975) ** 2 / below.size
    curvature = bottom.estimate**2 - margins[1, 1]
    centre = ratio - margins[0, 1] / curvature
    reach = np.sqrt(margins[0, 1] ** 2 + curvature * margins[0, 0]) / curvature
    return Interval(ratio, float(centre - reach), float(centre + reach))
