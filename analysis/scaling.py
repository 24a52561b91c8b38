"""Power-law fits of an endpoint against size, and the wording that a comparison of two of them earns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.intervals import Bootstrap, Interval
from circuits.exceptions import InputError

Finding = Literal["lower", "higher", "unresolved", "no_claim", "at_floor"]

# Slopes closer than this differ by rounding alone.
_ROUNDING_DIGITS = 12


@dataclass(frozen=True)
class Series:
    """The `values` of the endpoint `name` at each size and cluster, shape (sizes, clusters).

    Its mean at each size is floored at zero, and `offset` is added before the logarithm. A `saturated` series
    cannot get much worse, so its slope understates its growth.
    """

    name: str
    values: NDArray[np.float64]
    offset: float = 0.0
    saturated: bool = False

    @property
    def floor_note(self) -> str:
        """Says where its mean is zero or less, if anywhere. A fit through such a size would measure the offset."""
        at_floor = self.values.mean(axis=-1) <= 0
        where = "every size" if at_floor.all() else f"{at_floor.sum()} of {len(at_floor)} sizes"
        return f"{self.name} stayed at zero at {where}" if at_floor.any() else ""


@dataclass(frozen=True)
class ScalingComparison:
    """Two fitted exponents, and what may be said of them.

    Attributes:
        slope: None for a series that is zero at some size.
        reference_slope: Likewise, of the reference.
        difference: slope − reference slope, if both exist.
        relative_change: That difference over the size of the reference's slope. None if the latter's interval holds
            zero.
        finding: "lower", "higher", "unresolved", "no_claim" or "at_floor".
        lower_bound: The steeper series is saturated, so the true gap is at least this.
        wording: The finding as a sentence.
    """

    slope: Interval | None
    reference_slope: Interval | None
    difference: Interval | None
    relative_change: float | None
    finding: Finding
    lower_bound: bool
    wording: str


def is_saturated(share_at_horizon: ArrayLike, mean_error: ArrayLike) -> bool:
    """Whether, at some size, `share_at_horizon` is over 0.5 or `mean_error` over 0.4. Both have shape (sizes,)."""
    return bool(np.any(np.greater(share_at_horizon, 0.5)) or np.any(np.greater(mean_error, 0.4)))


def _slopes(sizes: ArrayLike, means: NDArray[np.float64], offset: float) -> NDArray[np.float64]:
    if len(np.unique(np.asarray(sizes))) < 2:
        raise InputError(f"A scaling fit needs at least two different sizes, but got {sizes!r}.")
    centred = np.log(sizes) - np.mean(np.log(sizes))
    return np.round(centred @ np.log(np.maximum(means, 0) + offset) / (centred @ centred), _ROUNDING_DIGITS) + 0.0


def fit_slope(sizes: ArrayLike, series: Series, bootstrap: Bootstrap) -> Interval | None:
    """The least-squares slope of log(mean of `series`) against log(`sizes`), over the resamples of `bootstrap`.

    None if the series is at its floor at any size.
    """
    if series.floor_note:
        return None
    return bootstrap.interval(lambda means: _slopes(sizes, means, series.offset), series.values)


def compare_scaling(
    sizes: ArrayLike, series: Series, reference: Series, bootstrap: Bootstrap, quantity: str
) -> ScalingComparison:
    """Compare the slopes of `series` and `reference` against `sizes`, paired by `bootstrap`, and word the result.

    `quantity` names what the slope measures.
    """
    slope, reference_slope = fit_slope(sizes, series, bootstrap), fit_slope(sizes, reference, bootstrap)
    if slope is None or reference_slope is None:
        notes = " and ".join(each.floor_note for each in (series, reference) if each.floor_note)
        wording = f"{notes}, so there is no {quantity} to compare."
        return ScalingComparison(slope, reference_slope, None, None, "at_floor", False, wording)
    difference = bootstrap.interval(
        lambda ours, theirs: _slopes(sizes, ours, series.offset) - _slopes(sizes, theirs, reference.offset),
        series.values,
        reference.values,
    )
    if not (difference.exists and reference_slope.exists):
        wording = f"No claim on the {quantity} of {series.name} against {reference.name}: the data give no interval."
        return ScalingComparison(slope, reference_slope, difference, None, "no_claim", False, wording)
    relative = difference.estimate / abs(reference_slope.estimate) if reference_slope.excludes_zero else None
    flatter, steeper = (series, reference) if difference.estimate < 0 else (reference, series)

    finding: Finding
    lower_bound = False
    if not difference.excludes_zero:
        finding = "unresolved"
        wording = f"No resolved difference in scaling rate between {series.name} and {reference.name} ({quantity})."
        if saturated := [each.name for each in (series, reference) if each.saturated]:
            wording += f" Saturation flattens the slope of {' and '.join(saturated)}."
    elif flatter.saturated:
        finding = "no_claim"
        wording = (
            f"No claim on the {quantity} of {series.name} against {reference.name}: "
            f"{flatter.name} has the lower slope but is saturated, which flattens it."
        )
    else:
        finding = "lower" if flatter is series else "higher"
        lower_bound = steeper.saturated
        amount = f"{abs(difference.estimate):.2f} in slope" if relative is None else f"{abs(relative):.0%}"
        wording = f"{series.name} has a {finding} {quantity} than {reference.name}, by {amount}."
        if lower_bound:
            wording += f" The gap is a lower bound, since {steeper.name} is saturated."
    return ScalingComparison(slope, reference_slope, difference, relative, finding, lower_bound, wording)
