"""Learning curves, answers on the test rows, and the trained gates."""

from collections.abc import Sequence
from functools import partial

import matplotlib.figure
import numpy as np

import circuits
from analysis import Figure, chance_line, plain_label, shared_legend
from protocols.ring.condition_styles import condition_label, condition_style
from protocols.train.outcome import Comparison, Outcome
from protocols.train.problem import Problem

MAX_DRAWN_EDGES = 3_000
MAX_NAMED_CLASSES = 20


def _curves(
    problem: Problem, outcomes: Sequence[Outcome], linear_error: float, figure: matplotlib.figure.Figure
) -> None:
    training, test = figure.subplots(1, 2, sharey=True)
    for outcome in outcomes:
        for axes, errors in ((training, outcome.training_errors), (test, outcome.test_errors)):
            axes.plot(errors[outcome.status == "ok"].mean(axis=0), **condition_style(outcome.condition))
    for axes, rows in ((training, problem.training), (test, problem.test)):
        chance_line(axes, float(rows.error(np.array(problem.training.guess()))))
    test.axhline(linear_error, color="0.25", linewidth=0.8, linestyle=(0, (6, 2, 1, 2, 1, 2)), label="Linear model")
    training.set(title="Training rows", xlabel="Epoch")
    test.set(title="Test rows", xlabel="Epoch")
    if problem.data.classes:
        training.set(ylabel="Share of wrong answers", ylim=(0, None))
    else:
        training.set(ylabel="Mean squared error", yscale="log")
    shared_legend(figure, columns=5)


def _answers(problem: Problem, outcomes: Sequence[Outcome], figure: matplotlib.figure.Figure) -> None:
    truth, classes = problem.test.labels, problem.data.classes
    panels = figure.subplots(1, len(outcomes), sharex=True, sharey=True, squeeze=False)[0]
    for axes, outcome in zip(panels, outcomes, strict=True):
        axes.set(title=condition_label(outcome.condition), xlabel="Answer", aspect="equal")
        if not classes:
            axes.axline((truth[0], truth[0]), slope=1, color="0.7", linewidth=0.8)
            axes.plot(outcome.answers[0], truth, ".", alpha=0.6, rasterized=True)
            continue
        counts = np.zeros((len(classes), len(classes)))
        np.add.at(counts, (truth, outcome.answers), 1)
        image = axes.imshow(counts / counts.sum(axis=1, keepdims=True).clip(1), cmap="Blues", vmin=0, vmax=1)
        if len(classes) <= MAX_NAMED_CLASSES:
            names = [plain_label(name[:24]) for name in classes]
            axes.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 2 else 0)
            axes.set_yticks(range(len(names)), names)
    panels[0].set_ylabel(plain_label(problem.data.label_name[:40]))
    if classes:
        figure.colorbar(image, ax=panels, label="Share of the class", shrink=0.7)


def _gates(network: circuits.Network, outcomes: Sequence[Outcome], figure: matplotlib.figure.Figure) -> None:
    panels = figure.subplots(1, len(outcomes), squeeze=False)[0]
    for axes, outcome in zip(panels, outcomes, strict=True):
        lines = circuits.plot_gates(axes, network, outcome.gates[0])
        axes.set_title(condition_label(outcome.condition))
    figure.colorbar(lines, ax=panels, label="Gate (V)", shrink=0.7)


def _gate_counts(network: circuits.Network, outcomes: Sequence[Outcome], figure: matplotlib.figure.Figure) -> None:
    axes, learns = figure.subplots(), network.plastic
    ranges = network.gate_ranges[learns]
    for outcome in outcomes:
        counts, bins = np.histogram(outcome.gates[0, learns], 30, (ranges.min(), ranges.max()))
        axes.plot((bins[1:] + bins[:-1]) / 2, counts, drawstyle="steps-mid", **condition_style(outcome.condition))
    axes.set(xlabel="Gate (V)", ylabel="Edges")
    axes.set_yscale("symlog", linthresh=1)
    shared_legend(figure, columns=5)


def figures(problem: Problem, comparison: Comparison) -> list[Figure]:
    """Conditions whose first run failed are left out."""
    if not (shown := [outcome for outcome in comparison.outcomes if outcome.status[0] == "ok"]):
        return []
    size = (max(7.0, 2.0 * len(shown)), 2.8)
    seeds = "all seeds" if problem.data.classes else "the first seed"
    drawn = [
        Figure(
            "learning_curves",
            "Errors by epoch, as means over seeds. Chance is the constant guess.",
            partial(_curves, problem, shown, float(problem.test.error(comparison.linear_answers))),
        ),
        Figure("answers", f"Answers to the test rows, from {seeds}.", partial(_answers, problem, shown), size),
    ]
    network = comparison.chosen.network
    if comparison.chosen.name == "diode":
        caption = "The first seed's gates. An edge at the lowest gate is off, and one at the highest can grow no more."
        drawn.append(Figure("gates", caption, partial(_gate_counts, network, shown)))
    elif network.edge_count <= MAX_DRAWN_EDGES and (network.positions is not None or network.node_count < 500):
        caption = "The first seed's gates. Squares are inputs, diamonds constant sources and circles outputs."
        drawn.append(Figure("gates", caption, partial(_gates, network, shown), size))
    return drawn
