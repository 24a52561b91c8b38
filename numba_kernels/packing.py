"""Many arrays in one stretch of memory, so that an optimiser can treat them as one."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from numba_kernels.lanes import aligned_zeros

Shapes = Sequence[tuple[int, ...]]


def views(flat: NDArray[Any], shapes: Shapes) -> tuple[NDArray[Any], ...]:
    """Consecutive stretches of `flat`, in these shapes."""
    starts = [0, *itertools.accumulate(map(math.prod, shapes))]
    return tuple(flat[starts[index] : starts[index + 1]].reshape(shape) for index, shape in enumerate(shapes))


def packed_zeros(shapes: Shapes, dtype: DTypeLike = np.float64) -> tuple[NDArray[Any], ...]:
    """One aligned flat array, followed by its `views`."""
    flat = aligned_zeros(sum(map(math.prod, shapes)), dtype)
    return flat, *views(flat, shapes)
