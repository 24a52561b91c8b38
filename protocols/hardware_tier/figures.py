"""The tier's figures."""

from functools import partial
from typing import Any

import matplotlib.figure
import numpy as np

from analysis import Figure, chance_line, shared_legend
from protocols.hardware_tier.gates import agreement_limit
from protocols.hardware_tier.tier import IDEAL_OVERCLAMP, MATCHED_SDIL, Tier
from protocols.ring.condition_styles import condition_label, condition_style
from protocols.ring.figures import CURVE_NOTE, draw_curve_panels, trained_networks_figure
from protocols.ring.runs import CHANCE

_CONTROLS = {IDEAL_OVERCLAMP: "overclamp", MATCHED_SDIL: "sdil"}
_SMALLEST_MISS = 1e-17
_VALUE: dict[str, Any] = {"va": "center", "bbox": {"color": "white", "pad": 0}}


def _colour(arm: str) -> str:
    # Clean is black elsewhere, which would hide its interval.
    return "grey" if arm == "clean" else str(condition_style(_CONTROLS.get(arm, arm))["color"])


def _draw_errors(tier: Tier, figure: matplotlib.figure.Figure) -> None:
    panels = figure.subplots(len(tier.outcomes), 2, sharex=True, sharey=True, squeeze=False)
    labels = {"final_error": "Final error (%)", "curve_area": "Mean error over training (%)"}
    for row, side in zip(panels, tier.outcomes, strict=True):
        for axes, (endpoint, label) in zip(row, labels.items(), strict=True):
            for place, arm in enumerate(tier.arms):
                mean = tier.mean(side, arm, endpoint)
                axes.barh(place, 100 * mean.estimate, 0.7, color=_colour(arm), alpha=0.4 if arm in _CONTROLS else 1)
                axes.hlines(place, 100 * mean.low, 100 * mean.high, color="black", linewidth=0.8)
                value = f"{100 * mean.estimate:.1f}"
                axes.annotate(value, (100 * mean.high, place), (3, 0), textcoords="offset points", **_VALUE)
            axes.set(xlabel=label, title=f"Side {side}, {tier.settings.engine}")
            chance_line(axes, 100 * CHANCE, vertical=True)
            axes.margins(x=0.1)
    panels[0, 0].set_yticks(range(len(tier.arms)), map(condition_label, tier.arms))
    panels[0, 0].invert_yaxis()
    shared_legend(figure)


def _draw_agreement(tier: Tier, figure: matplotlib.figure.Figure) -> None:
    axes = figure.subplots()
    for place, arm in enumerate(tier.arms):
        misses = np.concatenate([arms[arm].runs["kernel_miss"] for arms in tier.outcomes.values()])
        axes.plot(np.maximum(misses, _SMALLEST_MISS), np.full(len(misses), place), "|", color=_colour(arm), ms=8)
    axes.axvline(
        agreement_limit(tier), color="black", linestyle="--", linewidth=0.8, label="The most that gate H1 allows"
    )
    axes.set(xscale="log", xlabel="Largest difference between kernel and ngspice in a run (V)")
    axes.set_yticks(range(len(tier.arms)), map(condition_label, tier.arms))
    axes.set_ylim(len(tier.arms) - 0.5, -0.5)
    shared_legend(figure)


def error_figure(tier: Tier) -> Figure:
    caption = "Training error with 95% intervals over tasks. Any pale bar is a control."
    return Figure(
        "errors", caption, partial(_draw_errors, tier), (7, 0.3 + len(tier.outcomes) * (0.9 + 0.2 * len(tier.arms)))
    )


def learning_figures(tier: Tier) -> list[Figure]:
    panels = {
        f"Side {side}, {tier.settings.engine}": {name: each for name, each in arms.items() if name != MATCHED_SDIL}
        for side, arms in tier.outcomes.items()
    }
    size = (max(6, 1.8 * len(tier.outcomes)), 3.2)
    curves = Figure(
        "learning_curves", f"Mean error during training. {CURVE_NOTE}", partial(draw_curve_panels, panels), size
    )
    side = min(tier.outcomes)
    examples = {name: outcome for name, outcome in tier.outcomes[side].items() if name not in _CONTROLS}
    return [curves, trained_networks_figure(examples, f"side {side}")]


def agreement_figure(tier: Tier) -> Figure:
    caption = "How far our solver, the kernel, is from ngspice in its node voltages. Each mark is a run."
    return Figure("agreement", caption, partial(_draw_agreement, tier), (6, 1.1 + 0.2 * len(tier.arms)))
