"""A device's currents from cubic B-splines through its table.

Each terminal's current is its leak, which is what flows at no drop, plus the drop times a conductance. The
conductance spans many decades, so its inverse hyperbolic sine is stored. Its axes follow a transistor's kinks: the
lower terminal's voltage, the gate's height above the threshold there, and the drop, with a table for each direction.
A p-channel device is stored as its mirror image, with every voltage and current negated.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from numba_kernels.circuit.laws import compile_law
from numba_kernels.compilation import inline, kernel, source_key
from numba_kernels.lanes import LANES, Vector, VectorType, maximum, minimum, rint, splat, sqrt, vectors, where
from numba_kernels.vector_maths import exp, log, polynomial

Floats = NDArray[np.float64]
Four = tuple[Vector, Vector, Vector, Vector]

# The constants of a table are these, then five axes, then the leaks, then the conductances.
LOWEST_GATE, HIGHEST_GATE, LOWEST_NODE, HIGHEST_NODE, POLARITY, UNIT, TERMINAL_STRIDE, THRESHOLD = range(8)
THRESHOLD_TERMS = 8
COUNT, SCALE, OFFSET, WIDTH, BULK, KNEE = range(6)
SOURCE, OVERDRIVE, DROP, NODE, HEIGHT, VALUES = (THRESHOLD + 2 * THRESHOLD_TERMS + 6 * axis for axis in range(6))


@intrinsic
def _neighbours(typing: Any, table: Any, places: Any, shift: Any) -> Any:
    """For each lane, the four values of `table` that start at its whole number in `places`, plus `shift`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def shuffle(first: Any, second: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))

        start = builder.gep(context.make_array(table)(context, builder, values[0]).data, [values[2]])
        starts = builder.fptosi(values[1], ir.VectorType(ir.IntType(64), LANES))
        pointers = [builder.gep(start, [builder.extract_element(starts, ir.IntType(32)(k))]) for k in range(LANES)]
        four = ir.VectorType(ir.DoubleType(), 4).as_pointer()
        rows = [builder.load(builder.bitcast(pointer, four), align=8) for pointer in pointers]
        # Whole loads and a transposition take a fraction of the time of four gathers.
        if LANES == 8:
            rows = [shuffle(rows[k], rows[k + 4], list(range(8))) for k in range(4)]
        mixed = [
            [shuffle(left, right, [k + odd + LANES * j for k in range(0, LANES, 2) for j in (0, 1)]) for odd in (0, 1)]
            for left, right in (rows[:2], rows[2:])
        ]
        halves = [[k + top + j for k in range(0, LANES, 4) for j in (0, 1, LANES, LANES + 1)] for top in (0, 2)]
        columns = [shuffle(mixed[0][odd], mixed[1][odd], half) for half in halves for odd in (0, 1)]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(VectorType(types.float64), 4)(table, places, types.intp), emit


@inline
def _basis(table: Floats, axis: int, position: Vector, slope: Any) -> tuple[Vector, Four, Four]:
    """The first of the four coefficients that count at `position`, their weights, and the weights' derivatives."""
    place = position * table[axis + SCALE] + table[axis + OFFSET]
    # Even a NaN must give a cell inside the table.
    cell = minimum(where(place > 0.5, rint(place - 0.5), 0.0), table[axis + COUNT] - 4.0)
    up = place - cell
    down, slope = 1.0 - up, slope * table[axis + SCALE]
    up2, down2 = up * up, down * down
    inner_low, inner_high = 2 / 3 + up2 * (0.5 * up - 1.0), 2 / 3 + down2 * (0.5 * down - 1.0)
    falling, rising = (1.5 * up2 - 2.0 * up) * slope, (2.0 * down - 1.5 * down2) * slope
    weights = (down2 * down * (1 / 6), inner_low, inner_high, up2 * up * (1 / 6))
    return cell, weights, (down2 * (-0.5 * slope), falling, rising, up2 * (0.5 * slope))


