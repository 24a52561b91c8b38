"""The layout of a factor: found once for a topology, and shared by every run and by Cholesky and LU alike.

Nodes are renumbered as interior nodes in elimination order, then output nodes, then nodes of known voltage.
Neighbouring columns form a *panel*, stored row by row. There are two layouts:

- In *lanes*, an entry is a vector with a value for each run. A panel's columns have the same rows.
- In *rows*, there is one matrix, and each row of a panel is one vector. Zeros pad what its columns do not share.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numba
import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from numba_kernels.circuit.elimination import Elimination, Integers
from numba_kernels.circuit.ordering import choose_order
from numba_kernels.lanes import LANES

Indices = NDArray[np.uint32]

# Wider panels would leave more of the work outside the register-blocked update.
_PANEL_WIDTH = 16
# Beyond so many multiply-adds the factor outgrows the caches, and wider panels read it less often.
_LARGE, _LARGE_PANEL_WIDTH = 1e7, 24

# Columns of `Pattern.panels`, which ends with a row of totals.
FIRST_COLUMN, FIRST_ROW, FIRST_VALUE, FIRST_ENTRY, FIRST_UPDATE = range(5)


class Pattern(NamedTuple):
    panels: Indices
    rows: Indices
    """The node of each row of each panel, starting with its own columns."""
    entries: Indices
    """For each off-diagonal entry: its position in the factor, its edge, and which end of the edge is its column."""
    updates: Indices
    """For each contribution to a panel: its first value, its width, where its rows start and stop, and those of them
    that are columns of the panel: in lanes how many, and in rows a bit for each."""
    interior_panels: int
    interior: int
    unknowns: int


_TABLE = np.zeros((1, 1), np.uint32)
PATTERN_TYPE = numba.typeof(Pattern(_TABLE, _TABLE[0], _TABLE, _TABLE, 0, 0, 0))


@dataclass(frozen=True)
class Topology:
    elimination: Elimination
    rank: Integers
    """Each node's new number."""
    ends: Integers
    """The new numbers of each edge's ends."""
    unknowns: int

    @property
    def interior(self) -> int:
        return len(self.elimination.nodes)

    @cached_property
    def multiply_adds(self) -> float:
        return self.elimination.multiply_adds

    @cached_property
    def in_lanes(self) -> Pattern:
        return _lay_out(self, in_rows=False)

    @cached_property
    def in_rows(self) -> Pattern:
        return _lay_out(self, in_rows=True)


def analyse(node_count: int, ends: Integers, outputs: Integers, known: Integers) -> Topology:
    """Order the graph with edges `ends`, shape (edges, 2). Raises `TooMuchFillError`."""
    interior = np.setdiff1d(np.arange(node_count), np.concatenate([outputs, known]))
    pairs = tuple(ends.T.astype(np.int32))
    graph = scipy.sparse.coo_array((np.ones(len(ends)), pairs), shape=(node_count, node_count)).tocsr()
    elimination = choose_order(graph + graph.T, interior, outputs)
    rank = np.argsort(np.concatenate([elimination.nodes, outputs, known]))
    return Topology(elimination, rank, rank[ends], len(interior) + len(outputs))


def panel_parents(pattern: Pattern) -> Integers:
    """The panel of each panel's first row below its own columns, or the number of panels if it has none."""
    columns, rows = pattern.panels[:, FIRST_COLUMN], pattern.panels[:, FIRST_ROW]
    below = rows[:-1] + np.diff(columns)
    nodes = np.where(below < rows[1:], pattern.rows.take(below, mode="clip"), pattern.unknowns)
    return np.searchsorted(columns, nodes, "right") - 1


def panels_reached(pattern: Pattern, nodes: Indices) -> Indices:
    """The interior panels that currents into `nodes` pass on their way to the outputs."""
    parents, reached = panel_parents(pattern).tolist(), set()
    for panel in np.unique(np.searchsorted(pattern.panels[:, FIRST_COLUMN], nodes, "right") - 1).tolist():
        while panel < pattern.interior_panels and panel not in reached:
            reached.add(panel)
            panel = parents[panel]
    return np.array(sorted(reached), np.uint32)


