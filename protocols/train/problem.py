"""A table, with its split and the networks that may learn it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import circuits
from circuits import Dataset
from circuits.arrays import Floats
from circuits.exceptions import InputError
from circuits.tabular.candidates import Candidate, Request, candidates, output_names
from circuits.tabular.inputs import Examples
from circuits.tabular.selection import Folds, validation_folds
from protocols.train.networks import own_network
from protocols.train.settings import HEADERS, Settings

MIN_ROWS = 10


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    training: Examples
    test: Examples
    test_rows: NDArray[np.intp]
    """Their numbers in the file."""
    folds: Folds
    """These divide the training rows while settings are chosen."""
    candidates: list[Candidate]
    notes: tuple[str, ...]

    @property
    def metric(self) -> str:
        return "test_accuracy" if self.data.classes else "test_mse"

    def guess(self) -> NDArray[Any]:
        """The answer to each test row that ignores the features: the training rows' commonest class, or their mean."""
        return np.full(len(self.test), self.training.guess())

    def score(self, answers: NDArray[Any]) -> Floats:
        """Accuracy or mean squared error on the test rows, which lie along the last axis."""
        return np.mean(answers == self.test.labels, axis=-1) if self.data.classes else self.test.error(answers)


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
    seen, unseen = circuits.stratified_split(strata, [settings.test_share], np.random.default_rng(settings.seed))
    examples = Examples(data.features, data.labels, len(data.classes))
    training = examples[seen]
    folds = validation_folds(training, settings.seed)
    if len(folds[0][0]) == len(training):
        raise InputError(
            f"{data.label_name!r} has too few rows in each of its {len(data.classes)} classes to hold some out. "
            "Check that it is the label, or lower --test-share."
        )
    request = Request(
        network=own_network(settings, data, notes.append) if settings.edges else settings.network,
        element=settings.choose_element(),
        parts=settings.choose_parts(settings.parts),
        **{name: getattr(settings, name) for name in ("hidden", "clamp", "epochs", "exposure", "signal", "seed")},
    )
    tried = candidates(request, training, data.feature_names, output_names(data.label_name, data.classes))
    if np.isnan(data.features).any():
        notes.append("Missing feature cells take the median of the training rows.")
    inputs = tried[0].inputs
    notes += dict.fromkeys(
        f"Column {data.feature_names[feature]!r} has outliers, and is clipped to between {low:.6g} and {high:.6g}."
        for feature, low, high in zip(inputs.feature, inputs.clip_below, inputs.clip_above, strict=True)
        if np.isfinite(low)
    )
    return Problem(data, training, examples[unseen], data.rows[unseen], folds, tried, tuple(notes))
