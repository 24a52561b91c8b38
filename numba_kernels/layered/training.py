"""The training loop of one run of a layered network. It takes a bundle of a batch's samples at a time."""

from typing import Any, NamedTuple

import numpy as np

from numba_kernels.circuit.devices import FREE_TWIN, copy_vectors
from numba_kernels.circuit.drift import TICK, Drift, advance_room, kelvins
from numba_kernels.circuit.training import NEXT_STEP, SOLVED, STOP, Schedule, is_sampled, neutrals_taken, shuffle
from numba_kernels.compilation import inline, kernel, subroutine
from numba_kernels.dense import vector_count
from numba_kernels.lanes import scalars, splat, vectors
from numba_kernels.layered.edgewise import Edgewise, measure_window, move_edges, take_over
from numba_kernels.layered.entries import Entries, list_entries
from numba_kernels.layered.mesh import Integers, Mesh, Reals, conduct, layer_of
from numba_kernels.layered.moments import move_and_conduct, round_as_saved
from numba_kernels.layered.rails import is_within_rails
from numba_kernels.layered.readings import Reader, choose_samples, take_readings, total_score
from numba_kernels.layered.sweeps import Sweeps, measure_gains, settle_afresh
from numba_kernels.layered.terms import Bundle, Floats, Terms
from numba_kernels.references import by_reference

# Why the loop ends. After the second it can go on, given an `Edgewise`.
DONE, NEEDS_EDGEWISE, UNSETTLED, NOT_FINITE, RULE_FAULT = range(5)
# Entries of `Course.tally`: seconds in all and in this batch's windows; whether it has summed moves, or edgewise ones.
CLOCK, OPEN_TIME, WAITING, BY_EDGE, TALLIES = range(5)


@by_reference
class Course(NamedTuple):
    """The samples, their timing, and what the loop reports. Pairs hold the training samples, then the held-out."""

    inputs: tuple[Floats, Floats]
    targets: tuple[Floats, Floats]
    sequence: Integers
    shuffles: bool
    shuffle_key: int
    order: Integers
    exposures: Floats
    """Each window's length and the share of a gate that leaks in it, shape (epochs, or 1 for all, 2)."""
    normalised: bool
    room: Drift
    sums: bool
    """Whether the terms describe the rule."""
    needs: int
    """As in `choose_samples`."""
    coming: Reals
    """The known voltages of the coming bundle, with the constant ones in place."""
    coming_targets: Floats
    listed: Entries
    spare: Entries
    tally: Floats
    signals: Integers
    errors: Floats
    """Summed over samples, shape (2, epochs + 1), and NaN until then."""


@subroutine
def _load(mesh: Mesh, course: Course, part: int, first: int, count: int, ordered: bool, entries: Entries) -> None:
    inputs, targets = course.inputs[part], course.targets[part]
    for place in range(count):
        sample = course.order[first + place, 0] if ordered else first + place
        given, loaded = scalars(inputs[sample]), scalars(course.coming[place])
        for source in range(inputs.shape[1]):
            loaded[source] = given[source]
        for output in range(targets.shape[1]):
            course.coming_targets[place, output] = targets[sample, output]
    list_entries(course.coming[:count], mesh.sizes[0], entries)


@subroutine
def _evaluate(
    mesh: Mesh, sweeps: Sweeps, reader: Reader, free: Reals, course: Course, epoch: int, counted: bool
) -> bool:
    for part in range(2):
        total, samples = 0.0, len(course.inputs[part])
        for first in range(0, samples, mesh.bundle):
            count = min(mesh.bundle, samples - first)
            if course.signals[STOP]:
                return True
            _load(mesh, course, part, first, count, False, course.listed)
            conduct(mesh, course.listed, count, 1)
            if first == 0:
                measure_gains(mesh, sweeps, free, 1)
            if not settle_afresh(mesh, sweeps, FREE_TWIN, free, count, reader.drives[0], False):
                return False
            total += total_score(mesh, reader, free, course.coming_targets, count)
            course.signals[SOLVED] += count * (counted or part == 1)
        course.errors[part, epoch] = total
    return True


@inline
def _bundle_size(mesh: Mesh, schedule: Schedule, length: int, step: int, stop: int) -> int:
    position = step % length
    left = min(schedule.batch - position % schedule.batch, length - position) if step >= 0 else -step
    return min(left, mesh.bundle, stop - step)


