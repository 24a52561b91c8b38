"""One pass over the gates, which sums a bundle's `terms`, moves the gates and conducts for the next bundle."""

import numpy as np

from numba_kernels.compilation import inline, subroutine
from numba_kernels.dense import multiply, multiply_add
from numba_kernels.lanes import Vector, Vectors, fma, maximum, minimum, prefetch, scalars, splat, vectors, where
from numba_kernels.layered.entries import FULL_SAMPLES, STEP, Entries, full_rows, list_entries
from numba_kernels.layered.mesh import (
    CHUNK,
    FIRST_ROW,
    LAYER,
    ROW_LAYER,
    ROWS,
    START,
    Mesh,
    Reals,
    begin_conducting,
    conduct_chunk,
    fetch_ahead,
    finish_tile,
    layer_of,
    per_vector,
    place,
    tile_count,
    width,
    zero_like,
)
from numba_kernels.layered.strips import STRIP, add, add_scaled, load, repeated, store
from numba_kernels.layered.terms import (
    HIGHEST,
    LOWEST,
    MOMENT,
    MOVES,
    PLANE,
    POWER,
    PRODUCTS,
    RANDOM,
    READINGS,
    SPEED,
    THRESHOLD,
    UNIFORM,
    Bundle,
    Terms,
    draws,
    occurs,
    weight_of,
)


@inline
def _weighted(terms: Terms, bundle: Bundle, term: int, index: int, departs: bool) -> tuple[Vector, Vector]:
    """One vector of the state, and its square, each summed over the readings with their weights."""
    free, weights = vectors(bundle.free)[index], terms.weights[term]
    first = free * (weights[0] + weights[1] + weights[2] + weights[3])
    second = first * free
    for reading in range(READINGS if departs else 0):
        if weights[reading] != 0:
            departure = vectors(bundle.departures[reading])[index]
            first += weights[reading] * departure
            second += weights[reading] * departure * (free + free + departure)
    return first, second


@inline
def _rows_depart(mesh: Mesh, bundle: Bundle, block: int) -> bool:
    return bool(bundle.noisy or mesh.blocks[block, ROW_LAYER] > 0)


