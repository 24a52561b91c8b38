"""Run a board's experiments on its twin, through `train`."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline

from circuits.arrays import Floats
from circuits.board.calibration.twin import Twin
from circuits.board.recordings.experiment import Experiment
from circuits.learning.corrections import NO_CORRECTION, Correction
from circuits.training.runs import Run
from circuits.training.train import train

LONGEST_WINDOW = 1e-3
"""Seconds. A board takes millions of very short windows, which a replay merges up to this length."""
_RECORDS = 20_000


class Replay(NamedTuple):
    """At the experiment's checkpoints. A run that failed numerically has NaN throughout."""

    gates: Floats
    outputs: Floats
    """As the board's instruments would read them, shape (checkpoints, samples)."""


class _Plan(NamedTuple):
    repeats: int
    merged: float
    """The board's steps in one simulated window."""


def _plan(twin: Twin, experiment: Experiment, longest: float) -> _Plan:
    most = max(longest / twin.exposure(experiment), 1.0)
    if not experiment.alternates:
        return _Plan(1, most)
    # The period must be kept, since it is what such a run is about.
    repeats = math.ceil(experiment.repeats / most)
    return _Plan(repeats, experiment.repeats / repeats)


def replay(
    twin: Twin,
    experiments: Sequence[Experiment],
    initial_gates: Sequence[Floats],
    *,
    correction: Correction = NO_CORRECTION,
    longest_window: float = LONGEST_WINDOW,
    seed: int = 0,
    threads: int | None = None,
) -> list[Replay]:
    """What the twin does from the gates of each first checkpoint. Of a recording, only the settings are used."""
    alike: dict[object, list[int]] = {}
    for index, each in enumerate(experiments):
        shape = (each.layout, each.loss, each.groups.tobytes() if each.alternates else len(each.inputs), each.repeats)
        alike.setdefault((shape, twin.clamp(each), _plan(twin, each, longest_window)), []).append(index)
    replays = {}
    for members in alike.values():
        batch = [experiments[index] for index in members]
        starts = [np.clip(initial_gates[index], *twin.element.gate_range) for index in members]
        gates = _train_alike(twin, batch, starts, correction, _plan(twin, batch[0], longest_window), seed, threads)
        for index, each, path in zip(members, batch, gates, strict=True):
            failed = np.full((len(path), len(each.inputs)), np.nan)
            replays[index] = Replay(path, failed if np.isnan(path).any() else twin.read_outputs(each, path))
    return [replays[index] for index in range(len(experiments))]


def _train_alike(
    twin: Twin,
    experiments: Sequence[Experiment],
    starts: Sequence[Floats],
    correction: Correction,
    plan: _Plan,
    seed: int,
    threads: int | None,
) -> list[Floats]:
    first = experiments[0]
    turns = (
        [np.tile(turn, plan.repeats) for turn in first.turns] if first.alternates else [np.arange(len(first.inputs))]
    )
    sequence = np.concatenate(turns) if first.alternates else None
    runs = [
        Run(
            dataclasses.replace(twin.task(each), sequence=sequence),
            gates=start,
            exposure=twin.exposure(each) * plan.merged,
        )
        for each, start in zip(experiments, starts, strict=True)
    ]
    windows = [(each.steps - each.steps[0]) / plan.merged for each in experiments]
    horizon, every = max(each[-1] for each in windows), math.gcd(*map(len, turns))
    if not first.alternates:
        every *= math.ceil(max(horizon, 1) / every / _RECORDS)
    training = train(
        twin.network_for(first.layout),
        runs,
        epochs=math.ceil((horizon + every) / sum(map(len, turns))),
        parts=twin.chip,
        clamp=twin.clamp(first),
        correction=correction,
        # Within a turn the board cycles through its samples too fast for the gates to follow.
        batch=math.gcd(*(len(turn) for turn in first.turns)) if first.alternates else len(first.inputs),
        record_every=every,
        seed=seed,
        threads=threads,
    )
    assert training.trajectory is not None
    recorded = every * np.arange(training.trajectory.shape[1])
    return [
        make_interp_spline(recorded, path, k=1, check_finite=False)(at)
        for path, at in zip(training.trajectory, windows, strict=True)
    ]
