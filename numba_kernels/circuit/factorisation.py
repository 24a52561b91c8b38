"""Left-looking supernodal factorisation of a nodal matrix, in either layout of a `Pattern`.

The matrix becomes lower·upperᵀ, with the pivots' square roots shared between the two and stored inverted. A symmetric
matrix has one array for both, which makes this Cholesky's method. Nodal matrices are diagonally dominant, so there is
no pivoting. The output block is left unfactorised, as the Schur complement that the outputs see.
"""

from collections.abc import Callable

from numba import types

from numba_kernels.addresses import parcel
from numba_kernels.circuit import lane_panels, row_panels
from numba_kernels.circuit.pattern import (
    FIRST_COLUMN,
    FIRST_ENTRY,
    FIRST_ROW,
    FIRST_UPDATE,
    FIRST_VALUE,
    PATTERN_TYPE,
    Indices,
)
from numba_kernels.circuit.team import FRONTIER, wait_until
from numba_kernels.compilation import inline
from numba_kernels.lanes import LANES, Scalars, VectorsType, prefetch, scalars, vectors

_ENTRIES_AHEAD = 12
VECTORS = VectorsType(types.float64)
pack_factorisation, _unpack = parcel(PATTERN_TYPE, VECTORS, VECTORS, types.int64, VECTORS, VECTORS, VECTORS)


@inline
def panel_shape(panels: Indices, panel: int) -> tuple[int, int, int, int]:
    """First column, width, height and first value."""
    column, row = int(panels[panel, FIRST_COLUMN]), int(panels[panel, FIRST_ROW])
    width, height = panels[panel + 1, FIRST_COLUMN] - column, panels[panel + 1, FIRST_ROW] - row
    return column, width, height, int(panels[panel, FIRST_VALUE])


def build_factorise(in_rows: bool) -> Callable[..., None]:
    arithmetic = row_panels if in_rows else lane_panels
    subtract_product, eliminate_panel = arithmetic.subtract_product, arithmetic.eliminate_panel
    view = scalars if in_rows else vectors

    def factorise(job: int, first_panel: int, stop: int, place: Scalars, signals: Scalars, frontier: int) -> None:
        pattern, diagonal, slopes, sides, lower_values, upper_values, schur = _unpack(job)
        panels, entries, updates, rows = pattern.panels, pattern.entries, pattern.updates, scalars(pattern.rows)
        lower, upper, outputs = view(lower_values), view(upper_values), pattern.unknowns - pattern.interior
        sums, conductances = view(diagonal), view(slopes)
        for panel in range(first_panel, stop):
            column, width, height, start = panel_shape(panels, panel)
            stride, nodes = LANES if in_rows else width, rows + panels[panel, FIRST_ROW]
            for row in range(height):
                place[nodes[row]] = row
            for side in range(sides):
                mine, other = (upper, lower) if side else (lower, upper)
                target = mine + start
                # Assembled only now, so that the panel is in cache for its updates.
                for index in range(height if in_rows else width * height):
                    vectors(target)[index] = 0.0
                for index in range(width):
                    target[index * (stride + 1)] = sums[column + index]
                for entry in range(panels[panel, FIRST_ENTRY], panels[panel + 1, FIRST_ENTRY]):
                    prefetch(conductances + sides * entries[min(entry + _ENTRIES_AHEAD, len(entries) - 1), 1])
                    end = (entries[entry, 2] ^ side) & (sides - 1)
                    mine[entries[entry, 0]] -= conductances[sides * entries[entry, 1] + end]
                for update in range(panels[panel, FIRST_UPDATE], panels[panel + 1, FIRST_UPDATE]):
                    given, depth, first = updates[update, 0], int(updates[update, 1]), int(updates[update, 2])
                    count, columns = updates[update, 3] - first, int(updates[update, 4])
                    upcoming = vectors(other + updates[min(update + 2, len(updates) - 1), 0])
                    for line in range(8):
                        prefetch(upcoming + line)
                    if given >= frontier:
                        frontier = wait_until(signals, FRONTIER, given + 1)
                    subtract_product(
                        target, stride, mine + given, other + given, depth, rows + first, count, columns, place
                    )
            if panel < pattern.interior_panels:
                eliminate_panel(lower + start, upper + start, width, height, sides)
                continue
            corner = schur + (column - pattern.interior) * (outputs + 1)
            for k in range(width):
                for row in range(k, height):
                    corner[k * outputs + row] = upper[start + row * stride + k]
                    corner[row * outputs + k] = lower[start + row * stride + k]

    return factorise
