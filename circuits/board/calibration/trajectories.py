"""The last fit of learning, to replayed runs."""

import itertools
from collections.abc import Sequence

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.fitting import Fit, Misfit, Values, fit, values_at
from circuits.board.calibration.intervals import IntervalMisfit, Intervals
from circuits.board.calibration.paths import Path
from circuits.board.calibration.replay import trace
from circuits.board.calibration.response import Response
from circuits.board.calibration.speeds import Speeds
from circuits.board.calibration.twin import BoardTwin
from circuits.board.calibration.unknowns import Unknowns
from circuits.board.recordings.experiment import Integers
from circuits.board.recordings.recording import Recording

_GATE_NOISE, _OUTPUT_NOISE = 0.25, 4e-3
"""V: misses of a replay that count as small."""
_CHECKPOINTS, _WINDOWS = 30, 20_000
"""Of one run, at most. A piece gets a third of the windows."""
_RUNS = 12
"""Replayed in one fit, at most."""
_STRAIGHT = 0.8
"""V: the farthest that a gate moves in one step of the derivatives."""
_GROWTH = 0.1
_CUTS = (1 / 30, 1 / 8, 1 / 4, 1 / 2)
"""Shares of a run."""
_FAILED = 100.0
"""The residual of a replay that failed."""


def _checkpoints(run: Recording, path: Path, most: int) -> Integers:
    # Gates that follow the turns soon repeat their cycle, so a replay that was cut short still speaks for the end.
    repeats = path.cycle > 1 and path.stretch == 1
    reached = 1 + np.flatnonzero(repeats | (run.steps[1:] - run.steps[0] <= path.horizon))
    moved = np.linalg.norm(run.filled_gates[reached] - run.filled_gates[0], axis=1)
    # Every run weighs the same, even if all but a few of its checkpoints come before anything happens.
    telling = reached[moved >= moved.max(initial=0) / 4]
    return telling[np.linspace(len(telling) - 1, 0, most * bool(len(telling))).round().astype(int)]


def _grid(path: Path, places: Floats) -> Floats:
    """Places among the records: the given ones, and more where the gates move far."""
    coarse = np.unique(np.r_[0, places])
    travelled = np.r_[0, np.cumsum(np.abs(np.diff(path.records, axis=0)).max(axis=1))]
    lengths = np.diff(np.interp(coarse, np.arange(len(travelled)), travelled))
    many_cycles = (np.diff(coarse) > 1.5 * path.cycle) & (path.cycle > 1)
    pieces = np.where(many_cycles, 1, np.clip(np.ceil(lengths / _STRAIGHT), 1, 4)).astype(int)
    return np.concatenate(
        [[0], *(np.linspace(coarse[index], coarse[index + 1], count + 1)[1:] for index, count in enumerate(pieces))]
    )


def _gate_slopes(unknowns: Unknowns, twin: BoardTwin, run: Recording, path: Path, places: Floats) -> Floats:
    """The replayed gates' derivatives by the unknowns, shape (places, edges, entries), in coarse implicit steps."""
    grid = _grid(path, places)
    steps = run.steps[0] + grid * path.record_steps
    visits = run.visits(steps) if path.stretch == 1 else np.ones((len(grid) - 1, len(run.inputs)))
    visits *= visits > 0.02 * visits.max(axis=1, keepdims=True)
    within = grid[:-1, None] + np.diff(grid)[:, None] * (np.arange(7) + 0.5) / 7
    gates = path.between(within.ravel()).reshape(*within.shape, -1).mean(axis=1)
    speeds = Speeds(twin, run, gates, visits, run.mean_nudges(steps))
    seconds = (np.diff(steps) * twin.exposure(run) * speeds.openness)[:, None, None]
    identity = np.eye(gates.shape[1])
    # Where paths diverge, long steps would make the derivatives explode. They are made to forget the past instead.
    growth = seconds * speeds.by_gates
    excess = np.maximum(np.linalg.eigvals(growth).real.max(axis=1) - _GROWTH, 0)[:, None, None]
    onward = np.linalg.inv((1 + excess) * identity - growth)
    pushed = seconds * unknowns.slopes(speeds, run)
    slopes = np.zeros((len(grid), *pushed.shape[1:]))
    for step in range(len(pushed)):
        slopes[step + 1] = onward[step] @ (slopes[step] + pushed[step])
    return slopes[np.searchsorted(grid, places)]


