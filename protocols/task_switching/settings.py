"""The frozen sweep of periods, as the defaults of its settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from circuits.devices.base import Element
from circuits.learning.conditions import CONDITIONS
from netlists.choices import ConditionName, DeviceOptions, PartOptions, PartsChoice
from protocols.settings import StudySettings


@dataclass(frozen=True, kw_only=True)
class Settings(PartOptions, DeviceOptions, StudySettings):
    """Teach the 4×4 board two tasks in turn, and measure combined error and cycle span against the period."""

    QUICK: ClassVar[dict[str, Any]] = {"periods": (0.012, 0.048, 0.192), "seconds": 5.0, "draws": 8}

    periods: tuple[float, ...] = (0.003, 0.012, 0.048, 0.192, 0.768, 3.072)
    """Seconds of learning in which each task has one turn."""
    conditions: tuple[ConditionName, ...] = ("clean", "matched_noise", "raw", "constant_calibration", "sdil")
    """The conditions to compare."""
    parts: PartsChoice = "board"
    """The component errors. `hardware` adds mismatched copies, and the real hold that `cds` and `autozero` use."""
    draws: int = 16
    """Chips, each of which meets every period and condition."""
    seconds: float = 60.0
    """The learning time before the cycle is measured; never fewer than 16 periods."""
    learning_rate: float = Element.learning_rate
    """γ, in 1/(V·s)."""
    recordings: Path | None = None
    """A folder or zip of a board's recordings. Those that alternate tasks are drawn over the results."""
    skip_unreadable: bool = False
    """List files that cannot be read in the report, instead of stopping at the first."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_distinct("periods")
        self.require_distinct("conditions", CONDITIONS)
        self.check_device()
        self.choose_parts(self.parts)
        self.require_range("periods", 1e-4, 1000)
        self.require_range("draws", 2, 10_000)
        self.require_range("seconds", 0, 10_000, above=True)
        self.require_range("learning_rate", 0, 1e5, above=True)
