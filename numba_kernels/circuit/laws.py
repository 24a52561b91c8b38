"""A device's law, compiled into the loops over its edges. Kernels call it by address, so a new law recompiles none."""

from functools import cache
from typing import Any

from numba import types

from numba_kernels.addresses import caller
from numba_kernels.compilation import function_pointer, source_key
from numba_kernels.formulas import Program, lane_function
from numba_kernels.lanes import Vectors, VectorsType, splat

CONDUCT, LINEARISE, MEASURE = range(3)
"""What a law is asked for, and so what goes into its three results:

- `CONDUCT`, for a linear law: each edge's conductance, and their sum added to each node.
- `LINEARISE`: two slopes for each edge, their sum added to each node, and the current added to each node's inflow.
- `MEASURE`: each edge's current, and its derivative by the gate without the edge's gain.
"""

_SIGNATURE = types.void(
    types.int64, types.float64[::1], types.uint32[::1], types.uint32[:, ::1], *[VectorsType(types.float64)] * 7
)


def compile_law(evaluate: Any, key: str) -> Any:
    """`evaluate(constants, (gate, first, second))` is inlined, works lane by lane, and returns seven vectors.

    They are the current that leaves the first node and the current that arrives at the second; the first of those
    by `first` and by `second`; the other by the same two; and the first by the gate. `key` must cover its code.
    """

    def law(
        job: int,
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
    ) -> None:
        if job == CONDUCT:
            for index in range(len(edges)):
                edge = edges[index]
                value = gain[edge] * evaluate(constants, (gates[edge] - shift[edge], splat(0.0), splat(0.0)))[2]
                by_edge[edge] = value
                summed[ends[edge, 0]] += value
                summed[ends[edge, 1]] += value
        elif job == LINEARISE:
            for index in range(len(edges)):
                edge = edges[index]
                first, second, scale = ends[edge, 0], ends[edge, 1], gain[edge]
                found = evaluate(constants, (gates[edge] - shift[edge], voltages[first], voltages[second]))
                inflow[first] -= scale * found[0]
                inflow[second] += scale * found[1]
                summed[first] += scale * found[2]
                summed[second] -= scale * found[5]
                by_edge[2 * edge], by_edge[2 * edge + 1] = scale * found[4], -scale * found[3]
        else:
            for index in range(len(edges)):
                edge = edges[index]
                terminals = (gates[edge] - shift[edge], voltages[ends[edge, 0]], voltages[ends[edge, 1]])
                found = evaluate(constants, terminals)
                by_edge[edge], summed[edge] = gain[edge] * found[0], found[6]

    return function_pointer(law, _SIGNATURE, f"{source_key(compile_law)} {key}")


@cache
def compile_formula(program: Program) -> Any:
    return compile_law(lane_function(program), repr(program))


call_law = caller(_SIGNATURE)
"""Call what `compile_law` gave, by its address, with a tuple of its arguments."""
