"""How each endpoint grows with the number of edges, and how SDIL's growth compares."""

from dataclasses import dataclass

from analysis import Interval, ScalingComparison, Series, compare_scaling, fit_slope, is_saturated
from protocols.sdil_ladder.ladder import Ladder

FITTED = ("final_error", "induced_error", "curve_area", "epochs_to_zero", "epochs_to_stable_zero", "updates_to_zero")
COMPARED = {"updates_to_zero": "updates-to-target exponent", "induced_error": "imperfection-induced error growth"}
REFERENCES = ("raw", "constant_calibration", "overclamp")

_WINDOWS_PER_EPOCH = 8
# One wrong sample among all 40 tasks: the smallest error that a single draw can show.
_ERROR_OFFSET = 1 / 320


@dataclass(frozen=True)
class Scaling:
    slopes: dict[tuple[str, str, str], Interval]
    """By parts, condition and endpoint."""
    comparisons: dict[tuple[str, str, str], ScalingComparison]
    """SDIL against a reference, by parts, reference and endpoint."""


def series(ladder: Ladder, parts: str, condition: str, endpoint: str) -> Series:
    values, offset = ladder.values(parts, condition, endpoint), _ERROR_OFFSET
    if endpoint == "updates_to_zero":
        values, offset = values + _WINDOWS_PER_EPOCH * ladder.edges[:, None], 0.0
    elif endpoint.startswith("epochs"):
        offset = 1.0
    saturated = is_saturated(
        1 - ladder.values(parts, condition, "reached_zero").mean(axis=1),
        ladder.values(parts, condition, "final_error").mean(axis=1),
    )
    return Series(condition, values, offset, saturated)


def fit_scaling(ladder: Ladder) -> Scaling:
    """Empty for a single side."""
    settings = ladder.settings
    fitted: dict[tuple[str, str, str], Series] = {
        (parts, condition, endpoint): series(ladder, parts, condition, endpoint)
        for parts in settings.parts
        for condition in settings.conditions
        for endpoint in FITTED
        if endpoint in ladder.endpoints and len(ladder.sides) > 1
    }
    comparisons = {
        (parts, reference, endpoint): compare_scaling(
            ladder.edges, fitted[parts, "sdil", endpoint], each, ladder.bootstrap, COMPARED[endpoint]
        )
        for (parts, reference, endpoint), each in fitted.items()
        if reference in REFERENCES and endpoint in COMPARED and "sdil" in settings.conditions
    }
    return Scaling({key: fit_slope(ladder.edges, each, ladder.bootstrap) for key, each in fitted.items()}, comparisons)
