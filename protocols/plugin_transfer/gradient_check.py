"""Each clean backbone's update beside the true gradient, from central differences on a small made-up problem."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocols.plugin_transfer.data import Rows
from protocols.plugin_transfer.learner import Learner, Model
from protocols.plugin_transfer.streams import stream
from protocols.plugin_transfer.training import run_epochs

_STEP = 1e-5
_NUDGES = (0.1, 0.01, 0.001)


def _true_gradient(learner: Learner, rows: Rows) -> list[NDArray[Any]]:
    """Of the mean of ½|target − free output|²."""
    targets = np.eye(learner.model.classes)[rows.labels]
    gradient = [np.zeros_like(matrix) for matrix in learner.weights]
    for matrix, slopes in zip(learner.weights, gradient, strict=True):
        for at, weight in np.ndenumerate(matrix):
            for sign in (1, -1):
                matrix[at] = weight + sign * _STEP
                slopes[at] += sign * np.sum((learner.outputs(rows.features) - targets) ** 2)
            matrix[at] = weight
    return [slopes / (4 * _STEP * len(targets)) for slopes in gradient]


def _compare(learner: Learner, rows: Rows, case: str) -> dict[str, Any]:
    learner.survey(*rows)
    pairs = zip(learner.gradient, _true_gradient(learner, rows), strict=True)
    errors, cosines = [], []
    for ours, true in pairs:
        errors.append(np.linalg.norm(ours - true) / np.linalg.norm(true))
        cosines.append(np.vdot(ours, true) / (np.linalg.norm(ours) * np.linalg.norm(true)))
    return {"backbone": learner.model.backbone, "case": case, "relative_errors": errors, "cosines": cosines}


def check_gradient(backbone: str, seed: int) -> list[dict[str, Any]]:
    """Relative errors and cosines by layer: as training goes on for feedback alignment, else as the nudge shrinks."""
    random = stream(seed, "check")
    features = random.standard_normal((64, 6))
    rows = Rows(features, (features @ random.standard_normal((6, 4))).argmax(axis=1))
    model = Model(backbone, inputs=6, width=8, classes=4, seed=seed, tolerance=1e-10)
    if backbone != "feedback_alignment":
        return [_compare(Learner(replace(model, nudge=nudge)), rows, f"nudge {nudge:g}") for nudge in _NUDGES]
    trained = Learner(model)
    for _ in run_epochs(trained, rows, rate=0.01, epochs=50):
        pass
    return [_compare(Learner(model), rows, "untrained"), _compare(trained, rows, "after 100 updates")]
