"""Each condition has one colour in every study."""

from typing import Any

from analysis import PALETTE

_BLUE, _RED, _GREEN, _PINK, _ORANGE, _SKY, _BLACK, _GREY = PALETTE
# Clean is dashed and on top, because a correction that works hides exactly behind it.
_STYLES: dict[str, dict[str, Any]] = {
    "clean": {"color": _BLACK, "linestyle": (0, (3, 3)), "linewidth": 1.0, "zorder": 4},
    "matched_noise": {"color": _GREY},
    "raw": {"color": _RED},
    "sdil": {"color": _BLUE, "linewidth": 2.0, "zorder": 3},
    "constant_calibration": {"color": _GREEN},
    "overclamp": {"color": _ORANGE},
    "cds": {"color": _SKY},
    "autozero": {"color": _PINK},
}


def condition_style(condition: str) -> dict[str, Any]:
    """Keywords for `plot`. A variant that is no preset, such as a control, is dotted."""
    return {"label": condition, **_STYLES.get(condition, {"color": _ORANGE, "linestyle": ":"})}
