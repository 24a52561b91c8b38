"""The default sweep, and what a designer may change in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, get_args

from circuits.exceptions import InputError
from circuits.hardware.parts import Parts
from netlists.choices import PartsChoice
from protocols.ring.settings import Conditions, RingSettings, Sides
from protocols.tolerance.imperfections import IMPERFECTIONS, ErrorName, Others

CONFIRMED_SIDE = 4
_MAX_LEVELS = 100


@dataclass(frozen=True, kw_only=True)
class Settings(RingSettings):
    """Sweep one component error at a time, and find the largest that keeps yield close to that of ideal parts."""

    QUICK: ClassVar[dict[str, Any]] = {
        "sides": (4,),
        "errors": ("multiplier_offset", "read_noise", "gate_leakage"),
        "conditions": ("raw", "sdil"),
        "draws": 1,
        "epochs": 100,
        "confirm_runs": 1,
    }

    sides: Sides = (4, 8, 12)
    conditions: Conditions = ("raw", "constant_calibration", "sdil", "cds", "autozero")
    draws: int = 2
    errors: tuple[ErrorName, ...] = tuple(IMPERFECTIONS)
    """The errors to sweep."""
    others: tuple[Others, ...] = get_args(Others)
    """Where the errors that are not being swept stay: at their defaults (--parts), or at zero."""
    levels: tuple[float, ...] | None = None
    """Your own levels for a single error, in SI units (0.01 for 1%)."""
    margin: float = 0.05
    """How far yield may fall below that of clean runs."""
    confirm: bool = False
    """Rerun the side-4 points on either side of each budget in ngspice."""
    confirm_runs: int = 4
    """How many runs of each such point ngspice repeats. 40 × draws repeats them all."""
    parts: PartsChoice = "hardware"
    """The default size of every error. From Python, any `Parts`."""
    designs: Path | None = None
    """The designs.csv of a hardware ladder on these --parts. Each condition takes its gain, clamp and exposure."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_distinct("errors", IMPERFECTIONS)
        self.require_distinct("others", get_args(Others))
        self.require_range("margin", 0, 0.25)
        self.require_range("confirm_runs", 1)
        if self.confirm and CONFIRMED_SIDE not in self.sides:
            raise InputError(f"--confirm reruns side {CONFIRMED_SIDE}, but --sides is {list(self.sides)}. Add it.")
        if not self.combinations():
            raise InputError(
                f"Nothing to sweep with --errors {' '.join(self.errors)} and --conditions {' '.join(self.conditions)}. "
                "The errors of a hold need cds or autozero; the other errors meet those two only at --others default."
            )
        if self.designs and (self.exposure or "front_end_gain" in self.part_changes):
            raise InputError("--designs gives each exposure and gain. Leave out --exposure and --front-end-gain.")
        if self.levels is not None:
            self._check_levels(self.levels)

    @property
    def chosen_parts(self) -> Parts:
        return self.choose_parts(self.parts)

    def _check_levels(self, levels: tuple[float, ...]) -> None:
        if len(self.errors) > 1:
            raise InputError("--levels are in the units of one error. Name it, as in --errors gain.")
        if len(levels) > _MAX_LEVELS:
            raise InputError(f"--levels has {len(levels)} values, but at most {_MAX_LEVELS} are swept.")
        error = IMPERFECTIONS[self.errors[0]]
        self.require_distinct("levels")
        self.require_range("levels", error.origin, error.limit, above=True)
        if error.field is None and any(level % 1 for level in levels):
            raise InputError(f"--levels is {list(levels)}, but an autozero interval is a whole number of windows.")

    def combinations(self) -> list[tuple[Others, str, str]]:
        """Each (others, error, condition) that is swept."""
        return [
            (others, error, condition)
            for others in self.others
            for error in self.errors
            for condition in self.conditions
            if IMPERFECTIONS[error].is_swept(condition, others)
        ]

    def levels_of(self, error: str) -> list[float]:
        """Rising, from the level at which the error is absent."""
        return [IMPERFECTIONS[error].origin, *sorted(self.levels or IMPERFECTIONS[error].levels)]
