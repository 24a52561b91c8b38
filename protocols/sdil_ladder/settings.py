"""The frozen ladder, as the defaults of its settings."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from circuits.hardware.parts import PARTS, Parts
from netlists.choices import PartsName
from protocols.ring.settings import Conditions, RingSettings, Sides


@dataclass(frozen=True, kw_only=True)
class Settings(RingSettings):
    """Teach 40 ring tasks to grids of growing size, with and without corrections for component error."""

    QUICK: ClassVar[dict[str, Any]] = {"sides": (4, 8), "draws": 1, "epochs": 100}

    sides: Sides = (4, 8, 12, 16, 24, 32)
    conditions: Conditions = ("clean", "matched_noise", "raw", "sdil", "constant_calibration", "overclamp")
    draws: int = 3
    parts: tuple[PartsName, ...] = ("board", "trimmed")
    """Sets of parts. `trimmed` is `board` without the multiplier offset, whatever --multiplier-offset-sd says."""
    recordings: Path | None = None
    """A folder or zip of the board's recordings. Each task that they include starts from its recorded gates."""
    skip_unreadable: bool = False
    """Name the recordings that cannot be read in the report, instead of stopping at the first."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_distinct("parts", PARTS)

    def parts_named(self, name: str) -> Parts:
        parts = self.choose_parts(name)
        return dataclasses.replace(parts, multiplier_offset_sd=0.0) if name == "trimmed" else parts
