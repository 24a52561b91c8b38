"""The softmax readout. `scratch` has one column a byte value, and its height is how many states go at once."""

import math
from typing import Any

from numpy.typing import NDArray

from numba_kernels.compilation import kernel, subroutine
from numba_kernels.dense import Matrix, multiply_add, vector_count
from numba_kernels.lanes import LANES, lane_sum, maximum, vectors
from numba_kernels.layers import add_rows, affine
from numba_kernels.vector_maths import exp

# Smaller terms are lost in the rounding of the sum, and their squares would be slow subnormal numbers.
_LOWEST_LOGIT = -30.0


@subroutine
def _predict(
    states: Matrix, targets: NDArray[Any], weights: Matrix, bias: NDArray[Any], chances: Matrix, losses: NDArray[Any]
) -> None:
    width = vector_count(bias)
    affine(states, weights, bias, chances)
    for step in range(len(states)):
        row = vectors(chances[step])
        peaks = row[0]
        for index in range(1, width):
            peaks = maximum(peaks, row[index])
        peak = peaks[0]
        for lane in range(1, 8 * LANES // bias.itemsize):
            peak = max(peak, peaks[lane])
        shortfall = peak - chances[step, targets[step]]
        sums = peaks * 0.0
        for index in range(width):
            row[index] = exp(maximum(row[index] - peak, _LOWEST_LOGIT))
            sums += row[index]
        total = lane_sum(sums)
        losses[step] = shortfall + math.log(total)
        for index in range(width):
            row[index] *= 1 / total


@kernel
def readout_losses(
    states: Matrix, targets: NDArray[Any], weights: Matrix, bias: NDArray[Any], scratch: Matrix, losses: NDArray[Any]
) -> None:
    """Each state's loss on its target, in nats."""
    for start in range(0, len(targets), len(scratch)):
        stop = min(start + len(scratch), len(targets))
        _predict(states[start:stop], targets[start:stop], weights, bias, scratch[: stop - start], losses[start:stop])


@kernel
def add_readout_gradient(
    states: Matrix,
    targets: NDArray[Any],
    weights: Matrix,
    bias: NDArray[Any],
    scratch: Matrix,
    losses: NDArray[Any],
    weight_gradient: Matrix,
    bias_gradient: NDArray[Any],
) -> None:
    """Add the gradient of the summed `losses`. `scratch` is left with the logit gradients of the last block."""
    for start in range(0, len(targets), len(scratch)):
        stop = min(start + len(scratch), len(targets))
        errors = scratch[: stop - start]
        _predict(states[start:stop], targets[start:stop], weights, bias, errors, losses[start:stop])
        for step in range(stop - start):
            errors[step, targets[start + step]] -= 1
        add_rows(errors, bias_gradient)
        multiply_add(states[start:stop].T, errors, weight_gradient)
