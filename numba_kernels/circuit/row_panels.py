"""Arithmetic on panels in rows, where there is one matrix and each row of a panel is a vector.

Each entry meets the same products in the same order as in `lane_panels`, and some zeros, so it has the same bits.
"""

import math

from numba_kernels.compilation import inline
from numba_kernels.lanes import LANES, Scalars, fma, lane_numbers, prefetch, transposed, vectors, where

_ROWS_AHEAD = 12


@inline
def subtract_product(
    target: Scalars,
    stride: int,
    left: Scalars,
    right: Scalars,
    depth: int,
    nodes: Scalars,
    rows: int,
    columns: int,
    place: Scalars,
) -> None:
    """target −= left·rightᵀ. The padding is zero, so every product can have the full depth."""
    lines, factors, last = vectors(target), transposed(vectors(right), columns), rows - 1
    for row in range(0, rows, 4):
        # Four sums at a time hide the latency. Past the end, the last row is repeated.
        row1, row2, row3 = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        at0, at1, at2, at3 = place[nodes[row]], place[nodes[row1]], place[nodes[row2]], place[nodes[row3]]
        x0, x1, x2, x3 = left + row * LANES, left + row1 * LANES, left + row2 * LANES, left + row3 * LANES
        for line in range(4):
            prefetch(vectors(x0) + (_ROWS_AHEAD + line))
        a0, a1, a2, a3 = lines[at0], lines[at1], lines[at2], lines[at3]
        for k in range(LANES):
            y = factors[k]
            a0, a1, a2, a3 = a0 - y * x0[k], a1 - y * x1[k], a2 - y * x2[k], a3 - y * x3[k]
        lines[at0], lines[at1], lines[at2], lines[at3] = a0, a1, a2, a3


@inline
def eliminate_panel(lower: Scalars, upper: Scalars, width: int, height: int, sides: int) -> None:
    for k in range(width):
        inverse, own = 1.0 / math.sqrt(lower[k * LANES + k]), lane_numbers() == k
        for side in range(sides):
            panel = upper if side else lower
            lines, scale = vectors(panel), where(lane_numbers() >= k, inverse, 0.0)
            later = lines[k] * -scale
            panel[k * LANES + k] = inverse
            for row in range(k + 1, height):
                entry = scale * panel[row * LANES + k]
                lines[row] = where(own, entry, fma(later, entry, lines[row]))
