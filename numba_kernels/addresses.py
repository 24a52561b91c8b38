"""Calling compiled code, and handing it values, by address."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def caller(wanted: Any) -> Any:
    """`call(address, arguments)`, with which a kernel calls a `function_pointer` of that signature by its address.

    An address is a plain integer, so it can stand in an array, and costs nothing to pass from Python.
    """

    @intrinsic
    def call(typing: Any, address: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = [
                context.cast(builder, builder.extract_value(values[1], position), *kinds)
                for position, kinds in enumerate(zip(arguments, wanted.args, strict=True))
            ]
            function = ir.FunctionType(context.get_value_type(wanted.return_type), [value.type for value in given])
            return builder.call(builder.inttoptr(values[0], function.as_pointer()), given)

        return wanted.return_type(address, arguments), emit

    return call


def parcel(*kinds: Any) -> tuple[Any, Any]:
    """`pack(values)` stores a tuple of these types on the caller's stack, and returns an address for `unpack`."""
    whole = types.Tuple(kinds)

    @intrinsic
    def pack(typing: Any, given: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            stored = cgutils.alloca_once_value(builder, context.cast(builder, values[0], given, whole))
            return builder.ptrtoint(stored, ir.IntType(64))

        return types.int64(given), emit

    @intrinsic
    def unpack(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(builder.inttoptr(values[0], context.get_value_type(whole).as_pointer()))

        return whole(types.int64), emit

    return pack, unpack
