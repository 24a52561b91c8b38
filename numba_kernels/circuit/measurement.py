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
from numba_kernels.circuit.edges import add_up, condense, drop_at, edge_numbers, find_drops, in_any_edge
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
from numba_kernels.lanes import (
    LANES,
    Mask,
    Vector,
    Vectors,
    any_lane,
    fma,
    maximum,
    minimum,
    prefetch,
    rint,
    splat,
    vectors,
    where,
)
from numba_kernels.noise import normal, random_bits, uniform
from numba_kernels.references import by_reference

# Slots go through the rule in tiles that stay in the first-level cache.
TILE = 32
# One 64-bit draw gives the random signs of so many edges.
_EDGES_PER_DRAW = 32
# The errors of so many slots still fit a second-level cache.
_CACHED_SLOTS = 2048

# Rows of `SignalChain.errors`, `.hold`, `.levels` and `.keys`. Both the kernels and their packing go by these names.
FREE_GAIN, CLAMPED_GAIN, FREE_OFFSET, CLAMPED_OFFSET, MULTIPLIER_OFFSET, ERROR_ROWS = range(6)
HOLD_GAIN, PEDESTAL, HELD_VALUE, HOLD_ROWS = range(4)
EXPOSURE, LEAK_PER_WINDOW, READ_NOISE, UNSETTLED, RETENTION, SAMPLING_NOISE, CLOCK, OPEN_TIME, FAULTED = range(9)
POWER_GAIN, AMPLIFIER_RAIL, MULTIPLIER_RAIL, LEVELS = range(9, 13)
SIGN_KEY, READ_KEY, SAMPLING_KEY, SHUFFLE_KEY, RULE_KEY, KEYS = range(6)
# Rows of `SignalChain.drivers`: γ in 1/(V·s), then V, 1/s, and 1 for an edge that learns.
RATE, LOWEST_GATE, HIGHEST_GATE, GATE_STEP, SLEW_LIMIT, PLASTIC, DRIVER_ROWS = range(7)


_FREE, _CLAMPED, _NEUTRAL_FREE, _NEUTRAL_CLAMPED, _EXACT_FREE, _EXACT_CLAMPED, STATES_READ = range(7)


@by_reference
class SignalChain(NamedTuple):
    """What lies between each edge's drops and its gate: amplifiers, multiplier, hold, rule and driver."""

    edge_count: int
    span: int
    """The edges in each slot, as `edges` explains."""
    drivers: Floats
    """Shape (slots, DRIVER_ROWS, LANES), or one slot like `errors`. A step or a slew limit of zero is none."""
    slews: bool
    """Whether any driver has a slew limit."""
    has_steps: bool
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
    errors: Floats
    """Shape (slots, ERROR_ROWS, LANES); or one slot that serves every edge, which spares memory traffic."""
    hold: Floats
    """Shape (slots, HOLD_ROWS, LANES)."""
    driver_offsets: Floats
    """V/s, shape (slots, LANES); or no slots."""
    drift: Drift
    levels: Floats
    """What all edges of a run share, shape (LEVELS, LANES). CLOCK sums the exposures so far, OPEN_TIME the seconds of
    this batch's windows, and FAULTED is 1 once the rule has raised an exception. POWER_GAIN is the square of the
    front-end gain, and the rails are in V and V/s."""
    keys: NDArray[np.int64]
    memory: Floats
    """The correction's, shape (tiles, stored, TILE·LANES)."""
    moves: Floats
    """What each gate has gathered in this batch, shape (slots, LANES)."""
    tile: Floats
    """Shape (corrections.TILE_ROWS, TILE·LANES)."""
    condensed: Floats
    """Scratch for a lone run's voltages, shape (STATES_READ, nodes), with no lanes."""
    drops: Floats
    """Scratch: a tile's drops in each of the `Readings`, shape (STATES_READ, TILE, LANES)."""
    sums: Floats
    """Scratch for two sums over edges, shape (2, LANES, LANES)."""
    engine_readings: Floats
    """V/s from an engine's own multipliers, instruction on and off, shape (2, slots·LANES); NaN for none."""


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
def _errors_of(chain: SignalChain, slot: int) -> Vectors:
    return vectors(chain.errors) + (ERROR_ROWS if len(chain.errors) > 1 else 0) * slot


