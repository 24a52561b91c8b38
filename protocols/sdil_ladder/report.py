"""The sections and tables of the ladder's report."""

from collections.abc import Callable, Sequence

import pandas as pd

from analysis import Figure, Interval, Section, Table
from protocols.ring.condition_styles import condition_label
from protocols.ring.endpoints import ENDPOINTS, LUCK_NOTE
from protocols.ring.method import INTERVALS, chips, describe_parts
from protocols.ring.runs import TASKS
from protocols.sdil_ladder import figures
from protocols.sdil_ladder.ladder import Ladder
from protocols.sdil_ladder.scaling import CLAIMED, FITTED, Scaling

_DIAGNOSTICS = {"update_residual": "Update residual", "predictor_error": "Predictor error"}


def _sides(ladder: Ladder) -> list[str]:
    return [f"Side {side}" for side in ladder.sides]


def _by_side(ladder: Ladder, cells: Callable[[str, str], Sequence[str]]) -> pd.DataFrame:
    rows = [[parts, condition_label(arm), *cells(parts, arm)] for parts in ladder.settings.parts for arm in ladder.arms]
    return pd.DataFrame(rows, columns=["Parts", "Condition", *_sides(ladder)])


def _overview(ladder: Ladder) -> Table:
    def cell(arm: str, index: int) -> str:
        errors = [100 * ladder.intervals[parts, arm, "final_error"][index].estimate for parts in ladder.settings.parts]
        texts = ["<1" if 0 < error < 1 else f"{error:.0f}" for error in errors]
        return "/".join(texts if len(set(texts)) > 1 else texts[:1])

    rows = [[condition_label(arm), *(cell(arm, index) for index in range(len(ladder.sides)))] for arm in ladder.arms]
    caption = f"Final training error (%) on {'/'.join(ladder.settings.parts)} parts"
    caption += ", once where they agree" * (len(ladder.settings.parts) > 1)
    return Table(caption, pd.DataFrame(rows, columns=["Condition", *_sides(ladder)]), terminal=True)


def _endpoint_table(ladder: Ladder, endpoint: str, mirrored: bool = False) -> Table:
    def cells(parts: str, arm: str) -> list[str]:
        key = (parts, arm, endpoint)
        intervals = ladder.mirror_pair_intervals(*key) if mirrored else ladder.intervals[key]
        return list(map(ENDPOINTS[endpoint].cell, intervals, ladder.by_side(parts, arm)))

    ending = ", resampling 20 mirror pairs" if mirrored else ": mean [95% interval]"
    return Table(ENDPOINTS[endpoint].title + ending, _by_side(ladder, cells))


def _diagnostic_table(ladder: Ladder, name: str) -> Table:
    frame = _by_side(ladder, lambda *arm: [f"{outcome.runs[name].mean():.2g}" for outcome in ladder.by_side(*arm)])
    return Table(f"{_DIAGNOSTICS[name]} (V/s, RMS over edges and open windows), a diagnostic only", frame)


def _slope(slope: Interval | None) -> str | None:
    return None if slope is None else f"{slope:z.2f}"


def _luck(ladder: Ladder, parts: str, endpoint: str, *arms: str) -> bool:
    outcomes = (outcome for arm in arms for outcome in ladder.by_side(parts, arm))
    return ENDPOINTS[endpoint].first_touch and any(outcome.is_lucky for outcome in outcomes)


def _comparisons(scaling: Scaling, primary: bool) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Parts": parts,
            "Against": condition_label(reference),
            "SDIL's slope": _slope(each.slope),
            "Other slope": _slope(each.reference_slope),
            "Difference": _slope(each.difference),
            "Finding": each.wording + " Luck plays a part." * _luck(scaling.ladder, parts, endpoint, "sdil", reference),
        }
        for (parts, reference, endpoint), each in scaling.comparisons.items()
        if ((reference, endpoint) == ("raw", CLAIMED)) == primary
    )


