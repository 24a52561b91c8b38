"""What two alternating tasks leave behind once the gates have settled into a cycle."""

from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.board.recordings.experiment import Experiment, Integers, known_mean, shortfalls

SETTLED_SHARE = 0.2
"""The closing share of a run that counts as settled."""


class Cycle(NamedTuple):
    combined_error: float
    """V²: the mean squared shortfall over the samples of both tasks, at the moments of switching."""
    span: float
    """V: the Euclidean distance between the gates at one switch and at the next."""


def measure_turns(gates: Floats, outputs: Floats, targets: Floats, loss: str, starts: Integers) -> Cycle:
    """`gates` and `outputs` have a row for each switch. A turn runs from each row of `starts` to the next row."""
    errors = shortfalls(outputs[np.r_[starts, starts + 1]], targets, loss) ** 2
    moves = (gates[starts + 1] - gates[starts]) ** 2
    # A gap takes that edge's mean over the other turns.
    spans = np.sqrt(np.where(np.isnan(moves), known_mean(moves.T), moves).sum(axis=1))
    return Cycle(float(known_mean(known_mean(errors.T))), float(spans.mean()))


def measure_cycle(experiment: Experiment, gates: Floats, outputs: Floats) -> Cycle:
    """From gates and outputs at the checkpoints. NaN if no settled turn has a checkpoint at both of its ends."""
    ends = np.cumsum([len(turn) for turn in experiment.turns]) * experiment.repeats
    # A checkpoint may come one step after its switch, as the board's do.
    cycles, position = np.divmod(experiment.steps, ends[-1])
    turn = np.searchsorted(ends, position, side="right")
    at_switch = position - np.r_[0, ends][turn] <= 1
    chosen = np.flatnonzero(at_switch & (experiment.steps >= (1 - SETTLED_SHARE) * experiment.steps[-1]))
    starts = np.flatnonzero(np.diff((cycles * len(ends) + turn)[chosen]) == 1)
    if not len(starts):
        return Cycle(np.nan, np.nan)
    return measure_turns(gates[chosen], outputs[chosen], experiment.targets, experiment.loss, starts)
