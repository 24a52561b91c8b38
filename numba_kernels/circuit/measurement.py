"""The learning rule: each edge's measurement, its sample-and-hold, its correction and the move of its gate."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.devices import Floats
from numba_kernels.circuit.drift import (
    BUFFER,
    CLAMPED_AMPLIFIER,
    DRIVER,
    FREE_AMPLIFIER,
    MULTIPLIER,
    OFFSETS,
    TICK,
    Drift,
    advance_room,
    move_offsets,
)
from numba_kernels.circuit.pattern import Indices
from numba_kernels.compilation import inline, subroutine
from numba_kernels.corrections import (
    CLAMPED_DROP,
    FAULT,
    FREE_DROP,
    HELD,
    IDEAL,
    NEUTRAL,
    NOTHING,
    RANDOM,
    READING,
    TIME,
    UPDATE,
)
from numba_kernels.lanes import Mask, Vector, Vectors, any_lane, fma, maximum, minimum, rint, splat, vectors, where
from numba_kernels.noise import normal, random_bits, uniform

# Edges go through the rule in tiles that stay in the first-level cache. One 64-bit draw gives a tile's random signs.
TILE = 32

# Rows of `SignalChain.errors`, `.hold`, `.levels` and `.keys`. Both the kernels and their packing go by these names.
FREE_GAIN, CLAMPED_GAIN, FREE_OFFSET, CLAMPED_OFFSET, MULTIPLIER_OFFSET, ERROR_ROWS = range(6)
HOLD_GAIN, PEDESTAL, HELD_VALUE, HOLD_ROWS = range(4)
EXPOSURE, LEAK_PER_WINDOW, READ_NOISE, UNSETTLED, RETENTION, SAMPLING_NOISE, CLOCK, OPEN_TIME, FAULTED = range(9)
POWER_GAIN, AMPLIFIER_RAIL, MULTIPLIER_RAIL, LEVELS = range(9, 13)
SIGN_KEY, READ_KEY, SAMPLING_KEY, SHUFFLE_KEY, RULE_KEY, KEYS = range(6)
# Columns of `SignalChain.drivers`.
LOWEST_GATE, HIGHEST_GATE, GATE_STEP, SLEW_LIMIT = range(4)


class SignalChain(NamedTuple):
    """What lies between each edge's drops and its gate: amplifiers, multiplier, hold, rule and driver."""

    rates: Floats
    """γ, in 1/(V·s), shape (edges,)."""
    drivers: Floats
    """Shape (edges, 4), in V and 1/s. A step or a slew limit of zero is none."""
    slews: bool
    """Whether any driver has a slew limit."""
    normalised: bool
    """Whether a batch's windows are rescaled to a mean of one exposure."""
    random_signs: bool
    clips: bool
    """Whether any lane has rails or a front-end gain."""
    has_hold: bool
    chopped: bool
    single_copy: bool
    needs_extras: bool
    """Whether the rule reads any of `corrections.EXTRA_FIELDS`."""
    plastic: NDArray[np.bool_]
    errors: Floats
    """Shape (edges, ERROR_ROWS, LANES); or one row that serves every edge, which spares memory traffic."""
    hold: Floats
    """Shape (edges, HOLD_ROWS, LANES)."""
    driver_offsets: Floats
    """V/s, shape (edges, LANES); or no edges."""
    drift: Drift
    levels: Floats
    """What all edges of a run share, shape (LEVELS, LANES). CLOCK sums the exposures so far, OPEN_TIME the seconds of
    this batch's windows, and FAULTED is 1 once the rule has raised an exception. POWER_GAIN is the square of the
    front-end gain, and the rails are in V and V/s."""
    keys: NDArray[np.int64]
    memory: Floats
    """The correction's, shape (tiles, stored, TILE·LANES)."""
    moves: Floats
    """What each gate has gathered in this batch, shape (edges, LANES)."""
    tile: Floats
    """Shape (corrections.TILE_ROWS, TILE·LANES)."""
    engine_readings: Floats
    """V/s from an engine's own multipliers, instruction on and off, shape (2, edges) with no lanes; NaN for none."""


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
def _errors_of(chain: SignalChain, edge: int) -> Vectors:
    return vectors(chain.errors) + (ERROR_ROWS if len(chain.errors) > 1 else 0) * edge


@inline
def _clipped(value: Vector, rail: Vector) -> Vector:
    return minimum(maximum(value, -rail), rail)


@inline
def _amplify(chain: SignalChain, errors: Vectors, free: Vector, clamped: Vector) -> tuple[Vector, Vector]:
    first = fma(errors[FREE_GAIN], free, errors[FREE_OFFSET])
    second = fma(errors[CLAMPED_GAIN], clamped, errors[CLAMPED_OFFSET])
    if chain.clips:
        rail = vectors(chain.levels)[AMPLIFIER_RAIL]
        first, second = _clipped(first, rail), _clipped(second, rail)
    return first, second


