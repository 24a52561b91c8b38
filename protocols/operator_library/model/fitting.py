"""Fit a library to trajectories whose rules need not be equally common.

Balanced training spends two slots on a common rule, and leaves rare ones to share a third. So the study's training is
followed by repairs, each kept only if it lowers the loss.
"""

from dataclasses import replace

import numpy as np

from circuits.checks import require_count
from circuits.exceptions import InputError
from protocols.operator_library.model.episodes import Episodes, Floats, Trajectories
from protocols.operator_library.model.library import Library
from protocols.operator_library.model.limits import MAX_HEADS, MAX_PRIMITIVES, MAX_UPDATES
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.model.training import INITIAL_SD, UPDATES, Objective, assign, initial_library, train
from protocols.operator_library.model.world import COUPLING, GAIN, gaussian

_LEAST_PROGRESS = 0.02


def _losses(library: Library, episodes: Episodes) -> Floats:
    return Objective(library, episodes).losses(np.arange(len(episodes)))


def _split_worst_slot(
    library: Library, episodes: Episodes, losses: Floats, rng: np.random.Generator, updates: int
) -> Library:
    """Refit the episodes of the worst slot with two: itself, and the slot that would be missed least."""
    heads, slots = assign(losses, balanced=False)
    costs, count = losses.min(axis=1), len(library.matrices)
    best, second = np.partition(costs, 1, axis=1)[:, :2].T
    sizes = np.bincount(slots, minlength=count)
    if sizes.max() < 2:
        return library
    worst = np.argmax(np.where(sizes >= 2, np.bincount(slots, best, count) / sizes.clip(1), -1))
    spare = np.argmin(np.where(np.arange(count) == worst, np.inf, np.bincount(slots, second - best, count)))
    states = [
        episode if library.encoders is None else episode @ library.encoders[head]
        for episode, head, slot in zip(episodes, heads, slots, strict=True)
        if slot == worst
    ]
    pair = replace(library, matrices=gaussian(rng, INITIAL_SD, 2, *library.matrices.shape[1:]), encoders=None)
    matrices = library.matrices.copy()
    matrices[[worst, spare]] = train(pair, Episodes.of(states), rng, updates).matrices
    return train(replace(library, matrices=matrices), episodes, rng, updates // 2, balanced=False)


def fit_library(
    trajectories: Trajectories,
    *,
    primitives: int = 4,
    gain: float = GAIN,
    coupling: float = COUPLING,
    latent: int | None = None,
    heads: int = 1,
    updates: int = UPDATES,
    seed: int | Streams = 0,
) -> Library:
    """Learn one slot for each of `primitives` rules from unlabelled episodes that each follow a single rule.

    `trajectories` is (episodes, frames, entities, dimensions), or a list of episodes. `gain` and `coupling` are the
    constants of `Library`, `updates` counts Adam's steps, and `seed` draws the start and the batches.
    With `latent`, states have that many dimensions, and `heads` encoders are learned beside the slots.
    """
    episodes = Episodes.of(trajectories)
    require_count("primitives", primitives, 1, MAX_PRIMITIVES)
    require_count("updates", updates, 1, MAX_UPDATES)
    require_count("heads", heads, 1, MAX_HEADS)
    if latent is not None:
        require_count("latent", latent, 2, episodes.dimensions)
    elif heads > 1:
        raise InputError(f"heads is {heads}, but there is no encoder. Give latent, the dimensions of its output.")
    if len(episodes) < primitives:
        raise InputError(f"{primitives} primitives need at least as many episodes, but there are {len(episodes)}.")
    if not isinstance(seed, Streams):
        require_count("seed", seed, 0, 2**32 - 1)
        seed = Streams(seed)
    observed = episodes.dimensions
    start = initial_library(seed, primitives, latent or observed, gain, coupling, heads if latent else 0, observed)
    library, rng = train(start, episodes, seed("batches"), updates), seed("repair")
    losses = _losses(library, episodes)
    for _ in range(primitives - 1):
        trial = _split_worst_slot(library, episodes, losses, rng, updates)
        trial_losses = _losses(trial, episodes)
        if trial_losses.min(axis=(1, 2)).sum() >= (1 - _LEAST_PROGRESS) * losses.min(axis=(1, 2)).sum():
            break
        library, losses = trial, trial_losses
    return library
