"""One run of a layered network, packed into the arrays of the dense kernel and unpacked again."""

from typing import Any

import numpy as np

from circuits.arrays import Floats
from circuits.hardware.parts import IDEAL_PARTS, Chip, Parts
from circuits.learning.corrections import CompiledRule
from circuits.network.graph import Network
from circuits.solving.layer_search import find_layers
from circuits.solving.layers import BUNDLE, Layers
from circuits.solving.packing import Slots, lane_zeros
from circuits.solving.wiring import Wiring
from circuits.training.drift import pack_room
from circuits.training.group import rule_fault
from circuits.training.results import Procedure, State, Training
from circuits.training.signal_chain import pack_chain, pack_exposures, stored_values
from circuits.training.teacher import pack_teacher
from circuits.training.terms import can_be_summed, pack_terms
from numba_kernels.circuit import measurement, window
from numba_kernels.circuit import training as loop
from numba_kernels.circuit.devices import OutputDrive
from numba_kernels.circuit.training import Schedule
from numba_kernels.lanes import LANES, aligned_zeros
from numba_kernels.layered import readings
from numba_kernels.layered import training as dense
from numba_kernels.layered.edgewise import Edgewise
from numba_kernels.layered.terms import SEEN, Bundle, Terms

SINGLE_PRECISION_EDGES = 20_000
"""From so many edges on, memory traffic decides the speed, and training is done in float32."""


def _layers(network: Network, procedure: Procedure) -> Layers | None:
    if procedure.count_energy or procedure.condition.clamp.exact:
        return None
    return find_layers(network, np.float32 if network.edge_count >= SINGLE_PRECISION_EDGES else np.float64)


def plan_solver(network: Network, procedure: Procedure) -> Layers | Wiring:
    """The network as the dense solver sees it, if that can train it, and otherwise as the sparse one does."""
    return _layers(network, procedure) or Wiring(network)


def solver_name(network: Network, procedure: Procedure) -> str:
    layers = _layers(network, procedure)
    return "kernel (float32)" if layers and layers.dtype == np.float32 else "kernel"


