"""Truncated backpropagation through time."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from numba_kernels.adam import adam_step, clip_global_norm
from numba_kernels.boolean_automaton.readout import add_readout_gradient
from numba_kernels.boolean_automaton.recurrence import TANH, recur
from numba_kernels.compilation import kernel
from numba_kernels.dense import Matrix, multiply_add, multiply_add_transposed, vector_count
from numba_kernels.lanes import vectors
from numba_kernels.layers import add_rows, through_tanh


class Parameters(NamedTuple):
    """`flat` is the memory that the other five share."""

    flat: NDArray[Any]
    inputs: Matrix
    recurrent: Matrix
    bias: NDArray[Any]
    readout: Matrix
    readout_bias: NDArray[Any]


class Workspace(NamedTuple):
    """Room for one chunk: `drives` and `errors` have a row a step, and `states` one more."""

    states: Matrix
    drives: Matrix
    errors: Matrix
    backward: Matrix


@kernel
def chunk_gradient(
    text: NDArray[Any], weights: Parameters, gradient: Parameters, work: Workspace, losses: NDArray[Any]
) -> None:
    """The gradient of the summed `losses` of `text[1:]`. `work.states[0]` carries the state in and out."""
    steps, units = len(text) - 1, len(weights.bias)
    states, slopes = work.states[: steps + 1], work.drives[:steps]
    gradient.flat[:] = 0
    recur(text[:steps], weights.inputs, weights.recurrent, weights.bias, TANH, slopes, states)
    add_readout_gradient(
        states[1:], text[1:], weights.readout, weights.readout_bias, work.errors, losses, gradient.readout,
        gradient.readout_bias,
    )  # fmt: skip
    slopes[:] = 0
    multiply_add_transposed(work.errors[:steps], weights.readout, slopes)
    # Transposed a cache line at a time.
    for block in range(0, units, 16):
        sources = weights.recurrent[block : block + 16]
        for destination in range(units):
            row = work.backward[destination, block : block + 16]
            for source in range(16):
                row[source] = sources[source, destination]
    for step in range(steps - 1, -1, -1):
        slope = slopes[step : step + 1]
        through_tanh(states[step + 1 :], slope, slope)
        add_rows(slope, gradient.bias)
        add_rows(slope, gradient.inputs[text[step]])
        if step:
            multiply_add(slope, work.backward, slopes[step - 1 : step])
    multiply_add(states[:steps].T, slopes, gradient.recurrent)
    for unit in range(units):
        states[0, unit] = states[steps, unit]


@kernel
def train_epoch(
    text: NDArray[Any],
    weights: Parameters,
    gradient: Parameters,
    work: Workspace,
    mask: NDArray[Any],
    moments: Matrix,
    updates_done: int,
    rate: float,
    clip: float,
    losses: NDArray[Any],
) -> int:
    """One update a chunk, from a zero state. Returns the new count of updates.

    `mask` multiplies the flat gradient unless it is empty. `moments` holds Adam's two rows, or no rows for SGD.
    """
    work.states[0, :] = 0
    for start in range(0, len(losses), len(work.drives)):
        stop = min(start + len(work.drives), len(losses))
        chunk_gradient(text[start : stop + 1], weights, gradient, work, losses[start:stop])
        for index in range(vector_count(mask)):
            vectors(gradient.flat)[index] *= vectors(mask)[index]
        clip_global_norm(gradient.flat, clip)
        updates_done += 1
        if len(moments):
            adam_step(weights.flat, gradient.flat, moments[0], moments[1], updates_done, rate)
        else:
            for index in range(vector_count(weights.flat)):
                vectors(weights.flat)[index] -= rate * vectors(gradient.flat)[index]
    return updates_done
