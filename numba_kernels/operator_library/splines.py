"""Cubic B-splines with even knots on [−1, 1]."""

from numba_kernels.compilation import kernel
from numba_kernels.operator_library.tiles import Array


@kernel
def fill_basis(values: Array, basis: Array) -> None:
    """Write the four splines that are not zero at each of `values` into its row of `basis`, which holds zeros."""
    intervals = basis.shape[1] - 3
    for row, value in enumerate(values):
        place = (value + 1) * intervals / 2
        first = max(0, min(int(place), intervals - 1))
        past = place - first
        ahead = 1 - past
        basis[row, first] = ahead**3 / 6
        basis[row, first + 1] = 2 / 3 - past**2 * (1 - past / 2)
        basis[row, first + 2] = 2 / 3 - ahead**2 * (1 - ahead / 2)
        basis[row, first + 3] = past**3 / 6
