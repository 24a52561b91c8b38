"""The training loop of one group of runs, the same for every solver."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.devices import FREE_TWIN, Floats, copy_vectors, fill_vectors
from numba_kernels.circuit.instruction import score
from numba_kernels.circuit.measurement import SHUFFLE_KEY, move_gates
from numba_kernels.circuit.solver import Solver, load_gates, load_sources, settle
from numba_kernels.circuit.window import FREE, PROBE, Bench, learn
from numba_kernels.compilation import inline, kernel, subroutine
from numba_kernels.lanes import LANES, Vector, any_lane, splat, vectors, where
from numba_kernels.noise import uniform

Integers = NDArray[np.int64]

OK, NOT_CONVERGED, NOT_FINITE, IDLE = 0.0, 1.0, 2.0, 3.0


class Lessons(NamedTuple):
    """The tasks of a group. Each has its training samples first, then its held-out ones."""

    inputs: Floats
    """Shape (tasks, samples, varying sources)."""
    targets: Floats
    task_of_lane: Integers
    training_samples: int
    sequence: Integers
    """The sample of each window of an epoch."""
    shuffle: bool
    order: Integers
    """This epoch's sequence in each lane, shape (windows, LANES)."""


class Schedule(NamedTuple):
    epochs: int
    batch: int
    scores_in_passing: bool
    """Whether an epoch visits each sample once at fixed gates, so that its free states give the error."""
    neutral_every: int
    calibration_samples: int
    record_every: int
    earlier_epochs: int
    earlier_windows: int


class Log(NamedTuple):
    status: Floats
    """Shape (LANES,)."""
    gates_moved: NDArray[np.bool_]
    """One flag: the solver has yet to see the current gates."""
    errors: Floats
    """Summed over samples at the start of each epoch, shape (training and held-out, epochs + 1, LANES)."""
    trajectory: Floats


@inline
def _load_sample(bench: Bench, lessons: Lessons, lane: int, sample: int) -> None:
    task = lessons.task_of_lane[lane]
    for source in range(lessons.inputs.shape[2]):
        bench.known[source, lane] = lessons.inputs[task, sample, source]
    for output in range(lessons.targets.shape[2]):
        bench.teacher.targets[output, lane] = lessons.targets[task, sample, output]


@subroutine
def _shuffle(lessons: Lessons, key: Vector, epoch: int) -> None:
    order, length = lessons.order, len(lessons.order)
    for position in range(length):
        picks = uniform(key, epoch * length + position) * (position + 1)
        for lane in range(LANES):
            pick = int(picks[lane])
            order[position, lane] = order[pick, lane]
            order[pick, lane] = lessons.sequence[position]


@inline
def _evaluate(solver: Solver, bench: Bench, lessons: Lessons, log: Log, epoch: int, first_sample: int) -> None:
    status, probe = vectors(log.status), vectors(bench.states[PROBE])
    for sample in range(first_sample, lessons.inputs.shape[1]):
        if sample == first_sample or sample == lessons.training_samples:
            fill_vectors(probe, 0.0, bench.states.shape[1])
        for lane in range(LANES):
            _load_sample(bench, lessons, lane, sample)
        load_sources(solver, bench.known, 1)
        failed = settle(solver, bench.devices, FREE_TWIN, bench.floating, status[0] == OK, probe, False)
        status[0] = where(failed, NOT_CONVERGED, status[0])
        part = int(sample >= lessons.training_samples)
        vectors(log.errors[part])[epoch] += score(bench.teacher, probe + bench.first_output)


@kernel
def train_windows(
    solver: Solver, bench: Bench, correct: Any, lessons: Lessons, schedule: Schedule, log: Log, start: int, stop: int
) -> None:
    """Run steps `start` to `stop`. Negative steps calibrate, and the step after the last window only evaluates."""
    status, gates, length = vectors(log.status), vectors(bench.devices.gates), len(lessons.sequence)
    for step in range(start, stop):
        if not any_lane(status[0] == OK):
            return
        if log.gates_moved[0]:
            load_gates(solver, bench.devices)
            log.gates_moved[0] = False

        epoch, position = divmod(step, length) if step >= 0 else (-1, step + schedule.calibration_samples)
        if position == 0 and epoch >= 0:
            finished = epoch == schedule.epochs
            skipped = lessons.training_samples if schedule.scores_in_passing and not finished else 0
            _evaluate(solver, bench, lessons, log, epoch, skipped)
            if finished:
                return
            if lessons.shuffle:
                _shuffle(lessons, vectors(bench.channel.keys)[SHUFFLE_KEY], schedule.earlier_epochs + epoch)
            # Warm starts stay within an epoch, so a resumed run needs no voltages to continue exactly.
            fill_vectors(vectors(bench.states[FREE]), splat(0.0), bench.states.shape[1])

        for lane in range(LANES):
            _load_sample(bench, lessons, lane, lessons.order[position, lane] if epoch >= 0 else position)
        load_sources(solver, bench.known, 2)
        window = schedule.earlier_windows + step
        sampled, samples = epoch < 0, schedule.calibration_samples + min(window + 1, 0)
        if schedule.neutral_every and epoch >= 0:
            sampled, samples = window % schedule.neutral_every == 0, samples + window // schedule.neutral_every + 1
        failed = learn(solver, bench, correct, status[0] == OK, window, sampled, samples)
        status[0] = where(failed, NOT_CONVERGED, status[0])
        if epoch < 0:
            continue

        if schedule.scores_in_passing:
            vectors(log.errors)[epoch] += score(bench.teacher, vectors(bench.states[FREE]) + bench.first_output)
        gathered = position % schedule.batch + 1
        if gathered == schedule.batch or position == length - 1:
            broken = move_gates(bench.channel, gates, gathered)
            status[0] = where(broken & (status[0] == OK), NOT_FINITE, status[0])
            log.gates_moved[0] = True
        if schedule.record_every and (window + 1) % schedule.record_every == 0:
            record = window // schedule.record_every - schedule.earlier_windows // schedule.record_every
            copy_vectors(gates, vectors(log.trajectory[record]), len(bench.devices.gates))
