"""Training and replay of an operator library, against batched NumPy in the same precision."""

from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Result, best_times, show
from protocols.operator_library import Library, World, compounds
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.model.training import draw_batches, initial_library, train
from tests.protocols.operator_library import reference

BASELINE = "batched NumPy, float32"
TARGET = 5


def training(case: str, world: World, entities: tuple[int, ...], updates: int) -> Result:
    episodes, _ = world.sample(1, 40, 1, entities)
    slots, dimensions = len(world.matrices), episodes.dimensions
    start = initial_library(Streams(0), slots, dimensions, world.gain, reference.COUPLING, 0, dimensions)

    def baseline() -> None:
        batches = draw_batches(np.random.default_rng(0), len(episodes), slots, updates)
        reference.train(start.matrices, start.gain, episodes, batches, updates // 2)

    ours, theirs = best_times(lambda: train(start, episodes, np.random.default_rng(0), updates), baseline, rounds=3)
    return Result(f"Operator training, {case}, {updates} updates", ours, theirs, BASELINE, TARGET)


def replay(case: str, world: World, entities: tuple[int, ...], per_cell: int, depth: int = 2) -> Result:
    episodes, _ = world.sample(depth, per_cell, 2, entities)
    library, rules = Library(world.matrices), compounds(len(world.matrices), depth)
    ours, theirs = best_times(
        lambda: library.decompose(episodes, depth=depth, free_replay=True),
        lambda: [reference.replay_errors(world.matrices, world.gain, stack.states, rules) for stack in episodes.stacks],
        rounds=3,
    )
    return Result(f"Operator replay, {case}, {len(episodes)} episodes", ours, theirs, BASELINE, TARGET)


def measure() -> Iterator[Result]:
    standard, many, wide = World.draw(0), World.draw(0, primitives=12), World.draw(0, dimensions=64)
    yield training("the study's size", standard, (3, 4), 400)
    yield training("12 primitives", many, (3, 4), 40)
    yield training("300 entities", standard, (300,), 12)
    yield training("64 dimensions", wide, (3, 4), 60)
    yield replay("the study's size", standard, (3, 4), 20)
    yield replay("12 primitives", many, (3, 4), 1)
    yield replay("300 entities", standard, (300,), 4)
    yield replay("64 dimensions", wide, (3, 4), 8)
    yield replay("depth 3", standard, (3, 4), 4, depth=3)


if __name__ == "__main__":
    show(measure())