@inline
def _crowded_basis(table: Floats, axis: int, volts: Vector) -> tuple[Vector, Four, Four]:
    """For an axis whose knots crowd around zero, as `circuits.devices.spline.Axis.position` defines."""
    width, bulk, knee = table[axis + WIDTH], table[axis + BULK], table[axis + KNEE]
    near, far = sqrt(volts * volts + width * width), sqrt(volts * volts + knee * knee)
    both = 1.0 / (near * far)
    over_far, arcsinh = both * near, log((abs(volts) + near) * (1.0 / width))
    position = where(volts < 0.0, -arcsinh, arcsinh) + bulk * volts * over_far
    return _basis(table, axis, position, both * far + bulk * knee * knee * over_far * over_far * over_far)


@inline
def _dot(left: Four, right: Four) -> Vector:
    return (left[0] * right[0] + left[1] * right[1]) + (left[2] * right[2] + left[3] * right[3])


@inline
def _blend(weights: Four, a: Four, b: Four, c: Four, d: Four) -> Four:
    return (
        _dot(weights, (a[0], b[0], c[0], d[0])),
        _dot(weights, (a[1], b[1], c[1], d[1])),
        _dot(weights, (a[2], b[2], c[2], d[2])),
        _dot(weights, (a[3], b[3], c[3], d[3])),
    )


@inline
def _surface(table: Floats, places: Vector, shift: int, stride: int, rows: Any, columns: Any) -> tuple[Vector, ...]:
    """A bicubic patch: its value, and its derivatives along the rows' axis and the columns'."""
    a, b = _neighbours(table, places, shift), _neighbours(table, places, shift + stride)
    c, d = _neighbours(table, places, shift + 2 * stride), _neighbours(table, places, shift + 3 * stride)
    line = _blend(rows[1], a, b, c, d)
    return _dot(line, columns[1]), _dot(_blend(rows[2], a, b, c, d), columns[1]), _dot(line, columns[2])


@inline
def _series(table: Floats, start: int, x: Vector) -> Vector:
    terms = table[start:]
    return polynomial(x, (terms[0], terms[1], terms[2], terms[3], terms[4], terms[5], terms[6], terms[7]))


@inline
def _leak(table: Floats, terminal: int, gate: Vector, node: Vector) -> tuple[Vector, ...]:
    """The current into the device at a terminal when there is no drop, and its derivatives by gate and node.

    Its axes are the node, and the gate's height above the threshold at that node.
    """
    nodes, heights = int(table[NODE + COUNT]), int(table[HEIGHT + COUNT])
    if nodes == 1:
        return splat(0.0), splat(0.0), splat(0.0)
    rows, start = _basis(table, NODE, node, 1.0), VALUES + terminal * nodes * heights
    if heights == 1:
        line = _neighbours(table, rows[0], start)
        return _dot(line, rows[1]), splat(0.0), _dot(line, rows[2])
    columns = _crowded_basis(table, HEIGHT, gate - _series(table, THRESHOLD, node))
    leak, by_node, by_gate = _surface(table, rows[0] * heights + columns[0], start, heights, rows, columns)
    return leak, by_gate, by_node - by_gate * _series(table, THRESHOLD + THRESHOLD_TERMS, node)


@inline
def _conductance(table: Floats, places: Vector, sources: Any, rows: Any, columns: Any) -> Four:
    """In S, and its derivatives by the lower terminal, the overdrive and the drop."""
    stride = int(table[DROP + COUNT])
    plane = stride * int(table[OVERDRIVE + COUNT])
    value = by_source = by_overdrive = by_drop = splat(0.0)
    weights, slopes = sources[1], sources[2]
    for layer in range(4 if table[SOURCE + COUNT] > 1.0 else 1):
        level, by_row, by_column = _surface(table, places, layer * plane, stride, rows, columns)
        value += weights[layer] * level
        by_source += slopes[layer] * level
        by_overdrive += weights[layer] * by_row
        by_drop += weights[layer] * by_column
    grown = exp(value)
    grown, shrunk = 0.5 * table[UNIT] * grown, 0.5 * table[UNIT] / grown
    return grown - shrunk, (grown + shrunk) * by_source, (grown + shrunk) * by_overdrive, (grown + shrunk) * by_drop


