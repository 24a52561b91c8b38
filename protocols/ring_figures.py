"""How the ring studies draw conditions: one colour each, learning curves, and a trained network."""

from collections.abc import Mapping
from typing import Any

import matplotlib.axes
import matplotlib.figure
import numpy as np
from matplotlib.colors import Normalize

import circuits
from analysis import PALETTE
from circuits.tasks import RING_LABEL
from protocols.ring_runs import TASKS, Outcome

_BLUE, _RED, _GREEN, _PINK, _ORANGE, _SKY, _BLACK, _GREY = PALETTE
# Clean is dashed and on top, because a correction that works hides exactly behind it.
_STYLES: dict[str, dict[str, Any]] = {
    "clean": {"color": _BLACK, "linestyle": (0, (3, 3)), "linewidth": 1.0, "zorder": 4},
    "matched_noise": {"color": _GREY},
    "raw": {"color": _RED},
    "sdil": {"color": _BLUE, "linewidth": 2.0, "zorder": 3},
    "constant_calibration": {"color": _GREEN},
    "overclamp": {"color": _ORANGE},
    "cds": {"color": _SKY},
    "autozero": {"color": _PINK},
}


def condition_style(condition: str) -> dict[str, Any]:
    """Keywords for `plot`. A variant that is no preset, such as a control, is dotted."""
    return {"label": condition, **_STYLES.get(condition, {"color": _ORANGE, "linestyle": ":"})}


def add_legend(figure: matplotlib.figure.Figure) -> None:
    """One legend above all panels, from the lines of the first."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels) if len(labels) <= 6 else 4)


def draw_curves(axes: matplotlib.axes.Axes, outcomes: Mapping[str, Outcome]) -> None:
    """Mean error against epoch, on an axis that is linear up to 1 and logarithmic beyond."""
    for condition, outcome in outcomes.items():
        axes.plot(100 * outcome.curves, **condition_style(condition))
    epochs = next(iter(outcomes.values())).arm.epochs
    ticks = [0, *(10**power for power in range(int(np.log10(epochs)) + 1))]
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.set_xlim(0, epochs)
    axes.minorticks_off()


def draw_trained_networks(figure: matplotlib.figure.Figure, outcomes: Mapping[str, Outcome]) -> None:
    """The first run of each condition: its gates above, its decision map below."""
    panels = figure.subplots(2, len(outcomes), squeeze=False)
    output_scale, images = Normalize(-3 * RING_LABEL, 3 * RING_LABEL), None
    for (above, below), (condition, outcome) in zip(panels.T, outcomes.items(), strict=True):
        network, gates, arm = outcome.arm.network, outcome.first_gates, outcome.arm
        if outcome.runs["status"][0] != "ok":
            above.set_title(f"{condition}\nfailed", fontsize=8)
            continue
        above.set_title(f"{condition}\nerror {outcome.runs['final_error'][0]:.0%}", fontsize=8)
        chip = None if condition == "clean" else circuits.Run(TASKS[0], parts=arm.parts).chip(network, arm.seed)
        images = (
            circuits.plot_gates(above, network, gates),
            circuits.plot_decision_map(below, network, gates, TASKS[0], chip=chip, resolution=32, norm=output_scale),
        )
        below.set(xticks=[], yticks=[], xlabel="", ylabel="")
    for row, image, label in zip(panels, images or (), ("Gate (V)", "Output (V)"), strict=False):
        figure.colorbar(image, ax=row, label=label, shrink=0.85, pad=0.02, aspect=12)
