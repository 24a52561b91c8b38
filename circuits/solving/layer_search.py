"""Recognise the networks that the dense solver takes."""

import math
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike

from circuits.checks import require_memory
from circuits.devices.diode import Diode, IdealDiode
from circuits.devices.resistor import Resistor
from circuits.network.graph import Network
from circuits.solving.layers import Block, Indices, Layers, tile_columns

# The sparse solver is the faster for fewer edges, or where less than this share of two layers' pairs is joined.
_FEWEST_EDGES, _LEAST_FILL = 100, 0.01
_MOST_LAYERS = np.iinfo(np.int8).max
# The fields of `Layers` after its network and dtype. They last as long as the network, so they must not hold it.
_FOUND = WeakKeyDictionary[Network, dict[np.dtype[Any], tuple[Any, ...]]]()


def find_layers(network: Network, dtype: DTypeLike = np.float64) -> Layers | None:
    """None unless resistors join layers, from the sources to the outputs, and diodes join their nodes to constants."""
    kinds = set(map(type, network.elements))
    fits = Resistor in kinds and len(kinds) > 1 and kinds <= {Resistor, Diode, IdealDiode}
    if not fits or network.source_resistance or network.edge_count < _FEWEST_EDGES:
        return None
    found, dtype = _FOUND.setdefault(network, {}), np.dtype(dtype)
    if dtype not in found:
        found[dtype] = _search(network, dtype)
    return Layers(network, dtype, *found[dtype]) if found[dtype] else None


def _search(network: Network, dtype: np.dtype[Any]) -> tuple[Any, ...]:
    is_resistor = network.per_edge(lambda element: isinstance(element, Resistor))
    resistors, diodes = (np.flatnonzero(network.present & each) for each in (is_resistor, ~is_resistor))
    depth = _depths(network, network.edges[is_resistor])
    if depth is None or not _rectify_one_node_each(network, network.edges[diodes], depth):
        return ()
    constants = np.array(list(network.constants), np.intp)
    feeds = np.bincount(network.edges[resistors].ravel(), minlength=len(depth))[constants] > 0
    members: list[Any] = [[*network.sources, *constants[feeds], *constants[~feeds]]]
    members += [*(np.flatnonzero(depth == layer) for layer in range(1, depth.max())), list(network.output_nodes)]
    sizes, columns = np.array([len(nodes) for nodes in members]), tile_columns(dtype)
    starts = np.cumsum([0, *(math.ceil(size / columns) * columns for size in sizes)])
    places = np.empty(network.node_count, np.intp)
    for start, nodes in zip(starts, members, strict=False):
        places[nodes] = start + np.arange(len(nodes))
    layers = Layers(network, dtype, sizes, starts, places, (), diodes)
    blocks = _blocks(layers, resistors, int(feeds.sum()))
    return (sizes, starts, places, blocks, diodes) if blocks else ()


def _depths(network: Network, resistors: Indices) -> Indices | None:
    """Each node's layer, by its distance from the outputs, with 0 for the known nodes. None if some node has none."""
    is_known = np.isin(np.arange(network.node_count), network.driven_nodes)
    inner = resistors[~(is_known[resistors[:, 0]] | is_known[resistors[:, 1]])]
    distance, front = np.full(network.node_count, -1), np.array(network.output_nodes)
    for step in range(_MOST_LAYERS):
        distance[front] = step
        reached = inner[:, ::-1][distance[inner] == step]
        if not len(front := reached[distance[reached] < 0]):
            break
    depth: Indices = np.where(is_known, 0, distance.max() + 1 - distance)
    return depth if (is_known | (distance >= 0)).all() else None


def _rectify_one_node_each(network: Network, diodes: Indices, depth: Indices) -> bool:
    is_constant = np.isin(diodes, list(network.constants))
    rectified = diodes[~is_constant]
    return bool((is_constant.sum(axis=1) == 1).all() and depth[rectified].all() and len({*rectified}) == len(diodes))


def _blocks(layers: Layers, resistors: Indices, feeding: int) -> tuple[Block, ...]:
    """None at all unless they hold every resistor. So many constant sources are `feeding` any."""
    network, sizes, starts, columns = layers.network, layers.sizes, layers.starts, layers.columns
    first, second = layers.places[network.edges[resistors]].T
    earlier, later, forward = np.minimum(first, second), np.maximum(first, second), first < second
    layer_of, sources = np.repeat(np.arange(len(sizes), dtype=np.int8), np.diff(starts)), len(network.sources)
    earlier_layer, later_layer = layer_of[earlier], layer_of[later]
    # Each block's row layer, first row, rows and layer of columns.
    shapes = [(0, 0, sources + feeding, 1), *((0, sources, feeding, layer) for layer in range(2, len(sizes)))]
    shapes += [(layer + 1, 0, sizes[layer + 1], layer) for layer in range(1, len(sizes) - 1)]
    blocks, start = list[Block](), 0
    for row_layer, first_row, rows, layer in shapes:
        own = np.flatnonzero((earlier_layer == min(row_layer, layer)) & (later_layer == max(row_layer, layer)))
        if not len(own) and not row_layer and layer > 1:
            continue
        row, column = (later[own], earlier[own]) if row_layer else (earlier[own], later[own])
        row, (tile, column) = row - starts[row_layer] - first_row, np.divmod(column - starts[layer], columns)
        edges, pairs, entries = resistors[own], rows * sizes[layer], (tile * rows + row) * columns + column
        elements: Any = [
            network.elements[place] for place in np.flatnonzero(np.bincount(network.element_places[edges]))
        ]
        if len(elements) != 1 or row.min() < 0 or len(own) < _LEAST_FILL * pairs:
            return ()
        size, learns = rows * (starts[layer + 1] - starts[layer]), bool(network.plastic[edges].any())
        # A matrix may have a hundred entries for each edge.
        require_memory(f"Solving layers of {rows:,} by {sizes[layer]:,} nodes", 24 * (start + size), "Use fewer nodes.")
        if np.bincount(entries).max() > 1:
            return ()
        signs = np.where(forward[own] == (row_layer == 0), np.int8(1), np.int8(-1))
        shape = row_layer, first_row, rows, layer
        blocks.append(Block(*shape, elements[0], edges, entries, signs, start, size, learns))
        start += size
    return tuple(blocks) if sum(len(block.edges) for block in blocks) == len(resistors) else ()
