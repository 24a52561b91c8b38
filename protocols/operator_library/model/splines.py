"""Operator-KAN: each weight of an operator's W becomes a learned curve, as in a Kolmogorov–Arnold network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from numba_kernels.operator_library.splines import fill_basis
from protocols.operator_library.model.episodes import Episodes, Floats, Indices, unit
from protocols.operator_library.model.library import Decomposition, Library
from protocols.operator_library.model.training import descend
from protocols.operator_library.model.world import COUPLING, GAIN, compounds, replay

COEFFICIENTS = 8
# Where each spline peaks. With these as coefficients, the curve is the identity.
_CENTRES = 2 * (np.arange(COEFFICIENTS, dtype=np.float32) - 1) / (COEFFICIENTS - 3) - 1


def _features(states: Floats) -> Floats:
    """One row an entity: the splines of each of its coordinates, then the coupled mean state."""
    basis = np.zeros((states.size, COEFFICIENTS), np.float32)
    fill_basis(np.array(states, np.float32).ravel(), basis)
    mean = np.broadcast_to(COUPLING * states.mean(axis=-2, keepdims=True), states.shape)
    dimensions = states.shape[-1]
    return np.hstack([basis.reshape(-1, dimensions * COEFFICIENTS), mean.reshape(-1, dimensions)])


@dataclass(frozen=True)
class SplineLibrary:
    """Slot k maps s to unit(tanh(g·(Σᵢ φᵢ(sᵢ) + β·mean(s)V))). `matrices[k]` stacks the coefficients of φ on V."""

    matrices: Floats

    @classmethod
    def straight(cls, library: Library) -> Self:
        """Curves that are straight lines, and so the same operators as `library` has."""
        own, shared = library.matrices.swapaxes(0, 1)
        curves = (own[:, :, None] * _CENTRES[:, None]).reshape(len(own), -1, own.shape[-1])
        return cls(np.concatenate([curves, shared], axis=1))

    def apply(self, rule: Sequence[int], states: Floats) -> Floats:
        for slot in rule:
            states = unit(np.tanh(GAIN * (_features(states) @ self.matrices[slot]))).reshape(states.shape)
        return states

    def decompose(self, episodes: Episodes, *, depth: int, free_replay: bool = False) -> Decomposition:
        """As `Library.decompose`."""
        candidates = compounds(len(self.matrices), depth)
        errors = np.empty((len(episodes), len(candidates)))
        for stack in episodes.stacks:
            for column, rule in enumerate(candidates.tolist()):
                seen = stack.states
                guess = replay(self.apply, rule, seen)[:, 1:] if free_replay else self.apply(rule, seen[:, :-1])
                errors[stack.places, column] = np.mean((guess - seen[:, 1:]) ** 2, axis=(1, 2, 3))
        return Decomposition(candidates, errors)


class SplineObjective:
    """The counterpart of `Objective`, on clean states."""

    def __init__(self, library: SplineLibrary, episodes: Episodes) -> None:
        self.matrices, self.encoders = library.matrices.copy(), np.empty((0, 1, 1), np.float32)
        self._rows = [(_features(states[:-1]), np.concatenate(states[1:])) for states in episodes]

    def losses(self, batch: Indices) -> Floats:
        features, targets = map(np.vstack, zip(*(self._rows[episode] for episode in batch), strict=True))
        sizes = np.array([self._rows[episode][1].size for episode in batch])
        errors = (unit(np.tanh(GAIN * (features @ self.matrices))) - targets) ** 2
        return (np.add.reduceat(errors.reshape(len(errors), -1), sizes.cumsum() - sizes, axis=1) / sizes).T[:, None]

    def differentiate(self, batch: Indices, heads: Indices, slots: Indices, *out: Floats) -> None:
        out[1].fill(0)
        for episode, slot in zip(batch, slots, strict=True):
            features, targets = self._rows[episode]
            activity = np.tanh(GAIN * (features @ self.matrices[slot]))
            lengths = np.sqrt(np.vecdot(activity, activity))[:, None]
            # The prediction has unit length, so only the part of the target across it pulls.
            slope = (activity * np.vecdot(activity, targets)[:, None] / lengths**2 - targets) / lengths
            out[1][slot] += features.T @ (slope * (1 - activity**2) * (2 * GAIN / (len(batch) * targets.size)))


def train_splines(start: Library, episodes: Episodes, rng: np.random.Generator, updates: int) -> SplineLibrary:
    """As `train`, from the straight curves of `start`."""
    objective = SplineObjective(SplineLibrary.straight(start), episodes)
    descend(objective, len(episodes), rng, updates)
    return SplineLibrary(objective.matrices)
