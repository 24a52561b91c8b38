"""The frozen hardware ladder, as the defaults of its settings."""

from dataclasses import dataclass
from typing import Any, ClassVar

from circuits.exceptions import InputError
from circuits.hardware.parts import PARTS, Parts
from circuits.hardware.stages import StagePowers
from netlists.choices import PartsName
from protocols.ring.settings import Conditions, RingSettings, Sides

CALIBRATIONS = ("constant_calibration", "fitted_calibration", "recalibration")
CANDIDATES = ("cds", "chopped", "single_copy")
"""Of which one is named as the best before any chip is judged."""
SUBTRACTIONS = ("autozero", *CANDIDATES)
CIRCUITS = ("raw", "overclamp", *CALIBRATIONS, *SUBTRACTIONS)
"""The conditions that can be built. The others are bounds."""


@dataclass(frozen=True, kw_only=True)
class Settings(RingSettings):
    """Design every learning circuit for each size and grade of parts, then judge it on chips that it has not met."""

    QUICK: ClassVar[dict[str, Any]] = {
        "sides": (4,),
        "parts": ("ordinary",),
        "conditions": ("clean", "raw", "constant_calibration", "cds"),
        "epochs": 60,
        "drifts": (0.0, 100.0),
    }

    sides: Sides = (4, 8, 16, 32)
    conditions: Conditions = (*CIRCUITS, "sdil", "clean")
    parts: tuple[PartsName, ...] = ("ordinary", "precision")
    """The grades of parts. The gates, the gentle clamp and the sweep of drift take the first."""
    exposure: float | None = None
    """The length of a learning window in seconds. By default it is part of each design."""
    nudge: float | None = None
    """The clamp's shift over the error. By default it is part of each design, as --front-end-gain is."""
    gentle_nudge: float = 1.0
    """Circuits are designed once more with their nudge held at this, which is about the board's. 0 leaves that out."""
    drifts: tuple[float, ...] = (0.0, 10.0, 100.0)
    """Multiples of the temperature coefficients and the 1/f noise, at which the largest side runs again."""
    powers: StagePowers = StagePowers()  # noqa: RUF009  # It is frozen.
    """W that each stage of an edge's learning circuitry draws."""
    timeout: float = 600
    """Seconds that ngspice may take over one deck."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_distinct("parts", PARTS)
        self.require_range("nudge", 0, above=True)
        self.require_range("gentle_nudge", 0)
        self.require_range("drifts", 0, 1e6)
        self.require_range("timeout", 0, above=True)
        for grade in self.parts:
            if 0 < (period := self.grade(grade).window_period) < (self.exposure or 0):
                raise InputError(
                    f"--exposure is {self.exposure}, but a window comes every {period} s (--window-period)."
                )

    def grade(self, name: str) -> Parts:
        return self.choose_parts(name)
