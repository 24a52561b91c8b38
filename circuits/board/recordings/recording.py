"""One run of a board, with what was measured at its checkpoints."""

import dataclasses
import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from circuits.arrays import Floats
from circuits.board.recordings.experiment import Experiment, Integers, whole_array
from circuits.checks import finite_array, require_count
from circuits.exceptions import InputError

_SURE_GATE = 0.05
"""V."""
_UNDIGESTED = ("name", "nudges", "correction", "gate_floor", "started")


def _readings(name: str, values: Floats, shape: tuple[int, ...]) -> Floats:
    """As `finite_array`, but with gaps."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        return finite_array(name, values, shape)  # It says what is wrong.
    finite_array(name, np.where(np.isnan(array), 0.0, array), shape)
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording(Experiment):
    """An `Experiment` with what was measured, in volts and seconds.

    A *probe* is one reading of the nodes, for one input. NaN marks a gate, output or node that was not read.

    Attributes:
        learning_time: The seconds for which windows have been open, at each checkpoint.
        gates: Shape (checkpoints, edges).
        outputs: The free copy's, shape (checkpoints, samples).
        clamped_outputs: The clamped copy's under instruction, the same shape.
        probe_checkpoints: The index of each probe's checkpoint.
        probe_inputs: As commanded, shape (probes, sources).
        free_nodes: The free copy's readings, shape (probes, nodes).
        clamped_nodes: The clamped copy's, the same shape.
    """

    learning_time: Floats
    gates: Floats
    outputs: Floats
    clamped_outputs: Floats | None = None
    probe_checkpoints: Integers
    probe_inputs: Floats
    free_nodes: Floats
    clamped_nodes: Floats | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checkpoints = len(self.steps)
        self._keep(probe_checkpoints=whole_array("probe_checkpoints", self.probe_checkpoints, (None,), checkpoints))
        probes, nodes = len(self.probe_checkpoints), self.layout.node_count
        require_count("The number of probes", probes, 1)
        shapes = {
            "gates": (checkpoints, len(self.edges)),
            "outputs": (checkpoints, len(self.inputs)),
            "free_nodes": (probes, nodes),
        }
        for name, like in (("clamped_outputs", "outputs"), ("clamped_nodes", "free_nodes")):
            if getattr(self, name) is not None:
                shapes[name] = shapes[like]
        self._keep(
            learning_time=finite_array("learning_time", self.learning_time, (checkpoints,)),
            probe_inputs=finite_array("probe_inputs", self.probe_inputs, (probes, len(self.sources))),
            **{name: _readings(name, getattr(self, name), shape) for name, shape in shapes.items()},
        )
        if len(unread := np.flatnonzero(np.isnan(self.gates).all(axis=0))):
            raise InputError(f"The gate of edge {unread[0]} is NaN throughout. Each gate needs at least one reading.")
        if (np.diff(self.learning_time) < 0).any():
            raise InputError("learning_time falls between two checkpoints, but must count from the start of the run.")
        if not (self.gates.any(axis=1).all() and self.free_nodes.any(axis=1).all()):
            raise InputError("A row of gates or free_nodes is all zeros. Put NaN for what was not measured.")

    @cached_property
    def filled_gates(self) -> Floats:
        """`gates`, with each gap bridged by a straight line in time. If the gates start alike, so do unread ones."""
        steps, gates = self.steps, self.gates.copy()
        first = gates[0, np.isfinite(gates[0])]
        if len(first) > 1 and first.std() < _SURE_GATE:
            gates[0, np.isnan(gates[0])] = first.mean()
        return np.transpose([np.interp(steps, steps[np.isfinite(gate)], gate[np.isfinite(gate)]) for gate in gates.T])

    @cached_property
    def gate_doubt(self) -> Floats:
        """V, like `gates`: zero for a reading, and for a gap the most that its gate moves between readings nearby."""
        doubt = np.zeros(self.gates.shape)
        for edge in np.flatnonzero(np.isnan(self.gates).any(axis=0)):
            gate = self.gates[:, edge]
            read, gaps = np.flatnonzero(np.isfinite(gate)), np.flatnonzero(np.isnan(gate))
            nearby = read[np.clip(np.searchsorted(read, gaps)[:, None] + np.arange(-2, 2), 0, len(read) - 1)]
            doubt[gaps, edge] = np.ptp(gate[nearby], axis=1) if len(read) > 1 else np.ptp(self.filled_gates)
        return doubt

    @property
    def sure_probes(self) -> Integers:
        """The probes that were taken at known gates."""
        return np.flatnonzero(self.gate_doubt.max(axis=1)[self.probe_checkpoints] <= _SURE_GATE)

    def piece(self, first: int, last: int) -> "Recording":
        """The checkpoints from `first` to `last`, with their gates and outputs and one probe that is all gaps."""
        kept, nudges = slice(first, last + 1), self.checkpoint_nudges[first : last + 1]
        return Recording(
            **vars(self.varied(steps=self.steps[kept], nudge=nudges[-1], nudges=nudges if np.ptp(nudges) else None)),
            **{name: getattr(self, name)[kept] for name in ("learning_time", "outputs")},
            gates=np.vstack([self.filled_gates[first], self.gates[kept][1:]]),
            probe_checkpoints=np.zeros(1, np.intp),
            probe_inputs=self.probe_inputs[:1],
            free_nodes=np.nan * self.free_nodes[:1],
        )

    @cached_property
    def digest(self) -> str:
        """Equal for two copies of one recording, whatever their names and whichever optional settings they give."""
        values = (getattr(self, field.name) for field in dataclasses.fields(self) if field.name not in _UNDIGESTED)
        return hashlib.sha256(b"".join(np.asarray(each).tobytes() for each in values if each is not None)).hexdigest()
