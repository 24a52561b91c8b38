"""The periodic square grid of the real board, at any multiple of its size."""

import math

import numpy as np
from numpy.typing import NDArray

from circuits.checks import require_count
from circuits.devices.base import FULL_SCALE, Element
from circuits.devices.resistor import RESISTOR
from circuits.exceptions import InputError
from circuits.network.graph import MAX_NODES, Difference, Network


def grid_edges(rows: int, columns: int) -> NDArray[np.intp]:
    """The edges of a torus, in the board's order."""
    index = np.arange(rows * columns).reshape(rows, columns)
    neighbours = np.concatenate([np.roll(index, -1, axis=1).ravel(), np.roll(index, -1, axis=0).ravel()])
    return np.column_stack([np.tile(index.ravel(), 2), neighbours])


def periodic_grid(side: int = 4, element: Element = RESISTOR) -> Network:
    """A torus with the board's terminals: two varying sources, two constant ones and a differential output.

    Node (row, column) has index row·side + column. The edges to the right come first, then the edges downward, each
    row by row. Initial gates repeat one 4×4 pattern. `with_terminals` moves the terminals, by node index.

    Args:
        side: Nodes along each side, a multiple of 4.
        element: What every edge is made of.
    """
    require_count("side", side, 4, math.isqrt(MAX_NODES))
    if side % 4:
        raise InputError(f"side is {side}, but the board's terminals need a multiple of 4, such as {side - side % 4}.")

    def node(row: int, column: int) -> int:
        return (row * side + column) * side // 4

    rows, columns = np.divmod(np.arange(side * side), side)
    tile = 4 * (rows % 4) + columns % 4
    return Network(
        node_count=side * side,
        edges=grid_edges(side, side),
        sources=(node(3, 3), node(3, 1)),
        constants={node(1, 3): 0.04 * FULL_SCALE, node(1, 1): 0.5 * FULL_SCALE},
        outputs=(Difference(node(2, 0), node(2, 2)),),
        element=element,
        positions=np.column_stack([columns, -rows]),
        gate_pattern=np.concatenate([tile, 16 + tile]),
    )