@subroutine
def _find_rows(mesh: Mesh, terms: Terms, bundle: Bundle, block: int, term: int, count: int, rows: Vectors) -> None:
    about, each, departs = mesh.blocks[block], per_vector(bundle.free), _rows_depart(mesh, bundle, block)
    start, stride = mesh.starts[about[ROW_LAYER]] * mesh.bundle // each, width(mesh, about[ROW_LAYER]) // each
    power, needed = (
        terms.table[term, POWER],
        range(about[FIRST_ROW] // each, -(-(about[FIRST_ROW] + about[ROWS]) // each)),
    )
    for index in needed:
        rows[index] = 0.0
    for sample in range(count if power and (departs or terms.weights[term].sum() != 0) else 0):
        weight = weight_of(terms, bundle, term, sample)
        for index in needed if weight else range(0):
            first, second = _weighted(terms, bundle, term, start + sample * stride + index, departs)
            rows[index] += weight * (first if power == 1 else second)


@subroutine
def _find_columns(mesh: Mesh, terms: Terms, bundle: Bundle, block: int, tile: int, term: int, count: int) -> None:
    layer, each, slot = mesh.blocks[block, LAYER], per_vector(bundle.free), term - terms.firsts[block]
    start, stride = mesh.starts[layer] * mesh.bundle // each + STRIP * tile, width(mesh, layer) // each
    power, columns, total = terms.table[term, POWER], vectors(terms.columns[slot]), 0.0
    if power == 0:
        is_fresh = terms.table[term, PLANE] == RANDOM and terms.table[term, SPEED] < 0
        for sample in range(count):
            weight = weight_of(terms, bundle, term, sample)
            total += weight * weight if is_fresh else weight
        total = terms.weights[term].sum() * (np.sqrt(total) if is_fresh else total)
    store(columns, repeated(zero_like(bundle.free) + total))
    for sample in range(count if power else 0):
        weight, first_index = weight_of(terms, bundle, term, sample), start + sample * stride
        if power == 1 and weight == 0:
            continue
        for index in range(STRIP):
            first, second = _weighted(terms, bundle, term, first_index + index, True)
            columns[index] += weight * (-first if power == 1 else second)
            vectors(terms.factors[slot, 0, sample])[index] = -2 * weight * first
        for reading in range(READINGS if power == 2 and _rows_depart(mesh, bundle, block) else 0):
            scale, factors = (
                -2 * weight * terms.weights[term, reading],
                vectors(terms.factors[slot, 1 + reading, sample]),
            )
            free, departure = vectors(bundle.free) + first_index, vectors(bundle.departures[reading]) + first_index
            for index in range(STRIP if terms.weights[term, reading] != 0 else 0):
                factors[index] = scale * (free[index] + departure[index])


@inline
def _square_moment(terms: Terms, slot: int, rows: Entries, top: int, moment: Reals) -> None:
    """With the rows' own voltages, but not yet their departures."""
    starts, samples, volts = scalars(rows.starts) + top, scalars(rows.samples), scalars(rows.volts)
    factors, in_full, step = terms.factors[slot, 0], rows.form[FULL_SAMPLES], rows.form[STEP]
    if in_full:
        listed = (len(moment) + step - 1) >> (step - 1)
        multiply(full_rows(rows, rows.volts, top, listed), factors[:in_full], terms.chunks[PRODUCTS, :listed])
    columns, along = load(vectors(terms.columns[slot])), scalars(terms.rows[slot]) + top
    for row in range(0, len(moment), step):
        products = repeated(zero_like(moment))
        if in_full:
            products = load(vectors(terms.chunks[PRODUCTS]) + STRIP * (row >> (step - 1)))
        for entry in range(starts[row], starts[row] if in_full else starts[row + 1]):
            products = add_scaled(products, volts[entry], load(vectors(factors) + samples[entry]))
        store(vectors(moment) + STRIP * row, add(add(columns, repeated(splat(along[row]))), products))
        if step == 2:
            mirrored = add_scaled(add(columns, repeated(splat(along[row + 1]))), -1, products)
            store(vectors(moment) + STRIP * (row + 1), mirrored)


@subroutine
def _sum_chunk(
    mesh: Mesh, terms: Terms, bundle: Bundle, block: int, tile: int, first: int, stop: int, rows: Entries, count: int
) -> None:
    about, moves, height = mesh.blocks[block], vectors(terms.chunks[MOVES]), stop - first
    offset, top = place(mesh, block, tile, first), about[FIRST_ROW] + first
    for slot in range(terms.firsts[block + 1] - terms.firsts[block]):
        term = terms.firsts[block] + slot
        plane = terms.table[term, PLANE]
        coefficients = vectors(terms.coefficients[max(plane, 0) :]) + offset
        if plane == RANDOM:
            if not occurs(terms, bundle, term, count):
                continue
            coefficients = draws(terms, bundle, term, about[START] + offset)
        if terms.table[term, POWER] < 2:
            columns, along = vectors(terms.columns[slot]), scalars(terms.rows[slot]) + top
            for row in range(height):
                fetch_ahead(coefficients + STRIP * row)
                for column in range(STRIP):
                    index, value = STRIP * row + column, columns[column] + along[row]
                    value = value if plane == UNIFORM else coefficients[index] * value
                    moves[index] = moves[index] + value if slot else value
            continue
        moment = terms.chunks[MOVES if slot == 0 and plane == UNIFORM else MOMENT, :height]
        _square_moment(terms, slot, rows, top, moment)
        for reading in range(READINGS if _rows_depart(mesh, bundle, block) else 0):
            if terms.weights[term, reading] != 0:
                departures = layer_of(mesh, bundle.departures[reading], about[ROW_LAYER], count)
                multiply_add(departures[:, top : top + height].T, terms.factors[slot, 1 + reading, :count], moment)
        for index in range(STRIP * height if slot or plane != UNIFORM else 0):
            prefetch(coefficients + (index + STRIP * CHUNK))
            value = vectors(moment)[index] if plane == UNIFORM else coefficients[index] * vectors(moment)[index]
            moves[index] = moves[index] + value if slot else value


@inline
def _moved(gate: Vector, move: Vector, lowest: Vector, highest: Vector) -> Vector:
    return where(gate == 0.0, gate, minimum(maximum(gate + move, lowest), highest))


@inline
def _apply_chunk(mesh: Mesh, terms: Terms, block: int, offset: int, height: int, ending: tuple[float, ...]) -> None:
    start, moves, (ends, waiting, kept, stretch) = mesh.blocks[block, START], vectors(terms.chunks[MOVES]), ending
    gates, pending = vectors(mesh.overdrives[start:]) + offset, vectors(terms.pending[start:]) + offset
    for index in range(STRIP * height if waiting else 0):
        moves[index] += pending[index]
    for index in range(STRIP * height if waiting or not ends else 0):
        pending[index] = 0.0 * moves[index] if ends else moves[index]
    zero, limits = zero_like(mesh.overdrives), terms.gate_limits[block]
    # The leak joins the move before either meets the gate, whose last digit may be larger than both.
    lowest, highest, leak, scale = zero + limits[LOWEST], zero + limits[HIGHEST], zero + (kept - 1), zero + stretch
    if kept == 1 and stretch == 1:
        for index in range(STRIP * height if ends else 0):
            gates[index] = _moved(gates[index], moves[index], lowest, highest)
        return
    threshold = zero + limits[THRESHOLD]
    for index in range(STRIP * height if ends else 0):
        move = fma(gates[index] + threshold, leak, moves[index] * scale)
        gates[index] = _moved(gates[index], move, lowest, highest)


@subroutine
def move_and_conduct(
    mesh: Mesh,
    terms: Terms,
    bundle: Bundle,
    count: int,
    known: Entries,
    ending: tuple[float, ...],
    coming: Entries,
    coming_count: int,
) -> None:
    """Gather the moves of `count` samples and `conduct` for the coming ones, in a single pass over the gates.

    `ending` says whether the batch ends here, whether earlier moves are pending, the share of each gate that does not
    leak, and what multiplies the moves.
    """
    begin_conducting(mesh, coming_count)
    for block in range(len(mesh.blocks)):
        about, own = mesh.blocks[block], range(terms.firsts[block], terms.firsts[block + 1])
        if about[ROW_LAYER]:
            list_entries(layer_of(mesh, bundle.free, about[ROW_LAYER], count), about[ROWS], terms.unknown_rows)
        rows = terms.unknown_rows if about[ROW_LAYER] else known
        for term in own:
            if occurs(terms, bundle, term, count):
                _find_rows(mesh, terms, bundle, block, term, count, vectors(terms.rows[term - terms.firsts[block]]))
        for tile in range(tile_count(mesh, block)):
            for term in own:
                if occurs(terms, bundle, term, count):
                    _find_columns(mesh, terms, bundle, block, tile, term, count)
            for first in range(mesh.reaches[block, tile, 0], mesh.reaches[block, tile, 1], CHUNK):
                stop = min(first + CHUNK, about[ROWS])
                if len(own):
                    _sum_chunk(mesh, terms, bundle, block, tile, first, stop, rows, count)
                    _apply_chunk(mesh, terms, block, place(mesh, block, tile, first), stop - first, ending)
                conduct_chunk(mesh, block, tile, first, stop, coming, len(mesh.totals))
            finish_tile(mesh, block, tile, coming_count, len(mesh.totals))


@subroutine
def round_as_saved(mesh: Mesh, terms: Terms) -> None:
    """Keep only the digits that a gate has room for, so that a run which is resumed here has the same numbers."""
    for block in range(len(terms.gate_limits)):
        threshold, overdrives = (
            terms.gate_limits[block, THRESHOLD],
            scalars(mesh.overdrives[mesh.blocks[block, START] :]),
        )
        for index in range(mesh.blocks[block, ROWS] * width(mesh, mesh.blocks[block, LAYER])):
            overdrives[index] = (overdrives[index] + threshold) - threshold
