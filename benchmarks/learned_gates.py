"""The learned-gates study against its batched NumPy reference, on one thread."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.timing import Result, best_times, show
from protocols.learned_gates import MODELS, Receiver, memory_states
from protocols.learned_gates.model.data import DataSet, training_batch
from protocols.learned_gates.model.wirings import WIRINGS, initial_weights, named_parameters
from protocols.learned_gates.training import GROUPS, Trainer, trainers_for
from tests.protocols.learned_gates import reference

SEED = 20261012
BASELINE = "batched NumPy"


def plain_trainer(model: str) -> reference.Trainer:
    return reference.Trainer(model, named_parameters(initial_weights(SEED)))


def draw_and_update(groups: list[dict[str, Any]]) -> None:
    for trainers in groups:
        batch = training_batch(SEED, 1).episodes(random_commands="random" in trainers)
        for trainer in trainers.values():
            trainer.step(batch)


def read_histories(count: int) -> Result:
    receiver, data = Receiver(initial_weights(SEED), WIRINGS["adaptive"]), DataSet(0, 0, count, 1)
    histories, episodes = data.histories(), data.episodes(random_commands=False)

    def plain() -> None:
        noise = 0.03 * np.random.default_rng(0).standard_normal((count, 9))
        drawn = episodes._replace(states=memory_states(histories), noise=noise)
        reference.forward(named_parameters(receiver.weights), "adaptive", drawn)

    return Result(f"Receiver.run, batch of {count:,}", *best_times(partial(receiver.run, histories), plain), BASELINE)


def measure() -> Iterator[Result]:
    batch = training_batch(SEED, 1).episodes()
    for model in ("adaptive", "fixed", "graded_adaptive"):
        steps = (partial(trainer.step, batch) for trainer in (Trainer(model, SEED), plain_trainer(model)))
        yield Result(f"Receiver update, {model}", *best_times(*steps, rounds=40), BASELINE, 6)

    ours = [dict(zip(models, trainers_for(models, SEED), strict=True)) for models in GROUPS]
    plain = [{model: plain_trainer(model) for model in MODELS}]
    times = best_times(partial(draw_and_update, ours), partial(draw_and_update, plain), rounds=20)
    yield Result("Drawing a batch and updating all eight receivers", *times, BASELINE, 6)
    for count in (1, 20_000):
        yield read_histories(count)


if __name__ == "__main__":
    show(measure())
