"""A stream of rotation rules, learned by a gated library of generators and by a dense model of the same size."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm

from numba_kernels.operator_library.optimiser import Adam
from protocols.operator_library.model.episodes import Floats
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.model.world import TEST_PER_CELL, TRAIN_PER_CELL, roll_out

STAGES, RULES_PER_STAGE = 4, 2
ENTITIES, DIMENSIONS = 4, 16
RULE_SD, INITIAL_SD = 0.2, 0.02
UPDATES, RATE, BATCH = 400, 0.01, 32
NOVELTY = 0.8
RIDGE = 0.01
JUDGED_OVERLAP = 0.7
"""A rule then lies 2(1 − 0.7) = 0.6 of its squared size from its forerunner: inside NOVELTY, so it can overwrite it."""


def _skew(rng: np.random.Generator, sd: float) -> Floats:
    upper = np.triu(rng.normal(0, sd, (STAGES * RULES_PER_STAGE, DIMENSIONS, DIMENSIONS)), 1)
    return upper - upper.mT


def draw_rules(rng: np.random.Generator, overlap: float) -> Floats:
    """Generators (stages, rules, d, d) of one typical size, each correlated with its forerunner a stage earlier."""
    rules = _skew(rng, RULE_SD).reshape(STAGES, RULES_PER_STAGE, DIMENSIONS, DIMENSIONS)
    for stage in range(1, STAGES):
        rules[stage] = overlap * rules[stage - 1] + np.sqrt(1 - overlap**2) * rules[stage]
    return rules


def _pairs(states: Floats) -> tuple[Floats, Floats]:
    return states[:, :-1].reshape(len(states), -1, DIMENSIONS), states[:, 1:].reshape(len(states), -1, DIMENSIONS)


def summarise(states: Floats) -> Floats:
    """The flattened logarithm of each episode's least-squares rotation from one frame to the next."""
    before, after = _pairs(states)
    left, _, right = np.linalg.svd(before.mT @ after)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[:, None]
    rotations = left @ right
    # In each plane that turns by θ, the symmetric part is cos θ and the skew part is sin θ / θ times the logarithm.
    cosines, axes = np.linalg.eigh((rotations + rotations.mT) / 2)
    shrinkage = np.sinc(np.arccos(cosines.clip(-1, 1)) / np.pi)
    return ((rotations - rotations.mT) / 2 @ (axes / shrinkage[:, None]) @ axes.mT).reshape(len(states), -1)


@dataclass
class DenseModel:
    """Mixes all its flattened `generators` for every episode, so all of them move."""

    generators: Floats

    def begin_stage(self, summaries: Floats) -> None:
        """A dense model has nothing to recruit."""

    def coefficients(self, summaries: Floats) -> Floats:
        gram = self.generators @ self.generators.T + RIDGE * np.eye(len(self.generators))
        return np.linalg.solve(gram, self.generators @ summaries.T).T

    def learn(self, summaries: Floats, batches: np.ndarray) -> None:
        self.begin_stage(summaries)
        adam = Adam(self.generators, RATE)
        for rows in batches:
            batch = summaries[rows]
            mix = self.coefficients(batch)
            np.matmul(2 / len(batch) * mix.T, mix @ self.generators - batch, out=adam.gradient)
            adam.step()

    def skill(self, states: Floats, summaries: Floats) -> float:
        """The share of the squared change between frames that the model predicts."""
        before, after = _pairs(states)
        rotations = expm((self.coefficients(summaries) @ self.generators).reshape(-1, DIMENSIONS, DIMENSIONS))
        return float(1 - np.sum((before @ rotations - after) ** 2) / np.sum((before - after) ** 2))


@dataclass
class GatedLibrary(DenseModel):
    """Uses the nearest of its `active` generators alone, and activates a spare one for a novel episode."""

    active: int = 0

    def begin_stage(self, summaries: Floats) -> None:
        for summary in summaries:
            distances = np.sum((self.generators[: self.active] - summary) ** 2, axis=1)
            if self.active < len(self.generators) and np.all(distances > NOVELTY * summary @ summary):
                self.generators[self.active] = summary
                self.active += 1

    def coefficients(self, summaries: Floats) -> Floats:
        active = self.generators[: self.active]
        nearest = np.argmin(np.sum(active**2, axis=1) - 2 * summaries @ active.T, axis=1)
        return np.eye(len(self.generators))[nearest]


def _stage_episodes(rules: Floats, per_rule: int, rng: np.random.Generator) -> Floats:
    rotations = expm(rules)[:, None]
    cells = roll_out(lambda states: states @ rotations, rng, len(rules), per_rule, ENTITIES, DIMENSIONS)
    return rng.permutation(cells.reshape(-1, *cells.shape[2:]))


def run_stream(overlap: float, streams: Streams) -> dict[str, float]:
    start = _skew(streams("generators"), INITIAL_SD).reshape(-1, DIMENSIONS**2)
    library = GatedLibrary(start.copy())
    models = {"library": library, "baseline": DenseModel(start.copy())}
    tests, fresh = [], np.empty((len(models), STAGES))
    for stage, rules in enumerate(draw_rules(streams("stream rules"), overlap)):
        summaries = summarise(_stage_episodes(rules, TRAIN_PER_CELL, streams(f"stage {stage} training")))
        states = _stage_episodes(rules, TEST_PER_CELL, streams(f"stage {stage} test"))
        tests.append((states, summarise(states)))
        batches = streams(f"stage {stage} batches").integers(len(summaries), size=(UPDATES, BATCH))
        for index, model in enumerate(models.values()):
            model.learn(summaries, batches)
            fresh[index, stage] = model.skill(*tests[-1])
    row = {"active_generators": float(library.active)}
    for (name, model), skills in zip(models.items(), fresh, strict=True):
        final = np.array([model.skill(*test) for test in tests])
        row |= {f"{name}_initial_skill": skills.mean(), f"{name}_forgetting": (skills - final)[:-1].mean()}
    return row | {"forgetting_saved": row["baseline_forgetting"] - row["library_forgetting"]}
