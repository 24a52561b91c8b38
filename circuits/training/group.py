"""Up to one vector of runs, packed into the arrays of the training kernel and unpacked again."""

from collections.abc import Sequence

import numpy as np

from circuits.arrays import Floats
from circuits.hardware.parts import Chip
from circuits.learning.clamps import CLAMP_KINDS
from circuits.learning.corrections import HOLDS
from circuits.learning.tasks import LOSSES
from circuits.network.graph import Difference
from circuits.solving.engine_bridge import EngineBridge
from circuits.solving.engines import Engine
from circuits.solving.wiring import Wiring, in_lanes, lane_zeros
from circuits.training.results import Procedure, State
from circuits.training.runs import Run
from numba_kernels.circuit import measurement, training, window
from numba_kernels.circuit.instruction import Teacher
from numba_kernels.circuit.measurement import TILE, Channel
from numba_kernels.circuit.solver import Solver
from numba_kernels.circuit.training import Lessons, Log, Schedule, train_windows
from numba_kernels.lanes import LANES, aligned_zeros


def initial_state(wiring: Wiring, runs: Sequence[Run], procedure: Procedure) -> State:
    count, edges = len(runs), wiring.network.edge_count
    return State(
        gates=np.array([run.initial_gates(wiring.network, procedure.seed) for run in runs]),
        memory=np.zeros((count, procedure.condition.correction.memory, edges)),
        held=np.zeros((count, edges)),
        tallies=np.zeros((count, window.TALLIES)),
        status=np.zeros(count),
    )


def record_count(schedule: Schedule, windows: int) -> int:
    every, earlier = schedule.record_every, schedule.earlier_windows
    return (earlier + windows) // every - earlier // every if every else 0


class Group:
    def __init__(
        self,
        wiring: Wiring,
        runs: Sequence[Run],
        procedure: Procedure,
        schedule: Schedule,
        state: State,
        engine: Engine | None,
    ) -> None:
        self.wiring, self.schedule, self.size = wiring, schedule, len(runs)
        network, condition = wiring.network, procedure.condition
        chips = [run.chip(network, procedure.seed, condition) for run in runs]
        devices = wiring.devices(chips, list(state.gates))
        self.bridge = EngineBridge(engine, wiring, chips[0], devices.gates) if engine else None
        self.lessons = _lessons(runs, procedure.shuffle)
        self.solver: Solver = self.bridge.solver if self.bridge else wiring.solver(devices, schedule.batch)
        self.correct = condition.correction.compiled()
        self.bench = window.Bench(
            devices,
            _teacher(wiring, runs[0], procedure),
            _channel(wiring, runs, chips, procedure, state),
            floating=wiring.drive(),
            drive=wiring.drive(),
            first_output=wiring.topology.pattern.interior,
            counts_energy=bool(procedure.count_energy),
            known=in_lanes([wiring.resting_sources]),
            # An engine's twins may differ in ways that no chip describes.
            mismatched=in_lanes([np.array(chip.has_mismatch or engine is not None) for chip in chips]),
            states=lane_zeros(window.STATES, wiring.node_count),
            per_edge=lane_zeros(2, network.edge_count),
            tallies=in_lanes(list(state.tallies)),
        )
        self.log = Log(
            status=in_lanes([*state.status, np.array(training.IDLE)][:LANES]),
            gates_moved=np.ones(1, bool),
            errors=lane_zeros(2, schedule.epochs + 1),
            trajectory=lane_zeros(
                record_count(schedule, schedule.epochs * len(self.lessons.sequence)), network.edge_count
            ),
        )

    def advance(self, start: int, stop: int) -> None:
        train_windows(self.solver, self.bench, self.correct, self.lessons, self.schedule, self.log, start, stop)
        if self.bridge:
            self.bridge.raise_failure()

    def by_run(self, lanes: Floats) -> Floats:
        """A lane array with runs along its first axis, and NaN for those that failed."""
        values = np.moveaxis(lanes, -1, 0)[: self.size].copy()
        values[self.log.status[: self.size] != training.OK] = np.nan
        return values

    def errors(self) -> Floats:
        """Shape (runs, training and held-out, epochs + 1)."""
        taught = self.lessons.training_samples
        return self.by_run(self.log.errors) / [[taught], [max(self.lessons.inputs.shape[1] - taught, 1)]]

    def state(self) -> State:
        channel = self.bench.channel
        tiles, stored, _ = channel.memory.shape
        memory = channel.memory.swapaxes(0, 1).reshape(stored, tiles * TILE, LANES)[:, : len(channel.moves)]
        lanes = (self.bench.devices.gates, memory, channel.hold[:, measurement.HELD_VALUE], self.bench.tallies)
        gates, memory, held, tallies = map(self.by_run, lanes)
        return State(gates, memory, held, tallies, self.log.status[: self.size].copy())


