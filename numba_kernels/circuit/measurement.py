"""The learning rule: each edge's measurement, its sample-and-hold, its correction and the move of its gate."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.devices import Floats
from numba_kernels.circuit.pattern import Indices
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import LANES, Mask, Vector, Vectors, any_lane, fma, maximum, minimum, splat, vectors, where
from numba_kernels.noise import normal, random_bits

# Edges go through the rule in tiles that stay in the first-level cache. One 64-bit draw gives a tile's random signs.
TILE = 32

# Rows of `Channel.errors`, `Channel.hold`, `Channel.levels`, `Channel.keys` and `Channel.tile`.
FREE_GAIN, CLAMPED_GAIN, FREE_OFFSET, CLAMPED_OFFSET, MULTIPLIER_OFFSET = range(5)
HOLD_GAIN, PEDESTAL, HELD_VALUE = range(3)
EXPOSURE, READ_NOISE, LEAK_PER_WINDOW, UNSETTLED, RETENTION, SAMPLING_NOISE = range(6)
SIGN_KEY, READ_KEY, SAMPLING_KEY, SHUFFLE_KEY = range(4)
_IDEAL, _READING, _NEUTRAL, _OFFERED, _UPDATE = range(5)
TILE_ROWS = 5

NO_HOLD, IDEAL_HOLD, REAL_HOLD = range(3)


class Channel(NamedTuple):
    """The learning circuitry of a group of runs."""

    rate: float
    """γ, in 1/(V·s)."""
    lowest_gate: float
    highest_gate: float
    slew_limit: float
    """1/s; zero for none."""
    normalised: bool
    """Whether a batch's windows are rescaled to a mean of one exposure."""
    random_signs: bool
    hold_kind: int
    plastic: NDArray[np.bool_]
    errors: Floats
    """Shape (edges, 5, LANES); or one row that serves every edge, which spares memory traffic."""
    hold: Floats
    """Shape (edges, 3, LANES)."""
    levels: Floats
    keys: NDArray[np.int64]
    memory: Floats
    """The correction's, shape (tiles, stored, TILE·LANES)."""
    moves: Floats
    """What each gate has gathered in this batch, shape (edges, LANES)."""
    open_time: Floats
    """The seconds of this batch's windows so far, shape (1, LANES)."""
    tile: Floats


class Readings(NamedTuple):
    """Node voltages as the free and the clamped side of the measurement see them, instruction on and off."""

    free: Vectors
    clamped: Vectors
    neutral_free: Vectors
    neutral_clamped: Vectors
    exact_free: Vectors
    """`free` without read noise."""
    exact_clamped: Vectors
    distinct: bool
    """False when there is no read noise, and both neutral states are `free` itself."""


@inline
def _measure(rate: float, errors: Vectors, free: Vector, clamped: Vector) -> Vector:
    # Rounded the same way in every use, so that equal states give equal readings and SDIL cancels exactly.
    first = fma(errors[FREE_GAIN], free, errors[FREE_OFFSET])
    second = fma(errors[CLAMPED_GAIN], clamped, errors[CLAMPED_OFFSET])
    return fma((first - second) * (first + second), rate, errors[MULTIPLIER_OFFSET])


@inline
def _read_tile(channel: Channel, ends: Indices, states: Readings, start: int, count: int, counter: int) -> None:
    ideal, reading = vectors(channel.tile[_IDEAL]), vectors(channel.tile[_READING])
    neutral, stride = vectors(channel.tile[_NEUTRAL]), 5 if len(channel.errors) > 1 else 0
    for index in range(count):
        first, second = ends[start + index, 0], ends[start + index, 1]
        errors = vectors(channel.errors) + stride * (start + index)
        free, clamped = states.free[first] - states.free[second], states.clamped[first] - states.clamped[second]
        neutral_free = neutral_clamped = exact_free = free
        exact_clamped = clamped
        if states.distinct:
            neutral_free = states.neutral_free[first] - states.neutral_free[second]
            neutral_clamped = states.neutral_clamped[first] - states.neutral_clamped[second]
            exact_free = states.exact_free[first] - states.exact_free[second]
            exact_clamped = states.exact_clamped[first] - states.exact_clamped[second]
        exact = (exact_free - exact_clamped) * (exact_free + exact_clamped) * channel.rate
        measured = _measure(channel.rate, errors, free, clamped)
        unprompted = _measure(channel.rate, errors, neutral_free, neutral_clamped)
        ideal[index], reading[index], neutral[index] = exact, measured, unprompted
    if channel.random_signs:
        bits = random_bits(vectors(channel.keys)[SIGN_KEY], counter + start)
        for index in range(count):
            reading[index] = where(bits < 0, 2.0 * ideal[index] - reading[index], reading[index])
            neutral[index] = where(bits << 1 < 0, -neutral[index], neutral[index])
            bits <<= 2


