"""The settings that every study of the ring tasks takes."""

from dataclasses import dataclass
from typing import Annotated

import tyro

from circuits.learning.conditions import CONDITIONS
from netlists.choices import ConditionName, DeviceOptions, PartOptions
from protocols.settings import StudySettings

Sides = Annotated[tuple[int, ...], tyro.conf.arg(aliases=["--side"])]
Conditions = tuple[ConditionName, ...]


@dataclass(frozen=True, kw_only=True)
class RingSettings(PartOptions, DeviceOptions, StudySettings):
    """A study declares again only the fields whose defaults it changes. They keep the help given here."""

    sides: Sides = (4,)
    """Sides of the periodic grids, each a multiple of 4."""
    conditions: Conditions = ("clean", "raw", "sdil")
    """The conditions to compare."""
    draws: int = 1
    """Chips for each task and side."""
    epochs: int = 600
    """Passes over a task's eight samples."""
    batch: int = 8
    """Windows whose gate moves are applied together."""
    exposure: float | None = None
    """The length of a learning window in seconds. By default runs on ideal parts choose one for each side."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_distinct("sides")
        self.require_distinct("conditions", CONDITIONS)
        self.require_range("draws", 1, 1000)
        self.require_range("epochs", 1, 1_000_000)
        self.require_range("batch", 1, 8)
        self.require_range("exposure", 0, above=True)
        self.check_device()
        self.choose_parts("ideal")
