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
from tests.plugin_transfer import reference

RATE, STACK = 0.003, 6


class NumpyNoise:
    """NumPy's fastest generator, in place of the reference's slow copy of the kernels' one."""

    def __init__(self) -> None:
        self.random = np.random.Generator(np.random.SFC64(0))

    def normal(self, layer: int, counters: Any, shape: tuple[int, ...]) -> Any:
        return self.random.standard_normal(shape)


def one_epoch(case: str, data: DataSet, backbone: str, condition: str, width: int, target: float | None) -> Result:
    """The second epoch of a run. NumPy gets the better of one run at a time and a stack of runs."""
    training = data.split(0).training
    model = Model(backbone, data.features.shape[1], width, data.classes, seed=0)
    parts = Parts.matched(model, training).at(severity=1, read_noise=0.05)
    order, warm = np.random.default_rng(0).permutation(len(training.labels)), Learner(model)
    warm.train(*training, order, RATE)

    def ours() -> None:
        learner = Learner(model, circuits.CONDITIONS[condition], parts)
        for matrix, start in zip(learner.weights, warm.weights, strict=True):
            matrix[:] = start
        learner.train(*training, order, RATE)

    def plain(*stack: int) -> None:
        reference.Trainer(reference.copy_of(warm, stack), condition, parts, NumpyNoise()).train(*training, order, RATE)

    kernel, single, stacked = best_times(ours, plain, lambda: plain(STACK), rounds=3)
    name = f"{PREFIXES[backbone]} epoch, {condition}, {case}"
    return Result(name, kernel, min(single, stacked / STACK), "batched NumPy", target)


def measure() -> Iterator[Result]:
    digits, random = load_digits(), np.random.default_rng(0)
    labels = np.arange(600) % 26
    wide = DataSet("wide", random.normal(size=(26, 300))[labels] + 3 * random.normal(size=(600, 300)), labels)
    for backbone in PREFIXES:
        for condition in ("clean", "sdil"):
            yield one_epoch("digits", digits, backbone, condition, 32, 3)
        yield one_epoch("300 features, width 128", wide, backbone, "sdil", 128, None)


if __name__ == "__main__":
    show(measure())
