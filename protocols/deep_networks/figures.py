"""The study's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from analysis import chance_line, shared_legend
from protocols.ring.condition_styles import condition_style

_TICKS = (0.01, 0.03, 0.1, 0.3, 1, 2, 3, 5, 10, 20, 30, 50, 100)
_MOST_PANELS = 4


def _percent_axis(axes: Axes, lowest: float, chance: float) -> None:
    chance_line(axes, 100 * chance)
    axes.set_yscale("log")
    bottom = max([_TICKS[0], *(tick for tick in _TICKS if tick < 100 * lowest)])
    ticks = [tick for tick in _TICKS if tick >= bottom and (bottom >= 0.3 or tick not in (2, 5, 20, 50))]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_ylim(bottom, 100)


def draw_sizes(runs: pd.DataFrame, chance: float, figure: Figure) -> None:
    errors, gates = figure.subplots(1, 2, sharex=True)
    for condition, own in runs.groupby("condition", sort=False):
        style = condition_style(str(condition))
        for axes, column in ((errors, "test_error"), (gates, "gates_at_top")):
            floor = _TICKS[0] if axes is errors else 0
            means = (100 * own.groupby("edges")[column].mean()).clip(floor)
            axes.plot(means.index, means, **style)
            axes.plot(own["edges"], (100 * own[column]).clip(floor), ".", color=style["color"], zorder=6, clip_on=False)
    _percent_axis(errors, runs["test_error"].min(), chance)
    errors.set(ylabel="Test error (%)", title="Errors")
    gates.set(ylabel="Learning gates at their upper limit (%)", title="Gates that ran away", ylim=(0, None))
    sizes = sorted(set(runs["edges"]))
    for axes in (errors, gates):
        axes.set(xscale="log", xlabel="Edges")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.xaxis.set_minor_formatter(NullFormatter())
    shared_legend(figure, "outside lower center")


def draw_curves(runs: pd.DataFrame, chance: float, figure: Figure) -> None:
    sizes = sorted(set(runs["hidden"]))[-_MOST_PANELS:]
    panels = figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0]
    for axes, hidden in zip(panels, sizes, strict=True):
        sound = runs[(runs["hidden"] == hidden) & (runs["status"] == "ok")]
        for condition, own in sound.groupby("condition", sort=False):
            curve = np.maximum(100 * np.mean(list(own["curve"]), axis=0), _TICKS[0])
            axes.plot(curve, **condition_style(str(condition)))
        _percent_axis(axes, runs["training_error"].min(), chance)
        axes.set(title=f"{hidden:,} hidden nodes", xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    panels[0].set_ylabel("Training error (%)")
    shared_legend(figure, "outside lower center")
