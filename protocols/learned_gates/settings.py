"""The options of the learned-gates study."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from protocols.settings import StudySettings


@dataclass(frozen=True, kw_only=True)
class Settings(StudySettings):
    """Train eight receivers that read a hidden memory in eight measurements, seal them, and test them."""

    QUICK: ClassVar[Mapping[str, Any]] = {"updates": 200}

    seed: int = 20261012
    """The first initialisation, which also seeds its training batches and the bootstrap. Test sets never change."""
    seeds: int = 3
    """How many initialisations of each model, counting up from --seed."""
    updates: int = 4000
    """Adam updates in each training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_range("seeds", 1, 200)
        self.require_range("updates", 1, 1_000_000)

    @property
    def initialisations(self) -> range:
        return range(self.seed, self.seed + self.seeds)
