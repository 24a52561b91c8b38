"""The ladder's figures."""

from collections.abc import Sequence
from functools import partial

import matplotlib.axes
import matplotlib.figure
import numpy as np
from matplotlib.ticker import EngFormatter, LogLocator

from analysis import Figure, shared_legend
from protocols.ring.condition_styles import condition_style
from protocols.ring.figures import draw_curves, draw_trained_networks
from protocols.ring.runs import TASKS, Outcome
from protocols.sdil_ladder.ladder import ENDPOINTS, SHARES, Ladder


def _finish(axes: matplotlib.axes.Axes, ladder: Ladder, logarithmic: bool) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ladder.edges, [str(edges) for edges in ladder.edges])
    if logarithmic:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.minorticks_off()


def _draw_series(axes: matplotlib.axes.Axes, ladder: Ladder, parts: str, endpoint: str) -> None:
    for condition in ladder.settings.conditions:
        bounds = [(each.low, each.estimate, each.high) for each in ladder.intervals[parts, condition, endpoint]]
        low, mean, high = np.transpose(bounds) * (100 if endpoint in SHARES else 1)
        style = condition_style(condition)
        axes.plot(ladder.edges, mean, marker="o", **style)
        axes.vlines(ladder.edges, low, high, color=style["color"], linewidth=3, alpha=0.35)


def _draw_endpoints(ladder: Ladder, endpoints: Sequence[str], figure: matplotlib.figure.Figure) -> None:
    panels = figure.subplots(len(endpoints), len(ladder.settings.parts), sharex=True, sharey="row", squeeze=False)
    for row, endpoint in zip(panels, endpoints, strict=True):
        for axes, parts in zip(row, ladder.settings.parts, strict=True):
            _draw_series(axes, ladder, parts, endpoint)
        for axes in row:
            _finish(axes, ladder, logarithmic=endpoint not in SHARES)
        row[0].set_ylabel(ENDPOINTS[endpoint] + (" (%)" if endpoint in SHARES else ""))
    for top, bottom, parts in zip(panels[0], panels[-1], ladder.settings.parts, strict=True):
        top.set_title(f"{parts} parts")
        bottom.set_xlabel("Edges")
    shared_legend(figure)


def _draw_costs(ladder: Ladder, figure: matplotlib.figure.Figure) -> None:
    labels = {"wall_time": "Wall time of a run (ms)"} | {
        name: ENDPOINTS[name] for name in ("neutral_observations", "stored_scalars")
    }
    for axes, (endpoint, label) in zip(figure.subplots(1, 3), labels.items(), strict=True):
        for condition in ladder.settings.conditions:
            means = ladder.values(ladder.settings.parts[0], condition, endpoint).mean(axis=1)
            if means.all():
                axes.plot(
                    ladder.edges,
                    means * (1e3 if endpoint == "wall_time" else 1),
                    marker="o",
                    **condition_style(condition),
                )
        _finish(axes, ladder, logarithmic=bool(axes.lines))
        if endpoint == "wall_time":
            axes.yaxis.set_major_formatter("{x:g}")  # Its unit already has a prefix.
        axes.set(xlabel="Edges", ylabel=label)
        axes.tick_params("x", labelrotation=60)
    shared_legend(figure)


def _draw_learning_curves(ladder: Ladder, figure: matplotlib.figure.Figure) -> None:
    settings = ladder.settings
    panels = figure.subplots(len(settings.parts), len(ladder.sides), sharex=True, sharey=True, squeeze=False)
    for row, parts in zip(panels, settings.parts, strict=True):
        for axes, side in zip(row, ladder.sides, strict=True):
            draw_curves(axes, {name: ladder.outcomes[parts, name, side] for name in settings.conditions})
        row[0].set_ylabel(f"Error on {parts} parts (%)")
    for top, bottom, side in zip(panels[0], panels[-1], ladder.sides, strict=True):
        top.set_title(f"side {side}")
        bottom.set_xlabel("Epoch")
    shared_legend(figure)


def endpoint_figures(ladder: Ladder) -> list[Figure]:
    errors = ("curve_area", "reached_zero")
    speeds = ("epochs_to_zero", "epochs_to_stable_zero", "updates_to_zero")
    return [
        Figure(
            "final_error_by_size",
            "Final error against size. Bars are 95% intervals over tasks.",
            partial(_draw_endpoints, ladder, ["final_error"]),
            (7, 2.7),
        ),
        Figure(
            "progress_by_size",
            "The area under the error curve, and the share of runs that ever reach zero error.",
            partial(_draw_endpoints, ladder, errors),
            (7, 4.5),
        ),
        Figure(
            "time_to_zero_by_size",
            f"Time to zero error against size. A run that never gets there counts as {ladder.settings.epochs} epochs.",
            partial(_draw_endpoints, ladder, speeds),
            (7, 6.4),
        ),
        Figure(
            "cost_by_size",
            "The cost of one run. Only SDIL and constant calibration take neutral readings, and each stores one value "
            "for each edge.",
            partial(_draw_costs, ladder),
            (7, 2.7),
        ),
    ]


def learning_figures(ladder: Ladder) -> list[Figure]:
    parts, side = ladder.settings.parts[0], 8 if 8 in ladder.sides else ladder.sides[0]
    examples: dict[str, Outcome] = {name: ladder.outcomes[parts, name, side] for name in ladder.settings.conditions}
    return [
        Figure(
            "learning_curves",
            "Mean error over tasks and draws during training.",
            partial(_draw_learning_curves, ladder),
            (max(7, 1.45 * len(ladder.sides)), 0.7 + 1.7 * len(ladder.settings.parts)),
        ),
        Figure(
            "trained_networks",
            f"The first task ({TASKS[0].name}) on its first chip, side {side}, {parts} parts. Above: trained gates. "
            "Below: the output over the plane of the two inputs, with the eight samples coloured by their label.",
            partial(draw_trained_networks, outcomes=examples),
            (1.2 + 1.3 * len(examples), 3.0),
        ),
    ]
