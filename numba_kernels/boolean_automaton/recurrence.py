"""The hidden state, step by step. The number of units is a multiple of 16."""

from typing import Any

from numpy.typing import NDArray

from numba_kernels.compilation import kernel
from numba_kernels.dense import Matrix, multiply_add, vector_count
from numba_kernels.lanes import reinterpret, vectors, where
from numba_kernels.vector_maths import tanh

TANH, SIGN, ZERO_MANTISSA = range(3)

_FLOAT32_FRACTION = 2**23 - 1


@kernel
def recur(
    text: NDArray[Any],
    inputs: Matrix,
    recurrent: Matrix,
    bias: NDArray[Any],
    activation: int,
    drives: Matrix,
    states: Matrix,
) -> None:
    """From the state in `states[0]`, write step t's drive z to `drives[t]` and its state to `states[t + 1]`."""
    width = vector_count(bias)
    for step in range(len(text)):
        drive, state = vectors(drives[step]), vectors(states[step + 1])
        for index in range(width):
            drive[index] = vectors(bias)[index] + vectors(inputs[text[step]])[index]
        multiply_add(states[step : step + 1], recurrent, drives[step : step + 1])
        for index in range(width):
            if activation == SIGN:
                state[index] = where(drive[index] >= 0.0, 1.0, -1.0)
            else:
                value = tanh(drive[index])
                state[index] = value if activation == TANH else reinterpret(reinterpret(value) & ~_FLOAT32_FRACTION)
