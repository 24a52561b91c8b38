"""The options of `python -m protocols.train`."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from circuits.checks import require_count
from circuits.exceptions import InputError
from circuits.learning.conditions import CONDITIONS
from netlists.choices import ConditionName, DeviceOptions, PartOptions, PartsName
from protocols.settings import StudySettings, option

HEADERS = {"auto": None, "yes": True, "no": False}
MAX_HIDDEN_EDGES = 1_000_000
"""Each window solves the hidden layers as one dense block, so a search of settings on more would take weeks."""


@dataclass(frozen=True, kw_only=True)
class Settings(PartOptions, DeviceOptions, StudySettings):
    """Train a network on a table. Only --data and --label are needed; the rest is chosen and printed."""

    QUICK = MappingProxyType({"epochs": 5, "seeds": 2})

    data: Path
    """A table: text with any usual separator, a .gz of that, or a workbook."""
    label: str
    """The column to predict: its name, its position from 1, or last."""
    header: Literal["auto", "yes", "no"] = "auto"
    """Whether the table's first row names its columns."""
    letter_case: Literal["auto", "keep", "merge"] = "auto"
    """What becomes of texts that differ only in letter case. auto merges Yes with yes, but not CO with Co."""
    features: tuple[str, ...] = ()
    """The columns to predict it from; by default all others."""
    kind: Literal["auto", "classification", "regression"] = "auto"
    """auto takes text, two values, or up to 20 repeated whole numbers as classes."""
    test_share: float = 0.2
    """The share of rows that is held out for the test."""
    network: Literal["auto", "linear", "diode"] = "auto"
    """Resistors alone, or with a hidden layer of diodes. auto keeps whichever is better on validation rows."""
    edges: Path | None = None
    """An edge list or a graph file, in place of those networks."""
    edges_header: Literal["auto", "yes", "no"] = "auto"
    """With --edges: whether the edge list's first row names its columns."""
    simplify: bool = False
    """With --edges: drop loops and repeated edges."""
    sources: tuple[str, ...] = ()
    """With --edges: one node for each feature; by default drawn at random."""
    outputs: tuple[str, ...] = ()
    """With --edges: a node for each output, or a plus and a minus node for each; by default pairs drawn at random."""
    constants: tuple[str, ...] = ()
    """With --edges: NODE=VOLTS for each constant source. If the sources are drawn at random, so are two of these."""
    hidden: tuple[int, ...] = ()
    """Without --edges: the sizes of hidden layers; by default one of 64 or 128 with diodes, and otherwise none."""
    conditions: tuple[ConditionName, ...] = ("clean", "raw", "sdil")
    """clean has no component errors, raw leaves them uncorrected, and the others treat them."""
    parts: PartsName = "board"
    """The component errors: the board's, the board's without multiplier offsets, or with twin mismatch as well."""
    clamp: Literal["standard", "centred", "current", "gradient"] | None = None
    """How outputs are instructed; by default centred with diodes, otherwise standard. Overclamping keeps its own."""
    epochs: int | None = None
    """Passes over the training rows; by default enough for about 60,000 windows, or up to 160,000 with diodes."""
    exposure: float | None = None
    """The length of a learning window in seconds; by default chosen for each condition on validation rows."""
    signal: float | None = None
    """V: the margin between classes, or half the range of a regression's targets; by default chosen likewise."""
    seeds: int = 8
    """Runs of each condition. A seed fixes the chip and the order of samples, which pairs the conditions."""

    @property
    def deciding_condition(self) -> str:
        """The one in which networks are compared. All conditions then share the winner."""
        return next((each for each in self.conditions if each != "raw"), "raw")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_range("test_share", 0, 0.9, above=True)
        self.require_range("hidden", 1, 10_000)
        between_layers = sum(first * second for first, second in pairwise(self.hidden))
        require_count("The number of edges between the layers of --hidden", between_layers, 0, MAX_HIDDEN_EDGES)
        self.require_range("read_noise", 0, 1)
        self.require_range("epochs", 1, 100_000)
        self.require_range("exposure", 0, 100, above=True)
        self.require_range("signal", 0, 10, above=True)
        self.require_range("seeds", 1, 1000)
        self.require_distinct("conditions", CONDITIONS)
        self.check_device()
        self.choose_parts(self.parts)
        for name in ("sources", "outputs", "constants"):
            if getattr(self, name) and self.edges is None:
                raise InputError(f"{option(name)} names nodes of an edge list. Give that list with --edges.")
        if self.edges is not None and (self.hidden or self.network != "auto"):
            name = "--hidden" if self.hidden else "--network"
            raise InputError(f"{name} shapes the default network, which --edges replaces. Give one or the other.")