@inline
def _hold_tile(channel: Channel, start: int, count: int, sampled: bool, counter: int) -> None:
    neutral, offered = vectors(channel.tile[_NEUTRAL]), vectors(channel.tile[_OFFERED])
    levels, key = vectors(channel.levels), vectors(channel.keys)[SAMPLING_KEY]
    for index in range(count):
        hold = vectors(channel.hold) + 3 * (start + index)
        if channel.hold_kind == IDEAL_HOLD:
            value = neutral[index] if sampled else hold[HELD_VALUE]
        else:
            value = hold[HELD_VALUE] * levels[RETENTION]
            if sampled:
                settled = neutral[index] + (value - neutral[index]) * levels[UNSETTLED]
                noise = levels[SAMPLING_NOISE] * normal(key, counter + start + index)
                value = hold[HOLD_GAIN] * settled + hold[PEDESTAL] + noise
        hold[HELD_VALUE] = offered[index] = value


@inline
def _slewed(channel: Channel, speed: Vector, gate: Vector) -> Vector:
    if channel.slew_limit == 0.0:
        return speed
    up, down = (channel.highest_gate - gate) * channel.slew_limit, (channel.lowest_gate - gate) * channel.slew_limit
    # Comparisons let a NaN through, so that the run still fails.
    return where(speed > up, up, where(speed < down, down, speed))


@subroutine
def gather_moves(
    channel: Channel,
    correct: Any,
    ends: Indices,
    gates: Vectors,
    states: Readings,
    duration: Vector,
    window: int,
    sampled: bool,
    samples: int,
) -> tuple[Vector, Vector]:
    """Add one window's moves. Returns the sums over edges of the squared update residual and predictor error."""
    tile, edges = channel.tile, len(channel.moves)
    ideal, reading, neutral = vectors(tile[_IDEAL]), vectors(tile[_READING]), vectors(tile[_NEUTRAL])
    update = vectors(tile[_UPDATE])
    # Without a hold nothing writes the offered row, so it gives the zeros of a window with no neutral reading.
    offered = tile[_NEUTRAL if sampled and channel.hold_kind == NO_HOLD else _OFFERED]
    residuals, mispredictions = splat(0.0), splat(0.0)
    for start in range(0, edges, TILE):
        count = min(TILE, edges - start)
        _read_tile(channel, ends, states, start, count, window * edges)
        if channel.hold_kind != NO_HOLD:
            _hold_tile(channel, start, count, sampled, window * edges)
        correct(
            tile[_READING], offered, sampled, samples, channel.memory[start // TILE], tile[_UPDATE][: count * LANES]
        )
        moves = vectors(channel.moves) + start
        for index in range(count):
            residual, misprediction = update[index] - ideal[index], reading[index] - update[index] - neutral[index]
            residuals += residual * residual
            mispredictions += misprediction * misprediction
            moves[index] += _slewed(channel, update[index], gates[start + index]) * duration
    vectors(channel.open_time)[0] += duration
    return residuals, mispredictions


@subroutine
def move_gates(channel: Channel, gates: Vectors, windows: int) -> Mask:
    """Apply a batch's moves and its leakage, then the limits. Returns the lanes where a move was not finite."""
    moves, leak = vectors(channel.moves), vectors(channel.levels)[LEAK_PER_WINDOW]
    kept, broken = splat(1.0), splat(0.0)
    if any_lane(leak != 0.0):
        for _ in range(windows):
            kept *= 1.0 - leak
    open_time = vectors(channel.open_time)
    if channel.normalised:
        stretch = where(open_time[0] > 0.0, vectors(channel.levels)[EXPOSURE] * float(windows) / open_time[0], 0.0)
        for edge in range(len(channel.moves)):
            moves[edge] *= stretch
    open_time[0] = 0.0
    for edge in range(len(channel.moves)):
        if channel.plastic[edge]:
            broken = where(abs(moves[edge]) < np.inf, broken, 1.0)
            gates[edge] = minimum(maximum(gates[edge] * kept + moves[edge], channel.lowest_gate), channel.highest_gate)
        moves[edge] = 0.0
    return broken != 0.0
