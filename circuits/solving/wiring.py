"""A network as the kernels see it: renumbered nodes, fixed links, and one symbolic analysis for each topology."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from circuits.arrays import Floats
from circuits.checks import require_kind
from circuits.exceptions import InputError
from circuits.hardware.parts import Chip
from circuits.network.graph import PINNING_CONDUCTANCE, Network
from circuits.solving.packing import Slots, lane_zeros
from numba_kernels.circuit import ordering, pattern
from numba_kernels.circuit.devices import Devices, OutputDrive
from numba_kernels.circuit.factors import allocate_factors
from numba_kernels.circuit.laws import STAGED
from numba_kernels.circuit.linear import LinearSolver
from numba_kernels.circuit.newton import NewtonSolver
from numba_kernels.lanes import LANES

MAX_SPARSE_EDGES = 3_000_000


@lru_cache(maxsize=16)
def _analyse(node_count: int, ends: bytes, outputs: tuple[int, ...], known: tuple[int, ...]) -> pattern.Topology:
    try:
        return pattern.analyse(
            node_count, np.frombuffer(ends, np.intp).reshape(-1, 2), np.array(outputs), np.array(known)
        )
    except ordering.TooMuchFillError:
        raise InputError(
            f"Solving this network needs over {ordering.MAX_FACTOR_ENTRIES:,} matrix entries, "
            "which is the limit. Use fewer nodes or fewer long-range edges."
        ) from None


def _links(network: Network, known: Sequence[int]) -> tuple[np.ndarray, Floats]:
    """The ends and conductances of the fixed linear links. Ground is the last known node."""
    ground = known[-1]
    groups: list[tuple[ArrayLike, ...]] = [(network.stranded_nodes, ground, PINNING_CONDUCTANCE)]
    if network.source_resistance:
        groups.append((np.array(network.driven_nodes), np.array(known[:-1]), 1 / network.source_resistances))
    for element, edges in network.edges_by_element:
        groups += element.leaks(network.edges[edges], ground)
    first, second, conductance = np.hstack([np.broadcast_arrays(*group) for group in groups])
    return np.column_stack([first, second]).astype(np.intp), np.ascontiguousarray(conductance)


class Wiring:
    """Allocates the arrays of devices and solvers for one network."""

    def __init__(self, network: Network) -> None:
        require_kind("network", network, Network, "a Network; Network.from_graph makes one from a graph")
        if network.edge_count > MAX_SPARSE_EDGES:
            raise InputError(
                f"The network has {network.edge_count:,} edges, but the limit is {MAX_SPARSE_EDGES:,} for all but "
                "training and solving a diode_network."
            )
        self.network = network
        # Behind a source resistance, each source is a further node. Ground comes last.
        hidden_sources = len(network.driven_nodes) if network.source_resistance else 0
        self.node_count = network.node_count + hidden_sources + 1
        added = tuple(range(network.node_count, self.node_count))
        known = added if hidden_sources else (*network.driven_nodes, *added)
        link_ends, self.links = _links(network, known)
        ends = np.vstack([network.edges, link_ends])
        self.topology = _analyse(self.node_count, ends.tobytes(), network.output_nodes, known)
        self.ends = self.topology.rank[ends].astype(np.uint32)
        self.rank = self.topology.rank[: network.node_count]
        self.resting_sources = np.array([0.0] * len(network.sources) + [*network.constants.values(), 0.0])

    @property
    def work_per_sample(self) -> int:
        """A generous estimate of the vector operations in one sample's steady states, by Newton's method."""
        return 20 * (int(self.topology.multiply_adds) + 50 * len(self.ends) + len(self.network.output_nodes) ** 3)

    def bytes_per_group(self, runs: int = LANES) -> int:
        """A generous estimate of what one group allocates, in a call with so many `runs`."""
        entries, outputs = self.topology.elimination.entries, len(self.network.output_nodes)
        # A lone run's factor is padded, but neither it nor the edges are repeated in lanes.
        slotted = (2 * entries + 30 * len(self.ends)) * (LANES if runs > 1 else 2)
        return 8 * (slotted + LANES * (30 * self.node_count + 3 * outputs**2))

    def slots(self, one_matrix: bool) -> Slots:
        """With `one_matrix`, all lanes will share their conductances, so that a vector can hold several edges."""
        return Slots(self.network.edge_count, self.node_count, LANES if one_matrix else 1)

    def devices(self, chips: Sequence[Chip], gates: Sequence[Floats], slots: Slots) -> Devices:
        twins = 2 if any(chip.has_mismatch for chip in chips) else 1
        gain = slots.pack([chip.device_gain[:twins] for chip in chips], axis=1)
        shift = slots.pack([chip.threshold_offset[:twins] for chip in chips], axis=1)
        scale = self.network.per_edge(lambda element: 1 / (element.conductance_per_volt or np.inf))
        layout = np.pad(self.ends, ((0, LANES), (0, 0))), slots.edges, slots.span
        values = gain, shift, scale, self.links, slots.pack(gates)
        return Devices(*self._laws, *layout, *values, *self._limits, lane_zeros(), lane_zeros(STAGED))

    @cached_property
    def _limits(self) -> tuple[NDArray[np.uint32], Floats]:
        nodes, limits = [np.empty(0, np.uint32)], [np.empty((0, 2))]
        for element, edges in self.network.edges_by_element:
            if np.isfinite(element.node_range).any():
                nodes.append(np.unique(self.ends[edges]))
                # A node that rests on a limit passes it by a rounding error.
                limits.append(np.tile(np.add(element.node_range, [-1e-6, 1e-6]), (len(nodes[-1]), 1)))
        return np.concatenate(nodes), np.concatenate(limits)

    @cached_property
    def _laws(self) -> tuple[NDArray[np.int64], NDArray[np.uint32], Floats]:
        elements, members = zip(*self.network.edges_by_element, strict=True)
        functions, constants = zip(*(element.lane_code() for element in elements), strict=True)
        starts = (np.cumsum([0, *map(len, parts)]) for parts in (members, constants))
        laws = np.column_stack([[*(function.address for function in functions), 0], *starts])
        return laws, np.concatenate(members).astype(np.uint32), np.concatenate(constants)

    def drive(self) -> OutputDrive:
        """Floating outputs."""
        return OutputDrive(*lane_zeros(3, len(self.network.output_nodes)))

    def solver(self, devices: Devices, samples_per_factor: int, threads: int = 1) -> LinearSolver | NewtonSolver:
        topology, nodes, one_matrix = self.topology, self.node_count, devices.span > 1
        needed = self.slots(one_matrix).needed
        outputs, varying = len(self.network.output_nodes), len(self.network.sources)
        if not self.network.is_linear:
            factors, entries = (
                allocate_factors(topology, 2, one_matrix, threads),
                needed(nodes) + needed(2 * len(self.ends)),
            )
            panels = np.arange(factors.pattern.interior_panels, dtype=np.uint32)
            known, *arrays = map(lane_zeros, (len(self.resting_sources), entries, entries, outputs**2, nodes, nodes))
            has_corners = any(element.has_corners for element in self.network.elements)
            return NewtonSolver(factors, panels, needed(nodes), has_corners, known, *arrays)

        feeding = np.flatnonzero((self.ends >= topology.unknowns).sum(axis=1) == 1)
        feeds = np.column_stack([feeding, np.sort(self.ends[feeding], axis=1)]).astype(np.uint32)
        twins, terminals = len(devices.gain), varying + 1 + outputs
        # Responses cost a sweep each, and then each state costs one product for each node and response.
        superpose = terminals <= min(samples_per_factor, 12)
        basis = np.vstack([np.eye(varying * superpose, len(self.resting_sources)), self.resting_sources])
        factors = allocate_factors(topology, twins, one_matrix, threads)
        return LinearSolver(
            factors,
            devices.span,
            feeds,
            pattern.panels_reached(factors.pattern, feeds[:, 1]),
            conductance=lane_zeros(twins, needed(len(self.ends))),
            blocks=lane_zeros(twins + 1, outputs**2),
            swept=lane_zeros(twins, nodes),
            basis=basis,
            responses=lane_zeros(twins, terminals * superpose, nodes),
            reaching=lane_zeros(twins, len(basis), outputs),
            scratch=lane_zeros(nodes),
        )
