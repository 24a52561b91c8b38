"""Lane code for a formula's steps, written straight into the function that calls it."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from numba_kernels import lanes, vector_maths
from numba_kernels.compilation import inline
from numba_kernels.lanes import Vector, VectorType, where

Program = tuple[tuple[tuple[Any, ...], ...], tuple[int, ...]]
"""Steps, and those that are results. A step is ("input", position), ("constant", position), ("number", value), or an
operation's name and the earlier steps that are its operands."""

_VECTOR = VectorType(types.float64)


@inline
def _less(left: Vector, right: Vector) -> Vector:
    return where(left < right, 1.0, 0.0)


@inline
def _less_equal(left: Vector, right: Vector) -> Vector:
    return where(left <= right, 1.0, 0.0)


@inline
def _where(condition: Vector, chosen: Vector, other: Vector) -> Vector:
    return where(condition != 0.0, chosen, other)


@inline
def _power(base: Vector, exponent: Vector) -> Vector:
    return where(exponent == 0.0, 1.0, vector_maths.exp(exponent * vector_maths.log(base)))


@inline
def _log1p(x: Vector) -> Vector:
    """The second term makes good what was rounded away in 1 + x."""
    whole = 1.0 + x
    return vector_maths.log(whole) + where(abs(x) < 1.0, (x - (whole - 1.0)) / whole, 0.0)


@inline
def _expm1(x: Vector) -> Vector:
    series = x * (1.0 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))))))
    return where(abs(x) < 0.03, series, vector_maths.exp(x) - 1.0)


_ON_VECTORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "absolute": abs,
    "minimum": lanes.minimum,
    "maximum": lanes.maximum,
    "less": _less,
    "less_equal": _less_equal,
    "where": _where,
    "sqrt": lanes.sqrt,
    "exp": vector_maths.exp,
    "expm1": _expm1,
    "log": vector_maths.log,
    "log1p": _log1p,
    "power": _power,
    "tanh": vector_maths.tanh,
}
_LANE_BY_LANE: dict[str, Callable[..., Any]] = {
    "arcsinh": np.arcsinh,
    "arctan": np.arctan,
    "sin": np.sin,
    "cos": np.cos,
    "floor": np.floor,
}


@cache
def lane_function(program: Program) -> Any:
    """`evaluate(constants, inputs)` for kernels: from a float array and a tuple of vectors to a tuple of vectors."""
    steps, outputs = program

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def call(function: Any, kinds: list[Any], values: list[Any]) -> Any:
            callee = context.typing_context.resolve_value_type(function)
            found = context.typing_context.resolve_function_type(callee, tuple(kinds), {})
            return context.get_function(callee, found)(builder, values)

        values: list[Any] = []
        for name, *operands in steps:
            if name == "input":
                value = builder.extract_value(arguments[1], operands[0])
            elif name == "number":
                value = call(lanes.splat, [types.float64], [context.get_constant(types.float64, operands[0])])
            elif name == "constant":
                index = context.get_constant(types.intp, operands[0])
                number = call(operator.getitem, [signature.args[0], types.intp], [arguments[0], index])
                value = call(lanes.splat, [types.float64], [number])
            elif name in _ON_VECTORS:
                value = call(_ON_VECTORS[name], [_VECTOR] * len(operands), [values[each] for each in operands])
            else:
                value = values[operands[0]]
                for lane in range(_VECTOR.count):
                    index = context.get_constant(types.int32, lane)
                    number = call(_LANE_BY_LANE[name], [types.float64], [builder.extract_element(value, index)])
                    value = builder.insert_element(value, number, index)
            values.append(value)
        return context.make_tuple(builder, signature.return_type, [values[output] for output in outputs])

    @intrinsic
    def evaluate(typing: Any, constants: Any, inputs: Any) -> Any:
        return types.UniTuple(_VECTOR, len(outputs))(constants, inputs), emit

    return evaluate
