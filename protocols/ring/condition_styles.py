"""Each condition has one name for readers, and one look, in every study."""

from collections.abc import Mapping
from typing import Any

from analysis import PALETTE
from circuits.learning.conditions import CONDITIONS

_BLUE, _RED, _GREEN, _PINK, _ORANGE, _SKY, _BLACK, _GREY = PALETTE
# Corrections that work lie on one line. Each is therefore thinner than those under it, and broken in its own way.
_STYLES: dict[str, dict[str, Any]] = {
    "clean": {"label": "Ideal parts", "color": _BLACK, "linestyle": (0, (3, 3)), "linewidth": 0.9, "zorder": 5},
    "matched_noise": {"color": _GREY},
    "raw": {"label": "Uncorrected", "color": _RED},
    "sdil": {"label": "SDIL", "color": _BLUE, "linewidth": 2.6, "zorder": 1.9},
    "constant_calibration": {"label": "Calibrated once", "color": _GREEN},
    "overclamp": {"label": "Overclamping", "color": _ORANGE},
    "overclamp_ideal_parts": {"label": "Overclamping, ideal parts", "color": _ORANGE, "linestyle": ":"},
    "sdil_matched_twins": {"label": "SDIL, matched twins", "color": _BLUE, "linestyle": ":"},
    "cds": {"label": "CDS", "color": _SKY, "linestyle": (0, (5, 2)), "zorder": 3},
    "autozero": {"color": _PINK, "linestyle": (0, (1.5, 1.5)), "zorder": 4},
    "fitted_calibration": {"label": "Fitted calibration", "color": "#999933", "linestyle": (0, (4, 1))},
    "recalibration": {"color": "#664411", "linestyle": (0, (4, 1, 1, 1))},
    "chopped": {"label": "Chopped CDS", "color": "#882288", "linestyle": (0, (2.5, 1.5)), "zorder": 3.2},
    "single_copy": {"label": "Single-copy CDS", "color": "#332288", "zorder": 3.4},
}


def condition_style(condition: str) -> dict[str, Any]:
    """Keywords for `plot`. A condition with no style of its own gets its name in words, and dashes with dots."""
    place = list(CONDITIONS).index(condition) if condition in CONDITIONS else 0
    plain = {"color": PALETTE[place % len(PALETTE)], "linestyle": "-."}
    return {"label": condition.replace("_", " ").capitalize(), **_STYLES.get(condition, plain)}


def condition_label(condition: str) -> str:
    return str(condition_style(condition)["label"])


def condition_phrase(condition: str) -> str:
    """Its label in the middle of a sentence."""
    label = condition_label(condition)
    return label if label[1].isupper() else label[0].lower() + label[1:]


def listed_by_condition(values: Mapping[str, str]) -> str:
    """Such as "9% uncorrected, 1% with SDIL and 0% on ideal parts"."""
    links = {"raw": "", "constant_calibration": "", "clean": "on "}
    *first, last = (f"{value} {links.get(name, 'with ')}{condition_phrase(name)}" for name, value in values.items())
    return f"{', '.join(first)} and {last}" if first else last
