"""From outputs and targets to a score, and to what the clamp does."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.devices import Floats, OutputDrive
from numba_kernels.circuit.over_outputs import call_over_outputs
from numba_kernels.compilation import inline
from numba_kernels.lanes import Mask, Vector, Vectors, splat, vectors, where
from numba_kernels.references import by_reference

ERRORS, PUSHES, WINDOW = range(3)


@by_reference
class Teacher(NamedTuple):
    """A loss and a clamp. Their two functions come from `compile_over_outputs`, each with its constants."""

    instruct: int
    instruct_constants: Floats
    score: int
    score_constants: Floats
    injects: bool
    centres: bool
    exact: bool
    terminals: NDArray[np.int64]
    """Each output's plus and minus node, counted among the output nodes; −1 where there is no minus node."""
    targets: Floats
    """V, shape (outputs, LANES), like `outputs`."""
    outputs: Floats
    results: Floats
    """The rows ERRORS, PUSHES and WINDOW, for each output. The last also serves the score."""


@inline
def _apply(teacher: Teacher, address: int, constants: Floats, nodes: Vectors, results: Vectors) -> None:
    outputs, count = vectors(teacher.outputs), len(teacher.outputs)
    for output in range(count):
        plus, minus = teacher.terminals[output, 0], teacher.terminals[output, 1]
        outputs[output] = nodes[plus] - nodes[minus] if minus >= 0 else nodes[plus]
    call_over_outputs(address, (constants, count, outputs, vectors(teacher.targets), results))


@inline
def score(teacher: Teacher, nodes: Vectors) -> Vector:
    """One sample's score, from the voltages of the output nodes."""
    results = vectors(teacher.results[WINDOW])
    _apply(teacher, teacher.score, teacher.score_constants, nodes, results)
    return results[0]


@inline
def instruct(teacher: Teacher, nodes: Vectors) -> tuple[Mask, Vector]:
    """Find the errors and pushes. Returns the lanes that have an instruction, and the window's length in exposures.

    Where an error or a push is not finite, neither is the length, which fails the run when its gates move.
    """
    results, count = vectors(teacher.results), len(teacher.outputs)
    _apply(teacher, teacher.instruct, teacher.instruct_constants, nodes, results)
    errors, pushes = splat(0.0), splat(0.0)
    for output in range(count):
        errors, pushes = errors + abs(results[ERRORS * count + output]), pushes + abs(results[PUSHES * count + output])
    finite = errors + pushes < np.inf
    return finite & (errors > 0.0), where(finite, results[WINDOW * count], np.nan)


@inline
def set_drive(teacher: Teacher, free: Vectors, share: float, drive: OutputDrive) -> None:
    """Push the output nodes from `free` by a `share` of what `instruct` found."""
    held, voltage, current = vectors(drive.held), vectors(drive.voltage), vectors(drive.current)
    results, count = vectors(teacher.results), len(teacher.outputs)
    for output in range(count):
        taught, push = results[ERRORS * count + output] != 0.0, share * results[PUSHES * count + output]
        ends = 2 if teacher.terminals[output, 1] >= 0 else 1
        for end in range(ends):
            node, signed = teacher.terminals[output, end], -push if end else push
            held[node] = where(taught & (not teacher.injects), 1.0, 0.0)
            voltage[node] = free[node] + signed * (1.0 / ends)
            current[node] = signed if teacher.injects else splat(0.0)
