"""A tanh layer and its derivatives, on the vector matrices of `dense`. An elementwise `out` may be an input."""

from numba_kernels.compilation import subroutine
from numba_kernels.dense import Matrix, multiply_add, vector_count
from numba_kernels.lanes import vectors
from numba_kernels.vector_maths import tanh


@subroutine
def affine(below: Matrix, weights: Matrix, bias: Matrix, out: Matrix) -> None:
    """out = below @ weights + bias, with a row for each sample."""
    stride = vector_count(bias)
    for index in range(stride):
        value = vectors(bias)[index]
        for row in range(len(out)):
            vectors(out)[row * stride + index] = value
    multiply_add(below, weights, out)


@subroutine
def add_rows(values: Matrix, total: Matrix) -> None:
    """Add every row of `values` to `total`: the gradient of a bias."""
    stride = vector_count(total)
    for index in range(stride):
        running = vectors(total)[index]
        for row in range(len(values)):
            running += vectors(values)[row * stride + index]
        vectors(total)[index] = running


@subroutine
def apply_tanh(values: Matrix, out: Matrix) -> None:
    count = vector_count(out)
    # Four at a time, since one tanh is a long chain of dependent steps.
    for index in range(0, count & ~3, 4):
        source, target = vectors(values) + index, vectors(out) + index
        target[0], target[1], target[2], target[3] = tanh(source[0]), tanh(source[1]), tanh(source[2]), tanh(source[3])
    for index in range(count & ~3, count):
        vectors(out)[index] = tanh(vectors(values)[index])


@subroutine
def through_tanh(activity: Matrix, slopes: Matrix, out: Matrix) -> None:
    """`slopes` times the derivative of tanh where it gave `activity`."""
    for index in range(vector_count(out)):
        level = vectors(activity)[index]
        vectors(out)[index] = vectors(slopes)[index] * (1.0 - level * level)
