"""How fast a network reaches its steady state, given a capacitance on each node."""

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, eigs, splu

from circuits.arrays import Floats
from circuits.checks import require_number
from circuits.devices.base import JUNCTION_LEAK
from circuits.exceptions import InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip
from circuits.network.graph import Network
from circuits.solving.steady_state import solve
from circuits.training.runs import check_gates

SETTLING_TIMES = 5
"""A phase waits for so many, which leaves under 1% of a step."""
_PROBE = 1e-6
_DENSE_NODES = 64


def settling_time(
    network: Network,
    gates: Floats | float,
    inputs: ArrayLike,
    *,
    capacitance: float | None = None,
    chip: Chip | None = None,
) -> float:
    """The slowest time constant of the free copy in seconds, for small steps about the steady state of any sample.

    Args:
        network: The circuit.
        gates: V, one or one for each edge.
        inputs: V, shape (samples, varying sources). They matter only to edges that are not linear.
        capacitance: F from each node to ground; by default the chip's `node_capacitance`.
        chip: Its component errors; by default none.
    """
    if network.trained_on:
        raise InputError(
            f"This network was trained on the engine {network.trained_on!r}, which gives no settling time. For that of "
            'its own elements, pass network.with_engine("kernel").'
        )
    if capacitance is None and chip is None:
        raise InputError("A settling time needs a capacitance. Give capacitance= in farads, or a chip that has one.")
    chip = chip or IDEAL_PARTS.draw(network.edge_count)
    capacitance = chip.node_capacitance if capacitance is None else capacitance
    require_number("capacitance", capacitance, 0)
    if not capacitance:
        return 0.0
    states = solve(network, gates, np.atleast_2d(inputs)[: 1 if network.is_linear else None], chip=chip)
    if not len(states):
        raise InputError("A settling time needs at least one sample of inputs.")
    gates = check_gates(network, gates) - chip.threshold_offset[0]
    return capacitance * max(_largest_resistance(_jacobian(network, gates, chip, state)) for state in states)


def _jacobian(network: Network, gates: Floats, chip: Chip, voltages: Floats) -> scipy.sparse.csc_array:
    """S: the current out of each node that can move, by the voltage of each."""
    slopes = np.zeros((2, network.edge_count))
    for element, edges in network.edges_by_element:
        ends = voltages[network.edges[edges]].T
        for end, step in enumerate(_PROBE * np.eye(2)[..., None]):
            rise = element.current(gates[edges], *(ends + step)) - element.current(gates[edges], *(ends - step))
            slopes[end, edges] = chip.device_gain[0, edges] * rise / (2 * _PROBE)
    first, second = network.edges.T
    places = (np.concatenate([first, first, second, second]), np.concatenate([first, second, first, second]))
    matrix = scipy.sparse.csr_array((np.concatenate([*slopes, *-slopes]), places), shape=(network.node_count,) * 2)
    grounded, moves = np.full(network.node_count, JUNCTION_LEAK), np.ones(network.node_count, bool)
    moves[list(network.stranded_nodes)] = False
    for node, resistance in zip(network.driven_nodes, network.source_resistances, strict=True):
        grounded[node], moves[node] = (1 / resistance, True) if resistance else (0, False)
    return (matrix + scipy.sparse.diags_array(grounded))[moves][:, moves].tocsc()


def _largest_resistance(jacobian: scipy.sparse.csc_array) -> float:
    """Ω: one over the smallest eigenvalue."""
    nodes = jacobian.shape[0]
    if nodes <= _DENSE_NODES:
        return float(1 / abs(np.linalg.eigvals(jacobian.toarray())).min(initial=np.inf))
    inverse = LinearOperator(jacobian.shape, splu(jacobian, permc_spec="MMD_AT_PLUS_A").solve, dtype=float)
    return float(abs(eigs(inverse, 1, v0=np.ones(nodes), ncv=8, tol=1e-8, return_eigenvectors=False)[0]))
