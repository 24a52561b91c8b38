"""A first fit of learning, to the gates' moves between neighbouring checkpoints."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.fitting import Fit, Misfit, Values, fit, values_at
from circuits.board.calibration.speeds import Speeds
from circuits.board.calibration.twin import BoardTwin
from circuits.board.calibration.unknowns import Unknowns
from circuits.board.recordings.recording import Recording

_MOVE_NOISE, _GATE_NOISE, _DROP_NOISE = 4e-3, 0.02, 5e-4
"""V: the doubt in a move, in where the gates were during it, and in the difference of the two copies' drops."""
_SPEED_NOISE, _OVERCLAMPED_SPEED_NOISE, _LIMITED_SPEED_NOISE = 0.05, 0.15, 0.3
"""As shares of the pace. How an overclamp shared its time is not recorded, and the law of a limit is rough."""
_LEAST, _STRAIGHT, _NEAR_LIMIT = 0.1, 0.6, 0.15
"""V: checkpoints are skipped until a gate has moved by the first, and a path counts as straight up to the second."""
_INTERVALS, _TURNS = 20, 8
"""Of one run, at most."""


class Intervals(NamedTuple):
    """Of one run. Arrays have the intervals along their first axis."""

    run: Recording
    gates: Floats
    """Half way."""
    visits: Floats
    nudges: Floats
    outputs: Floats | None
    seconds: Floats
    moves: Floats
    doubt: Floats
    """V², of each move."""

    def speeds(self, twin: BoardTwin) -> Speeds:
        return Speeds(twin, self.run, self.gates, self.visits, self.nudges, self.outputs)


def _evenly(ends: list[tuple[int, int]], most: int) -> list[tuple[int, int]]:
    return [ends[index] for index in np.linspace(0, len(ends) - 1, min(most, len(ends))).round().astype(int)]


def _ends(run: Recording, pace: float) -> list[tuple[int, int]]:
    """Pairs of checkpoints between which the gates' path is nearly straight."""
    gates, time, cycle = run.filled_gates, run.learning_time, run.repeats * len(run.inputs)
    turn_ends = np.cumsum([len(turn) for turn in run.turns]) * run.repeats

    def turn_at(step: int) -> tuple[int, int]:
        return step // cycle, int(np.searchsorted(turn_ends, step % cycle, "right"))

    def in_one_turn(start: int, stop: int) -> bool:
        # A checkpoint may come one step after its switch.
        return turn_at(run.steps[start]) >= turn_at(run.steps[stop] - 2)

    def walk(may_cross_turns: bool, least: float) -> list[tuple[int, int]]:
        ends, start = [], 0
        for stop in range(1, len(gates)):
            moved = np.abs(gates[stop] - gates[start]).max()
            if not (may_cross_turns or in_one_turn(start, stop)):
                start = stop
            elif moved > least or time[stop] > 1.3 * time[start] + least / pace:
                ends += [(start, stop)] * bool(time[stop] > time[start] and moved < 3 * _STRAIGHT)
                start = stop
        return ends

    if not run.alternates:
        return _evenly(walk(True, _LEAST), _INTERVALS)
    if pace * time[-1] * cycle / max(run.steps[-1], 1) > _STRAIGHT:
        return _evenly(walk(False, _LEAST), _INTERVALS)
    # Over many short turns only the tasks' mean effect shows. Single turns show how they differ.
    return _evenly(walk(True, _LEAST), _INTERVALS - _TURNS) + _evenly(walk(False, _LEAST / 5), _TURNS)


def find_intervals(run: Recording, pace: float) -> Intervals | None:
    ends = np.array(_ends(run, pace), int).reshape(-1, 2)
    outputs = None if run.clamp == "standard" else run.outputs[ends].mean(axis=1)
    if not len(ends):
        return None
    gates, steps = run.filled_gates[ends], run.steps[ends].astype(float)
    seconds, moves = np.diff(run.learning_time[ends]), gates[:, 1] - gates[:, 0]
    noise = pace * (_SPEED_NOISE if run.clamp == "standard" else _OVERCLAMPED_SPEED_NOISE)
    bend = 0.1 * np.abs(moves).max(axis=1, keepdims=True) ** 2 / _STRAIGHT
    visits = np.vstack([run.visits(each) for each in steps])
    return Intervals(
        run,
        gates.mean(axis=1),
        visits * (visits > 0.01 * visits.max(axis=1, keepdims=True)),
        np.concatenate([run.mean_nudges(each) for each in steps]),
        outputs,
        seconds,
        moves,
        _MOVE_NOISE**2 + (noise * seconds) ** 2 + bend**2 + (run.gate_doubt[ends] ** 2).sum(axis=1),
    )


def _whitening(twin: BoardTwin, intervals: Intervals, pace: float) -> Floats:
    """The speeds are found at doubtful gates and drops. Counted as exact, those would shrink every gain."""
    speeds, seconds = intervals.speeds(twin), intervals.seconds
    (low, high), reach = twin.driver_in(intervals.run).limits, np.abs(intervals.moves) / 2 + _NEAR_LIMIT
    limited = (intervals.gates - reach < low) | (intervals.gates + reach > high)
    noise = np.hypot(
        2 * twin.element.learning_rate * speeds.typical_drop * _DROP_NOISE, _LIMITED_SPEED_NOISE * pace * limited
    )
    spread = _GATE_NOISE * seconds[..., None] * speeds.by_gates
    own = (intervals.doubt + (noise * seconds) ** 2)[..., None] * np.eye(spread.shape[1])
    return np.linalg.inv(np.linalg.cholesky(spread @ spread.swapaxes(1, 2) + own))


class IntervalMisfit:
    """The misfit of one run's intervals under any twin, with the weights that suit `guess`."""

    def __init__(self, unknowns: Unknowns, guess: BoardTwin, intervals: Intervals) -> None:
        self._unknowns, self._intervals = unknowns, intervals
        self._whitening = _whitening(guess, intervals, unknowns.pace)

    def __call__(self, twin: BoardTwin) -> Misfit:
        intervals, whitening = self._intervals, self._whitening
        speeds, seconds = intervals.speeds(twin), intervals.seconds
        residuals = (whitening @ (speeds.speed * seconds - intervals.moves)[..., None]).ravel()

        def slopes() -> Floats:
            return (whitening * seconds[..., None] @ self._unknowns.slopes(speeds, intervals.run)).reshape(
                len(residuals), -1
            )

        return Misfit(residuals, slopes)


def fit_intervals(unknowns: Unknowns, all_intervals: Sequence[Intervals], point: Floats, trials: int) -> Fit:
    """From `point` on, with the weights that suit it."""
    guess = unknowns.build(values_at(unknowns.priors, point))
    parts = [IntervalMisfit(unknowns, guess, each) for each in all_intervals]

    def misfit(values: Values) -> list[Misfit]:
        twin = unknowns.build(values)
        return [part(twin) for part in parts] or [Misfit(np.zeros(0), lambda: np.zeros((0, unknowns.size)))]

    return fit(misfit, unknowns.priors, point, trials)
