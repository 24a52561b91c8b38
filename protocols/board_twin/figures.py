"""Measurement beside prediction."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import PALETTE, plain_label
from protocols.board_twin.forecast import VARIANTS, Forecast
from protocols.board_twin.trials import Trial


def draw_agreement(trials: Sequence[Trial], figure: Figure) -> None:
    nodes, gates, outputs = figure.subplots(1, 3)
    shares = np.linspace(0.01, 0.999, 200)
    for label, name, colour in (("twin", "node_misses", PALETTE[2]), ("as designed", "nominal_misses", PALETTE[7])):
        misses = np.abs(np.concatenate([getattr(trial, name).ravel() for trial in trials]))
        nodes.semilogx(1e3 * np.quantile(misses, shares), shares, label=label, color=colour)
    nodes.set(xlabel="Error of a free node (mV)", ylabel="Share of readings below", xlim=(0.03, None))
    nodes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    for label, colour in (("standard", PALETTE[0]), ("overclamped", PALETTE[1])):
        if chosen := [each for each in trials if (each.recording.clamp == "standard") == (label == "standard")]:
            for axes, name, scale in ((gates, "gates", 1), (outputs, "outputs", 1e3)):
                points = np.hstack([[getattr(each.recording, name)[-1], getattr(each, name)[-1]] for each in chosen])
                axes.plot(*scale * points, ".", color=colour, alpha=0.6, label=label)
    for axes, quantity in ((gates, "final gate (V)"), (outputs, "final output (mV)")):
        axes.axline((1, 1), slope=1, color=PALETTE[7], linewidth=0.6)
        axes.set(xlabel=f"Measured {quantity}", ylabel=f"Predicted {quantity}")
    outputs.legend(loc="lower center", bbox_to_anchor=(0.4, 1), ncols=2, columnspacing=0.5, handletextpad=0)


def draw_replays(trials: Sequence[Trial], figure: Figure) -> None:
    panels = figure.subplots(len(trials), 3, squeeze=False, sharex="row")
    for (measured, predicted, outputs), trial in zip(panels, trials, strict=True):
        run = trial.recording
        measured.plot(run.steps, run.gates, linewidth=0.7)
        predicted.plot(run.steps, trial.gates, linewidth=0.7)
        predicted.sharey(measured)
        outputs.plot(run.steps, 1e3 * run.outputs, ".")
        outputs.set_prop_cycle(None)
        outputs.plot(run.steps, 1e3 * trial.outputs, linewidth=0.8)
        measured.set(xscale="log", xlim=(max(run.steps[-1] / 3000, 1), run.steps[-1] + 1), ylabel="Gates, board (V)")
        predicted.set(ylabel="Gates, twin (V)")
        predicted.set_title(plain_label(f"{PurePath(run.name).stem[-50:]}, {run.clamp.replace('_', ' ')}"))
        outputs.set(ylabel="Outputs (mV)")
    for axes in panels[-1]:
        axes.set(xlabel="Step")


def draw_cycles(runs: pd.DataFrame, figure: Figure) -> None:
    quantities = {"combined_error": "Combined error (V²)", "span": "Cycle span (V)"}
    for axes, (name, label) in zip(figure.subplots(1, 2), quantities.items(), strict=True):
        for colour, (loss, rows) in zip(PALETTE, runs.sort_values("period").groupby("loss"), strict=False):
            axes.loglog(rows.period, rows[f"measured_{name}"], "o", color=colour, label=f"{loss} loss, measured")
            axes.loglog(rows.period, rows[f"predicted_{name}"], "x-", color=colour, label=f"{loss} loss, twin")
        axes.set(xlabel="Period (s)", ylabel=label)
    axes.legend()


def draw_forecast(forecast: Forecast, figure: Figure) -> None:
    axes, is_hinge = figure.subplots(), forecast.loss == "hinge"
    for name, errors in forecast.errors.items():
        curve = pd.DataFrame(errors).mean().to_numpy() * (100 if is_hinge else 1)
        axes.semilogx(forecast.seconds[1:], curve[1:], "-" if name in ("raw", "sdil") else "--", label=VARIANTS[name])
    axes.set(xlabel="Learning time (s)", ylabel="Mean error (%)" if is_hinge else "Mean squared error (V²)")
    axes.set_title("Forecast, not measurement")
    figure.legend(loc="outside right center")
