"""Networks from edge lists and the usual graph formats."""

import io
import json
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy

from circuits.checks import is_marked, require_count
from circuits.devices.base import Element
from circuits.devices.resistor import RESISTOR
from circuits.exceptions import InputError, warn
from circuits.io.datasets import are_words
from circuits.io.files import as_path, read_bytes, read_text
from circuits.io.tables import WORKBOOKS, Note, Sheet, has_word, number, numeric_columns, read_table, rows_phrase, tidy
from circuits.network.graph import MAX_NODES, Difference, Network
from circuits.network.lattices import pick_terminals

_ENDS = (("source", "target"), ("from", "to"), ("first", "second"), ("src", "dst"), ("node1", "node2"))
_NOT_AN_END = r"(?i)weight|fixed|unnamed( 1|: 0)|(edge|link)?[\W_]?(id|index|no\.?|number|#)?"
# NetworkX's parser of edge lists loses the rows' order, and fails on the tuples and NumPy floats of its own writer.
_NODE = r"(\((?:[^()]|\([^()]*\))*\)|[^\s,;]+)"
_READERS: dict[str, Callable[[Path], Any]] = {
    ".graphml": lambda path: nx.read_graphml(io.BytesIO(read_bytes(path))),
    ".net": lambda path: nx.parse_pajek(read_text(path)),
    ".gexf": lambda path: nx.read_gexf(io.BytesIO(read_bytes(path))),
    ".gml": lambda path: nx.parse_gml(text := read_text(path), "label" if re.search(r"\slabel\s", text) else "id"),
    ".json": lambda path: nx.node_link_graph(json.loads(read_text(path).replace('"links":', '"edges":'))),
    ".adjlist": lambda path: nx.parse_adjlist(filter(None, read_text(path).split("\n"))),
    ".mtx": lambda path: scipy.io.mmread(io.BytesIO(read_bytes(path))),
}


