"""Figures that compare arms, with a point for every seed and a dash for their mean."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import PALETTE, chance_line, shared_legend
from protocols.operator_library import published
from protocols.operator_library.arms import MAIN, Arm
from protocols.operator_library.gates import ACCURACY_FLOOR
from protocols.operator_library.outcomes import Outcomes
from protocols.operator_library.plan import SCALE_AXES
from protocols.operator_library.scoring import order_blind_ceiling
from protocols.operator_library.window import METHODS, RULES

_GREY = PALETTE[-1]
_POINTS: dict[str, Any] = {"alpha": 0.7, "mew": 0, "clip_on": False}
_LIBRARIES = {"learned": ("Learned", PALETTE[0]), "random": ("Random", PALETTE[1])}


def _seed_points(
    axes: Axes,
    outcomes: Outcomes,
    groups: Mapping[str, str],
    series: Mapping[str, tuple[str, str]],
    reported: Mapping[str, Mapping[str, float]] | None = None,
) -> None:
    """`groups` maps run names to tick labels, `series` measures to a label and colour, `reported` both to a figure."""
    width = 0.8 / len(series)
    spread = width * 0.6 * ((np.arange(outcomes.seeds) + 0.5) / outcomes.seeds - 0.5)
    marks = []
    for index, (measure, (label, colour)) in enumerate(series.items()):
        centres = np.arange(len(groups)) + width * (index + 0.5) - 0.4
        values = np.array([outcomes.values(name, measure) for name in groups])
        axes.plot((centres[:, None] + spread).ravel(), values.ravel(), "o", color=colour, label=label, **_POINTS)
        axes.hlines(values.mean(axis=1), centres - 0.4 * width, centres + 0.4 * width, colour, linewidth=1)
        for centre, name in zip(centres, groups, strict=True):
            if reported and measure in reported.get(name, {}):
                marks.append((centre, reported[name][measure]))
    if marks:
        axes.plot(*np.transpose(marks), "D", color="black", markerfacecolor="none", markersize=5, label="Published")
    axes.set_xticks(range(len(groups)), [textwrap.fill(label, 11) for label in groups.values()])


def _accuracy(outcomes: Outcomes, groups: Mapping[str, str], main: Arm, axes: Axes) -> None:
    reported = {name: {"learned": value} for name, value in published.EXACT_ACCURACY.items()}
    reported[MAIN]["random"] = published.MAIN_ARM["random"]
    _seed_points(axes, outcomes, groups, _LIBRARIES, reported)
    axes.axhline(order_blind_ceiling(main.depth), color=_GREY, linestyle="-.", lw=0.8, label="Guessing the order")
    axes.axhline(ACCURACY_FLOOR, color=_GREY, linestyle="--", lw=0.8, label="Pass mark")
    chance_line(axes, 1 / main.compounds)
    axes.set(ylabel="Exact accuracy", ylim=(0, 1))


def accuracy(outcomes: Outcomes, groups: Mapping[str, str], sheet: Figure) -> None:
    _accuracy(outcomes, groups, outcomes.main, sheet.subplots(subplot_kw={"xlabel": "Variant"}))
    shared_legend(sheet)


def splines(outcomes: Outcomes, sheet: Figure) -> None:
    exact, errors = sheet.subplots(1, 2)
    groups = {arm.name: arm.label for arm in outcomes.kan}
    _accuracy(outcomes, groups, outcomes.kan[0], exact)
    series = {"pair_error": ("Best pair", PALETTE[2]), "fitted_error": ("One slot fitted to the compound", PALETTE[3])}
    _seed_points(errors, outcomes, groups, series)
    exact.set_xlabel("Operator and world")
    errors.set(xlabel="Operator and world", ylabel="One-step mean squared error", ylim=(0, None))
    shared_legend(sheet, columns=4)


def window(outcomes: Outcomes, sheet: Figure) -> None:
    axes = sheet.subplots()
    series = {key: (label, PALETTE[colour]) for (key, label), colour in zip(METHODS.items(), (1, 2, 0), strict=True)}
    _seed_points(axes, outcomes, outcomes.windows, series, published.WINDOW)
    chance_line(axes, 1 / RULES)
    axes.set(xlabel="World", ylabel=f"Accuracy on {RULES} rules", ylim=(0, 1))
    shared_legend(sheet)


def forgetting(outcomes: Outcomes, sheet: Figure) -> None:
    lost, used = sheet.subplots(1, 2, width_ratios=[2, 1])
    groups = {name: f"{overlap:g}" for name, overlap in outcomes.overlaps.items()}
    library = ("Gated library", PALETTE[0])
    series = {"library_forgetting": library, "baseline_forgetting": ("Dense model", PALETTE[1])}
    _seed_points(lost, outcomes, groups, series)
    _seed_points(used, outcomes, groups, {"active_generators": library})
    lost.set(xlabel="Overlap of a rule with its forerunner", ylabel="Skill forgotten")
    used.set(xlabel="Overlap", ylabel="Generators in use, of 8", ylim=(0, 8.4))
    shared_legend(sheet)


def _along(axis: str, arms: Sequence[Arm]) -> dict[str, str]:
    sizes = {arm.name: np.atleast_1d(getattr(arm, axis)).tolist() for arm in arms if arm is arms[0] or axis in arm.name}
    return {name: ",".join(map(str, sizes[name])) for name in sorted(sizes, key=sizes.__getitem__)}


def scale(outcomes: Outcomes, sheet: Figure) -> None:
    panels = sheet.subplots(2, len(SCALE_AXES), sharex="col", sharey="row")
    times = {"training_seconds": ("Training", PALETTE[3]), "replay_seconds": ("Replay", PALETTE[4])}
    for axis, top, bottom in zip(SCALE_AXES, *panels, strict=True):
        groups = _along(axis, outcomes.scale)
        _seed_points(top, outcomes, groups, {"true_matrices": ("True matrices", PALETTE[2]), **_LIBRARIES})
        chances = [1 / arm.compounds for name in groups for arm in outcomes.scale if arm.name == name]
        top.stairs(chances, np.arange(len(groups) + 1) - 0.5, baseline=None, color=_GREY, ls=":", label="Chance")
        _seed_points(bottom, outcomes, groups, times)
        bottom.set(xlabel=axis.title(), yscale="log")
    panels[0, 0].set(ylabel="Exact accuracy", ylim=(0, 1))
    panels[1, 0].set_ylabel("Processor seconds")
    shared_legend(sheet)
