"""Observations that hide the state behind distractors and rotations."""

import numpy as np
from scipy.stats import ortho_group

from protocols.operator_library.model.episodes import Episodes, Floats, Stack
from protocols.operator_library.model.world import gaussian

DISTRACTORS = 8
DISTRACTOR_SD = 0.25


def draw_rotations(rng: np.random.Generator, count: int, dimensions: int) -> Floats:
    """Haar-orthogonal matrices for states of `dimensions` and their distractors."""
    size = dimensions + DISTRACTORS
    return ortho_group.rvs(size, count, rng).reshape(count, size, size).astype(np.float32)


def observe(episodes: Episodes, rng: np.random.Generator, rotations: Floats | None) -> Episodes:
    """x = [s; d]Qᵀ, with each episode's Q picked uniformly from `rotations`, or drawn afresh if they are None."""
    stacks = []
    for stack in episodes.stacks:
        count = len(stack.places)
        distractors = gaussian(rng, DISTRACTOR_SD, *stack.states.shape[:-1], DISTRACTORS)
        padded = np.concatenate([stack.states, distractors], axis=-1)
        picked = draw_rotations(rng, count, episodes.dimensions) if rotations is None else rng.choice(rotations, count)
        rotated = padded.reshape(count, -1, padded.shape[-1]) @ picked.mT
        stacks.append(Stack(rotated.reshape(padded.shape), stack.places))
    return Episodes(tuple(stacks))