@inline
def _run_steps(
    mesh: Mesh,
    sweeps: Sweeps,
    reader: Reader,
    bundle: Bundle,
    terms: Terms,
    course: Course,
    edgewise: Any,
    correct: Any,
    schedule: Schedule,
    start: int,
    stop: int,
) -> int:
    length, tally, twins = len(course.sequence), course.tally, len(mesh.totals)
    step, prepared, listed, spare = start, False, course.listed, course.spare
    while step < stop and not course.signals[STOP]:
        epoch, position = divmod(step, length) if step >= 0 else (-1, step + schedule.calibration_samples)
        if epoch >= 0 and position == 0 and np.isnan(course.errors[1, epoch]):
            round_as_saved(mesh, terms)
            counted = epoch == schedule.epochs or not schedule.scores_in_passing
            if not _evaluate(mesh, sweeps, reader, bundle.free, course, epoch, counted):
                return UNSETTLED
        if epoch == schedule.epochs:
            break
        if epoch >= 0 and course.shuffles and position == 0:
            shuffle(course.sequence, course.order, splat(course.shuffle_key), schedule.earlier_epochs + epoch)
        count, window = _bundle_size(mesh, schedule, length, step, stop), schedule.earlier_windows + step
        if not prepared:
            _load(mesh, course, 0, position, count, epoch >= 0, listed)
            conduct(mesh, listed, count, twins)
        known = layer_of(mesh, bundle.free, 0, count)
        copy_vectors(vectors(course.coming), vectors(known), vector_count(known))

        timing = course.exposures[min(max(epoch, 0), len(course.exposures) - 1)]
        exposure = timing[0] if epoch >= 0 else 1.0
        measure_gains(mesh, sweeps, bundle.free, twins)
        if not settle_afresh(mesh, sweeps, FREE_TWIN, bundle.free, count, reader.drives[0], False):
            return UNSETTLED
        kept = choose_samples(mesh, reader, bundle, course.coming_targets, count, window, exposure, course.needs)
        open_time = tally[OPEN_TIME] + (bundle.durations[:kept].sum() if epoch >= 0 else 0.0)
        if not abs(open_time) < np.inf:
            return NOT_FINITE
        if kept and not take_readings(mesh, sweeps, reader, bundle, kept):
            return UNSETTLED
        for sample in range(kept if len(course.room.room) else 0):
            advance_room(course.room, max(bundle.windows[sample], 0) // TICK)
            bundle.kelvins[sample] = kelvins(course.room)[0]

        gathered = position % schedule.batch + count
        ends = epoch >= 0 and (gathered == schedule.batch or position + count == length)
        if not tally[BY_EDGE] and not (course.sums and is_within_rails(mesh, terms, bundle, kept)):
            if not take_over(edgewise, terms, tally[WAITING] != 0):
                return NEEDS_EDGEWISE
            tally[BY_EDGE], tally[WAITING] = 1, 0
        if tally[BY_EDGE]:
            for sample in range(kept):
                own = bundle.windows[sample]
                clock, taken = tally[CLOCK] + exposure * max(own - max(window, 0), 0), neutrals_taken(schedule, own)
                if measure_window(
                    edgewise, correct, mesh, bundle, sample, clock, is_sampled(reader.neutral_every, own), taken
                ):
                    return RULE_FAULT
            if ends and move_edges(edgewise, mesh, gathered, exposure, timing[1], open_time):
                return NOT_FINITE
            prepared = False
        else:
            if kept < count:
                list_entries(layer_of(mesh, bundle.free, 0, kept), mesh.sizes[0], listed)
            prepared = step + count < stop and step + count != 0 and (epoch < 0 or position + count < length)
            coming = _bundle_size(mesh, schedule, length, step + count, stop) if prepared else 0
            _load(mesh, course, 0, position + count, coming, epoch >= 0, spare)
            stretch = (exposure * gathered / open_time if open_time > 0 else 0.0) if course.normalised else 1.0
            ending = (1.0 * ends, tally[WAITING], (1 - timing[1]) ** gathered, stretch)
            move_and_conduct(mesh, terms, bundle, kept, listed, ending, spare, coming)
            listed, spare, tally[WAITING] = spare, listed, not ends
        tally[OPEN_TIME], tally[BY_EDGE] = 0.0 if ends else open_time, tally[BY_EDGE] and not ends
        for _ in range(count if epoch >= 0 else 0):
            tally[CLOCK] += exposure
        step += count
        course.signals[SOLVED] += count
        course.signals[NEXT_STEP] = step
    return DONE


@kernel
def train_layers(
    mesh: Mesh,
    sweeps: Sweeps,
    reader: Reader,
    bundle: Bundle,
    terms: Terms,
    course: Course,
    edgewise: Edgewise | None,
    correct: Any,
    schedule: Schedule,
    start: int,
    stop: int,
) -> int:
    """Run steps `start` to `stop`, as `train_windows` counts them, and return why it ended.

    A call that starts within an epoch needs the `course` of the call before, which holds the epoch's order.
    """
    return _run_steps(mesh, sweeps, reader, bundle, terms, course, edgewise, correct, schedule, start, stop)
