"""From a bundle's free states to what its edges see: the instruction, the clamped states and the read noise."""

from typing import NamedTuple

from numba_kernels.circuit.devices import CLAMPED_TWIN, FREE_TWIN, OutputDrive, copy_vectors
from numba_kernels.circuit.instruction import Teacher, instruct, score, set_drive
from numba_kernels.circuit.training import is_sampled
from numba_kernels.compilation import inline, subroutine
from numba_kernels.dense import vector_count
from numba_kernels.lanes import LANES, lane_numbers, scalars, splat, vectors
from numba_kernels.layered import terms as seen
from numba_kernels.layered.mesh import Integers, Mesh, Reals, layer_of, zero_like
from numba_kernels.layered.sweeps import CURRENT, HELD, VOLTAGE, Sweeps, settle
from numba_kernels.layered.terms import Bundle, Floats
from numba_kernels.noise import normal
from numba_kernels.references import by_reference

_NEUTRAL, _FIRST, _SECOND, STATES = range(4)


@by_reference
class Reader(NamedTuple):
    """The teacher has samples in its lanes."""

    teacher: Teacher
    drive: OutputDrive
    output_nodes: Floats
    """Scratch, shape (output nodes, LANES)."""
    drives: Reals
    """`Sweeps.drive` for the clamped state, and for a centred clamp's opposed one."""
    states: Reals
    single_copy: bool
    neutral_every: int
    noise: float
    key: int
    numbers: Integers
    """The network's own number of each node, which keys its noise."""
    node_count: int
    draws: Floats
    """Scratch: one value for each node."""


@inline
def _load_lanes(mesh: Mesh, reader: Reader, free: Reals, targets: Floats, first: int, count: int) -> None:
    volts = layer_of(mesh, free, len(mesh.sizes) - 1, count)
    for lane in range(LANES):
        sample = min(first + lane, count - 1)
        for node in range(len(reader.output_nodes)):
            reader.output_nodes[node, lane] = volts[sample, node]
        for output in range(targets.shape[1]):
            reader.teacher.targets[output, lane] = targets[sample, output]


@subroutine
def total_score(mesh: Mesh, reader: Reader, free: Reals, targets: Floats, count: int) -> float:
    total = 0.0
    for first in range(0, count, LANES):
        _load_lanes(mesh, reader, free, targets, first, count)
        scores = score(reader.teacher, vectors(reader.output_nodes))
        for lane in range(min(LANES, count - first)):
            total += scores[lane]
    return total


@inline
def _move_sample(mesh: Mesh, state: Reals, source: int, target: int) -> None:
    for layer in range(len(mesh.sizes)):
        volts = layer_of(mesh, state, layer, source + 1)
        copy_vectors(vectors(volts[source]), vectors(volts[target]), vector_count(volts[source]))


@subroutine
def _close_up(mesh: Mesh, bundle: Bundle, kept: int, window: int) -> None:
    for place in range(kept):
        source = bundle.windows[place] - window
        if source != place:
            _move_sample(mesh, bundle.free, source, place)
            for twin in range(len(mesh.fed)):
                _move_sample(mesh, mesh.fed[twin], source, place)


@subroutine
def choose_samples(
    mesh: Mesh, reader: Reader, bundle: Bundle, targets: Floats, count: int, window: int, exposure: float, needs: int
) -> int:
    """Instruct the samples from `window` on, and keep those that can move a gate. Returns how many they are.

    With `needs` at 0 all are kept, at 1 those whose window opens, and at 2 those that have an instruction as well.
    """
    teacher, nodes, kept, last = reader.teacher, vectors(reader.output_nodes), 0, mesh.starts[len(mesh.sizes) - 1]
    for first in range(0, count, LANES):
        _load_lanes(mesh, reader, bundle.free, targets, first, count)
        for node in range(len(reader.output_nodes) if reader.noise else 0):
            counter = 4 * (lane_numbers() + window + first) * reader.node_count + reader.numbers[last + node]
            nodes[node] += reader.noise * normal(splat(reader.key), counter)
        taught, lengths = instruct(teacher, nodes)
        place = kept
        for state in range(1 + teacher.centres):
            set_drive(teacher, nodes, (-0.5 if state else 0.5) if teacher.centres else 1.0, reader.drive)
            place = kept
            for lane in range(min(LANES, count - first)):
                duration = lengths[lane] * exposure if window >= 0 else exposure
                if (needs > 0 and duration == 0) or (needs > 1 and not taught[lane] and duration == duration):
                    continue
                drives, applies = reader.drives[state], taught[lane] and window >= 0
                for node in range(len(reader.output_nodes)):
                    drives[HELD, place, node] = reader.drive.held[node, lane] if applies else 0.0
                    drives[VOLTAGE, place, node] = reader.drive.voltage[node, lane]
                    drives[CURRENT, place, node] = reader.drive.current[node, lane] if applies else 0.0
                bundle.durations[place], bundle.windows[place] = duration, window + first + lane
                place += 1
        kept = place
    _close_up(mesh, bundle, kept, window)
    return kept


