"""The digits or a user's table, and each seed's split of it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits.exceptions import InputError
from circuits.io.datasets import read_dataset
from circuits.learning.splits import fill_values, stratified_split
from protocols.plugin_transfer.streams import stream

_HELD_OUT = (0.2, 0.2)
_FEWEST_ROWS = 3


class Rows(NamedTuple):
    features: NDArray[np.float64]
    labels: NDArray[np.int64]


class Split(NamedTuple):
    training: Rows
    validation: Rows
    test: Rows


@dataclass(frozen=True, eq=False)
class DataSet:
    """`labels` count from 0. `notes` say what the reader left out or recoded."""

    name: str
    features: NDArray[Any]
    labels: NDArray[Any]
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def digest(self) -> str:
        return hashlib.sha256(self.features.tobytes() + self.labels.tobytes()).hexdigest()

    def split(self, seed: int) -> Split:
        """A stratified 60/20/20 split, standardised by its training rows. A feature that is constant there is zero."""
        parts = stratified_split(self.labels, _HELD_OUT, stream(seed, "split"))
        features = np.where(np.isnan(self.features), fill_values(self.features[parts[0]]), self.features)
        training = features[parts[0]]
        # Measured in ranges first, so that no unit makes the squares overflow or vanish.
        low, span = training.min(axis=0), np.ptp(training, axis=0)
        if not span.any():
            raise InputError(f"No feature of {self.name} varies over seed {seed}'s training rows. Add more rows.")
        scaled = (features - low) / np.where(span > 0, span, np.inf)
        standard = (scaled - scaled[parts[0]].mean(axis=0)) / np.where(span > 0, scaled[parts[0]].std(axis=0), 1)
        return Split(*(Rows(np.ascontiguousarray(standard[rows]), self.labels[rows]) for rows in parts))


def load_digits() -> DataSet:
    from sklearn import datasets

    features, labels = datasets.load_digits(return_X_y=True)
    return DataSet("scikit-learn's 8×8 digits", features, labels.astype(np.int64))


def load_table(path: Path, label: str) -> DataSet:
    table = read_dataset(path, label, kind="classification", note=lambda _: None)
    counts = np.bincount(table.labels)
    if counts.min() < _FEWEST_ROWS:
        raise InputError(
            f"{path}: the class {table.classes[counts.argmin()]!r} of {table.label_name!r} is in only {counts.min()} "
            f"of the rows, but needs {_FEWEST_ROWS}: one each to train, tune and test. "
            "Add rows or delete that class, and check that --label names classes rather than measurements."
        )
    return DataSet(Path(path).name, table.features, table.labels.astype(np.int64), table.notes)