def _misfit(unknowns: Unknowns, twin: BoardTwin, run: Recording, path: Path, checkpoints: int) -> Misfit:
    chosen = _checkpoints(run, path, checkpoints)
    if np.isnan(path.records).any() or not len(chosen):
        rows, entries = len(chosen) * (len(run.edges) + len(run.inputs)), unknowns.size
        return Misfit(np.full(rows, _FAILED), lambda: np.zeros((rows, entries)))
    steps, samples = run.steps[chosen].astype(float), len(run.inputs)
    gates = path.gates(steps)
    outputs = twin.read_outputs(run, gates)
    residuals = np.hstack([(gates - run.gates[chosen]) / _GATE_NOISE, (outputs - run.outputs[chosen]) / _OUTPUT_NOISE])

    def slopes() -> Floats:
        by_unknowns = _gate_slopes(unknowns, twin, run, path, path.places(steps).round(4))
        free = Response(twin, run.layout, 0, np.repeat(gates, samples, axis=0), np.tile(run.inputs, (len(gates), 1)))
        by_gates = free.network.read_outputs(free.by_current.swapaxes(1, 2))[..., 0] * free.transconductances
        of_outputs = by_gates.reshape(len(gates), samples, -1) @ by_unknowns
        return np.hstack([by_unknowns / _GATE_NOISE, of_outputs / _OUTPUT_NOISE]).reshape(residuals.size, -1)

    return Misfit(residuals.ravel(), slopes)


def _pieces(run: Recording) -> list[Recording]:
    """The run, cut at checkpoints that begin a cycle and have all their gates."""
    cycle = run.repeats * len(run.inputs) if run.alternates else 1
    usable = np.flatnonzero((run.steps % cycle <= 1) & np.isfinite(run.gates).all(axis=1))
    cuts = [usable[np.abs(run.steps[usable] - share * run.steps[-1]).argmin()] for share in _CUTS if len(usable)]
    return [run.piece(*ends) for ends in itertools.pairwise(np.unique([0, *cuts, len(run.steps) - 1]))] or [run]


def _varied(runs: Sequence[Recording]) -> list[Recording]:
    """Spread evenly over the clamps, losses and periods."""
    ordered = sorted(runs, key=lambda run: (run.kind, run.period))
    return [ordered[index] for index in np.linspace(0, len(runs) - 1, min(_RUNS, len(runs))).round().astype(int)]


def fit_trajectories(
    unknowns: Unknowns,
    runs: Sequence[Recording],
    intervals: Sequence[Intervals],
    start: Floats,
    whole: bool,
    trials: int,
) -> Fit:
    """Each run is one part of the fit. Its `intervals` still count, as they show moves too small to see in a replay.

    In a `whole` replay, a gate that has gone to the wrong limit hardly answers the parameters. Pieces that each start
    from recorded gates do not have that fault, so they are fitted first. Only runs that alternate are ever replayed
    whole, since their checkpoints hide the gates' speed.
    """
    guess = unknowns.build(values_at(unknowns.priors, start))
    closer = {each.run: IntervalMisfit(unknowns, guess, each) for each in intervals}
    pieces = {run: [run] if whole and run.alternates else _pieces(run) for run in _varied(runs)}
    flat = list(itertools.chain(*pieces.values()))

    def misfit(values: Values) -> list[Misfit]:
        twin = unknowns.build(values)
        paths = iter(
            trace(twin, flat, [each.filled_gates[0] for each in flat], most_windows=_WINDOWS // (1 if whole else 3))
        )
        parts = {run: [misfit(twin)] for run, misfit in closer.items()}
        for run, own in pieces.items():
            replayed = [_misfit(unknowns, twin, each, next(paths), _CHECKPOINTS // len(own)) for each in own]
            parts.setdefault(run, []).extend(replayed)
        return list(map(Misfit.joined, parts.values()))

    return fit(misfit, unknowns.priors, start, trials, damping=3.0)
