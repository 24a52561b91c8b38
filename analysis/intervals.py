"""95% intervals: the clustered paired bootstrap and Student's t."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from circuits.exceptions import InputError


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% bounds. A format spec applies to all three: `f"{interval:.1%}"`."""

    estimate: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        return f"{self.estimate:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


class Bootstrap:
    """One fixed set of resamples of `clusters` independent units.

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
        """The percentile interval of `statistic`, which receives each sample's mean over clusters.

        The means keep a last axis, one entry for each resample; `statistic` reduces any axes before it.
        """
        values = [self._checked(sample) for sample in samples]
        estimate = statistic(*(value.mean(axis=-1, keepdims=True) for value in values))
        resampled = statistic(*(value @ self._counts.T / self.clusters for value in values))
        low, high = np.quantile(resampled, [0.025, 0.975])
        return Interval(float(np.squeeze(estimate)), float(low), float(high))

    def mean(self, sample: ArrayLike) -> Interval:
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
    """The mean of independent values with its two-sided interval, which is unbounded for a single value."""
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
