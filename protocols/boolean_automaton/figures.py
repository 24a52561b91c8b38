"""The study's figures. A line is the mean over seeds, and its band runs from the lowest seed to the highest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter
from numpy.typing import ArrayLike

from analysis import PALETTE, shared_legend
from protocols.boolean_automaton.analyses import ablation, hebbian, offsets, routing, saturation
from protocols.boolean_automaton.analyses.construction import STAGES
from protocols.boolean_automaton.outcome import Outcome

_BPC = "Bits per character"
_CHANGE = "Divergence of the output (bits)"
_ARRAYS = {"wx": "Input weights", "wh": "Recurrent weights", "bh": "Unit biases", "wy": "Output weights"}


def _arms(outcome: Outcome) -> Iterator[tuple[str, dict[str, Any], str]]:
    return ((name, arm, colour) for (name, arm), colour in zip(outcome.arms.items(), PALETTE, strict=False))


def _curves(axes: Axes, outcome: Outcome, x: ArrayLike, key: str, control: str | None = None) -> None:
    """One line an arm, with its control dashed."""
    for name, arm, colour in _arms(outcome):
        axes.plot(x, arm[key].mean(axis=0), color=colour, label=name)
        axes.fill_between(x, arm[key].min(axis=0), arm[key].max(axis=0), color=colour, alpha=0.2, linewidth=0)
        if control:
            axes.plot(x, arm[control].mean(axis=0), "--", color=colour, linewidth=0.9)
    if control:
        axes.plot([], [], "--", color="0.4", label="Scrambled weights" if "scrambled" in control else "Kept at random")


def _unigram(axes: Axes, bpc: float) -> None:
    axes.axhline(bpc, color="0.4", linestyle=":", linewidth=1, label="Byte frequencies")


def _logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(LogFormatter())


def training(outcome: Outcome, figure: Figure) -> None:
    axes = figure.subplots()
    epochs = next(iter(outcome.arms.values()))["training_curve"].shape[1]
    _curves(axes, outcome, np.arange(1, epochs + 1), "training_curve")
    for line in axes.lines:
        line.set_linewidth(0.5)  # Thousands of epochs jitter.
    _unigram(axes, outcome.unigram["bpc"])
    axes.set(xlabel="Epoch", ylabel="Running loss (bits per character)")
    _logarithmic(axes)
    shared_legend(figure)


def boolean(outcome: Outcome, figure: Figure) -> None:
    margins, leverage, flips = figure.subplots(1, 3)
    edges = saturation.MARGIN_EDGES
    _curves(margins, outcome, np.sqrt(edges[1:] * edges[:-1]), "margin_histogram")
    margins.axvline(1, color="0.6", linewidth=0.6)
    margins.set(xlabel="Margin |z|", ylabel="Share of states", xscale="log")
    for _, arm, colour in _arms(outcome):
        # The floor keeps a dead network on the logarithmic axis.
        leverage.plot(saturation.BITS, np.maximum(arm["leverage_by_bit"].mean(axis=0), 1e-18), ".-", color=colour)
        flips.ecdf(arm["unit_flips"].ravel(), color=colour)
    leverage.set(xlabel="Toggled bit (31 is the sign)", ylabel=_CHANGE, yscale="log")
    flips.set(xlabel="Sign changes", ylabel="Cumulative share of units")
    shared_legend(figure)


def removal(outcome: Outcome, figure: Figure) -> None:
    top, pruned = figure.subplots(1, 2, sharey=True)
    _curves(top, outcome, ablation.TOP_COUNTS, "top_curve", "random_top_curve")
    _curves(pruned, outcome, ablation.DENSITIES, "pruning_curve", "random_pruning_curve")
    for axes, published in [(top, ablation.TOP), (pruned, ablation.DENSITY)]:
        axes.axvline(published, color="0.6", linewidth=0.6)
        _unigram(axes, outcome.unigram["bpc"])
    top.set(xlabel="Units kept in the readout", ylabel=_BPC, ylim=(0, None))
    pruned.set(xlabel="Share of recurrent weights kept")
    shared_legend(figure)


def depth(outcome: Outcome, figure: Figure) -> None:
    flips, output, dominant = figure.subplots(1, 3)
    depths = np.arange(offsets.DEEPEST_OFFSET + 1)
    _curves(flips, outcome, depths, "flips_by_offset", "scrambled_flips_by_offset")
    _curves(output, outcome, depths, "kl_by_offset", "scrambled_kl_by_offset")
    for _, arm, colour in _arms(outcome):
        dominant.ecdf(arm["unit_dominant_offset"].ravel(), color=colour)
        dominant.ecdf(arm["scrambled_unit_dominant_offset"].ravel(), color=colour, linestyle="--", linewidth=0.9)
    flips.set(xlabel="Offset of the replaced byte", ylabel="Signs changed", ylim=(0, None))
    output.set(xlabel="Offset of the replaced byte", ylabel=_CHANGE, ylim=(0, None))
    dominant.set(xlabel="Dominant offset", ylabel="Cumulative share of units")
    shared_legend(figure)


def hubs(outcome: Outcome, figure: Figure) -> None:
    units, entries, drawing = figure.subplots(1, 3, width_ratios=[1, 1, 1.4])
    first = next(iter(outcome.networks.values()))
    _curves(units, outcome, 1 + np.arange(len(first["hub_curve"])), "hub_curve", "scrambled_hub_curve")
    _curves(entries, outcome, routing.ENTRY_COUNTS, "backbone_curve", "scrambled_backbone_curve")
    units.set(xlabel="Unit, by rank", ylabel="Share of steps as a source", xscale="log", ylim=(0, 1))
    entries.set(xlabel="Commonest recurrent weights", ylabel="Share of all sources", xscale="log", ylim=(0, 1))
    members = np.unique(first["backbone_entries"])
    turns = np.exp(2j * np.pi * np.arange(len(members)) / len(members))
    places = dict(zip(members, zip(turns.real, turns.imag, strict=True), strict=True))
    shares = first["backbone_entry_shares"]
    for (target, source), width in zip(first["backbone_entries"], 2 * shares / (shares[0] or 1), strict=True):
        arrow = {"arrowstyle": "-|>", "color": PALETTE[0], "alpha": 0.7, "lw": width, "shrinkA": 8, "shrinkB": 8}
        drawing.annotate("", places[target], places[source], arrowprops=arrow | {"connectionstyle": "arc3,rad=0.15"})
    for unit, place in places.items():
        feeds_itself = (first["backbone_entries"] == unit).all(axis=1).any()
        drawing.text(*place, f"{unit}{'↺' * int(feeds_itself)}", ha="center", va="center", size=7)
    drawing.plot(turns.real, turns.imag, "o", color="0.92", markersize=14, clip_on=False)
    drawing.set(title="Backbone, by unit number", xlim=(-1.15, 1.15), ylim=(-1.15, 1.15))
    drawing.set_axis_off()
    shared_legend(figure)


def blends(outcome: Outcome, figure: Figure) -> None:
    panels = figure.subplots(1, len(hebbian.MATRICES), sharey=True)
    for axes, name in zip(panels, hebbian.MATRICES, strict=True):
        _curves(axes, outcome, hebbian.TRAINED_SHARES, f"{name}_blend_curve")
        _unigram(axes, outcome.unigram["bpc"])
        axes.set(title=_ARRAYS[name], xlabel="Trained share")
    panels[0].set(ylabel=_BPC)
    _logarithmic(panels[0])
    shared_legend(figure)


def contest(outcome: Outcome, figure: Figure) -> None:
    inside, outside = figure.subplots(1, 2, sharey=True)
    for axes, score, title in [(inside, "bpc", "In sample"), (outside, "held_out_bpc", "Held out")]:
        bars = axes.barh(list(STAGES.values()), [outcome.construction[f"{key}_{score}"] for key in STAGES], color="0.7")
        axes.bar_label(bars, fmt="%.2f", padding=2, bbox={"color": "white", "pad": 0})
        axes.axvline(outcome.unigram[score], color="0.4", linestyle=":", linewidth=1, label="Byte frequencies")
        axes.set(title=title, xlabel=_BPC)
    for name, arm, colour in _arms(outcome):
        scores = [(inside, name, "trained_bpc"), (outside, name, "held_out_bpc")]
        for axes, label, key in [*scores, (outside, f"{name}, stopped early", "early_stopped_held_out_bpc")]:
            if key in arm:
                axes.barh(label, arm[key].mean(), color=colour)
                axes.plot(arm[key], [label] * len(arm[key]), "k.")
    inside.invert_yaxis()
    shared_legend(figure)


def tables(outcome: Outcome, figure: Figure) -> None:
    skip_grams, factors, synergy = figure.subplots(1, 3)
    for suffix, label, style in [
        ("", "In sample", "-"),
        ("shuffled", "Shuffled", "--"),
        ("held_out", "Held out", "-."),
    ]:
        skip_grams.plot(outcome.patterns[f"{suffix}_bpc".lstrip("_")], style, color="k", label=label)
        for name, arm, colour in _arms(outcome):
            scores = arm[f"unit_factor_r2_{suffix}".rstrip("_")].ravel()
            factors.ecdf(scores.clip(-1), color=colour, linestyle=style, label=None if suffix else name)
        if suffix != "held_out":
            synergy.ecdf(outcome.patterns[f"{suffix}_synergy".lstrip("_")], color="k", linestyle=style)
    synergy.set(title="Synergy", xlabel="Synergy of two offsets (bits)", ylabel="Cumulative share of pairs")
    skip_grams.set(title="Skip-gram tables", xlabel="Offsets used", ylabel=_BPC)
    factors.locator_params(axis="x", nbins=5)
    factors.set(title="Factor map", xlabel="R² (cut off at −1)", ylabel="Cumulative share of units")
    shared_legend(figure)
