"""The study's figures, with a panel for each backbone."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis import Interval, chance_line, shared_legend
from protocols.plugin_transfer.endpoints import Comparison, label, title
from protocols.ring.condition_styles import condition_style


def _panels(figure: Figure, backbones: Sequence[str], across: str, up: str) -> Iterator[tuple[Axes, str]]:
    distinct = list(dict.fromkeys(backbones))
    panels = figure.subplots(1, len(distinct), sharey=True, squeeze=False)[0]
    for axes, backbone in zip(panels, distinct, strict=True):
        axes.set(title=title(backbone), xlabel=across)
        yield axes, backbone
    panels[0].set_ylabel(up)
    shared_legend(figure, "outside lower center")


def _draw_intervals(axes: Axes, own: Sequence[Comparison], series: Sequence[dict[str, Interval]], line: str) -> None:
    places = np.arange(len(own))
    for index, name in enumerate(series[0]):
        middle, low, high = 100 * np.array([(at[name].estimate, at[name].low, at[name].high) for at in series]).T
        shifted = places + 0.06 * (index - (len(series[0]) - 1) / 2)
        axes.errorbar(
            shifted,
            middle,
            [middle - low, high - middle],
            fmt=f"o{line}",
            color=condition_style(name)["color"],
            label=label(name),
            clip_on=False,
        )
    axes.set_xticks(places, [f"{each.severity:g}" for each in own])
    axes.set_xlim(-0.4, len(own) - 0.6)


def draw_accuracy(comparisons: Sequence[Comparison], chance: float, figure: Figure) -> None:
    for axes, backbone in _panels(figure, [each.backbone for each in comparisons], "Severity", "Test accuracy (%)"):
        own = [each for each in comparisons if each.backbone == backbone]
        _draw_intervals(axes, own, [each.accuracy for each in own], "-")
        chance_line(axes, 100 * chance)
        axes.set_ylim(0, 100)


def draw_differences(comparisons: Sequence[Comparison], figure: Figure) -> None:
    backbones = [each.backbone for each in comparisons]
    for axes, backbone in _panels(figure, backbones, "Severity", "Lead of SDIL (points)"):
        own = [each for each in comparisons if each.backbone == backbone]
        axes.axhline(0, color="grey", linewidth=0.8)
        _draw_intervals(axes, own, [each.sdil_minus for each in own], "")
        axes.set_yscale("symlog", linthresh=3, linscale=1.2)
        axes.yaxis.set_ticks([-100, -30, -10, -3, -2, -1, 0, 1, 2, 3, 10, 30, 100])
        axes.yaxis.set_major_formatter("{x:g}")
    figure.axes[0].autoscale(axis="y")


def draw_curves(runs: pd.DataFrame, chance: float, figure: Figure) -> None:
    shown = runs[(runs["condition"] == "clean") | (runs["severity"] == runs["severity"].max())]
    for axes, backbone in _panels(figure, list(runs["backbone"]), "Epoch", "Validation accuracy (%)"):
        for name, own in shown[shown["backbone"] == backbone].groupby("condition", sort=False):
            curve = 100 * np.mean(list(own["curve"]), axis=0)
            axes.plot(1 + np.arange(len(curve)), curve, **condition_style(str(name)))[0].set_label(label(str(name)))
        chance_line(axes, 100 * chance)
        axes.set_ylim(0, 100)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
