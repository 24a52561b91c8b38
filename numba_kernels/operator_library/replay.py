"""Run compounds forward from observed frames, with one stretch of trajectory in each lane."""

import numpy as np

from numba_kernels.compilation import inline, kernel
from numba_kernels.dense import multiply
from numba_kernels.operator_library.tiles import WIDTH, Array, activate, squared_error, sum_entities, zeros
from numba_kernels.packing import packed_zeros


def replay_errors(matrices: Array, gain: float, coupling: float, states: Array, compounds: Array, span: int) -> Array:
    """Mean squared errors (episodes, compounds) on float32 `states` (episodes, frames, entities, dimensions).

    Replay restarts from the observed frame every `span` steps, which must divide the number of steps.
    """
    episodes, _, entities, dimensions = states.shape
    errors = np.zeros((episodes, len(compounds)))
    turns = compounds.shape[1] if span == 1 else 2
    tiles, scales = (dimensions, entities * WIDTH), (turns + 1, entities * WIDTH)
    _, *scratch = packed_zeros([(span + 1, *tiles), (turns, *tiles), (2, dimensions, WIDTH), scales], np.float32)
    scratch[-1][-1] = 1
    _replay(matrices, gain, coupling, states, compounds, errors, *scratch)
    return errors / states[0, 1:].size


@inline
def _load_lane(state: Array, lane: int, tile: Array) -> None:
    for entity in range(state.shape[0]):
        column = tile[:, entity * WIDTH + lane]
        for dimension in range(state.shape[1]):
            column[dimension] = state[entity, dimension]


@inline
def _shared_start(compounds: Array, compound: int) -> int:
    """How many leading slots, short of all, a compound has in common with the one before it."""
    count = 0
    while compound and count < compounds.shape[1] - 1 and compounds[compound, count] == compounds[compound - 1, count]:
        count += 1
    return count


@kernel
def _replay(
    matrices: Array,
    gain: float,
    coupling: float,
    states: Array,
    compounds: Array,
    errors: Array,
    observed: Array,
    replayed: Array,
    means: Array,
    scales: Array,
) -> None:
    """`replayed` and its `scales` are written in turns. The extra last row of `scales` holds the observed ones, 1."""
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
            # Over a single step, the states of the previous compound are still there to continue from.
            done = _shared_start(compounds, compound) if span == 1 else 0
            current, scale = replayed[done - 1] if done else observed[0], scales[done - 1]
            turn, total = done, zeros()
            for frame in range(1, span + 1):
                for position in range(done, compounds.shape[1]):
                    slot = compounds[compound, position]
                    multiply(matrices[slot, 0], current, replayed[turn])
                    sum_entities(current, scale, gain * coupling / states.shape[2], mean)
                    activate(matrices[slot, 1], gain, scale, mean, shared, replayed[turn], scales[turn])
                    current, scale = replayed[turn], scales[turn]
                    turn = turn + 1 if turn + 1 < len(replayed) else 0
                total += squared_error(current, scale, observed[frame])
            for lane in range(filled):
                errors[(first + lane) // per_episode, compound] += total[lane]
