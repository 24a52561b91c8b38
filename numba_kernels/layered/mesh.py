"""A layered network as matrices, and the currents that its sources feed in.

Layer 0 holds the known nodes: the varying sources, then the constant ones. The outputs are the last layer. A *block*
holds the edges from some rows of nodes to a whole layer of columns. Its rows are either known nodes, which makes it a
*feed*, or the next layer, which makes it a *coupling*. A *plane* has a value for each edge. It goes by blocks, then
by tiles of one strip's columns, then by rows, so that a pass reads it in order.

Samples are solved in *bundles*. A *state* has a matrix for each layer, with a row for each sample of the bundle.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from numba_kernels.compilation import inline, subroutine
from numba_kernels.dense import multiply_add
from numba_kernels.lanes import LANES, Vector, Vectors, lane_sum, maximum, prefetch, scalars, splat, vectors
from numba_kernels.layered.entries import FULL_SAMPLES, STEP, Entries, full_rows
from numba_kernels.layered.strips import STRIP, add, add_scaled, load, repeated, store
from numba_kernels.references import by_reference
from numba_kernels.views import matrix_view

Reals: TypeAlias = NDArray[Any]
Integers = NDArray[np.int64]

# Rows go through a pass in chunks that stay in the first-level cache.
CHUNK = 16
# Columns of `Mesh.blocks`. CHIP is where a block starts in `Mesh.gains`, or −1 if its devices are all alike.
ROW_LAYER, FIRST_ROW, ROWS, LAYER, START, CHIP, STORED, BLOCK_FIELDS = range(8)
# Rows of `Mesh.diodes`. A diode conducts where POLARITY·(voltage − REFERENCE) is positive. That is exponential up to
# the KNEE, and goes on from KNEE_CURRENT with a slope of CONDUCTANCE.
POLARITY, REFERENCE, KNEE, KNEE_CURRENT, CONDUCTANCE, SATURATION, THERMAL, DIODE_ROWS = range(8)


@by_reference
class Mesh(NamedTuple):
    bundle: int
    sizes: Integers
    starts: Integers
    """Where each layer starts among the nodes, and their total. Layers are padded to whole strips."""
    blocks: Integers
    reaches: Integers
    """The first row that has an edge, and the row after the last, in whole chunks. Shape (blocks, tiles, 2)."""
    overdrives: Reals
    """A plane: V of gate above the threshold, and 0 where there is no edge. A gate that learns is never at 0."""
    slopes: Reals
    """A/V², for each block."""
    gains: Reals
    """Scales each conductance, shape (twins, entries). One twin serves both when they match."""
    shifts: Reals
    """V, taken off each gate; the same shape."""
    diodes: Reals
    """Shape (twins, DIODE_ROWS, nodes)."""
    exponential: bool
    leak: float
    """S from every node to its diode's REFERENCE, or to ground if it has none."""
    couplings: Reals
    """S, shape (twins, entries). Each coupling starts at its STORED, as a plain matrix."""
    totals: Reals
    """S at each node, shape (twins, nodes)."""
    fed: Reals
    """A state for each twin: A that the known nodes would feed to nodes at 0 V."""
    sums: Reals
    """Scratch for a tile: a strip for each sample and one for the totals. Shape (twins, bundle + 1, columns)."""
    chunk: Reals
    """Scratch: a strip for each row of a chunk."""


@inline
def per_vector(values: Reals) -> int:
    return 8 * LANES // values.itemsize


@inline
def zero_like(values: Reals) -> Vector:
    return splat(values.dtype.type(0))


@inline
def width(mesh: Mesh, layer: int) -> int:
    return int(mesh.starts[layer + 1] - mesh.starts[layer])


def _layer_extent(mesh: Mesh, layer: int, count: int) -> tuple[int, int, int]:
    return mesh.starts[layer] * mesh.bundle, count, width(mesh, layer)


layer_of = matrix_view(_layer_extent)
"""(mesh, state, layer, count): the voltages of the first `count` samples, shape (samples, padded nodes)."""


@inline
def tile_count(mesh: Mesh, block: int) -> int:
    return width(mesh, mesh.blocks[block, LAYER]) // (STRIP * per_vector(mesh.overdrives))


@inline
def place(mesh: Mesh, block: int, tile: int, row: int) -> int:
    """A strip's first vector, counted from the start of its block."""
    return int(STRIP * (tile * mesh.blocks[block, ROWS] + row))


@inline
def fetch_ahead(strip: Vectors) -> None:
    """The same row of the next chunk. A chunk's passes come in bursts, which the processor does not foresee."""
    for index in range(STRIP):
        prefetch(strip + (STRIP * CHUNK + index))


@subroutine
def begin_conducting(mesh: Mesh, count: int) -> None:
    mesh.totals[:] = mesh.leak
    for twin in range(len(mesh.fed)):
        for layer in range(2, len(mesh.sizes)):
            layer_of(mesh, mesh.fed[twin], layer, count)[:] = 0


