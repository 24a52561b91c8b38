"""Arrays over edges, whose vectors are called *slots*. The `span` is how many edges a slot holds.

In a batch it is 1, and the lanes are runs. A lone run has a span of `LANES`: its lanes hold neighbouring edges, the
last slot is filled up with copies of the last edge, and all lanes of its node voltages and settings are equal. Code
that works slot by slot serves both. These functions hold what differs, and give the same bits either way.
"""

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.pattern import Indices
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import LANES, Mask, Vector, Vectors, any_lane, lane_numbers, scalars, splat, vectors, where


@inline
def at_ends(span: int, ends: Indices, voltages: Vectors, apart: int, slot: int) -> tuple[Vector, Vector]:
    """The voltages at the first and the second ends of a slot's edges. A lone run's are so many values `apart`."""
    nodes, singles = scalars(ends) + 2 * span * slot, scalars(voltages)
    if span == 1:
        return voltages[nodes[0]], voltages[nodes[1]]
    first = second = splat(0.0)
    for lane in range(LANES):
        first = where(lane_numbers() == lane, singles[apart * nodes[2 * lane]], first)
        second = where(lane_numbers() == lane, singles[apart * nodes[2 * lane + 1]], second)
    return first, second


@subroutine
def condense(span: int, voltages: Vectors, room: NDArray[np.float64]) -> Vectors:
    """`voltages` for `find_drops`. One lane of a lone run's goes into `room`, which then fits a faster cache."""
    if span == 1:
        return voltages
    for node in range(len(room)):
        scalars(room)[node] = scalars(voltages)[LANES * node]
    return vectors(room)


@inline
def drop_at(span: int, ends: Indices, condensed: Vectors, slot: int) -> Vector:
    first, second = at_ends(span, ends, condensed, 1, slot)
    return first - second


@subroutine
def find_drops(span: int, ends: Indices, condensed: Vectors, start: int, count: int, drops: Vectors) -> None:
    """For `count` slots from `start`."""
    for index in range(count):
        drops[index] = drop_at(span, ends, condensed, start + index)


@inline
def edge_numbers(span: int, slot: int) -> Vector:
    return (lane_numbers() & (span - 1)) + span * slot


@inline
def value_at(span: int, slots: Vectors, index: int) -> Vector:
    """One edge's value in each run."""
    return splat(scalars(slots)[index]) if span > 1 else slots[index]


@inline
def set_value(span: int, slots: Vectors, index: int, value: Vector) -> None:
    if span > 1:
        scalars(slots)[index] = value[0]
    else:
        slots[index] = value


@inline
def in_any_edge(span: int, mask: Mask) -> Mask:
    """The runs for which a slot's mask is set."""
    return mask | (span > 1 and any_lane(mask))


@inline
def add_up(span: int, partial_sums: Vectors) -> Vector:
    """The total of `LANES` sums, each over every `LANES`-th edge. Such sums round alike under either span."""
    total = splat(0.0)
    for index in range(LANES):
        total += value_at(span, partial_sums, index)
    return total
