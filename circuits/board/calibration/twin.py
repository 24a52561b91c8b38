"""A calibrated board: an ordinary network and chip, and the errors of the instruments around them."""

import dataclasses
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from circuits.arrays import Floats
from circuits.board.calibration.driver import Driver
from circuits.board.recordings.experiment import CLAMPS, LOSSES, Experiment, Integers, Layout, Pairs
from circuits.devices.transistor import TRANSISTOR, Transistor
from circuits.exceptions import InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip
from circuits.learning.clamps import Clamp
from circuits.learning.losses import Loss, hinge, wrong_signs
from circuits.learning.tasks import Task
from circuits.network.graph import Difference, Network
from circuits.solving.steady_state import solve

STIFF = 1e-3
"""Ω: a resistance that counts as none."""


class Delivery(NamedTuple):
    """What a clamp makes of its command."""

    scale: float = 1.0
    """The share of the commanded shift that it applies."""
    offset: float = 0.0
    """V: how far above its target a standard clamp aims."""
    resistance: float = STIFF
    """Ω between it and each output node."""


@dataclass(frozen=True, eq=False, kw_only=True)
class BoardTwin:
    """A model of one real board. The board's own two networks are called its free and its clamped *copy*.

    Nodes are numbered as in the recordings. Arrays of two rows hold the free copy, then the clamped one.

    Attributes:
        layout: That of the recordings it was fitted to.
        jumpers: Pairs of nodes that are wired together in that layout.
        constants: The sources that never varied in them, with their commands.
        element: The transistor of every edge.
        chip: Each edge's component errors.
        source_resistance: Ω, for each node if it is driven, shape (2, nodes).
        source_offset: V: what each node's source adds to its command.
        read_gain: Of each node's read-out, shape (2, nodes).
        read_offset: V, of each node's read-out, shape (2, nodes).
        deliveries: For each of `CLAMPS` and each of `LOSSES`, shape (3, 2, 3): the share of the commanded shift that
            the clamp applies, how far above its target a standard one aims in V, and its resistance in Ω.
        time_scale: For each of `CLAMPS`, the true length of a window over its setting.
        idle_error: V. A normalised overclamp adds this to each hinge error, so it goes on pushing samples that are
            already right.
        gate_limits: V, shape (2, edges): where each edge's lower and upper diode begins to conduct. By default there
            are none.
        limit_stiffness: 1/s: the speed at which a diode draws its gate back, for each volt beyond its limit.
        slew: A driver that saturates lets a gate move no faster than a rate times its distance from a rail. Here are
            the rates in 1/s and then the rails in V, each for falling and for rising. By default they are the element's
            slew limit and range, which otherwise stand in for them in `network`.
        direct_share: The share of a reading that reaches the gate without saturating.
        overclamp_gain: Under an overclamp, a factor on the rest of the reading.
        overclamp_offset: V/s, shape (edges,): under an overclamp, added to that rest. By default zero.
        overclamp_slew: Under an overclamp, a factor on the rates of `slew`.
        gate_floor: The setting of the lower limit at which `gate_limits` hold.
        floor_gain: How far the lower limit moves for each volt of its setting.
        days: The first and last `Experiment.hour` of each day of fitted runs, if there were several.
        day_offsets: V/s, added to the chip's multiplier offsets on each of `days`, shape (days, edges).
    """

    layout: Layout
    jumpers: Pairs = ()
    constants: tuple[tuple[int, float], ...] = ()
    element: Transistor = TRANSISTOR
    chip: Chip
    source_resistance: Floats
    source_offset: Floats
    read_gain: Floats
    read_offset: Floats
    deliveries: Floats
    time_scale: Floats
    idle_error: float = 0.0
    gate_limits: Floats | None = None
    limit_stiffness: float = 0.0
    slew: Floats | None = None
    direct_share: float = 0.0
    overclamp_gain: float = 1.0
    overclamp_offset: Floats | None = None
    overclamp_slew: float = 1.0
    gate_floor: float | None = None
    floor_gain: float = 1.0
    days: tuple[tuple[float, float], ...] = ()
    day_offsets: Floats | None = None

    @classmethod
    def nominal(cls, layout: Layout) -> "BoardTwin":
        """The board of this `layout` as designed: ideal parts, stiff sources and exact instruments."""
        nodes = layout.node_count
        return cls(
            layout=layout,
            chip=IDEAL_PARTS.draw(len(layout.edges)),
            source_resistance=np.full((2, nodes), STIFF),
            source_offset=np.zeros(nodes),
            read_gain=np.ones((2, nodes)),
            read_offset=np.zeros((2, nodes)),
            deliveries=np.tile(Delivery(), (len(CLAMPS), len(LOSSES), 1)),
            time_scale=np.ones(len(CLAMPS)),
        )

    def replace(self, **changes: Any) -> "BoardTwin":
        """A copy with these `changes` to fields of its own, of its element or of its chip."""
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
            source_resistance=tuple(self.source_resistance[0, [*varying, *commands]]),
        )

    def network_for(self, layout: Layout, copy: int = 0) -> Network:
        """The free (0) or the clamped (1) `copy` with the terminals of `layout`, and every source varying."""
        resistances = tuple(self.source_resistance[copy, list(layout.sources)])
        return _network(layout, self._jumpers_in(layout), self.element, resistances)

    def day_of(self, experiment: Experiment) -> int | None:
        """The nearest of `days`, if the experiment starts within 12 hours of one."""
        gaps = [max(first - experiment.hour, experiment.hour - last) for first, last in self.days]
        return int(np.argmin(gaps)) if gaps and min(gaps) <= 12 else None

    def chip_for(self, experiment: Experiment) -> Chip:
        """With the offsets of the experiment's day."""
        if self.day_offsets is None or (day := self.day_of(experiment)) is None:
            return self.chip
        return dataclasses.replace(self.chip, multiplier_offset=self.chip.multiplier_offset + self.day_offsets[day])

    def driver_in(self, experiment: Experiment) -> Driver:
        """What lies between each edge's reading and its gate in `experiment`."""
        rate, edges = self.element.slew_limit, len(self.layout.edges)
        # One that never saturates has its rails far away.
        slew = np.array([[rate, rate], self.element.gate_range] if rate else [[1.0, 1.0], [-1e30, 1e30]])
        (rates, rails), stored, offset = (
            slew if self.slew is None else self.slew,
            1 - self.direct_share,
            np.zeros(edges),
        )
        if experiment.clamp != "standard":
            rates, stored = rates * self.overclamp_slew, stored * self.overclamp_gain
            offset = offset if self.overclamp_offset is None else self.overclamp_offset
        limits = np.outer(self.element.gate_range, np.ones(edges)) if self.gate_limits is None else self.gate_limits
        limits = limits + np.array([[self.floor_gain * self.floor_change(experiment)], [0.0]])
        return Driver(self.direct_share, stored, offset, rates, rails, limits, self.limit_stiffness)

    def floor_change(self, experiment: Experiment) -> float:
        """V by which the experiment sets the lower limit above `gate_floor`."""
        if self.gate_floor is None or experiment.gate_floor is None:
            return 0.0
        return experiment.gate_floor - self.gate_floor

    def network_nodes(self, layout: Layout) -> Integers:
        """The index in the network of each node of `layout`, where a jumper makes two nodes one."""
        return _merge(layout.node_count, self._jumpers_in(layout))

    def _jumpers_in(self, layout: Layout) -> Pairs:
        if layout.edges != self.layout.edges:
            raise InputError("These recordings have other edges than the calibrated board, so they are of another one.")
        return self.jumpers if layout == self.layout else ()

    def read_nodes(self, layout: Layout, gates: Floats, inputs: Floats) -> Floats:
        """The volts that would be read on the free copy of `layout`, shape (probes, nodes).

        `gates` has shape (probes, edges) and the commanded `inputs` (probes, sources), both in V.
        """
        driven = inputs + self.source_offset[list(layout.sources)]
        voltages = solve(self.network_for(layout), gates, driven, chip=self.chip)
        return voltages[:, self.network_nodes(layout)] * self.read_gain[0] + self.read_offset[0]

    def read_outputs(self, experiment: Experiment, gates: Floats) -> Floats:
        """V, shape (rows, samples): the outputs read in `experiment` at `gates` in V, shape (rows, edges)."""
        inputs = experiment.inputs
        nodes = self.read_nodes(experiment.layout, np.repeat(gates, len(inputs), 0), np.tile(inputs, (len(gates), 1)))
        return _output(experiment, nodes).reshape(len(gates), len(inputs))

    def task(self, experiment: Experiment) -> Task:
        """The samples of `experiment` as `network_for` meets them: the controller steers by its own readings."""
        targets = np.abs(experiment.targets)
        if experiment.clamp == "standard" and experiment.label and not np.allclose(targets, experiment.label, 0.02):
            raise InputError(f"The clamp of {experiment.name} aims at a label other than the margin of its hinge.")
        inputs = experiment.inputs + self.source_offset[experiment.sources]
        misread = _output(experiment, self.read_offset[0] + (self.read_gain[0] - 1) * inputs.mean())
        true_targets = experiment.targets - misread
        if experiment.loss == "hinge" and (true_targets * experiment.targets <= 0).any():
            raise InputError(f"{experiment.name} has a margin within the read-out error, which is not modelled.")
        idle = self.idle_error_in(experiment)
        return Task(inputs, true_targets[:, None], _restless_hinge(idle) if idle else experiment.loss)

    def idle_error_in(self, experiment: Experiment) -> float:
        """`idle_error` in V if it applies to `experiment`, and otherwise 0."""
        return self.idle_error * ((experiment.clamp, experiment.loss) == ("normalised_overclamp", "hinge"))

    def delivered(self, experiment: Experiment) -> Delivery:
        """The experiment's entry of `deliveries`."""
        return Delivery(*self.deliveries[experiment.kind].tolist())

    def clamp(self, experiment: Experiment, nudge: float | None = None) -> Clamp:
        """The clamp as it acts when set to `nudge`, by default the experiment's."""
        scale, offset, _ = self.delivered(experiment)
        nudge = scale * (nudge or experiment.nudge)
        if experiment.clamp == "standard":
            return Clamp(lambda errors, outputs: nudge * (errors + offset), name="calibrated")
        return Clamp.overclamp(nudge, experiment.label, experiment.clamp == "normalised_overclamp")

    def exposure(self, experiment: Experiment) -> float:
        """The exposure of one of the experiment's steps, in seconds."""
        sharing = len(experiment.inputs) if experiment.clamp == "normalised_overclamp" else 1
        return float(experiment.window * self.time_scale[CLAMPS.index(experiment.clamp)] / sharing)


@lru_cache
def _restless_hinge(idle_error: float) -> Loss:
    def restless_hinge(outputs: Any, targets: Any) -> Any:
        return hinge(outputs, targets) - idle_error * np.where(targets > 0, outputs, -outputs)

    return Loss(restless_hinge, wrong_signs)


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
    return nodes[..., experiment.output] @ experiment.output_signs
