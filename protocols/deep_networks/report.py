"""The study's answer, tables and sections."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from analysis import Figure, Findings, Section, Table, Verdict
from protocols.deep_networks import figures, gates, recipe
from protocols.deep_networks.images import ImageSet
from protocols.deep_networks.settings import Settings
from protocols.ring.condition_styles import condition_label, listed_by_condition

QUESTION = "Does subtracting an instruction-off reading (SDIL) keep a large diode network learning on imperfect parts?"


def _answer(settings: Settings, images: ImageSet, runs: pd.DataFrame) -> str:
    def at(hidden: int) -> str:
        own = runs[runs["hidden"] == hidden]
        means = own.groupby("condition", sort=False)["test_error"].mean()
        listed = listed_by_condition({str(name): f"{mean:.2%}" for name, mean in means.items()})
        return f"{own['edges'].iloc[0]:,} edges the test error is {listed}."

    small, large = min(settings.hidden), max(settings.hidden)
    count = f"{settings.seeds} runs" if settings.seeds > 1 else "one run"
    grade = "" if set(settings.conditions) == {"clean"} else f", with {settings.parts} parts"
    return " ".join(
        [
            f"On {images.name} and {at(large)}",
            f"On {at(small)}" if small < large else "No smaller network was trained.",
            f"Each figure is the mean of {count} of {settings.epochs} epoch{'s' * (settings.epochs > 1)}{grade}.",
        ]
    )


def _by_size(cells: pd.Series, runs: pd.DataFrame) -> pd.DataFrame:
    """From cells by hidden size and condition."""
    table = cells.unstack("hidden").reindex(list(dict.fromkeys(runs["condition"]))).rename(index=condition_label)
    return table.rename(columns="{:,} nodes".format).rename_axis(index="Condition", columns=None).reset_index()


def _results(runs: pd.DataFrame, chance: float) -> Section:
    groups = runs.groupby(["hidden", "condition"], sort=False)
    means = groups["test_error"].mean()
    blocks: list[str | Table | Figure] = [
        Table(
            "Mean test error in %, by the number of hidden nodes.",
            _by_size((100 * means).map("{:.2f}".format), runs),
            True,
        ),
        Figure(
            "sizes",
            "Each dot is a run, and lines join the means. A gate that an offset outruns ends at one of its limits.",
            partial(figures.draw_sizes, runs, chance),
        ),
        Figure("curves", "Mean error on the training images.", partial(figures.draw_curves, runs, chance), (7.0, 2.8)),
    ]
    faulty = runs[runs["condition"] != "clean"]
    if 0 < len(faulty) < len(runs) and runs["seed"].nunique() > 1:
        cases = means.drop("clean", level="condition").index
        gaps = pd.Series([gates.points(gates.excess(runs, size, name, "clean")) for size, name in cases], cases)
        caption = "Points of test error above ideal parts, with 95% intervals over paired seeds."
        blocks.append(Table(caption, _by_size(gaps, faulty)))
    return Section("Errors as the network grows", blocks)


def _method(settings: Settings, images: ImageSet, runs: pd.DataFrame, trials: pd.DataFrame) -> Section:
    sight = f"a square of {settings.patch} by {settings.patch} pixels" if settings.patch else "every pixel"
    blocks: list[str | Table] = [
        f"There are {len(images.training):,} training and {len(images.test):,} test images of {images.classes} kinds. "
        f"A pixel drives two sources of opposite sign, within ±{recipe.AMPLITUDE:g} V. Each hidden node sees {sight}, "
        f"and has an ideal diode. The clamp parts the two copies by {recipe.SHIFT:g} V, and gates move after every "
        f"{settings.batch} images. Every state is converged, by the solver {' or '.join(sorted(set(runs['solver'])))}. "
        "The test images were scored once for each run, with its chip's read noise."
    ]
    if len(trials):
        first = runs.groupby(["hidden", "condition"], sort=False).first()
        tried = trials.assign(
            case=[f"{layer}, {rate:g}" for layer, rate in zip(trials["first_layer"], trials["rate"], strict=True)]
        )
        grid = 100 * tried.pivot_table("validation_error", ["hidden", "condition"], "case", sort=False)
        grid = grid.map("{:.1f}".format).rename(index=condition_label, level="condition")
        blocks += [
            "Every condition chose from the same recipes, by one epoch on other gates and another chip. A recipe is a "
            "first layer that learns or stays fixed, and a multiple of the nominal learning rate. A short trial "
            "gives offsets less time to act, and so favours high rates.",
            Table(
                "The chosen recipes.", _by_size(first["first_layer"] + ", " + first["rate"].map("{:g}".format), runs)
            ),
            Table(
                "Validation error of each recipe, in %.",
                grid.rename_axis(index=["Hidden nodes", "Condition"], columns=None).reset_index(),
            ),
        ]
    return Section("Method", blocks)


def findings(
    settings: Settings, images: ImageSet, runs: pd.DataFrame, trials: pd.DataFrame, verdicts: Sequence[Verdict]
) -> Findings:
    chance = 1 - np.bincount(images.test.labels).max() / len(images.test)
    failed = int((runs["status"] != "ok").sum())
    means = runs.groupby(["hidden", "edges", "condition"], sort=False)["test_error"].mean().reset_index()
    return Findings(
        title="Deep diode networks under component error",
        tier="kernel",
        runs=runs.drop(columns="curve"),
        results={
            "data": {"name": images.name, "training": len(images.training), "test": len(images.test)},
            "test_errors": means.to_dict("records"),
            "trials": trials.to_dict("records"),
        },
        question=QUESTION,
        answer=_answer(settings, images, runs),
        headlines=[f"{failed} of {len(runs)} runs failed, and count as guessing the commonest class."] * bool(failed),
        gates=verdicts,
        claims=gates.CLAIMS,
        sections=[_results(runs, chance), _method(settings, images, runs, trials)],
    )
