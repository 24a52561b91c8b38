"""The units of work: trials on validation images, and the final runs."""

import dataclasses

import numpy as np

import circuits
from circuits import Parts, Run
from protocols.deep_networks.recipe import ImageRecipe, Lesson, volts
from protocols.deep_networks.settings import Settings
from protocols.runner import Arrays

SECONDS = 3600
"""As on the hardware ladder, a training is spread over an hour of leakage and of changes in the room."""


def parts_for(settings: Settings, windows: int, exposure: float) -> Parts:
    """1/f noise and a hold's memory are far smaller than the other errors, and far dearer to simulate."""
    parts = settings.choose_parts(settings.parts)
    changes = {"flicker_noise": 0.0, "hold_unsettled": 0.0}
    if parts.window_period:
        changes["window_period"] = max(SECONDS / windows, exposure)
    return settings.choose_parts(dataclasses.replace(parts, **changes))


def learn(settings: Settings, lesson: Lesson, recipe: ImageRecipe, condition: str, name: str, epochs: int) -> Arrays:
    """The `name` keys the initial gates, the chip and the order. A failed run answers as if it had learnt nothing."""
    parts = parts_for(settings, epochs * len(lesson.taught), recipe.exposure)
    training = circuits.train(
        recipe.network,
        Run(recipe.task(lesson, name), parts=parts),
        epochs=epochs,
        exposure=recipe.exposure * (1 - (np.arange(epochs) + 0.5) / epochs),
        condition=condition,
        clamp=recipe.clamp,
        batch=settings.batch,
        shuffle=True,
        seed=settings.seed,
        threads=1,
    )
    answers, gates = np.bincount(lesson.taught.labels).argmax(), training.gates[0]
    if training.status[0] == "ok":
        state = recipe.network, gates, volts(lesson)[1]
        is_ideal = circuits.CONDITIONS[condition].errors == "none"
        outputs = circuits.predict(*state) if is_ideal else circuits.read_out(*state, chip=training.chip())
        answers = outputs.argmax(axis=1)
    learning = recipe.network.plastic
    return {
        "status": training.status[0],
        "solver": np.array(training.engine),
        "error": np.mean(answers != lesson.scored.labels),
        "curve": training.errors[0],
        "gates_at_top": np.mean(gates[learning] > 0.99 * circuits.SYNAPSE.gate_range[1]),
        "wall_time": training.wall_time[0],
    }
