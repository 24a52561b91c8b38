"""Symbolic analysis: done once for a topology, and shared by every run and by Cholesky and LU alike.

Nodes are renumbered as interior nodes in elimination order, then output nodes, then nodes of known voltage. Columns
with the same structure form a *panel*, stored row by row. The last panel is the dense block of the output nodes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pymetis
import scipy.sparse
import scipy.sparse.linalg
from numpy.typing import NDArray

Indices = NDArray[np.uint32]

# Wider panels would leave more of the work outside the register-blocked update.
_PANEL_WIDTH = 16
# Below this size nested dissection does not beat minimum degree.
_DISSECTION_NODES = 200
MAX_FACTOR_ENTRIES = 50_000_000

# Columns of `Pattern.panels`, which ends with a row of totals.
FIRST_COLUMN, FIRST_ROW, FIRST_VALUE, FIRST_ENTRY, FIRST_UPDATE = range(5)


class Pattern(NamedTuple):
    panels: Indices
    rows: Indices
    """The node of each row of each panel."""
    entries: Indices
    """For each off-diagonal entry: its position in the factor, its edge, and which end of the edge is its column."""
    updates: Indices
    """For each contribution to a panel: its first value, its width, its rows, how many of those are columns of the
    panel, and where their `places` start."""
    places: Indices
    """The row of the receiving panel that each contributing row lands in."""
    interior: int
    unknowns: int


@dataclass(frozen=True)
class Topology:
    pattern: Pattern
    rank: NDArray[np.intp]
    """Each node's new number."""
    factor_entries: int
    multiply_adds: int


class TooMuchFillError(ValueError):
    """The factor would have more than `MAX_FACTOR_ENTRIES` entries."""


