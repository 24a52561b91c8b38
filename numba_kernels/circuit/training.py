"""The training loop of one group of runs, the same for every solver."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.devices import FREE_TWIN, Floats, copy_vectors, fill_vectors
from numba_kernels.circuit.instruction import score
from numba_kernels.circuit.measurement import CLOCK, EXPOSURE, FAULTED, LEAK_PER_WINDOW, SHUFFLE_KEY, move_gates
from numba_kernels.circuit.solver import Solver, load_gates, load_sources, settle
from numba_kernels.circuit.window import FREE, PROBE, Twins, learn
from numba_kernels.compilation import inline, kernel, subroutine
from numba_kernels.lanes import LANES, Vector, any_lane, splat, vectors, where
from numba_kernels.noise import uniform
from numba_kernels.references import by_reference

Integers = NDArray[np.int64]

OK, NOT_CONVERGED, NOT_FINITE, IDLE, OUT_OF_RANGE, RULE_FAULT = 0.0, 1.0, 2.0, 3.0, 4.0, 5.0
# Entries of `Records.signals`: whether the solver has yet to see the current gates, the samples solved so far,
# another thread's request to stop, and the step after the last whole one.
GATES_MOVED, SOLVED, STOP, NEXT_STEP, SIGNALS = range(5)


@by_reference
class Samples(NamedTuple):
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
    exposures: Floats
    """Each window's length and the share of a gate that leaks in it, shape (epochs, or 1 for all, 2, LANES)."""


class Schedule(NamedTuple):
    """When gates move, and when neutral readings and records are taken."""

    epochs: int
    batch: int
    scores_in_passing: bool
    """Whether an epoch visits each sample once at fixed gates, so that its free states give the error."""
    neutral_every: int
    calibration_samples: int
    record_every: int
    earlier_epochs: int
    earlier_windows: int


@by_reference
class Records(NamedTuple):
    """What the loop reports."""

    status: Floats
    """Shape (LANES,)."""
    signals: Integers
    errors: Floats
    """Summed over samples at the start of each epoch, shape (training and held-out, epochs + 1, LANES)."""
    trajectory: Floats


@inline
def _load_sample(twins: Twins, samples: Samples, lane: int, sample: int) -> None:
    # Unsigned indices are spared the test for one that counts from the end.
    task, row, column = np.uint64(samples.task_of_lane[lane]), np.uint64(sample), np.uint64(lane)
    for source in range(np.uint64(samples.inputs.shape[2])):
        twins.known[source, column] = samples.inputs[task, row, source]
    for output in range(np.uint64(samples.targets.shape[2])):
        twins.teacher.targets[output, column] = samples.targets[task, row, output]


@subroutine
def shuffle(sequence: Integers, order: Integers, key: Vector, epoch: int) -> None:
    """Fill `order`, shape (windows, lanes), with a permutation of `sequence` for each lane."""
    length = len(order)
    for position in range(length):
        picks = uniform(key, epoch * length + position) * (position + 1)
        for lane in range(order.shape[1]):
            pick = int(picks[lane])
            order[position, lane] = order[pick, lane]
            order[pick, lane] = sequence[position]


@inline
def is_sampled(neutral_every: int, window: int) -> bool:
    return window < 0 or (neutral_every > 0 and window % neutral_every == 0)


@inline
def neutrals_taken(schedule: Schedule, window: int) -> int:
    """By each edge, up to and including `window`."""
    periodic = window // schedule.neutral_every + 1 if schedule.neutral_every and window >= 0 else 0
    return schedule.calibration_samples + min(window + 1, 0) + periodic


@inline
def _failure(twins: Twins) -> Any:
    return where(vectors(twins.devices.strayed)[0] != 0.0, OUT_OF_RANGE, NOT_CONVERGED)


@inline
def _evaluate(solver: Solver, twins: Twins, samples: Samples, records: Records, epoch: int, first_sample: int) -> None:
    status, probe = vectors(records.status), vectors(twins.states[PROBE])
    for sample in range(first_sample, samples.inputs.shape[1]):
        if records.signals[STOP]:
            return
        records.signals[SOLVED] += 1
        if sample == first_sample or sample == samples.training_samples:
            fill_vectors(probe, 0.0, twins.states.shape[1])
        for lane in range(LANES):
            _load_sample(twins, samples, lane, sample)
        load_sources(solver, twins.known, 1)
        failed = settle(solver, twins.devices, FREE_TWIN, twins.floating, status[0] == OK, probe, False)
        status[0] = where(failed, _failure(twins), status[0])
        part = int(sample >= samples.training_samples)
        vectors(records.errors[part])[epoch] += score(twins.teacher, probe + twins.first_output)


