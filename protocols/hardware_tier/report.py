"""The tier's headlines, tables and stored results."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

import circuits
from analysis import Interval, Section, Table
from circuits.hardware.hold import VOLTS_PER_RATE
from protocols.hardware_tier import figures
from protocols.hardware_tier.boards import Board
from protocols.hardware_tier.tier import IDEAL_OVERCLAMP, MATCHED_SDIL, Tier
from protocols.ring.runs import TASKS

_OUTCOMES = {
    "final_error": ("Final error", ".1%"),
    "curve_area": ("Mean error over training", ".1%"),
    "reached_zero": ("Reach zero error", ".0%"),
    "epochs_to_stable_zero": ("Epochs to stable zero", ".0f"),
}
_COSTS = {
    "epochs_to_zero": ("Epochs to zero", ".0f"),
    "updates_to_zero": ("Local updates to zero", ",.0f"),
    "neutral_observations": ("Neutral observations", ",.0f"),
    "stored_scalars": ("Stored scalars", ",.0f"),
}
_MEANS = {
    "wall_time": "Wall time (s)",
    "update_residual": "Update residual (V/s)",
    "predictor_error": "Predictor error (V/s)",
}
_COMPARISONS = {
    ("cds", "raw"): "CDS against no correction",
    ("cds", "overclamp"): "CDS against overclamping",
    ("cds", IDEAL_OVERCLAMP): "CDS against overclamping on ideal parts",
    ("cds", "constant_calibration"): "CDS against a constant calibration",
    ("cds", "autozero"): "CDS against autozero",
    ("cds", "sdil"): "What a real hold costs",
    ("sdil", MATCHED_SDIL): "What twin mismatch costs",
}
_COMPARED = ("final_error", "curve_area")


def _comparisons(tier: Tier) -> list[tuple[str, str]]:
    return [pair for pair in _COMPARISONS if set(pair) <= set(tier.arms)]


def headlines(tier: Tier) -> list[str]:
    settings = tier.settings
    lines = [
        f"Final error on side {side}, {settings.element} edges, {settings.engine}: "
        + ", ".join(f"{name} {tier.mean(side, name).estimate:.1%}" for name in settings.conditions)
        + "."
        for side in tier.outcomes
    ]
    if failed := int((tier.runs["status"] != "ok").sum()):
        lines.append(f"{failed} of {len(tier.runs)} runs failed numerically, and count as error 1.")
    if settings.engine == "kernel":
        lines.append("These results are from the kernel, ngspice's fast twin. They are not of the hardware tier.")
    return lines


def _cell(interval: Interval, spec: str) -> str:
    return f"{interval.estimate if interval.low == interval.high else interval:{spec}}"


def _by_arm(tier: Tier, caption: str, endpoints: dict[str, tuple[str, str]], terminal: bool = False) -> Table:
    rows = (
        {"Side": side, "Condition": arm}
        | {label: _cell(tier.mean(side, arm, name), spec) for name, (label, spec) in endpoints.items()}
        for side in tier.outcomes
        for arm in tier.arms
    )
    return Table(f"{caption}: mean [95% interval]", pd.DataFrame(rows), terminal)


def _comparison_table(tier: Tier) -> Table:
    rows = (
        {"Side": side, "Question": _COMPARISONS[pair], "Difference": " − ".join(pair)}
        | {_OUTCOMES[name][0]: f"{tier.difference(side, *pair, name):+.2%}" for name in _COMPARED}
        for side in tier.outcomes
        for pair in _comparisons(tier)
    )
    return Table("Paired differences, resolved where the interval excludes zero", pd.DataFrame(rows), terminal=True)


def _further_table(tier: Tier) -> Table:
    rows = (
        {"Side": side, "Condition": arm, "Final error, 20 mirror pairs": _cell(tier.mirror_pair_mean(side, arm), ".1%")}
        | {"Gap recovered": (recovery := tier.recovery(side, arm)) and _cell(recovery, ".0%")}
        | {label: f"{outcome.runs[name].mean():.2g}" for name, label in _MEANS.items()}
        for side, arms in tier.outcomes.items()
        for arm, outcome in arms.items()
    )
    return Table("Cautious intervals, recovery from raw to clean, time and diagnostics", pd.DataFrame(rows))


def _errors(parts: circuits.Parts | circuits.Chip) -> str:
    shared = (
        f"The hold keeps {parts.hold_unsettled:.2g} of its old value, droops by {parts.hold_droop:.2g} a window and "
        f"adds {1e6 * VOLTS_PER_RATE * parts.sampling_noise:.3g} µV of noise to each sample. Read noise is "
        f"{parts.read_noise:g} V and gate leakage {parts.gate_leakage:g}/s."
    )
    if isinstance(parts, circuits.Chip):
        return shared
    return (
        f"Each edge draws, with these spreads: amplifier gains {parts.gain_sd:.2%}, input offsets "
        f"{1e3 * parts.input_offset_sd:g} mV, a multiplier offset {parts.multiplier_offset_sd:g} V/s, a hold gain "
        f"{parts.hold_gain_sd:.2%} and a pedestal {1e6 * VOLTS_PER_RATE * parts.pedestal_sd:.3g} µV. Each device of "
        f"each twin draws a threshold ({1e3 * parts.threshold_sd:g} mV) and a gain ({parts.device_gain_sd:.2%}). "
        f"{shared} The default multiplier offset is fitted to recordings of the real board; the other defaults are "
        "our choice."
    )


def _method(tier: Tier, board: Board) -> Section:
    settings = tier.settings
    solver = "ngspice" if settings.engine == "ngspice" else "The kernel"
    model = f" The transistor is the card in {settings.model.name}." if settings.model else ""
    return Section(
        "Method",
        [
            f"Twin grids of {settings.element} edges learn {len(TASKS)} ring tasks for {settings.epochs} epochs, in "
            f"{settings.draws} draw(s), with gate moves applied every {settings.batch} windows. {solver} finds every "
            f"free, neutral and clamped state, and the shared learning rule moves the gates.{model} All conditions "
            "share tasks, chips and initial gates, which are drawn and are not the board's released patterns.",
            f"{board.origin} {_errors(board.parts)}".strip(),
            "SDIL subtracts an ideal copy of the neutral reading. CDS samples that reading onto a capacitor before "
            "every window, and autozero before every fifth. Overclamping also runs on ideal parts, since it leaves "
            "some error even there. SDIL also runs on matched twins: mismatch shifts the clamp, which no neutral "
            "reading cancels.",
            "Draws are averaged within a task. Intervals are 95% percentile intervals from 10,000 resamples of the "
            "tasks, the same for every condition. A run that fails numerically counts as error 1.",
            "To open any run in a circuit simulator: python -m netlists --runs runs.csv --row 2 --deck learning "
            "--out run.cir, with the row as a spreadsheet numbers it.",
        ],
    )


def sections(tier: Tier, board: Board, exposure: Sequence[Section]) -> list[Section]:
    compared = [_comparison_table(tier)] if _comparisons(tier) else []
    audited = tier.settings.engine == "ngspice"
    return [
        Section(
            "Errors", [figures.error_figure(tier), _by_arm(tier, "Endpoints", _OUTCOMES, terminal=True), *compared]
        ),
        Section("Learning", figures.learning_figures(tier)),
        *([Section("The kernel against ngspice", [figures.agreement_figure(tier)])] if audited else []),
        *exposure,
        _method(tier, board),
        Section("Tables", [_by_arm(tier, "Costs", _COSTS), _further_table(tier)]),
    ]


def results(tier: Tier) -> dict[str, Any]:
    def of_side(side: int) -> dict[str, Any]:
        return {
            "exposure": tier.outcomes[side][tier.arms[0]].arm.exposure,
            "endpoints": {arm: {name: tier.mean(side, arm, name) for name in _OUTCOMES | _COSTS} for arm in tier.arms},
            "recovery": {arm: tier.recovery(side, arm) for arm in tier.arms},
            "differences": {
                " - ".join(pair): {name: tier.difference(side, *pair, name) for name in _COMPARED}
                for pair in _comparisons(tier)
            },
        }

    return {"engine": tier.settings.engine, "sides": {side: of_side(side) for side in tier.outcomes}}
