"""Advance runs by some epochs on an unchanging network: groups of lanes, spread over threads."""

import dataclasses
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from circuits import machine
from circuits.arrays import Floats
from circuits.checks import require_count, require_memory
from circuits.exceptions import InputError
from circuits.solving.engines import Engine
from circuits.solving.wiring import Wiring
from circuits.training.group import Group, record_count
from circuits.training.results import State, Training
from circuits.training.runs import Run
from numba_kernels.circuit.training import Schedule
from numba_kernels.circuit.window import TALLIES
from numba_kernels.lanes import LANES

Progress = Callable[[float], object]

# Vector operations in one kernel call: about a tenth of a second, after which Python sees progress and Ctrl-C.
_WORK_PER_CALL = 3e8
_ENGINE_STEPS_PER_CALL = 8


def plan_schedule(training: Training, epochs: int) -> Schedule:
    """The schedule of the next `epochs` epochs."""
    task, procedure = training.runs[0].task, training.procedure
    correction = procedure.condition.correction
    if training.windows:
        calibration = training.neutral_samples - _scheduled_samples(correction.every, training.windows)
    else:
        calibration = len(task.inputs) * correction.calibrate
    return Schedule(
        epochs=int(epochs),
        batch=int(min(procedure.batch, len(task.epoch))),
        scores_in_passing=bool(procedure.batch >= len(task.epoch) and task.sequence is None),
        neutral_every=int(correction.every),
        calibration_samples=int(calibration),
        record_every=int(procedure.record_every),
        earlier_epochs=training.epochs,
        earlier_windows=training.windows,
    )


def _scheduled_samples(every: int, windows: int) -> int:
    return -(-windows // every) if every else 0


def check_runs(runs: Sequence[Run], wiring: Wiring) -> None:
    def shape(run: Run) -> tuple[object, ...]:
        task = run.task
        return task.loss, len(task.inputs), task.held_out and len(task.held_out.inputs), task.epoch.tobytes()

    for run in runs:
        run.check(wiring.network)
        if shape(run) != shape(runs[0]):
            raise InputError(
                f"Tasks {runs[0].task.name!r} and {run.task.name!r} differ in their loss, their number of samples "
                "or their sequence. Train them in separate calls."
            )


def _check_state(training: Training) -> None:
    """A training may have been edited since it was made, and kernels do not check bounds."""
    training.runs[0].check(training.network)
    runs, edges = len(training.runs), training.network.edge_count
    stored = training.procedure.condition.correction.memory
    shapes = ((runs, edges), (runs, stored, edges), (runs, edges), (runs, TALLIES), (runs,))
    for name, part, shape in zip(State._fields, training.state, shapes, strict=True):
        if np.shape(part) != shape:
            raise InputError(
                f"The training's {name} has shape {np.shape(part)}, but its runs, network and correction need {shape}."
            )


def check_size(wiring: Wiring, runs: int, stored: int, epochs: int, records: int, threads: int) -> None:
    per_run = 8 * (wiring.network.edge_count * (2 + stored + records) + 2 * epochs)
    # Results exist twice while groups are joined, and a group always has all its lanes.
    needed = 3 * runs * per_run + min(threads, -(-runs // LANES)) * (wiring.bytes_per_group() + LANES * per_run)
    job = f"Training {runs:,} runs of {wiring.network.edge_count:,} edges for {epochs:,} epochs"
    require_memory(job, needed, "Train fewer runs or epochs in one call, or record the gates less often.")


def thread_count(threads: int | None, engine: Engine | None) -> int:
    if threads is None:
        return 1 if engine else machine.cores()
    require_count("threads", threads, 1)
    return threads


def advance(training: Training, epochs: int, engine: Engine | None, threads: int, progress: Progress) -> Training:
    """`progress` is told of each further number of run-epochs."""
    wiring, runs, schedule = Wiring(training.network), training.runs, plan_schedule(training, epochs)
    epoch_length = len(runs[0].task.epoch)
    windows = epochs * epoch_length
    records = record_count(schedule, windows)
    _check_state(training)
    check_size(wiring, len(runs), training.state.memory.shape[1], epochs, records, threads)
    first_step = 0 if training.windows or not epochs else -schedule.calibration_samples
    work = wiring.topology.multiply_adds + 50 * len(wiring.ends) + len(training.network.output_nodes) ** 3
    steps_per_call = _ENGINE_STEPS_PER_CALL if engine else max(1, int(_WORK_PER_CALL / work))
    calibration = schedule.calibration_samples if training.windows + windows else 0
    neutral_samples = calibration + _scheduled_samples(schedule.neutral_every, training.windows + windows)
    training.procedure.condition.correction.rehearse(neutral_samples)
    size, stopping = 1 if engine else LANES, threading.Event()

    def run_group(first: int) -> tuple[Floats, ...]:
        members = slice(first, first + size)
        state = State(*(part[members] for part in training.state))
        group = Group(wiring, runs[members], training.procedure, schedule, state, engine)
        group.advance(0, 0)  # Compiles or loads the kernel, which is no part of a run's time.
        started = time.perf_counter()
        for start in range(first_step, windows + 1, steps_per_call):
            if stopping.is_set():
                break
            group.advance(start, stop := min(start + steps_per_call, windows + 1))
            progress(group.size * (min(max(stop, 0), windows) - max(start, 0)) / epoch_length)
        seconds = np.full(group.size, (time.perf_counter() - started) / group.size)
        return group.errors(), group.by_run(group.log.trajectory), seconds, *group.state()

    firsts = range(0, len(runs), size)
    with ThreadPoolExecutor(threads) as pool:
        try:
            groups = list((pool.map if min(threads, len(firsts)) > 1 else map)(run_group, firsts))
        finally:
            stopping.set()
    errors, trajectory, seconds, *state = (np.concatenate(parts) for parts in zip(*groups, strict=True))
    failed = State(*state).status != 0

    def extended(earlier: Floats | None, later: Floats, overlap: int) -> Floats:
        if earlier is None:
            earlier = np.full_like(training.errors, np.nan)
        joined = np.concatenate([earlier[:, : earlier.shape[1] - overlap], later], axis=1)
        joined[failed] = np.nan
        return joined

    engines = [*(training.engine.split(" + ") if training.windows else []), engine.name if engine else "kernel"]
    return dataclasses.replace(
        training,
        engine=" + ".join(dict.fromkeys(engines)),
        state=State(*state),
        windows=training.windows + windows,
        neutral_samples=neutral_samples,
        errors=extended(training.errors, errors[:, 0], overlap=1),
        held_out_errors=extended(training.held_out_errors, errors[:, 1], overlap=1) if runs[0].task.held_out else None,
        trajectory=extended(training.trajectory, trajectory, overlap=0) if schedule.record_every else None,
        wall_time=training.wall_time + seconds,
    )
