"""Offsets that follow the room's temperature and wander with 1/f noise.

Both are functions of the run's keys and the window alone, so nothing of them is saved, and a resumed run finds them
again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.devices import Floats
from numba_kernels.circuit.edges import edge_numbers
from numba_kernels.compilation import inline
from numba_kernels.lanes import Vector, Vectors, any_lane, splat, vectors
from numba_kernels.noise import normal
from numba_kernels.references import by_reference

# Offsets move once in so many windows, which is a tick.
TICK = 8
# 1/f noise is a sum of terms of equal variance, of which term k is drawn anew every 4^k ticks (Voss's method).
TERMS = 6

# The offsets that drift.
FREE_AMPLIFIER, CLAMPED_AMPLIFIER, MULTIPLIER, BUFFER, DRIVER, OFFSETS = range(6)
# Rows of `Drift.offsets`, `.room` and `.keys`.
AT_REST, PER_KELVIN, OFFSET_ROWS = range(3)
SPREAD, KEPT, RENEWED, RAMP, WANDER, ROOM_ROWS = range(6)
ROOM_KEY, FLICKER_KEY, DRIFT_KEYS = range(3)


@by_reference
class Drift(NamedTuple):
    """Arrays other than `tick` end in LANES. Without drift they have no edges."""

    offsets: Floats
    """Each offset, and its change for each kelvin, shape (OFFSETS, slots, OFFSET_ROWS)."""
    room: Floats
    """SPREAD (K) scales WANDER, a unit normal value of which a tick keeps KEPT and renews RENEWED. RAMP is K a tick."""
    flicker: Floats
    """The standard deviation of one term of each offset's noise, shape (OFFSETS,)."""
    sums: Floats
    """Of each term and the slower ones, shape (OFFSETS, TERMS, slots). A tick renews only the fastest."""
    keys: NDArray[np.int64]
    tick: NDArray[np.int64]
    """The one that the others stand at, which starts as −1. Shape (1,)."""


@inline
def advance_room(drift: Drift, tick: int) -> int:
    """Bring the room to `tick`. Returns how many terms of 1/f noise are due."""
    room, key, last = vectors(drift.room), vectors(drift.keys)[ROOM_KEY], drift.tick[0]
    if last > tick:
        last = -1
    for each in range(last + 1, tick + 1):
        fresh = normal(key, each)
        room[WANDER] = room[KEPT] * room[WANDER] + room[RENEWED] * fresh if each else fresh
    drift.tick[0], due = tick, 1
    while due < TERMS and tick >> 2 * due != last >> 2 * due:
        due += 1
    return due


@inline
def kelvins(drift: Drift) -> Vector:
    """How far the room stands above its starting temperature."""
    room = vectors(drift.room)
    return room[SPREAD] * room[WANDER] + room[RAMP] * (drift.tick[0] + 0.5)


@inline
def move_offsets(drift: Drift, span: int, edge_count: int, offset: int, due: int, target: Vectors, stride: int) -> None:
    """Write one offset's present value for each edge to `target`, `stride` vectors apart."""
    warmth, key, size = kelvins(drift), vectors(drift.keys)[FLICKER_KEY], vectors(drift.flicker)[offset]
    tick, slots, noisy = drift.tick[0], drift.offsets.shape[1], any_lane(size != 0.0)
    rows, sums = vectors(drift.offsets[offset]), vectors(drift.sums) + offset * TERMS * slots
    for term in range(due - 1 if noisy else -1, -1, -1):
        counter = (((tick >> 2 * term) * TERMS + term) * OFFSETS + offset) * edge_count
        for slot in range(slots):
            slower = sums[(term + 1) * slots + slot] if term + 1 < TERMS else splat(0.0)
            sums[term * slots + slot] = slower + size * normal(key, counter + edge_numbers(span, slot))
    for slot in range(slots):
        value = rows[OFFSET_ROWS * slot + AT_REST] + rows[OFFSET_ROWS * slot + PER_KELVIN] * warmth
        target[stride * slot] = value + sums[slot] if noisy else value