def read_network(
    path: str | Path,
    *,
    sources: Sequence[Hashable] | int,
    outputs: Sequence[Hashable | Difference] | int,
    constants: Mapping[Any, float] | Sequence[float] = (),
    element: Element = RESISTOR,
    seed: int = 0,
    header: bool | None = None,
    simplify: bool = False,
    note: Note = warn,
) -> Network:
    """The graph at `path`, with `element` on every edge. Nodes and edges keep the file's order, and labels are text.

    `sources` and `outputs` are labels, and `constants` maps labels to volts. Given as counts, or as volts alone, they
    are drawn from `seed`. `simplify` drops loops and repeated edges. `header` and `note` are as in `read_table`.
    """
    path = as_path(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    graph = _read_graph(path, suffix, note) if suffix in _READERS else nx.Graph()
    table = _graph_table(path, graph) if suffix in _READERS else _edge_table(path, header, note)
    columns = _end_columns(table)
    if unused := [name for name in table.columns if name not in columns and name.casefold() != "fixed"]:
        note(f"{path.name}: edges join {columns[0]!r} and {columns[1]!r}. Not used: {str(unused[:12])[1:-1]}.")
    ends = table.cells[columns].to_numpy() if graph else np.column_stack([table.text(name) for name in columns])
    codes, spellings = pd.factorize(np.concatenate([np.array([*map(str, graph)], object), ends.ravel()]))
    merged, labels = pd.factorize(spellings if graph else np.array([*map(_label, spellings)], object))
    edges = merged[codes[len(graph) :]].reshape(-1, 2)
    index = {label.casefold(): node for node, label in enumerate(labels)}
    if not graph and are_words(twins := [label for label in labels if labels[index[label.casefold()]] != label]):
        raise InputError(f"{path}: {len(twins)} of the nodes, such as {twins[0]!r}, differ from others in letter case.")
    is_loop, keeps_parallel = edges[:, 0] == edges[:, 1], type(graph) is nx.MultiGraph and not simplify
    is_repeat = pd.Series(np.sort(edges) @ [len(labels), 1]).duplicated().to_numpy() & ~is_loop & (not keeps_parallel)
    kinds = {"a node joined to itself": is_loop, "a duplicate edge, in either direction,": is_repeat}
    faults = [f"{kind} in {rows_phrase(table.cells.index[at])}" for kind, at in kinds.items() if at.any()]
    if faults and not simplify:
        raise InputError(f"{path} has {', and '.join(faults)}. To drop them, pass simplify=True (--simplify).")
    for fault in faults:
        note(f"{path.name}: dropped {fault}.")
    marks = table.cells[table.column("fixed")].map(is_marked) if "fixed" in table else pd.Series([False] * len(table))
    table.refuse("fixed", marks.isna().to_numpy(), "must be 1 or 0, true or false")
    index |= {label: node for node, label in enumerate(labels)}

    def node(terminal: Any) -> Any:
        if isinstance(terminal, Difference):
            return Difference(node(terminal.plus), node(terminal.minus))
        for label in (text := str(terminal), _label(text), _label(text).casefold().replace(", ", ",")):
            if label in index:
                return index[label]
        raise InputError(f"{path} has no node {text!r}. Its nodes begin {list(labels[:5])}.")

    held = {node(label): volts for label, volts in constants.items()} if isinstance(constants, Mapping) else constants
    driven, read = ([*map(node, given)] if np.iterable(given) else given for given in (sources, outputs))
    terminals, kept = pick_terminals(len(labels), driven, read, held, seed), ~(is_loop | is_repeat)
    edges, fixed = edges[kept], tuple(np.flatnonzero(marks[kept]).tolist())
    return Network(node_count=len(labels), edges=edges, element=element, labels=(*labels,), fixed=fixed, **terminals)


def _read_graph(path: Path, suffix: str, note: Note) -> nx.Graph:
    try:
        if isinstance(graph := _READERS[suffix](path), nx.Graph):
            return graph
        require_count("The number of nodes", graph.shape[0], 2, MAX_NODES)
        note(f"{path.name}: nodes count from 0, and each entry off the diagonal is an edge.")
        return nx.from_scipy_sparse_array(scipy.sparse.triu(abs(graph) + abs(graph.T), 1, "csr"))
    except Exception as error:  # A damaged file fails anywhere in the libraries' parsers, with any type.
        raise InputError(f"{path} cannot be read as a graph in the {suffix} format: {error}") from error


def _graph_table(path: Path, graph: nx.Graph) -> Sheet:
    rows = [data | {"source": str(first), "target": str(second)} for first, second, data in graph.edges(data=True)]
    require_count(f"The number of edges in {path}", len(rows), 1)
    return Sheet(path, pd.DataFrame(rows, range(1, len(rows) + 1)).fillna("").map(str))


def _edge_table(path: Path, header: bool | None, note: Note) -> Sheet:
    text = "" if path.suffix.lower() in WORKBOOKS else read_text(path)
    if not re.match(r"(#.*\n|\n)*(\(.*\)[ ,;\t]\(|[^#\n].*[ ,;\t]\{.*\} *(\n|$))", text):
        return read_table(path, header=header, note=note, judge=_judge_edges)
    lines = pd.Series({row: line for row, line in enumerate(text.split("\n"), 1) if line.strip() and line[0] != "#"})
    parts = lines.str.extract(rf"^{_NODE}[ ,;\t]{_NODE}(?:[ ,;\t](\{{.*\}}|\S+))? *$").fillna("")
    if len(wrong := lines.index[parts[0] == ""]):
        raise InputError(f"{path}, {rows_phrase(wrong)}: not two nodes. For names with spaces, save it as GraphML.")
    keys = dict.fromkeys(re.findall(r"'(\w+)': ", "".join(pd.unique(parts[2]))), "")
    fixed = parts[2].str.extract(r"'fixed': (?:np\.(?:\w+\()?)?'?([^,_')}]*)")[0].fillna("") if "fixed" in keys else ""
    return Sheet(path, pd.DataFrame(keys | {"source": parts[0], "target": parts[1], "fixed": fixed}))


def _judge_edges(first: list[str], rest: np.ndarray) -> tuple[bool, bool]:
    is_named = any({*pair} <= {*map(str.casefold, first)} for pair in _ENDS) or (not first[0] and len(first) > 2)
    later = {*map(_label, pd.unique(rest[:, :2].ravel()))}
    # As an edge, a row of words that never come again would be cut off from the rest.
    is_apart = bool(later) and not any(_label(cell) in later or number(cell) >= 0 for cell in first[:2])
    if is_named or is_apart or has_word(first[2:], numeric_columns(rest[:, 2:])):
        return True, True
    # A count of the nodes and edges, or pandas' names 0 and 1, could be an edge as well.
    return {*first[:2]} == {str(len(later)), str(len(rest))}, str(len(rest)) not in first and first[:2] != ["0", "1"]


def _end_columns(table: Sheet) -> list[str]:
    if len(table.columns) < 2:
        raise InputError(f"{table.path} has one column, but an edge list needs two, one for each end of an edge.")
    if pair := next((pair for pair in _ENDS if all(name in table for name in pair)), None):
        return [*map(table.column, pair)]
    if len(table) + 1 >= len(table.columns) >= len(table) > 5:
        raise InputError(f"{table.path} looks like an adjacency matrix. Save it as an edge list, or as a .mtx file.")
    likely = [name for name in table.columns if not re.fullmatch(_NOT_AN_END, name)]
    if len(likely) > 2:
        first, second, third = ({*table.cells[name]} for name in likely[:3])
        if len(second) == 1 and first & third and not min(second).isdigit():  # As in a -> b.
            del likely[1]
        elif len(first - second - third) == len(table) and second & third:  # R1, R2, … name the edges.
            del likely[0]
        elif len(first) == len(table) > len(second) and len(second & third) > len(second) / 2 > 1:
            raise InputError(f"{table.path}: column {likely[0]!r} may number the edges. Head their ends from and to.")
    return (likely if len(likely) > 1 else table.columns)[:2]


def _label(cell: str) -> str:
    """A spreadsheet may write node 7 as 7.0, and NumPy as 7.000e+00."""
    is_whole = (
        re.fullmatch(r"-?\d+([.,](00?|0{4,})|[.,\d]*[eE]\+\d\d)|[０-９]+", cell.strip()) and number(cell) % 1 == 0
    )
    return str(int(number(cell))) if is_whole else tidy(cell)
