"""The state of one copy of a calibrated board, and how it answers small changes."""

import dataclasses
from functools import cached_property, lru_cache

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.twin import STIFF, BoardTwin
from circuits.board.recordings.experiment import Layout
from circuits.network.graph import Network
from circuits.solving.steady_state import solve

_STEP = 1e-6
"""V, of finite differences."""
_LEAK = 1e-9
"""S. It keeps the answer of a node that is cut off finite."""


@lru_cache
def _with_outputs_held(network: Network, resistance: float) -> Network:
    driven = (*network.sources, *network.output_nodes)
    return dataclasses.replace(
        network,
        sources=driven,
        outputs=(min(set(range(network.node_count)) - set(driven)),),  # A network needs one; it is not read.
        source_resistance=(*network.source_resistances, *[resistance] * len(network.output_nodes)),
    )


class Response:
    """Many states of the free (0) or the clamped (1) `copy`, one for each row of `gates` and of commanded `inputs`.

    The output nodes float, unless they are `held` at true voltages, through a `resistance`. Nodes are numbered as in
    the twin's network.
    """

    def __init__(
        self,
        twin: BoardTwin,
        layout: Layout,
        copy: int,
        gates: Floats,
        inputs: Floats,
        held: Floats | None = None,
        resistance: float = STIFF,
    ) -> None:
        network, applied = twin.network_for(layout, copy), inputs + twin.source_offset[list(layout.sources)]
        if held is not None:
            network, applied = _with_outputs_held(network, resistance), np.hstack([applied, held])
        self.network, self.applied = network, applied
        self.voltages = solve(network, gates, applied, chip=twin.chip, twin=copy)
        self._gates, self._gain = gates - twin.chip.threshold_offset[copy], twin.chip.device_gain[copy]
        self._first, self._second = network.edges.T

    def across(self, nodes: Floats) -> Floats:
        """Each edge's difference of `nodes`, shape (states, nodes, …)."""
        return nodes[:, self._first] - nodes[:, self._second]

    def _current(self, gate: float = 0.0, first: float = 0.0, second: float = 0.0) -> Floats:
        ends = self.voltages[:, self._first] + first, self.voltages[:, self._second] + second
        return self._gain * self.network.element.current(self._gates + gate, *ends)

    @cached_property
    def currents(self) -> Floats:
        """A, shape (states, edges)."""
        return self._current()

    @cached_property
    def transconductances(self) -> Floats:
        """A/V: each current's derivative by its gate."""
        return (self._current(gate=_STEP) - self.currents) / _STEP

    @cached_property
    def _impedance(self) -> Floats:
        network, count = self.network, self.network.node_count
        first, second = np.eye(count)[self._first], np.eye(count)[self._second]
        by_first, by_second = ((self._current(**{end: _STEP}) - self.currents) / _STEP for end in ("first", "second"))
        matrix = (first - second).T @ (by_first[..., None] * first + by_second[..., None] * second)
        links = np.full(count, _LEAK)
        links[list(network.sources)] += 1 / network.source_resistances
        return np.linalg.inv(matrix + np.diag(links))

    @cached_property
    def by_current(self) -> Floats:
        """Ω: each node's derivative by a further current along each edge, shape (states, nodes, edges)."""
        return self._impedance[:, :, self._second] - self._impedance[:, :, self._first]

    @property
    def by_source_resistance(self) -> Floats:
        """V/Ω: each node's derivative by each source's resistance, shape (states, nodes, sources and held outputs)."""
        drawn = (self.applied - self.voltages[:, list(self.network.sources)]) / self.network.source_resistances
        return -self.by_applied * drawn[:, None]

    @cached_property
    def by_applied(self) -> Floats:
        """Each node's derivative by each source and held output, shape (states, nodes, those)."""
        return self._impedance[:, :, list(self.network.sources)] / self.network.source_resistances