@inline
def _measure(chain: SignalChain, rate: float, errors: Vectors, free: Vector, clamped: Vector) -> Vector:
    # Rounded the same way in every use, so that equal states give equal readings and SDIL cancels exactly.
    first, second = _amplify(chain, errors, free, clamped)
    product = fma((first - second) * (first + second), rate, errors[MULTIPLIER_OFFSET])
    return _clipped(product, vectors(chain.levels)[MULTIPLIER_RAIL]) if chain.clips else product


@subroutine
def follow_drift(chain: SignalChain, window: int) -> None:
    """Bring every offset to its value in `window`. Calibration shares the first tick."""
    tick = max(window, 0) // TICK
    if tick == chain.drift.tick[0]:
        return
    due = advance_room(chain.drift, tick)
    for offset in range(OFFSETS):
        target, stride = vectors(chain.errors), ERROR_ROWS
        if offset == FREE_AMPLIFIER:
            target = target + FREE_OFFSET
        elif offset == CLAMPED_AMPLIFIER:
            target = target + CLAMPED_OFFSET
        elif offset == MULTIPLIER:
            target = target + MULTIPLIER_OFFSET
        elif offset == DRIVER:
            target, stride = vectors(chain.driver_offsets), 1
        elif offset == BUFFER and chain.has_hold:
            target, stride = vectors(chain.hold) + PEDESTAL, HOLD_ROWS
        else:
            continue
        move_offsets(chain.drift, offset, due, target, stride)


@inline
def _read_tile(chain: SignalChain, ends: Indices, states: Readings, start: int, count: int, counter: int) -> None:
    ideal, reading = vectors(chain.tile[IDEAL]), vectors(chain.tile[READING])
    neutral = vectors(chain.tile[NEUTRAL])
    for index in range(count):
        edge = np.uint64(start + index)  # Unsigned, it is spared the test for an index that counts from the end.
        first, second = ends[edge, 0], ends[edge, 1]
        errors, rate = _errors_of(chain, start + index), chain.rates[edge]
        free, clamped = states.free[first] - states.free[second], states.clamped[first] - states.clamped[second]
        neutral_free = neutral_clamped = exact_free = free
        exact_clamped = clamped
        if states.distinct:
            neutral_free = states.neutral_free[first] - states.neutral_free[second]
            neutral_clamped = states.neutral_clamped[first] - states.neutral_clamped[second]
            exact_free = states.exact_free[first] - states.exact_free[second]
            exact_clamped = states.exact_clamped[first] - states.exact_clamped[second]
        exact = (exact_free - exact_clamped) * (exact_free + exact_clamped) * rate
        if chain.clips:
            exact *= vectors(chain.levels)[POWER_GAIN]
        measured = _measure(chain, rate, errors, free, clamped)
        unprompted = _measure(chain, rate, errors, neutral_free, neutral_clamped)
        ideal[index], reading[index], neutral[index] = exact, measured, unprompted
    if not np.isnan(chain.engine_readings[0, 0]):
        for index in range(count):
            reading[index] = chain.engine_readings[0, start + index]
            neutral[index] = chain.engine_readings[1, start + index]
    if chain.random_signs:
        bits = random_bits(vectors(chain.keys)[SIGN_KEY], counter + start)
        for index in range(count):
            reading[index] = where(bits < 0, 2.0 * ideal[index] - reading[index], reading[index])
            neutral[index] = where(bits << 1 < 0, -neutral[index], neutral[index])
            bits <<= 2


@inline
def _add_extras(chain: SignalChain, ends: Indices, states: Readings, start: int, count: int, counter: int) -> None:
    tile, key = vectors(chain.tile), vectors(chain.keys)[RULE_KEY]
    for index in range(count):
        first, second, errors = ends[start + index, 0], ends[start + index, 1], _errors_of(chain, start + index)
        free, clamped = states.free[first] - states.free[second], states.clamped[first] - states.clamped[second]
        tile[FREE_DROP * TILE + index], tile[CLAMPED_DROP * TILE + index] = _amplify(chain, errors, free, clamped)
        tile[TIME * TILE + index] = vectors(chain.levels)[CLOCK]
        tile[RANDOM * TILE + index] = uniform(key, counter + start + index)


