"""The learning window: how far a trained classifier of rules gets beyond one that needs no training."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.cluster.vq import kmeans2, vq
from scipy.stats import special_ortho_group

from numba_kernels.operator_library.classifier import train_classifier
from protocols.operator_library import nuisance, scoring
from protocols.operator_library.model.episodes import Floats, Indices, unit
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.model.world import TEST_PER_CELL, World, gaussian

RULES = 16
METHODS = {"escape": "k-means", "analytic": "Discriminant", "mlp": "Perceptron"}
TRAIN_PER_CELL = 50
LAGS = 8
RESTARTS, ITERATIONS = 10, 50
RIDGE = 0.001
HIDDEN, UPDATES, RATE, BATCH = 64, 2000, 0.003, 128


class LinearWorld(World):
    """Independent rotations, which are never composed."""

    def apply(self, rule: Sequence[int], states: Floats) -> Floats:
        return unit(states @ self.matrices[rule[0], 0])


def _draw_linear(rng: np.random.Generator) -> World:
    return LinearWorld(special_ortho_group.rvs(16, RULES, rng)[:, None].astype(np.float32))


LINEAR, COMPOSED = "linear_window", "gain_3_window"
WORLDS: dict[str, tuple[str, Callable[[np.random.Generator], World]]] = {
    LINEAR: ("Linear", _draw_linear),
    "gain_1_window": ("Gain 1", partial(World.draw, gain=1.0)),
    COMPOSED: ("Gain 3", World.draw),
    "gain_3_gated_window": ("Gain 3, gated", partial(World.draw, gated=True)),
    "gain_6_gated_window": ("Gain 6, gated", partial(World.draw, gain=6.0, gated=True)),
}
"""Each world's label, and how it is drawn."""


def features(states: Floats) -> Floats:
    """Mean inner products, which no rotation changes: an entity with itself at lags 1–8, then with others at 0–8."""
    frames, entities = states.shape[1:3]
    own, total = (rows @ rows.mT for rows in (states.reshape(len(states), frames, -1), states.sum(axis=2)))
    pairs = [(own / entities, lag) for lag in range(1, LAGS + 1)]
    pairs += [((total - own) / (entities * (entities - 1)), lag) for lag in range(LAGS + 1)]
    return np.stack([products.diagonal(lag, 1, 2).mean(axis=1) for products, lag in pairs], axis=1)


def _examples(world: World, per_cell: int, streams: Streams, part: str) -> tuple[Floats, Indices]:
    rows, labels = [], []
    for depth, first_label in [(1, 0)] if isinstance(world, LinearWorld) else [(1, 0), (2, len(world.matrices))]:
        episodes, rules = world.sample(depth, per_cell, streams(f"window {part} episodes {depth}"))
        for stack in nuisance.observe(episodes, streams(f"window {part} nuisance {depth}"), None).stacks:
            rows.append(features(stack.states))
            labels.append(first_label + rules[stack.places])
    return np.concatenate(rows), np.concatenate(labels)


def cluster(training: Floats, labels: Indices, test: Floats, rng: np.random.Generator) -> Indices:
    """k-means, with labels used only to name the clusters."""
    classes = int(labels.max()) + 1
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # An emptied cluster keeps its centre.
        starts = [kmeans2(training, classes, ITERATIONS, minit="points", rng=rng)[0] for _ in range(RESTARTS)]
    centres = min(starts, key=lambda centres: np.sum(vq(training, centres)[1] ** 2))
    return scoring.match(vq(training, centres)[0], labels, classes)[0][vq(test, centres)[0]]


def discriminate(training: Floats, labels: Indices, test: Floats) -> Indices:
    """Linear discriminant analysis for classes of equal size."""
    means = np.array([training[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    covariance = np.cov(training - means[labels], rowvar=False) + RIDGE * np.eye(training.shape[1])
    directions = np.linalg.solve(covariance, means.T)
    return np.argmax(test @ directions - np.sum(means.T * directions, axis=0) / 2, axis=1)


def perceive(training: Floats, labels: Indices, test: Floats, rng: np.random.Generator) -> Indices:
    """A perceptron with one hidden layer, from He's initial weights and zero biases."""
    shapes = (HIDDEN, training.shape[1]), (int(labels.max()) + 1, HIDDEN)
    first, second = (np.pad(gaussian(rng, (2 / shape[1]) ** 0.5, *shape), [(0, 0), (0, 1)]) for shape in shapes)
    train_classifier(first, second, training, labels, rng.integers(len(training), size=(UPDATES, BATCH)), RATE)
    hidden = np.maximum(test @ first[:, :-1].T + first[:, -1], 0)
    return np.argmax(hidden @ second[:, :-1].T + second[:, -1], axis=1)


def run_window(name: str, streams: Streams) -> dict[str, float]:
    world = WORLDS[name][1](streams("world"))
    training, labels = _examples(world, TRAIN_PER_CELL, streams, "training")
    test, test_labels = _examples(world, TEST_PER_CELL, streams, "test")
    training, test = ((rows - training.mean(axis=0)) / training.std(axis=0) for rows in (training, test))
    predictions = {
        "escape": cluster(training, labels, test, streams("clusters")),
        "analytic": discriminate(training, labels, test),
        "mlp": perceive(training, labels, test, streams("perceptron")),
    }
    row = {method: float(np.mean(predicted == test_labels)) for method, predicted in predictions.items()}
    return row | {"window": row["mlp"] - row["escape"]}
