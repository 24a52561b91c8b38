"""A formula with totals over the outputs, compiled into its loops. Kernels call it by address."""

from functools import cache
from typing import Any

from numba import types

from numba_kernels.addresses import caller
from numba_kernels.compilation import function_pointer, inline, source_key
from numba_kernels.formulas import Program, lane_function
from numba_kernels.lanes import Vectors, VectorsType, splat

_VECTORS = VectorsType(types.float64)
_SIGNATURE = types.void(types.float64[::1], types.int64, _VECTORS, _VECTORS, _VECTORS)

call_over_outputs = caller(_SIGNATURE)
"""(address, (constants, outputs, first, second, results)). `results` receives a row of `outputs` vectors for each."""


@cache
def compile_over_outputs(program: Program, totals: int, passes: int) -> Any:
    """`program` serves one output, and it takes `passes` over them all to find its `totals`.

    Its inputs are the output's index, their number, the two arguments, the totals and their running values. Its results
    are the new running values, and then the function's own.
    """
    evaluate, results = lane_function(program), len(program[1]) - totals
    zeros = lane_function(((("number", 0.0),), (0,) * len(program[1])))

    @inline
    def no_pass(constants: Any, count: int, first: Vectors, second: Vectors) -> Any:
        return zeros(constants, ())

    def after(earlier: Any) -> Any:
        # Each pass has its own code, from which the compiler drops the totals that the next one does not need.
        def one_pass(constants: Any, count: int, first: Vectors, second: Vectors) -> Any:
            known = running = earlier(constants, count, first, second)
            for index in range(count):
                inputs = (splat(float(index)), splat(float(count)), first[index], second[index])
                running = evaluate(constants, inputs + known[:totals] + running[:totals])
            return running

        return inline(one_pass)

    find_totals = no_pass
    for _ in range(passes):
        find_totals = after(find_totals)

    def over_outputs(constants: Any, count: int, first: Vectors, second: Vectors, rows: Vectors) -> None:
        known = find_totals(constants, count, first, second)[:totals]
        for index in range(count):
            inputs = (splat(float(index)), splat(float(count)), first[index], second[index])
            found = evaluate(constants, inputs + known + known)
            for result in range(results):
                rows[result * count + index] = found[totals + result]

    return function_pointer(over_outputs, _SIGNATURE, f"{source_key(over_outputs)} {program} {totals} {passes}")
