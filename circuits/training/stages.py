"""Advance runs by some epochs on an unchanging network."""

import dataclasses
import time
from functools import partial
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.background import run_in_background
from circuits.learning.corrections import CompiledRule
from circuits.solving.layers import Layers
from circuits.solving.wiring import Wiring
from circuits.training.group import LaneGroup
from circuits.training.layered import LayeredRun, plan_solver
from circuits.training.limits import check_runs, check_size, check_state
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
from numba_kernels.lanes import LANES


class _Outcome(NamedTuple):
    """Arrays have runs along their first axis."""

    errors: Floats
    trajectory: Floats
    seconds: Floats
    state: State


def advance(training: Training, epochs: int, rule: CompiledRule, threads: int, monitor: Monitor) -> Training:
    """Train the runs on the built-in solver that suits the network: in groups of lanes, or singly on dense layers."""
    check_state(training)
    network, schedule = training.network, plan_schedule(training, epochs)
    count, windows = len(training.runs), epochs * len(training.runs[0].task.epoch)
    plan = monitor.wait_for(partial(plan_solver, network, training.procedure))
    records = record_count(schedule, windows)
    check_size(plan, training.runs, training.procedure, epochs, records, threads)
    exposures, solves = plan_exposures(training, epochs), solve_count(training, [epochs])
    steps = kernel_steps(schedule, windows)

    def outcome(group: LaneGroup | LayeredRun) -> _Outcome:
        with monitor.watching(group, solves):
            # Compiling or loading the kernel is no part of a run's time.
            monitor.wait_for(partial(group.advance, 0, 0))
            started = time.perf_counter()
            group.advance(steps.start, steps.stop)
            seconds = np.full(group.size, (time.perf_counter() - started) / group.size)
        return _Outcome(group.errors(), group.trajectory(), seconds, group.state())

    def train_lanes(wiring: Wiring, members: slice, team: int) -> _Outcome:
        return outcome(LaneGroup(wiring, training, members, schedule, exposures[members], rule, None, threads=team))

    def train_layers(layers: Layers, index: int) -> _Outcome:
        check_runs([training.runs[0], training.runs[index]], network)
        found = outcome(run := LayeredRun(layers, training, index, schedule, exposures[index], rule))
        if not run.is_unsettled:
            return found
        monitor.total += solves
        wiring = Wiring(network)
        # Every thread may come to this, each with a group of its own.
        alike = [training.runs[index]] * (1 + LANES * (min(count, threads) - 1))
        check_size(wiring, alike, training.procedure, epochs, records, threads)
        return train_lanes(wiring, slice(index, index + 1), 1)

    if isinstance(plan, Layers):
        jobs = [partial(train_layers, plan, index) for index in range(count)]
    else:
        groups, team = share_runs(count, threads, plan.topology.multiply_adds)
        jobs = [partial(train_lanes, plan, members, team) for members in groups]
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
