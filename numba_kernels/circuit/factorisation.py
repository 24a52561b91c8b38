"""Left-looking supernodal factorisation of a nodal matrix, in lanes.

The matrix becomes lower·upperᵀ, both in the layout of a `Pattern`, with the pivots' square roots shared between
them and stored inverted. A symmetric matrix passes one array for both, which makes this Cholesky's method. Nodal
matrices are diagonally dominant, so there is no pivoting. The output block is left unfactorised, as the Schur
complement that the outputs see.
"""

from numba_kernels.circuit.pattern import (
    FIRST_COLUMN,
    FIRST_ENTRY,
    FIRST_ROW,
    FIRST_UPDATE,
    FIRST_VALUE,
    Indices,
    Pattern,
)
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Vectors, splat, sqrt


@inline
def panel_shape(panels: Indices, panel: int) -> tuple[int, int, int, int]:
    """First column, width, height and first value."""
    column, row = int(panels[panel, FIRST_COLUMN]), int(panels[panel, FIRST_ROW])
    width, height = panels[panel + 1, FIRST_COLUMN] - column, panels[panel + 1, FIRST_ROW] - row
    return column, width, height, int(panels[panel, FIRST_VALUE])


@inline
def _subtract_outer_product(
    target: Vectors, stride: int, left: Vectors, right: Vectors, rows: int, columns: int, places: Indices
) -> None:
    for column in range(columns):
        factor, into = right[column], target + places[column]
        for row in range(column, rows):
            into[places[row] * stride] -= left[row] * factor


@inline
def _subtract_four_rows(
    target: Vectors, stride: int, left: Vectors, right: Vectors, depth: int, row: int, columns: int, places: Indices
) -> None:
    """Four rows by two columns at a time: eight sums, enough to keep the multipliers busy on any register file."""
    left0 = left + row * depth
    left1, left2, left3 = left0 + depth, left0 + 2 * depth, left0 + 3 * depth
    into0, into1 = target + places[row] * stride, target + places[row + 1] * stride
    into2, into3 = target + places[row + 2] * stride, target + places[row + 3] * stride
    for column in range(0, columns - 1, 2):
        right0, right1 = right + column * depth, right + (column + 1) * depth
        at0, at1 = places[column], places[column + 1]
        a0, a1, a2, a3 = into0[at0], into1[at0], into2[at0], into3[at0]
        b0, b1, b2, b3 = into0[at1], into1[at1], into2[at1], into3[at1]
        for k in range(depth):
            x0, x1, x2, x3, y, z = left0[k], left1[k], left2[k], left3[k], right0[k], right1[k]
            a0, a1, a2, a3 = a0 - x0 * y, a1 - x1 * y, a2 - x2 * y, a3 - x3 * y
            b0, b1, b2, b3 = b0 - x0 * z, b1 - x1 * z, b2 - x2 * z, b3 - x3 * z
        into0[at0], into1[at0], into2[at0], into3[at0] = a0, a1, a2, a3
        into0[at1], into1[at1], into2[at1], into3[at1] = b0, b1, b2, b3
    if columns & 1:
        right0, at0 = right + (columns - 1) * depth, places[columns - 1]
        a0, a1, a2, a3 = into0[at0], into1[at0], into2[at0], into3[at0]
        for k in range(depth):
            y = right0[k]
            a0, a1, a2, a3 = a0 - left0[k] * y, a1 - left1[k] * y, a2 - left2[k] * y, a3 - left3[k] * y
        into0[at0], into1[at0], into2[at0], into3[at0] = a0, a1, a2, a3


@inline
def _subtract_product(
    target: Vectors, stride: int, left: Vectors, right: Vectors, depth: int, rows: int, columns: int, places: Indices
) -> None:
    """target[places, places] −= left·rightᵀ, on and below the diagonal. Entries above it are scratch."""
    if depth == 1:
        _subtract_outer_product(target, stride, left, right, rows, columns, places)
        return
    # The odd rows go first, where the triangle is narrow.
    odd = rows & 3
    for row in range(odd):
        into = target + places[row] * stride
        for column in range(min(columns, row + 1)):
            total = into[places[column]]
            for k in range(depth):
                total -= left[row * depth + k] * right[column * depth + k]
            into[places[column]] = total
    for row in range(odd, rows, 4):
        _subtract_four_rows(target, stride, left, right, depth, row, min(columns, row + 4), places)


@inline
def _eliminate_row(row: Vectors, other: Vectors, width: int, columns: int) -> None:
    for column in range(columns):
        pivot_row, total = other + column * width, row[column]
        for k in range(column):
            total -= row[k] * pivot_row[k]
        row[column] = total * pivot_row[column]


@inline
def _eliminate_below(panel: Vectors, other: Vectors, width: int, height: int) -> None:
    odd = width + ((height - width) & 3)
    for row in range(width, odd):
        _eliminate_row(panel + row * width, other, width, width)
    for row in range(odd, height, 4):
        row0 = panel + row * width
        row1, row2, row3 = row0 + width, row0 + 2 * width, row0 + 3 * width
        for column in range(width):
            pivot_row = other + column * width
            a0, a1, a2, a3 = row0[column], row1[column], row2[column], row3[column]
            for k in range(column):
                y = pivot_row[k]
                a0, a1, a2, a3 = a0 - row0[k] * y, a1 - row1[k] * y, a2 - row2[k] * y, a3 - row3[k] * y
            y = pivot_row[column]
            row0[column], row1[column], row2[column], row3[column] = a0 * y, a1 * y, a2 * y, a3 * y


@inline
def _eliminate_panel(lower: Vectors, upper: Vectors, width: int, height: int, sides: int) -> None:
    for row in range(width):
        start = row * width
        for side in range(sides):
            mine, other = (upper, lower) if side else (lower, upper)
            _eliminate_row(mine + start, other, width, row)
        pivot = lower[start + row]
        for k in range(start, start + row):
            pivot -= lower[k] * upper[k]
        lower[start + row] = upper[start + row] = 1.0 / sqrt(pivot)
    for side in range(sides):
        mine, other = (upper, lower) if side else (lower, upper)
        _eliminate_below(mine, other, width, height)


@subroutine
def factorise(pattern: Pattern, diagonal: Vectors, slopes: Vectors, sides: int, lower: Vectors, upper: Vectors) -> None:
    """`slopes` holds `sides` conductances for each edge: one if the matrix is symmetric, else one for each end."""
    panels, entries, updates = pattern.panels, pattern.entries, pattern.updates
    for panel in range(len(panels) - 1):
        column, width, height, start = panel_shape(panels, panel)
        for side in range(sides):
            mine, other = (upper, lower) if side else (lower, upper)
            target = mine + start
            # Assembled only now, so that the panel is in cache for its updates.
            for index in range(width * height):
                target[index] = splat(0.0)
            for index in range(width):
                target[index * (width + 1)] = diagonal[column + index]
            for entry in range(panels[panel, FIRST_ENTRY], panels[panel + 1, FIRST_ENTRY]):
                end = (entries[entry, 2] ^ side) & (sides - 1)
                mine[entries[entry, 0]] -= slopes[sides * entries[entry, 1] + end]
            for update in range(panels[panel, FIRST_UPDATE], panels[panel + 1, FIRST_UPDATE]):
                given, places = updates[update, 0], pattern.places[updates[update, 4] :]
                depth, rows, columns = int(updates[update, 1]), int(updates[update, 2]), int(updates[update, 3])
                _subtract_product(target, width, mine + given, other + given, depth, rows, columns, places)
        if column < pattern.interior:
            _eliminate_panel(lower + start, upper + start, width, height, sides)
