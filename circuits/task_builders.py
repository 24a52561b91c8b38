"""Tasks from other tasks."""

import math
from collections.abc import Sequence

import numpy as np

from circuits.errors import InputError, require_count
from circuits.tasks import Task

MAX_EPOCH_WINDOWS = 10_000_000


def alternate(tasks: Sequence[Task], period: int, *, name: str = "") -> Task:
    """One task that teaches each of `tasks` for `period` windows in turn. Train it without `shuffle`.

    A turn takes up its task's samples where the last one stopped. An epoch is the fewest whole rounds that finish
    every task's samples, and its error is the mean over the samples of all tasks.
    """
    require_count("period", period, 1)
    if len({task.form for task in tasks}) != 1:
        raise InputError(f"Alternating tasks must share one form, but these have {[task.form for task in tasks]}.")
    rounds = math.lcm(*(len(task.epoch) // math.gcd(len(task.epoch), period) for task in tasks))
    require_count("The number of windows in an epoch", rounds * period * len(tasks), 1, MAX_EPOCH_WINDOWS)
    firsts = np.cumsum([0, *(len(task.inputs) for task in tasks[:-1])])
    turns = [first + np.resize(task.epoch, (rounds, period)) for first, task in zip(firsts, tasks, strict=True)]
    held_out = [task.held_out for task in tasks if task.held_out]
    return Task(
        *_samples(tasks),
        tasks[0].loss,
        name=name,
        held_out=Task(*_samples(held_out), tasks[0].loss) if held_out else None,
        sequence=np.hstack(turns).ravel(),
        tags={"period": period},
    )


def _samples(tasks: Sequence[Task]) -> tuple[np.ndarray, np.ndarray]:
    return np.vstack([task.inputs for task in tasks]), np.vstack([task.targets for task in tasks])
