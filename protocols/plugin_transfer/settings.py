"""The options of the plug-in transfer study."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

from circuits.exceptions import InputError
from protocols.settings import StudySettings

Backbone = Literal["feedback_alignment", "predictive_coding", "equilibrium_propagation"]


@dataclass(frozen=True, kw_only=True)
class Settings(StudySettings):
    """Train three local-learning methods through an imperfect teaching channel, with and without SDIL."""

    QUICK: ClassVar[Mapping[str, Any]] = {"seeds": 3, "epochs": 8, "rates": (0.003, 0.01, 0.03)}

    data: Path | None = None
    """A table of features and one label column; by default scikit-learn's 8×8 digits."""
    label: str | None = None
    """The column of --data that holds each row's class."""
    backbones: tuple[Backbone, ...] = get_args(Backbone)
    """The learning methods."""
    severities: tuple[float, ...] = (0.25, 1.0, 4.0)
    """The RMS of the channel's fixed error, in multiples of the clean teaching signal's at the start."""
    read_noise: float = 0.05
    """The RMS of each reading's noise, in the same unit."""
    seeds: int = 10
    """How many paired seeds, counting up from --seed. Each has its own split, weights and parts."""
    epochs: int = 30
    """Passes over the training rows."""
    width: int = 32
    """Units in each hidden layer, a multiple of 8."""
    rates: tuple[float, ...] = (0.001, 0.003, 0.01, 0.03, 0.1)
    """The learning rates that tuning chooses from."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("backbones", "severities", "rates"):
            self.require_distinct(name)
        self.require_range("severities", 0, 1000, above=True)
        self.require_range("read_noise", 0, 1000)
        self.require_range("seeds", 2, 1000)
        self.require_range("epochs", 1, 10_000)
        self.require_range("width", 8, 1024)
        self.require_range("rates", 0, 1, above=True)
        if self.width % 8:
            raise InputError(f"--width is {self.width}, but must be a multiple of 8.")
        if (self.data is None) != (self.label is None):
            raise InputError("--data and --label go together: give the table, and the name of its class column.")

    @property
    def paired_seeds(self) -> range:
        return range(self.seed, self.seed + self.seeds)
