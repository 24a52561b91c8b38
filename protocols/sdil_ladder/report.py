"""The ladder's statement, tables and stored results."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from analysis import Interval, Section, Table
from protocols.ring.runs import TASKS
from protocols.sdil_ladder import figures
from protocols.sdil_ladder.ladder import ENDPOINTS, SHARES, Ladder
from protocols.sdil_ladder.scaling import COMPARED, FITTED, Scaling

_PRINTED = ("final_error", "epochs_to_zero", "epochs_to_stable_zero")
_DIAGNOSTICS = {"update_residual": "Update residual", "predictor_error": "Predictor error"}


def _slope(slope: Interval | None) -> str:
    return "none" if slope is None else f"{slope:.2f}"


def headlines(ladder: Ladder, scaling: Scaling) -> list[str]:
    lines = []
    parts: str
    for parts in ladder.settings.parts:
        errors = (
            f"{name} {ladder.intervals[parts, name, 'final_error'][-1].estimate:.1%}"
            for name in ladder.settings.conditions
        )
        lines.append(f"Final error on side {ladder.sides[-1]}, {parts} parts: {', '.join(errors)}.")
    for (parts, reference, _), each in scaling.comparisons.items():
        if reference == "raw":
            slopes = f"Slopes against edges: sdil {_slope(each.slope)}, raw {_slope(each.reference_slope)}."
            lines.append(f"Scaling on {parts} parts: {each.wording} {slopes}")
    if not any(reference == "raw" for _, reference, _ in scaling.comparisons):
        lines.append("There is no scaling statement, which needs sdil and raw on two or more sides.")
    return lines


def _by_side(ladder: Ladder, cells: Callable[[str, str], Sequence[str]]) -> pd.DataFrame:
    rows = [
        [parts, name, *cells(parts, name)] for parts in ladder.settings.parts for name in ladder.settings.conditions
    ]
    return pd.DataFrame(rows, columns=["Parts", "Condition", *(f"Side {side}" for side in ladder.sides)])


def _cells(endpoint: str, intervals: Sequence[Interval]) -> list[str]:
    scale, spec = (100, ".1f") if endpoint in SHARES else (1, ".3g" if endpoint == "updates_to_zero" else ".0f")
    scaled = [Interval(scale * each.estimate, scale * each.low, scale * each.high) for each in intervals]
    return [f"{each.estimate if each.low == each.high else each:{spec}}" for each in scaled]


def _endpoint_table(ladder: Ladder, endpoint: str) -> Table:
    caption = f"{ENDPOINTS[endpoint]}{' (%)' if endpoint in SHARES else ''}: mean [95% interval]"
    frame = _by_side(ladder, lambda parts, name: _cells(endpoint, ladder.intervals[parts, name, endpoint]))
    return Table(caption, frame, terminal=endpoint in _PRINTED)


def _mirror_table(ladder: Ladder, endpoint: str) -> Table:
    frame = _by_side(ladder, lambda parts, name: _cells(endpoint, ladder.mirror_pair_intervals(parts, name, endpoint)))
    return Table(f"{ENDPOINTS[endpoint]}{' (%)' if endpoint in SHARES else ''}, resampling 20 mirror pairs", frame)


def _diagnostic_table(ladder: Ladder, name: str) -> Table:
    frame = _by_side(ladder, lambda *arm: [f"{outcome.runs[name].mean():.2g}" for outcome in ladder.by_side(*arm)])
    return Table(f"{_DIAGNOSTICS[name]} (V/s, RMS over edges and open windows), a diagnostic only", frame)


def _scaling_section(ladder: Ladder, scaling: Scaling) -> Section:
    comparisons = pd.DataFrame(
        {
            "Parts": parts,
            "Against": reference,
            "Slope of": COMPARED[endpoint],
            "SDIL": f"{_slope(each.slope)}",
            "Other": f"{_slope(each.reference_slope)}",
            "Difference": f"{_slope(each.difference)}",
            "Change": None if each.relative_change is None else f"{each.relative_change:+.0%}",
            "Finding": each.wording,
        }
        for (parts, reference, endpoint), each in scaling.comparisons.items()
    )
    slopes = pd.DataFrame(
        {"Parts": parts, "Condition": name}
        | {ENDPOINTS[each]: _slope(scaling.slopes[parts, name, each]) for each in FITTED if each in ladder.endpoints}
        for parts in ladder.settings.parts
        for name in ladder.settings.conditions
    )
    method = (
        "Slopes are of log(mean endpoint) against log(edges), over all sides and runs. Before the logarithm, errors "
        "gain 1/320 and epoch counts gain 1. A series is saturated when, on some side, over half its runs never reach "
        "zero error or its final error is above 40%. SDIL against raw is the primary comparison. Nodes, edges and "
        "operations all grow together here, so they are one axis and confirm nothing about each other."
    )
    tables = [Table("SDIL's slope against the others'", comparisons), Table("All slopes", slopes)]
    return Section("Scaling", [method, *(table for table in tables if len(table.frame))])


def _method(ladder: Ladder, initial_gates: str) -> Section:
    settings, sizes = ladder.settings, ladder.settings.parts_named("board")
    return Section(
        "Method",
        [
            f"Periodic resistor grids of side {', '.join(map(str, ladder.sides))} learn {len(TASKS)} ring tasks for "
            f"{settings.epochs} epochs, with gate moves applied every {settings.batch} windows. Each task meets "
            f"{settings.draws} chip(s) of its own on each side. All conditions share tasks, initial gates and chips. "
            "Clean runs have no chip, so they are computed and listed once.",
            f"Each edge draws gains with a spread of {sizes.gain_sd:.2%}, input offsets of "
            f"{1e3 * sizes.input_offset_sd:g} mV and, on board parts only, a multiplier offset of "
            f"{sizes.multiplier_offset_sd:g} V/s. By default the last is fitted to recordings of the board of "
            "Dillavou, Guzman, Liu and Durian (arXiv:2505.22887), and the first two are our choice; none is quoted "
            f"from that paper. {initial_gates}",
            "Raw learns from the faulty measurement as it is. Matched noise gives the same error a fresh random sign "
            "in every window. SDIL subtracts the edge's reading of the same input with the instruction off. Constant "
            "calibration subtracts the mean of those readings at the initial gates. Overclamping pushes the output "
            "harder for a shorter time.",
            "Draws are averaged within a task. Intervals are 95% percentile intervals from 10,000 resamples of the "
            "tasks, the same resamples for every condition and side. A run that fails numerically counts as error 1 "
            "and as never reaching zero. This is a model of the circuit; the hardware tier tests real circuitry.",
        ],
    )


def sections(ladder: Ladder, scaling: Scaling, initial_gates: str, exposure: Sequence[Section]) -> list[Section]:
    return [
        Section("Endpoints against size", figures.endpoint_figures(ladder)),
        *([_scaling_section(ladder, scaling)] if scaling.slopes else []),
        Section("Learning", figures.learning_figures(ladder)),
        *exposure,
        _method(ladder, initial_gates),
        Section(
            "Tables",
            [
                *(_endpoint_table(ladder, endpoint) for endpoint in ladder.endpoints),
                "Rotations r and r + 4 of a ring are mirror images and behave alike. Resampling such pairs instead "
                "of single tasks gives the more cautious intervals below.",
                *(_mirror_table(ladder, endpoint) for endpoint in ("final_error", "curve_area", "epochs_to_zero")),
                *(_diagnostic_table(ladder, name) for name in _DIAGNOSTICS),
            ],
        ),
    ]


def _nested(flat: dict[tuple[str, str, str], Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for (first, second, third), value in flat.items():
        tree.setdefault(first, {}).setdefault(second, {})[third] = value
    return tree


def results(ladder: Ladder, scaling: Scaling) -> dict[str, Any]:
    by_side = {key: dict(zip(ladder.sides, intervals, strict=True)) for key, intervals in ladder.intervals.items()}
    return {
        "exposure": {side: outcome.arm.exposure for (_, _, side), outcome in ladder.outcomes.items()},
        "endpoints": _nested(by_side),
        "slopes": _nested(scaling.slopes),
        "sdil_against": _nested(scaling.comparisons),
        "scaling_statement": [f"{key[0]}: {each.wording}" for key, each in scaling.comparisons.items()],
    }
