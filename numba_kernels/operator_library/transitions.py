"""Episodes laid out for training: consecutive transitions of one episode fill the lanes of a tile."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from numba_kernels.lanes import aligned_zeros
from numba_kernels.operator_library.tiles import WIDTH, Array

# Rows of the scratch memory. The first four come in pairs, for the states before and after.
ENCODED, ENCODED_SCALES, ACTIVITY, SCALES, MEAN, SHARED, SLOPE, STATE_SLOPE, MEAN_SLOPE, ONES = 0, 2, *range(4, 12)


class Transitions(NamedTuple):
    """`memory` holds pairs of tiles, the states before and after. `scratch` has rows that each fit any one tile.

    An episode's row of `layout` is its offset in `memory`, its entities and its steps.
    """

    memory: Array
    layout: Array
    dimensions: int
    scratch: Array


def pack(stacks: Sequence[tuple[Array, Array]]) -> Transitions:
    """From pairs of states (episodes, frames, entities, dimensions) and the place of each episode."""
    shapes = [(len(s), -(-(s.shape[1] - 1) // WIDTH), 2, s.shape[3], s.shape[2], WIDTH) for s, _ in stacks]
    starts = np.cumsum([0, *map(np.prod, shapes)])
    memory = aligned_zeros(starts[-1], np.float32)
    layout = np.empty((sum(len(places) for _, places in stacks), 3), np.intp)
    for (states, places), shape, start, end in zip(stacks, shapes, starts, starts[1:], strict=False):
        steps, tiles = states.shape[1] - 1, memory[start:end].reshape(shape)
        for tile, first in enumerate(range(0, steps, WIDTH)):
            frames = states[:, first : first + WIDTH + 1].transpose(0, 3, 2, 1)
            filled = frames.shape[-1] - 1
            tiles[:, tile, 0, ..., :filled], tiles[:, tile, 1, ..., :filled] = frames[..., :-1], frames[..., 1:]
        layout[places, 0] = start + tiles[0].size * np.arange(len(places))
        layout[places, 1:] = states.shape[2], steps
    dimensions = shapes[0][3]
    scratch = aligned_zeros((ONES + 1, dimensions * layout[:, 1].max() * WIDTH), np.float32)
    scratch[ONES] = 1
    return Transitions(memory, layout, dimensions, scratch)
