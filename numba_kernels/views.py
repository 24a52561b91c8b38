"""Matrices within flat arrays. Without Numba's runtime an ordinary function cannot return a view."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from numba_kernels.compilation import inline


def matrix_view(extent: Callable[..., tuple[int, int, int]]) -> Any:
    """`view(layout, flat, first, second)`: a matrix in `flat`. `extent` of the rest is its start, rows and columns."""
    inline(extent)

    @intrinsic
    def view(typing: Any, layout: Any, flat: Any, first: Any, second: Any) -> Any:
        matrix, callee = types.Array(flat.dtype, 2, "C"), typing.resolve_value_type(extent)
        call = callee.get_call_type(typing, (layout, types.int64, types.int64), {})

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            found = context.get_function(callee, call)(builder, [values[0], *values[2:]])
            start, rows, columns = (builder.extract_value(found, place) for place in range(3))
            given, made = (
                context.make_array(flat)(context, builder, values[1]),
                context.make_array(matrix)(context, builder),
            )
            size = context.get_constant(types.intp, flat.dtype.bitwidth // 8)
            strides = [builder.mul(columns, size), size]
            populate_array(made, builder.gep(given.data, [start]), [rows, columns], strides, size, None)
            return made._getvalue()

        return matrix(layout, flat, types.int64, types.int64), emit

    return view
