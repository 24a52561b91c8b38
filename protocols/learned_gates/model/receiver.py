"""A receiver that can be loaded from a results folder and run on any histories."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis import Seal
from circuits.checks import require_memory
from circuits.exceptions import InputError
from numba_kernels.learned_gates.forward import run_all
from numba_kernels.learned_gates.layout import (
    BRANCHES,
    ERROR_PRICE,
    GAIN,
    NOISE,
    QUESTIONS,
    READS,
    Array,
    Episodes,
    Weights,
    Wiring,
    empty_record,
    new_tape,
    zero_weights,
)
from protocols.learned_gates.model.data import random_logits
from protocols.learned_gates.model.histories import checked_rows, memory_states
from protocols.learned_gates.model.wirings import ABLATIONS, MODELS, WIRINGS, named_parameters, run_name


@dataclass(frozen=True)
class Readout:
    """What a receiver did, with one row for each of n trajectories.

    Attributes:
        states: The memory before the reads, shape (n, 12).
        gates: The weights of each read, shape (n, 8, 12).
        thresholds: What each reading was compared with, shape (n, 8).
        readings: Shape (n, 9), starting with the opening read.
        replies: What the receiver heard of them, shape (n, 9).
        estimates: Of `states`, shape (n, 12).
        memory: After the reads, shape (n, 12).
        errors: The mean squared error of the answers, shape (n,).
        displacements: The squared distance that the reads moved the memory, shape (n,).
        losses: Shape (n,).
    """

    states: Array
    gates: Array
    thresholds: Array
    readings: Array
    replies: Array
    estimates: Array
    memory: Array
    errors: Array
    displacements: Array
    losses: Array

    def ask(self, questions: ArrayLike) -> Array:
        """Each estimate's answers to `questions`: one of 12 branch weights, or a row of them for each of several."""
        rows = checked_rows("questions", questions, BRANCHES)
        job = f"Asking {len(rows):,} questions of {len(self.estimates):,} estimates"
        require_memory(job, 8 * len(rows) * len(self.estimates), "Ask fewer at a time.")
        answers = self.estimates @ rows.T
        return answers[:, 0] if np.ndim(questions) == 1 else answers


@dataclass(frozen=True)
class Receiver:
    """A trained network: its `weights`, and the `wiring` that says which of its commands reach the memory."""

    weights: Weights
    wiring: Wiring

    @classmethod
    def load(cls, folder: str | Path, model: str = "adaptive", seed: int | None = None) -> Self:
        """A trained `model` from the seal of a results `folder`. `seed` names its initialisation, or else the first."""
        return cls.from_seal(Seal.read(Path(folder)), model, seed)

    @classmethod
    def from_seal(cls, seal: Seal, model: str, seed: int | None = None) -> Self:
        """The receiver in `seal` for a `model` of `MODELS` and the initialisation `seed`, by default the first."""
        if model not in MODELS:
            raise InputError(f"There is no model {model!r}. Choose from {', '.join(MODELS)}.")
        name = run_name(model, seal.protocol.get("seed", 0) if seed is None else seed)
        if name not in seal.runs:
            others = [other for other in seal.runs if other.startswith(f"{model}-")] or list(seal.runs)
            raise InputError(f"{seal.path} has no run {name}. It holds {', '.join(others)}.")
        weights = zero_weights()
        for key, values in named_parameters(weights).items():
            values[:] = seal.runs[name].weights[key]
        return cls(weights, WIRINGS[model])

    def ablated(self, ablation: str) -> Self:
        """This receiver under an `ablation`: its memory "erased" beforehand, or every read a "common_sum"."""
        if ablation not in ABLATIONS:
            raise InputError(f"There is no ablation {ablation!r}. Choose from {', '.join(ABLATIONS)}.")
        return replace(self, wiring=self.wiring._replace(**ABLATIONS[ablation]))  # type: ignore[arg-type]

    def run(self, histories: ArrayLike, *, seed: int = 0) -> Readout:
        """Read the memory that each of `histories`, (n, 32), leaves. `seed` draws the noise."""
        return self.read(memory_states(histories), seed=seed)

    def read(self, states: ArrayLike, *, seed: int = 0) -> Readout:
        """Read `states`, (n, 12), as they are. `seed` draws the noise. Errors are the mean over the branches."""
        rows, random = checked_rows("states", states, BRANCHES), np.random.default_rng(seed)
        noise = NOISE * random.standard_normal((len(rows), READS + 1))
        logits = random_logits(random, len(rows) if self.wiring.is_random else 0)
        # With no questions asked, the kernel's loss lacks only its error term.
        readout = self.play(Episodes(rows, np.zeros((1, QUESTIONS, BRANCHES)), noise, logits))
        errors = np.mean((readout.estimates - rows) ** 2, axis=1)
        return replace(readout, errors=errors, losses=readout.losses + ERROR_PRICE * errors)

    def play(self, episodes: Episodes) -> Readout:
        """Run the `episodes` of one of the study's own data sets."""
        trajectories, reads = len(episodes.noise), len(self.weights.schedule)
        if self.wiring.is_random and len(episodes.random_logits) != trajectories:
            raise InputError("The random model needs episodes that were drawn with random commands.")
        record = empty_record(trajectories, reads)
        run_all(self.weights, self.wiring, episodes, new_tape(reads), record)
        states = np.repeat(episodes.states, trajectories // len(episodes.states), axis=0)
        gates, thresholds = record.commands[..., :-1], record.commands[..., -1] / GAIN
        return Readout(
            states,
            gates,
            thresholds,
            record.readings,
            record.replies,
            record.estimates,
            record.memory,
            *record.scores.T,
        )
