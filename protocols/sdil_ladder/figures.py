"""The ladder's figures."""

from collections.abc import Mapping, Sequence
from functools import partial

import matplotlib.axes
import matplotlib.figure
import numpy as np
from matplotlib.ticker import EngFormatter, LogLocator

from analysis import Figure, chance_line, shared_legend
from protocols.ring.condition_styles import condition_label, condition_style
from protocols.ring.endpoints import ENDPOINTS
from protocols.ring.figures import CURVE_NOTE, draw_curves, trained_networks_figure
from protocols.ring.runs import CHANCE
from protocols.sdil_ladder.ladder import Ladder
from protocols.sdil_ladder.scaling import CLAIMED, Scaling


def _finish(axes: matplotlib.axes.Axes, ladder: Ladder, logarithmic: bool) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ladder.edges, [str(edges) for edges in ladder.edges])
    if logarithmic:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.minorticks_off()


def _draw_series(axes: matplotlib.axes.Axes, ladder: Ladder, parts: str, endpoint: str, joined: bool = True) -> None:
    for index, arm in enumerate(ladder.arms):
        intervals = map(ENDPOINTS[endpoint].shown, ladder.intervals[parts, arm, endpoint])
        low, mean, high = np.transpose([(each.low, each.estimate, each.high) for each in intervals])
        # Series are set a little apart, since several share one value.
        edges, style = ladder.edges * 1.035 ** (index - (len(ladder.arms) - 1) / 2), condition_style(arm)
        if not joined:
            style["linestyle"] = "none"
        axes.plot(edges, mean, marker="o", **style)
        axes.vlines(edges, low, high, color=style["color"], linewidth=2, alpha=0.35)
        lucky = [ENDPOINTS[endpoint].first_touch and each.is_lucky for each in ladder.by_side(parts, arm)]
        axes.plot(edges[lucky], mean[lucky], "o", color=style["color"], markerfacecolor="white", markersize=5, zorder=6)


def _draw_endpoints(ladder: Ladder, endpoints: Sequence[str], figure: matplotlib.figure.Figure) -> None:
    panels = figure.subplots(len(endpoints), len(ladder.settings.parts), sharex=True, sharey="row", squeeze=False)
    for row, endpoint in zip(panels, endpoints, strict=True):
        for axes, parts in zip(row, ladder.settings.parts, strict=True):
            _draw_series(axes, ladder, parts, endpoint)
            axes.set_title(f"{parts.capitalize()} parts")
            if endpoint in ("final_error", "curve_area"):
                chance_line(axes, 100 * CHANCE)
        for axes in row:
            _finish(axes, ladder, logarithmic=not ENDPOINTS[endpoint].is_share)
        row[0].set_ylabel(ENDPOINTS[endpoint].title)
    for axes in panels[-1]:
        axes.set_xlabel("Edges")
    shared_legend(figure, columns=4)


def _draw_growth(rules: Mapping[str, Scaling], figure: matplotlib.figure.Figure) -> None:
    settings = next(iter(rules.values())).ladder.settings
    panels = figure.subplots(len(rules), len(settings.parts), sharex=True, sharey=True, squeeze=False)
    for row, (rule, scaling) in zip(panels, rules.items(), strict=True):
        primary = {key: each for key, each in scaling.ladder.outcomes.items() if key[1] in ("raw", "sdil")}
        ladder = Ladder(settings, primary)
        for axes, parts in zip(row, settings.parts, strict=True):
            _draw_series(axes, ladder, parts, CLAIMED, joined=False)
            fits = []
            for arm in ladder.arms:
                means, slope = ladder.values(parts, arm, CLAIMED).mean(axis=1), scaling.slopes[parts, arm, CLAIMED]
                assert slope is not None
                line = np.exp(
                    np.log(means).mean() + slope.estimate * (np.log(ladder.edges) - np.log(ladder.edges).mean())
                )
                label = f"{condition_label(arm)}, slope {slope:.2f}"
                fits += axes.plot(ladder.edges, line, color=condition_style(arm)["color"], linewidth=1, label=label)
            axes.legend(handles=fits, loc="lower right")
            axes.set_title(f"{rule} exposure, {parts} parts")
        row[0].set_ylabel(ENDPOINTS[CLAIMED].title)
    for axes in panels.flat:
        _finish(axes, ladder, logarithmic=True)
    for axes in panels[-1]:
        axes.set_xlabel("Edges")


