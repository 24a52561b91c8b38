"""The small dense system of the output nodes, which is all that differs between a free and a clamped state."""

from numba_kernels.compilation import subroutine
from numba_kernels.lanes import Vectors, splat, where


@subroutine
def factorise_outputs(size: int, schur: Vectors, transpose: bool, held: Vectors, block: Vectors) -> None:
    """LU of the output block. A held node's equation becomes "this voltage is given", lane by lane."""
    # Four rows at a time share each reading of a row above them.
    for first in range(0, size, 4):
        stop = min(first + 4, size)
        for row in range(first, stop):
            line, is_held = block + row * size, held[row] != 0.0
            for column in range(size):
                entry = schur[column * size + row if transpose else row * size + column]
                line[column] = where(is_held, 1.0 if column == row else 0.0, entry)
        # Past the end, the last row is repeated.
        line0, line1 = block + first * size, block + min(first + 1, stop - 1) * size
        line2, line3 = block + min(first + 2, stop - 1) * size, block + (stop - 1) * size
        for column in range(size if first else 0):
            a0, a1, a2, a3 = line0[column], line1[column], line2[column], line3[column]
            for k in range(min(column, first)):
                y = block[k * size + column]
                a0, a1, a2, a3 = a0 - line0[k] * y, a1 - line1[k] * y, a2 - line2[k] * y, a3 - line3[k] * y
            y = block[column * size + column] if column < first else splat(1.0)
            line0[column], line1[column], line2[column], line3[column] = a0 * y, a1 * y, a2 * y, a3 * y
        for pivot in range(first, stop):
            above = block + pivot * size
            above[pivot] = splat(1.0) / above[pivot]
            for row in range(pivot + 1, stop):
                line = block + row * size
                line[pivot] = factor = line[pivot] * above[pivot]
                for column in range(pivot + 1, size):
                    line[column] -= factor * above[column]


@subroutine
def solve_outputs(size: int, block: Vectors, values: Vectors) -> None:
    """Turn the currents into floating output nodes, and the voltages of held ones, into voltages."""
    for row in range(size):
        total = values[row]
        for column in range(row):
            total -= block[row * size + column] * values[column]
        values[row] = total
    for row in range(size - 1, -1, -1):
        total = values[row]
        for column in range(size - 1, row, -1):
            total -= block[row * size + column] * values[column]
        values[row] = total * block[row * size + row]
