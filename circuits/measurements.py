"""Power, noisy read-outs, and the Hessians of linear networks."""

import functools

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.sparse.linalg import splu

from circuits.arrays import Floats
from circuits.checks import require_count, require_memory
from circuits.devices.base import FIRST, GATE
from circuits.exceptions import InputError
from circuits.expressions.formula import Formula
from circuits.hardware.parts import Chip
from circuits.learning.tasks import Task
from circuits.network.graph import Difference, Network
from circuits.solving.connection import choose_engine, gives_currents
from circuits.solving.engines import EngineChoice
from circuits.solving.steady_state import currents, engine_states, predict, solve
from circuits.training.runs import Run, check_gates

# Values held at a time while a sum over samples is taken.
_BLOCK = 2_000_000


def power(
    network: Network, gates: Floats | float, inputs: ArrayLike, *, chip: Chip | None = None, engine: EngineChoice = None
) -> Floats:
    """Σ current × drop over the edges of the free copy, in W, for each sample.

    There is no factor of ½. Source resistors and the learning circuitry are not counted. The arguments are as in
    `solve`.
    """
    rows, chosen = np.atleast_2d(inputs), choose_engine(network, engine, "power(network, gates, inputs")
    if chosen and gives_currents(chosen):
        return np.array([watts for _, watts in engine_states(chosen, network, gates, rows, chip, with_power=True)])

    def dissipated(block: Floats) -> Floats:
        voltages = solve(network, gates, block, chip=chip, engine=engine)
        flows = currents(network, gates, voltages, chip=chip, engine=engine)
        return np.einsum("se,se->s", flows, _drops(network, voltages))

    return np.concatenate([dissipated(block) for block in _blocks(rows, network.edge_count)])


def read_out(
    network: Network,
    gates: Floats | float,
    inputs: ArrayLike,
    *,
    chip: Chip,
    seed: int = 0,
    engine: EngineChoice = None,
) -> Floats:
    """`predict` as a meter on the chip sees it: with fresh read noise, drawn from `seed`, on each output node.

    The result is in V, shape (samples, outputs). The other arguments are as in `solve`.
    """
    require_count("seed", seed)
    outputs = predict(network, gates, inputs, chip=chip, engine=engine)
    nodes = np.array([2 if isinstance(output, Difference) else 1 for output in network.outputs])
    return np.random.default_rng(seed).normal(outputs, chip.read_noise * np.sqrt(nodes))


def physical_hessian(network: Network, gates: Floats | float) -> scipy.sparse.csr_array:
    """∂²(½·power)/∂V² over all nodes, in S: the Laplacian weighted by conductance.

    The rows and columns of the nodes that are not driven give the response of the free state. `network` has linear
    edges, and `gates` are in V, one or one for each edge.
    """
    conductances = _conductances(network, gates)
    first, second = network.edges.T
    places = (np.concatenate([first, second, first, second]), np.concatenate([first, second, second, first]))
    entries = np.concatenate([conductances, conductances, -conductances, -conductances])
    return scipy.sparse.csr_array((entries, places), shape=(network.node_count,) * 2)


def cost_hessian(network: Network, gates: Floats | float, task: Task) -> Floats:
    """∂²C/∂gates², shape (edges, edges), where C is the task's mean squared error in V², as `train` reports it.

    It is exact at any gates, not only at a minimum. For resistors, divide by `slope`² for the Hessian by conductances.
    `network` and `gates` are as in `physical_hessian`.
    """
    if task.loss != "squared":
        raise InputError(f"The cost Hessian needs a task with a squared loss, not a {task.loss} one.")
    Run(task, exposure=1).check(network)
    edges, laplacian = network.edge_count, physical_hessian(network, gates)
    needed = 8 * edges * (5 * edges + 2 * network.node_count + 4 * len(task.inputs))
    require_memory(f"The cost Hessian of {edges:,} edges", needed, "Use a smaller network, or fewer samples.")
    # Row e holds the voltages that a unit current fed across edge e causes.
    responses = _edge_responses(network, laplacian)
    transfer, reach = _drops(network, responses), network.read_outputs(responses)
    voltages = solve(network, gates, task.inputs)
    drops, misses = _drops(network, voltages), network.read_outputs(voltages) - task.targets
    # An output moves by −reach·drop for each siemens; the second term is the curvature of that, weighted by the miss.
    curvature = (misses @ reach.T).T @ drops
    hessian = (reach @ reach.T) * (drops.T @ drops) + transfer * (curvature + curvature.T)
    slopes, bends = (_conductances(network, gates, order) for order in (1, 2))
    # A conductance that is not linear in its gate adds the cost's gradient times its own curvature.
    return 2 / misses.size * (hessian * np.outer(slopes, slopes) - np.diag(bends * curvature.diagonal()))


def _conductances(network: Network, gates: Floats | float, order: int = 0) -> Floats:
    """Each edge's conductance, or its derivative of that order by the gate."""
    if network.trained_on:
        raise InputError(
            f"This network was trained on the engine {network.trained_on!r}, which gives no Hessians. For those of its "
            'own elements, pass network.with_engine("kernel").'
        )
    if not network.is_linear:
        raise InputError("Hessians are defined for linear edges such as resistors, but this network has others.")
    gates, values = check_gates(network, gates), np.zeros(network.edge_count)
    for element, edges in network.edges_by_element:
        formula = functools.reduce(Formula.derivative, [FIRST, *[GATE] * order], element.formula)
        values[edges] = formula(gates[edges], 0.0, 0.0)
    return values


def _edge_responses(network: Network, laplacian: scipy.sparse.csr_array) -> Floats:
    free = ~np.isin(np.arange(network.node_count), network.stranded_nodes)
    if network.source_resistance:
        feeding = np.bincount(network.driven_nodes, 1 / network.source_resistances, network.node_count)
        laplacian = laplacian + scipy.sparse.diags_array(feeding)
    else:
        free[list(network.driven_nodes)] = False
    feeds = np.zeros((network.edge_count, network.node_count))
    np.put_along_axis(feeds, network.edges, np.array([1.0, -1.0]), axis=1)
    responses = np.zeros_like(feeds)
    responses[:, free] = splu(laplacian[free][:, free].tocsc()).solve(feeds[:, free].T).T
    return responses


def _drops(network: Network, voltages: Floats) -> Floats:
    return voltages[:, network.edges[:, 0]] - voltages[:, network.edges[:, 1]]


def _blocks(rows: Floats, width: int) -> list[Floats]:
    require_memory(f"Measuring {len(rows):,} samples", 16 * len(rows), "Give fewer at a time.")
    return np.array_split(rows, np.clip(len(rows) * width // _BLOCK, 1, max(len(rows), 1)))
