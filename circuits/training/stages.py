"""Advance runs by some epochs on an unchanging network."""

import dataclasses
import time
from functools import partial
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.background import run_in_background
from circuits.learning.corrections import CompiledRule
from circuits.solving.wiring import Wiring
from circuits.training.group import LaneGroup
from circuits.training.limits import check_size, check_state
from circuits.training.progress import Monitor
from circuits.training.results import State, Training
from circuits.training.schedule import (
    kernel_steps,
    neutral_count,
    plan_exposures,
    plan_schedule,
    record_count,
    solve_count,
)
from circuits.training.sharing import share_runs


class _Outcome(NamedTuple):
    """Arrays have runs along their first axis."""

    errors: Floats
    trajectory: Floats
    seconds: Floats
    state: State


def advance(training: Training, epochs: int, rule: CompiledRule, threads: int, monitor: Monitor) -> Training:
    """Train the runs in groups of lanes, on the built-in solver."""
    check_state(training)
    wiring, schedule = monitor.wait_for(partial(Wiring, training.network)), plan_schedule(training, epochs)
    count, windows = len(training.runs), epochs * len(training.runs[0].task.epoch)
    check_size(wiring, training.runs, training.state.memory.shape[1], epochs, record_count(schedule, windows), threads)
    exposures, solves = plan_exposures(training, epochs), solve_count(training, [epochs])
    steps = kernel_steps(schedule, windows)
    groups, team = share_runs(count, threads, wiring.topology.multiply_adds)

    def train_group(members: slice) -> _Outcome:
        group = LaneGroup(wiring, training, members, schedule, exposures[members], rule, None, threads=team)
        with monitor.watching(group, solves):
            # Compiling or loading the kernel is no part of a run's time.
            monitor.wait_for(partial(group.advance, 0, 0))
            started = time.perf_counter()
            group.advance(steps.start, steps.stop)
            seconds = np.full(group.size, (time.perf_counter() - started) / group.size)
        return _Outcome(group.errors(), group.trajectory(), seconds, group.state())

    jobs = [partial(train_group, members) for members in groups]
    outcomes = run_in_background(jobs, threads, monitor.report)
    return _extended(training, _joined(outcomes), windows, neutral_count(schedule, windows))


def _joined(outcomes: list[_Outcome]) -> _Outcome:
    errors, trajectories, seconds, states = zip(*outcomes, strict=True)
    state = State(*map(np.concatenate, zip(*states, strict=True)))
    return _Outcome(np.concatenate(errors), np.concatenate(trajectories), np.concatenate(seconds), state)


def _extended(training: Training, new: _Outcome, windows: int, neutral_samples: int) -> Training:
    def extended(earlier: Floats | None, later: Floats, overlap: int) -> Floats:
        if earlier is None:
            earlier = np.full_like(training.errors, np.nan)
        joined = np.concatenate([earlier[:, : earlier.shape[1] - overlap], later], axis=1)
        joined[new.state.status != 0] = np.nan
        return joined

    held_out, recorded = training.runs[0].task.held_out, training.procedure.record_every
    return dataclasses.replace(
        training,
        state=new.state,
        windows=training.windows + windows,
        neutral_samples=neutral_samples,
        errors=extended(training.errors, new.errors[:, 0], overlap=1),
        held_out_errors=extended(training.held_out_errors, new.errors[:, 1], overlap=1) if held_out else None,
        trajectory=extended(training.trajectory, new.trajectory, overlap=0) if recorded else None,
        wall_time=training.wall_time + new.seconds,
    )
