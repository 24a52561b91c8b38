"""Training one window at a time, with every state in view."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.exceptions import ConvergenceError, InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip, Parts
from circuits.learning.clamps import Clamp
from circuits.learning.conditions import Condition, choose_condition
from circuits.learning.corrections import Correction
from circuits.learning.tasks import Task
from circuits.network.graph import Network
from circuits.solving.engines import Engine
from circuits.solving.wiring import Wiring
from circuits.training.group import Group
from circuits.training.results import STATUSES, Procedure
from circuits.training.runs import check_gates
from circuits.training.stages import plan_schedule
from circuits.training.train import untrained
from numba_kernels.circuit import window


class Window(NamedTuple):
    """One learning window. Voltages are in V, without read noise."""

    sample: int
    free: Floats
    """For each node."""
    clamped: Floats
    """For each node of the clamped copy, whose outputs float if there was no instruction."""
    instructed: bool
    gates: Floats
    """After the window."""


class Stepper(Iterator[Window]):
    """Steps one run through its task's samples, without end, exactly as `train` does with `batch=1`.

    The arguments are those of `train`. `gates` may be read or set between steps.
    """

    def __init__(
        self,
        network: Network,
        task: Task,
        *,
        exposure: float,
        parts: Parts | Chip = IDEAL_PARTS,
        condition: Condition | str = "raw",
        clamp: Clamp | None = None,
        correction: Correction | None = None,
        gates: Floats | float | None = None,
        seed: int = 0,
        engine: Engine | None = None,
    ) -> None:
        procedure = Procedure(choose_condition(condition, clamp, correction), 1, False, seed, 0, False)
        if procedure.condition.clamp.kind == "gradient":
            raise InputError("The exact gradient has no clamped state to step through. Use train().")
        start = untrained(network, task, procedure, parts=parts, draws=1, gates=gates, exposure=exposure)
        # Skipping the evaluation at the start of each epoch saves an engine those solves.
        schedule = plan_schedule(start, 1)._replace(scores_in_passing=True)
        procedure.condition.correction.rehearse(schedule.calibration_samples)
        self._group = Group(Wiring(network), start.runs, procedure, schedule, start.state, engine)
        self._group.advance(-schedule.calibration_samples, 0)
        self._sequence, self._windows, self._correction = task.epoch, 0, procedure.condition.correction

    @property
    def gates(self) -> Floats:
        return self._group.bench.devices.gates[:, 0].copy()

    @gates.setter
    def gates(self, gates: Floats) -> None:
        self._group.bench.devices.gates[:, 0] = check_gates(self._group.wiring.network, gates)
        self._group.log.gates_moved[0] = True

    def step(self) -> Window:
        group, position = self._group, self._windows % len(self._sequence)
        group.schedule = group.schedule._replace(earlier_windows=self._windows - position)
        if every := self._correction.every:
            self._correction.try_window(group.schedule.calibration_samples + self._windows // every + 1)
        group.advance(position, position + 1)
        if status := int(group.log.status[0]):
            raise ConvergenceError(f"Window {self._windows} failed: {STATUSES[status]}.")
        self._windows += 1
        instructed = bool(np.any(group.bench.teacher.errors[:, 0]))
        floating = window.NEUTRAL if group.bench.mismatched[0] else window.FREE
        states = group.bench.states[:, group.wiring.rank, 0]
        clamped = states[window.CLAMPED if instructed else floating]
        return Window(int(self._sequence[position]), states[window.FREE], clamped, instructed, self.gates)

    __next__ = step
