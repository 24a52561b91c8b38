"""Small matrix products for kernels, in float64 or float32, on tiles that stay in registers.

A *vector matrix* is C-contiguous, with rows a whole number of vectors long: a multiple of 8 float64 or 16 float32
values suits every processor. It is fastest from `aligned_zeros`. Shapes are not checked, and `out` must not overlap
an input. Nothing is packed, so these are for matrices that fit in the second-level cache.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import LANES, Vector, Vectors, fma, lane_sum, splat, vectors

Matrix: TypeAlias = NDArray[Any]
Four: TypeAlias = tuple[Vector, Vector, Vector, Vector]

# Tiles are written as 4 × 4. A smaller height or width is a constant once inlined, and the unused sums vanish.
# Processors with four lanes have half as many registers.
_WIDEST = 4 if LANES == 8 else 2


@inline
def vector_count(array: Matrix) -> int:
    return array.size * array.itemsize // (8 * LANES)


@inline
def _row_vectors(matrix: Matrix) -> int:
    return matrix.shape[1] * matrix.itemsize // (8 * LANES)


@inline
def _load(view: Vectors, count: int, stride: int) -> Four:
    last = count - 1
    return view[0], view[min(1, last) * stride], view[min(2, last) * stride], view[min(3, last) * stride]


@inline
def _store(view: Vectors, width: int, sums: Four) -> None:
    view[0] = sums[0]
    if width > 1:
        view[1] = sums[1]
    if width > 2:
        view[2] = sums[2]
    if width > 3:
        view[3] = sums[3]


@inline
def _add_scaled(sums: Four, factor: Any, terms: Four) -> Four:
    return (
        fma(factor, terms[0], sums[0]),
        fma(factor, terms[1], sums[1]),
        fma(factor, terms[2], sums[2]),
        fma(factor, terms[3], sums[3]),
    )


@inline
def _tile(
    left: Matrix, row: int, right: Vectors, out: Vectors, stride: int, height: int, width: int, add: bool
) -> None:
    zero = splat(left.dtype.type(0))
    first = second = third = fourth = (zero, zero, zero, zero)
    if add:
        first = _load(out, width, 1)
        if height > 1:
            second, third = _load(out + stride, width, 1), _load(out + 2 * stride, width, 1)
            fourth = _load(out + 3 * stride, width, 1)
    # Shows the compiler that no index is negative.
    top = max(row, 0)
    for inner in range(left.shape[1]):
        terms = _load(right + inner * stride, width, 1)
        first = _add_scaled(first, left[top, inner], terms)
        if height > 1:
            second = _add_scaled(second, left[top + 1, inner], terms)
            third = _add_scaled(third, left[top + 2, inner], terms)
            fourth = _add_scaled(fourth, left[top + 3, inner], terms)
    _store(out, width, first)
    if height > 1:
        _store(out + stride, width, second)
        _store(out + 2 * stride, width, third)
        _store(out + 3 * stride, width, fourth)


@inline
def _four_rows(left: Matrix, top: int, inner: int) -> Four:
    return left[top, inner], left[top + 1, inner], left[top + 2, inner], left[top + 3, inner]


@inline
def _tall_tile(left: Matrix, row: int, right: Vectors, out: Vectors, stride: int, add: bool) -> None:
    """Eight rows of one vector, since four sums alone would wait on each other's latency."""
    zero, top = splat(left.dtype.type(0)), max(row, 0)
    upper = lower = (zero, zero, zero, zero)
    if add:
        upper, lower = _load(out, 4, stride), _load(out + 4 * stride, 4, stride)
    for inner in range(left.shape[1]):
        upper = _add_scaled(upper, right[inner * stride], _four_rows(left, top, inner))
        lower = _add_scaled(lower, right[inner * stride], _four_rows(left, top + 4, inner))
    for offset in range(4):
        out[offset * stride], out[(offset + 4) * stride] = upper[offset], lower[offset]


@inline
def _panel(left: Matrix, right: Vectors, out: Vectors, stride: int, width: int, add: bool) -> None:
    tall, tiled = left.shape[0] & ~7 if width == 1 else 0, left.shape[0] & ~3
    for row in range(0, tall, 8):
        _tall_tile(left, row, right, out + row * stride, stride, add)
    for row in range(tall, tiled, 4):
        _tile(left, row, right, out + row * stride, stride, 4, width, add)
    for row in range(tiled, left.shape[0]):
        _tile(left, row, right, out + row * stride, stride, 1, width, add)


@subroutine
def _product(left: Matrix, right: Matrix, out: Matrix, add: bool) -> None:
    stride, column = _row_vectors(out), 0
    while column < stride:
        terms, sums = vectors(right) + column, vectors(out) + column
        if _WIDEST == 4 and stride - column >= 4:
            _panel(left, terms, sums, stride, 4, add)
            column += 4
        elif stride - column == 3 or (_WIDEST == 2 and stride - column > 4):
            _panel(left, terms, sums, stride, 3, add)
            column += 3
        elif stride - column >= 2:
            _panel(left, terms, sums, stride, 2, add)
            column += 2
        else:
            _panel(left, terms, sums, stride, 1, add)
            column += 1


@inline
def multiply(left: Matrix, right: Matrix, out: Matrix) -> None:
    """out = left @ right. `left` may have any shape and strides; the others are vector matrices."""
    _product(left, right, out, False)


@inline
def multiply_add(left: Matrix, right: Matrix, out: Matrix) -> None:
    """out += left @ right. `left` may have any shape and strides; the others are vector matrices."""
    _product(left, right, out, True)


@inline
def multiply_column(left: Matrix, right: Matrix, out: Matrix) -> None:
    """`multiply` for rows of one vector. It is inlined, since a call would cost half as much as a small product."""
    _panel(left, vectors(right), vectors(out), 1, 1, False)


@inline
def _add_lane_sums(out: Matrix, row: int, column: int, width: int, sums: Four) -> None:
    out[row, column] += lane_sum(sums[0])
    if width > 1:
        out[row, column + 1] += lane_sum(sums[1])
    if _WIDEST == 4 and width > 2:
        out[row, column + 2] += lane_sum(sums[2])
    if _WIDEST == 4 and width > 3:
        out[row, column + 3] += lane_sum(sums[3])


@subroutine
def multiply_add_transposed(left: Matrix, right: Matrix, out: Matrix) -> None:
    """out += left @ right.T, for two vector matrices with rows of one length. `out` may have any shape and strides.

    Each entry costs a sum across lanes, so this suits long rows, such as a weight gradient with the batch along them.
    """
    stride, zero = _row_vectors(left), splat(left.dtype.type(0))
    for row in range(0, left.shape[0], 4):
        height = min(4, left.shape[0] - row)
        for column in range(0, right.shape[0], _WIDEST):
            width = min(_WIDEST, right.shape[0] - column)
            first = second = third = fourth = (zero, zero, zero, zero)
            for inner in range(stride):
                factors = _load(vectors(left) + (row * stride + inner), height, stride)
                terms = _load(vectors(right) + (column * stride + inner), width, stride)
                first, second = _add_scaled(first, factors[0], terms), _add_scaled(second, factors[1], terms)
                third, fourth = _add_scaled(third, factors[2], terms), _add_scaled(fourth, factors[3], terms)
            _add_lane_sums(out, row, column, width, first)
            if height > 1:
                _add_lane_sums(out, row + 1, column, width, second)
            if height > 2:
                _add_lane_sums(out, row + 2, column, width, third)
            if height > 3:
                _add_lane_sums(out, row + 3, column, width, fourth)
