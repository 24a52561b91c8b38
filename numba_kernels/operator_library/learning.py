"""One-step losses of every slot, and their gradients under an assignment of episodes to slots.

`matrices` is (slots, 2, d, d) and `encoders` is (heads, d, observed dimensions), both transposed from the model's
notation. With no heads, observations are the states. Unfilled lanes hold zeros, which every operator maps to zeros,
so they add nothing to a loss or a gradient.
"""

from numba_kernels.compilation import inline, kernel, subroutine
from numba_kernels.dense import multiply, multiply_add_transposed
from numba_kernels.lanes import lane_sum, vectors
from numba_kernels.operator_library import transitions as rows
from numba_kernels.operator_library.tiles import (
    WIDTH,
    Array,
    activate,
    back_through_normalise,
    back_to_drive,
    extent,
    normalise,
    returns_view,
    shaped,
    squared_error,
    sum_entities,
)
from numba_kernels.operator_library.transitions import Transitions


@returns_view
def _observed(data: Transitions, episode: int, tile: int, side: int) -> Array:
    offset, entities = data.layout[episode, 0], data.layout[episode, 1]
    start = offset + (2 * tile + side) * data.dimensions * entities * WIDTH
    return shaped(data.memory[start:], data.dimensions, entities)


@returns_view
def _states(data: Transitions, encoders: Array, head: int, episode: int, tile: int, side: int) -> Array:
    """The tile before (side 0) or after (side 1), as one head sees it."""
    observed = _observed(data, episode, tile, side)
    if len(encoders) == 0:
        return observed
    encoded = shaped(data.scratch[rows.ENCODED + side], encoders.shape[1], data.layout[episode, 1])
    multiply(encoders[head], observed, encoded)
    normalise(encoded, data.scratch[rows.ENCODED_SCALES + side])
    return encoded


@kernel
def slot_losses(
    data: Transitions, batch: Array, encoders: Array, matrices: Array, gain: float, coupling: float, losses: Array
) -> None:
    """Fill `losses` (batch, heads or 1, slots) with each episode's mean squared error."""
    dimensions, scratch = matrices.shape[2], data.scratch
    ones, scales = scratch[rows.ONES], scratch[rows.SCALES]
    mean, shared = shaped(scratch[rows.MEAN], dimensions, 1), shaped(scratch[rows.SHARED], dimensions, 1)
    losses.fill(0)
    for row, episode in enumerate(batch):
        entities, steps = data.layout[episode, 1], data.layout[episode, 2]
        activity, weight = shaped(scratch[rows.ACTIVITY], dimensions, entities), 1 / (steps * entities * dimensions)
        for tile in range(-(-steps // WIDTH)):
            for head in range(losses.shape[1]):
                before = _states(data, encoders, head, episode, tile, 0)
                after = _states(data, encoders, head, episode, tile, 1)
                sum_entities(before, ones, gain * coupling / entities, mean)
                for slot in range(len(matrices)):
                    multiply(matrices[slot, 0], before, activity)
                    activate(matrices[slot, 1], gain, ones, mean, shared, activity, scales)
                    losses[row, head, slot] += weight * lane_sum(squared_error(activity, scales, after))


@inline
def _back_to_target(activity: Array, scales: Array, weight: float, out: Array) -> None:
    """The gradient at the target, less a part along the target that its normalisation would remove."""
    dimensions, entities = extent(out)
    for entity in range(entities):
        for at in range(entity, dimensions * entities, entities):
            vectors(out)[at] = vectors(activity)[at] * vectors(scales)[entity] * -weight


@inline
def _add_to_entities(tile: Array, column: Array, factor: float) -> None:
    dimensions, entities = extent(tile)
    for dimension in range(dimensions):
        for entity in range(entities):
            vectors(tile)[dimension * entities + entity] += vectors(column)[dimension] * factor


@subroutine
def _add_encoder_gradient(
    data: Transitions, episode: int, tile: int, side: int, encoded: Array, slope: Array, gradient: Array
) -> None:
    back_through_normalise(slope, encoded, data.scratch[rows.ENCODED_SCALES + side])
    multiply_add_transposed(slope, _observed(data, episode, tile, side), gradient)


@kernel
def gradients(
    data: Transitions,
    batch: Array,
    heads: Array,
    slots: Array,
    encoders: Array,
    matrices: Array,
    gain: float,
    coupling: float,
    encoder_gradient: Array,
    matrix_gradient: Array,
) -> None:
    """The gradients of the batch's mean loss, with episode `batch[i]` under `heads[i]` and `slots[i]`."""
    dimensions, scratch = matrices.shape[2], data.scratch
    ones, scales = scratch[rows.ONES], scratch[rows.SCALES]
    mean, shared = shaped(scratch[rows.MEAN], dimensions, 1), shaped(scratch[rows.SHARED], dimensions, 1)
    mean_slope = shaped(scratch[rows.MEAN_SLOPE], dimensions, 1)
    encoder_gradient.fill(0)
    matrix_gradient.fill(0)
    for row, episode in enumerate(batch):
        head, slot, entities, steps = heads[row], slots[row], data.layout[episode, 1], data.layout[episode, 2]
        activity = shaped(scratch[rows.ACTIVITY], dimensions, entities)
        slope = shaped(scratch[rows.SLOPE], dimensions, entities)
        weight = 2 / (len(batch) * steps * entities * dimensions)
        for tile in range(-(-steps // WIDTH)):
            before = _states(data, encoders, head, episode, tile, 0)
            after = _states(data, encoders, head, episode, tile, 1)
            sum_entities(before, ones, gain * coupling / entities, mean)
            multiply(matrices[slot, 0], before, activity)
            activate(matrices[slot, 1], gain, ones, mean, shared, activity, scales)
            back_to_drive(activity, scales, after, weight * gain, slope)
            sum_entities(slope, ones, 1 / gain, shared)
            multiply_add_transposed(slope, before, matrix_gradient[slot, 0])
            multiply_add_transposed(shared, mean, matrix_gradient[slot, 1])
            if len(encoders):
                state_slope = shaped(scratch[rows.STATE_SLOPE], dimensions, entities)
                multiply(matrices[slot, 0].T, slope, state_slope)
                multiply(matrices[slot, 1].T, shared, mean_slope)
                _add_to_entities(state_slope, mean_slope, gain * coupling / entities)
                _add_encoder_gradient(data, episode, tile, 0, before, state_slope, encoder_gradient[head])
                _back_to_target(activity, scales, weight, state_slope)
                _add_encoder_gradient(data, episode, tile, 1, after, state_slope, encoder_gradient[head])