@inline
def driver_of(chain: SignalChain, slot: int) -> Vectors:
    return vectors(chain.drivers) + (DRIVER_ROWS if len(chain.drivers) > 1 else 0) * slot


@inline
def _clipped(value: Vector, rail: Vector) -> Vector:
    return minimum(maximum(value, -rail), rail)


@inline
def _amplify(chain: SignalChain, clips: bool, errors: Vectors, free: Vector, clamped: Vector) -> tuple[Vector, Vector]:
    first = fma(errors[FREE_GAIN], free, errors[FREE_OFFSET])
    second = fma(errors[CLAMPED_GAIN], clamped, errors[CLAMPED_OFFSET])
    if clips:
        rail = vectors(chain.levels)[AMPLIFIER_RAIL]
        first, second = _clipped(first, rail), _clipped(second, rail)
    return first, second


@inline
def _measure(chain: SignalChain, clips: bool, rate: Vector, errors: Vectors, free: Vector, clamped: Vector) -> Vector:
    # Rounded the same way in every use, so that equal states give equal readings and SDIL cancels exactly.
    first, second = _amplify(chain, clips, errors, free, clamped)
    product = fma((first - second) * (first + second), rate, errors[MULTIPLIER_OFFSET])
    return _clipped(product, vectors(chain.levels)[MULTIPLIER_RAIL]) if clips else product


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
        move_offsets(chain.drift, chain.span, chain.edge_count, offset, due, target, stride)


@inline
def _voltages(states: Readings, state: int) -> Vectors:
    return (states[0], states[1], states[2], states[3], states[4], states[5])[state]


@inline
def _measure_tile(chain: SignalChain, ends: Indices, states: Readings, start: int, count: int, is_plain: bool) -> None:
    """`is_plain` is a constant in each call, which gives the usual case a loop with no tests and no stored drops."""
    ideal, reading = vectors(chain.tile[IDEAL]), vectors(chain.tile[READING])
    neutral, drops = vectors(chain.tile[NEUTRAL]), vectors(chain.drops)
    for state in range(0 if is_plain else STATES_READ if states.distinct else _NEUTRAL_FREE):
        condensed = vectors(chain.condensed[state]) if chain.span > 1 else _voltages(states, state)
        find_drops(chain.span, ends, condensed, start, count, drops + state * TILE)
    # Fields are read before the loop, since the compiler would read them again after each store.
    errors, error_rows = _errors_of(chain, start), ERROR_ROWS * (len(chain.errors) > 1)
    driver, driver_rows = driver_of(chain, start), DRIVER_ROWS * (len(chain.drivers) > 1)
    moves, is_large, clips = (
        vectors(chain.moves) + start,
        len(chain.moves) > _CACHED_SLOTS,
        chain.clips and not is_plain,
    )
    for index in range(count):
        # A tile's passes come in bursts, which the processor does not foresee.
        if is_large:
            for row in range(ERROR_ROWS):
                prefetch(errors + (TILE * error_rows + row))
            prefetch(moves + index)
        drop, rate = drops + index, driver[RATE]
        if is_plain:
            free, clamped = (
                drop_at(1, ends, states.free, start + index),
                drop_at(1, ends, states.clamped, start + index),
            )
        else:
            free, clamped = drop[_FREE * TILE], drop[_CLAMPED * TILE]
        neutral_free, neutral_clamped, exact_free, exact_clamped = free, free, free, clamped
        if states.distinct and not is_plain:
            neutral_free, neutral_clamped = drop[_NEUTRAL_FREE * TILE], drop[_NEUTRAL_CLAMPED * TILE]
            exact_free, exact_clamped = drop[_EXACT_FREE * TILE], drop[_EXACT_CLAMPED * TILE]
        exact = (exact_free - exact_clamped) * (exact_free + exact_clamped) * rate
        if clips:
            exact *= vectors(chain.levels)[POWER_GAIN]
        measured = _measure(chain, clips, rate, errors, free, clamped)
        unprompted = _measure(chain, clips, rate, errors, neutral_free, neutral_clamped)
        ideal[index], reading[index], neutral[index] = exact, measured, unprompted
        errors, driver = errors + error_rows, driver + driver_rows


