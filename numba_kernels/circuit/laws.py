"""A device's law, compiled into the loops over its edges. Kernels call it by address, so a new law recompiles none."""

from functools import cache
from typing import Any

from numba import types

from numba_kernels.addresses import caller
from numba_kernels.circuit.edges import at_ends
from numba_kernels.compilation import function_pointer, inline, source_key
from numba_kernels.formulas import Program, lane_function
from numba_kernels.lanes import LANES, Vectors, VectorsType, fma, scalars, splat

CONDUCT, LINEARISE, MEASURE = range(3)
"""What a law is asked for, and so what goes into its three results:

- `CONDUCT`, for a linear law: each edge's conductance, and their sum added to each node.
- `LINEARISE`: two slopes for each edge, their sum added to each node, and the current added to each node's inflow.
- `MEASURE`: each edge's current, and its derivative by the gate without the edge's gain.

Edges' values, and the sums of conductances and slopes, stand `span` to a vector. Inflows always fill one.
"""

_SIGNATURE = types.void(
    *[types.int64] * 2, types.float64[::1], types.uint32[::1], types.uint32[:, ::1], *[VectorsType(types.float64)] * 8
)
STAGED = 7
_LANE_BITS = LANES.bit_length() - 1


@inline
def _stamp(ends: Any, edge: int, slopes: Any, diagonal: Any, inflow: Vectors, values: tuple[Any, ...]) -> None:
    first, second = ends[edge, 0], ends[edge, 1]
    inflow[first] -= values[0]
    inflow[second] += values[1]
    diagonal[first] += values[2]
    diagonal[second] -= values[5]
    slopes[2 * edge], slopes[2 * edge + 1] = values[4], -values[3]


def compile_law(evaluate: Any, key: str) -> Any:
    """`evaluate(constants, (gate, first, second))` is inlined, works lane by lane, and returns seven vectors.

    They are the current that leaves the first node and the current that arrives at the second; the first of those
    by `first` and by `second`; the other by the same two; and the first by the gate. `key` must cover its code.
    """

    def law(
        job: int,
        span: int,
        constants: Any,
        edges: Any,
        ends: Any,
        gates: Vectors,
        gain: Vectors,
        shift: Vectors,
        voltages: Vectors,
        by_edge: Vectors,
        summed: Vectors,
        inflow: Vectors,
        staged: Vectors,
    ) -> None:
        # A slot of several edges is evaluated once, and staged for each of them to take its lane. Adding zero keeps
        # a product from fusing with the sum that follows, which it could do only when it is not staged.
        power, latest, lanes = int(span > 1) * _LANE_BITS, -1, scalars(staged)
        if job == CONDUCT:
            for index in range(len(edges)):
                edge = edges[index]
                slot, lane = edge >> power, lanes + (edge & (LANES - 1))
                if slot != latest:
                    found = evaluate(constants, (gates[slot] - shift[slot], splat(0.0), splat(0.0)))
                    value = fma(gain[slot], found[2], 0.0)
                    if span == 1:
                        by_edge[edge] = value
                        summed[ends[edge, 0]] += value
                        summed[ends[edge, 1]] += value
                        continue
                    staged[0], latest = value, slot
                scalars(by_edge)[edge] = single = lane[0]
                scalars(summed)[ends[edge, 0]] += single
                scalars(summed)[ends[edge, 1]] += single
            return
        for index in range(len(edges)):
            edge = edges[index]
            slot, lane = edge >> power, lanes + (edge & (LANES - 1))
            if slot != latest:
                first, second = at_ends(span, ends, voltages, LANES, slot)
                found, scale = evaluate(constants, (gates[slot] - shift[slot], first, second)), gain[slot]
                currents = fma(scale, found[0], 0.0), fma(scale, found[1], 0.0)
                leaving_slopes = fma(scale, found[2], 0.0), fma(scale, found[3], 0.0)
                values = (*currents, *leaving_slopes, fma(scale, found[4], 0.0), fma(scale, found[5], 0.0))
                if span == 1:
                    if job == LINEARISE:
                        _stamp(ends, edge, by_edge, summed, inflow, values)
                    else:
                        by_edge[edge], summed[edge] = values[0], found[6]
                    continue
                staged[0], staged[1], staged[2], staged[3], staged[4], staged[5] = values
                staged[6], latest = found[6], slot
            if job == LINEARISE:
                singles = lane[0], lane[LANES], lane[2 * LANES], lane[3 * LANES], lane[4 * LANES], lane[5 * LANES]
                _stamp(ends, edge, scalars(by_edge), scalars(summed), inflow, singles)
            else:
                scalars(by_edge)[edge], scalars(summed)[edge] = lane[0], lane[6 * LANES]

    return function_pointer(law, _SIGNATURE, f"{source_key(compile_law)} {key}")


@cache
def compile_formula(program: Program) -> Any:
    return compile_law(lane_function(program), repr(program))


call_law = caller(_SIGNATURE)
"""Call what `compile_law` gave, by its address, with a tuple of its arguments."""
