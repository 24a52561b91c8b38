"""The hidden rules, and the episodes that they generate."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from protocols.operator_library.model.episodes import Episodes, Floats, Indices, Stack, unit
from protocols.operator_library.model.limits import count_compounds

GAIN = 3.0
COUPLING = 0.5
MATRIX_SD = 0.5
NOISE_SD = 0.05
FRAMES = 17
TRAIN_PER_CELL, TEST_PER_CELL = 40, 20
ENTITIES = (3, 4)


def compounds(primitives: int, depth: int) -> Indices:
    """Every sequence of `depth` distinct `primitives`, one a row, with the first applied first."""
    count = count_compounds(primitives, depth)
    return np.fromiter(itertools.permutations(range(primitives), depth), np.dtype((np.intp, (depth,))), count)


def gaussian(rng: np.random.Generator, sd: float, *shape: int) -> Floats:
    return sd * rng.standard_normal(shape, np.float32)


def roll_out(rule: Callable[[Floats], Floats], rng: np.random.Generator, *shape: int) -> Floats:
    """Noisy trajectories from random unit rows of `shape`, with a frame axis before the last two."""
    frames = [unit(gaussian(rng, 1.0, *shape))]
    for _ in range(FRAMES - 1):
        frames.append(unit(rule(frames[-1]) + gaussian(rng, NOISE_SD, *shape)))
    return np.stack(frames, axis=-3)


def replay(apply: Callable[[Sequence[int], Floats], Floats], rule: Sequence[int], observed: Floats) -> Floats:
    """What `rule` makes of the first frame, without noise, in the shape (..., frames, entities, dimensions) given."""
    frames = [observed[..., 0, :, :]]
    for _ in range(observed.shape[-3] - 1):
        frames.append(apply(rule, frames[-1]))
    return np.stack(frames, axis=-3)


@dataclass(frozen=True)
class World:
    """`matrices[p]` holds primitive p's W and V; `gates[p]` its U, in a world with the multiplicative gate.

    `gain` multiplies the argument of the tanh.
    In a `bent` world W acts on a parabola of each coordinate. No plain operator can follow, since F(−s) = −F(s).
    """

    matrices: Floats
    gain: float = GAIN
    gates: Floats | None = None
    bent: bool = False

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator | int,
        *,
        primitives: int = 4,
        dimensions: int = 16,
        gain: float = GAIN,
        gated: bool = False,
    ) -> Self:
        """`primitives` rules on states of `dimensions`, drawn by `rng` (or a seed), `gated` or not, at `gain`."""
        rng = np.random.default_rng(rng)
        matrices = gaussian(rng, MATRIX_SD, primitives, 2, dimensions, dimensions)
        return cls(matrices, gain, gaussian(rng, MATRIX_SD, primitives, dimensions, dimensions) if gated else None)

    def apply(self, rule: Sequence[int], states: Floats) -> Floats:
        """The primitives of `rule`, one after another and without noise, on states (..., entities, dimensions)."""
        for primitive in rule:
            own, shared = self.gain * self.matrices[primitive]
            root = states.shape[-1] ** 0.5
            inputs = (states + root * states**2 - 1 / root) / 2**0.5 if self.bent else states
            activity = np.tanh(inputs @ own + COUPLING * states.mean(axis=-2, keepdims=True) @ shared)
            if self.gates is not None:
                activity *= 1 + np.tanh(self.gain * states @ self.gates[primitive])
            states = unit(activity)
        return states

    def sample(
        self, depth: int, per_cell: int, rng: np.random.Generator | int, entities: Sequence[int] = ENTITIES
    ) -> tuple[Episodes, Indices]:
        """`per_cell` episodes for each rule of `depth` and each count of `entities`, and the rule of each.

        `rng`, a generator or seed, draws and shuffles them. A rule is a row of `compounds(primitives, depth)`.
        """
        primitives, _, _, dimensions = self.matrices.shape
        rng, rules = np.random.default_rng(rng), compounds(primitives, depth).tolist()
        places = rng.permutation(len(entities) * len(rules) * per_cell).reshape(len(entities), -1)
        labels = np.empty(places.size, np.intp)
        labels[places] = np.arange(len(rules)).repeat(per_cell)

        def advance(cells: Floats) -> Floats:
            return np.stack([self.apply(rule, cell) for rule, cell in zip(rules, cells, strict=True)])

        stacks = []
        for count, stack_places in zip(entities, places, strict=True):
            cells = roll_out(advance, rng, len(rules), per_cell, count, dimensions)
            stacks.append(Stack(cells.reshape(-1, *cells.shape[2:]), stack_places))
        return Episodes(tuple(stacks)), labels
