"""A rule that is linear in its readings, as a sum over a bundle.

Within the rails a reading is a polynomial in the edge's drops. So an edge's move is a sum of *terms*: a coefficient of
the edge, times a *moment*, which is a weighted sum over samples and readings of one power of the drop. A moment is a
value for the row, plus one for the column, plus, for the square, a product of matrices.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.drift import OFFSETS, TERMS, TICK
from numba_kernels.compilation import inline
from numba_kernels.lanes import Vectors, splat, vectors
from numba_kernels.layered.entries import Entries
from numba_kernels.layered.mesh import Integers, Reals
from numba_kernels.noise import random_bits
from numba_kernels.references import by_reference

Floats = NDArray[np.float64]

# The free and the clamped side with the instruction on, then with it off. Then the first two without read noise.
FREE, CLAMPED, NEUTRAL_FREE, NEUTRAL_CLAMPED, EXACT_FREE, EXACT_CLAMPED, SEEN = range(7)
READINGS = EXACT_FREE
# Columns of `Terms.table`: the powers of the drop and of the temperature, and where the coefficients start.
# For 1/f noise they go on: its OFFSET and its SPEED, as `drift` counts them, and which of its values within a
# bundle this TURN is. Other terms have a SPEED of −1.
POWER, KELVIN_POWER, PLANE, OFFSET, SPEED, TURN, TERM_FIELDS = range(7)
# In place of a plane: the weights say it all; or each edge draws a normal value.
UNIFORM, RANDOM = -1, -2
POOL = 2**18
LOWEST, HIGHEST, THRESHOLD = range(3)
MOVES, MOMENT, PRODUCTS, CHUNKS = range(4)


@by_reference
class Bundle(NamedTuple):
    """What the edges see of a bundle."""

    free: Reals
    """The free copy's state."""
    departures: Reals
    """From that, of each thing that is `SEEN`. Differences keep their digits this way."""
    noisy: bool
    durations: Floats
    """Seconds, for each sample."""
    kelvins: Floats
    windows: Integers


@by_reference
class Terms(NamedTuple):
    firsts: Integers
    """Each block's first term, and their total. A block with none has fixed gates."""
    table: Integers
    weights: Floats
    """Of each reading, shape (terms, READINGS)."""
    coefficients: Reals
    pool: Reals
    """`POOL` normal values, and then their first chunk again."""
    key: int
    extremes: Floats
    """For `rails`."""
    amplifier_rail: float
    multiplier_rail: float
    gate_limits: Floats
    """V for each block: its LOWEST and HIGHEST overdrive, and its THRESHOLD."""
    pending: Reals
    """A plane of moves that wait for the end of their batch."""
    rows: Reals
    """Scratch: each term's value for each row of a block."""
    columns: Reals
    """Scratch: each term's value for each column of a tile."""
    factors: Reals
    """Scratch: a tile's right factors, shape (terms, 1 + READINGS, bundle, columns)."""
    chunks: Reals
    """Scratch: a chunk's moves, one moment and its products, shape (CHUNKS, CHUNK, columns)."""
    unknown_rows: Entries


@inline
def _period(terms: Terms, bundle: Bundle, term: int, sample: int) -> int:
    """Counts how often the term's noise has been drawn anew."""
    speed, window = terms.table[term, SPEED], bundle.windows[sample]
    return int(window if speed < 0 else (max(window, 0) // TICK) >> 2 * speed)


@inline
def occurs(terms: Terms, bundle: Bundle, term: int, count: int) -> bool:
    turn = terms.table[term, TURN]
    return bool(turn == 0 or turn <= _period(terms, bundle, term, max(count - 1, 0)) - _period(terms, bundle, term, 0))


@inline
def draws(terms: Terms, bundle: Bundle, term: int, chunk: int) -> Vectors:
    """Normal values for the chunk at this place: a stretch of the pool, since new ones would take most of the time."""
    about = terms.table[term]
    drawing = ((_period(terms, bundle, term, 0) + about[TURN]) * (TERMS + 1) + about[SPEED] + 1) * OFFSETS + about[
        OFFSET
    ]
    return vectors(terms.pool[random_bits(splat(terms.key), (drawing << 28) + chunk)[0] & (POOL - 1) :])


@inline
def weight_of(terms: Terms, bundle: Bundle, term: int, sample: int) -> float:
    weight = bundle.durations[sample]
    if terms.table[term, SPEED] >= 0:
        weight *= _period(terms, bundle, term, sample) - _period(terms, bundle, term, 0) == terms.table[term, TURN]
    for _ in range(terms.table[term, KELVIN_POWER]):
        weight *= bundle.kelvins[sample]
    return float(weight)
