"""Which recordings to fit, and which to predict."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from circuits.exceptions import InputError
from protocols.settings import StudySettings


@dataclass(frozen=True, kw_only=True)
class Settings(StudySettings):
    """Calibrate a twin of a board, replay runs that it did not fit, and forecast SDIL and CDS on that board."""

    QUICK: ClassVar[dict[str, Any]] = {"folds": 2, "forecast_seconds": 2.0}

    recordings: Path | None = None
    """A folder or zip of .mat or .npz recordings. Without it, a simulated board stands in."""
    held_out: Path | None = None
    """Further recordings, to predict and never to fit. Without them, runs are left out in turn."""
    folds: int = 3
    """Into how many parts cross-validation splits the runs."""
    forecast_seconds: float | None = None
    """The learning time of the forecast; by default that of a typical fitted run, up to 150,000 V⁻¹ over γ."""
    skip_unreadable: bool = False
    """List files that cannot be read in the report, instead of stopping at the first."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_range("folds", 2, 1000)
        self.require_range("forecast_seconds", 0.1, 10_000)
        if self.held_out and not self.recordings:
            raise InputError("--held-out needs --recordings, which the twin is calibrated on.")
