"""What an order of elimination costs, found from its tree in time that follows the edges and not the fill."""

from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Integers = NDArray[np.intp]
Graph: TypeAlias = scipy.sparse.csr_array


class Elimination(NamedTuple):
    """An order in which each subtree stands together, with a column's longest child just before it."""

    nodes: Integers
    """The node of each column."""
    parents: Integers
    """Each column's first row below the diagonal, or the number of columns if it has none."""
    counts: Integers
    """Each column's number of rows below the diagonal."""

    @property
    def entries(self) -> int:
        return int(self.counts.sum())

    @property
    def multiply_adds(self) -> float:
        return float(self.counts @ (self.counts + 1.0)) / 2


def eliminate(graph: Graph, interior: Integers, outputs: Integers) -> Elimination:
    """Eliminate `interior` from a symmetric `graph` in that order, or one with the same fill. `outputs` stay."""
    nodes, size = np.concatenate([interior, outputs]), len(interior)
    earlier = scipy.sparse.tril(graph[nodes][:, interior], -1, format="csr")
    parents = _parents(earlier, size)
    place, sizes = _postorder(parents, np.arange(size))
    earlier = scipy.sparse.csr_array((earlier.data, place[earlier.indices], earlier.indptr), earlier.shape)
    earlier.sort_indices()
    counts = _counts(earlier, place, parents, sizes)
    place, _ = _postorder(parents, np.argsort(counts, kind="stable"))
    order = np.argsort(place[:size])
    return Elimination(interior[order], place[parents[order]], counts[order])


def _parents(earlier: Graph, size: int) -> Integers:
    """Liu's method: a row adopts the present root of each earlier neighbour, and shortens the paths to it."""
    parents, ancestors = [size] * size, [size] * size
    starts, neighbours = earlier.indptr.tolist(), earlier.indices.tolist()
    for row in range(size):
        for node in neighbours[starts[row] : starts[row + 1]]:
            while (above := ancestors[node]) < row:
                ancestors[node], node = row, above
            if above == size:
                parents[node] = ancestors[node] = row
    return np.array(parents, np.intp)


def _postorder(parents: Integers, siblings_order: Integers) -> tuple[Integers, Integers]:
    """Each column's place, then the root's; and the size of each subtree."""
    above, sizes = parents.tolist(), [1] * (len(parents) + 1)
    for column, parent in enumerate(above):
        sizes[parent] += sizes[column]
    taken, starts = [0] * len(sizes), [0] * len(sizes)
    for column in siblings_order.tolist():
        starts[column] = taken[above[column]]
        taken[above[column]] += sizes[column]
    for column in reversed(range(len(above))):
        starts[column] += starts[above[column]]
    return np.array(starts) + sizes - 1, np.array(sizes[:-1], np.intp)


def _counts(earlier: Graph, place: Integers, parents: Integers, sizes: Integers) -> Integers:
    """The method of Gilbert, Ng and Peyton. The columns of `earlier` are in postorder, and its rows are not.

    A row has entries on the paths from its neighbours up to itself. Mark each neighbour +1, and −1 where its path
    meets the next one's or ends. The marks in a column's subtree then add up to its count.
    """
    size, neighbours = len(parents), earlier.indices
    rows = np.repeat(np.arange(earlier.shape[0]), np.diff(earlier.indptr))
    ends = place[np.minimum(rows, size)]
    paired = np.flatnonzero(rows[:-1] == rows[1:])
    # In postorder, two columns meet at the highest parent of those from the first to just before the second.
    first, second, highest = neighbours[paired], neighbours[paired + 1], np.empty(size, np.intp)
    highest[place[:size]] = place[parents]
    powers = np.log2(second - first).astype(np.int8)
    for power in range(powers.max(initial=-1) + 1):
        chosen, span = np.flatnonzero(powers == power), 1 << power
        ends[paired[chosen]] = np.maximum(highest[first[chosen]], highest[second[chosen] - span])
        highest = np.maximum(highest[:-span], highest[span:])
    marks = np.bincount(neighbours, minlength=size + 1) - np.bincount(ends, minlength=size + 1)
    totals = np.concatenate([[0], np.cumsum(marks)])
    return totals[place[:size] + 1] - totals[place[:size] + 1 - sizes]
