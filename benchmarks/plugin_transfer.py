"""The plug-in backbones against their batched NumPy reference, on one thread."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import circuits
from benchmarks.timing import Result, best_times, show
from protocols.plugin_transfer.data import DataSet, load_digits
from protocols.plugin_transfer.gates import PREFIXES
from protocols.plugin_transfer.learner import Learner, Model
from protocols.plugin_transfer.parts import Parts
from tests.protocols.plugin_transfer import reference

RATE, STACK = 0.003, 6


class NumpyNoise:
    """NumPy's fastest generator, in place of the reference's slow copy of the kernels' one."""

    def __init__(self) -> None:
        self.random = np.random.Generator(np.random.SFC64(0))

    def normal(self, layer: int, counters: Any, shape: tuple[int, ...]) -> Any:
        return self.random.standard_normal(shape)


def one_run(case: str, data: DataSet, model: Model, condition: str, epochs: int, target: float | None) -> Result:
    """A run from its initial weights. NumPy gets the better of one run at a time and a stack of runs."""
    training, initial = data.split(0).training, Learner(model)
    parts = Parts.matched(model, training).at(severity=1, read_noise=0.05)

    def train(trainer: Any) -> None:
        random = np.random.default_rng(0)
        for epoch in range(epochs):
            trainer.train(*training, random.permutation(len(training.labels)), RATE * (1 - epoch / epochs))

    def plain(*stack: int) -> None:
        train(reference.Trainer(reference.copy_of(initial, stack), condition, parts, NumpyNoise()))

    kernel, single, stacked = best_times(
        lambda: train(Learner(model, circuits.CONDITIONS[condition], parts)), plain, lambda: plain(STACK), rounds=3
    )
    name = f"{PREFIXES[model.backbone]}, {condition}, {epochs} epochs of {case}"
    return Result(name, kernel, min(single, stacked / STACK), "batched NumPy", target)


def measure() -> Iterator[Result]:
    digits, random = load_digits(), np.random.default_rng(0)
    labels = np.arange(600) % 26
    wide = DataSet("wide", random.normal(size=(26, 300))[labels] + 3 * random.normal(size=(600, 300)), labels)
    for backbone in PREFIXES:
        for condition in ("clean", "sdil"):
            yield one_run("the digits", digits, Model(backbone, 64, 32, 10, seed=0), condition, 10, 3)
        yield one_run("300 features at width 128", wide, Model(backbone, 300, 128, 26, seed=0), "sdil", 3, None)


if __name__ == "__main__":
    show(measure())
