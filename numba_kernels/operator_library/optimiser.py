"""Adam for training loops that live in Python."""

import numpy as np

from numba_kernels.adam import adam_step
from numba_kernels.compilation import kernel
from numba_kernels.operator_library.tiles import Array


@kernel
def _step(weights: Array, gradient: Array, moments: Array, step: int, rate: float) -> None:
    adam_step(weights, gradient, moments[0], moments[1], step, rate)


class Adam:
    """Moves contiguous `weights` in place. Fill `gradient`, then call `step`."""

    def __init__(self, weights: Array, rate: float) -> None:
        self.gradient = np.zeros_like(weights)
        self._arrays = (weights.reshape(-1), self.gradient.reshape(-1), np.zeros((2, weights.size), weights.dtype))
        self._rate, self._steps = rate, 0

    def step(self) -> None:
        self._steps += 1
        _step(*self._arrays, self._steps, self._rate)
