"""A user's rule, loss and clamp against ours, through `train`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import circuits
from benchmarks.timing import Result, best_times, show


def _sometimes(edge: circuits.Edge) -> float:
    return edge.reading - edge.neutral - 0.1 * edge.free_drop**2 if edge.random < 0.5 else 0.0


def _huber(outputs: Any, targets: Any) -> Any:
    miss = abs(outputs - targets)
    return np.where(miss < 0.002, 0.5 * miss**2, 0.002 * (miss - 0.001))


def measure() -> Iterator[Result]:
    ring = circuits.ring_tasks()[:8]
    squared, huber = ([circuits.Task(task.inputs, task.targets, loss) for task in ring] for loss in ("squared", _huber))
    cases: dict[str, dict[str, Any]] = {
        "rule with drops and random numbers": {"correction": circuits.Correction(_sometimes, every=1)},
        "loss": {"tasks": huber},
        "clamp": {"clamp": circuits.Clamp(lambda errors, outputs: 0.01 * np.tanh(errors / 0.01))},
    }
    for side, epochs in ((4, 4000), (32, 40)):
        shared: dict[str, Any] = {"network": circuits.periodic_grid(side), "tasks": squared, "epochs": epochs}
        shared |= {"exposure": 0.01, "parts": circuits.BOARD_PARTS, "condition": "sdil", "threads": 1}
        jobs = [partial(circuits.train, **shared | change) for change in ({}, *cases.values())]
        ours, *own = best_times(*jobs)
        for name, seconds in zip(cases, own, strict=True):
            yield Result(f"Own {name}, side {side}", seconds, ours, "SDIL with the squared loss")


if __name__ == "__main__":
    show(measure())