@inline
def _read_tile(chain: SignalChain, ends: Indices, states: Readings, start: int, count: int, counter: int) -> None:
    if chain.span > 1 or states.distinct or chain.clips or chain.needs_extras:
        _measure_tile(chain, ends, states, start, count, False)
    else:
        _measure_tile(chain, ends, states, start, count, True)
    ideal, reading, neutral = vectors(chain.tile[IDEAL]), vectors(chain.tile[READING]), vectors(chain.tile[NEUTRAL])
    if not np.isnan(chain.engine_readings[0, 0]):
        for index in range(count):
            reading[index] = vectors(chain.engine_readings[0])[start + index]
            neutral[index] = vectors(chain.engine_readings[1])[start + index]
    if chain.random_signs:
        key = bits = vectors(chain.keys)[SIGN_KEY]
        for index in range(count):
            if (chain.span * (start + index)) % _EDGES_PER_DRAW == 0:
                bits = random_bits(key, counter + chain.span * (start + index)) << 2 * edge_numbers(chain.span, 0)
            reading[index] = where(bits < 0, 2.0 * ideal[index] - reading[index], reading[index])
            neutral[index] = where(bits << 1 < 0, -neutral[index], neutral[index])
            bits <<= 2 * chain.span


@inline
def _add_extras(chain: SignalChain, start: int, count: int, counter: int) -> None:
    tile, drops, key = vectors(chain.tile), vectors(chain.drops), vectors(chain.keys)[RULE_KEY]
    for index in range(count):
        free, clamped = drops[_FREE * TILE + index], drops[_CLAMPED * TILE + index]
        amplified = _amplify(chain, chain.clips, _errors_of(chain, start + index), free, clamped)
        tile[FREE_DROP * TILE + index], tile[CLAMPED_DROP * TILE + index] = amplified
        tile[TIME * TILE + index] = vectors(chain.levels)[CLOCK]
        tile[RANDOM * TILE + index] = uniform(key, counter + edge_numbers(chain.span, start + index))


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
                value += levels[SAMPLING_NOISE] * normal(key, counter + edge_numbers(chain.span, start + index))
        hold[HELD_VALUE] = held[index] = value
    # A swapped window gives the held value less the neutral reading. This leaves that when taken from the reading.
    for index in range(count if swapped else 0):
        held[index] = vectors(chain.tile[NEUTRAL])[index] + (taken[index] - held[index])


@inline
def _slewed(driver: Vectors, speed: Vector, gate: Vector) -> Vector:
    up, down = (driver[HIGHEST_GATE] - gate) * driver[SLEW_LIMIT], (driver[LOWEST_GATE] - gate) * driver[SLEW_LIMIT]
    # Comparisons let a NaN through, so that the run still fails.
    return where(driver[SLEW_LIMIT] == 0.0, speed, where(speed > up, up, where(speed < down, down, speed)))


