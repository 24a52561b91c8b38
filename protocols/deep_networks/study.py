"""Choose each condition's recipe on validation images, train on all training images, and score the test images once."""

import dataclasses
import itertools
from functools import partial

import numpy as np
import pandas as pd

from analysis import Findings
from circuits.checks import require_memory
from protocols.deep_networks import gates, report, work
from protocols.deep_networks.images import ImageSet, made_up_images, read_images
from protocols.deep_networks.recipe import ImageRecipe, Lesson
from protocols.deep_networks.settings import Settings
from protocols.runner import Runner, Unit

VALIDATION_SHARE, MOST_TRIAL_IMAGES = 1 / 6, 20_000
Case = tuple[int, str]


def _cost(recipe: ImageRecipe, condition: str) -> float:
    return (recipe.hidden + 30) * (1 if condition == "clean" else 8 if recipe.first_layer == "learning" else 3)


def _load(settings: Settings) -> ImageSet:
    images = made_up_images(settings.seed) if settings.quick and not settings.data else read_images(settings.data)
    # Files may be sorted by class, and their end becomes the validation images.
    order = np.random.default_rng(settings.seed).permutation(len(images.training))
    return dataclasses.replace(images, training=images.training[order[: settings.images]])


def _trials(
    settings: Settings, images: ImageSet, recipes: dict[int, list[ImageRecipe]], runner: Runner
) -> pd.DataFrame:
    """One epoch of every recipe, from initial gates and on a chip that no final run uses."""
    fitting = round((1 - VALIDATION_SHARE) * len(images.training))
    lesson = Lesson(images.training[: min(fitting, MOST_TRIAL_IMAGES)], images.training[fitting:])
    trials = [(each, name) for own in recipes.values() if len(own) > 1 for each in own for name in settings.conditions]
    units = [
        Unit(
            f"trial-{recipe.hidden}-{condition}-{recipe.first_layer}-{recipe.rate}",
            partial(work.learn, settings, lesson, recipe, condition, "trial", 1),
            _cost(recipe, condition),
        )
        for recipe, condition in trials
    ]
    rows = [
        (recipe.hidden, condition, recipe.first_layer, recipe.rate, float(found["error"]))
        for (recipe, condition), found in zip(trials, runner.run("Choosing recipes", units), strict=True)
    ]
    return pd.DataFrame(rows, columns=["hidden", "condition", "first_layer", "rate", "validation_error"])


def _final_runs(settings: Settings, images: ImageSet, chosen: dict[Case, ImageRecipe], runner: Runner) -> pd.DataFrame:
    lesson, runs = Lesson(images.training, images.test), list(itertools.product(chosen, range(settings.seeds)))
    units = [
        Unit(
            f"final-{case[0]}-{case[1]}-{seed}",
            partial(work.learn, settings, lesson, chosen[case], case[1], f"seed {seed}", settings.epochs),
            _cost(chosen[case], case[1]),
        )
        for case, seed in runs
    ]
    rows = []
    for (case, seed), found in zip(runs, runner.run("Training", units), strict=True):
        recipe, curve = chosen[case], found["curve"]
        rows.append(
            {
                "hidden": recipe.hidden,
                "edges": recipe.edge_count,
                "condition": case[1],
                "seed": seed,
                "status": found["status"].item(),
                "test_error": found["error"].item(),
                "training_error": curve[-1],
                "first_layer": recipe.first_layer,
                "rate": recipe.rate,
                "margin": recipe.margin,
                "exposure": recipe.exposure,
                **{name: found[name].item() for name in ("gates_at_top", "solver", "wall_time")},
                "curve": curve,
            }
        )
    return pd.DataFrame(rows)


def run(settings: Settings, runner: Runner) -> Findings:
    images = _load(settings)
    runner.folder.pin("data", images.digest())
    shape, choices = images.training.pixels.shape[1:], list(itertools.product(settings.first_layers, settings.rates))
    recipes = {
        hidden: [
            ImageRecipe(shape, images.classes, hidden, settings.patch, *choice, settings.margin) for choice in choices
        ]
        for hidden in sorted(settings.hidden)
    }
    edges = max(own[0].edge_count for own in recipes.values())
    per_edge = 250 if set(settings.conditions) == {"clean"} else 900
    needed = 40 * (images.training.pixels.size + images.test.pixels.size) + settings.workers * per_edge * edges
    require_memory(f"Training {edges:,} edges", needed, "Use fewer --threads, --images or --hidden nodes.")

    trials = _trials(settings, images, recipes, runner)
    chosen = {(hidden, name): own[0] for hidden, own in recipes.items() for name in settings.conditions}
    for (hidden, condition), own in trials.groupby(["hidden", "condition"]):
        chosen[hidden, condition] = recipes[hidden][own["validation_error"].argmin()]
    runs = _final_runs(settings, images, chosen, runner)
    return report.findings(settings, images, runs, trials, gates.judge(runs))
