"""Unlabelled training: each episode moves only the slot that predicts it best."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np
from scipy.optimize import linear_sum_assignment

from numba_kernels.operator_library.learning import gradients, slot_losses
from numba_kernels.operator_library.optimiser import Adam
from numba_kernels.operator_library.transitions import Transitions, pack
from protocols.operator_library.model.episodes import Episodes, Floats, Indices
from protocols.operator_library.model.library import Library, transposed
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.model.world import gaussian

INITIAL_SD = 0.25
RATE = 0.01
UPDATES = 400
EPISODES_PER_SLOT = 8


class Trainable(Protocol):
    """What `descend` needs of an objective. `Objective` describes each part."""

    matrices: Floats
    encoders: Floats

    def losses(self, batch: Indices) -> Floats: ...

    def differentiate(self, batch: Indices, heads: Indices, slots: Indices, *out: Floats) -> None: ...


class Objective:
    """The one-step losses of a library on fixed episodes, at the current `matrices` and `encoders` (transposed)."""

    def __init__(self, library: Library, episodes: Episodes) -> None:
        self._library, self._constants = library, (float(library.gain), float(library.coupling))
        self._data: Transitions = pack([(stack.states, stack.places) for stack in episodes.stacks])
        self.matrices = transposed(library.matrices)
        self.encoders = transposed(np.empty((0, 1, 1)) if library.encoders is None else library.encoders)

    def losses(self, batch: Indices) -> Floats:
        """(episodes, heads, slots), with one head if there is no encoder."""
        losses = np.empty((len(batch), len(self.encoders) or 1, len(self.matrices)))
        slot_losses(self._data, batch, self.encoders, self.matrices, *self._constants, losses)
        return losses

    def differentiate(self, batch: Indices, heads: Indices, slots: Indices, *out: Floats) -> None:
        """Write the gradients of the mean assigned loss for `encoders` and `matrices` to the two arrays `out`."""
        gradients(self._data, batch, heads, slots, self.encoders, self.matrices, *self._constants, out[0], out[1])

    def library(self) -> Library:
        encoders = transposed(self.encoders) if len(self.encoders) else None
        return replace(self._library, matrices=transposed(self.matrices), encoders=encoders)


def assign(losses: Floats, balanced: bool) -> tuple[Indices, Indices]:
    """Each episode's head, then its slot: the best one, or the cheapest way to give every slot an equal share."""
    if losses.shape[1] == 1:
        heads, costs = np.zeros(len(losses), np.intp), losses[:, 0]
    else:
        heads = losses.min(axis=2).argmin(axis=1)
        costs = losses[np.arange(len(losses)), heads]
    if not balanced:
        return heads, costs.argmin(axis=1)
    share = len(costs) // costs.shape[1]
    # Every slot takes the same share, so a constant for each changes no optimum. Removing it shortens the search.
    return heads, linear_sum_assignment((costs - costs.sum(axis=0) / len(costs)).repeat(share, axis=1))[1] // share


def draw_batches(rng: np.random.Generator, episodes: int, slots: int, updates: int) -> Iterator[Indices]:
    """Batches without repeats, cut from shuffled passes over the episodes. Each is a whole share for every slot."""
    size = slots * min(EPISODES_PER_SLOT, episodes // slots)
    per_pass = episodes // size
    for first in range(0, updates, per_pass):
        yield from rng.permutation(episodes)[: size * min(per_pass, updates - first)].reshape(-1, size)


def polar_factor(matrices: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrices, full_matrices=False)
    return left @ right


def initial_library(
    streams: Streams, slots: int, dimensions: int, gain: float, coupling: float, heads: int, observed: int
) -> Library:
    encoders = polar_factor(gaussian(streams("encoders"), 1.0, heads, observed, dimensions)) if heads else None
    matrices = gaussian(streams("initialisation"), INITIAL_SD, slots, 2, dimensions, dimensions)
    return Library(matrices, gain, coupling, encoders)


def descend(objective: Trainable, episodes: int, rng: np.random.Generator, updates: int, balanced: bool = True) -> None:
    """Adam, in place. If `balanced`, the first half of the updates gives every slot an equal share of each batch."""
    encoders = objective.encoders
    encoder_adam, matrix_adam = Adam(encoders, RATE), Adam(objective.matrices, RATE)
    for update, batch in enumerate(draw_batches(rng, episodes, len(objective.matrices), updates)):
        heads, slots = assign(objective.losses(batch), balanced and update < updates // 2)
        objective.differentiate(batch, heads, slots, encoder_adam.gradient, matrix_adam.gradient)
        matrix_adam.step()
        if len(encoders):
            # Orthonormal encoders cannot lower the loss by sending every observation to one point.
            inner = encoder_adam.gradient @ encoders.mT
            encoder_adam.gradient -= (inner + inner.mT) @ encoders / 2
            encoder_adam.step()
            encoders[...] = polar_factor(encoders)


def train(start: Library, episodes: Episodes, rng: np.random.Generator, updates: int, balanced: bool = True) -> Library:
    objective = Objective(start, episodes)
    descend(objective, len(episodes), rng, updates, balanced)
    return objective.library()
