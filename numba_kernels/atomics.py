"""Integers that threads share. What a thread wrote before it changed one is seen by whoever observes the change."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def observe(typing: Any, place: Any) -> Any:
    return types.int64(place), lambda context, builder, _, values: builder.load_atomic(values[0], "acquire", 8)


@intrinsic
def publish(typing: Any, place: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store_atomic(values[1], values[0], "release", 8)

    return types.void(place, types.int64), emit


@intrinsic
def swap(typing: Any, place: Any, expected: Any, value: Any) -> Any:
    """Store `value` if the place holds `expected`, and return whether it did."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(*values, "acq_rel", "acquire"), 1)

    return types.boolean(place, types.int64, types.int64), emit


@intrinsic
def increment(typing: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", values[0], context.get_constant(types.int64, 1), "acq_rel")

    return types.int64(place), emit