@subroutine
def _add_tile(chain: SignalChain, gates: Vectors, start: int, count: int, duration: Vector) -> None:
    """Add the rule's updates to the moves, and their misses to the sums."""
    tile, moves, slews = vectors(chain.tile), vectors(chain.moves) + start, chain.slews
    residuals, mispredictions, turns = vectors(chain.sums), vectors(chain.sums) + LANES, LANES // chain.span - 1
    for index in range(count):
        row = tile + index
        speed = row[UPDATE * TILE]
        residual, misprediction = speed - row[IDEAL * TILE], row[READING * TILE] - speed - row[NEUTRAL * TILE]
        residuals[index & turns] += residual * residual
        mispredictions[index & turns] += misprediction * misprediction
        if slews:
            speed = _slewed(driver_of(chain, start + index), speed, gates[start + index])
        moves[index] += speed * duration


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
    tile, slots, span, counter = chain.tile, len(chain.moves), chain.span, window * chain.edge_count
    ideal, reading, neutral = vectors(tile[IDEAL]), vectors(tile[READING]), vectors(tile[NEUTRAL])
    update, fault = vectors(tile[UPDATE]), vectors(tile[FAULT])
    offered, levels = tile[HELD if chain.has_hold else NEUTRAL if sampled else NOTHING], vectors(chain.levels)
    residuals, mispredictions, turns = vectors(chain.sums[0]), vectors(chain.sums[1]), LANES // span - 1
    for index in range(turns + 1):
        residuals[index] = mispredictions[index] = 0.0
    for state in range(STATES_READ if states.distinct else _NEUTRAL_FREE):
        condense(span, _voltages(states, state), chain.condensed[state])
    for start in range(0, slots, TILE):
        count = min(TILE, slots - start)
        _read_tile(chain, ends, states, start, count, counter)
        if chain.has_hold:
            _hold_tile(chain, start, count, sampled, chain.chopped and window % 2 == 1, counter)
        if chain.needs_extras:
            _add_extras(chain, start, count, counter)
        faulted = correct(tile, offered, gates[start : start + count], chain.memory[start // TILE], sampled, samples)
        for index in range(count if len(chain.driver_offsets) else 0):
            # With the reading shifted alike, the offset counts in the residual but not against the predictor.
            offset = vectors(chain.driver_offsets)[start + index]
            update[index], reading[index] = update[index] + offset, reading[index] + offset
        if span * (start + count) > chain.edge_count:
            is_real = edge_numbers(span, slots - 1) < chain.edge_count
            for row in (ideal, reading, neutral, update, fault):
                row[count - 1] = where(is_real, row[count - 1], 0.0)
        for index in range(count if faulted else 0):
            levels[FAULTED] = where(in_any_edge(span, fault[index] != 0.0), 1.0, levels[FAULTED])
        _add_tile(chain, vectors(gates), start, count, duration)
    levels[OPEN_TIME] += duration
    return add_up(span, residuals), add_up(span, mispredictions)


@subroutine
def move_gates(chain: SignalChain, gates: Vectors, windows: int) -> Mask:
    """Apply a batch's moves and its leakage, then the limits. Returns the lanes where a move was not finite."""
    moves, levels = vectors(chain.moves), vectors(chain.levels)
    leak, kept, broken = levels[LEAK_PER_WINDOW], splat(1.0), splat(0.0) != 0.0
    if any_lane(leak != 0.0):
        for _ in range(windows):
            kept *= 1.0 - leak
    if chain.normalised:
        stretch = where(levels[OPEN_TIME] > 0.0, levels[EXPOSURE] * float(windows) / levels[OPEN_TIME], 0.0)
        for slot in range(len(chain.moves)):
            moves[slot] *= stretch
    levels[OPEN_TIME] = 0.0
    for slot in range(len(chain.moves)):
        driver, gate = driver_of(chain, slot), gates[slot] * kept + moves[slot]
        lowest, step, learns = driver[LOWEST_GATE], driver[GATE_STEP], driver[PLASTIC] != 0.0
        broken |= learns & ~(abs(moves[slot]) < np.inf)
        if chain.has_steps:
            gate = where(step > 0.0, lowest + step * rint((gate - lowest) / step), gate)
        gates[slot] = where(learns, minimum(maximum(gate, lowest), driver[HIGHEST_GATE]), gates[slot])
        moves[slot] = 0.0
    return in_any_edge(chain.span, broken)
