"""How each endpoint grows with the number of edges, and how SDIL's growth compares."""

from dataclasses import dataclass

from analysis import Interval, ScalingComparison, Series, compare_scaling, fit_slope, is_saturated
from protocols.ring.condition_styles import condition_phrase
from protocols.ring.endpoints import ENDPOINTS
from protocols.ring.runs import WINDOWS_PER_EPOCH
from protocols.sdil_ladder.ladder import Ladder

CLAIMED = "updates_to_stable_zero"
COMPARED = {
    CLAIMED: "exponent of updates to stable zero",
    "updates_to_zero": "exponent of updates to first zero",
    "induced_error": "growth of imperfection-induced error",
}
FITTED = (
    "final_error",
    "induced_error",
    "curve_area",
    "epochs_to_stable_zero",
    CLAIMED,
    "epochs_to_zero",
    "updates_to_zero",
)
REFERENCES = ("raw", "constant_calibration", "overclamp")

# One wrong sample among all 40 tasks: the smallest error that a single draw can show.
_ERROR_OFFSET = 1 / 320


@dataclass(frozen=True)
class Scaling:
    ladder: Ladder
    slopes: dict[tuple[str, str, str], Interval | None]
    """By parts, arm and endpoint. None for a series that is zero on some side."""
    comparisons: dict[tuple[str, str, str], ScalingComparison]
    """SDIL against a reference, by parts, reference and endpoint."""


def series(ladder: Ladder, parts: str, arm: str, endpoint: str) -> Series:
    values, offset = ladder.values(parts, arm, endpoint), _ERROR_OFFSET
    if endpoint.startswith("updates"):
        values, offset = values + WINDOWS_PER_EPOCH * ladder.edges[:, None], 0.0
    elif endpoint.startswith("epochs"):
        offset = 1.0
    arrived = ladder.values(parts, arm, "reached_zero" if ENDPOINTS[endpoint].first_touch else "ends_at_zero")
    saturated = is_saturated(1 - arrived.mean(axis=1), ladder.values(parts, arm, "final_error").mean(axis=1))
    return Series(condition_phrase(arm), values, offset, saturated)


def fit_scaling(ladder: Ladder) -> Scaling:
    """Empty for a single side."""
    fitted: dict[tuple[str, str, str], Series] = {
        (parts, arm, endpoint): series(ladder, parts, arm, endpoint)
        for parts in ladder.settings.parts
        for arm in ladder.arms
        for endpoint in FITTED
        if endpoint in ladder.endpoints and len(ladder.sides) > 1
    }
    comparisons = {
        (parts, reference, endpoint): compare_scaling(
            ladder.edges, fitted[parts, "sdil", endpoint], each, ladder.bootstrap, COMPARED[endpoint]
        )
        for (parts, reference, endpoint), each in fitted.items()
        if reference in REFERENCES and endpoint in COMPARED and "sdil" in ladder.arms
    }
    slopes = {key: fit_slope(ladder.edges, each, ladder.bootstrap) for key, each in fitted.items()}
    return Scaling(ladder, slopes, comparisons)