def analyse(node_count: int, ends: NDArray[np.intp], outputs: NDArray[np.intp], known: NDArray[np.intp]) -> Topology:
    """Analyse the graph with edges `ends`, shape (edges, 2), under the cheaper of two elimination orders."""
    interior = np.setdiff1d(np.arange(node_count), np.concatenate([outputs, known]))
    graph = scipy.sparse.coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(node_count, node_count)).tocsr()
    graph = graph + graph.T
    # Hubs belong at the end of any order, and minimum degree takes quadratic time to find that out.
    is_hub = np.diff(graph.indptr)[interior] > 10 * np.sqrt(node_count)
    ordinary = interior[~is_hub]

    candidates = []
    for order in _orders(graph[ordinary][:, ordinary]):
        nodes = np.concatenate([ordinary[order], interior[is_hub], outputs])
        if (below := _column_structures(graph[nodes][:, nodes], len(interior))) is not None:
            candidates.append((sum(len(rows) * (len(rows) + 1) // 2 for rows in below), nodes, below))
    if not candidates:
        raise TooMuchFillError
    multiply_adds, nodes, below = min(candidates, key=lambda candidate: candidate[0])

    order = np.concatenate([_postorder(below), np.arange(len(interior), len(nodes))])
    moved = np.argsort(order)
    structures = [np.sort(moved[below[column]]) for column in order[: len(interior)]]
    rank = np.argsort(np.concatenate([nodes[order], known]))
    pattern = _lay_out(_join_siblings(structures), len(nodes), rank[ends])
    return Topology(pattern, rank, int(pattern.panels[-1, FIRST_VALUE]), multiply_adds)


def _orders(graph: scipy.sparse.csr_array) -> list[NDArray[np.intp]]:
    size = graph.shape[0]
    if graph.nnz == 0:
        return [np.arange(size)]
    # SciPy offers minimum degree only through a factorisation; this one drops all its fill and costs nothing.
    matrix = (graph + scipy.sparse.diags_array(2 * graph.sum(axis=0) + 1)).tocsc()
    options = {"SymmetricMode": True}
    factor = scipy.sparse.linalg.spilu(matrix, drop_tol=1, fill_factor=1, permc_spec="MMD_AT_PLUS_A", options=options)
    orders = [np.argsort(factor.perm_c)]
    if size >= _DISSECTION_NODES:
        adjacency = pymetis.CSRAdjacency(graph.indptr, graph.indices)
        orders.append(np.array(pymetis.nested_dissection(adjacency, options=pymetis.Options(nseps=5))[0]))
    return orders


def _column_structures(graph: scipy.sparse.csr_array, interior: int) -> list[NDArray[np.int32]] | None:
    """The rows below the diagonal in each interior column of the factor, or None if they are too many."""
    later = scipy.sparse.triu(graph, 1, format="csr")
    starts, neighbours = later.indptr.tolist(), later.indices.tolist()
    inherited: dict[int, set[int]] = {}
    below, total = [], 0
    for column in range(interior):
        rows = inherited.pop(column, set())
        rows.discard(column)
        rows.update(neighbours[starts[column] : starts[column + 1]])
        below.append(np.fromiter(rows, np.int32, len(rows)))
        total += len(rows)
        if total > MAX_FACTOR_ENTRIES:
            return None
        if rows and (siblings := inherited.setdefault(min(rows), rows)) is not rows:
            siblings |= rows
    return below


def _postorder(below: list[NDArray[np.int32]]) -> NDArray[np.intp]:
    """An equivalent order that keeps each subtree together, with a column's longest child just before it."""
    root = len(below)
    children: list[list[int]] = [[] for _ in range(root + 1)]
    for column in sorted(range(root), key=lambda column: len(below[column])):
        children[below[column].min(initial=root)].append(column)
    backwards, stack = [], children[root]
    while stack:
        backwards.append(stack.pop())
        stack += children[backwards[-1]]
    return np.array(backwards[::-1], dtype=np.intp)


def _join_siblings(below: list[NDArray[np.intp]]) -> list[NDArray[np.intp]]:
    """Pad runs of columns that have the same rows, as a layer's nodes do, so that they share a panel.

    A few stored zeros turn their many rank-one updates into one blocked product.
    """
    padded = list(below)
    for column in reversed(range(len(below) - 1)):
        rows, later = below[column], padded[column + 1]
        has_room = len(rows) >= 2 * _PANEL_WIDTH and len(later) - len(rows) < _PANEL_WIDTH - 1
        if has_room and np.array_equal(rows, below[column + 1]):
            padded[column] = np.concatenate([[column + 1], later])
    return padded


def _panel_starts(below: list[NDArray[np.intp]], unknowns: int) -> NDArray[np.intp]:
    starts: list[int] = []
    for column, rows in enumerate(below):
        continues = column > 0 and len(below[column - 1]) == len(rows) + 1 and below[column - 1][0] == column
        if not continues or column - starts[-1] == _PANEL_WIDTH:
            starts.append(column)
    return np.array([*starts, len(below), unknowns])


def _offsets(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.concatenate([[0], np.cumsum(counts)])


def _lay_out(below: list[NDArray[np.intp]], unknowns: int, ends: NDArray[np.intp]) -> Pattern:
    first_column = _panel_starts(below, unknowns)
    widths, count = np.diff(first_column), len(first_column) - 1
    panel_rows = [np.concatenate([[start], below[start]]) for start in first_column[:-2]]
    panel_rows.append(np.arange(len(below), unknowns))
    heights = np.array([len(rows) for rows in panel_rows])
    rows, first_row, first_value = np.concatenate(panel_rows), _offsets(heights), _offsets(widths * heights)
    panel_of_column, panel_of_row = np.repeat(np.arange(count), widths), np.repeat(np.arange(count), heights)
    sorted_keys = panel_of_row * unknowns + rows

    def place(panels: NDArray[np.intp], nodes: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.searchsorted(sorted_keys, panels * unknowns + nodes) - first_row[panels]

    edges = np.flatnonzero(ends.max(axis=1) < unknowns)
    edges = edges[np.argsort(ends[edges].min(axis=1), kind="stable")]
    column, row = np.sort(ends[edges], axis=1).T
    owner = panel_of_column[column]
    position = first_value[owner] + place(owner, row) * widths[owner] + column - first_column[owner]
    entries = np.column_stack([position, edges, ends[edges].argmin(axis=1)])

    # Each run of a panel's rows that are columns of one later panel starts a contribution to it.
    receiver = panel_of_column[rows]
    _, starts, columns = np.unique(panel_of_row * count + receiver, return_index=True, return_counts=True)
    kept = np.flatnonzero(receiver[starts] != panel_of_row[starts])
    kept = kept[np.argsort(receiver[starts[kept]], kind="stable")]
    starts, columns = starts[kept], columns[kept]
    giver, taker = panel_of_row[starts], receiver[starts]
    lengths = first_row[giver + 1] - starts
    first_place = _offsets(lengths)
    given_rows = rows[np.arange(first_place[-1]) + np.repeat(starts - first_place[:-1], lengths)]
    given_values = first_value[giver] + (starts - first_row[giver]) * widths[giver]
    updates = np.column_stack([given_values, widths[giver], lengths, columns, first_place[:-1]])

    first_entry, first_update = (_offsets(np.bincount(panels, minlength=count)) for panels in (owner, taker))
    panels = np.column_stack([first_column, first_row, first_value, first_entry, first_update])
    tables = (panels, rows, entries, updates, place(np.repeat(taker, lengths), given_rows))
    return Pattern._make([*(np.ascontiguousarray(table, np.uint32) for table in tables), len(below), unknowns])
