"""One arm of the study on one seed: draw a world, train without labels, decompose, score."""

import time
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from circuits.exceptions import InputError
from protocols.operator_library import nuisance, scoring
from protocols.operator_library.model.clustering import train_clustered
from protocols.operator_library.model.episodes import Episodes, Floats, Indices
from protocols.operator_library.model.fitting import fit_library
from protocols.operator_library.model.library import Decomposition, Library
from protocols.operator_library.model.limits import MAX_VALUES, count_compounds
from protocols.operator_library.model.splines import SplineLibrary, train_splines
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.model.training import UPDATES, Objective, assign, initial_library, train
from protocols.operator_library.model.world import (
    COUPLING,
    ENTITIES,
    FRAMES,
    GAIN,
    TEST_PER_CELL,
    TRAIN_PER_CELL,
    World,
)

MAIN = "learned"
_EXAMPLES = 12


@dataclass(frozen=True)
class Arm:
    """`heads` is 0 on clean states. Otherwise episodes share that many rotations, unless `fresh_rotations`.

    With `lone_slots`, single slots also compete with the compounds.
    """

    name: str
    label: str
    primitives: int = 4
    entities: tuple[int, ...] = ENTITIES
    dimensions: int = 16
    depth: int = 2
    updates: int = UPDATES
    gain: float = GAIN
    balanced: bool = True
    heads: int = 0
    fresh_rotations: bool = False
    clustered: bool = False
    splines: bool = False
    bent: bool = False
    lone_slots: bool = False

    def __post_init__(self) -> None:
        errors = self.compounds**2 * TEST_PER_CELL * len(self.entities)
        if (values := max(self.test_values, errors)) > MAX_VALUES:
            raise InputError(
                f"{self.primitives} primitives at depth {self.depth}, with entities {list(self.entities)} and "
                f"{self.dimensions} dimensions, need {values:,} numbers to test, but the limit is {MAX_VALUES:,}. "
                "Make one of them smaller."
            )

    @property
    def compounds(self) -> int:
        return count_compounds(self.primitives, self.depth)

    @property
    def test_values(self) -> int:
        return self.compounds * TEST_PER_CELL * FRAMES * sum(self.entities) * self.dimensions

    @property
    def cost(self) -> int:
        applications = 3 * self.compounds**2 * TEST_PER_CELL * self.depth + 8 * self.updates * self.primitives**2
        return applications * sum(self.entities) * round(self.dimensions**1.5) * (1 + self.heads + 9 * self.splines)


def draw_data(arm: Arm, streams: Streams) -> tuple[World, list[Episodes], list[Indices]]:
    """The world, then the observations and the labels of its training and test sets."""
    world = replace(World.draw(streams("world"), primitives=arm.primitives, dimensions=arm.dimensions), bent=arm.bent)
    observations, labels = [], []
    for part, depth, per_cell in (("training", 1, TRAIN_PER_CELL), ("test", arm.depth, TEST_PER_CELL)):
        episodes, rules = world.sample(depth, per_cell, streams(f"{part} episodes"), arm.entities)
        if arm.heads:
            shared = nuisance.draw_rotations(streams("rotations"), arm.heads, arm.dimensions)
            episodes = nuisance.observe(episodes, streams(f"{part} nuisance"), None if arm.fresh_rotations else shared)
        observations.append(episodes)
        labels.append(rules)
    return world, observations, labels


def _named(found: Decomposition, names: Indices) -> Decomposition:
    """`found` with the true primitives' numbers for slots, so that its columns line up with the labels."""
    order = np.lexsort(names[found.compounds].T[::-1])
    return Decomposition(found.compounds, found.errors[:, order])


@cache
def _load_kernels() -> None:
    """Keeps compilation out of the first run's times."""
    states = np.ones((1, 2, 1, 2))
    fit_library(states, primitives=1, updates=1).decompose(states, depth=1)


def _learn(arm: Arm, start: Library, episodes: Episodes, rng: np.random.Generator) -> Library | SplineLibrary:
    if arm.splines:
        return train_splines(start, episodes, rng, arm.updates)
    if arm.clustered:
        return train_clustered(start, episodes, rng, arm.updates)
    return train(start, episodes, rng, arm.updates, arm.balanced)


