"""The derivative of a binary reply's log probability, on vectors."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx

from numba_kernels.compilation import inline
from numba_kernels.lanes import Vector, where
from numba_kernels.vector_maths import exp, polynomial

_PIVOT = 5.0


def _flattened_tail(position: Any) -> Any:
    """(1 + x)·Φ(−x)/φ(x), which stays near one, with x from 0 to infinity mapped onto positions from −1 to 1."""
    x = _PIVOT * (1 + position) / (1 - position)
    return (1 + x) * np.sqrt(np.pi / 2) * erfcx(x / np.sqrt(2))


_TAIL_SERIES = tuple(chebyshev.cheb2poly(chebyshev.chebinterpolate(_flattened_tail, 19))[::-1].tolist())


@inline
def log_normal_cdf_slope(x: Vector) -> Vector:
    """φ(x)/Φ(x), to 13 digits however far into either tail."""
    size = abs(x)
    tail = polynomial((size - _PIVOT) / (size + _PIVOT), _TAIL_SERIES) / (1.0 + size)
    density = exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))
    return where(x < 0.0, 1.0, density) / where(x < 0.0, tail, 1.0 - density * tail)
