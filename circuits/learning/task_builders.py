"""Tasks of common kinds, and the steps from rows of data to voltages and back."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from circuits.arrays import Floats
from circuits.checks import finite_array, require_count, require_memory, require_number
from circuits.devices.base import FULL_SCALE
from circuits.exceptions import InputError, warn
from circuits.learning.tasks import Task

MAX_EPOCH_WINDOWS = 10_000_000

Samples = tuple[ArrayLike, ArrayLike]
"""Inputs in V, and their targets or labels."""


@dataclass(frozen=True, eq=False)
class VoltageScale:
    """Maps each column's range among the training rows onto `low` to `high` volts.

    Attributes:
        least: Each column's lowest value.
        span: Each column's range.
        low: V, for the lowest value.
        high: V, for the highest.
        columns: The columns' names, if the rows were a data frame.
    """

    least: Floats
    span: Floats
    low: float
    high: float
    columns: tuple[Hashable, ...] = ()

    @classmethod
    def fit(cls, rows: ArrayLike, low: float = 0.0, high: float = FULL_SCALE) -> Self:
        """From `rows` of shape (rows, columns), onto `low` to `high` V. A constant column maps to `low`."""
        require_number("low", low)
        require_number("high", high, low, above=True)
        values = finite_array("rows", rows, (None, None))
        require_count("The number of rows", len(values), 1)
        span = np.ptp(values, axis=0)
        return cls(values.min(axis=0), np.where(span > 0, span, 1), low, high, tuple(getattr(rows, "columns", ())))

    def to_volts(self, rows: ArrayLike, *, clip: bool = False) -> Floats:
        """V for `rows` of shape (rows, columns). `clip` holds values beyond the fitted range to `low` and `high`.

        If the scale was fitted to a data frame, a data frame's columns are taken by name, in the fitted order.
        """
        if self.columns and (given := tuple(getattr(rows, "columns", self.columns))) != self.columns:
            if absent := [name for name in self.columns if name not in given]:
                raise InputError(f"The rows lack {absent}, which the scale was fitted to. They have {list(given)}.")
            rows = rows[list(self.columns)]  # type: ignore[index, call-overload]
        shares = (finite_array("rows", rows, (None, len(self.span))) - self.least) / self.span
        return self.low + (self.high - self.low) * (shares.clip(0, 1) if clip else shares)

    def from_volts(self, volts: ArrayLike) -> Floats:
        """`volts`, of shape (rows, features), in the features' own units."""
        return self.least + self.span * (np.asarray(volts) - self.low) / (self.high - self.low)


def regression_task(inputs: ArrayLike, targets: ArrayLike, *, held_out: Samples | None = None, name: str = "") -> Task:
    """A task with the squared loss.

    Args:
        inputs: V, shape (samples, varying sources).
        targets: V, one for each sample or a row for each.
        held_out: Inputs and targets that are scored and never taught.
        name: Keys the task's random draws, as in `Task`.
    """
    columns = np.reshape(targets, (-1, 1)) if np.ndim(targets) == 1 else np.asarray(targets)
    return Task(np.asarray(inputs), columns, name=name, held_out=regression_task(*held_out) if held_out else None)


def allostery_task(inputs: ArrayLike, targets: ArrayLike, *, name: str = "") -> Task:
    """A task of one sample.

    Args:
        inputs: V, one for each varying source.
        targets: V, one for each output.
        name: Keys the task's random draws, as in `Task`.
    """
    return Task(np.atleast_2d(inputs), np.atleast_2d(targets), name=name)


def classification_task(
    inputs: ArrayLike,
    labels: ArrayLike,
    *,
    margin: float = 0.02,
    classes: int | None = None,
    held_out: Samples | None = None,
    name: str = "",
) -> Task:
    """Two classes need one output, which is positive for class 1. More need one each.

    Args:
        inputs: V, shape (samples, varying sources).
        labels: Each sample's class, counted from 0.
        margin: V, by which the right answer should lead.
        classes: How many there are; by default as the labels show.
        held_out: Inputs and labels that are scored and never taught.
        name: Keys the task's random draws, as in `Task`.
    """
    require_number("margin", margin, 0, above=True)
    codes = finite_array("labels", labels, (None,))
    classes = classes or int(max(codes.max(initial=1), np.max(held_out[1]) if held_out else 1)) + 1
    require_count("classes", classes, 2, 10_000)
    if len(wrong := codes[~np.isin(codes, np.arange(classes))]):
        raise InputError(f"labels holds {wrong[0]:g}, but a label must be a whole number from 0 to {classes - 1}.")
    require_memory("The targets", 32 * len(codes) * classes, "Use fewer samples or classes.")
    targets = 2 * codes[:, None] - 1 if classes == 2 else codes[:, None] == np.arange(classes)
    return Task(
        np.asarray(inputs),
        margin * targets,
        "hinge" if classes == 2 else "multiclass",
        name=name,
        held_out=classification_task(*held_out, margin=margin, classes=classes) if held_out else None,
    )


def classify(outputs: ArrayLike, classes: int | None = None) -> NDArray[np.intp]:
    """The labels that the `outputs` of a `classification_task` stand for. Those are in V, shape (…, outputs).

    A flat array could be one output for many samples or many outputs for one. It is taken as the former, unless
    `classes` says that there are more than two.
    """
    values = np.asarray(outputs, float)
    if values.ndim == 0 or (values.ndim == 1 and len(values) > 1 and classes in (None, 2)):
        if values.ndim and classes is None:
            warn("A flat array is read as one output for each sample. Pass classes to say how many there are.")
        values = values[..., None]
    if classes is not None and values.shape[-1] != (1 if classes == 2 else classes):
        raise InputError(f"outputs has shape {values.shape}, whose last axis does not fit {classes} classes.")
    if np.isnan(values).any():
        raise InputError("outputs holds NaN, as a failed run's do, and that stands for no class.")
    return (values[..., 0] > 0).astype(np.intp) if values.shape[-1] == 1 else values.argmax(axis=-1)


def alternate(tasks: Sequence[Task], period: int, *, name: str = "") -> Task:
    """One task that teaches each of `tasks` for `period` windows in turn. Train it without `shuffle`.

    A turn takes up its task's samples where the last one stopped. An epoch is the fewest whole rounds that finish
    every task's samples, and its error is the mean over the samples of all tasks. `name` is as in `Task`.
    """
    require_count("period", period, 1)
    if len({task.objective for task in tasks}) > 1 and len({str(task.loss) for task in tasks}) == 1:
        raise InputError(f"Alternating tasks must share one loss, but these have several named {tasks[0].loss}.")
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
