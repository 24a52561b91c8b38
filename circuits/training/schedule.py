"""When things happen in the next epochs of a training: moves, neutral readings, records and changes of exposure."""

from collections.abc import Sequence

import numpy as np

from circuits.arrays import Floats
from circuits.training.results import Training
from numba_kernels.circuit.training import Schedule


def plan_schedule(training: Training, epochs: int) -> Schedule:
    task, procedure = training.runs[0].task, training.procedure
    correction = procedure.condition.correction
    if training.windows:
        calibration = training.neutral_samples - _periodic_samples(correction.every, training.windows)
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


def plan_exposures(training: Training, epochs: int) -> list[Floats]:
    """For each run, the seconds of each coming epoch's windows, or one value for them all."""
    coming = range(training.epochs, training.epochs + epochs)
    # A schedule that runs share is asked once for each epoch.
    owners = {id(run.exposure): run for run in training.runs}
    planned = {key: run.exposures(coming) if epochs else np.zeros(1) for key, run in owners.items()}
    return [planned[id(run.exposure)] for run in training.runs]


def kernel_steps(schedule: Schedule, windows: int) -> range:
    """Any calibration, then the windows, then the last evaluation."""
    calibrates = windows and not schedule.earlier_windows
    return range(-schedule.calibration_samples if calibrates else 0, windows + 1)


def solve_count(training: Training, stages: Sequence[int]) -> int:
    """The samples that one run solves, to learn or to be scored, in further stages of so many epochs each."""
    task, epochs = training.runs[0].task, sum(stages)
    schedule, held_out = plan_schedule(training, epochs), len(task.held_out.inputs) if task.held_out else 0
    learnt = len(kernel_steps(schedule, epochs * len(task.epoch))) - 1
    in_passing = epochs * len(task.inputs) * schedule.scores_in_passing
    return learnt + (epochs + len(stages)) * (len(task.inputs) + held_out) - in_passing


def record_count(schedule: Schedule, windows: int) -> int:
    every, earlier = schedule.record_every, schedule.earlier_windows
    return (earlier + windows) // every - earlier // every if every else 0


def neutral_count(schedule: Schedule, windows: int) -> int:
    """The neutral readings that an edge has taken after so many further windows."""
    total = schedule.earlier_windows + windows
    return (schedule.calibration_samples if total else 0) + _periodic_samples(schedule.neutral_every, total)


def _periodic_samples(every: int, windows: int) -> int:
    return -(-windows // every) if every else 0
