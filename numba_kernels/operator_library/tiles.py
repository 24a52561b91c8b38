"""One operator, unit(tanh(g·(sW + β·mean(s)V))), and its derivatives, on a tile of states.

A *tile* holds `WIDTH` independent states as a float32 matrix (dimensions, entities × WIDTH). With states in the lanes,
norms and means over entities need no sums across lanes, and any size fills the vectors. Its *scales* are one vector
for each entity, the inverse lengths. Whatever reads a tile next applies them, which saves a pass over it.
"""

from typing import Any, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from numba_kernels.compilation import inline, subroutine
from numba_kernels.dense import multiply_column
from numba_kernels.lanes import LANES, Vector, Vectors, fma, splat, sqrt, vectors
from numba_kernels.vector_maths import tanh

Array: TypeAlias = NDArray[Any]

WIDTH = 2 * LANES
# Keeps a row of zeros from becoming NaN, and is lost in the rounding of any other.
_TINY_SQUARE = 1e-24

# Without its runtime, Numba lets no function return a view. These are pasted into their callers before it checks.
returns_view = numba.njit(inline="always")


@inline
def zeros() -> Vector:
    return splat(np.float32(0))


@returns_view
def shaped(memory: Array, rows: int, entities: int) -> Array:
    """The start of flat `memory` as a tile."""
    return memory[: rows * entities * WIDTH].reshape(rows, entities * WIDTH)


@inline
def extent(tile: Array) -> tuple[int, int]:
    return tile.shape[0], tile.shape[1] // WIDTH


@inline
def sum_entities(tile: Array, scales: Array, factor: float, out: Array) -> None:
    dimensions, entities = extent(tile)
    sums = vectors(out)
    for dimension in range(dimensions):
        sums[dimension] = vectors(tile)[dimension * entities] * (vectors(scales)[0] * factor)
    for entity in range(1, entities):
        column, scale = vectors(tile) + entity, vectors(scales)[entity] * factor
        for dimension in range(dimensions):
            sums[dimension] = fma(column[dimension * entities], scale, sums[dimension])


@inline
def _dot(left: Vectors, right: Vectors, dimensions: int, stride: int) -> Vector:
    total = zeros()
    for dimension in range(dimensions):
        total += left[dimension * stride] * right[dimension * stride]
    return total


@inline
def _inverse_length(squares: Vector) -> Vector:
    return 1.0 / sqrt(squares + _TINY_SQUARE)


@subroutine
def normalise(tile: Array, scales: Array) -> None:
    """Find the scales, and apply them at once."""
    dimensions, entities = extent(tile)
    for entity in range(entities):
        column = vectors(tile) + entity
        vectors(scales)[entity] = scale = _inverse_length(_dot(column, column, dimensions, entities))
        for dimension in range(dimensions):
            column[dimension * entities] *= scale


@subroutine
def back_through_normalise(slope: Array, normalised: Array, scales: Array) -> None:
    """Turn the gradient at the output of `normalise` into the gradient at its input."""
    dimensions, entities = extent(slope)
    for entity in range(entities):
        slopes, directions = vectors(slope) + entity, vectors(normalised) + entity
        along, scale = _dot(slopes, directions, dimensions, entities), vectors(scales)[entity]
        for dimension in range(dimensions):
            at = dimension * entities
            slopes[at] = (slopes[at] - along * directions[at]) * scale


@inline
def activate(matrix: Array, gain: float, scales: Array, mean: Array, shared: Array, out: Array, new: Array) -> None:
    """Finish an operator, given `out` = Wᵀ·states with `scales` yet to apply, `matrix` = Vᵀ and `mean` = gβ·mean(s).

    Leaves the tanh outputs in `out` and their scales in `new`. `shared` is scratch.
    """
    dimensions, entities = extent(out)
    multiply_column(matrix, mean, shared)
    for entity in range(entities):
        column, scale, squares = vectors(out) + entity, vectors(scales)[entity] * gain, zeros()
        for dimension in range(dimensions):
            activity = tanh(fma(column[dimension * entities], scale, vectors(shared)[dimension]))
            column[dimension * entities] = activity
            squares += activity * activity
        vectors(new)[entity] = _inverse_length(squares)


@inline
def squared_error(activity: Array, scales: Array, target: Array) -> Vector:
    dimensions, entities = extent(activity)
    total = zeros()
    for entity in range(entities):
        column, wanted, squares = vectors(activity) + entity, vectors(target) + entity, zeros()
        for dimension in range(dimensions):
            error = column[dimension * entities] * vectors(scales)[entity] - wanted[dimension * entities]
            squares += error * error
        total += squares
    return total


@inline
def back_to_drive(activity: Array, scales: Array, target: Array, factor: float, slope: Array) -> None:
    """`factor` times the gradient of half the squared error with respect to the argument of tanh."""
    dimensions, entities = extent(slope)
    for entity in range(entities):
        column, wanted, scale = vectors(activity) + entity, vectors(target) + entity, vectors(scales)[entity]
        # The prediction has unit length, so only the part of the target across it pulls.
        along = _dot(column, wanted, dimensions, entities) * scale * scale
        for dimension in range(dimensions):
            at = dimension * entities
            value = column[at]
            vectors(slope)[at + entity] = (along * value - wanted[at]) * (1.0 - value * value) * (scale * factor)
