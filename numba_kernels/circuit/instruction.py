"""From outputs and targets to an error, and from the error to what the clamp does."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.devices import Drive, Floats
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Mask, Vector, Vectors, maximum, splat, vectors, where

SQUARED, HINGE, MULTICLASS = range(3)
STANDARD, CENTRED, OVERCLAMP, FIXED_STEP, CURRENT, GRADIENT = range(6)


class Teacher(NamedTuple):
    loss: int
    clamp: int
    strength: float
    """The nudge, the fixed step in V, or the conductance in S that turns an error into a current."""
    full_scale: float
    terminals: NDArray[np.int64]
    """Each output's plus and minus node, counted among the output nodes; −1 where there is no minus node."""
    targets: Floats
    """V, shape (outputs, LANES), like the two arrays below. A multiclass target is the margin, on the true class."""
    outputs: Floats
    errors: Floats
    """How far each output should move; zero where it gets no instruction."""


@inline
def read_outputs(teacher: Teacher, nodes: Vectors) -> None:
    for output in range(len(teacher.outputs)):
        plus, minus = teacher.terminals[output, 0], teacher.terminals[output, 1]
        vectors(teacher.outputs)[output] = nodes[plus] - nodes[minus] if minus >= 0 else nodes[plus]


@inline
def _lead(teacher: Teacher) -> tuple[Vector, Vector, Vector, Vector]:
    """The lead of the highest true output over the highest other, the indices of those two, and the margin."""
    targets, outputs = vectors(teacher.targets), vectors(teacher.outputs)
    own, best = splat(-np.inf), splat(-np.inf)
    champion, rival, margin = splat(0.0), splat(0.0), splat(0.0)
    for output in range(len(teacher.outputs)):
        is_true = targets[output] > 0.0
        leads, overtakes = is_true & (outputs[output] > own), ~is_true & (outputs[output] > best)
        own, champion = where(leads, outputs[output], own), where(leads, float(output), champion)
        best, rival = where(overtakes, outputs[output], best), where(overtakes, float(output), rival)
        margin = maximum(margin, targets[output])
    return own - best, champion, rival, margin


@subroutine
def score(teacher: Teacher, nodes: Vectors) -> Vector:
    """One sample's error: the mean squared error in V², or the share of wrong answers. A tie is wrong."""
    read_outputs(teacher, nodes)
    if teacher.loss == MULTICLASS:
        return where(_lead(teacher)[0] > 0.0, 0.0, 1.0)
    total = splat(0.0)
    for output in range(len(teacher.outputs)):
        target, value = vectors(teacher.targets)[output], vectors(teacher.outputs)[output]
        if teacher.loss == HINGE:
            total += where(target * value > 0.0, 0.0, 1.0)
        else:
            total += (target - value) * (target - value)
    return total / len(teacher.outputs)


@subroutine
def find_errors(teacher: Teacher, nodes: Vectors) -> Mask:
    """Fill in `teacher.errors`, and return the lanes that have an instruction."""
    read_outputs(teacher, nodes)
    targets, outputs, errors = vectors(teacher.targets), vectors(teacher.outputs), vectors(teacher.errors)
    if teacher.loss == MULTICLASS:
        lead, champion, rival, margin = _lead(teacher)
        share = 0.5 * maximum(margin - lead, 0.0)
        for output in range(len(teacher.outputs)):
            errors[output] = where(champion == float(output), share, where(rival == float(output), -share, 0.0))
        return share > 0.0
    total = splat(0.0)
    for output in range(len(teacher.outputs)):
        error = targets[output] - outputs[output]
        errors[output] = where(error * targets[output] > 0.0, error, 0.0) if teacher.loss == HINGE else error
        total += abs(errors[output])
    return total > 0.0


@subroutine
def set_drive(teacher: Teacher, free: Vectors, scale: float, drive: Drive) -> Vector:
    """Push the output nodes from `free` by `scale` times the clamp. Returns the window's length in exposures."""
    held, voltage, current = vectors(drive.held), vectors(drive.voltage), vectors(drive.current)
    by_current = teacher.clamp == CURRENT or teacher.clamp == GRADIENT
    total_error, total_shift = splat(0.0), splat(0.0)
    for output in range(len(teacher.outputs)):
        error = vectors(teacher.errors)[output]
        taught = error != 0.0
        direction = where(error > 0.0, 1.0, -1.0)
        if teacher.clamp == OVERCLAMP:
            push = direction * teacher.full_scale - vectors(teacher.outputs)[output]
        else:
            push = direction if teacher.clamp == FIXED_STEP else error
        push = where(taught, scale * teacher.strength * push, 0.0)
        total_error, total_shift = total_error + abs(error), total_shift + abs(push)
        ends = 2 if teacher.terminals[output, 1] >= 0 else 1
        for end in range(ends):
            node, signed = teacher.terminals[output, end], -push if end else push
            held[node] = where(taught & (not by_current), 1.0, 0.0)
            voltage[node] = free[node] + signed * (1.0 / ends)
            current[node] = signed if by_current else splat(0.0)
    if teacher.clamp == OVERCLAMP:
        return where(total_shift > 0.0, total_error / total_shift, 0.0)
    return splat(1.0)
