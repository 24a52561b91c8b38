"""Yield as maps and curves, and budgets against size."""

from collections.abc import Sequence
from functools import partial
from string import ascii_lowercase
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator

from analysis import Figure
from protocols.ring.condition_styles import condition_label, condition_style
from protocols.tolerance.budgets import Limit
from protocols.tolerance.imperfections import IMPERFECTIONS, Others
from protocols.tolerance.sweep import Case
from protocols.tolerance.tolerances import Tolerances

_MARKERS = {"within": "o", "at_least": "^", "below": "v", "none": "x"}
_MAP_MARKERS = {"within": "o", "at_least": ">", "below": "<"}
_REQUIRED: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 0.8, "label": "Yield required"}


def _panels(figure: matplotlib.figure.Figure, count: int, columns: int) -> list[Axes]:
    columns = min(columns, count)
    return [figure.add_subplot(-(-count // columns), columns, index + 1) for index in range(count)]


def _legend(figure: matplotlib.figure.Figure, swept: dict[str, list[str]], *more: Line2D) -> None:
    conditions = dict.fromkeys(name for names in swept.values() for name in names)
    handles = [Line2D([], [], **condition_style(condition)) for condition in conditions] + list(more)
    figure.legend(handles=handles, loc="outside upper center", ncols=min(len(handles), 6))


def _levels_run(tolerances: Tolerances, others: Others, error: str) -> Sequence[float]:
    """Sweeps stop where yield collapses, and the levels beyond them all would be empty space."""
    longest = max(len(each) for case, each in tolerances.yields.items() if (case.others, case.error) == (others, error))
    return tolerances.settings.levels_of(error)[: max(longest, 2)]


def _place(levels: Sequence[float], level: float) -> float:
    """Levels stand one step apart, with the absent error at 0, where a logarithmic axis would have no room for it."""
    return float(np.interp(np.log(level), np.log(levels[1:]), np.arange(1, len(levels))))


def _label_levels(axes: Axes, error: str, levels: Sequence[float], most: int) -> None:
    ticks = range(0, len(levels), -(-len(levels) // most))
    axes.set_xticks(ticks, [IMPERFECTIONS[error].text(levels[tick], digits=3) for tick in ticks], fontsize=7)
    axes.set(xlim=(-0.5, len(levels) - 0.5), xlabel=IMPERFECTIONS[error].title)


def _draw_maps(tolerances: Tolerances, others: Others, figure: matplotlib.figure.Figure) -> None:
    swept, sides = tolerances.swept(others), tolerances.sides
    for axes, (error, conditions) in zip(_panels(figure, len(swept), 2), swept.items(), strict=True):
        levels = _levels_run(tolerances, others, error)
        cases = [Case(others, error, condition, side) for condition in conditions for side in sides]
        cells = np.full((len(cases), len(levels)), np.nan)
        for row, case in enumerate(cases):
            yields, limit = tolerances.yields[case], tolerances.budgets[case].estimate
            cells[row, : len(yields)] = [100 * each.estimate for each in yields]
            if limit.level is not None:
                axes.plot(_place(levels, limit.level), row, _MAP_MARKERS[limit.kind], color="black")
        image = axes.imshow(cells, vmin=0, vmax=100, aspect="auto", interpolation="nearest")
        axes.hlines(len(sides) * np.arange(1, len(conditions)) - 0.5, -0.5, len(levels) - 0.5, color="white")
        names = [f"{condition_label(case.condition)}, side {case.side}" for case in cases]
        axes.set_yticks(range(len(cases)), names, fontsize=6)
        axes.set_facecolor("0.9")
        _label_levels(axes, error, levels, most=6)
    figure.colorbar(image, ax=figure.axes, label="Yield (%)", location="top", shrink=0.4, aspect=30, pad=0.01)


def _draw_yield(axes: Axes, tolerances: Tolerances, cases: Sequence[Case]) -> None:
    for index, case in enumerate(cases):
        low, mean, high = 100 * np.transpose([(each.low, each.estimate, each.high) for each in tolerances.yields[case]])
        style = condition_style(case.condition)
        places = np.arange(len(mean)) + 0.14 * (index - (len(cases) - 1) / 2)  # Conditions often share a curve.
        axes.plot(places, mean, marker="o", markersize=1.8 * style.get("linewidth", 1.3), **style)
        axes.fill_between(places, low, high, color=style["color"], alpha=0.15, linewidth=0)
    required = tolerances.clean[cases[0].side].solved.mean() - tolerances.settings.margin
    axes.axhline(100 * required, **_REQUIRED)
    axes.set_ylim(-4, 104)
    _label_levels(axes, cases[0].error, _levels_run(tolerances, cases[0].others, cases[0].error), most=5)


def _draw_curves(
    tolerances: Tolerances, others: Others, swept: dict[str, list[str]], figure: matplotlib.figure.Figure
) -> None:
    panels = figure.subplots(len(swept), len(tolerances.sides), sharey=True, squeeze=False)
    for letter, row, (error, conditions) in zip(ascii_lowercase, panels, swept.items(), strict=False):
        for axes, side in zip(row, tolerances.sides, strict=True):
            _draw_yield(axes, tolerances, [Case(others, error, condition, side) for condition in conditions])
            axes.set_title(f"({letter}) " * (axes is row[0]) + f"Side {side}", loc="left", fontsize=8)
        row[0].set_ylabel("Yield (%)")
    _legend(figure, swept, Line2D([], [], **_REQUIRED))


def _draw_budget(axes: Axes, tolerances: Tolerances, cases: Sequence[Case], shift: float) -> None:
    scale, levels = IMPERFECTIONS[cases[0].error].scale, tolerances.settings.levels_of(cases[0].error)

    def height(limit: Limit) -> float:
        return scale * (levels[1] / 3 if limit.level is None else limit.level)

    budgets, style = [tolerances.budgets[case] for case in cases], condition_style(cases[0].condition)
    colour = style["color"]
    edges = shift * 2 * np.square([case.side for case in cases])
    axes.plot(edges, [np.nan if each.estimate.level is None else height(each.estimate) for each in budgets], **style)
    for place, budget in zip(edges, budgets, strict=True):
        axes.plot(place, height(budget.estimate), _MARKERS[budget.estimate.kind], color=colour, markersize=4)
        axes.vlines(place, height(budget.low), height(budget.high), color=colour, linewidth=2.5, alpha=0.3)


def _slope_text(tolerances: Tolerances, others: Others, error: str) -> str:
    condition = tolerances.leading_condition(others, error)
    exponent = tolerances.exponents[others, error, condition]
    if exponent is None or exponent.kind != "within":
        return ""
    return f"{condition_label(condition)}: slope {exponent.slope.estimate:z.2f}".replace("-", "−")


def _draw_budgets(tolerances: Tolerances, others: Others, figure: matplotlib.figure.Figure) -> None:
    swept, edges = tolerances.swept(others), 2 * np.square(tolerances.sides)
    for axes, (name, conditions) in zip(_panels(figure, len(swept), 4), swept.items(), strict=True):
        for index, condition in enumerate(conditions):
            cases = [Case(others, name, condition, side) for side in tolerances.sides]
            _draw_budget(axes, tolerances, cases, shift=1.13 ** (index - (len(conditions) - 1) / 2))
        error, levels = IMPERFECTIONS[name], _levels_run(tolerances, others, name)
        lowest, highest = error.scale * levels[1], error.scale * levels[-1]
        axes.set(
            xscale="log",
            yscale="log",
            ylabel=f"Budget ({error.unit})",
            ylim=(lowest / 5, 1.6 * highest),
        )
        axes.set_title(f"{error.label}\n{_slope_text(tolerances, others, name)}", fontsize=7.5)
        axes.axhspan(lowest / 5, lowest / 1.8, color="0.92", zorder=0)
        axes.set_xticks(edges, map(str, edges))
        axes.yaxis.set_major_locator(LogLocator(numticks=8))
        axes.yaxis.set_major_formatter(FuncFormatter(partial(_tick_text, lowest)))
        axes.minorticks_off()
    figure.supxlabel("Edges", fontsize=8)
    _legend(figure, swept)


def _tick_text(lowest: float, value: float, _: object) -> str:
    return "" if value <= lowest / 1.8 else f"{value:g}" if value < 1000 else f"{value / 1000:g}k"


def _curves_size(tolerances: Tolerances, errors: int) -> tuple[float, float]:
    return max(5, 0.6 + 2.2 * len(tolerances.sides)), 0.6 + 1.5 * errors


def budget_figures(tolerances: Tolerances, others: Others) -> list[Figure]:
    swept = tolerances.swept(others)
    map_rows = len(tolerances.sides) * max(map(len, swept.values()))
    maps = Figure(
        f"yield_maps_{others}",
        "Yield by level, for each condition and side. A dot is the budget, and an arrowhead a bound on it. Grey "
        "cells were not run, since yield had collapsed at a lower level.",
        partial(_draw_maps, tolerances, others),
        (7.5, 0.7 + -(-len(swept) // 2) * (0.7 + 0.1 * map_rows)),
    )
    curves = Figure(
        f"yield_curves_{others}",
        "Yield with 95% intervals, and conditions set slightly apart. A budget ends where its curve first falls below "
        "the yield required.",
        partial(_draw_curves, tolerances, others, swept),
        _curves_size(tolerances, len(swept)),
    )
    budgets = Figure(
        f"budget_by_size_{others}",
        "Budget against size, with 95% intervals. Triangles are bounds that point toward the budget. A cross in the "
        "grey band means that there is none, and a bar above it that some resamples have one.",
        partial(_draw_budgets, tolerances, others),
        (7.5, 0.6 + 1.9 * -(-len(swept) // 4)),
    )
    return [budgets, maps, curves] if len(tolerances.sides) > 1 else [maps, curves]


def weakness_figure(tolerances: Tolerances, errors: Sequence[str]) -> Figure:
    return Figure(
        "where_sdil_loses",
        "SDIL against uncorrected learning, with no other error present. Bands are 95% intervals.",
        partial(_draw_curves, tolerances, "ideal", {error: ["raw", "sdil"] for error in errors}),
        _curves_size(tolerances, len(errors)),
    )
