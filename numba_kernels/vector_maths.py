"""exp, log and tanh of float64 or float32 vectors, inlined into kernels.

Each is right to a few units in the last place, and treats NaN, infinities and subnormal numbers as NumPy does.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from numba_kernels.compilation import inline
from numba_kernels.lanes import Vector, fma, maximum, minimum, reinterpret, where

# The high part has so few bits that its product with any exponent is exact, in either precision.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058277e-4


@inline
def polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    """Evaluate an even number of coefficients, highest power first, as two interleaved chains for half the latency."""
    square = x * x
    odd, even = fma(square, coefficients[0], coefficients[2]), fma(square, coefficients[1], coefficients[3])
    for index in range(4, len(coefficients), 2):
        odd, even = fma(odd, square, coefficients[index]), fma(even, square, coefficients[index + 1])
    return fma(odd, x, even)


@inline
def _quartic(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    """With a constant term of 1."""
    return fma(fma(fma(fma(x, coefficients[0], coefficients[1]), x, coefficients[2]), x, coefficients[3]), x, 1.0)


def _rational_tanh(x: Vector) -> Vector:
    """For float32, in two thirds of the time of the route through exp: x·P(x²)/Q(x²), a minimax fit on 0…8.5."""
    # The first float32 at which the quotient reaches 1, so that it saturates exactly and never overshoots.
    x = minimum(maximum(x, -8.113227), 8.113227)
    numerator = _quartic(x * x, (1.4333027e-08, 2.1299387e-05, 0.0035370786, 0.1341586))
    return x * numerator / _quartic(x * x, (8.1718895e-07, 0.00033537726, 0.026034491, 0.46749187))


def _in_precision(bits: int) -> dict[str, Callable[[Vector], Vector]]:
    limits = np.finfo(f"float{bits}")
    fraction_bits, bias, smallest = limits.nmant, limits.maxexp - 1, float(limits.smallest_normal)
    exp_series = tuple(1 / math.factorial(power) for power in range(13 if bits == 64 else 7, 1, -1))
    atanh_series = tuple(2 / power for power in range(21 if bits == 64 else 9, 1, -2))
    # Adding this rounds to a whole number and leaves that number in the low bits.
    rounder = 1.5 * 2.0**fraction_bits
    rounder_bits, root_half_bits = np.array([rounder, 0.5**0.5], limits.dtype).view(f"int{bits}").tolist()
    exp_limit = (bias + fraction_bits + 2) * math.log(2)

    @inline
    def split(x: Vector) -> tuple[Vector, Vector]:
        """exp(x) as 2ⁿ·(1 + excess), with n in the low bits of the first result."""
        rounded = fma(x, 1 / math.log(2), rounder)
        whole = rounded - rounder
        rest = fma(whole, -_LN2_LOW, fma(whole, -_LN2_HIGH, x))
        return reinterpret(rounded), fma(rest * rest, polynomial(rest, exp_series), rest)

    @inline
    def power_of_two(exponent: Vector) -> Vector:
        return reinterpret((exponent + bias) << fraction_bits)

    def exp(x: Vector) -> Vector:
        exponent, excess = split(minimum(maximum(x, -exp_limit), exp_limit))
        # Two factors, since 2ⁿ itself may lie outside the normal range.
        half = exponent >> 1
        scale = power_of_two(half)
        return fma(excess, scale, scale) * power_of_two(exponent - half)

    def tanh(x: Vector) -> Vector:
        exponent, excess = split(minimum(maximum(x + x, -40.0), 40.0))
        scale = power_of_two(exponent)
        exp_minus_one = fma(excess, scale, scale - 1.0)
        return exp_minus_one / (exp_minus_one + 2.0)

    def log(x: Vector) -> Vector:
        subnormal = x < smallest
        pattern = reinterpret(where(subnormal, x * 2.0**fraction_bits, x))
        biased = (pattern - root_half_bits + (bias << fraction_bits)) >> fraction_bits
        excess = reinterpret(pattern - ((biased - bias) << fraction_bits)) - 1.0
        exponent = reinterpret(biased + rounder_bits) - where(subnormal, rounder + bias + fraction_bits, rounder + bias)
        ratio = excess / (excess + 2.0)
        square = ratio * ratio
        near_one = fma(ratio, fma(square, polynomial(square, atanh_series), -excess), excess)
        result = fma(exponent, _LN2_HIGH, fma(exponent, _LN2_LOW, near_one))
        return where(x > 0.0, where(x < math.inf, result, x), where(x == 0.0, -math.inf, math.nan))

    return {"exp": exp, "log": log, "tanh": tanh if bits == 64 else _rational_tanh}


_BY_PRECISION = {bits: _in_precision(bits) for bits in (32, 64)}


def _for_either_precision(name: str) -> Callable[[Vector], Vector]:
    def function(x: Vector) -> Vector:
        raise TypeError(f"{name} works on vectors inside a kernel; use numpy.{name} in Python")

    def choose(x: Vector) -> Any:
        return _BY_PRECISION[x.dtype.bitwidth][name]

    return inline(function, choose)


exp = _for_either_precision("exp")
log = _for_either_precision("log")
tanh = _for_either_precision("tanh")
