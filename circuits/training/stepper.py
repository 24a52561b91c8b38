"""Training one window at a time, with every state in view."""

import dataclasses
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.background import interruptible, run_in_background
from circuits.exceptions import ConvergenceError, InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip, Parts
from circuits.learning.clamps import Clamp
from circuits.learning.conditions import Condition, choose_condition
from circuits.learning.corrections import Correction
from circuits.learning.tasks import Task
from circuits.network.graph import Network
from circuits.solving.connection import choose_engine
from circuits.solving.engines import EngineChoice
from circuits.solving.wiring import Wiring
from circuits.training.group import LaneGroup
from circuits.training.results import STATUSES, Procedure
from circuits.training.runs import Exposure, check_gates
from circuits.training.schedule import plan_schedule
from circuits.training.signal_chain import pack_exposures
from circuits.training.train import untrained
from numba_kernels.circuit import window
from numba_kernels.circuit.instruction import ERRORS
from numba_kernels.circuit.training import GATES_MOVED, NOT_CONVERGED, OK


class Window(NamedTuple):
    """One learning window. Voltages are in V, without read noise.

    Attributes:
        sample: The index of the sample that it taught.
        free: For each node.
        clamped: For each node of the clamped copy, whose outputs float if there was no instruction.
        instructed: Whether any output had an error.
        gates: After the window.
    """

    sample: int
    free: Floats
    clamped: Floats
    instructed: bool
    gates: Floats


class Stepper(Iterator[Window]):
    """Steps one run through its task's samples, without end, exactly as `train` does with `batch=1`.

    The arguments are those of `train`. `gates` may be read or set between steps. A step that Ctrl-C cuts short still
    counts, and so may have moved the gates. On an engine, a step that fails or is cut short can be taken again.
    """

    def __init__(
        self,
        network: Network,
        task: Task,
        *,
        exposure: Exposure,
        parts: Parts | Chip = IDEAL_PARTS,
        condition: Condition | str = "raw",
        clamp: Clamp | None = None,
        correction: Correction | None = None,
        gates: Floats | float | None = None,
        seed: int = 0,
        engine: EngineChoice = None,
    ) -> None:
        engine = choose_engine(network, engine, "Stepper(network, task")
        procedure = Procedure(choose_condition(condition, clamp, correction), 1, False, seed, 0, False)
        if procedure.condition.clamp.exact:
            raise InputError("The exact gradient has no clamped state to step through. Use train().")
        start = untrained(network, task, procedure, parts=parts, draws=1, gates=gates, exposure=exposure)
        self._run = dataclasses.replace(start.runs[0], task=dataclasses.replace(start.runs[0].task, held_out=None))
        # Nothing is scored, so skipping the evaluation at the start of each epoch spares those solves.
        start, schedule = (
            dataclasses.replace(start, runs=(self._run,)),
            plan_schedule(start, 1)._replace(scores_in_passing=True),
        )
        self._correction, self._windows, self._busy = procedure.condition.correction, 0, threading.Lock()
        rule = self._correction.compiled()
        self._group = group = LaneGroup(Wiring(network), start, slice(0, 1), schedule, [np.zeros(1)], rule, engine)
        # An engine stays on this thread, where its Python code hears Ctrl-C.
        self._work = 0 if engine else group.wiring.work_per_sample
        run_in_background([lambda: group.advance(0, 0)])
        try:
            calibration = schedule.calibration_samples
            interruptible(lambda: group.advance(-calibration, 0), calibration * self._work)
        except BaseException:
            group.stop()
            raise
        if status := int(group.records.status[0]):
            raise ConvergenceError(f"The calibration failed: {STATUSES[status]}.")

    @property
    def gates(self) -> Floats:
        """V, for each edge."""
        with self._busy:
            return self._group.slots.unpack(self._group.twins.devices.gates)[:, 0].copy()

    @gates.setter
    def gates(self, gates: Floats) -> None:
        with self._busy:
            network = self._group.wiring.network
            self._group.twins.devices.gates[...] = self._group.slots.pack(
                [network.nearest_gates(check_gates(network, gates))]
            )
            self._group.records.signals[GATES_MOVED] = 1

    def step(self) -> Window:
        """Run the next window, with the rule as it stands now."""
        sample, group = interruptible(self._advance, self._work), self._group
        instructed = bool(np.any(group.twins.teacher.results[ERRORS, :, 0]))
        floating = window.NEUTRAL if group.twins.mismatched[0] else window.FREE
        states = group.twins.states[:, group.wiring.rank, 0]
        clamped = states[window.CLAMPED if instructed else floating]
        return Window(sample, states[window.FREE], clamped, instructed, self.gates)

    def _advance(self) -> int:
        with self._busy:
            group, sequence = self._group, self._group.samples.sequence
            epoch, position = divmod(self._windows, len(sequence))
            if position == 0:
                group.samples.exposures[...] = pack_exposures(
                    [self._run.exposures(range(epoch, epoch + 1))], group.chips
                )
            if (rule := self._correction.compiled()) is not group.rule:
                group.rule = rule
                group.twins = group.twins._replace(chain=group.twins.chain._replace(needs_extras=rule.needs_extras))
            group.schedule = group.schedule._replace(earlier_windows=self._windows - position)
            if group.bridge and group.records.status[0] == NOT_CONVERGED:
                group.records.status[:] = OK
            group.advance(position, position + 1)
            if status := int(group.records.status[0]):
                raise ConvergenceError(f"Window {self._windows} failed: {STATUSES[status]}.")
            self._windows += 1
            return int(sequence[position])

    __next__ = step
