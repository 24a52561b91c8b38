"""A table as voltages, with its split, its network and its score."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import circuits
from circuits import Dataset, Difference, Network, Task, Transistor, VoltageScale
from circuits.arrays import Floats
from circuits.exceptions import InputError
from circuits.learning.splits import fill_values
from protocols.train.networks import choose_network, input_range
from protocols.train.outliers import feature_limits
from protocols.train.settings import HEADERS, Settings

Rows = NDArray[np.intp]

MIN_ROWS = 10
VALIDATION_SHARE = 0.2
"""Of the rows that are not held out for the test."""
WINDOWS = 60_000


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    """With its missing cells filled."""
    fill: Floats
    """What stands in for each feature's missing cells."""
    network: Network
    limits: Floats
    """The least and the most that each feature is clipped to, before it is scaled."""
    scale: VoltageScale
    epochs: int
    training: Rows
    test: Rows
    fitting: Rows
    """With `validation`, this divides the training rows while settings are chosen."""
    validation: Rows
    notes: tuple[str, ...]

    @property
    def metric(self) -> str:
        return "test_accuracy" if self.data.classes else "test_mse"

    def inputs(self, rows: Rows) -> Floats:
        """Resistors extrapolate linearly, but a transistor is kept within the range that it was trained on."""
        features = self.data.features[rows].clip(*self.limits)
        return self.scale.to_volts(features, clip=isinstance(self.network.element, Transistor))

    def target_scale(self, signal: float) -> VoltageScale:
        """A regression's targets lie about 0 V on a pair of nodes, and about the middle of the inputs on one."""
        middle = 0 if isinstance(self.network.outputs[0], Difference) else (self.scale.low + self.scale.high) / 2
        return VoltageScale.fit(self.data.labels[self.training, None], middle - signal, middle + signal)

    def task(self, taught: Rows, held_out: Rows, signal: float) -> Task:
        labels, classes = self.data.labels, len(self.data.classes)
        if not classes:
            labels = self.target_scale(signal).to_volts(labels[:, None])
        samples, unseen = ((self.inputs(rows), labels[rows]) for rows in (taught, held_out))
        # One name gives every condition and signal the same initial gates, chips and orders.
        if classes:
            return circuits.classification_task(*samples, margin=signal, classes=classes, held_out=unseen, name="table")
        return circuits.regression_task(*samples, held_out=unseen, name="table")

    def answers(self, outputs: Floats, signal: float) -> NDArray[Any]:
        """Outputs as classes, or in the label's own units."""
        return circuits.classify(outputs) if self.data.classes else self.target_scale(signal).from_volts(outputs)[:, 0]

    def error_unit(self, signal: float) -> float:
        """What turns `train`'s errors into the label's own units."""
        return 1.0 if self.data.classes else float(self.target_scale(signal).span[0] / (2 * signal)) ** 2

    def guess(self) -> NDArray[Any]:
        """The answer to each test row that ignores the features: the training rows' commonest class, or their mean."""
        labels = self.data.labels[self.training]
        return np.full(len(self.test), np.bincount(labels).argmax() if self.data.classes else labels.mean())

    def score(self, answers: NDArray[Any]) -> Floats:
        """Accuracy or mean squared error on the test rows, which lie along the last axis."""
        truth = self.data.labels[self.test]
        return np.mean(answers == truth if self.data.classes else (answers - truth) ** 2, axis=-1)


def pose(settings: Settings) -> Problem:
    notes: list[str] = []
    try:
        return _pose(settings, notes)
    except InputError as error:  # How the files were read often explains a refusal.
        raise InputError("\n".join([str(error), *(f"note: {each}" for each in notes[:10])])) from error


def _pose(settings: Settings, notes: list[str]) -> Problem:
    data = circuits.read_dataset(
        settings.data,
        settings.label,
        features=settings.features,
        kind=settings.kind,
        header=HEADERS[settings.header],
        letter_case=settings.letter_case,
        note=notes.append,
    )
    if len(data.labels) < MIN_ROWS:
        raise InputError(f"{settings.data} has {len(data.labels)} rows, but holding some out needs {MIN_ROWS}.")
    strata = data.labels if data.classes else np.zeros(len(data.labels))
    shares = (settings.test_share, VALIDATION_SHARE * (1 - settings.test_share))
    fitting, test, validation = circuits.stratified_split(strata, shares, np.random.default_rng(settings.seed))
    if not len(validation):
        raise InputError(
            f"{data.label_name!r} has too few rows in each of its {len(data.classes)} classes to hold some out. "
            "Check that it is the label, or lower --test-share."
        )
    training = np.union1d(fitting, validation)
    fill, gaps = fill_values(data.features[training]), np.isnan(data.features)
    data = replace(data, features=np.where(gaps, fill, data.features))
    limits = feature_limits(data, training)
    scale = VoltageScale.fit(data.features[training].clip(*limits), *input_range(settings, data))
    if gaps.any():
        notes.append("Missing feature cells take the median of the training rows.")
    notes += [
        f"Column {name!r} has outliers, and is clipped to between {low:.6g} and {high:.6g}."
        for name, low, high in zip(data.feature_names, *limits, strict=True)
        if np.isfinite(low)
    ]
    network = choose_network(settings, data, notes.append)
    epochs = settings.epochs or int(np.clip(round(WINDOWS / len(training)), 4, 1000))
    return Problem(data, fill, network, limits, scale, epochs, training, test, fitting, validation, tuple(notes))
