"""From rows of features to source voltages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from circuits.arrays import Floats
from circuits.learning.splits import fill_values
from circuits.network.graph import Network

REACH = 4
"""How far a value may lie beyond the middle 80% of its column, in widths of that middle."""
MOST_DEVIATIONS = 8
"""A feature with a longer tail is shrunk, so that a rare category does not take tens of volts."""


@dataclass(frozen=True, eq=False)
class Examples:
    """`features` has NaN in its gaps. `labels` count so many `classes` from 0, or are quantities if that is 0."""

    features: Floats
    labels: NDArray[Any]
    classes: int

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return replace(self, features=self.features[rows], labels=self.labels[rows])

    def error(self, answers: NDArray[Any]) -> Floats:
        """The share of wrong `answers`, or their mean squared error. Rows lie along their last axis."""
        return np.mean(answers != self.labels if self.classes else (answers - self.labels) ** 2, axis=-1)

    def guess(self) -> float:
        """The best answer that ignores the features."""
        return int(np.bincount(self.labels).argmax()) if self.classes else self.labels.mean()


@dataclass(frozen=True, eq=False)
class InputMap:
    """Each array has an entry for each source. A gap is filled, then the value is clipped, and then it is scaled."""

    feature: NDArray[np.intp]
    least: Floats
    most: Floats
    volts_at_least: Floats
    volts_at_most: Floats
    clip_below: Floats
    clip_above: Floats
    fill: Floats

    @classmethod
    def spanning(cls, examples: Examples, low: float, high: float) -> Self:
        """One source for each feature, whose range becomes `low` to `high` V."""
        fill = fill_values(examples.features)
        filled = np.where(np.isnan(examples.features), fill, examples.features)
        below, above = _limits(replace(examples, features=filled))
        least, most = filled.min(axis=0).clip(below), filled.max(axis=0).clip(None, above)
        ends = np.full(len(fill), low), np.full(len(fill), high)
        return cls(np.arange(len(fill)), least, np.where(most > least, most, least + 1), *ends, below, above, fill)

    @classmethod
    def standardised(cls, examples: Examples, deviations: Sequence[float]) -> Self:
        """For each feature, a source of mean 0 V for each of the standard `deviations`, which are in V and signed."""
        plain = cls.spanning(examples, 0, 1)
        shares = plain.volts(examples.features)
        mean = shares.mean(axis=0)
        spread = np.maximum(shares.std(axis=0), np.maximum(mean, 1 - mean) / MOST_DEVIATIONS)
        slope, mean = np.outer(shares.any(axis=0) / spread, deviations).ravel(), mean.repeat(len(deviations))
        repeated = cls(**{name: each.repeat(len(deviations)) for name, each in vars(plain).items()})
        return replace(repeated, volts_at_least=-mean * slope, volts_at_most=(1 - mean) * slope)

    def suited_to(self, network: Network) -> Self:
        """Resistors extrapolate, but a transistor is kept within the range that it was trained on."""
        return self if network.element.is_linear else replace(self, clip_below=self.least, clip_above=self.most)

    def volts(self, features: Floats) -> Floats:
        """Shape (rows, sources)."""
        values = features[:, self.feature]
        values = np.where(np.isnan(values), self.fill, values).clip(self.clip_below, self.clip_above)
        shares = (values - self.least) / (self.most - self.least)
        return self.volts_at_least + (self.volts_at_most - self.volts_at_least) * shares


def _limits(examples: Examples) -> Floats:
    """Keep a few wild values from squeezing the others into a sliver. Infinite where nothing is clipped."""
    features, labels = examples.features, examples.labels
    low, high = np.quantile(features, [0.1, 0.9], axis=0)
    is_wild = (high > low) & ((features < low - REACH * (high - low)) | (features > high + REACH * (high - low)))
    limits = np.tile([[-np.inf], [np.inf]], features.shape[1])

    def explained(values: Floats) -> float:
        """In proportion to the correlation with the label, or with the classes as 0/1 columns."""
        scores = (values - values.mean()) / values.std()
        return float(np.linalg.norm(np.bincount(labels, scores) if examples.classes else scores @ labels))

    for column in np.flatnonzero(is_wild.any(axis=0)):
        values = features[:, column]
        usual = values[~is_wild[:, column]]
        # A long tail that the label follows is signal.
        if explained(values.clip(usual.min(), usual.max())) > explained(values):
            limits[:, column] = usual.min(), usual.max()
    return limits