@subroutine
def _settle_from(
    mesh: Mesh, sweeps: Sweeps, twin: int, guess: Reals, state: Reals, count: int, drive: Reals, driven: bool
) -> bool:
    for layer in range(2, len(mesh.sizes)):
        volts = layer_of(mesh, guess, layer, count)
        copy_vectors(vectors(volts), vectors(layer_of(mesh, state, layer, count)), vector_count(volts))
    return settle(mesh, sweeps, twin, state, count, drive, driven)


@subroutine
def _depart(mesh: Mesh, bundle: Bundle, reading: int, state: Reals, count: int) -> None:
    for layer in range(0 if bundle.noisy else 1, len(mesh.sizes)):
        free, volts = layer_of(mesh, bundle.free, layer, count), vectors(layer_of(mesh, state, layer, count))
        departures = vectors(layer_of(mesh, bundle.departures[reading], layer, count))
        for index in range(vector_count(free)):
            departures[index] = volts[index] - vectors(free)[index] if layer else zero_like(free)


@subroutine
def _add_noise(mesh: Mesh, reader: Reader, bundle: Bundle, reading: int, sample: int) -> None:
    counter, draws = (4 * bundle.windows[sample] + reading) * reader.node_count, vectors(reader.draws)
    for layer in range(len(mesh.sizes)):
        numbers = vectors(reader.numbers) + mesh.starts[layer] // LANES
        for index in range(-(-mesh.sizes[layer] // LANES)):
            draws[index] = reader.noise * normal(splat(reader.key), numbers[index] + counter)
        departures = scalars(layer_of(mesh, bundle.departures[reading], layer, sample + 1)[sample])
        for node in range(mesh.sizes[layer]):
            departures[node] += scalars(reader.draws)[node]


@subroutine
def take_readings(mesh: Mesh, sweeps: Sweeps, reader: Reader, bundle: Bundle, count: int) -> bool:
    """Fill in the bundle's departures. Returns whether every state was found."""
    free = neutral = first = bundle.free
    second, found = reader.states[_SECOND], True
    if len(mesh.totals) > 1:
        neutral = reader.states[_NEUTRAL]
        found &= _settle_from(mesh, sweeps, CLAMPED_TWIN, free, neutral, count, reader.drives[0], False)
    found &= _settle_from(mesh, sweeps, CLAMPED_TWIN, neutral, second, count, reader.drives[0], True)
    if reader.teacher.centres:
        first = reader.states[_FIRST]
        found &= _settle_from(mesh, sweeps, FREE_TWIN, free, first, count, reader.drives[1], True)
    states = (first, second, free, first if reader.single_copy else neutral, first, second)
    for reading in range(seen.SEEN if bundle.noisy else seen.READINGS):
        _depart(mesh, bundle, reading, states[reading], count)
    for sample in range(count if bundle.noisy else 0):
        for reading in range(
            seen.READINGS if is_sampled(reader.neutral_every, bundle.windows[sample]) else seen.NEUTRAL_FREE
        ):
            if not (reader.single_copy and reading == seen.NEUTRAL_FREE):
                _add_noise(mesh, reader, bundle, reading, sample)
    return found
