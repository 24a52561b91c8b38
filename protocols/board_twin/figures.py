"""Measurement beside prediction."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import PALETTE, chance_line, plain_label, shared_legend
from circuits.board.recordings.experiment import known_mean
from protocols.board_twin.forecast import VARIANTS, Forecast
from protocols.board_twin.trials import Trial


def draw_agreement(trials: Sequence[Trial], figure: Figure) -> None:
    nodes, gates, outputs = figure.subplots(1, 3)
    shares = np.linspace(0.01, 0.999, 200)
    for label, name, colour in (
        ("Twin", "node_misses", PALETTE[2]),
        ("Board as designed", "nominal_misses", PALETTE[7]),
    ):
        misses = np.abs(np.concatenate([getattr(trial, name).ravel() for trial in trials]))
        nodes.semilogx(1e3 * np.nanquantile(misses, shares), shares, label=label, color=colour)
    nodes.set(xlabel="Error of a free node (mV)", ylabel="Share of readings below", xlim=(0.03, None))
    for label, colour in (("Standard clamping", PALETTE[0]), ("Overclamping", PALETTE[1])):
        if chosen := [each for each in trials if (each.recording.clamp == "standard") == (label != "Overclamping")]:
            for axes, name, scale in ((gates, "gates", 1), (outputs, "outputs", 1e3)):
                points = np.hstack([[getattr(each.recording, name)[-1], getattr(each, name)[-1]] for each in chosen])
                axes.plot(*scale * points, ".", color=colour, alpha=0.6, label=label)
    for axes, quantity in ((gates, "final gate (V)"), (outputs, "final output (mV)")):
        axes.axline((2, 2), slope=1, color=PALETTE[7], linewidth=0.6)
        axes.set(xlabel=f"Measured {quantity}", ylabel=f"Predicted {quantity}")
    shared_legend(figure)


def draw_replays(trials: Sequence[Trial], figure: Figure) -> None:
    panels = figure.subplots(len(trials), 3, squeeze=False, sharex="row")
    for (measured, predicted, outputs), trial in zip(panels, trials, strict=True):
        run = trial.recording
        shown = (run.steps % (run.repeats * len(run.inputs)) <= 1) | (not run.alternates)
        shown = (shown if shown.sum() > 2 else True) & (run.learning_time > 0)
        seconds = run.learning_time[shown]
        measured.plot(seconds, run.gates[shown], linewidth=0.7)
        predicted.plot(seconds, trial.gates[shown], linewidth=0.7)
        predicted.sharey(measured)
        outputs.plot(seconds, 1e3 * run.outputs[shown], ".", markersize=2)
        outputs.set_prop_cycle(None)
        outputs.plot(seconds, 1e3 * trial.outputs[shown], linewidth=0.8)
        measured.set(xscale="log", ylabel="Gates, board (V)", title=plain_label(f"…{PurePath(run.name).stem[-17:]}"))
        if len(seconds) > 1:
            measured.set_xlim(max(seconds[-1] / 3000, seconds[0]), seconds[-1])
        predicted.set(ylabel="Gates, twin (V)", title=f"Period {run.period:.2g} s" if run.alternates else "")
        outputs.set(ylabel="Outputs (mV)", title="Standard clamping" if run.clamp == "standard" else "Overclamping")
    for axes in panels[-1]:
        axes.set(xlabel="Learning time (s)")


def draw_cycles(runs: pd.DataFrame, figure: Figure) -> None:
    quantities = {"combined_error": "Combined error (V²)", "span": "Cycle span (V)"}
    for axes, (name, label) in zip(figure.subplots(1, 2), quantities.items(), strict=True):
        for colour, (loss, rows) in zip(PALETTE, runs.sort_values("period").groupby("loss"), strict=False):
            tasks = "Classification" if loss == "hinge" else "Regression"
            style: dict[str, Any] = {"color": colour, "markersize": 6, "fillstyle": "none"}
            axes.loglog(rows.period, rows[f"measured_{name}"], "o", label=f"{tasks}, board", **style)
            axes.loglog(rows.period, rows[f"predicted_{name}"], ".-", color=colour, label=f"{tasks}, twin")
        axes.set(xlabel="Period (s)", ylabel=label)
    shared_legend(figure)


def draw_drift(drift: Sequence[Mapping[str, Any]], figure: Figure) -> None:
    axes = figure.subplots()
    for same_task, label, marker in ((True, "Same task", "o"), (False, "Different tasks (upper bound)", "s")):
        if rows := [row for row in drift if row["same_task"] == same_task]:
            middle, low, high = np.transpose([dataclasses.astuple(row["rms_change"]) for row in rows])
            hours = [max(row["median_hours"], 0.12) for row in rows]
            axes.errorbar(hours, middle, np.abs([middle - low, high - middle]), fmt=marker, capsize=2, label=label)
    axes.set_xlim(0.1, max(30, 3 * max(row["median_hours"] for row in drift)))
    axes.set_ylim(
        0.3 * min(row["rms_change"].estimate for row in drift) or 1e-3,
        3 * max(row["rms_change"].estimate for row in drift) or 1,
    )
    axes.set(xscale="log", yscale="log", xlabel="Median time between the runs (h)", ylabel="RMS change of offset (V/s)")
    shared_legend(figure)


def draw_forecast(forecast: Forecast, figure: Figure) -> None:
    axes, is_hinge = figure.subplots(), forecast.loss == "hinge"
    # Later lines are thinner or broken, so that those which coincide all show.
    lines = zip((5.0, 3.2, 1.6, 1.3, 1.3, 1.3), ("-", "-", "-", "--", "-.", ":"), strict=True)
    for index, ((name, errors), (width, dashes)) in enumerate(zip(forecast.errors.items(), lines, strict=True)):
        curves = known_mean(errors.swapaxes(1, 2))[:, 1:] * (100 if is_hinge else 1)
        axes.semilogx(
            forecast.seconds[1:], curves[0], dashes, label=VARIANTS[name], color=PALETTE[index], linewidth=width
        )
        axes.fill_between(
            forecast.seconds[1:], curves.min(axis=0), curves.max(axis=0), color=PALETTE[index], alpha=0.15, linewidth=0
        )
    if is_hinge:
        chance_line(axes, 50)
    axes.set(xlabel="Learning time (s)", ylabel="Mean error (%)" if is_hinge else "Mean squared error (V²)")
    axes.set(title="Forecast, not measurement", yscale="linear" if is_hinge else "log")
    figure.legend(loc="outside right center")
