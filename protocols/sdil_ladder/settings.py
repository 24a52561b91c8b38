"""The frozen ladder, as the defaults of its settings."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

from circuits.exceptions import InputError
from circuits.hardware.parts import BOARD_PARTS, Parts
from protocols.settings import StudySettings, option

ConditionName = Literal["clean", "matched_noise", "raw", "sdil", "constant_calibration", "overclamp"]
PartsName = Literal["board", "trimmed"]


@dataclass(frozen=True, kw_only=True)
class Settings(StudySettings):
    """Teach 40 ring tasks to resistor grids of growing size, with and without corrections for component error."""

    QUICK: ClassVar[dict[str, Any]] = {"sides": (4, 8), "draws": 1, "epochs": 100}

    sides: tuple[int, ...] = (4, 8, 12, 16, 24, 32)
    """Sides of the periodic grids, each a multiple of 4."""
    conditions: tuple[ConditionName, ...] = get_args(ConditionName)
    """The conditions to compare."""
    parts: tuple[PartsName, ...] = get_args(PartsName)
    """Sets of parts. `trimmed` is `board` without the multiplier offset."""
    draws: int = 3
    """Chips for each task and side."""
    epochs: int = 600
    """Passes over a task's eight samples."""
    batch: int = 8
    """Windows whose gate moves are applied together."""
    exposure: float | None = None
    """The length of a learning window in seconds, for all sides. By default clean runs choose one for each side."""
    gain_sd: float = BOARD_PARTS.gain_sd
    """Spread of the amplifiers' gains, relative."""
    input_offset_sd: float = BOARD_PARTS.input_offset_sd
    """Spread of the amplifiers' offsets, in V."""
    multiplier_offset_sd: float = BOARD_PARTS.multiplier_offset_sd
    """Spread of the multipliers' offsets on `board` parts, in V/s."""
    recordings: Path | None = None
    """A folder or zip of the board's recordings. Each task that they include starts from its recorded gates."""
    skip_unreadable: bool = False
    """Name the recordings that cannot be read in the report, instead of stopping at the first."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("sides", "conditions", "parts"):
            self.require_distinct(name)
        for name, known in (("conditions", get_args(ConditionName)), ("parts", get_args(PartsName))):
            if unknown := set(getattr(self, name)) - set(known):
                raise InputError(f"{option(name)} has {sorted(unknown)}, but the choices are {', '.join(known)}.")
        self.require_range("draws", 1, 1000)
        self.require_range("epochs", 1, 1_000_000)
        self.require_range("batch", 1, 8)
        self.require_range("exposure", 0, above=True)
        for name in ("gain_sd", "input_offset_sd", "multiplier_offset_sd"):
            self.require_range(name, 0)

    def parts_named(self, name: str) -> Parts:
        board = Parts(
            gain_sd=self.gain_sd, input_offset_sd=self.input_offset_sd, multiplier_offset_sd=self.multiplier_offset_sd
        )
        return board if name == "board" else dataclasses.replace(board, multiplier_offset_sd=0.0)
