"""Random splits of a data set's rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def stratified_split(
    strata: NDArray[Any], held_out: Sequence[float], random: np.random.Generator
) -> list[NDArray[np.intp]]:
    """Sorted row numbers: the training rows, then one part for each share in `held_out`.

    Every part takes its rounded share of each stratum and at least one row, as long as one is left for training.

    Args:
        strata: Each row's class, shape (rows,).
        held_out: Shares between 0 and 1.
        random: Draws the rows.
    """
    parts = np.zeros(len(strata), int)
    for stratum in np.unique(strata):
        spare = random.permutation(np.flatnonzero(strata == stratum))
        sizes = [max(1, round(share * len(spare))) for share in held_out]
        numbers = np.repeat(np.arange(1, len(sizes) + 1), sizes)[: len(spare) - 1]
        parts[spare[: len(numbers)]] = numbers
    return [np.flatnonzero(parts == number) for number in range(len(held_out) + 1)]


def fill_values(training: NDArray[np.float64]) -> NDArray[np.float64]:
    """What stands in for NaN in each column of the `training` rows, shape (rows, columns): its median, or else 0."""
    return np.nanmedian(np.where(np.isnan(training).all(axis=0), 0, training), axis=0)
