"""Conditions: named presets of an error model, a clamp and a correction."""

from dataclasses import dataclass
from typing import Literal

from circuits.checks import require_choice, require_kind
from circuits.learning.clamps import Clamp
from circuits.learning.corrections import (
    AUTOZERO,
    CDS,
    CHOPPED,
    CONSTANT_CALIBRATION,
    FITTED_CALIBRATION,
    NO_CORRECTION,
    RECALIBRATION,
    SDIL,
    SINGLE_COPY,
    Correction,
)

_STANDARD_CLAMP = Clamp.standard()


@dataclass(frozen=True)
class Condition:
    """An error model, a clamp and a correction, under one name.

    Attributes:
        name: For tables and legends.
        errors: `none` ignores the chip. `random_sign` gives each measurement's error a fresh sign, so that it is noise.
        clamp: How the instruction reaches the outputs.
        correction: What each edge does with its reading.
    """

    name: str
    errors: Literal["none", "fixed", "random_sign"] = "fixed"
    clamp: Clamp = _STANDARD_CLAMP
    correction: Correction = NO_CORRECTION

    def __post_init__(self) -> None:
        require_choice("errors", self.errors, ("none", "fixed", "random_sign"))
        require_kind("clamp", self.clamp, Clamp, "a Clamp, such as Clamp.overclamp()")
        require_kind("correction", self.correction, Correction, "a Correction, such as SDIL or Correction(rule)")


CONDITIONS = {
    condition.name: condition
    for condition in (
        Condition("clean", errors="none"),
        Condition("matched_noise", errors="random_sign"),
        Condition("raw"),
        Condition("sdil", correction=SDIL),
        Condition("constant_calibration", correction=CONSTANT_CALIBRATION),
        Condition("overclamp", clamp=Clamp.overclamp()),
        Condition("cds", correction=CDS),
        Condition("autozero", correction=AUTOZERO),
        Condition("fitted_calibration", correction=FITTED_CALIBRATION),
        Condition("recalibration", correction=RECALIBRATION),
        Condition("chopped", correction=CHOPPED),
        Condition("single_copy", correction=SINGLE_COPY),
    )
}


def choose_condition(condition: Condition | str, clamp: Clamp | None, correction: Correction | None) -> Condition:
    """A preset with its clamp or correction replaced. It takes the name of the preset it equals, or "custom"."""
    if not isinstance(condition, Condition):
        require_choice("condition", condition, tuple(CONDITIONS))
        condition = CONDITIONS[condition]
    chosen = (condition.errors, clamp or condition.clamp, correction or condition.correction)
    presets = (condition, *CONDITIONS.values())
    matching = (each for each in presets if (each.errors, each.clamp, each.correction) == chosen)
    return next(matching, Condition("custom", *chosen))
