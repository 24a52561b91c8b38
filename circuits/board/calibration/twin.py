"""A calibrated board: an ordinary network and chip, and the errors of the instruments around them."""

import dataclasses
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from circuits.arrays import Floats
from circuits.board.recordings.experiment import CLAMPS, Experiment, Integers, Layout, Pairs
from circuits.devices.transistor import TRANSISTOR, Transistor
from circuits.exceptions import InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip
from circuits.learning.clamps import Clamp
from circuits.learning.tasks import Task
from circuits.network.graph import Difference, Network
from circuits.solving.steady_state import solve


@dataclass(frozen=True, eq=False, kw_only=True)
class Twin:
    """Nodes are numbered as in the recordings. Arrays of two rows hold the free copy, then the clamped one."""

    layout: Layout
    """That of the recordings it was fitted to."""
    jumpers: Pairs = ()
    """Pairs of nodes that are wired together in that layout."""
    constants: tuple[tuple[int, float], ...] = ()
    """The sources that never varied in them, with their commands."""
    element: Transistor = TRANSISTOR
    chip: Chip
    source_resistance: Floats
    """Ω, for each node if it is driven."""
    source_offset: Floats
    """V: what each node's source adds to its command."""
    read_gain: Floats
    """Shape (2, nodes)."""
    read_offset: Floats
    """V, shape (2, nodes)."""
    nudge_scale: Floats
    """For each of `CLAMPS`, the share of the commanded shift that reaches the output."""
    time_scale: Floats
    """For each of `CLAMPS`, the true length of a window over its setting."""

    @classmethod
    def nominal(cls, layout: Layout) -> "Twin":
        """The board as designed: ideal parts, stiff sources and exact instruments."""
        nodes = layout.node_count
        return cls(
            layout=layout,
            chip=IDEAL_PARTS.draw(len(layout.edges)),
            source_resistance=np.full(nodes, 1e-3),
            source_offset=np.zeros(nodes),
            read_gain=np.ones((2, nodes)),
            read_offset=np.zeros((2, nodes)),
            nudge_scale=np.ones(len(CLAMPS)),
            time_scale=np.ones(len(CLAMPS)),
        )

    def replace(self, **changes: Any) -> "Twin":
        """A copy with fields of its own, of its element or of its chip changed."""
        for name in ("element", "chip"):
            part = changes.get(name, getattr(self, name))
            own = {field.name: changes.pop(field.name) for field in dataclasses.fields(part) if field.name in changes}
            changes[name] = dataclasses.replace(part, **own) if own else part
        return dataclasses.replace(self, **changes)

    @property
    def network(self) -> Network:
        """For `train`, `save_network` and SPICE, beside `chip`. Its labels are the recordings' node numbers."""
        full, commands = self.network_for(self.layout), dict(self.constants)
        varying = [node for node in self.layout.sources if node not in commands]
        index = self.network_nodes(self.layout).tolist()
        return dataclasses.replace(
            full,
            sources=tuple(index[node] for node in varying),
            constants={index[node]: float(command + self.source_offset[node]) for node, command in self.constants},
            source_resistance=tuple(self.source_resistance[[*varying, *commands]]),
        )

    def network_for(self, layout: Layout) -> Network:
        """The same board with the terminals of `layout`, and every source varying."""
        resistances = tuple(self.source_resistance[list(layout.sources)])
        return _network(layout, self._jumpers_in(layout), self.element, resistances)

    def network_nodes(self, layout: Layout) -> Integers:
        """Each node's index in the network, where a jumper makes two nodes one."""
        return _merge(layout.node_count, self._jumpers_in(layout))

    def _jumpers_in(self, layout: Layout) -> Pairs:
        if layout.edges != self.layout.edges:
            raise InputError("These recordings have other edges than the calibrated board, so they are of another one.")
        return self.jumpers if layout == self.layout else ()

    def read_nodes(self, layout: Layout, gates: Floats, inputs: Floats) -> Floats:
        """What the instruments would read at each node of the free copy. `gates` has a row for each commanded input."""
        driven = inputs + self.source_offset[list(layout.sources)]
        voltages = solve(self.network_for(layout), gates, driven, chip=self.chip)
        return voltages[:, self.network_nodes(layout)] * self.read_gain[0] + self.read_offset[0]

    def read_outputs(self, experiment: Experiment, gates: Floats) -> Floats:
        """The output that would be read for each row of `gates` and each sample."""
        inputs = experiment.inputs
        nodes = self.read_nodes(experiment.layout, np.repeat(gates, len(inputs), 0), np.tile(inputs, (len(gates), 1)))
        return _output(experiment, nodes).reshape(len(gates), len(inputs))

    def task(self, experiment: Experiment) -> Task:
        """The samples as `network_for` meets them: the controller steers by its readings, not by the true output."""
        targets = np.abs(experiment.targets)
        if experiment.clamp == "standard" and experiment.label and not np.allclose(targets, experiment.label, 0.02):
            raise InputError(f"The clamp of {experiment.name} aims at a label other than the margin of its hinge.")
        inputs = experiment.inputs + self.source_offset[experiment.sources]
        misread = _output(experiment, self.read_offset[0] + (self.read_gain[0] - 1) * inputs.mean())
        true_targets = experiment.targets - misread
        if experiment.loss == "hinge" and (true_targets * experiment.targets <= 0).any():
            raise InputError(f"{experiment.name} has a margin within the read-out error, which is not modelled.")
        return Task(inputs, true_targets[:, None], experiment.loss)

    def nudge(self, experiment: Experiment) -> float:
        return float(experiment.nudge * self.nudge_scale[CLAMPS.index(experiment.clamp)])

    def clamp(self, experiment: Experiment) -> Clamp:
        nudge = self.nudge(experiment)
        if experiment.clamp == "standard":
            return Clamp.standard(nudge)
        return Clamp.overclamp(nudge, experiment.label, experiment.clamp == "normalised_overclamp")

    def exposure(self, experiment: Experiment) -> float:
        """The exposure of one of the experiment's steps, in seconds."""
        sharing = len(experiment.inputs) if experiment.clamp == "normalised_overclamp" else 1
        return float(experiment.window * self.time_scale[CLAMPS.index(experiment.clamp)] / sharing)


@lru_cache
def _merge(node_count: int, jumpers: Pairs) -> Integers:
    wires = np.zeros((node_count, node_count))
    for ends in jumpers:
        wires[ends] = 1
    return connected_components(wires, directed=False)[1]


# A fit asks for one network thousands of times, with only the chip changed.
@lru_cache
def _network(layout: Layout, jumpers: Pairs, element: Transistor, resistances: tuple[float, ...]) -> Network:
    index = _merge(layout.node_count, jumpers)
    output = index[list(layout.output)].tolist()
    return Network(
        node_count=int(index.max()) + 1,
        edges=index[np.array(layout.edges)],
        sources=tuple(index[list(layout.sources)].tolist()),
        outputs=(Difference(*output) if len(output) == 2 else output[0],),
        element=element,
        source_resistance=resistances,
        labels=tuple(np.unique(index, return_index=True)[1].tolist()),
    )


def _output(experiment: Experiment, nodes: Floats) -> Floats:
    return nodes[..., experiment.output] @ np.array([1.0, -1.0][: len(experiment.output)])
