"""Combined error and cycle span against period."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis import Interval
from circuits.arrays import Floats
from protocols.ring.condition_styles import condition_style

# A solved task leaves only rounding, which would stretch an axis over thirty decades; hence the lowest values drawn.
_QUANTITIES = {"combined_error": ("Combined error (V²)", 1e-8), "span": ("Cycle span (V)", 1e-5)}


def _draw_curve(axes: Axes, periods: Floats, means: Sequence[Interval], condition: str, lowest: float) -> None:
    mean, low, high = np.maximum([dataclasses.astuple(each) for each in means], lowest).T
    colour = condition_style(condition)["color"]
    axes.plot(periods, mean, marker=".", **condition_style(condition))
    axes.plot(periods[mean == lowest], mean[mean == lowest], "v", color=colour, markersize=6)
    axes.fill_between(periods, low, high, color=colour, alpha=0.15, linewidth=0)


def draw_periods(results: Mapping[str, Mapping[str, Any]], measured: pd.DataFrame, figure: Figure) -> None:
    panels = figure.subplots(len(_QUANTITIES), len(results), sharex=True, squeeze=False)
    for column, (pair, curves) in zip(panels.T, results.items(), strict=True):
        board = measured[measured.pair == pair]
        for axes, (quantity, (label, lowest)) in zip(column, _QUANTITIES.items(), strict=True):
            for condition, means in curves.get(quantity, {}).items():
                _draw_curve(axes, np.array(curves["periods"]), means, condition, lowest)
            if len(measured):
                axes.plot(
                    board.period, board[quantity], "ks", fillstyle="none", markersize=5, label="The board, measured"
                )
                axes.plot(
                    board.period, board[f"twin_{quantity}"], "k.-", linewidth=0.9, label="The board's twin, fitted"
                )
            axes.set(xscale="log", yscale="log", ylabel=label, title=pair.capitalize())
            axes.xaxis.set_major_formatter("{x:g}")
        if slopes := curves.get("span_exponent"):
            keys = [Line2D([], [], **condition_style(name)) for name in slopes]
            texts = [f"{slope.estimate:.2f}" for slope in slopes.values()]
            column[-1].legend(keys, texts, title="Slope", loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.5)
        column[-1].set_xlabel("Period (s)")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
