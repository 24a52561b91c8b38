"""What a network is taught: input voltages, target voltages and a loss."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.checks import finite_array, require_choice, require_kind
from circuits.devices.base import FULL_SCALE
from circuits.exceptions import InputError
from circuits.learning.losses import LOSSES, Loss

RING_RADII = (0.46, 0.368, 0.276, 0.184, 0.092)
"""As shares of full scale."""
RING_LABEL = 0.04 * FULL_SCALE
"""V."""


@dataclass(frozen=True, eq=False)
class Task:
    """Samples, and what counts as a right answer.

    - `squared`: every output should equal its target. The error is the mean squared miss, in V².
    - `hinge`: every output should pass its target, away from zero. The error is the share with the wrong sign.
    - `multiclass`: each row of targets is zero but for a margin at the true class, whose output should lead all
      others by that much. The error is the share of samples where it does not lead. A class may own several outputs,
      each marked with the margin; the highest of them then stands for it, and is the one taught.
    - `one_against_rest`: with the targets and the error of `multiclass`, the true class should reach its margin and
      every other stay below 0 V.

    Attributes:
        inputs: V, shape (samples, varying sources).
        targets: V, shape (samples, outputs). A flat list serves a single output.
        loss: One of the names above, a `Loss`, or the cost function of one.
        name: With the seed, this keys the task's initial gates, chips and noise. By default it is a digest of the
            samples.
        held_out: Samples that are scored after each epoch and never taught.
        sequence: The sample of each window of an epoch. By default each comes once, in order.
        tags: Further columns for `Training.to_frame`.
    """

    inputs: NDArray[np.float64]
    targets: NDArray[np.float64]
    loss: str | Loss | Callable[..., Any] = "squared"
    name: str = ""
    held_out: Task | None = None
    sequence: NDArray[np.intp] | None = None
    tags: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if callable(self.loss):
            object.__setattr__(self, "loss", Loss(self.loss))
        elif not isinstance(self.loss, Loss):
            require_choice("loss", self.loss, tuple(LOSSES))
        require_kind("name", self.name, str, "text")
        require_kind("held_out", self.held_out, Task | None, "a Task")
        inputs = finite_array("inputs", self.inputs, (None, None))
        one_output = np.asarray(self.targets, dtype=object).ndim == 1
        targets = finite_array("targets", self.targets, (len(inputs),) if one_output else (len(inputs), None))
        targets = targets[:, None] if one_output else targets
        if not len(inputs):
            raise InputError("The task has no samples.")
        self.objective.check_targets(targets)
        object.__setattr__(self, "inputs", inputs)
        object.__setattr__(self, "targets", targets)
        if self.held_out is not None and self.held_out.form != self.form:
            raise InputError(f"The held-out samples have {self.held_out.form}, but the task has {self.form}.")
        if self.sequence is not None:
            sequence = finite_array("sequence", self.sequence, (None,))
            if not len(sequence) or not np.isin(sequence, np.arange(len(inputs))).all():
                raise InputError(f"sequence must list samples by index, from 0 to {len(inputs) - 1}.")
            object.__setattr__(self, "sequence", sequence.astype(np.intp))
        if not self.name:
            digest = hashlib.sha256(inputs.tobytes() + targets.tobytes()).hexdigest()
            object.__setattr__(self, "name", f"task-{digest[:8]}")

    @property
    def objective(self) -> Loss:
        """The loss itself, where `loss` may be its name."""
        return self.loss if isinstance(self.loss, Loss) else LOSSES[str(self.loss)]

    @property
    def form(self) -> str:
        return f"{self.inputs.shape[1]} inputs, {self.targets.shape[1]} outputs and a {self.loss} loss"

    @property
    def epoch(self) -> NDArray[np.intp]:
        """The sample of each window of an unshuffled epoch."""
        return np.arange(len(self.inputs)) if self.sequence is None else self.sequence


def ring_tasks() -> list[Task]:
    """The board's 40 tasks: eight points on a circle, split in half. Five diameters, each in eight rotations."""
    angles = -np.arange(8) * np.pi / 4
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    labels = np.repeat([[RING_LABEL], [-RING_LABEL]], 4, axis=0)
    return [
        Task(
            FULL_SCALE * (0.5 + radius * circle),
            np.roll(labels, rotation, axis=0),
            "hinge",
            name=f"ring-{2000 * radius * FULL_SCALE:.0f}mV-{rotation}",
            tags={"diameter": 2 * radius * FULL_SCALE, "rotation": rotation},
        )
        for radius in RING_RADII
        for rotation in range(8)
    ]