@inline
def _feed(mesh: Mesh, twin: int, rows: Vectors, gates: Vectors, top: int, height: int, known: Entries) -> None:
    sums, step, in_full = vectors(mesh.sums[twin]), known.form[STEP], known.form[FULL_SAMPLES]
    starts, samples, volts = scalars(known.starts) + top, scalars(known.samples), scalars(known.volts)
    totals, listed = load(sums + STRIP * mesh.bundle), 0
    for row in range(0, height, step):
        strip = load(rows + STRIP * row)
        totals = add(totals, strip)
        fetch_ahead(gates + STRIP * row)
        if step == 2:
            mirrored = load(rows + STRIP * (row + 1))
            totals, strip = add(totals, mirrored), add_scaled(strip, -1, mirrored)
            fetch_ahead(gates + STRIP * (row + 1))
        if in_full:
            store(vectors(mesh.chunk) + STRIP * listed, strip)
            listed += 1
            continue
        for entry in range(starts[row], starts[row + 1]):
            store(sums + samples[entry], add_scaled(load(sums + samples[entry]), volts[entry], strip))
    store(sums + STRIP * mesh.bundle, totals)
    if in_full:
        multiply_add(full_rows(known, known.volts, top, listed).T, mesh.chunk[:listed], mesh.sums[twin, :in_full])


@inline
def _couple(mesh: Mesh, twin: int, rows: Vectors, block: int, tile: int, first: int, stop: int) -> None:
    about, totals = mesh.blocks[block], vectors(mesh.sums[twin, mesh.bundle])
    slope = mesh.slopes[block]
    for row in range(first, stop):
        strip, along = rows + STRIP * (row - first), zero_like(mesh.chunk)
        stored = vectors(mesh.couplings[twin, about[STORED] + row * width(mesh, about[LAYER]) :]) + STRIP * tile
        store(totals, add(load(totals), load(strip)))
        for index in range(STRIP):
            stored[index] = conductance = strip[index] * slope
            along += conductance
        mesh.totals[twin, mesh.starts[about[ROW_LAYER]] + row] += lane_sum(along)


@subroutine
def conduct_chunk(mesh: Mesh, block: int, tile: int, first: int, stop: int, known: Entries, twins: int) -> None:
    """Add rows to the tile's sums. A coupling also stores their conductances."""
    about, offset = mesh.blocks[block], place(mesh, block, tile, first)
    for twin in range(twins):
        rows = overdrives = vectors(mesh.overdrives[about[START] :]) + offset
        if about[CHIP] >= 0:
            gains = vectors(mesh.gains[twin, about[CHIP] :]) + offset
            shifts, rows = vectors(mesh.shifts[twin, about[CHIP] :]) + offset, vectors(mesh.chunk)
            for index in range(STRIP * (stop - first)):
                prefetch(gains + (index + STRIP * CHUNK))
                prefetch(shifts + (index + STRIP * CHUNK))
                rows[index] = gains[index] * maximum(overdrives[index] - shifts[index], 0.0)
        if about[ROW_LAYER]:
            _couple(mesh, twin, rows, block, tile, first, stop)
        else:
            _feed(mesh, twin, rows, overdrives, about[FIRST_ROW] + first, stop - first, known)


@subroutine
def finish_tile(mesh: Mesh, block: int, tile: int, count: int, twins: int) -> None:
    """Move the tile's sums to their nodes, and clear them."""
    layer, each, empty = mesh.blocks[block, LAYER], per_vector(mesh.overdrives), repeated(zero_like(mesh.chunk))
    slope, stride = mesh.slopes[block], width(mesh, layer) // each
    for twin in range(twins):
        sums, fed = vectors(mesh.sums[twin]), vectors(layer_of(mesh, mesh.fed[twin], layer, count)) + STRIP * tile
        totals = vectors(mesh.totals[twin]) + (mesh.starts[layer] // each + STRIP * tile)
        for index in range(STRIP):
            totals[index] += slope * sums[STRIP * mesh.bundle + index]
        store(sums + STRIP * mesh.bundle, empty)
        for sample in range(count if mesh.blocks[block, ROW_LAYER] == 0 else 0):
            for index in range(STRIP):
                fed[sample * stride + index] = slope * sums[STRIP * sample + index]
            store(sums + STRIP * sample, empty)


@subroutine
def conduct(mesh: Mesh, known: Entries, count: int, twins: int) -> None:
    """Find all that the sweeps need for a bundle whose `known` voltages are listed, in the first `twins`."""
    begin_conducting(mesh, count)
    for block in range(len(mesh.blocks)):
        for tile in range(tile_count(mesh, block)):
            for first in range(mesh.reaches[block, tile, 0], mesh.reaches[block, tile, 1], CHUNK):
                conduct_chunk(mesh, block, tile, first, min(first + CHUNK, mesh.blocks[block, ROWS]), known, twins)
            finish_tile(mesh, block, tile, count, twins)
