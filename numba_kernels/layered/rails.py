"""A bound on every stage's output, from the extremes of the chip and of the bundle."""

import numpy as np

from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import maximum, scalars, vectors
from numba_kernels.layered.mesh import FIRST_ROW, LAYER, ROW_LAYER, ROWS, Mesh, layer_of, per_vector, zero_like
from numba_kernels.layered.sweeps import largest
from numba_kernels.layered.terms import FREE, NEUTRAL_FREE, Bundle, Terms

# Columns of `Terms.extremes`: the largest sizes over a block's edges. After each offset comes its drift.
MEAN_GAIN, HALF_MISMATCH, RATE, OFFSET_SUM, _, OFFSET_GAP, _, MULTIPLIER_OFFSET, _, EXTREMES = range(10)


@subroutine
def _spans(mesh: Mesh, bundle: Bundle, layer: int, start: int, nodes: int, sample: int) -> tuple[float, float]:
    """The largest sum and the largest difference of the two sides' voltages at a node, with or without instruction."""
    sums = gaps = zero_like(bundle.free)
    free, each = scalars(layer_of(mesh, bundle.free, layer, sample + 1)[sample]) + start, per_vector(bundle.free)
    for reading in (FREE, NEUTRAL_FREE):
        first = scalars(layer_of(mesh, bundle.departures[reading], layer, sample + 1)[sample]) + start
        second = scalars(layer_of(mesh, bundle.departures[reading + 1], layer, sample + 1)[sample]) + start
        for index in range(nodes // each):
            sums = maximum(sums, abs(2.0 * vectors(free)[index] + vectors(first)[index] + vectors(second)[index]))
            gaps = maximum(gaps, abs(vectors(first)[index] - vectors(second)[index]))
        for node in range(nodes // each * each, nodes):
            sums = maximum(sums, abs(2.0 * free[node] + first[node] + second[node]))
            gaps = maximum(gaps, abs(first[node] - second[node]))
    return largest(sums, bundle.free), largest(gaps, bundle.free)


@inline
def _stays_within(terms: Terms, block: int, sums: float, gaps: float, kelvins: float) -> bool:
    """From the largest sum and difference of an edge's two drops."""
    most = terms.extremes[block]
    together = most[MEAN_GAIN] * sums + most[HALF_MISMATCH] * gaps + most[OFFSET_SUM] + most[OFFSET_SUM + 1] * kelvins
    apart = most[MEAN_GAIN] * gaps + most[HALF_MISMATCH] * sums + most[OFFSET_GAP] + most[OFFSET_GAP + 1] * kelvins
    product = most[RATE] * together * apart + most[MULTIPLIER_OFFSET] + most[MULTIPLIER_OFFSET + 1] * kelvins
    return bool(together + apart <= 2 * terms.amplifier_rail and product <= terms.multiplier_rail)


@subroutine
def is_within_rails(mesh: Mesh, terms: Terms, bundle: Bundle, count: int) -> bool:
    """Whether it is certain that no amplifier or multiplier clips."""
    for block in range(len(mesh.blocks) if terms.amplifier_rail < np.inf else 0):
        about = mesh.blocks[block]
        for sample in range(count if terms.firsts[block] < terms.firsts[block + 1] else 0):
            rows = _spans(mesh, bundle, about[ROW_LAYER], about[FIRST_ROW], about[ROWS], sample)
            columns = _spans(mesh, bundle, about[LAYER], 0, mesh.sizes[about[LAYER]], sample)
            if not _stays_within(terms, block, rows[0] + columns[0], rows[1] + columns[1], abs(bundle.kelvins[sample])):
                return False
    return True