def _panel_starts(elimination: Elimination, in_rows: bool) -> list[int]:
    """Panels grow leftwards, by children and siblings only: those have no row that their parent lacks."""
    parents, counts = elimination.parents.tolist(), [*elimination.counts.tolist(), 0]
    starts, last = [], len(parents) - 1
    widest = _LARGE_PANEL_WIDTH if elimination.multiply_adds > _LARGE else _PANEL_WIDTH
    for column in reversed(range(last)):
        parent, count = parents[column], counts[column]
        if in_rows:
            joins = last - column < LANES and (parent <= last or parent == parents[last])
        else:
            continues = parent == column + 1 and count == counts[parent] + 1
            # A layer's nodes are siblings. A few stored zeros turn their rank-one updates into one blocked product.
            alike = parent == parents[last] and count == counts[last] >= max(2 * _PANEL_WIDTH, counts[parent] // 2)
            joins = last - column < widest and (continues or alike)
        if not joins:
            starts.append(column + 1)
            last = column
    return [0, *reversed(starts)] if parents else []


def _panel_rows(first_column: Integers, interior: int, column: Integers, row: Integers) -> list[Integers]:
    """A panel has its columns' neighbours and its children's rows. Entries are given in order of `column`."""
    bounds, neighbours = np.searchsorted(column, first_column).tolist(), row.tolist()
    panel_of_column = np.repeat(np.arange(len(bounds) - 1), np.diff(first_column)).tolist()
    inherited: dict[int, set[int]] = {}
    found: list[NDArray[Any]] = []
    for panel, (start, stop) in enumerate(itertools.pairwise(first_column.tolist())):
        below = inherited.pop(panel, set())
        below.update(
            neighbours[bounds[panel] : bounds[panel + 1]] if start < interior else range(stop, first_column[-1])
        )
        below.difference_update(range(start, stop))
        ordered = sorted(below)
        found.append(np.array([*range(start, stop), *ordered], np.int32))
        if ordered and (siblings := inherited.setdefault(panel_of_column[ordered[0]], below)) is not below:
            siblings |= below
    return found


def _offsets(counts: Integers) -> Integers:
    return np.concatenate([[0], np.cumsum(counts)])


def _lay_out(topology: Topology, in_rows: bool) -> Pattern:
    ends, interior, unknowns = topology.ends, topology.interior, topology.unknowns
    interior_starts = _panel_starts(topology.elimination, in_rows)
    first_column = np.array([*interior_starts, *range(interior, unknowns, LANES if in_rows else unknowns), unknowns])
    widths, count = np.diff(first_column), len(first_column) - 1
    strides = np.full(count, LANES) if in_rows else widths

    edges = np.flatnonzero(ends.max(axis=1) < unknowns)
    edges = edges[np.argsort(ends[edges].min(axis=1), kind="stable")]
    (column, row), end = np.sort(ends[edges], axis=1).T, ends[edges].argmin(axis=1)
    panel_rows = _panel_rows(first_column, interior, column, row)
    heights = np.array([len(rows) for rows in panel_rows])
    rows, first_row, first_value = np.concatenate(panel_rows), _offsets(heights), _offsets(strides * heights)
    panel_of_column, panel_of_row = np.repeat(np.arange(count), widths), np.repeat(np.arange(count), heights)

    if in_rows:
        # A panel's square top is kept whole, so that a pivot's row can stand for its column.
        mirrored = np.flatnonzero(panel_of_column[column] == panel_of_column[row])
        original, mirror = np.array([column, row, edges, end]), np.array([row, column, edges, 1 - end])[:, mirrored]
        column, row, edges, end = np.insert(original, mirrored, mirror, axis=1)
    owner = panel_of_column[column]
    place = np.searchsorted(panel_of_row * unknowns + rows, owner * unknowns + row) - first_row[owner]
    entries = np.column_stack([first_value[owner] + place * strides[owner] + column - first_column[owner], edges, end])

    # Each run of a panel's rows that are columns of one later panel starts a contribution to it.
    receiver = panel_of_column[rows]
    starts = np.flatnonzero(np.diff(panel_of_row * count + receiver, prepend=-1))
    columns = np.add.reduceat(1 << (rows - first_column[receiver]) if in_rows else np.ones_like(rows), starts)
    kept = np.flatnonzero((receiver[starts] != panel_of_row[starts]) & (panel_of_row[starts] < len(interior_starts)))
    kept = kept[np.argsort(receiver[starts[kept]], kind="stable")]
    starts, columns = starts[kept], columns[kept]
    giver, taker = panel_of_row[starts], receiver[starts]
    given = first_value[giver] + (starts - first_row[giver]) * strides[giver]
    updates = np.column_stack([given, widths[giver], starts, first_row[giver + 1], columns])

    first_entry, first_update = (_offsets(np.bincount(panels, minlength=count)) for panels in (owner, taker))
    panels = np.column_stack([first_column, first_row, first_value, first_entry, first_update])
    tables = (np.ascontiguousarray(table, np.uint32) for table in (panels, rows, entries, updates))
    return Pattern._make([*tables, len(interior_starts), interior, unknowns])
