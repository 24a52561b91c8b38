"""The options of the deep-network study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from circuits.learning.conditions import CONDITIONS
from netlists.choices import ConditionName, PartOptions, PartsName
from protocols.settings import StudySettings

MAX_HIDDEN = 16_384


@dataclass(frozen=True, kw_only=True)
class Settings(PartOptions, StudySettings):
    """Train diode networks of growing size on images, on ideal parts and under each correction of real ones."""

    QUICK: ClassVar[Mapping[str, Any]] = {"hidden": (16, 64), "epochs": 4, "images": 2000, "rates": (0.3, 1.0)}

    data: Path | None = None
    """A folder of IDX files, such as MNIST's. By default Debian's dataset-fashion-mnist; --quick makes its own."""
    images: int | None = None
    """Use only so many of the training images."""
    hidden: tuple[int, ...] = (32, 100, 320, 1024)
    """The number of hidden nodes in each network."""
    patch: int | None = None
    """Join each hidden node to one square of pixels of this side, and not to them all."""
    conditions: tuple[ConditionName, ...] = ("clean", "raw", "constant_calibration", "sdil", "cds")
    """clean has no component errors, raw leaves them uncorrected, and the others treat them."""
    parts: PartsName = "ordinary"
    """The component errors, less 1/f noise and a hold's memory of its last value unless those are given."""
    epochs: int = 3
    """Passes over the training images."""
    batch: int = 32
    """Images whose moves are applied together."""
    seeds: int = 3
    """Runs of each network and condition. A seed fixes the initial gates, the chip and the order of the images."""
    margin: float = 1.0
    """The voltage that the true class should reach, as a multiple of the network's nominal one."""
    rates: tuple[float, ...] = (0.3, 1.0, 3.0)
    """The learning rates that each condition chooses from, as multiples of the network's nominal one."""
    first_layers: tuple[Literal["learning", "fixed"], ...] = ("learning", "fixed")
    """What each condition may choose for the edges into the hidden layer."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("hidden", "rates", "first_layers"):
            self.require_distinct(name)
        self.require_distinct("conditions", CONDITIONS)
        self.require_range("images", 60)
        self.require_range("hidden", 2, MAX_HIDDEN)
        self.require_range("patch", 1)
        self.require_range("epochs", 1, 10_000)
        self.require_range("batch", 1, 100_000)
        self.require_range("seeds", 1, 1000)
        self.require_range("rates", 0, 1000, above=True)
        self.require_range("margin", 0, 1000, above=True)
        self.choose_parts(self.parts)

    def is_frozen(self) -> bool:
        """The protocol is the same on any set of images."""
        return StudySettings.is_frozen(replace(self, data=None))
