"""Networks of common shapes. `periodic_grid` is the board's own, and `Network.from_graph` takes any other."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

from circuits.checks import require_count, require_number
from circuits.devices.base import Element
from circuits.devices.resistor import RESISTOR
from circuits.exceptions import InputError
from circuits.network.graph import MAX_EDGES, MAX_NODES, Difference, Network

Sources = Sequence[int] | int
"""Node indices, or how many nodes to pick at random."""
Outputs = Sequence[int | Difference] | int
Constants = Mapping[int, float] | Sequence[float]
"""Voltages by node index, or voltages for nodes picked at random."""


def square_grid(
    rows: int,
    columns: int,
    *,
    sources: Sources,
    outputs: Outputs,
    constants: Constants = (),
    periodic: bool = False,
    element: Element = RESISTOR,
    seed: int = 0,
) -> Network:
    """Node (row, column) has index row·columns + column. Edges to the right come first, then edges downward.

    Args:
        rows: Of nodes.
        columns: Of nodes.
        sources: The nodes that a task drives, or how many to draw at random.
        outputs: Nodes or `Difference`s, or how many nodes to draw.
        constants: A dict from nodes to volts, or a list of volts for nodes to be drawn.
        periodic: Join opposite sides.
        element: What every edge is made of.
        seed: Keys the terminals that are drawn.
    """
    row, column = _sites(rows, columns, periodic)
    edges = _join(rows, columns, periodic, [(row, column + 1), (row + 1, column)])
    return _place(np.column_stack([column, -row]), edges, sources, outputs, constants, element, seed)


def triangular_lattice(
    rows: int,
    columns: int,
    *,
    sources: Sources,
    outputs: Outputs,
    constants: Constants = (),
    periodic: bool = False,
    element: Element = RESISTOR,
    seed: int = 0,
) -> Network:
    """Numbered as `square_grid`, with odd rows shifted right. Edges run right, then down-left, then down-right.

    The arguments are those of `square_grid`.
    """
    row, column = _sites(rows, columns, periodic)
    if periodic and rows % 2:
        raise InputError(f"rows is {rows}, but a periodic triangular lattice needs an even number.")
    below = column + row % 2
    edges = _join(rows, columns, periodic, [(row, column + 1), (row + 1, below - 1), (row + 1, below)])
    positions = np.column_stack([column + row % 2 / 2, -row * np.sqrt(0.75)])
    return _place(positions, edges, sources, outputs, constants, element, seed)


def disordered_lattice(
    nodes: int,
    *,
    sources: Sources,
    outputs: Outputs,
    constants: Constants = (),
    coordination: float = 4.5,
    element: Element = RESISTOR,
    seed: int = 0,
) -> Network:
    """A connected planar network, like the contacts of packed discs: the shortest Delaunay edges of scattered points.

    `coordination` is the mean number of edges at a node, as far as the triangulation allows. Edges are sorted by node.
    There are so many `nodes`, which `seed` also scatters. The other arguments are those of `square_grid`.
    """
    require_count("nodes", nodes, 4, MAX_NODES)
    require_number("coordination", coordination, 2, 6)
    require_count("seed", seed)
    # One point in each cell of a grid, which keeps points from clumping.
    cells = np.column_stack(np.divmod(np.arange(nodes), int(np.ceil(np.sqrt(nodes)))))[:, ::-1]
    positions = cells + np.random.default_rng([seed, 1]).uniform(-0.4, 0.4, (nodes, 2))
    starts, neighbours = Delaunay(positions).vertex_neighbor_vertices
    pairs = np.column_stack([np.repeat(np.arange(nodes), np.diff(starts)), neighbours])
    first, second = pairs[pairs[:, 0] < pairs[:, 1]].T
    lengths = np.hypot(*(positions[first] - positions[second]).T)
    tree = minimum_spanning_tree(scipy.sparse.csr_array((lengths, (first, second)), shape=(nodes, nodes)))
    essential = (tree + tree.T)[first, second] > 0
    kept = np.argsort(np.where(essential, 0, lengths))[: round(coordination * nodes / 2)]
    kept = kept[np.lexsort((second[kept], first[kept]))]
    return _place(positions, np.column_stack([first, second])[kept], sources, outputs, constants, element, seed)


def layered_network(
    inputs: int,
    outputs: int,
    *,
    hidden: Sequence[int] = (),
    constants: Sequence[float] = (),
    differential: bool = True,
    element: Element = RESISTOR,
) -> Network:
    """Layers with every node joined to all of the next. The first holds the inputs, then the constant sources (V).

    Nodes are numbered layer by layer, and edges by their first node, then their second. A differential output is
    a pair of neighbouring nodes, plus first, which lets positive conductances make weights of either sign.

    Args:
        inputs: The number of varying sources.
        outputs: The number of outputs.
        hidden: The number of nodes in each layer between.
        constants: V, for each constant source.
        differential: Make each output a pair of nodes.
        element: What every edge is made of.
    """
    layers, nodes = lay_out_layers(inputs, constants, hidden, outputs, differential)
    require_count("The number of edges", sum(len(a) * len(b) for a, b in itertools.pairwise(layers)), 1, MAX_EDGES)
    edges = [join_layers(*pair) for pair in itertools.pairwise(layers)]
    return Network(edges=np.vstack(edges), element=element, **nodes)


def lay_out_layers(
    inputs: int, constants: Sequence[float], hidden: Sequence[int], outputs: int, differential: bool
) -> tuple[list[NDArray[np.intp]], dict[str, Any]]:
    """The nodes of each layer, and the fields of a `Network` that describe them."""
    for name, size in (("inputs", inputs), ("outputs", outputs), *(("A hidden layer's size", each) for each in hidden)):
        require_count(name, size, 1, MAX_NODES)
    sizes = [inputs + len(constants), *hidden, outputs * (2 if differential else 1)]
    require_count("The number of nodes", sum(sizes), 2, MAX_NODES)
    layers = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    depth, last = np.repeat(np.linspace(0, 1, len(sizes)), sizes), layers[-1].tolist()
    return layers, {
        "node_count": sum(sizes),
        "sources": tuple(range(inputs)),
        "constants": dict(enumerate(constants, start=inputs)),
        "outputs": tuple(map(Difference, last[::2], last[1::2])) if differential else tuple(last),
        "positions": np.column_stack([depth, np.concatenate([-(np.arange(size) + 0.5) / size for size in sizes])]),
    }


def join_layers(first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.intp]:
    """An edge from each of the `first` nodes to each of the `second`."""
    return np.column_stack([np.repeat(first, len(second)), np.tile(second, len(first))])


def _sites(rows: int, columns: int, periodic: bool) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    require_count("rows", rows, 3 if periodic else 1)
    require_count("columns", columns, 3 if periodic else 1)
    require_count("The number of nodes", int(rows) * int(columns), 2, MAX_NODES)
    return np.divmod(np.arange(rows * columns), columns)


def _join(rows: int, columns: int, periodic: bool, neighbours: Sequence[tuple[Any, Any]]) -> NDArray[np.intp]:
    """An edge from every node to each of its neighbours, given as rows and columns, that lies on the lattice."""
    row, column = np.hstack(neighbours)
    edges = np.column_stack([np.arange(len(row)) % (rows * columns), row % rows * columns + column % columns])
    return edges if periodic else edges[(row < rows) & (column >= 0) & (column < columns)]


def _place(
    positions: NDArray[Any],
    edges: NDArray[np.intp],
    sources: Sources,
    outputs: Outputs,
    constants: Constants,
    element: Element,
    seed: int,
) -> Network:
    return Network(
        node_count=len(positions),
        edges=edges,
        element=element,
        positions=positions,
        **pick_terminals(len(positions), sources, outputs, constants, seed),
    )


def pick_terminals(node_count: int, sources: Sources, outputs: Outputs, constants: Constants, seed: int) -> Any:
    """`Network`'s three kinds of terminal, with those that are not named drawn from the remaining nodes."""
    require_count("seed", seed)
    named = [*(constants if isinstance(constants, Mapping) else ())]
    for terminal in (*(sources if np.iterable(sources) else ()), *(outputs if np.iterable(outputs) else ())):
        named += [terminal.plus, terminal.minus] if isinstance(terminal, Difference) else [terminal]
    order = np.random.default_rng(seed).permutation(node_count)
    spare = order[~np.isin(order, named)].tolist()

    def nodes(name: str, wanted: Any) -> tuple[Any, ...]:
        if np.iterable(wanted):
            return tuple(wanted)
        require_count(name, wanted)
        if wanted > len(spare):
            raise InputError(
                f"The {name} need {wanted} nodes, but the other terminals leave {len(spare)} of the {node_count}. "
                "Use a larger network."
            )
        return tuple(spare.pop() for _ in range(wanted))

    terminals: dict[str, Any] = {"sources": nodes("sources", sources), "outputs": nodes("outputs", outputs)}
    if not isinstance(constants, Mapping):
        constants = dict(zip(nodes("constants", len(constants)), constants, strict=True))
    return {**terminals, "constants": constants}
