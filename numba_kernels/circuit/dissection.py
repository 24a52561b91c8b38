"""Nested dissection along lines of equal distance from a few landmarks.

On a square lattice those lines are diagonals, which enclose twice the nodes that rows and columns do. General
partitioners seldom find them, and their factors then take about half as long again.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra

from numba_kernels.circuit.elimination import Graph, Integers

_LANDMARKS = 12


def dissect(graph: Graph, nodes: Integers) -> Integers | None:
    """An order for `nodes`, or None if the graph is nothing like a lattice. Its other nodes only carry distance."""
    distances = _distances(graph)
    if distances is None:
        return None
    # Separators are found first and eliminated last.
    separators: list[Integers] = []
    for _ in range(4 * len(nodes).bit_length()):
        cut = _separators(graph[nodes][:, nodes], distances[:, nodes])
        separators.append(nodes[cut])
        if not len(nodes := nodes[~cut]):
            break
    return np.concatenate([nodes, *reversed(separators)])


def _distances(graph: Graph) -> Integers | None:
    """Edges from each landmark to each node of the largest piece. Each is the farthest from those before it."""
    piece = connected_components(graph, directed=False)[1]
    start = int(np.argmax(piece == np.bincount(piece).argmax()))

    def measure(origin: int) -> Integers:
        return np.nan_to_num(dijkstra(graph, unweighted=True, indices=origin), posinf=0).astype(np.int32)

    distances = [measure(int(measure(start).argmax()))]
    if float(distances[0].max()) ** 3 < len(piece):
        return None
    while len(distances) < _LANDMARKS:
        distances.append(measure(np.min(distances, axis=0).argmax()))
    return np.array(distances)


def _separators(graph: Graph, distances: Integers) -> np.ndarray:
    """In each piece, the line with the fewest nodes for the pairs that it parts; or the whole piece if none does."""
    count, piece = connected_components(graph, directed=False)
    sizes = np.bincount(piece)
    by_piece, totals = np.argsort(piece, kind="stable"), np.cumsum(sizes)
    node, neighbour = graph.nonzero()
    best, cut = np.full(count, np.inf), np.ones(len(piece), bool)
    for distance in distances:
        # Number the lines of all pieces in one sequence.
        nearest, farthest = (end.reduceat(distance[by_piece], totals - sizes) for end in (np.minimum, np.maximum))
        spans = farthest - nearest + 1
        first_line, owner = np.cumsum(spans) - spans, np.repeat(np.arange(count), spans)
        line = (first_line - nearest)[piece] + distance
        leads_on = np.zeros(len(piece), bool)
        leads_on[node[distance[neighbour] > distance[node]]] = True
        lengths = np.bincount(line[leads_on], minlength=len(owner))
        beyond = totals[owner] - np.cumsum(np.bincount(line))
        pairs = beyond * (sizes[owner] - beyond - lengths)
        costs = np.divide(lengths, pairs, out=np.full(len(owner), np.inf), where=pairs > 0)
        least = np.minimum.reduceat(costs, first_line)
        cheapest = np.flatnonzero(costs == least[owner])
        chosen = cheapest[np.searchsorted(cheapest, first_line)]
        cut = np.where((least < best)[piece], (line == chosen[piece]) & leads_on, cut)
        best = np.minimum(best, least)
    return cut