@inline
def _run_steps(
    solver: Solver,
    twins: Twins,
    correct: Any,
    samples: Samples,
    schedule: Schedule,
    records: Records,
    start: int,
    stop: int,
) -> None:
    status, gates, length = vectors(records.status), vectors(twins.devices.gates), len(samples.sequence)
    levels = vectors(twins.chain.levels)
    for step in range(start, stop):
        if records.signals[STOP] or not any_lane(status[0] == OK):
            return
        if records.signals[GATES_MOVED]:
            load_gates(solver, twins.devices)
            records.signals[GATES_MOVED] = 0

        epoch, position = divmod(step, length) if step >= 0 else (-1, step + schedule.calibration_samples)
        if position == 0 and epoch >= 0:
            finished = epoch == schedule.epochs
            skipped = samples.training_samples if schedule.scores_in_passing and not finished else 0
            _evaluate(solver, twins, samples, records, epoch, skipped)
            if records.signals[STOP] or not any_lane(status[0] == OK):
                return
            if finished:
                records.signals[NEXT_STEP] = step + 1
                return
            # Warm starts stay within an epoch, so a resumed run needs no voltages to continue exactly.
            fill_vectors(vectors(twins.states[FREE]), splat(0.0), twins.states.shape[1])
        if epoch >= 0 and (position == 0 or step == start):
            timing = vectors(samples.exposures[min(epoch, len(samples.exposures) - 1)])
            levels[EXPOSURE], levels[LEAK_PER_WINDOW] = timing[0], timing[1]
            if samples.shuffle:
                shuffle(
                    samples.sequence,
                    samples.order,
                    vectors(twins.chain.keys)[SHUFFLE_KEY],
                    schedule.earlier_epochs + epoch,
                )

        for lane in range(LANES):
            _load_sample(twins, samples, lane, samples.order[position, lane] if epoch >= 0 else position)
        load_sources(solver, twins.known, 2)
        window = schedule.earlier_windows + step
        sampled = is_sampled(schedule.neutral_every, window)
        failed = learn(solver, twins, correct, status[0] == OK, window, sampled, neutrals_taken(schedule, window))
        status[0] = where(failed, _failure(twins), status[0])
        if not any_lane(status[0] == OK):
            return
        records.signals[SOLVED] += 1
        records.signals[NEXT_STEP] = step + 1
        # Spare and failed lanes hold nonsense, so what the rule does with it is no fault.
        faulted = (levels[FAULTED] != 0.0) & (status[0] == OK)
        if any_lane(faulted):
            status[0] = where(faulted, RULE_FAULT, status[0])
            return
        if epoch < 0:
            continue

        levels[CLOCK] += levels[EXPOSURE]
        if schedule.scores_in_passing:
            vectors(records.errors)[epoch] += score(twins.teacher, vectors(twins.states[FREE]) + twins.first_output)
        gathered = position % schedule.batch + 1
        if gathered == schedule.batch or position == length - 1:
            broken = move_gates(twins.chain, gates, gathered)
            status[0] = where(broken & (status[0] == OK), NOT_FINITE, status[0])
            records.signals[GATES_MOVED] = 1
        if schedule.record_every and (window + 1) % schedule.record_every == 0:
            record = window // schedule.record_every - schedule.earlier_windows // schedule.record_every
            copy_vectors(gates, vectors(records.trajectory[record]), len(twins.devices.gates))


@kernel
def train_windows(
    solver: Solver,
    twins: Twins,
    correct: Any,
    samples: Samples,
    schedule: Schedule,
    records: Records,
    start: int,
    stop: int,
) -> None:
    """Run steps `start` to `stop`. Negative steps calibrate, and the step after the last window only evaluates."""
    # The tuples become references here, once.
    _run_steps(solver, twins, correct, samples, schedule, records, start, stop)
