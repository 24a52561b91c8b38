"""Figures of one library at work: a trajectory, its replay errors and the confusion between compounds."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from analysis import PALETTE
from protocols.operator_library.model.episodes import Floats, Indices
from protocols.operator_library.model.world import World, replay

_MOST_LABELS = 24


def compound_names(rules: Indices) -> list[str]:
    return ["→".join(map(str, rule)) for rule in rules]


def trajectory(observed: Floats, true: Indices, chosen: Indices, matrices: Floats, sheet: Figure) -> None:
    """`matrices` are the learned ones, in the order of the true primitives."""
    model = World(matrices)
    *panels, error_axes = sheet.subplots(1, 4, width_ratios=[1, 1, 1, 1.2])
    names = compound_names(np.array([true, chosen, chosen[::-1]]))
    shown = {f"Observed: {names[0]}": observed}
    for title, rule in ((f"Best replay: {names[1]}", chosen), (f"Reversed: {names[2]}", chosen[::-1])):
        shown[title] = replay(model.apply, rule.tolist(), observed)
        error_axes.plot(np.mean((shown[title] - observed) ** 2, axis=(1, 2)), "o-", label=title.split(":")[0])
    limit = np.abs(observed).max()
    for axes, (title, states) in zip(panels, shown.items(), strict=True):
        image = axes.imshow(states[:, 0].T, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
        axes.set(title=title, xlabel="Frame", yticks=[])
    panels[0].set_ylabel("Coordinate of entity 0")
    sheet.colorbar(image, ax=panels, pad=0.02, label="Value")
    error_axes.axhline(2 / observed.shape[-1], color=PALETTE[-1], linestyle=":", label="Unrelated")
    error_axes.set(xlabel="Frame", ylabel="Mean squared error")
    sheet.legend(loc="outside upper right", ncols=3)


def replay_errors(rules: Indices, errors: Floats, true: Indices | None, sheet: Figure) -> None:
    axes, order = sheet.subplots(), np.argsort(errors)[:_MOST_LABELS]
    colours = [PALETTE[-1]] * len(order)
    if true is not None:
        kinds = [0 if np.array_equal(rule, true) else 1 if set(rule) == set(true) else -1 for rule in rules[order]]
        colours = [PALETTE[kind] for kind in kinds]
        labels = {0: "True compound", 1: "Same primitives, other order", -1: "Other"}
        keys = [Patch(color=PALETTE[kind], label=label) for kind, label in labels.items()]
        sheet.legend(handles=keys, loc="outside upper center", ncols=3)
    bars = axes.bar(compound_names(rules[order]), errors[order], color=colours)
    if len(order) <= 12:
        axes.bar_label(bars, fmt="%#.3g")
    else:
        axes.tick_params(axis="x", rotation=90)
    axes.set(xlabel="Compound, first applied first", ylabel="Mean squared replay error")


def confusion(rules: Indices, counts: Indices, sheet: Figure) -> None:
    axes, shares = sheet.subplots(), counts / counts.sum(axis=1, keepdims=True)
    sheet.colorbar(
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto"), label="Share of the true compound's episodes"
    )
    axes.set(xlabel="Compound found", ylabel="True compound")
    if len(rules) > _MOST_LABELS:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        return
    axes.set_xticks(range(len(rules)), compound_names(rules), rotation=90)
    axes.set_yticks(range(len(rules)), compound_names(rules))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=24 / len(rules) ** 0.5)