@inline
def table_currents(table: Floats, volts: tuple[Vector, Vector, Vector]) -> tuple[Vector, ...]:
    """A law, as `laws` defines one. A gate off the table gives NaN.

    Beyond the node range the currents go on along their tangents. That is for Newton's iterations to find their way
    back: the solver refuses a state that ends there.
    """
    sign = table[POLARITY]
    volts = (sign * volts[0], sign * volts[1], sign * volts[2])
    gate = where((volts[0] >= table[LOWEST_GATE]) & (volts[0] <= table[HIGHEST_GATE]), volts[0], np.nan)
    first = minimum(maximum(volts[1], table[LOWEST_NODE]), table[HIGHEST_NODE])
    second = minimum(maximum(volts[2], table[LOWEST_NODE]), table[HIGHEST_NODE])
    forward, source, drop = first >= second, minimum(first, second), first - second
    zero = splat(0.0)
    if table[SOURCE + COUNT] > 1.0:
        sources = _basis(table, SOURCE, source, 1.0)
    else:
        sources = (zero, (splat(1.0), zero, zero, zero), (zero, zero, zero, zero))
    rows = _crowded_basis(table, OVERDRIVE, gate - _series(table, THRESHOLD, source))
    columns = _crowded_basis(table, DROP, abs(drop))
    layer = where(forward, 0.0, table[SOURCE + COUNT]) + sources[0]
    places = (layer * table[OVERDRIVE + COUNT] + rows[0]) * table[DROP + COUNT] + columns[0]
    places += VALUES + 2.0 * table[HEIGHT + COUNT] * table[NODE + COUNT]
    threshold_slope = _series(table, THRESHOLD + THRESHOLD_TERMS, source)

    at_first = at_second = (zero, zero, zero, zero)
    # One table serves both terminals, unless the drop changes the gate's or the body's current.
    for terminal in range(2 if table[TERMINAL_STRIDE] else 1):
        shifted = places + terminal * table[TERMINAL_STRIDE]
        conductance, by_source, by_overdrive, by_drop = _conductance(table, shifted, sources, rows, columns)
        across = conductance + abs(drop) * by_drop
        together = drop * (by_source - by_overdrive * threshold_slope)
        by_first, by_second = across + where(forward, 0.0, together), where(forward, together, 0.0) - across
        at_second = (drop * conductance, by_first, by_second, drop * by_overdrive)
        if terminal == 0:
            at_first = at_second

    first_leak, second_leak = _leak(table, 0, gate, first), _leak(table, 1, gate, second)
    own_first, own_second = at_first[1] + first_leak[2], at_second[2] - second_leak[2]
    past_first, past_second = volts[1] - first, volts[2] - second
    leaving = at_first[0] + first_leak[0] + own_first * past_first + at_first[2] * past_second
    arriving = at_second[0] - second_leak[0] + at_second[1] * past_first + own_second * past_second
    by_gate = at_first[3] + first_leak[1]
    return sign * leaving, sign * arriving, own_first, at_first[2], at_second[1], own_second, by_gate


@kernel
def look_up(table: Floats, volts: Floats, results: Floats) -> None:
    """`table_currents` for rows of gates, first and second nodes, into seven rows. Their length is in whole vectors."""
    for index in range(volts.shape[1] // LANES):
        found = table_currents(table, (vectors(volts[0])[index], vectors(volts[1])[index], vectors(volts[2])[index]))
        for row in range(len(found)):
            vectors(results[row])[index] = found[row]


@cache
def table_law() -> Any:
    return compile_law(table_currents, source_key(table_currents))
