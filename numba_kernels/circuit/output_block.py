"""The small dense system of the output nodes, which is all that differs between a free and a clamped state."""

from numba_kernels.compilation import subroutine
from numba_kernels.lanes import Vectors, any_lane, splat, where


@subroutine
def factorise_outputs(size: int, schur: Vectors, transpose: bool, held: Vectors, block: Vectors) -> None:
    """LU of the output block. A held node's equation becomes "this voltage is given", lane by lane."""
    for row in range(size):
        line, is_held = block + row * size, held[row] != 0.0
        for column in range(size):
            entry = schur[column * size + row if transpose else row * size + column]
            line[column] = where(is_held, 1.0 if column == row else 0.0, entry)
        for pivot in range(row):
            above = block + pivot * size
            line[pivot] = factor = line[pivot] * above[pivot]
            if any_lane(factor != 0.0):
                for column in range(pivot + 1, size):
                    line[column] -= factor * above[column]
        line[row] = splat(1.0) / line[row]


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
