"""Where labels enter: naming slots, accuracy, and what chance or a blind guess would score."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from protocols.operator_library.model.episodes import Indices

NULL_SHUFFLES = 100
ORDER_BLIND_TRIALS = 200_000


def confusion(rows: Indices, columns: Indices, classes: int) -> Indices:
    return np.bincount(rows * classes + columns, minlength=classes**2).reshape(classes, classes)


def match(clusters: Indices, labels: Indices, classes: int) -> tuple[Indices, float]:
    """The one-to-one label for each cluster that agrees most often, and the fraction that it gets right."""
    counts = confusion(clusters, labels, classes)
    rows, names = linear_sum_assignment(counts, maximize=True)
    return names, float(counts[rows, names].sum() / len(labels))


def overlaps(predicted: Indices, true: Indices) -> NDArray[np.bool_]:
    """For each pair of rows, whether they share a primitive."""
    return np.any(predicted[:, :, None] == true[:, None, :], axis=(1, 2))


def permutation_null(predicted: Indices, labels: Indices, classes: int, rng: np.random.Generator) -> float:
    """The fraction that matching whole compounds finds in shuffled labels, and so why accuracy is never matched."""
    return float(np.mean([match(predicted, rng.permutation(labels), classes)[1] for _ in range(NULL_SHUFFLES)]))


def order_blind_accuracy(rules: Indices, rng: np.random.Generator) -> float:
    """The simulated exact accuracy of knowing each compound's primitives and guessing their order."""
    true = rng.choice(rules, ORDER_BLIND_TRIALS)
    return float(np.all(rng.permuted(true, axis=1) == true, axis=1).mean())


def order_blind_ceiling(depth: int) -> float:
    return 1 / math.factorial(depth)