def run_arm(arm: Arm, streams: Streams) -> dict[str, Any]:
    """Scalars, which make a row of runs.csv. The main arm adds arrays for the figures."""
    world, (training, test), (training_labels, labels) = draw_data(arm, streams)
    start = initial_library(streams, arm.primitives, arm.dimensions, arm.gain, COUPLING, arm.heads, test.dimensions)
    _load_kernels()
    clock = time.thread_time()
    learned = _learn(arm, start, training, streams("batches"))
    row: dict[str, Any] = {"training_seconds": time.thread_time() - clock}

    # The control keeps the trained encoders. Splines start as straight lines, so theirs is the plain start too.
    control = replace(start, encoders=getattr(learned, "encoders", None))
    for kind, library in (("learned", learned), ("random", control)):
        slots = library.decompose(training, depth=1).best
        names, row[f"{kind}_purity"] = scoring.match(slots, training_labels, arm.primitives)
        clock = time.thread_time()
        found = library.decompose(test, depth=arm.depth, free_replay=True)
        seconds, found = time.thread_time() - clock, _named(found, names)
        row[kind] = np.mean(found.best == labels)
        row[f"{kind}_at_least_one"] = scoring.overlaps(found.slots, found.compounds[labels]).mean()
        if arm.name == MAIN:
            row[f"{kind}_null"] = scoring.permutation_null(found.best, labels, arm.compounds, streams(f"{kind} null"))
        if kind == "learned":
            row["replay_seconds"] = seconds
            if arm.lone_slots:
                lone = library.decompose(test, depth=1, free_replay=True)
                row["lone_wins"] = np.mean(lone.errors.min(axis=1) < found.errors.min(axis=1))
                row |= _fit_one_compound(arm, streams, world, library, _first_rule(test, labels))
            if arm.name == MAIN:
                row |= _main_details(learned.matrices[np.argsort(names)], world, test, labels, found)
    if isinstance(learned, Library):
        heads, _ = assign(Objective(learned, training).losses(np.arange(len(training))), balanced=False)
        row["largest_head_share"] = np.bincount(heads).max() / len(heads)
    if not (arm.heads or arm.bent):
        oracle = Library(world.matrices).decompose(test, depth=arm.depth, free_replay=True)
        row["true_matrices"] = np.mean(oracle.best == labels)
    return row | {"advantage": row["learned"] - row["random"]}


def _first_rule(episodes: Episodes, labels: Indices) -> Episodes:
    return Episodes.of([episode for episode, label in zip(episodes, labels, strict=True) if label == 0])


def _fit_one_compound(
    arm: Arm, streams: Streams, world: World, library: Library | SplineLibrary, test: Episodes
) -> dict[str, Any]:
    """The best chance to absorb a compound: a fresh slot trains on it alone, and meets the pairs one step at a time."""
    training = _first_rule(*world.sample(arm.depth, TRAIN_PER_CELL, streams("compound episodes"), arm.entities))
    start = initial_library(streams, 1, arm.dimensions, arm.gain, COUPLING, 0, arm.dimensions)
    fitted = _learn(arm, start, training, streams("compound batches")).decompose(test, depth=1).errors[:, 0]
    pairs = library.decompose(test, depth=arm.depth).errors.min(axis=1)
    return {"fitted_wins": np.mean(fitted < pairs), "fitted_error": fitted.mean(), "pair_error": pairs.mean()}


def _main_details(
    matrices: Floats, world: World, test: Episodes, labels: Indices, found: Decomposition
) -> dict[str, Any]:
    """`matrices` are the learned ones, in the order of the true primitives."""
    own, true = (array[:, 0].reshape(len(array), -1) for array in (matrices, world.matrices))
    cosines = np.sum(own * true, axis=1) / np.linalg.norm(own, axis=1) / np.linalg.norm(true, axis=1)
    one_step = Library(matrices).decompose(test, depth=found.compounds.shape[1])
    stack = test.stacks[0]
    shown = np.unique(labels[stack.places], return_index=True)[1][:_EXAMPLES]
    return {
        "one_step": np.mean(one_step.best == labels),
        "cosine": cosines.mean(),
        "matrices": matrices,
        "confusion": scoring.confusion(labels, found.best, len(found.compounds)),
        "examples": stack.states[shown],
        "example_labels": labels[stack.places[shown]],
        "example_errors": found.errors[stack.places[shown]],
    }
