"""Training with Adam, and the choice of a checkpoint by validation loss."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from analysis import Selection
from numba_kernels.learned_gates.layout import Episodes, Slopes, Tape, new_slopes, new_tape, zero_weights
from numba_kernels.learned_gates.reverse import update
from protocols.learned_gates.model.data import VALIDATION, training_batch
from protocols.learned_gates.model.receiver import Receiver
from protocols.learned_gates.model.wirings import MODELS, WIRINGS, initial_weights, named_parameters, run_name
from protocols.learned_gates.settings import Settings
from protocols.runner import Runner, Unit

RATE = 0.003
VALIDATION_PERIOD = 100
# Models of one initialisation see the same batches. Those in a group share the cost of drawing them, and the
# second group is smaller because it also draws random commands.
GROUPS = (MODELS[:5], MODELS[5:])


def _new_scratch() -> tuple[Tape, Slopes]:
    return new_tape(), new_slopes()


class Trainer:
    """One run: its receiver, its optimiser and the best weights so far."""

    def __init__(self, model: str, seed: int, scratch: tuple[Tape, Slopes] | None = None) -> None:
        self.name = run_name(model, seed)
        self.receiver = Receiver(initial_weights(seed), WIRINGS[model])
        self.gradient = zero_weights()
        self.updates = 0
        self.trace: list[float] = []
        self._workspace = (*(scratch or _new_scratch()), self.gradient, np.zeros((2, len(self.gradient.flat))))

    def step(self, batch: Episodes) -> None:
        self.updates += 1
        norm = update(self.receiver.weights, self.receiver.wiring, batch, *self._workspace, self.updates, RATE)
        self._require_finite("gradient", norm)

    def validate(self, episodes: Episodes) -> None:
        loss = float(self.receiver.play(episodes).losses.mean())
        self._require_finite("validation loss", loss)
        if loss < min(self.trace, default=math.inf):
            self.best, self.selected = self.receiver.weights.flat.copy(), self.updates
        self.trace.append(loss)

    def _require_finite(self, quantity: str, value: float) -> None:
        if not math.isfinite(value):
            raise FloatingPointError(f"The {quantity} of {self.name} is {value} at update {self.updates}.")


def trainers_for(models: Sequence[str], seed: int) -> list[Trainer]:
    """Trainers that take turns on one tape, which then stays in the processor's cache."""
    scratch = _new_scratch()
    return [Trainer(model, seed, scratch) for model in models]


def train(models: Sequence[str], seed: int, updates: int) -> dict[str, Any]:
    """The validated steps, and each model's trace, selected step and packed weights."""
    trainers, steps = trainers_for(models, seed), []
    random_commands = any(WIRINGS[model].is_random for model in models)
    validation = VALIDATION.episodes(random_commands=random_commands)
    for step in range(updates + 1):
        if step:
            batch = training_batch(seed, step).episodes(random_commands=random_commands)
            for trainer in trainers:
                trainer.step(batch)
        if step % VALIDATION_PERIOD == 0 or step == updates:
            steps.append(step)
            for trainer in trainers:
                trainer.validate(validation)
    return {
        "steps": steps,
        "traces": [trainer.trace for trainer in trainers],
        "selected": [trainer.selected for trainer in trainers],
        "weights": [trainer.best for trainer in trainers],
    }


def train_all(settings: Settings, runner: Runner) -> dict[str, Selection]:
    jobs = [(models, seed) for seed in settings.initialisations for models in GROUPS]
    units = [
        Unit(f"{seed}-{models[0]}-to-{models[-1]}", partial(train, models, seed, settings.updates))
        for models, seed in jobs
    ]
    selections = {}
    for (models, seed), stored in zip(jobs, runner.run("Training", units), strict=True):
        for index, model in enumerate(models):
            weights = zero_weights()
            weights.flat[:] = stored["weights"][index]
            selections[run_name(model, seed)] = Selection(
                named_parameters(weights), stored["steps"], stored["traces"][index], int(stored["selected"][index])
            )
    return selections
