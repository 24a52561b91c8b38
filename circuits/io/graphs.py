"""Networks from edge lists and the usual graph formats."""

import io
import json
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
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
from circuits.io.cells import rows_phrase
from circuits.io.edge_lists import end_columns, node_label, number_nodes, read_edge_list
from circuits.io.files import as_path, read_bytes, read_text
from circuits.io.layout import Note
from circuits.io.tables import Sheet
from circuits.network.graph import MAX_NODES, Difference, Network
from circuits.network.lattices import pick_terminals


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
    graph = _read_graph(path, suffix, note) if suffix in _READERS else None
    table = read_edge_list(path, header, note) if graph is None else _edge_table(path, graph)
    ends = end_columns(table, note)
    if graph is None:
        labels, edges = number_nodes(table, ends, note)
    else:
        labels = list(map(str, graph))
        edges = table.cells[ends].to_numpy(int)
    kept = _plain_edges(table, edges, simplify, note, keeps_parallel=type(graph) is nx.MultiGraph and not simplify)
    fixed = tuple(np.flatnonzero(_are_fixed(table)[kept]).tolist())

    node = _node_finder(path, labels)
    if isinstance(constants, Mapping):
        constants = {node(label): volts for label, volts in constants.items()}
    driven, read = (list(map(node, given)) if np.iterable(given) else given for given in (sources, outputs))
    terminals = pick_terminals(len(labels), driven, read, constants, seed)
    return Network(
        node_count=len(labels), edges=edges[kept], element=element, labels=tuple(labels), fixed=fixed, **terminals
    )


def _read_gml(path: Path) -> nx.Graph:
    text = read_text(path)
    return nx.parse_gml(text, label="label" if re.search(r"\slabel\s", text) else "id")


def _read_node_link(path: Path) -> nx.Graph:
    data = json.loads(read_text(path))
    if not isinstance(data, dict) or "nodes" not in data or data.keys().isdisjoint({"links", "edges"}):
        raise ValueError('it needs "nodes", and "edges" or "links", as node_link_data gives them')
    # A file that does not say that it is a multigraph is read as directed, so that its repeated edges are counted.
    return nx.node_link_graph(data, directed="multigraph" not in data, edges="links" if "links" in data else "edges")


def _read_adjacency_list(path: Path) -> nx.Graph:
    lines = [line for line in read_text(path).split("\n") if line.partition("#")[0].strip()]
    graph = nx.parse_adjlist(lines)
    if len(graph) != len(lines):
        raise ValueError(f"{len(graph)} nodes have {len(lines)} lines. Give each node one, and no name a space")
    return graph


def _read_matrix(path: Path) -> nx.Graph:
    matrix = scipy.io.mmread(io.BytesIO(read_bytes(path)))
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"its shape {matrix.shape} is not square")
    require_count("The number of nodes", matrix.shape[0], 2, MAX_NODES)
    return nx.from_scipy_sparse_array(scipy.sparse.triu(abs(matrix) + abs(matrix.T), 1, "csr"))


_READERS: dict[str, Callable[[Path], nx.Graph]] = {
    ".graphml": lambda path: nx.read_graphml(io.BytesIO(read_bytes(path))),
    ".gexf": lambda path: nx.read_gexf(io.BytesIO(read_bytes(path))),
    ".net": lambda path: nx.parse_pajek(read_text(path)),
    ".gml": _read_gml,
    ".json": _read_node_link,
    ".adjlist": _read_adjacency_list,
    ".mtx": _read_matrix,
}


def _read_graph(path: Path, suffix: str, note: Note) -> nx.Graph:
    try:
        graph = _READERS[suffix](path)
    except Exception as error:  # A damaged file fails anywhere in the libraries' parsers, with any type.
        raise InputError(f"{path} cannot be read as a graph in the {suffix} format: {error}") from error
    if suffix == ".mtx":
        note(f"{path.name}: nodes count from 0, and each entry off the diagonal is an edge.")
    return graph


def _edge_table(path: Path, graph: nx.Graph) -> Sheet:
    """Each edge's attributes, and the numbers of its nodes."""
    index = {node: place for place, node in enumerate(graph)}
    rows = [data | {"source": index[first], "target": index[second]} for first, second, data in graph.edges(data=True)]
    require_count(f"The number of edges in {path}", len(rows), 1)
    return Sheet(path, pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object).map(str))


def _plain_edges(table: Sheet, edges: np.ndarray, simplify: bool, note: Note, keeps_parallel: bool) -> np.ndarray:
    """Which edges are neither loops nor repeats. Any others are refused, unless `simplify` drops them."""
    is_loop = edges[:, 0] == edges[:, 1]
    is_repeat = pd.DataFrame(np.sort(edges)).duplicated().to_numpy() & ~is_loop & (not keeps_parallel)
    kinds = {"a node joined to itself": is_loop, "a duplicate edge, in either direction,": is_repeat}
    if faults := [f"{kind} in {rows_phrase(table.cells.index[at])}" for kind, at in kinds.items() if at.any()]:
        if not simplify:
            advice = "To drop them, pass simplify=True (--simplify)"
            raise InputError(f"{table.path} has {', and '.join(faults)}. {advice}.")
        note(f"{table.path.name}: dropped {', and '.join(faults)}.")
    return ~(is_loop | is_repeat)


def _are_fixed(table: Sheet) -> np.ndarray:
    if "fixed" not in table:
        return np.zeros(len(table), bool)
    marks = np.array([is_marked(cell) for cell in table.written("fixed")], object)
    table.refuse("fixed", pd.isna(marks), "must be 1 or 0, true or false")
    return marks.astype(bool)


def _node_finder(path: Path, labels: list[str]) -> Callable[[Any], Any]:
    """From a terminal to its node: by its exact label, or else in any letter case and spacing."""
    exact = {label: node for node, label in enumerate(labels)}

    def loosely(label: str) -> str:
        return node_label(label).casefold().replace(", ", ",")

    @cache
    def alike() -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for label in labels:
            found.setdefault(loosely(label), []).append(exact[label])
        return found

    def find(terminal: Any) -> Any:
        if isinstance(terminal, Difference):
            return Difference(find(terminal.plus), find(terminal.minus))
        text = str(terminal)
        nodes = [exact[text]] if text in exact else alike().get(loosely(text), [])
        if len(nodes) != 1:
            raise InputError(f"{path} has no node {text!r}. Its nodes begin {labels[:5]}.")
        return nodes[0]

    return find
