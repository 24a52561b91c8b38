"""A strip is `STRIP` vectors that stay in registers: one matrix row within one tile of columns."""

from typing import Any, TypeAlias

from numba_kernels.compilation import inline
from numba_kernels.lanes import Vector, Vectors, fma

STRIP = 8
Strip: TypeAlias = tuple[Vector, ...]


@inline
def load(view: Vectors) -> Strip:
    return view[0], view[1], view[2], view[3], view[4], view[5], view[6], view[7]


@inline
def store(view: Vectors, strip: Strip) -> None:
    view[0], view[1], view[2], view[3], view[4], view[5], view[6], view[7] = strip


@inline
def repeated(value: Vector) -> Strip:
    return value, value, value, value, value, value, value, value


@inline
def add(a: Strip, b: Strip) -> Strip:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5], a[6] + b[6], a[7] + b[7]


@inline
def add_scaled(sums: Strip, factor: Any, terms: Strip) -> Strip:
    return (
        fma(factor, terms[0], sums[0]),
        fma(factor, terms[1], sums[1]),
        fma(factor, terms[2], sums[2]),
        fma(factor, terms[3], sums[3]),
        fma(factor, terms[4], sums[4]),
        fma(factor, terms[5], sums[5]),
        fma(factor, terms[6], sums[6]),
        fma(factor, terms[7], sums[7]),
    )
