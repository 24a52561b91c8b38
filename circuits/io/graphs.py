"""Networks from edge lists, adjacency matrices and the usual graph formats."""

import io
import json
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from circuits.checks import is_marked, require_count
from circuits.devices.base import Element
from circuits.devices.resistor import RESISTOR
from circuits.exceptions import InputError, warn
from circuits.io.cells import WORKBOOKS, number, read_bytes, read_text
from circuits.io.datasets import are_words, case_twins
from circuits.io.headers import has_word, numeric_columns
from circuits.io.tables import Sheet, read_sheet, rows_phrase, tidy
from circuits.network.graph import MAX_NODES, Difference, Network
from circuits.network.lattices import pick_terminals

_ENDS = (("source", "target"), ("from", "to"), ("first", "second"), ("src", "dst"), ("node1", "node2"), ("u", "v"))
_NOT_AN_END = r"(?i)weight|fixed|unnamed: 0|(edge|link)?[\W_]?(id|index|no\.?|number|#)?"
# NetworkX's own parser loses the order of the rows, and fails on the tuples and NumPy floats that its writer writes.
_NODE = r"(\((?:[^()\n]|\([^()\n]*\))*\)|[^\s,;]+)"
_NETWORKX_EDGE = re.compile(rf"{_NODE}[ ,;\t]{_NODE}(?:[ ,;\t](\{{.*\}}|\S+))? *")
_FORMATS: dict[str, Callable[[Path], Any]] = {
    ".graphml": lambda path: nx.read_graphml(io.BytesIO(read_bytes(path))),
    ".gexf": lambda path: nx.read_gexf(io.BytesIO(read_bytes(path))),
    ".gml": lambda path: nx.parse_gml(text := read_text(path), "label" if re.search(r"\slabel\s", text) else "id"),
    ".json": lambda path: nx.node_link_graph(
        data := json.loads(read_text(path)), edges="links" if "links" in data else "edges"
    ),
    ".adjlist": lambda path: nx.parse_adjlist(filter(None, read_text(path).split("\n"))),
    ".net": lambda path: nx.parse_pajek(read_text(path)),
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
    note: Callable[[str], object] = warn,
) -> Network:
    """The graph at `path`, with `element` on every edge. Nodes and edges keep the file's order, and labels are text.

    `sources` and `outputs` are labels, and `constants` maps labels to volts. Given as counts, or as volts alone, their
    nodes are drawn from `seed`. `simplify` drops loops and repeated edges, which are otherwise refused. `header` and
    `note` are as in `read_table`.
    """
    notes: list[str] = []
    table, listed, is_multigraph = _read_edges(Path(path), header, notes)
    columns = _end_columns(table)
    if unused := [name for name in table.columns if name not in columns and name.casefold() != "fixed"]:
        notes.append(
            f"Edges join {columns[0]!r} and {columns[1]!r}. Not used: {', '.join(map(repr, unused[:12]))}. "
            "Weights do not set the initial gates, and only a column named fixed stops an edge from learning."
        )
    ends = table.cells[columns].to_numpy() if listed else np.column_stack([table.text(name) for name in columns])
    codes, spellings = pd.factorize(np.concatenate([np.array(listed, object), ends.ravel()]))
    merged, labels = pd.factorize(spellings if listed else np.array([_label(each) for each in spellings], object))
    edges = merged[codes[len(listed) :]].reshape(-1, 2)
    if twins := case_twins(labels):
        alike = f"{' and '.join(map(repr, twins[0]))} differ only in letter case (such groups: {len(twins):,})"
        if are_words(twins) and not listed:
            raise InputError(f"{path}: the nodes {alike}. Spell them alike if they are one node, or rename one.")
        notes.append(f"The nodes {alike}, and are kept apart.")
    loops = edges[:, 0] == edges[:, 1]
    repeats = (
        pd.Series(np.sort(edges) @ [len(labels), 1]).duplicated().to_numpy() & ~loops & (simplify or not is_multigraph)
    )
    faults = [
        f"{what} in {rows_phrase(table.cells.index[wrong])}, such as {' to '.join(map(repr, labels[edges[wrong][0]]))}"
        for what, wrong in (("a node joined to itself", loops), ("a duplicate edge, in either direction,", repeats))
        if wrong.any()
    ]
    if faults and not simplify:
        raise InputError(f"{path} has {'; and '.join(faults)}. To drop them, pass simplify=True (--simplify).")
    for each in [*notes, *(f"Dropped: {fault}." for fault in faults)]:
        note(f"{path}: {each}")
    kept = ~(loops | repeats)
    marks = table.cells[table.column("fixed")] if "fixed" in table else pd.Series("", table.cells.index)
    fixed = marks.map({cell: is_marked(cell) for cell in marks.unique()})
    table.refuse("fixed", fixed.isna().to_numpy(), "must be 1 or 0, true or false")
    index = {label.casefold(): node for node, label in enumerate(labels)} | {
        label: node for node, label in enumerate(labels)
    }

    def nodes(given: Any) -> Any:
        return [node(terminal) for terminal in given] if np.iterable(given) else given

    def node(terminal: Any) -> Any:
        if isinstance(terminal, Difference):
            return Difference(node(terminal.plus), node(terminal.minus))
        for label in (str(terminal), _label(str(terminal)), _label(str(terminal)).casefold().replace(", ", ",")):
            if label in index:
                return index[label]
        raise InputError(f"{path} has no node {str(terminal)!r}. Its nodes begin {list(labels[:5])}.")

    held = dict(zip(nodes(constants), constants.values(), strict=True)) if isinstance(constants, Mapping) else constants
    return Network(
        node_count=len(labels),
        edges=edges[kept],
        element=element,
        labels=tuple(labels),
        fixed=tuple(np.flatnonzero(fixed[kept]).tolist()),
        **pick_terminals(len(labels), nodes(sources), nodes(outputs), held, seed),
    )


