"""The ladder's figures."""

from functools import partial

import matplotlib.figure
import numpy as np

from analysis import PALETTE, Figure, chance_line, shared_legend
from protocols.hardware_ladder.cases import Case
from protocols.hardware_ladder.ladder import GOOD_YIELD, Ladder
from protocols.hardware_ladder.settings import CALIBRATIONS, CIRCUITS
from protocols.ring.condition_styles import condition_label, condition_style
from protocols.ring.figures import CURVE_NOTE, draw_curve_panels
from protocols.ring.runs import CHANCE


def _draw_yields(ladder: Ladder, figure: matplotlib.figure.Figure) -> None:
    """As a grid of numbers, since lines near 100% would hide each other."""
    names, sides = ladder.settings.conditions, ladder.sides
    panels = figure.subplots(1, len(ladder.tracks), sharey=True, squeeze=False)[0]
    for axes, (track, run) in zip(panels, ladder.tracks.items(), strict=True):
        shares = np.array(
            [
                [ladder.mean(Case(track, name, side)).estimate if name in run else np.nan for side in sides]
                for name in names
            ]
        )
        image = axes.imshow(100 * shares, cmap="cividis", vmin=0, vmax=100, aspect="auto")
        for (row, column), share in np.ndenumerate(shares):
            text, colour = "–" if np.isnan(share) else f"{100 * share:.3g}", "white" if share < 0.55 else "black"
            weight = "bold" if share >= GOOD_YIELD else "normal"
            axes.text(column, row, text, ha="center", va="center", color=colour, weight=weight)
        axes.set_xticks(range(len(sides)), [f"{2 * side**2:,}" for side in sides])
        axes.set(xlabel="Edges", title=track.title.replace(", ", ",\n"))
    panels[0].set_yticks(range(len(names)), map(condition_label, names))
    figure.colorbar(image, ax=panels, label="Yield (%)", pad=0.02)


def _draw_drift(ladder: Ladder, figure: matplotlib.figure.Figure) -> None:
    panels = figure.subplots(1, len(ladder.swept), sharey=True, squeeze=False)[0]
    for axes, (track, names) in zip(panels, ladder.swept.items(), strict=True):
        for name, shift in zip(names, 0.07 * (np.arange(len(names)) - (len(names) - 1) / 2), strict=True):
            case, places = Case(track, name, ladder.sides[-1]), np.arange(len(ladder.drifts)) + shift
            means = [ladder.mean(case, "final_error", drift).scaled(100) for drift in ladder.drifts]
            style = condition_style(name) | {"marker": "s" if name in CALIBRATIONS else "o"}
            axes.plot(places, [mean.estimate for mean in means], **style)
            bounds = [mean.low for mean in means], [mean.high for mean in means]
            axes.vlines(places, *bounds, color=style["color"], linewidth=0.7)
        chance_line(axes, 100 * CHANCE)
        axes.set_xticks(range(len(ladder.drifts)), [f"{drift:g}×" if drift else "none" for drift in ladder.drifts])
        axes.set(xlabel="Drift, as a multiple of the parts' own", title=track.title)
    panels[0].set_yscale("symlog", linthresh=1, linscale=0.5)
    panels[0].set_yticks(ticks := [0, 1, 2, 5, 10, 20, 50], map(str, ticks))
    panels[0].minorticks_off()
    panels[0].set(ylabel="Final error (%)", ylim=(-0.1, None))
    shared_legend(figure, columns=4)


def _draw_costs(ladder: Ladder, figure: matplotlib.figure.Figure) -> None:
    names = [name for name in ladder.settings.conditions if name in CIRCUITS]
    columns = {"training_time": "Time of a training (s)", "training_energy": "Energy of a training (J)"}
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (column, label) in zip(panels, columns.items(), strict=True):
        for index, side in enumerate(ladder.sides):
            costs = [ladder.cost(Case(ladder.main_track, name, side), column) for name in names]
            places = np.arange(len(names)) + 0.6 * ((index + 0.5) / len(ladder.sides) - 0.5)
            colour = PALETTE[index % len(PALETTE)]
            axes.plot([cost.estimate for cost in costs], places, "o", color=colour, label=f"{2 * side**2:,} edges")
            axes.hlines(places, [cost.low for cost in costs], [cost.high for cost in costs], color=colour)
        axes.set(xscale="log", xlabel=label)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(axis="x", linewidth=0.3)
        for row in range(0, len(names), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
    panels[0].set_yticks(range(len(names)), map(condition_label, names))
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    shared_legend(figure)


def yield_figure(ladder: Ladder) -> Figure:
    caption = (
        f"Yield, the share of runs that end at zero error, with each circuit at its own design. It is bold from "
        f"{GOOD_YIELD:.0%}, and a dash was not run."
    )
    return Figure("yield", caption, partial(_draw_yields, ladder), (7, 1.2 + 0.22 * len(ladder.settings.conditions)))


def drift_figure(ladder: Ladder) -> Figure:
    caption = (
        f"Final error on side {ladder.sides[-1]}, with 95% intervals. Squares are calibrations and circles "
        "subtractions, set slightly apart. The axis is linear below 1% and logarithmic above."
    )
    return Figure("drift", caption, partial(_draw_drift, ladder), (7, 3.6))


def cost_figure(ladder: Ladder) -> Figure:
    caption = (
        f"All {ladder.settings.epochs} epochs on {ladder.main_track.grade} parts, without the idle time between "
        "windows. Most 95% intervals are narrower than their dots."
    )
    return Figure("costs", caption, partial(_draw_costs, ladder), (7, 3.4))


def curve_figure(ladder: Ladder) -> Figure:
    caption = f"Mean error during training on side {ladder.sides[-1]}. {CURVE_NOTE}"
    panels = {
        track.title: {name: ladder.outcomes[Case(track, name, ladder.sides[-1]), 1] for name in names}
        for track, names in ladder.tracks.items()
    }
    return Figure("learning_curves", caption, partial(draw_curve_panels, panels), (7.5, 3.5))
