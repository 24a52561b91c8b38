"""The study's options. The defaults are its frozen protocol."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from protocols.settings import StudySettings

Condition = Literal["sgd", "adam", "adam_fast"]

# Each half of the shortest text is twice as long as the deepest offset.
SHORTEST_TEXT, LONGEST_TEXT = 128, 2**18


@dataclass(frozen=True, kw_only=True)
class Settings(StudySettings):
    """Train 128-unit tanh networks on a text, and test the claim that they are Boolean automata."""

    QUICK: ClassVar[Mapping[str, Any]] = {"conditions": ("adam",), "epochs": 150, "sparse_epochs": (20,)}

    text: Path | None = None
    """Any file, read as bytes; by default a bundled wiki-style sample."""
    length: int = 1024
    """How many bytes to read from the start of the text."""
    checkpoint: Path | None = None
    """Analyse these weights and train nothing: one of our .npz checkpoints, or a file in the published layout."""
    explain: int | None = None
    """Print why the first network predicts what it does after reading the byte at this position, counted from 0."""
    conditions: tuple[Condition, ...] = ("sgd", "adam", "adam_fast")
    """How to train: the published SGD, Adam at its usual rate, and Adam at SGD's rate, which saturates."""
    seeds: int = 3
    """Networks for each condition. Gates need at least three."""
    epochs: int = 4000
    """Passes over the text."""
    sgd_rate: float = 0.01
    """SGD's learning rate at the start of its cosine schedule."""
    adam_rate: float = 0.001
    """The same for the adam condition."""
    adam_fast_rate: float = 0.01
    """The same for the adam_fast condition."""
    sparse_epochs: tuple[int, ...] = (50, 1000)
    """Budgets at which a sparse network, trained from scratch, is compared with a dense one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_range("length", SHORTEST_TEXT, LONGEST_TEXT)
        self.require_range("explain", 0, self.length - 2)
        self.require_range("seeds", 1, 1000)
        for name in ("epochs", "sparse_epochs"):
            self.require_range(name, 1, 1_000_000)
        for name in ("sgd_rate", "adam_rate", "adam_fast_rate"):
            self.require_range(name, 0, 1, above=True)
        for name in ("conditions", "sparse_epochs"):
            self.require_distinct(name)

    def protocol(self) -> dict[str, Any]:
        # Asking about another position reuses the stored networks.
        return {name: value for name, value in super().protocol().items() if name != "explain"}
