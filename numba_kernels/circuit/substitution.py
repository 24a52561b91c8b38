"""Solving with a factor: forward through the interior to the output nodes, and back.

Node values are in lanes under either layout. A factor in rows serves all lanes, which may then hold different samples.
"""

from collections.abc import Callable

from numba import types

from numba_kernels.addresses import parcel
from numba_kernels.circuit.factorisation import VECTORS, panel_shape
from numba_kernels.circuit.pattern import FIRST_ROW, PATTERN_TYPE
from numba_kernels.lanes import LANES, Scalars, prefetch, scalars, vectors

# The back sweep reads the factor backwards and in strides, so it asks for it this many vectors early.
_AHEAD = 96
pack_forward, _unpack_forward = parcel(PATTERN_TYPE, types.uint32[::1], VECTORS, VECTORS)
pack_back, _unpack_back = parcel(PATTERN_TYPE, VECTORS, VECTORS, VECTORS, types.int64, types.int64)


def build_sweep_forward(in_rows: bool) -> Callable[..., None]:
    view = scalars if in_rows else vectors

    def sweep_forward(job: int, first: int, stop: int, place: Scalars, signals: Scalars, frontier: int) -> None:
        pattern, reached, lower, values = _unpack_forward(job)
        for index in range(first, stop):
            column, width, height, start = panel_shape(pattern.panels, reached[index])
            own, factor, stride = values + column, view(lower) + start, LANES if in_rows else width
            nodes, last = scalars(pattern.rows) + pattern.panels[reached[index], FIRST_ROW], height - 1
            if width == 1:
                own[0] = y = own[0] * factor[0]
                for row in range(1, height):
                    values[nodes[row]] -= factor[row * stride] * y
                continue
            for row in range(width):
                line, total = factor + row * stride, own[row]
                for k in range(row):
                    total -= line[k] * own[k]
                own[row] = total * line[row]
            for row in range(width, height, 4):
                # Past the end, the last row is repeated.
                row1, row2, row3 = min(row + 1, last), min(row + 2, last), min(row + 3, last)
                at0, at1, at2, at3 = nodes[row], nodes[row1], nodes[row2], nodes[row3]
                x0, x1 = factor + row * stride, factor + row1 * stride
                x2, x3 = factor + row2 * stride, factor + row3 * stride
                a0, a1, a2, a3 = values[at0], values[at1], values[at2], values[at3]
                for k in range(width):
                    y = own[k]
                    a0, a1, a2, a3 = a0 - x0[k] * y, a1 - x1[k] * y, a2 - x2[k] * y, a3 - x3[k] * y
                values[at0], values[at1], values[at2], values[at3] = a0, a1, a2, a3

    return sweep_forward


def build_sweep_back(in_rows: bool) -> Callable[..., None]:
    view = scalars if in_rows else vectors

    def sweep_back(job: int, first: int, stop: int, place: Scalars, signals: Scalars, frontier: int) -> None:
        pattern, upper, swept, values, count, apart = _unpack_back(job)
        for panel in range(min(stop, pattern.interior_panels) - 1, first - 1, -1):
            column, width, height, start = panel_shape(pattern.panels, panel)
            factor, nodes = view(upper) + start, scalars(pattern.rows) + pattern.panels[panel, FIRST_ROW]
            stride, odd = LANES if in_rows else width, width & 3
            for solution in range(count):
                known = values + solution * apart
                own, given = known + column, swept + (solution * apart + column)
                for k in range(width - 4, odd - 1, -4):
                    a0, a1, a2, a3 = given[k], given[k + 1], given[k + 2], given[k + 3]
                    for row in range(height - 1, k + 3, -1):
                        y, x = known[nodes[row]], factor + (row * stride + k)
                        for line in range(1 if in_rows else 4):
                            prefetch(vectors(x) + (line - _AHEAD))
                        a0, a1, a2, a3 = a0 - x[0] * y, a1 - x[1] * y, a2 - x[2] * y, a3 - x[3] * y
                    x0 = factor + (k * stride + k)
                    x1, x2, x3 = x0 + stride, x0 + 2 * stride, x0 + 3 * stride
                    a3 = a3 * x3[3]
                    a2 = (a2 - x3[2] * a3) * x2[2]
                    a1 = (a1 - x3[1] * a3 - x2[1] * a2) * x1[1]
                    a0 = (a0 - x3[0] * a3 - x2[0] * a2 - x1[0] * a1) * x0[0]
                    own[k], own[k + 1], own[k + 2], own[k + 3] = a0, a1, a2, a3
                for k in range(odd - 1, -1, -1):
                    total = given[k]
                    for row in range(height - 1, k, -1):
                        prefetch(vectors(factor + (row * stride + k)) + -_AHEAD)
                        total -= factor[row * stride + k] * known[nodes[row]]
                    own[k] = total * factor[k * stride + k]

    return sweep_back
