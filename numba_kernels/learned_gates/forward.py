"""The forward pass: the receiver's commands, the channel's replies, the estimate and the loss."""

from numba_kernels.compilation import inline, kernel, subroutine
from numba_kernels.dense import multiply, multiply_add
from numba_kernels.lanes import Vector, maximum, splat, sqrt, vectors, where
from numba_kernels.layers import apply_tanh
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
    ONE,
    PROPOSED,
    QUESTIONS,
    RANDOM,
    READ_PRICE,
    REPLY,
    ROW,
    SCHEDULE,
    THRESHOLD_LIMIT,
    Array,
    Episodes,
    Record,
    Tape,
    Weights,
    Wiring,
)
from numba_kernels.vector_maths import exp, tanh


@subroutine
def _gather(source: Array, start: int, trajectories: int, target: Array) -> None:
    """Fill each column of `target` from its trajectory's row of `source`. Spare columns repeat the last one."""
    repeats = trajectories // len(source)
    for column in range(BLOCK):
        values = source[min(start + column, trajectories - 1) // repeats]
        for row in range(len(target)):
            target[row, column] = values[row]


@subroutine
def _squash(logits: Array, command: Array, columns: int) -> None:
    """A positive gate of unit length and a bounded threshold, in the first `columns` vectors of each row."""
    for column in range(columns):
        source, target = vectors(logits) + column, vectors(command) + column
        largest, squares = source[0], splat(0.0)
        for branch in range(1, BRANCHES):
            largest = maximum(largest, source[branch * ROW])
        for branch in range(BRANCHES):
            gate = exp(source[branch * ROW] - largest)
            target[branch * ROW] = gate
            squares += gate * gate
        scale = 1.0 / sqrt(squares)
        for branch in range(BRANCHES):
            target[branch * ROW] *= scale
        target[BRANCHES * ROW] = GAIN * THRESHOLD_LIMIT * tanh(source[BRANCHES * ROW])


@subroutine
def _layer(matrix: Array, inputs: Array, hidden: Array) -> None:
    multiply(matrix.T, inputs, hidden)
    apply_tanh(hidden, hidden)


@subroutine
def _command(head: Array, schedule: Array, wiring: Wiring, inputs: Array, logits: Array, applied_logits: Array) -> None:
    """Write the context command and the applied one into `inputs`. Random logits are already in place."""
    for row in range(COMMAND):
        source = wiring.gate if row < BRANCHES else wiring.threshold
        if source != RANDOM:
            vectors(applied_logits[row])[0] = schedule[row] if source == SCHEDULE else 0.0
        for column in range(ROW):
            vectors(logits[row])[column] = schedule[row]
    multiply_add(head.T, inputs[:HIDDEN], logits)
    _squash(logits, inputs[PROPOSED:], ROW)
    # A scheduled or zero command is the same on every trajectory, so one vector of it is enough.
    _squash(applied_logits, inputs[APPLIED:], ROW if RANDOM in (wiring.gate, wiring.threshold) else 1)
    for row in range(COMMAND):
        source = wiring.gate if row < BRANCHES else wiring.threshold
        context, applied = vectors(inputs[PROPOSED + row]), vectors(inputs[APPLIED + row])
        if source != RANDOM:
            constant = applied[0]
            for column in range(ROW):
                applied[column] = context[column] if source == CONTEXT else constant


@inline
def _reply(reading: Vector, threshold: Vector, graded: bool) -> Vector:
    return GAIN * reading if graded else where(reading > threshold, 1.0, -1.0)


@inline
def _open(tape: Tape, wiring: Wiring) -> None:
    for column in range(ROW):
        states, memory, total = vectors(tape.states) + column, vectors(tape.memory) + column, splat(0.0)
        for branch in range(BRANCHES):
            memory[branch * ROW] = splat(0.0) if wiring.erased else states[branch * ROW]
            total += memory[branch * ROW]
        vectors(tape.readings)[column] += total * BRANCHES**-0.5
        vectors(tape.opening)[column] = _reply(vectors(tape.readings)[column], splat(0.0), wiring.graded)


@inline
def _measure(tape: Tape, read: int, graded: bool) -> None:
    """The channel: read the memory through the gate, disturb it, and reply. `readings` holds the noise beforehand."""
    inputs = tape.inputs[read]
    for column in range(ROW):
        command, memory = vectors(inputs[APPLIED]) + column, vectors(tape.memory[read]) + column
        disturbed, signal = vectors(tape.memory[read + 1]) + column, splat(0.0)
        for branch in range(BRANCHES):
            signal += command[branch * ROW] * memory[branch * ROW]
        for branch in range(BRANCHES):
            disturbed[branch * ROW] = memory[branch * ROW] - BACK_ACTION * signal * command[branch * ROW]
        reading = signal + vectors(tape.readings[read + 1])[column]
        vectors(tape.signals[read])[column], vectors(tape.readings[read + 1])[column] = signal, reading
        vectors(inputs[REPLY])[column] = _reply(reading, command[BRANCHES * ROW] / GAIN, graded)


@inline
def _score(tape: Tape, reads: int) -> None:
    for column in range(ROW):
        states, estimates = vectors(tape.states) + column, vectors(tape.estimates) + column
        slopes, error, displacement = vectors(tape.error_slopes) + column, splat(0.0), splat(0.0)
        for branch in range(BRANCHES):
            estimates[branch * ROW] /= GAIN
            slopes[branch * ROW] = 0.0
            shift = vectors(tape.memory[reads, branch])[column] - vectors(tape.memory[0, branch])[column]
            displacement += shift * shift
        for index in range(QUESTIONS):
            question, miss = vectors(tape.questions[index]) + column, splat(0.0)
            for branch in range(BRANCHES):
                miss += question[branch * ROW] * (estimates[branch * ROW] - states[branch * ROW])
            for branch in range(BRANCHES):
                slopes[branch * ROW] += 2 / QUESTIONS * miss * question[branch * ROW]
            error += miss * miss * (1 / QUESTIONS)
        scores = vectors(tape.scores) + column
        scores[0], scores[ROW] = error, displacement
        scores[2 * ROW] = ERROR_PRICE * error + DISPLACEMENT_PRICE * displacement + READ_PRICE * reads


@kernel
def run_block(weights: Weights, wiring: Wiring, episodes: Episodes, start: int, tape: Tape) -> None:
    """Run `BLOCK` trajectories, from `start` on, onto the tape."""
    trajectories, reads = len(episodes.noise), len(weights.schedule)
    _gather(episodes.states, start, trajectories, tape.states)
    for index in range(QUESTIONS):
        _gather(episodes.questions[:, index], start, trajectories, tape.questions[index])
    _gather(episodes.noise, start, trajectories, tape.readings)
    _open(tape, wiring)
    _layer(weights.opening, tape.opening, tape.inputs[0][:HIDDEN])
    for read in range(reads):
        if wiring.gate == RANDOM or wiring.threshold == RANDOM:
            _gather(episodes.random_logits[:, read], start, trajectories, tape.applied_logits)
        _command(weights.head, weights.schedule[read], wiring, tape.inputs[read], tape.logits, tape.applied_logits)
        _measure(tape, read, wiring.graded)
        _layer(weights.cell, tape.inputs[read], tape.inputs[read + 1][:HIDDEN])
    multiply(weights.decoder.T, tape.inputs[reads][: ONE + 1], tape.estimates)
    _score(tape, reads)


@subroutine
def _scatter(source: Array, target: Array) -> None:
    for column in range(min(BLOCK, len(target))):
        for row in range(len(source)):
            target[column, row] = source[row, column]


@kernel
def run_all(weights: Weights, wiring: Wiring, episodes: Episodes, tape: Tape, record: Record) -> None:
    reads = len(weights.schedule)
    for start in range(0, len(episodes.noise), BLOCK):
        run_block(weights, wiring, episodes, start, tape)
        _scatter(tape.opening[:1], record.replies[start:])
        for read in range(reads):
            _scatter(tape.inputs[read][APPLIED:PROPOSED], record.commands[start:, read])
            _scatter(tape.inputs[read][REPLY:], record.replies[start:, read + 1 :])
        _scatter(tape.readings, record.readings[start:])
        _scatter(tape.estimates, record.estimates[start:])
        _scatter(tape.memory[reads], record.memory[start:])
        _scatter(tape.scores, record.scores[start:])
