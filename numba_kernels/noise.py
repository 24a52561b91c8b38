"""Counter-based random numbers in lanes.

A value depends only on its lane's key (any random int64) and a counter, so a run's noise is the same in any lane,
on any thread and after a resume.
"""

import math

from numba_kernels.compilation import inline
from numba_kernels.lanes import Vector, reinterpret, sqrt
from numba_kernels.vector_maths import log

# The constants of SplitMix64 (Steele, Lea and Flood, 2014), as signed integers.
_STEP, _FIRST, _SECOND = (value - 2**64 for value in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))
_BITS_OF_ONE = 0x3FF << 52
_SINE_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(10)))


@inline
def random_bits(keys: Vector, counter: int) -> Vector:
    bits = keys + counter * _STEP
    bits = (bits ^ (bits >> 30)) * _FIRST
    bits = (bits ^ (bits >> 27)) * _SECOND
    return bits ^ (bits >> 31)


@inline
def _fraction(bits: Vector) -> Vector:
    """The top 32 bits as a number strictly between 0 and 1."""
    return reinterpret((bits >> 32 << 20) | _BITS_OF_ONE) - (1 - 2.0**-33)


@inline
def uniform(keys: Vector, counter: int) -> Vector:
    return _fraction(random_bits(keys, counter))


@inline
def normal(keys: Vector, counter: int) -> Vector:
    """A standard normal value by Box and Muller's method. The tails end at 6.8."""
    bits = random_bits(keys, counter)
    angle = math.pi * (_fraction(bits << 32) - 0.5)
    square = angle * angle
    series = 0.0 * angle
    for coefficient in _SINE_SERIES:
        series = series * square + coefficient
    return sqrt(-2.0 * log(_fraction(bits))) * angle * series
