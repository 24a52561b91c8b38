"""The options of the operator-library study."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from circuits.exceptions import InputError
from protocols.operator_library.model import limits
from protocols.settings import StudySettings, option

Section = Literal["gain", "nuisance", "kan", "window", "forgetting", "scale"]

_SCALES = ("scale_primitives", "scale_entities", "scale_dimensions", "scale_depths")
_SIMULATION = ("entities", "dimensions", "sections", "overlaps", *_SCALES)
_MODEL = ("gain", "latent", "heads")


@dataclass(frozen=True, kw_only=True)
class Settings(StudySettings):
    """Learn operators from unlabelled single rules, then explain unseen compounds by replay.

    With --data, --library or --decompose, do the same on your own trajectories instead.
    """

    QUICK: ClassVar[Mapping[str, Any]] = {
        "seeds": 3,
        "updates": 200,
        "overlaps": (0.0, 0.7),
        "scale_primitives": (6,),
        "scale_entities": (10,),
        "scale_dimensions": (8,),
        "scale_depths": (3,),
    }

    seeds: int = 8
    """Worlds for each arm. With --data: fits from different starts, of which the closest is kept."""
    updates: int = 400
    """Adam updates of a library."""
    primitives: int = 4
    """Rules in the world, and slots in the library."""
    depth: int = 2
    """Primitives in a compound."""
    entities: tuple[int, ...] = (3, 4)
    """The entity counts of the episodes."""
    dimensions: int = 16
    """Numbers in an entity's state."""
    sections: tuple[Section, ...] = ("gain", "nuisance", "kan", "window", "forgetting", "scale")
    """What to run beside the main comparison. Give the option no values to run that alone."""
    overlaps: tuple[float, ...] = (0.0, 0.5, 0.6, 0.7, 0.9)
    """Correlations between a rule of the forgetting stream and its forerunner in the stage before."""
    scale_primitives: tuple[int, ...] = (6, 8, 12)
    """The scale part changes one size of the standard world at a time: here, its primitives."""
    scale_entities: tuple[int, ...] = (10, 30, 300)
    """Entity counts of the scale part."""
    scale_dimensions: tuple[int, ...] = (8, 32, 64)
    """Dimensions of the scale part."""
    scale_depths: tuple[int, ...] = (3, 4)
    """Depths of the scale part."""
    data: Path | None = None
    """An .npz file of your single-rule trajectories, (episodes, frames, entities, dimensions), to fit a library to."""
    library: Path | None = None
    """A library.npz from an earlier fit, in place of --data."""
    decompose: Path | None = None
    """An .npz file of your trajectories to explain with the library."""
    gain: float = 3.0
    """With --data: the gain inside the operators' tanh."""
    latent: int | None = None
    """With --data: also learn an encoder to this many dimensions."""
    heads: int = 1
    """With --latent: how many encoders each episode chooses among."""
    free_replay: bool = False
    """With --decompose: replay from the first frame alone, as the study does, rather than one step at a time."""

    @property
    def uses_own_data(self) -> bool:
        return any(path is not None for path in (self.data, self.library, self.decompose))

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_range("seeds", 1, 1000)
        self.require_range("updates", 1, limits.MAX_UPDATES)
        self.require_range("gain", 0, limits.MAX_GAIN, above=True)
        self.require_range("overlaps", 0, 1)
        self.require_range("heads", 1, limits.MAX_HEADS)
        self.require_range("depth", 1 if self.uses_own_data else 2, limits.MAX_PRIMITIVES)
        self.require_range("scale_depths", 2, 4)
        for name in ("primitives", "scale_primitives"):
            self.require_range(name, 1 if self.uses_own_data else 2, limits.MAX_PRIMITIVES)
        for name in ("dimensions", "scale_dimensions", "latent"):
            self.require_range(name, 2, limits.MAX_DIMENSIONS)
        for name in ("entities", "scale_entities"):
            self.require_range(name, 1, 100_000)
        for name in ("entities", "overlaps"):
            self.require_distinct(name)
        self._check_mode()

    def _check_mode(self) -> None:
        if not self.uses_own_data:
            self._refuse_changes((*_MODEL, "free_replay"), "applies only to your own trajectories; give --data")
            return
        if (self.data is None) == (self.library is None):
            raise InputError("Give either --data, to fit a library, or --library, to use a saved one.")
        self._refuse_changes(_SIMULATION, "describes the simulated study, and does not apply to your own trajectories")
        if self.library is not None:
            self._refuse_changes((*_MODEL, "primitives", "updates", "seeds"), "is already fixed by the saved --library")
            if self.decompose is None:
                raise InputError("--library needs --decompose, the trajectories to explain.")
        if self.decompose is None:
            self._refuse_changes(("depth", "free_replay"), "applies only with --decompose")

    def _refuse_changes(self, names: tuple[str, ...], reason: str) -> None:
        for field in dataclasses.fields(self):
            if field.name in names and getattr(self, field.name) not in (field.default, self.QUICK.get(field.name)):
                raise InputError(f"{option(field.name)} {reason}.")
