"""The study's data sets. Every number comes from a NumPy stream keyed by the set's code and seed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from numba_kernels.learned_gates.layout import BRANCHES, COMMAND, NOISE, QUESTIONS, READS, Array, Episodes
from protocols.learned_gates.model.histories import memory_states, mixture, switching

Draw = Callable[[np.random.Generator, int], Array]


def familiar_questions(random: np.random.Generator, count: int) -> Array:
    """One branch, or the sum of two to six."""
    sizes = random.integers(2, 7, count * QUESTIONS)
    sizes[random.random(len(sizes)) < 0.5] = 1
    scores = random.random((len(sizes), BRANCHES))
    cutoffs = np.sort(scores)[np.arange(len(sizes)), sizes - 1]
    return ((scores <= cutoffs[:, None]) * (1 / np.sqrt(sizes))[:, None]).reshape(count, QUESTIONS, BRANCHES)


def novel_questions(random: np.random.Generator, count: int) -> Array:
    """Random directions."""
    directions = random.standard_normal((count, QUESTIONS, BRANCHES))
    return directions / np.linalg.norm(directions, axis=-1, keepdims=True)


def random_logits(random: np.random.Generator, trajectories: int) -> Array:
    gates = random.standard_normal((trajectories, READS, BRANCHES))
    return np.concatenate([gates, random.standard_normal((trajectories, READS, 1))], axis=-1)


@dataclass(frozen=True)
class DataSet:
    code: int
    seed: int
    count: int
    repeats: int
    family: Draw = mixture
    questions: Draw = novel_questions

    def histories(self) -> Array:
        return self.family(np.random.default_rng([self.code, self.seed + 10**9, 1]), self.count)

    def episodes(self, *, random_commands: bool = True) -> Episodes:
        """Random commands cost more to draw than all the rest, and only one model uses them."""
        trajectories, logits = self.count * self.repeats, np.empty((0, READS, COMMAND))
        questions = self.questions(np.random.default_rng([self.code, self.seed + 10**9, 3]), self.count)
        noise = np.random.default_rng([7000 + self.code, self.seed, 21]).standard_normal((trajectories, READS + 1))
        if random_commands:
            logits = random_logits(np.random.default_rng([7000 + self.code, self.seed, 22]), trajectories)
        return Episodes(memory_states(self.histories()), questions, NOISE * noise, logits)


def training_batch(initialisation: int, update: int) -> DataSet:
    return DataSet(100, 10_000 * initialisation + update, 96, 4, questions=familiar_questions)


VALIDATION = DataSet(200, 11_000, 512, 4, questions=familiar_questions)


def evaluation_sets(quick: bool) -> dict[str, DataSet]:
    """The held-out sets, or for a quick run stand-ins of the same kind from other streams."""
    main, transfer = ((600, 13_000), (700, 14_000)) if quick else ((300, 62_000), (400, 72_000))
    return {
        "familiar": DataSet(*main, 512, 8, questions=familiar_questions),
        "main": DataSet(*main, 512, 8),
        "transfer": DataSet(*transfer, 512, 8, switching),
    }


def demonstration_sets(quick: bool) -> dict[str, DataSet]:
    code, seed = (800, 15_000) if quick else (500, 82_000)
    return {"mixture": DataSet(code, seed, 6, 1), "switching": DataSet(code, seed + 1, 6, 1, switching)}
