"""What the ring studies draw: learning curves, and a trained network."""

from collections.abc import Mapping
from functools import partial

import matplotlib.axes
import matplotlib.figure
import numpy as np
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D

import circuits
from analysis import Figure, chance_line, shared_legend
from circuits.learning.tasks import RING_LABEL
from protocols.ring.condition_styles import condition_label, condition_style
from protocols.ring.runs import CHANCE, TASKS, Outcome

CURVE_NOTE = "Late epochs are averaged in bins of even width on the logarithmic axis."
_TERMINALS = {"s": "Input", "D": "Constant source", "o": "Output"}


def draw_curves(axes: matplotlib.axes.Axes, outcomes: Mapping[str, Outcome]) -> None:
    """Mean error against epoch, on an axis that is linear up to 1 and logarithmic beyond."""
    epochs = next(iter(outcomes.values())).arm.epochs
    # Late epochs crowd together, where one curve's jitter would cover the others.
    starts = np.unique([0, *np.geomspace(1, epochs + 1, 50)[:-1].astype(int)])
    widths = np.diff([*starts, epochs + 1])
    for condition, outcome in outcomes.items():
        means = np.add.reduceat(outcome.curves, starts) / widths
        axes.plot(starts + (widths - 1) / 2, 100 * means, **condition_style(condition))
    chance_line(axes, 100 * CHANCE)
    ticks = [0, *(10**power for power in range(int(np.log10(epochs)) + 1))]
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.set_xlim(0, epochs)
    axes.minorticks_off()


def draw_curve_panels(panels: Mapping[str, Mapping[str, Outcome]], figure: matplotlib.figure.Figure) -> None:
    """A row of `draw_curves`, by title."""
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, outcomes) in zip(row, panels.items(), strict=True):
        draw_curves(axes, outcomes)
        axes.set(xlabel="Epoch", title=title)
    row[0].set_ylabel("Error (%)")
    shared_legend(figure, columns=4)


def _draw_trained_networks(figure: matplotlib.figure.Figure, outcomes: Mapping[str, Outcome]) -> None:
    """The first run of each condition: its gates above, its decision map below."""
    panels = figure.subplots(2, len(outcomes), squeeze=False)
    output_scale, images = Normalize(-3 * RING_LABEL, 3 * RING_LABEL), None
    for (above, below), (condition, outcome) in zip(panels.T, outcomes.items(), strict=True):
        network, gates, arm = outcome.arm.network, outcome.first_gates, outcome.arm
        if outcome.runs["status"][0] != "ok":
            above.set_title(f"{condition_label(condition)}\nfailed", fontsize=7)
            continue
        above.set_title(f"{condition_label(condition)}\nerror {outcome.runs['final_error'][0]:.0%}", fontsize=7)
        chip = None if condition == "clean" else circuits.Run(TASKS[0], parts=arm.parts).chip(network, arm.seed)
        images = (
            circuits.plot_gates(above, network, gates),
            circuits.plot_decision_map(below, network, gates, TASKS[0], chip=chip, resolution=32, norm=output_scale),
        )
        below.locator_params(nbins=3)
        below.label_outer()
    for row, image, label in zip(panels, images or (), ("Gate (V)", "Output (V)"), strict=False):
        figure.colorbar(image, ax=row, label=label, shrink=0.85, pad=0.02, aspect=12)
    keys = [
        Line2D([], [], ls="", marker=mark, ms=6, color="k", mfc="w", label=name) for mark, name in _TERMINALS.items()
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))


def trained_networks_figure(outcomes: Mapping[str, Outcome], setting: str) -> Figure:
    """`setting` names the side and parts."""
    caption = (
        f"The first task on its first chip, {setting}. Above: the trained gates. Below: the output "
        "over the plane of the two inputs, with its zero as a line and the eight samples coloured by their label."
    )
    draw = partial(_draw_trained_networks, outcomes=outcomes)
    return Figure("trained_networks", caption, draw, (1.2 + 1.35 * len(outcomes), 3.7))