def _scaling_section(scaling: Scaling, rival: Scaling | None) -> Section:
    ladder, rules = scaling.ladder, {"Shortest": scaling} | ({"Fastest": rival} if rival else {})
    primary = pd.concat({name: _comparisons(each, True) for name, each in rules.items()}, names=["Exposure"])
    slopes = pd.DataFrame(
        {"Parts": parts, "Condition": condition_label(arm)}
        | {
            ENDPOINTS[name].label: (slope := _slope(scaling.slopes[parts, arm, name]))
            and slope + " luck" * _luck(ladder, parts, name, arm)
            for name in FITTED
            if name in ladder.endpoints
        }
        for parts in ladder.settings.parts
        for arm in ladder.arms
    )
    tables = [
        Table("The primary comparison", primary.reset_index(0) if rival else primary),
        Table("Other comparisons, under one exposure rule only, on which no claim rests", _comparisons(scaling, False)),
        Table("All slopes. A dash stands for a series that is zero on some side, and so has none", slopes),
    ]
    method = (
        "Slopes are of log(mean endpoint) against log(edges), over all sides and runs. Before the logarithm, errors "
        "gain 1/320 and epoch counts gain 1. A series is saturated when, on some side, over half its runs hit the "
        "horizon or its final error is above 40%. Nodes, edges and operations all grow together here, so they are one "
        "axis and confirm nothing about each other."
    )
    sensitivity = (
        "How fast updates grow depends on how each side's exposure is chosen. The protocol takes the shortest that "
        "solves every task on ideal parts. Taking the one that solves them soonest is as fair, so SDIL and "
        "uncorrected learning were run under that rule too, and a claim must hold under both."
    )
    shown: list[str | Figure] = [sensitivity, figures.growth_figure(rules)] if rival else []
    return Section("Scaling", [method, *shown, *(table for table in tables if len(table.frame))])


def _method(ladder: Ladder, initial_gates: str) -> Section:
    settings = ladder.settings
    element = settings.element_words
    return Section(
        "Method",
        [
            f"Periodic {element} grids of side {', '.join(map(str, ladder.sides))} learn {len(TASKS)} ring tasks for "
            f"{settings.epochs} epochs, with gate moves applied every {settings.batch} windows. Each task meets "
            f"{chips(settings.draws)} of its own on each side. All conditions share tasks, initial gates and chips. "
            f"Runs on ideal parts have no chip, so they are computed and listed once. {initial_gates}",
            "Uncorrected learning uses the faulty measurement as it is. Matched noise gives the same error a fresh "
            "random sign in every window. SDIL subtracts an exact copy of the edge's reading of the same input with "
            "the instruction off. Calibrating once subtracts the mean of those readings at the initial gates. "
            "Overclamping pushes the output harder for a shorter time. It can leave error even on ideal parts, so its "
            "imperfection-induced error is measured from those runs of its own.",
            *["Trimmed parts are those of the board without the multiplier's offset."] * ("trimmed" in settings.parts),
            *describe_parts({name: settings.parts_named(name) for name in settings.parts}),
            f"{INTERVALS} This is a model of the circuit, and supports no claim about real circuitry.",
        ],
    )


def sections(scaling: Scaling, rival: Scaling | None, initial_gates: str, exposure: Sequence[Section]) -> list[Section]:
    ladder = scaling.ladder
    final, *others = figures.endpoint_figures(ladder)
    return [
        Section("Results against size", [final, _overview(ladder), LUCK_NOTE, *others]),
        *([_scaling_section(scaling, rival)] if scaling.slopes else []),
        Section("Learning", figures.learning_figures(ladder)),
        *exposure,
        _method(ladder, initial_gates),
        Section(
            "Tables",
            [
                *(_endpoint_table(ladder, endpoint) for endpoint in ladder.endpoints),
                "Rotations r and r + 4 of a ring are mirror images and behave alike. Resampling such pairs instead "
                "of single tasks gives the more cautious intervals below.",
                *(
                    _endpoint_table(ladder, name, True)
                    for name in ("final_error", "curve_area", "epochs_to_stable_zero")
                ),
                *(_diagnostic_table(ladder, name) for name in _DIAGNOSTICS),
            ],
        ),
    ]
