"""Training behind several rotations: sort the episodes by subspace, and align the subspaces, before any slot learns.

Heads that train from random starts each settle on coordinates of their own, so no slot can serve them all.
"""

from dataclasses import replace

import numpy as np

from protocols.operator_library.model.episodes import Episodes, Floats, Indices, Stack
from protocols.operator_library.model.library import Library
from protocols.operator_library.model.training import assign, polar_factor, train
from protocols.operator_library.model.world import gaussian

_ITERATIONS, _STARTS = 60, 16


def find_subspaces(episodes: Episodes, encoders: Floats) -> tuple[Floats, Indices]:
    """Encoders under which rows have length 1, as states do and distractors do not, and each episode's choice."""
    rows = np.vstack([np.concatenate(episode) for episode in episodes])
    sizes = np.array([episode[..., 0].size for episode in episodes])
    # About half of Newton's step, since a coordinate has a variance of 1 / dimensions.
    rate = 4 * encoders.shape[-1]
    for iteration in range(_ITERATIONS):
        states = rows @ encoders
        excess = np.vecdot(states, states) - 1
        costs = np.add.reduceat(excess**2, sizes.cumsum() - sizes, axis=1) / sizes
        _, heads = assign(costs.T[:, None], balanced=iteration < _ITERATIONS // 2)
        members = (heads.repeat(sizes) == np.arange(len(encoders))[:, None]).astype(np.float32)
        pull = excess * members / members.sum(axis=1, keepdims=True).clip(1)
        encoders = polar_factor(encoders - rate * rows.T @ (states * pull[..., None]))
    return encoders, heads


def _signature(lagged: Floats) -> Floats:
    """Matrices that turn with the coordinates, from the covariances of one frame with the next in many episodes."""
    size = lagged.shape[-1]
    moments = np.sum([lagged, lagged @ lagged, lagged @ lagged.mT, lagged.mT @ lagged], axis=1)
    moments -= np.linalg.trace(moments)[:, None, None] * np.eye(size) / size
    return moments / np.linalg.matrix_norm(moments, keepdims=True).clip(1e-30)


def align(own: Floats, wanted: Floats, rng: np.random.Generator) -> Floats:
    """The orthogonal R that brings Rᵀ·own·R closest to `wanted`, by Procrustes steps from several starts."""
    turns = polar_factor(gaussian(rng, 1.0, _STARTS, 1, *own.shape[1:]))
    for _ in range(_ITERATIONS):
        turns = polar_factor(np.sum(own @ turns @ wanted.mT + own.mT @ turns @ wanted, axis=1, keepdims=True))
    return turns[np.sum((own @ turns) * (turns @ wanted), axis=(1, 2, 3)).argmax(), 0]


def train_clustered(start: Library, episodes: Episodes, rng: np.random.Generator, updates: int) -> Library:
    """Half the updates move the aligned encoders as one, and the other half move each freely."""
    assert start.encoders is not None
    encoders, heads = find_subspaces(episodes, start.encoders)
    covariances = np.array([np.tensordot(x[:-1], x[1:], ((0, 1), (0, 1))) / x[1:].size for x in episodes])
    signatures = [_signature(e.T @ covariances[heads == head] @ e) for head, e in enumerate(encoders)]
    encoders = encoders @ np.array([align(own, signatures[0], rng) for own in signatures])

    pooled = Episodes(tuple(Stack(s.states @ encoders[heads[s.places], None], s.places) for s in episodes.stacks))
    shared = train(replace(start, encoders=np.eye(encoders.shape[-1])[None]), pooled, rng, updates // 2)
    return train(replace(shared, encoders=encoders @ shared.encoders), episodes, rng, updates - updates // 2)
