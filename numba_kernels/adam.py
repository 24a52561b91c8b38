"""Adam (Kingma and Ba, 2015) and gradient clipping for kernels, on flat float64 or float32 arrays of any length."""

import math
from typing import Any

from numpy.typing import NDArray

from numba_kernels.compilation import subroutine
from numba_kernels.lanes import LANES, lane_sum, splat, vectors


@subroutine
def clip_global_norm(gradient: NDArray[Any], limit: float) -> float:
    """Divide `gradient` by max(1, norm / limit) in place. Returns the norm before; callers check that it is finite."""
    real = gradient.dtype.type
    width = LANES * 8 // gradient.itemsize
    whole, values, squares = len(gradient) // width, vectors(gradient), splat(real(0))
    for index in range(whole):
        squares += values[index] * values[index]
    total = float(lane_sum(squares))
    for index in range(whole * width, len(gradient)):
        total += gradient[index] * gradient[index]
    norm = math.sqrt(total)
    if norm > limit:
        factor = real(limit / norm)
        for index in range(len(gradient)):
            gradient[index] *= factor
    return norm


@subroutine
def adam_step(
    weights: NDArray[Any],
    gradient: NDArray[Any],
    mean: NDArray[Any],
    mean_square: NDArray[Any],
    step: int,
    rate: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
) -> None:
    """Update `weights` and both moments in place. `step` counts from 1; `epsilon` is added outside the square root."""
    real = weights.dtype.type
    corrected_rate, correction = real(rate / (1 - beta1**step)), real(1 / (1 - beta2**step))
    for index in range(len(weights)):
        slope = gradient[index]
        first = real(beta1) * mean[index] + real(1 - beta1) * slope
        second = real(beta2) * mean_square[index] + real(1 - beta2) * slope * slope
        mean[index], mean_square[index] = first, second
        weights[index] -= corrected_rate * first / (math.sqrt(second * correction) + real(epsilon))
