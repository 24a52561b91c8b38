"""The study's figures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from analysis import PALETTE, Selection, shared_legend
from protocols.learned_gates.evaluation import Evaluation
from protocols.learned_gates.model.wirings import LABELS, MODELS, run_name


def draw_errors(evaluation: Evaluation, figure: Figure) -> None:
    panels = figure.subplots(1, len(evaluation.scores), sharex=True, sharey=True)
    for axes, (name, by_model) in zip(panels, evaluation.scores.items(), strict=True):
        errors = 1e4 * np.array([by_model[model].errors.mean(axis=1) for model in MODELS])
        axes.barh(list(LABELS.values()), errors.mean(axis=1), color=PALETTE, alpha=0.6)
        axes.plot(errors, range(len(MODELS)), "|", color="black", markersize=6)
        axes.axvline(1e4 * evaluation.zero_mse[name], color="grey", linestyle="--", linewidth=1, label="Answering zero")
        axes.set(title=name.capitalize(), xlabel="Mean squared error (×10⁻⁴)")
    panels[0].invert_yaxis()
    shared_legend(figure)


def draw_differences(evaluation: Evaluation, figure: Figure) -> None:
    baselines = ("fixed", "gate_only", "threshold_only")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, name in zip(panels, ("main", "transfer"), strict=True):
        for row, model in enumerate(baselines):
            interval, colour = evaluation.comparisons[name][model].difference, PALETTE[MODELS.index(model)]
            axes.plot([1e4 * interval.low, 1e4 * interval.high], [row, row], color=colour)
            axes.plot(1e4 * interval.estimate, row, "o", color=colour)
            needed = 0.05e4 * evaluation.scores[name][model].errors.mean()
            axes.plot(needed, row, "|", color="black", markersize=10, label="A gain of 5%")
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set(title=name.capitalize(), xlabel="Mean squared error saved (×10⁻⁴)", ylim=(2.5, -0.5))
        axes.set_yticks(range(len(baselines)), [f"Against {LABELS[model].lower()}" for model in baselines])
    shared_legend(figure)


def draw_training(runs: Mapping[str, Selection], seeds: Sequence[int], figure: Figure) -> None:
    axes = figure.subplots()
    for model, colour in zip(MODELS, PALETTE, strict=True):
        for seed in seeds:
            run = runs[run_name(model, seed)]
            label = LABELS[model] if seed == seeds[0] else None
            axes.plot(run.steps, run.trace, color=colour, linewidth=0.8, label=label)
            axes.plot(run.selected, run.trace.min(), "o", color=colour)
    axes.set(xlabel="Update", ylabel="Validation loss", yscale="log")
    ticks = (0.03, 0.05, 0.1, 0.2, 0.3)
    axes.set_yticks(ticks, [str(tick) for tick in ticks])
    axes.yaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside right center")
