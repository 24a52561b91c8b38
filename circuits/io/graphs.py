"""Networks from files that list one edge a row."""

import dataclasses
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from circuits.devices.base import Element
from circuits.devices.resistor import RESISTOR
from circuits.exceptions import InputError
from circuits.io.tables import Table, read_table, tidy
from circuits.network.graph import Difference, Network
from circuits.network.lattices import pick_terminals

_END_NAMES = (("source", "target"), ("from", "to"), ("first", "second"))
_NOT_AN_END = r"(?i)weight|fixed|(edge|link)?[\W_]?(id|index|no\.?|number|#)?"
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


def read_network(
    path: str | Path,
    *,
    sources: Sequence[Hashable] | int,
    outputs: Sequence[Hashable | Difference] | int,
    constants: Mapping[Any, float] | Sequence[float] = (),
    element: Element = RESISTOR,
    seed: int = 0,
    note: Callable[[str], object] | None = None,
) -> Network:
    """Edges take the order of the rows, and nodes the order in which they first appear. Labels are text.

    The ends are the first two columns, unless a header names them source and target, from and to, or first and
    second. Columns headed `id`, `edge` or `weight` are passed over, and `fixed` marks edges that do not learn. `note`
    is told which columns are ignored. Terminals are named by their labels, or counted, and then drawn at random.
    """
    table = _edge_table(Path(path))
    columns = _end_columns(table)
    if note and (unused := [name for name in table.columns if name not in columns and name.casefold() != "fixed"]):
        note(
            f"{path}: edges join columns {columns[0]!r} and {columns[1]!r}. Not used: {', '.join(map(repr, unused))}. "
            "Weights do not set the initial gates."
        )
    codes, spellings = pd.factorize(np.column_stack([table.text(name) for name in columns]).ravel())
    merged, labels = pd.factorize(np.array([_label(each) for each in spellings], object))
    edges = merged[codes].reshape(-1, 2)
    _check_edges(table, edges, labels.tolist())
    index = {label.casefold(): number for number, label in enumerate(labels)}

    def node(terminal: Any) -> Any:
        if isinstance(terminal, Difference):
            return Difference(node(terminal.plus), node(terminal.minus))
        if (label := _label(str(terminal))).casefold() not in index:
            raise InputError(f"{path} has no node {label!r}. Its nodes begin {list(labels[:5])}.")
        return index[label.casefold()]

    def nodes(terminals: Any) -> Any:
        return [node(terminal) for terminal in terminals] if np.iterable(terminals) else terminals

    held = dict(zip(nodes(constants), constants.values(), strict=True)) if isinstance(constants, Mapping) else constants
    return Network(
        node_count=len(labels),
        edges=edges,
        element=element,
        labels=tuple(labels),
        fixed=_fixed_edges(table),
        **pick_terminals(len(labels), nodes(sources), nodes(outputs), held, seed),
    )


def _end_columns(table: Table) -> list[str]:
    for pair in _END_NAMES:
        if all(name in table for name in pair):
            return [table.column(name) for name in pair]
    likely = [name for name in table.columns if not re.fullmatch(_NOT_AN_END, name)]
    return (likely if len(likely) > 1 else table.columns)[:2]


def _label(cell: str) -> str:
    """A spreadsheet may write node 7 as 7.0."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", tidy(cell))


def _edge_table(path: Path) -> Table:
    table = read_table(path, header=False)
    if len(table.columns) < 2:
        raise InputError(f"{path} has one column, but an edge list needs two, one for each end of an edge.")
    above = [[tidy(cell) for cell in row] for row in table.above if "".join(row).strip()]
    if above and len(above[-1]) == len(table.columns) > 2 and not above[-1][0] and all(above[-1][1:]):
        # A header over an unnamed column of row numbers, as pandas and R write it.
        return dataclasses.replace(table, cells=table.cells.iloc[:, 1:].set_axis(above[-1][1:], axis=1), above=[])
    top, rest = [tidy(cell) for cell in table.cells.iloc[0]], table.cells.iloc[1:]
    later = {_label(cell) for cell in pd.unique(rest.iloc[:, :2].to_numpy().ravel())}
    for number, row in enumerate(table.above, start=1):
        if len(row) > 1 and not all(row[:2]) and _label("".join(row[:2])) in later:
            raise InputError(f"{path}, row {number}: one end of the edge is empty. Fill it in, or delete the row.")
    is_named = any({*pair} <= {name.casefold() for name in top} for pair in _END_NAMES)
    # As an edge, a row of words that never come again would be cut off from the rest.
    is_apart = later and not any(label in later or label.isdigit() for label in map(_label, top[:2]))
    if not (is_named or is_apart):
        return table
    if rest.empty:
        raise InputError(f"{path} has a header, but no edges.")
    names = [name if name and name not in top[:place] else f"column {place + 1}" for place, name in enumerate(top)]
    return dataclasses.replace(table, cells=rest.set_axis(names, axis=1))


def _check_edges(table: Table, edges: np.ndarray, labels: list[str]) -> None:
    rows = table.cells.index
    if len(loops := np.flatnonzero(edges[:, 0] == edges[:, 1])):
        label = labels[edges[loops[0], 0]]
        raise InputError(f"{table.path}, row {rows[loops[0]]}: node {label!r} is joined to itself. Delete the row.")
    pairs = pd.Series(np.sort(edges) @ [len(labels), 1])
    if len(again := np.flatnonzero(pairs.duplicated())):
        first, second = (labels[node] for node in edges[again[0]])
        raise InputError(
            f"{table.path}, rows {rows[np.argmax(pairs == pairs[again[0]])]} and {rows[again[0]]}: the edge between "
            f"{first!r} and {second!r} is a duplicate. List each edge once, in either direction."
        )
    spelling: dict[str, str] = {}
    for label in labels:
        if (other := spelling.setdefault(label.casefold(), label)) != label:
            raise InputError(
                f"{table.path} names both {other!r} and {label!r}, which differ only in letter case. "
                "Spell them alike if they are one node, or rename one."
            )


def _fixed_edges(table: Table) -> tuple[int, ...]:
    if "fixed" not in table:
        return ()
    cells = table.cells[table.column("fixed")]
    marks = cells.map({cell: _TRUTH.get(_label(cell).casefold()) for cell in cells.unique()})
    if marks.isna().any():
        row = marks.isna().idxmax()
        raise InputError(f"{table.path}, row {row}: fixed is {cells[row]!r}, but must be 1 or 0, true or false.")
    return tuple(np.flatnonzero(marks).tolist())
