"""One layer's voltages, listed node by node without those that are zero or that mirror their neighbour."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.compilation import subroutine
from numba_kernels.lanes import scalars
from numba_kernels.layered.strips import STRIP
from numba_kernels.references import by_reference
from numba_kernels.views import matrix_view

# Entries of `Entries.form`. A STEP of 2 says that each odd node has the negative of the voltage before it, and is left
# out. FULL_SAMPLES is the number of samples if zeros are listed too, which makes the voltages a matrix, and else 0.
STEP, FULL_SAMPLES, FORM = range(3)
# A product of matrices is the faster from so many samples, once this share of the voltages is not zero.
_FEWEST_FULL, _LEAST_FULL = 4, 0.35


@by_reference
class Entries(NamedTuple):
    starts: NDArray[np.uint32]
    samples: NDArray[np.uint32]
    """Each as the place of its strip."""
    volts: NDArray[Any]
    may_pair: bool
    """Whether every block's rows are whole pairs of nodes."""
    form: NDArray[np.int64]


def _full_extent(entries: Entries, node: int, rows: int) -> tuple[Any, ...]:
    return np.int64(entries.starts[node]), rows, entries.form[FULL_SAMPLES]


full_rows = matrix_view(_full_extent)
"""(entries, entries.volts, node, rows): so many listed nodes from `node` on, shape (rows, samples)."""


@subroutine
def list_entries(volts: NDArray[Any], nodes: int, entries: Entries) -> None:
    """`volts` has shape (samples, padded nodes)."""
    starts, samples, values = scalars(entries.starts), scalars(entries.samples), scalars(entries.volts)
    given, stride, unlike, used = scalars(volts), volts.shape[1], not entries.may_pair, 0
    for sample in range(len(volts)):
        row = given + sample * stride
        for pair in range(nodes // 2):
            unlike |= row[2 * pair] + row[2 * pair + 1] != 0
            used += row[2 * pair] != 0
    is_full = len(volts) >= _FEWEST_FULL and used >= _LEAST_FULL * len(volts) * (nodes // 2)
    step, count = 1 if unlike else 2, 0
    entries.form[STEP], entries.form[FULL_SAMPLES] = step, len(volts) * is_full
    for node in range(0, nodes, step):
        starts[node] = count
        for sample in range(len(volts)):
            # Every value is written and only some are kept, since a branch here could not be foreseen.
            value = given[sample * stride + node]
            samples[count], values[count] = STRIP * sample, value
            count += is_full or value != 0
        starts[node + 1] = count