class LayeredRun:
    """It serves as a `LaneGroup` of one. If `is_unsettled` after `advance`, sweeps cannot solve the network."""

    size = 1

    def __init__(
        self, layers: Layers, training: Training, index: int, schedule: Schedule, exposures: Floats, rule: CompiledRule
    ) -> None:
        network, run, procedure = layers.network, training.runs[index], training.procedure
        self._layers, self._training, self._index, self._schedule, self._rule = layers, training, index, schedule, rule
        self._start = State(*(part[index : index + 1].copy() for part in training.state))
        self._status, self.is_unsettled, self._records = float(self._start.status[0]), False, list[Floats]()
        condition, parts = procedure.condition, run.parts or IDEAL_PARTS
        self._is_ideal = condition.errors == "none" or (isinstance(parts, Parts) and parts == parts.without_errors())
        if self._is_ideal:  # One edge stands for all.
            chip = parts.without_errors().draw(1)
            self._chip = chip.as_single_copy() if condition.correction.single_copy else chip
        else:
            self._chip = run.chip(network, procedure.seed, condition)
        self._keys = run.noise_keys(network, procedure.seed, measurement.KEYS).tolist()
        self._sums = can_be_summed(layers, condition, self._chip)
        self._edgewise: Edgewise | None = None
        self._mesh, self._sweeps = layers.mesh(self._chip, self._start.gates[0]), layers.sweeps()
        self._terms = self._pack_terms(
            None if condition.correction.calibrate and not training.windows else self._start.memory[0]
        )
        self._reader, self._course = self._pack_reader(), self._pack_course(exposures)
        samples = np.zeros(BUNDLE), np.zeros(BUNDLE), np.zeros(BUNDLE, np.int64)
        self._bundle = Bundle(layers.states(), layers.states(SEEN), self._reader.noise > 0, *samples)

    def _pack_reader(self) -> readings.Reader:
        layers, network, condition = self._layers, self._layers.network, self._training.procedure.condition
        numbers, outputs = aligned_zeros(layers.starts[-1], np.int64), len(network.output_nodes)
        numbers[layers.places] = np.arange(network.node_count)
        return readings.Reader(
            pack_teacher(network, self._training.runs[self._index].task.objective, condition.clamp),
            OutputDrive(*lane_zeros(3, outputs)),
            output_nodes=lane_zeros(outputs),
            drives=layers.drives(2),
            states=layers.states(readings.STATES),
            single_copy=bool(condition.correction.single_copy),
            neutral_every=self._schedule.neutral_every,
            noise=float(self._chip.read_noise),
            key=self._keys[measurement.READ_KEY],
            numbers=numbers,
            node_count=network.node_count + 1,
            draws=aligned_zeros(layers.starts[-1]),
        )

    def _pack_course(self, exposures: Floats) -> dense.Course:
        layers, run, procedure = self._layers, self._training.runs[self._index], self._training.procedure
        normalised = bool(procedure.condition.clamp.normalised)
        task, held_out, tally = run.task, run.task.held_out, np.zeros(dense.TALLIES)
        tally[dense.CLOCK] = self._start.time[0]
        return dense.Course(
            inputs=(task.inputs, held_out.inputs if held_out else task.inputs[:0]),
            targets=(task.targets, held_out.targets if held_out else task.targets[:0]),
            sequence=task.epoch.astype(np.int64),
            shuffles=bool(procedure.shuffle),
            shuffle_key=self._keys[measurement.SHUFFLE_KEY],
            order=task.epoch.astype(np.int64)[:, None].copy(),
            exposures=pack_exposures([exposures], [self._chip])[..., 0].copy(),
            normalised=normalised,
            room=pack_room(layers.network, [run], [self._chip], procedure.seed),
            sums=self._sums,
            needs=self._sums * (1 + (self._is_ideal and not (normalised or self._start.memory.any()))),
            coming=layers.known(),
            coming_targets=np.zeros((BUNDLE, task.targets.shape[1])),
            listed=layers.entries(),
            spare=layers.entries(),
            tally=tally,
            signals=np.zeros(loop.SIGNALS, np.int64),
            errors=np.full((2, self._schedule.epochs + 1), np.nan),
        )

    def _pack_terms(self, stored: Floats | None) -> Terms:
        condition = self._training.procedure.condition if self._sums else None
        return pack_terms(self._layers, self._chip, condition, stored, self._keys[measurement.SAMPLING_KEY])

    def _pack_edgewise(self) -> Edgewise:
        layers, procedure, run = self._layers, self._training.procedure, self._training.runs[self._index]
        network, blocks = layers.network, layers.blocks
        chip: Chip = run.chip(network, procedure.seed, procedure.condition) if self._is_ideal else self._chip
        slots = Slots(network.edge_count, layers.starts[-1], LANES)
        return Edgewise(
            pack_chain(network, slots, [run], [chip], procedure, self._start, self._rule.needs_extras),
            ends=np.pad(layers.places[network.edges].astype(np.uint32), ((0, LANES), (0, 0))),
            gates=slots.pack(list(self._start.gates)),
            edges=np.concatenate([block.edges for block in blocks]),
            entries=np.concatenate([block.start + block.entries for block in blocks]),
            thresholds=np.concatenate([np.full(len(block.edges), block.element.threshold, float) for block in blocks]),
            voltages=lane_zeros(SEEN, slots.nodes),
            tallies=self._start.tallies[0].copy(),
            follows=self._sums,
        )

    def advance(self, start: int, stop: int) -> None:
        if start < 0 and self._sums:
            self._calibrate(start)
            start = 0
        if start == stop:
            self._run(start, stop)
        every, schedule, length = self._schedule.record_every, self._schedule, len(self._course.sequence)
        for done in range(every - schedule.earlier_windows % every, stop, every) if every else ():
            # Gates stand still within a batch.
            self._run(start, start := max(start, done - done % length % schedule.batch))
            self._records.append(self._gates())
        self._run(start, stop)

    def _calibrate(self, start: int) -> None:
        if self._call(start, 0) == dense.NEEDS_EDGEWISE:
            # The chain's own mean has to take every reading, so it starts over and goes on alone.
            self._sums, self._course = False, self._course._replace(sums=False, needs=0)
            self._course.signals[loop.SOLVED], self._course.tally[dense.WAITING] = 0, 0
            self._run(start, 0)
            return
        for block in self._layers.blocks:
            self._start.memory[0, 0, block.edges] = self._terms.pending[block.start + block.entries] / float(-start)
        self._terms, self._course.tally[dense.WAITING] = self._pack_terms(self._start.memory[0]), 0

    def _run(self, start: int, stop: int) -> None:
        if not self._sums and self._edgewise is None:
            self._edgewise = self._pack_edgewise()
        if self._call(start, stop) == dense.NEEDS_EDGEWISE:
            self._edgewise = self._pack_edgewise()
            self._call(int(self._course.signals[loop.NEXT_STEP]), stop)

    def _call(self, start: int, stop: int) -> int:
        if self._status != loop.OK or self.is_unsettled:
            return dense.DONE
        self._course.signals[loop.NEXT_STEP] = start
        arrays = self._mesh, self._sweeps, self._reader, self._bundle, self._terms, self._course
        chain: tuple[Any, Any] = (self._edgewise, self._rule.apply) if self._edgewise else (None, None)
        ending = dense.train_layers(*arrays, *chain, self._schedule, start, stop)
        if ending == dense.RULE_FAULT:
            raise rule_fault(self._training.procedure.condition.correction, self._index)
        self.is_unsettled = ending == dense.UNSETTLED
        self._status = loop.NOT_FINITE if ending == dense.NOT_FINITE else self._status
        return ending

    @property
    def solved(self) -> int:
        return int(self._course.signals[loop.SOLVED])

    def stop(self) -> None:
        self._course.signals[loop.STOP] = 1

    def _unless_failed(self, values: Floats) -> Floats:
        return values[None] if self._status == loop.OK else np.full((1, *values.shape), np.nan)

    def _gates(self) -> Floats:
        gates = self._start.gates[0].copy()
        if self._edgewise and not self._sums:
            return self._edgewise.gates.ravel()[: len(gates)].copy()
        for block in (each for each in self._layers.blocks if each.learns):
            overdrives = self._mesh.overdrives[block.start + block.entries].astype(float)
            gates[block.edges] = (overdrives + block.element.threshold).clip(*block.element.gate_range)
        return gates

    def errors(self) -> Floats:
        return self._unless_failed(self._course.errors / [[max(len(each), 1)] for each in self._course.inputs])

    def trajectory(self) -> Floats:
        return self._unless_failed(np.reshape(self._records, (-1, self._layers.network.edge_count)))

    def state(self) -> State:
        values = {name: part[0] for name, part in self._start._asdict().items()}
        if self._edgewise and not self._sums:
            slots = Slots(self._layers.network.edge_count, 0, LANES)
            values |= {name: lanes[..., 0] for name, lanes in stored_values(self._edgewise.chain, slots).items()}
            values["tallies"] = self._edgewise.tallies
        elif not self._is_ideal:  # A sum over the batch does not show each window's residual.
            values["tallies"][[window.RESIDUALS, window.MISPREDICTIONS]] = np.nan
        values |= {"gates": self._gates(), "time": self._course.tally[dense.CLOCK]}
        state = State(**{name: self._unless_failed(np.asarray(each)) for name, each in values.items()})
        return state._replace(status=np.array([self._status]))
