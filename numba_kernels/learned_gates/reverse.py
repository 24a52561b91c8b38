"""The reverse pass, with replies held fixed and credited through their log probability, and the training update."""

from numba_kernels.adam import adam_step, clip_global_norm
from numba_kernels.compilation import inline, kernel, subroutine
from numba_kernels.dense import multiply, multiply_add, multiply_add_transposed
from numba_kernels.lanes import lane_sum, splat, vectors
from numba_kernels.layers import through_tanh
from numba_kernels.learned_gates.forward import run_block
from numba_kernels.learned_gates.layout import (
    APPLIED,
    BACK_ACTION,
    BLOCK,
    BRANCHES,
    COMMAND,
    CONTEXT,
    DISPLACEMENT_PRICE,
    ERROR_PRICE,
    GAIN,
    HIDDEN,
    NOISE,
    ONE,
    PROPOSED,
    REPLY,
    ROW,
    SCHEDULE,
    THRESHOLD_LIMIT,
    Array,
    Episodes,
    Slopes,
    Tape,
    Weights,
    Wiring,
)
from numba_kernels.learned_gates.score_function import log_normal_cdf_slope


@inline
def _through_loss(tape: Tape, slopes: Slopes, reads: int) -> None:
    for index in range(BRANCHES * ROW):
        share = vectors(slopes.shares)[index % ROW]
        shift = vectors(tape.memory[reads])[index] - vectors(tape.memory)[index]
        vectors(slopes.estimates)[index] = ERROR_PRICE / GAIN * share * vectors(tape.error_slopes)[index]
        vectors(slopes.memory)[index] = 2 * DISPLACEMENT_PRICE * share * shift


@inline
def _through_channel(tape: Tape, slopes: Slopes, read: int, graded: bool) -> None:
    """Add the applied command's effect on the reply and the memory, and take the memory's slopes one read back."""
    for column in range(ROW):
        command, command_slopes = vectors(tape.inputs[read, APPLIED]) + column, vectors(slopes.inputs[APPLIED]) + column
        memory, memory_slopes = vectors(tape.memory[read]) + column, vectors(slopes.memory) + column
        signal, reply = vectors(tape.signals[read])[column], vectors(tape.inputs[read, REPLY])[column]
        if graded:
            signal_slope = GAIN * vectors(slopes.inputs[REPLY])[column]
        else:
            margin = reply * (signal - command[BRANCHES * ROW] * (1 / GAIN)) * (1 / NOISE)
            credit = vectors(slopes.shares)[column] * vectors(slopes.advantages)[column]
            signal_slope = credit * reply * log_normal_cdf_slope(margin) * (1 / NOISE)
            command_slopes[BRANCHES * ROW] -= signal_slope * (1 / GAIN)
        for row in range(0, BRANCHES * ROW, ROW):
            signal_slope -= BACK_ACTION * memory_slopes[row] * command[row]
        for row in range(0, BRANCHES * ROW, ROW):
            command_slopes[row] += signal_slope * memory[row] - BACK_ACTION * signal * memory_slopes[row]
            memory_slopes[row] += signal_slope * command[row]


@subroutine
def _through_squash(command: Array, command_slopes: Array, logit_slopes: Array) -> None:
    limit = GAIN * THRESHOLD_LIMIT
    for column in range(ROW):
        values, slopes = vectors(command) + column, vectors(command_slopes) + column
        target, along = vectors(logit_slopes) + column, splat(0.0)
        for row in range(0, BRANCHES * ROW, ROW):
            along += values[row] * slopes[row]
        for row in range(0, BRANCHES * ROW, ROW):
            target[row] = values[row] * (slopes[row] - values[row] * along)
        threshold = values[BRANCHES * ROW]
        target[BRANCHES * ROW] = slopes[BRANCHES * ROW] * (limit - threshold * threshold * (1 / limit))


@inline
def _through_wiring(wiring: Wiring, slopes: Slopes, schedule_gradient: Array) -> None:
    """Send the applied logits' slopes to their source. The schedule is also the context head's bias."""
    context, applied = vectors(slopes.logits), vectors(slopes.applied_logits)
    for row in range(COMMAND):
        source, total = wiring.gate if row < BRANCHES else wiring.threshold, splat(0.0)
        for index in range(row * ROW, (row + 1) * ROW):
            if source == CONTEXT:
                context[index] += applied[index]
            elif source == SCHEDULE:
                total += applied[index]
            total += context[index]
        schedule_gradient[row] += lane_sum(total)


@kernel
def add_block_gradient(weights: Weights, wiring: Wiring, tape: Tape, slopes: Slopes, gradient: Weights) -> None:
    """Add Σ share·(∇loss + advantage·∇log probability) over the trajectories on the tape."""
    reads, hidden_slopes = len(weights.schedule), slopes.inputs[:HIDDEN]
    _through_loss(tape, slopes, reads)
    multiply_add_transposed(tape.inputs[reads][: ONE + 1], slopes.estimates, gradient.decoder)
    multiply(weights.decoder[:HIDDEN], slopes.estimates, hidden_slopes)
    for read in range(reads - 1, -1, -1):
        inputs = tape.inputs[read]
        through_tanh(tape.inputs[read + 1], hidden_slopes, slopes.activations)
        multiply_add_transposed(inputs, slopes.activations, gradient.cell)
        multiply(weights.cell, slopes.activations, slopes.inputs)
        _through_channel(tape, slopes, read, wiring.graded)
        _through_squash(inputs[APPLIED:], slopes.inputs[APPLIED:], slopes.applied_logits)
        _through_squash(inputs[PROPOSED:], slopes.inputs[PROPOSED:], slopes.logits)
        _through_wiring(wiring, slopes, gradient.schedule[read])
        multiply_add_transposed(inputs[:HIDDEN], slopes.logits, gradient.head)
        multiply_add(weights.head, slopes.logits, hidden_slopes)
    through_tanh(tape.inputs[0], hidden_slopes, slopes.activations)
    multiply_add_transposed(tape.opening, slopes.activations, gradient.opening)


@kernel
def update(
    weights: Weights,
    wiring: Wiring,
    episodes: Episodes,
    tape: Tape,
    slopes: Slopes,
    gradient: Weights,
    moments: Array,
    step: int,
    rate: float,
) -> float:
    """One clipped Adam step on the batch's mean gradient, whose norm is returned.

    A trajectory's baseline is the mean loss of its history's others, so their number must divide `BLOCK`.
    """
    trajectories, losses = len(episodes.noise), tape.scores[2]
    repeats = trajectories // len(episodes.states)
    gradient.flat[:] = 0.0
    for start in range(0, trajectories, BLOCK):
        run_block(weights, wiring, episodes, start, tape)
        for first in range(0, BLOCK, repeats):
            total = losses[first : first + repeats].sum()
            for column in range(first, first + repeats):
                slopes.shares[column] = (start + column < trajectories) / trajectories
                slopes.advantages[column] = losses[column] - (total - losses[column]) / (repeats - 1)
        add_block_gradient(weights, wiring, tape, slopes, gradient)
    norm = clip_global_norm(gradient.flat, 1.0)
    adam_step(weights.flat, gradient.flat, moments[0], moments[1], step, rate)
    return norm
