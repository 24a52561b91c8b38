"""Run compounds forward from observed frames, with one stretch of trajectory in each lane."""

import numpy as np

from numba_kernels.compilation import inline, kernel
from numba_kernels.dense import multiply
from numba_kernels.lanes import aligned_zeros
from numba_kernels.operator_library.tiles import WIDTH, Array, activate, squared_error, sum_entities, zeros


def replay_errors(matrices: Array, gain: float, coupling: float, states: Array, compounds: Array, span: int) -> Array:
    """Mean squared errors (episodes, compounds) on float32 `states` (episodes, frames, entities, dimensions).

    Replay restarts from the observed frame every `span` steps, which must divide the number of steps.
    """
    episodes, _, entities, dimensions = states.shape
    errors = np.zeros((episodes, len(compounds)))
    tiles = aligned_zeros((span + 3, dimensions, entities * WIDTH), np.float32)
    means, scales = aligned_zeros((2, dimensions, WIDTH), np.float32), aligned_zeros(entities * WIDTH, np.float32)
    _replay(matrices, gain, coupling, states, compounds, tiles[2:], tiles[:2], means, scales, errors)
    return errors / states[0, 1:].size


@inline
def _load_lane(state: Array, lane: int, tile: Array) -> None:
    for entity in range(state.shape[0]):
        for dimension in range(state.shape[1]):
            tile[dimension, max(entity * WIDTH + lane, 0)] = state[entity, dimension]


@kernel
def _replay(
    matrices: Array,
    gain: float,
    coupling: float,
    states: Array,
    compounds: Array,
    observed: Array,
    replayed: Array,
    means: Array,
    scales: Array,
    errors: Array,
) -> None:
    span, mean, shared = len(observed) - 1, means[0], means[1]
    per_episode = (states.shape[1] - 1) // span
    stretches = len(states) * per_episode
    for first in range(0, stretches, WIDTH):
        filled = min(WIDTH, stretches - first)
        for frame in range(span + 1):
            for lane in range(filled):
                episode, stretch = divmod(first + lane, per_episode)
                _load_lane(states[episode, stretch * span + frame], lane, observed[frame])
        for compound in range(len(compounds)):
            current, turn, total = observed[0], 0, zeros()
            scales.fill(1)
            for frame in range(1, span + 1):
                for slot in compounds[compound]:
                    multiply(matrices[slot, 0], current, replayed[turn])
                    sum_entities(current, scales, gain * coupling / states.shape[2], mean)
                    activate(matrices[slot, 1], gain, scales, mean, shared, replayed[turn], scales)
                    current, turn = replayed[turn], 1 - turn
                total += squared_error(current, scales, observed[frame])
            for lane in range(filled):
                errors[(first + lane) // per_episode, compound] += total[lane]
