"""The teaching channel of the hidden units: its errors, its neutral readings and the call to a correction."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from numba_kernels.compilation import inline, subroutine
from numba_kernels.corrections import NOTHING, READING, UPDATE
from numba_kernels.lanes import LANES, Vector, Vectors, splat, vectors, where
from numba_kernels.noise import normal, random_bits
from numba_kernels.plugin_transfer.network import Layers

NO_ERRORS, FIXED, RANDOM_SIGN = range(3)
GAIN, SLOPE, OFFSET, READ_NOISE = range(4)
ACTIVITY, ACTIVITY_SQUARED, SIGNAL_SQUARED, RESIDUAL_SQUARED = range(4)
WINDOWS, SAMPLES = range(2)

# Each window owns four counters of a unit's random stream, so all conditions meet the same read noise.
_TAUGHT, _NEUTRAL, _SIGN, _CALIBRATION = range(4)


class Channel(NamedTuple):
    """The last axis of each array but `counts` runs over the first hidden layer's units, then the second's."""

    errors: int
    direct: bool
    """With no errors and no correction, signals stay where they are and only the sums are kept."""
    every: int
    """Take a neutral reading in every so many windows; 0 for never. A window is one presentation of one sample."""
    parts: NDArray[Any]
    keys: NDArray[Any]
    memory: NDArray[Any]
    tile: NDArray[Any]
    """The rows that a compiled correction reads and writes."""
    readings: NDArray[Any]
    """With a row for each sample of a block, like the next two."""
    neutrals: NDArray[Any]
    received: NDArray[Any]
    sums: NDArray[Any]
    """Running sums over windows, for the study's diagnostics. No correction sees them."""
    counts: NDArray[Any]


@inline
def _column(layers: Layers, at: int) -> tuple[Vectors, int]:
    """Where the channel's vector `at` lies in the first row of the hidden layers, and the step to the next row."""
    stride = layers[0].shape[1] // LANES
    return vectors(layers[at // stride]) + at % stride, stride


@inline
def _read(channel: Channel, at: int, signal: Vector, activity: Vector, counter: int) -> Vector:
    parts, count = vectors(channel.parts) + at, len(channel.keys) // LANES
    fixed = parts[GAIN * count] * signal + parts[SLOPE * count] * activity + parts[OFFSET * count]
    return fixed + parts[READ_NOISE * count] * normal(vectors(channel.keys)[at], counter)


@subroutine
def _read_neutral(channel: Channel, activity: Layers, row: int, counter: int) -> None:
    neutrals, stride = vectors(channel.neutrals[row]), activity[0].shape[1] // LANES
    for layer in range(2):
        levels = vectors(activity[layer][row])
        for index in range(stride):
            at = layer * stride + index
            neutrals[at] = _read(channel, at, splat(0.0), levels[index], counter)
    channel.counts[SAMPLES] += 1


@inline
def _read_taught(channel: Channel, activity: Layers, signals: Layers, rows: int) -> None:
    count, first = len(channel.keys) // LANES, channel.counts[WINDOWS]
    for at in range(count):
        (levels, stride), sent = _column(activity, at), _column(signals, at)[0]
        for row in range(rows):
            reading = signal = sent[row * stride]
            counter = 4 * (first + row)
            if channel.errors != NO_ERRORS:
                reading = _read(channel, at, signal, levels[row * stride], counter + _TAUGHT)
            if channel.errors == RANDOM_SIGN:
                flipped = random_bits(vectors(channel.keys)[at], counter + _SIGN) < 0
                reading = where(flipped, signal - (reading - signal), reading)
            vectors(channel.readings)[row * count + at] = reading


@inline
def _deliver(channel: Channel, activity: Layers, signals: Layers, rows: int) -> None:
    count = len(channel.keys) // LANES
    for at in range(count):
        (levels, stride), sent = _column(activity, at), _column(signals, at)[0]
        total = squares = signal_squares = residual_squares = splat(0.0)
        for row in range(rows):
            level, signal = levels[row * stride], sent[row * stride]
            if not channel.direct:
                sent[row * stride] = received = vectors(channel.received)[row * count + at]
                residual_squares += (received - signal) * (received - signal)
            total += level
            squares += level * level
            signal_squares += signal * signal
        sums = vectors(channel.sums) + at
        sums[ACTIVITY * count] += total
        sums[ACTIVITY_SQUARED * count] += squares
        sums[SIGNAL_SQUARED * count] += signal_squares
        sums[RESIDUAL_SQUARED * count] += residual_squares


@inline
def _apply(channel: Channel, correct: Any, readings: NDArray[Any], row: int, sampled: bool) -> None:
    """A unit has no gate, so the correction is shown zeros for it."""
    tile, received = channel.tile, channel.received[row]
    for unit in range(len(readings)):
        tile[READING, unit] = readings[unit]
    correct(tile, channel.neutrals[row], tile[NOTHING : NOTHING + 1], channel.memory, sampled, channel.counts[SAMPLES])
    for unit in range(len(received)):
        received[unit] = tile[UPDATE, unit]


@subroutine
def _correct_readings(channel: Channel, correct: Any, activity: Layers, rows: int) -> None:
    channel.neutrals.fill(0.0)
    for row in range(rows):
        window = channel.counts[WINDOWS] + row
        sampled = channel.every > 0 and window % channel.every == 0
        if sampled:
            _read_neutral(channel, activity, row, 4 * window + _NEUTRAL)
        _apply(channel, correct, channel.readings[row], row, sampled)


@subroutine
def transmit(channel: Channel, correct: Any, activity: Layers, signals: Layers, rows: int) -> None:
    """Replace the hidden signals of the first `rows` samples by what the units make of their readings."""
    if not channel.direct:
        _read_taught(channel, activity, signals, rows)
        _correct_readings(channel, correct, activity, rows)
    _deliver(channel, activity, signals, rows)
    channel.counts[WINDOWS] += rows


@subroutine
def listen(channel: Channel, correct: Any, activity: Layers, rows: int) -> None:
    """Show the correction a neutral reading of each of the first `rows` samples, and use no result."""
    for row in range(rows):
        _read_neutral(channel, activity, row, 4 * channel.counts[SAMPLES] + _CALIBRATION)
        _apply(channel, correct, channel.neutrals[row], row, True)
