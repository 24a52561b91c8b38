"""The teaching channel of the hidden units: its errors, its neutral readings and the call to a correction."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import LANES, Vector, splat, vectors, where
from numba_kernels.noise import normal, random_bits
from numba_kernels.plugin_transfer.layers import Layers

NO_ERRORS, FIXED, RANDOM_SIGN = range(3)
GAIN, SLOPE, OFFSET, READ_NOISE = range(4)
READINGS, NEUTRALS, RECEIVED = range(3)
ACTIVITY, ACTIVITY_SQUARED, SIGNAL_SQUARED, RESIDUAL_SQUARED = range(4)
WINDOWS, SAMPLES = range(2)

# Each window owns four counters of a unit's random stream, so all conditions meet the same read noise.
_TAUGHT, _NEUTRAL, _SIGN, _CALIBRATION = range(4)


class Channel(NamedTuple):
    """The last axis of each array but `counts` runs over the first hidden layer's units, then the second's."""

    errors: int
    every: int
    """Take a neutral reading in every so many windows; 0 for never. A window is one presentation of one sample."""
    parts: NDArray[Any]
    keys: NDArray[Any]
    memory: NDArray[Any]
    values: NDArray[Any]
    sums: NDArray[Any]
    """Running sums over windows, for the study's diagnostics. No correction sees them."""
    counts: NDArray[Any]


@inline
def _read(channel: Channel, at: int, signal: Vector, activity: Vector, counter: int) -> Vector:
    parts, stride = vectors(channel.parts) + at, len(channel.keys) // LANES
    fixed = parts[GAIN * stride] * signal + parts[SLOPE * stride] * activity + parts[OFFSET * stride]
    return fixed + parts[READ_NOISE * stride] * normal(vectors(channel.keys)[at], counter)


@inline
def _read_neutral(channel: Channel, activity: Layers, row: int, counter: int) -> None:
    stride, neutrals = activity[0].shape[1] // LANES, vectors(channel.values[NEUTRALS])
    for layer in range(2):
        for index in range(stride):
            at, level = layer * stride + index, vectors(activity[layer])[row * stride + index]
            neutrals[at] = _read(channel, at, splat(0.0), level, counter)
    channel.counts[SAMPLES] += 1


@inline
def _read_taught(channel: Channel, activity: Layers, signals: Layers, row: int, counter: int) -> None:
    stride, readings = activity[0].shape[1] // LANES, vectors(channel.values[READINGS])
    for layer in range(2):
        for index in range(stride):
            at, source = layer * stride + index, row * stride + index
            reading = signal = vectors(signals[layer])[source]
            if channel.errors != NO_ERRORS:
                reading = _read(channel, at, signal, vectors(activity[layer])[source], counter + _TAUGHT)
            if channel.errors == RANDOM_SIGN:
                flipped = random_bits(vectors(channel.keys)[at], counter + _SIGN) < 0
                reading = where(flipped, signal - (reading - signal), reading)
            readings[at] = reading


@inline
def _deliver(channel: Channel, activity: Layers, signals: Layers, row: int) -> None:
    stride = activity[0].shape[1] // LANES
    for layer in range(2):
        for index in range(stride):
            at, source = layer * stride + index, row * stride + index
            level, signal = vectors(activity[layer])[source], vectors(signals[layer])[source]
            received, sums = vectors(channel.values[RECEIVED])[at], vectors(channel.sums) + at
            sums[ACTIVITY * 2 * stride] += level
            sums[ACTIVITY_SQUARED * 2 * stride] += level * level
            sums[SIGNAL_SQUARED * 2 * stride] += signal * signal
            sums[RESIDUAL_SQUARED * 2 * stride] += (received - signal) * (received - signal)
            vectors(signals[layer])[source] = received


@subroutine
def transmit(channel: Channel, correct: Any, activity: Layers, signals: Layers, rows: int) -> None:
    """Replace the hidden signals of the first `rows` samples by what the units make of their readings."""
    values = channel.values
    for row in range(rows):
        window = channel.counts[WINDOWS]
        sampled = channel.every > 0 and window % channel.every == 0
        if sampled:
            _read_neutral(channel, activity, row, 4 * window + _NEUTRAL)
        else:
            values[NEUTRALS].fill(0.0)
        _read_taught(channel, activity, signals, row, 4 * window)
        correct(values[READINGS], values[NEUTRALS], sampled, channel.counts[SAMPLES], channel.memory, values[RECEIVED])
        _deliver(channel, activity, signals, row)
        channel.counts[WINDOWS] += 1


@inline
def listen(channel: Channel, correct: Any, activity: Layers, rows: int) -> None:
    """Show the correction a neutral reading of each of the first `rows` samples, and use no result."""
    neutrals = channel.values[NEUTRALS]
    for row in range(rows):
        _read_neutral(channel, activity, row, 4 * channel.counts[SAMPLES] + _CALIBRATION)
        correct(neutrals, neutrals, True, channel.counts[SAMPLES], channel.memory, channel.values[RECEIVED])