def _draw_costs(ladder: Ladder, figure: matplotlib.figure.Figure) -> None:
    labels = {"wall_time": "Time to simulate (ms)"} | {
        name: ENDPOINTS[name].title for name in ("neutral_observations", "stored_scalars")
    }
    for axes, (endpoint, label) in zip(figure.subplots(1, 3), labels.items(), strict=True):
        for index, name in enumerate(names := ladder.settings.conditions):
            edges = ladder.edges * 1.06 ** (index - (len(names) - 1) / 2)
            means = ladder.values(ladder.settings.parts[0], name, endpoint).mean(axis=1)
            if means.all():
                axes.plot(edges, means * (1e3 if endpoint == "wall_time" else 1), marker="o", **condition_style(name))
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
            draw_curves(axes, {name: ladder.outcomes[parts, name, side] for name in ladder.arms})
        row[0].set_ylabel(f"Error on {parts} parts (%)")
    for top, bottom, side in zip(panels[0], panels[-1], ladder.sides, strict=True):
        top.set_title(f"Side {side}")
        bottom.set_xlabel("Epoch")
    shared_legend(figure, columns=4)


def endpoint_figures(ladder: Ladder) -> list[Figure]:
    def by_size(name: str, caption: str, *endpoints: str) -> Figure:
        return Figure(name, caption, partial(_draw_endpoints, ladder, endpoints), (7, 1 + 2 * len(endpoints)))

    key = "Bars are 95% intervals over tasks. At a hollow point, over a tenth of the runs touch zero and end above it."
    horizon = f"A run that never gets there counts as {ladder.settings.epochs} epochs. {key}"
    costs = (
        "The cost of one run, with series set slightly apart. The counts are exact, and the time to simulate it is a "
        "share of its batch's, so neither has an interval. (b) and (c) show conditions that take neutral readings."
    )
    return [
        by_size("final_error_by_size", "Final training error. Bars are 95% intervals over tasks.", "final_error"),
        by_size(
            "progress_by_size",
            f"Progress in training. {key}",
            "curve_area",
            "ends_at_zero",
            "reached_zero",
        ),
        by_size(
            "time_to_zero_by_size",
            f"Time to zero error. {horizon}",
            "epochs_to_stable_zero",
            "epochs_to_zero",
            "updates_to_zero",
        ),
        Figure("cost_by_size", costs, partial(_draw_costs, ladder), (7, 2.7)),
    ]


def growth_figure(rules: Mapping[str, Scaling]) -> Figure:
    caption = (
        "Updates to stable zero under each rule for the exposure, with 95% intervals and fitted lines. A run that "
        "never gets there counts with all its updates, which flattens a slope."
    )
    return Figure("growth_by_exposure_rule", caption, partial(_draw_growth, rules), (7, 5))


def learning_figures(ladder: Ladder) -> list[Figure]:
    parts, side = ladder.settings.parts[0], 8 if 8 in ladder.sides else ladder.sides[0]
    examples = {name: ladder.outcomes[parts, name, side] for name in ladder.settings.conditions}
    return [
        Figure(
            "learning_curves",
            f"Mean error over tasks and chips during training. {CURVE_NOTE}",
            partial(_draw_learning_curves, ladder),
            (max(7, 1.45 * len(ladder.sides)), 0.9 + 1.7 * len(ladder.settings.parts)),
        ),
        trained_networks_figure(examples, f"side {side}, {parts} parts"),
    ]
