"""Choosing the order in which nodes are eliminated: the cheapest of three, since each wins on some networks."""

from importlib.util import find_spec

import numpy as np

from numba_kernels.circuit.dissection import dissect
from numba_kernels.circuit.elimination import Elimination, Graph, Integers, eliminate
from numba_kernels.circuit.library_orders import in_own_process, metis, minimum_degree

MAX_FACTOR_ENTRIES = 50_000_000
# Below this size nothing beats minimum degree.
_DISSECTION_NODES = 100
# A library takes well under half a second for this many edges: of any graph, and of one with little fill.
_FEW_EDGES, _FEW_SPARSE_EDGES, _LITTLE_FILL = 12_000, 140_000, 5_000_000
# Minimum degree takes minutes on a graph with no good order, and a second or two on the largest that have one.
_PATIENCE_SECONDS = 10


class TooMuchFillError(ValueError):
    """The factor would have more than `MAX_FACTOR_ENTRIES` entries."""


def choose_order(graph: Graph, interior: Integers, outputs: Integers) -> Elimination:
    """The order for the `interior` of a symmetric `graph`. `outputs` follow it, and other nodes have known voltage."""
    degrees, is_interior = np.diff(graph.indptr), np.isin(np.arange(graph.shape[0]), interior)
    # Hubs belong at the end of any order, and minimum degree takes quadratic time to find that out.
    is_hub = is_interior & (degrees > 10 * np.sqrt(len(degrees)))
    hubs, ordinary = np.flatnonzero(is_hub), np.flatnonzero(is_interior & ~is_hub)
    among = graph[ordinary][:, ordinary]
    if among.nnz == 0:
        return _checked(eliminate(graph, np.concatenate([ordinary, hubs]), outputs))

    candidates = []

    def consider(nodes: Integers) -> None:
        candidates.append(eliminate(graph, np.concatenate([nodes, hubs]), outputs))

    methods = [minimum_degree]
    if len(ordinary) >= _DISSECTION_NODES:
        # Terminals keep a lattice's distances regular, unless they are shortcuts across it.
        lattice = np.flatnonzero(degrees <= degrees[ordinary].max())
        if (order := dissect(graph[lattice][:, lattice], np.searchsorted(lattice, ordinary))) is not None:
            consider(lattice[order])
        methods = [metis, minimum_degree] if find_spec("pymetis") else methods
    for method in methods:
        fill = min((candidate.entries for candidate in candidates), default=np.inf)
        if among.nnz // 2 <= (_FEW_SPARSE_EDGES if fill <= _LITTLE_FILL else _FEW_EDGES):
            consider(ordinary[method(among)])
            continue
        patience = _PATIENCE_SECONDS if method is minimum_degree and fill > MAX_FACTOR_ENTRIES else None
        if patience and metis in methods and fill > 2 * MAX_FACTOR_ENTRIES:
            break
        if (order := in_own_process(method, among, patience)) is not None:
            consider(ordinary[order])
    best = min(candidates, key=lambda each: (each.entries > MAX_FACTOR_ENTRIES, each.multiply_adds), default=None)
    return eliminate(graph, _group_neighbours(graph, _checked(best)), outputs)


def _checked(elimination: Elimination | None) -> Elimination:
    if elimination is None or elimination.entries > MAX_FACTOR_ENTRIES:
        raise TooMuchFillError
    return elimination


def _group_neighbours(graph: Graph, elimination: Elimination) -> Integers:
    """Sort each separator by its nodes' earliest neighbours. The fill stays, and a subtree touches fewer panels."""
    nodes, parents, counts = elimination
    columns = np.arange(len(nodes))
    continues = (parents[:-1] == columns[1:]) & (counts[:-1] == counts[1:] + 1)
    earliest, (column, neighbour) = columns.copy(), graph[nodes][:, nodes].nonzero()
    np.minimum.at(earliest, column, neighbour)
    return nodes[np.lexsort((earliest, np.cumsum(np.append(True, ~continues))))]