def _lessons(runs: Sequence[Run], shuffle: bool) -> Lessons:
    tasks = list(dict.fromkeys(run.task for run in runs))
    parts = [[task, task.held_out] if task.held_out else [task] for task in tasks]
    sequence = tasks[0].epoch.astype(np.int64)
    return Lessons(
        inputs=np.array([np.vstack([part.inputs for part in task]) for task in parts]),
        targets=np.array([np.vstack([part.targets for part in task]) for task in parts]),
        task_of_lane=np.array([tasks.index(runs[min(lane, len(runs) - 1)].task) for lane in range(LANES)]),
        training_samples=len(tasks[0].inputs),
        sequence=sequence,
        shuffle=bool(shuffle),
        order=np.repeat(sequence[:, None], LANES, axis=1),
    )


def _teacher(wiring: Wiring, run: Run, procedure: Procedure) -> Teacher:
    outputs, clamp = wiring.network.outputs, procedure.condition.clamp
    place = {node: index for index, node in enumerate(wiring.network.output_nodes)}
    terminals = [
        (place[output.plus], place[output.minus]) if isinstance(output, Difference) else (place[output], -1)
        for output in outputs
    ]
    return Teacher(
        LOSSES.index(run.task.loss),
        CLAMP_KINDS.index(clamp.kind),
        float(clamp.strength),
        float(clamp.full_scale),
        np.array(terminals),
        *lane_zeros(3, len(outputs)),
    )


def _levels(run: Run, chip: Chip) -> Floats:
    assert run.exposure is not None
    leak, retention = -np.expm1(-chip.gate_leakage * run.exposure), np.exp(-chip.hold_droop)
    return np.array([run.exposure, chip.read_noise, leak, chip.hold_unsettled, retention, chip.sampling_noise])


def _channel(wiring: Wiring, runs: Sequence[Run], chips: Sequence[Chip], procedure: Procedure, state: State) -> Channel:
    network, condition = wiring.network, procedure.condition
    edges, stored = network.edge_count, condition.correction.memory
    tiles = -(-edges // TILE)
    padded = lane_zeros(stored, tiles * TILE)
    padded[:, :edges] = in_lanes(list(state.memory))
    memory = aligned_zeros((tiles, stored, TILE * LANES))
    memory[...] = padded.reshape(stored, tiles, TILE * LANES).swapaxes(0, 1)
    keys = np.zeros((4, LANES), np.int64)
    keys[:, : len(runs)] = np.transpose([run.noise_keys(network, procedure.seed) for run in runs])
    errors = [np.vstack([chip.gain, chip.input_offset, chip.multiplier_offset]).T for chip in chips]
    return Channel(
        float(network.element.learning_rate),
        *network.element.gate_range,
        slew_limit=float(network.element.slew_limit or 0),
        normalised=bool(condition.clamp.normalised),
        random_signs=condition.errors == "random_sign",
        hold_kind=HOLDS.index(condition.correction.hold),
        plastic=network.plastic.copy(),  # Unpickled, it may be read-only, which is another type to compile for.
        errors=in_lanes([each[:1] for each in errors] if all((each == each[0]).all() for each in errors) else errors),
        hold=in_lanes(
            [np.array([chip.hold_gain, chip.pedestal, held]).T for chip, held in zip(chips, state.held, strict=True)]
        ),
        levels=in_lanes([_levels(run, chip) for run, chip in zip(runs, chips, strict=True)]),
        keys=keys,
        memory=memory,
        moves=lane_zeros(edges),
        open_time=lane_zeros(1),
        tile=aligned_zeros((measurement.TILE_ROWS, TILE * LANES)),
    )
