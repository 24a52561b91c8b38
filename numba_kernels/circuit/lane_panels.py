"""Arithmetic on panels in lanes, where an entry is a vector with a value for each run."""

from numba_kernels.compilation import inline
from numba_kernels.lanes import LANES, Scalars, Vectors, prefetch, sqrt


@inline
def subtract_product(
    target: Vectors,
    stride: int,
    left: Vectors,
    right: Vectors,
    depth: int,
    nodes: Scalars,
    rows: int,
    columns: int,
    place: Scalars,
) -> None:
    """target −= left·rightᵀ, on and below the diagonal. Entries above it are scratch."""
    if depth == 1:
        for column in range(columns):
            factor, into = right[column], target + place[nodes[column]]
            for row in range(column, rows):
                into[place[nodes[row]] * stride] -= left[row] * factor
        return
    # The odd rows go first, where the triangle is narrow.
    odd = rows & 3
    for row in range(odd):
        into = target + place[nodes[row]] * stride
        for column in range(min(columns, row + 1)):
            total = into[place[nodes[column]]]
            for k in range(depth):
                total -= left[row * depth + k] * right[column * depth + k]
            into[place[nodes[column]]] = total
    # Four rows by two columns at a time: eight sums, enough to keep the multipliers busy on any register file.
    for row in range(odd, rows, 4):
        left0, reach = left + row * depth, min(columns, row + 4)
        left1, left2, left3 = left0 + depth, left0 + 2 * depth, left0 + 3 * depth
        into0, into1 = target + place[nodes[row]] * stride, target + place[nodes[row + 1]] * stride
        into2, into3 = target + place[nodes[row + 2]] * stride, target + place[nodes[row + 3]] * stride
        # With AVX-512's 32 registers, four by four needs a third fewer loads.
        wide, ahead = reach & ~3 if LANES == 8 else 0, left0 + 4 * depth
        for column in range(0, wide, 4):
            right0, at0, at1 = right + column * depth, place[nodes[column]], place[nodes[column + 1]]
            at2, at3 = place[nodes[column + 2]], place[nodes[column + 3]]
            a0, a1, a2, a3 = into0[at0], into1[at0], into2[at0], into3[at0]
            b0, b1, b2, b3 = into0[at1], into1[at1], into2[at1], into3[at1]
            c0, c1, c2, c3 = into0[at2], into1[at2], into2[at2], into3[at2]
            d0, d1, d2, d3 = into0[at3], into1[at3], into2[at3], into3[at3]
            for k in range(depth):
                prefetch(ahead + (column // 4 * depth + k))
                x0, x1, x2, x3, y, z = left0[k], left1[k], left2[k], left3[k], right0[k], right0[depth + k]
                a0, a1, a2, a3 = a0 - x0 * y, a1 - x1 * y, a2 - x2 * y, a3 - x3 * y
                b0, b1, b2, b3 = b0 - x0 * z, b1 - x1 * z, b2 - x2 * z, b3 - x3 * z
                y, z = right0[2 * depth + k], right0[3 * depth + k]
                c0, c1, c2, c3 = c0 - x0 * y, c1 - x1 * y, c2 - x2 * y, c3 - x3 * y
                d0, d1, d2, d3 = d0 - x0 * z, d1 - x1 * z, d2 - x2 * z, d3 - x3 * z
            into0[at0], into1[at0], into2[at0], into3[at0] = a0, a1, a2, a3
            into0[at1], into1[at1], into2[at1], into3[at1] = b0, b1, b2, b3
            into0[at2], into1[at2], into2[at2], into3[at2] = c0, c1, c2, c3
            into0[at3], into1[at3], into2[at3], into3[at3] = d0, d1, d2, d3
        for column in range(wide, reach, 2):
            # An odd last column is its own partner.
            partner = min(column + 1, reach - 1)
            right0, right1 = right + column * depth, right + partner * depth
            at0, at1 = place[nodes[column]], place[nodes[partner]]
            a0, a1, a2, a3 = into0[at0], into1[at0], into2[at0], into3[at0]
            b0, b1, b2, b3 = into0[at1], into1[at1], into2[at1], into3[at1]
            for k in range(depth):
                x0, x1, x2, x3, y, z = left0[k], left1[k], left2[k], left3[k], right0[k], right1[k]
                a0, a1, a2, a3 = a0 - x0 * y, a1 - x1 * y, a2 - x2 * y, a3 - x3 * y
                b0, b1, b2, b3 = b0 - x0 * z, b1 - x1 * z, b2 - x2 * z, b3 - x3 * z
            into0[at0], into1[at0], into2[at0], into3[at0] = a0, a1, a2, a3
            into0[at1], into1[at1], into2[at1], into3[at1] = b0, b1, b2, b3


@inline
def _eliminate_row(row: Vectors, other: Vectors, width: int, columns: int) -> None:
    for column in range(columns):
        pivot_row, total = other + column * width, row[column]
        for k in range(column):
            total -= row[k] * pivot_row[k]
        row[column] = total * pivot_row[column]


@inline
def eliminate_panel(lower: Vectors, upper: Vectors, width: int, height: int, sides: int) -> None:
    if width == 1:
        lower[0] = upper[0] = inverse = 1.0 / sqrt(lower[0])
        for row in range(1, height):
            lower[row], upper[row] = lower[row] * inverse, upper[row] * inverse
        return
    odd = width + ((height - width) & 3)
    for row in range(odd):
        start = row * width
        for side in range(sides):
            mine, other = (upper, lower) if side else (lower, upper)
            _eliminate_row(mine + start, other, width, min(row, width))
        if row < width:
            pivot = lower[start + row]
            for k in range(start, start + row):
                pivot -= lower[k] * upper[k]
            lower[start + row] = upper[start + row] = 1.0 / sqrt(pivot)
    for side in range(sides):
        mine, other = (upper, lower) if side else (lower, upper)
        for row in range(odd, height, 4):
            row0 = mine + row * width
            row1, row2, row3 = row0 + width, row0 + 2 * width, row0 + 3 * width
            for column in range(width):
                pivot_row = other + column * width
                a0, a1, a2, a3 = row0[column], row1[column], row2[column], row3[column]
                for k in range(column):
                    y = pivot_row[k]
                    a0, a1, a2, a3 = a0 - row0[k] * y, a1 - row1[k] * y, a2 - row2[k] * y, a3 - row3[k] * y
                y = pivot_row[column]
                row0[column], row1[column], row2[column], row3[column] = a0 * y, a1 * y, a2 * y, a3 * y