@inline
def _hold_tile(chain: SignalChain, start: int, count: int, sampled: bool, swapped: bool, counter: int) -> None:
    taken, held = vectors(chain.tile[READING if swapped else NEUTRAL]), vectors(chain.tile[HELD])
    levels, key = vectors(chain.levels), vectors(chain.keys)[SAMPLING_KEY]
    noisy = any_lane(levels[SAMPLING_NOISE] != 0.0)
    for index in range(count):
        hold = vectors(chain.hold) + HOLD_ROWS * (start + index)
        value = hold[HELD_VALUE] * levels[RETENTION]
        if sampled:
            settled = taken[index] + (value - taken[index]) * levels[UNSETTLED]
            value = hold[HOLD_GAIN] * settled + hold[PEDESTAL]
            if noisy:
                value += levels[SAMPLING_NOISE] * normal(key, counter + start + index)
        hold[HELD_VALUE] = held[index] = value
    # A swapped window gives the held value less the neutral reading. This leaves that when taken from the reading.
    for index in range(count if swapped else 0):
        held[index] = vectors(chain.tile[NEUTRAL])[index] + (taken[index] - held[index])


@inline
def _slewed(chain: SignalChain, edge: int, speed: Vector, gate: Vector) -> Vector:
    if chain.drivers[edge, SLEW_LIMIT] == 0.0:
        return speed
    driver = chain.drivers[edge]
    up, down = (driver[HIGHEST_GATE] - gate) * driver[SLEW_LIMIT], (driver[LOWEST_GATE] - gate) * driver[SLEW_LIMIT]
    # Comparisons let a NaN through, so that the run still fails.
    return where(speed > up, up, where(speed < down, down, speed))


@subroutine
def gather_moves(
    chain: SignalChain,
    correct: Any,
    ends: Indices,
    gates: Floats,
    states: Readings,
    duration: Vector,
    window: int,
    sampled: bool,
    samples: int,
) -> tuple[Vector, Vector]:
    """Add one window's moves. Returns the sums over edges of the squared update residual and predictor error."""
    tile, edges = chain.tile, len(chain.moves)
    ideal, reading, neutral = vectors(tile[IDEAL]), vectors(tile[READING]), vectors(tile[NEUTRAL])
    update = vectors(tile[UPDATE])
    offered, levels = tile[HELD if chain.has_hold else NEUTRAL if sampled else NOTHING], vectors(chain.levels)
    residuals, mispredictions = splat(0.0), splat(0.0)
    for start in range(0, edges, TILE):
        count = min(TILE, edges - start)
        _read_tile(chain, ends, states, start, count, window * edges)
        if chain.has_hold:
            _hold_tile(chain, start, count, sampled, chain.chopped and window % 2 == 1, window * edges)
        if chain.needs_extras:
            _add_extras(chain, ends, states, start, count, window * edges)
        if correct(tile, offered, gates[start : start + count], chain.memory[start // TILE], sampled, samples):
            for index in range(count):
                levels[FAULTED] = maximum(levels[FAULTED], vectors(tile[FAULT])[index])
        for index in range(count if len(chain.driver_offsets) else 0):
            # With the reading shifted alike, the offset counts in the residual but not against the predictor.
            offset = vectors(chain.driver_offsets)[start + index]
            update[index], reading[index] = update[index] + offset, reading[index] + offset
        moves = vectors(chain.moves) + start
        for index in range(count):
            residual, misprediction = update[index] - ideal[index], reading[index] - update[index] - neutral[index]
            residuals += residual * residual
            mispredictions += misprediction * misprediction
            if not chain.slews:
                moves[index] += update[index] * duration
        for index in range(count if chain.slews else 0):
            moves[index] += _slewed(chain, start + index, update[index], vectors(gates)[start + index]) * duration
    levels[OPEN_TIME] += duration
    return residuals, mispredictions


@subroutine
def move_gates(chain: SignalChain, gates: Vectors, windows: int) -> Mask:
    """Apply a batch's moves and its leakage, then the limits. Returns the lanes where a move was not finite."""
    moves, levels = vectors(chain.moves), vectors(chain.levels)
    leak, kept, broken = levels[LEAK_PER_WINDOW], splat(1.0), splat(0.0)
    if any_lane(leak != 0.0):
        for _ in range(windows):
            kept *= 1.0 - leak
    if chain.normalised:
        stretch = where(levels[OPEN_TIME] > 0.0, levels[EXPOSURE] * float(windows) / levels[OPEN_TIME], 0.0)
        for edge in range(len(chain.moves)):
            moves[edge] *= stretch
    levels[OPEN_TIME] = 0.0
    for edge in range(len(chain.moves)):
        if chain.plastic[edge]:
            broken = where(abs(moves[edge]) < np.inf, broken, 1.0)
            gate, driver = gates[edge] * kept + moves[edge], chain.drivers[edge]
            lowest, step = driver[LOWEST_GATE], driver[GATE_STEP]
            if step > 0.0:
                gate = lowest + step * rint((gate - lowest) / step)
            gates[edge] = minimum(maximum(gate, lowest), driver[HIGHEST_GATE])
        moves[edge] = 0.0
    return broken != 0.0
