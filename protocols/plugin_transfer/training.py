"""Tune each backbone on clean validation rows, then train it under every condition and test it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import circuits
from numba_kernels.plugin_transfer.channel import RESIDUAL_SQUARED, SAMPLES, WINDOWS
from protocols.plugin_transfer.data import DataSet, Rows, Split
from protocols.plugin_transfer.learner import Learner, Model
from protocols.plugin_transfer.parts import Parts
from protocols.plugin_transfer.settings import Settings
from protocols.plugin_transfer.streams import stream
from protocols.runner import Runner, Unit

IMPERFECT = ("matched_noise", "raw", "constant_calibration", "sdil")
CONDITIONS = ("clean", *IMPERFECT)
# Feedback alignment has no nudge. Equilibrium propagation may push its output away from the target instead.
_NUDGES = {"feedback_alignment": (np.nan,), "predictive_coding": (0.1,), "equilibrium_propagation": (0.1, -0.1)}
_COSTS = {"feedback_alignment": 1, "predictive_coding": 1.5, "equilibrium_propagation": 7}


def run_epochs(learner: Learner, training: Rows, rate: float, epochs: int) -> Iterator[None]:
    """Train, and pause after each epoch. The rate falls linearly toward zero."""
    random = stream(learner.model.seed, "order")
    for epoch in range(epochs):
        learner.train(*training, random.permutation(len(training.labels)), rate * (1 - epoch / epochs))
        yield


def tune(model: Model, training: Rows, validation: Rows, settings: Settings) -> tuple[float, float]:
    """The rate and nudge with the best clean validation accuracy. A tie goes to the lower rate."""
    candidates, accuracies = list(product(sorted(settings.rates), _NUDGES[model.backbone])), []
    for rate, nudge in candidates:
        learner = Learner(replace(model, nudge=nudge))
        for _ in run_epochs(learner, training, rate, settings.epochs):
            pass
        accuracies.append(learner.accuracy(*validation))
    return candidates[np.argmax(accuracies)]


def _run(
    model: Model, rate: float, name: str, severity: float, parts: Parts, split: Split, settings: Settings
) -> dict[str, Any]:
    condition, channel = circuits.CONDITIONS[name], parts.at(severity, settings.read_noise)
    learner, at_start = Learner(model, condition, channel), Learner(model, condition, channel)
    if condition.correction.calibrate:
        learner.calibrate(split.training.features)
        at_start.calibrate(split.training.features)
    at_start.survey(*split.training)
    curve = [learner.accuracy(*split.validation) for _ in run_epochs(learner, split.training, rate, settings.epochs)]

    def residual(source: Learner) -> float:
        return float(np.sqrt(np.mean(source.channel_means()[RESIDUAL_SQUARED] / parts.teaching_rms**2)))

    units, counts = 2 * model.width, learner.channel.counts
    return {
        "condition": name,
        "severity": severity,
        "status": "ok" if all(np.isfinite(matrix).all() for matrix in learner.weights) else "diverged",
        "test_accuracy": learner.accuracy(*split.test),
        "validation_accuracy": curve[-1],
        "rate": rate,
        "nudge": model.nudge,
        "initial_residual": residual(at_start),
        "training_residual": residual(learner),
        "teaching_observations": units * counts[WINDOWS],
        "neutral_observations": units * counts[SAMPLES],
        "stored_scalars": units * condition.correction.stored_scalars,
        "unsettled_share": learner.unsettled / counts[WINDOWS],
        "curve": curve,
    }


def run_seed(data: DataSet, backbone: str, seed: int, settings: Settings) -> dict[str, Any]:
    """Columns with a row for each run. Every seed tunes for itself: its validation rows are others' test rows."""
    split = data.split(seed)
    model = Model(backbone, data.features.shape[1], settings.width, data.classes, seed)
    rate, nudge = tune(model, split.training, split.validation, settings)
    model = replace(model, nudge=nudge)
    parts = Parts.matched(model, split.training)
    cases = [("clean", 0.0), *product(IMPERFECT, sorted(settings.severities))]
    rows = [_run(model, rate, name, severity, parts, split, settings) for name, severity in cases]
    return {column: [row[column] for row in rows] for column in rows[0]}


def run_all(data: DataSet, settings: Settings, runner: Runner) -> pd.DataFrame:
    """One row a run. `curve` holds the validation accuracy after each epoch."""
    cases = list(product(settings.backbones, settings.paired_seeds))
    units = [
        Unit(f"{backbone}-{seed}", partial(run_seed, data, backbone, seed, settings), _COSTS[backbone])
        for backbone, seed in cases
    ]
    frames = [
        pd.DataFrame({"backbone": backbone, "seed": seed, **{name: list(values) for name, values in columns.items()}})
        for (backbone, seed), columns in zip(cases, runner.run("Tuning and training", units), strict=True)
    ]
    return pd.concat(frames, ignore_index=True)
