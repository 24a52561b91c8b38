"""The study's constants, and the arrays that its kernels pass around.

Trajectories are worked on `BLOCK` at a time. Working arrays have one row a quantity and one column a trajectory, so
every layer of the receiver is one small matrix product.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from numba_kernels.lanes import LANES, aligned_zeros
from numba_kernels.packing import packed_zeros

Array: TypeAlias = NDArray[np.float64]

BRANCHES, HIDDEN, READS, QUESTIONS = 12, 16, 8, 6
NOISE, BACK_ACTION, THRESHOLD_LIMIT = 0.03, 0.25, 0.15
# Thresholds and graded readings are scaled up on their way into the receiver, and estimates down on their way out.
GAIN = 10.0
ERROR_PRICE, DISPLACEMENT_PRICE, READ_PRICE = 100.0, 10.0, 0.001

BLOCK = 96
ROW = BLOCK // LANES  # Vectors in a row of a working array.

# A command is a gate for each branch, then a threshold.
COMMAND = BRANCHES + 1
# The cell's inputs: the hidden state, a constant one, the applied command, the context command and the reply.
ONE = HIDDEN
APPLIED = ONE + 1
PROPOSED = APPLIED + COMMAND
REPLY = PROPOSED + COMMAND
INPUTS = REPLY + 1

# Where the logits of an applied command come from. Zero logits give the uniform gate and the zero threshold.
CONTEXT, SCHEDULE, RANDOM, ZERO = range(4)


class Wiring(NamedTuple):
    """All that tells one model, or ablation, from another."""

    gate: int
    threshold: int
    graded: bool = False
    erased: bool = False

    @property
    def is_random(self) -> bool:
        return RANDOM in (self.gate, self.threshold)


class Weights(NamedTuple):
    """`flat` holds every parameter, and the matrices are views of it."""

    flat: Array
    opening: Array
    cell: Array
    head: Array
    schedule: Array
    decoder: Array


def zero_weights(reads: int = READS) -> Weights:
    shapes = [(2, HIDDEN), (INPUTS, HIDDEN), (HIDDEN, COMMAND), (reads, COMMAND), (HIDDEN + 1, BRANCHES)]
    return Weights(*packed_zeros(shapes))


class Episodes(NamedTuple):
    """n histories with K trajectories each. Trajectory j of history i is row iK + j."""

    states: Array  # (n, BRANCHES)
    questions: Array  # (n, QUESTIONS, BRANCHES), or one set for all
    noise: Array  # (nK, reads + 1), the opening read first
    random_logits: Array  # (nK, reads, COMMAND); may be empty unless the wiring is RANDOM


class Record(NamedTuple):
    """What happened on each trajectory. Readings and replies start with the opening read."""

    commands: Array  # (nK, reads, COMMAND), with thresholds times GAIN
    readings: Array  # (nK, reads + 1)
    replies: Array  # (nK, reads + 1)
    estimates: Array  # (nK, BRANCHES)
    memory: Array  # (nK, BRANCHES), after the last read
    scores: Array  # (nK, 3): error, squared displacement and loss


def empty_record(trajectories: int, reads: int) -> Record:
    shapes = [(reads, COMMAND), (reads + 1,), (reads + 1,), (BRANCHES,), (BRANCHES,), (3,)]
    return Record(*(np.empty((trajectories, *shape)) for shape in shapes))


class Tape(NamedTuple):
    """One block's forward pass, kept for the reverse pass. Every array ends in an axis of `BLOCK`."""

    states: Array
    questions: Array
    readings: Array
    signals: Array
    memory: Array
    opening: Array
    inputs: Array
    logits: Array
    applied_logits: Array
    estimates: Array
    error_slopes: Array
    scores: Array


def new_tape(reads: int = READS) -> Tape:
    rows = {
        "states": (BRANCHES,),
        "questions": (QUESTIONS, BRANCHES),
        "readings": (reads + 1,),
        "signals": (reads,),
        "memory": (reads + 1, BRANCHES),
        "opening": (2,),
        "inputs": (reads + 1, INPUTS),
        "logits": (COMMAND,),
        "applied_logits": (COMMAND,),
        "estimates": (BRANCHES,),
        "error_slopes": (BRANCHES,),
        "scores": (3,),
    }
    tape = Tape(*packed_zeros([(*rows[name], BLOCK) for name in Tape._fields])[1:])
    tape.opening[1] = tape.inputs[:, ONE] = 1
    return tape


class Slopes(NamedTuple):
    """Derivatives of one block's objective. `shares` weights each trajectory, and `advantages` its replies' scores."""

    shares: Array
    advantages: Array
    estimates: Array
    memory: Array
    activations: Array
    inputs: Array
    logits: Array
    applied_logits: Array


def new_slopes() -> Slopes:
    rows = (BRANCHES, BRANCHES, HIDDEN, INPUTS, COMMAND, COMMAND)
    return Slopes(aligned_zeros(BLOCK), aligned_zeros(BLOCK), *(aligned_zeros((count, BLOCK)) for count in rows))
