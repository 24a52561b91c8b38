"""The small dense system of the output nodes, which is all that differs between a free and a clamped state."""

from numba_kernels.compilation import subroutine
from numba_kernels.lanes import Vectors, any_lane, splat, where

_ROWS = 4


@subroutine
def factorise_outputs(size: int, schur: Vectors, transpose: bool, held: Vectors, block: Vectors) -> None:
    """LU of the output block. A held node's equation becomes "this voltage is given", lane by lane."""
    # A few rows at a time stay in the first-level cache, and share each reading of a row above them.
    for first in range(0, size, _ROWS):
        stop = min(first + _ROWS, size)
        for row in range(first, stop):
            line, is_held = block + row * size, held[row] != 0.0
            for column in range(size):
                entry = schur[column * size + row if transpose else row * size + column]
                line[column] = where(is_held, 1.0 if column == row else 0.0, entry)
        pivot = 0
        while pivot < stop:
            above, paired = block + pivot * size, pivot + 1 < first
            if pivot >= first:
                above[pivot] = splat(1.0) / above[pivot]
            for row in range(max(first, pivot + 1), stop):
                line = block + row * size
                line[pivot] = factor = line[pivot] * above[pivot]
                if paired:
                    # Two pivots in one pass halve the stores.
                    following = above + size
                    line[pivot + 1] = second = (line[pivot + 1] - factor * above[pivot + 1]) * following[pivot + 1]
                    if any_lane((factor != 0.0) | (second != 0.0)):
                        for column in range(pivot + 2, size):
                            line[column] = line[column] - factor * above[column] - second * following[column]
                elif any_lane(factor != 0.0):
                    for column in range(pivot + 1, size):
                        line[column] -= factor * above[column]
            pivot += 1 + paired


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
