"""Solving with a factor: forward through the interior, the small dense output block, and back."""

from numba_kernels.circuit.factorisation import panel_shape
from numba_kernels.circuit.pattern import FIRST_ROW, FIRST_VALUE, Pattern
from numba_kernels.compilation import subroutine
from numba_kernels.lanes import Vectors, any_lane, splat, where


@subroutine
def sweep_forward(pattern: Pattern, lower: Vectors, values: Vectors) -> None:
    """Eliminate the interior from node currents, leaving what reaches each output node."""
    for panel in range(len(pattern.panels) - 2):
        column, width, height, start = panel_shape(pattern.panels, panel)
        own, factor = values + column, lower + start
        reached = own[0] != 0.0
        for k in range(1, width):
            reached |= own[k] != 0.0
        if not any_lane(reached):
            continue
        for row in range(width):
            total = own[row]
            for k in range(row):
                total -= factor[row * width + k] * own[k]
            own[row] = total * factor[row * width + row]
        nodes = pattern.rows[pattern.panels[panel, FIRST_ROW] :]
        for row in range(width, height):
            total = values[nodes[row]]
            for k in range(width):
                total -= factor[row * width + k] * own[k]
            values[nodes[row]] = total


@subroutine
def sweep_back(pattern: Pattern, upper: Vectors, values: Vectors, count: int, stride: int) -> None:
    """Finish `count` solutions, `stride` apart, whose output nodes already hold their voltages."""
    for panel in range(len(pattern.panels) - 3, -1, -1):
        column, width, height, start = panel_shape(pattern.panels, panel)
        factor, nodes = upper + start, pattern.rows[pattern.panels[panel, FIRST_ROW] :]
        for solution in range(count):
            known = values + solution * stride
            own = known + column
            odd = width & 3
            for k in range(width - 4, odd - 1, -4):
                a0, a1, a2, a3 = own[k], own[k + 1], own[k + 2], own[k + 3]
                for row in range(height - 1, k + 3, -1):
                    y, x = known[nodes[row]], factor + (row * width + k)
                    a0, a1, a2, a3 = a0 - x[0] * y, a1 - x[1] * y, a2 - x[2] * y, a3 - x[3] * y
                x0 = factor + (k * width + k)
                x1, x2, x3 = x0 + width, x0 + 2 * width, x0 + 3 * width
                a3 = a3 * x3[3]
                a2 = (a2 - x3[2] * a3) * x2[2]
                a1 = (a1 - x3[1] * a3 - x2[1] * a2) * x1[1]
                a0 = (a0 - x3[0] * a3 - x2[0] * a2 - x1[0] * a1) * x0[0]
                own[k], own[k + 1], own[k + 2], own[k + 3] = a0, a1, a2, a3
            for k in range(odd - 1, -1, -1):
                total = own[k]
                for row in range(height - 1, k, -1):
                    total -= factor[row * width + k] * known[nodes[row]]
                own[k] = total * factor[k * width + k]


@subroutine
def factorise_outputs(pattern: Pattern, lower: Vectors, upper: Vectors, held: Vectors, block: Vectors) -> None:
    """LU of the output block. A held node's equation becomes "this voltage is given", lane by lane."""
    size, start = pattern.unknowns - pattern.interior, pattern.panels[-2, FIRST_VALUE]
    for row in range(size):
        line, is_held = block + row * size, held[row] != 0.0
        for column in range(size):
            entry = lower[start + row * size + column] if column <= row else upper[start + column * size + row]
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
