"""Up to one vector of runs, packed into the arrays of the training kernel and unpacked again."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import numpy as np

from circuits.arrays import Floats
from circuits.exceptions import InputError
from circuits.expressions.formula import name_of
from circuits.learning.corrections import CompiledRule, Correction
from circuits.solving.engine_bridge import EngineBridge
from circuits.solving.engines import Engine
from circuits.solving.packing import in_lanes, lane_zeros
from circuits.solving.wiring import Wiring
from circuits.training.results import State, Training
from circuits.training.runs import Run
from circuits.training.schedule import record_count
from circuits.training.signal_chain import pack_chain, pack_exposures, stored_values
from circuits.training.teacher import pack_teacher
from numba_kernels.circuit import training as loop
from numba_kernels.circuit import window
from numba_kernels.circuit.solver import Solver
from numba_kernels.circuit.team import helping
from numba_kernels.circuit.training import Records, Samples, Schedule, train_windows
from numba_kernels.lanes import LANES


class LaneGroup:
    """The runs `members` of a training, one in each lane. `before_solve` is called before an engine is."""

    def __init__(
        self,
        wiring: Wiring,
        training: Training,
        members: slice,
        schedule: Schedule,
        exposures: Sequence[Floats],
        rule: CompiledRule,
        engine: Engine | None,
        before_solve: Callable[[], object] = lambda: None,
        threads: int = 1,
    ) -> None:
        network, procedure, runs = wiring.network, training.procedure, training.runs[members]
        state = State(*(part[members] for part in training.state))
        self.wiring, self.schedule, self.rule, self.size = wiring, schedule, rule, len(runs)
        self._correction, self._first_run = procedure.condition.correction, members.start
        self.chips = chips = [run.chip(network, procedure.seed, procedure.condition) for run in runs]
        self.slots = slots = wiring.slots(one_matrix=self.size == 1)
        devices = wiring.devices(chips, list(state.gates), slots)
        uses = procedure.count_energy, self._correction.single_copy
        self.bridge = EngineBridge(engine, wiring, chips[0], *uses, before_solve) if engine else None
        chain = pack_chain(network, slots, runs, chips, procedure, state, rule.needs_extras)
        self.samples = _samples(runs, procedure.shuffle, pack_exposures(exposures, chips))
        self.solver: Solver
        self._helpers: Callable[[], AbstractContextManager[None]] = nullcontext
        if self.bridge:
            self.solver = self.bridge.solver
        else:
            self.solver = wiring.solver(devices, schedule.batch, threads)
            self._helpers = partial(helping, self.solver.factors.team)
        self.twins = window.Twins(
            devices,
            pack_teacher(network, runs[0].task.objective, procedure.condition.clamp),
            chain._replace(engine_readings=self.bridge.readings) if self.bridge else chain,
            floating=wiring.drive(),
            drive=wiring.drive(),
            first_output=wiring.topology.interior,
            counts_energy=bool(procedure.count_energy),
            guesses=engine is None and not network.is_linear,
            rank=wiring.topology.rank,
            known=in_lanes([wiring.resting_sources]),
            # An engine's twins may differ in ways that no chip describes.
            mismatched=in_lanes(
                [np.array(chip.has_mismatch or (engine is not None and not chain.single_copy)) for chip in chips]
            ),
            states=lane_zeros(window.STATES, wiring.node_count),
            per_edge=lane_zeros(2, len(slots)),
            tallies=in_lanes(list(state.tallies)),
            engine_powers=self.bridge.powers if self.bridge else np.zeros(0),
        )
        self.records = Records(
            status=in_lanes([*state.status, np.array(loop.IDLE)][: LANES // slots.span]),
            signals=np.zeros(loop.SIGNALS, np.int64),
            errors=lane_zeros(2, schedule.epochs + 1),
            trajectory=lane_zeros(record_count(schedule, schedule.epochs * len(self.samples.sequence)), len(slots)),
        )
        self.records.signals[loop.GATES_MOVED] = 1

    def advance(self, start: int, stop: int) -> None:
        with self._helpers():
            train_windows(
                self.solver, self.twins, self.rule.apply, self.samples, self.schedule, self.records, start, stop
            )
        if self.bridge:
            self.bridge.raise_failure()
        if (faulted := self.records.status == loop.RULE_FAULT).any():
            raise rule_fault(self._correction, self._first_run + faulted.argmax())

    @property
    def solved(self) -> int:
        """The samples solved so far. Another thread may read this, and call `stop`, during `advance`."""
        return int(self.records.signals[loop.SOLVED])

    def stop(self) -> None:
        self.records.signals[loop.STOP] = 1

    def by_run(self, lanes: Floats) -> Floats:
        """A lane array with runs along its first axis, and NaN for those that failed."""
        values = np.moveaxis(lanes, -1, 0)[: self.size].copy()
        values[self.records.status[: self.size] != loop.OK] = np.nan
        return values

    def errors(self) -> Floats:
        """Shape (runs, training and held-out, epochs + 1)."""
        taught = self.samples.training_samples
        return self.by_run(self.records.errors) / [[taught], [max(self.samples.inputs.shape[1] - taught, 1)]]

    def trajectory(self) -> Floats:
        """Shape (runs, records, edges)."""
        return self.by_run(self.slots.unpack(self.records.trajectory, axis=1))

    def state(self) -> State:
        lanes = {
            "gates": self.slots.unpack(self.twins.devices.gates),
            "tallies": self.twins.tallies,
            **stored_values(self.twins.chain, self.slots),
        }
        status = self.records.status[: self.size].copy()
        return State(status=status, **{name: self.by_run(values) for name, values in lanes.items()})


def rule_fault(correction: Correction, run: int) -> InputError:
    return InputError(
        f"The rule {name_of(correction.rule)} stopped run {run}: it needs more than memory={correction.memory}, "
        "reaches outside another array, or raises an exception."
    )


def _samples(runs: Sequence[Run], shuffle: bool, exposures: Floats) -> Samples:
    tasks = list(dict.fromkeys(run.task for run in runs))
    parts = [[task, task.held_out] if task.held_out else [task] for task in tasks]
    sequence = tasks[0].epoch.astype(np.int64)
    return Samples(
        inputs=np.array([np.vstack([part.inputs for part in task]) for task in parts]),
        targets=np.array([np.vstack([part.targets for part in task]) for task in parts]),
        task_of_lane=np.array([tasks.index(runs[min(lane, len(runs) - 1)].task) for lane in range(LANES)]),
        training_samples=len(tasks[0].inputs),
        sequence=sequence,
        shuffle=bool(shuffle),
        order=np.repeat(sequence[:, None], LANES, axis=1),
        exposures=exposures,
    )