def _read_edges(path: Path, header: bool | None, notes: list[str]) -> tuple[Sheet, list[str], bool]:
    """One edge a row; the nodes, if the file lists them; and whether it declares parallel edges."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _FORMATS:
        try:
            graph = _FORMATS[suffix](path)
        except InputError:
            raise
        except Exception as error:  # A damaged file fails anywhere in the libraries' parsers, with any type.
            raise InputError(
                f"{path} is not a graph in the {suffix} format ({type(error).__name__}: {error})."
            ) from error
        if not isinstance(graph, nx.Graph):
            return _from_matrix(path, scipy.sparse.coo_array(graph), [], notes)
        cells = pd.DataFrame(
            [data | {"source": str(a), "target": str(b)} for a, b, data in graph.edges(data=True)]
            or {"source": [], "target": []}
        )
        cells = cells.astype(object).fillna("").map(str).set_axis(cells.index + 1)
        return Sheet(path, cells), list(map(str, graph)), graph.is_multigraph() and not graph.is_directed()
    lines = [] if suffix in WORKBOOKS else read_text(path).split("\n")
    top = next((line for line in lines if line.strip() and line[0] != "#"), "")
    if re.match(r"\(.*\)[ ,;\t]\(|.*[ ,;\t]\{.*\} *$", top):
        found = {
            row: _NETWORKX_EDGE.fullmatch(line) for row, line in enumerate(lines, 1) if line.strip() and line[0] != "#"
        }
        if wrong := [row for row, match in found.items() if not match]:
            raise InputError(f"{path}, {rows_phrase(wrong)}: not two nodes. For names with spaces, save it as GraphML.")
        cells = pd.DataFrame(
            [match.groups("") for match in found.values() if match], [*found], ["source", "target", "data"], object
        )
        data = cells.pop("data")
        keys = dict.fromkeys(
            re.findall(r"'(\w+)': ", "".join(data)) or ["weight"] * any(each not in ("", "{}") for each in data)
        )
        cells[[key for key in keys if key not in cells]] = ""
        if "fixed" in keys:
            cells["fixed"] = data.str.extract(r"'fixed': (?:np\.(?:\w+\()?)?'?([^,_')}]*)")[0].fillna("")
        return Sheet(path, cells), [], False
    table = read_sheet(path, header, notes, _judge_edges)
    if len(table.columns) < 2:
        raise InputError(f"{path} has one column, but an edge list needs two, one for each end of an edge.")
    square = table.cells.drop(columns="Unnamed: 0", errors="ignore")
    if len(square) == square.shape[1] > 2 and not np.isnan(matrix := square.map(number).to_numpy()).any():
        is_matrix = len(square) > 5 or ((matrix == matrix.T).all() and not matrix.diagonal().any())
        if is_matrix:
            return _from_matrix(
                path, scipy.sparse.coo_array(matrix), [] if table.columns[0] == "1" else list(square), notes
            )
    return table, [], False


def _from_matrix(path: Path, matrix: Any, names: list[str], notes: list[str]) -> tuple[Sheet, list[str], bool]:
    require_count(f"The number of nodes in {path}", matrix.shape[0], 2, MAX_NODES)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{path} holds a matrix of shape {matrix.shape}, but an adjacency matrix is square.")
    notes.append(f"Each entry off the diagonal is an edge, whatever its value.{' Nodes count from 0.' * (not names)}")
    labels = np.array(names or list(map(str, range(matrix.shape[0]))), object)
    first, second = scipy.sparse.triu(abs(matrix) + abs(matrix.T), 1).nonzero()
    return (
        Sheet(path, pd.DataFrame({"source": labels[first], "target": labels[second]}, dtype=object)),
        list(labels),
        False,
    )


def _judge_edges(first: list[str], rest: np.ndarray) -> tuple[bool, bool]:
    if has_word(first, numeric_columns(rest)) or any({*pair} <= {*map(str.casefold, first)} for pair in _ENDS):
        return True, True
    if not first[0] and len(first) > 2:
        return True, True
    later = {_label(cell) for cell in pd.unique(rest[:, :2].ravel())}
    if first == list(map(str, range(len(first)))):  # pandas' default names, or a likely first edge.
        return len(first) == len(rest) > 3, False
    is_count = all(map(str.isdecimal, first[:2])) and {*map(int, first[:2])} == {len(later), len(rest)}
    # As an edge, a row of words that never come again would be cut off from the rest.
    is_apart = bool(later) and not any(_label(cell) in later or cell.isdigit() for cell in first[:2])
    return is_count or is_apart, not is_count and (is_apart or str(len(rest)) not in first[:2])


def _end_columns(table: Sheet) -> list[str]:
    for pair in _ENDS:
        if all(name in table for name in pair):
            return [table.column(name) for name in pair]
    likely = [name for name in table.columns if not re.fullmatch(_NOT_AN_END, name)]
    if len(likely) > 2:
        names, first, second = (set(table.cells[name]) for name in likely[:3])
        if len(names) == len(table) and not names & (first | second) and first & second:  # R1, R2, … name the edges.
            return likely[1:3]
    return (likely if len(likely) > 1 else table.columns)[:2]


def _label(cell: str) -> str:
    """A spreadsheet may write node 7 as 7.0, and NumPy as 7.000e+00."""
    is_float = "0" in cell and re.fullmatch(r"-?\d+[.,](00?|0{4,}|\d+e\+\d\d)", cell.strip()) and number(cell) % 1 == 0
    return str(int(number(cell))) if is_float else tidy(cell)
