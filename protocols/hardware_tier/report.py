"""The tier's answer, tables and stored results."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from analysis import Section, Table
from circuits.hardware.units import VOLTS_PER_RATE
from protocols.hardware_tier import figures
from protocols.hardware_tier.boards import Board
from protocols.hardware_tier.tier import IDEAL_OVERCLAMP, MATCHED_SDIL, Tier
from protocols.ring.condition_styles import condition_label, listed_by_condition
from protocols.ring.endpoints import ENDPOINTS, LUCK_NOTE
from protocols.ring.method import INTERVALS, TO_A_DECK, chips, describe_parts
from protocols.ring.runs import TASKS

_OUTCOMES = ("final_error", "curve_area", "ends_at_zero", "epochs_to_stable_zero")
_COSTS = ("reached_zero", "epochs_to_zero", "updates_to_zero", "neutral_observations", "stored_scalars")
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


def answer(tier: Tier) -> str:
    settings, side = tier.settings, max(tier.outcomes)
    shown = [name for name in ("cds", "raw", "constant_calibration") if name in tier.arms] or tier.arms
    errors = listed_by_condition({name: f"{tier.mean(side, name).estimate:.1%}" for name in shown})
    parts = settings.chosen_parts
    switch = parts.pedestal_sd * VOLTS_PER_RATE + parts.switch_charge_sd / parts.hold_capacitance
    pedestal = math.hypot(switch, parts.buffer_offset_sd)
    hold = (
        "with the errors of your chip" if settings.chip else f"whose pedestal has a spread of {1e6 * pedestal:.3g} µV"
    )
    solver = (
        "ngspice solves the two networks, while the multiplier and the hold are modelled outside it."
        if settings.engine == "ngspice"
        else "The kernel solved the networks in place of ngspice, so these results are not of the hardware tier."
    )
    return (
        f"On side {side}, the final training error is {errors}. CDS, or correlated double sampling, is SDIL through a "
        f"sample-and-hold, {hold}. {solver}"
    )


def _overview(tier: Tier) -> Table:
    # Intervals for more sides would not fit a terminal.
    def cell(side: int, arm: str) -> str:
        mean = tier.mean(side, arm).scaled(100)
        return f"{mean if len(tier.outcomes) < 3 else mean.estimate:.1f}"

    rows = (
        {"Condition": condition_label(arm)} | {f"Side {side}": cell(side, arm) for side in tier.outcomes}
        for arm in tier.arms
    )
    return Table("Final training error (%)", pd.DataFrame(rows), terminal=True)


def _by_arm(tier: Tier, caption: str, endpoints: Sequence[str]) -> Table:
    rows = (
        {"Side": side, "Condition": condition_label(arm)}
        | {ENDPOINTS[name].title: ENDPOINTS[name].cell(tier.mean(side, arm, name), outcome) for name in endpoints}
        for side, arms in tier.outcomes.items()
        for arm, outcome in arms.items()
    )
    return Table(f"{caption}: mean [95% interval]", pd.DataFrame(rows))


def _comparison_table(tier: Tier) -> Table:
    rows = (
        {"Side": side, "Question": _COMPARISONS[pair]}
        | {ENDPOINTS[name].label: f"{tier.difference(side, *pair, name).scaled(100):z.2f}" for name in _COMPARED}
        for side in tier.outcomes
        for pair in _comparisons(tier)
    )
    return Table("Paired differences in points, resolved where the interval excludes zero", pd.DataFrame(rows))


def _further_table(tier: Tier) -> Table:
    rows = (
        {"Side": side, "Condition": condition_label(arm)}
        | {"Final error, 20 mirror pairs": f"{tier.mirror_pair_mean(side, arm):.1%}"}
        | {"Gap recovered": (recovery := tier.recovery(side, arm)) and f"{recovery:.0%}"}
        | {label: f"{outcome.runs[name].mean():.2g}" for name, label in _MEANS.items()}
        for side, arms in tier.outcomes.items()
        for arm, outcome in arms.items()
    )
    return Table(
        "Cautious intervals, the share of the parts' cost that is recovered, time and diagnostics", pd.DataFrame(rows)
    )


def _method(tier: Tier, board: Board) -> Section:
    settings = tier.settings
    solver = "ngspice" if settings.engine == "ngspice" else "The kernel"
    return Section(
        "Method",
        [
            f"Twin grids of {settings.element_words} edges learn {len(TASKS)} ring tasks for {settings.epochs} "
            f"epochs, on {chips(settings.draws)} each, with gate moves applied every {settings.batch} windows. "
            f"{solver} finds every free, neutral and clamped state, and the shared learning rule moves the gates. "
            "All conditions share tasks, chips and initial gates, which are drawn and are not the board's released "
            "patterns.",
            *([board.origin] if board.origin else []),
            *describe_parts({"size": board.parts}),
            "SDIL subtracts an ideal copy of the neutral reading. CDS samples that reading onto a capacitor before "
            "every window, and autozero before every fifth. Overclamping has its own exposure, and also runs on ideal "
            "parts, since it can leave error even there. SDIL also runs on matched twins: mismatch shifts the clamp, "
            "which no neutral reading cancels.",
            INTERVALS,
            TO_A_DECK,
        ],
    )


def sections(tier: Tier, board: Board, exposure: Sequence[Section]) -> list[Section]:
    compared = [_comparison_table(tier)] if _comparisons(tier) else []
    audited = tier.settings.engine == "ngspice"
    return [
        Section("Errors", [figures.error_figure(tier), _overview(tier), *compared]),
        Section("Learning", figures.learning_figures(tier)),
        *([Section("The kernel against ngspice", [figures.agreement_figure(tier)])] if audited else []),
        *exposure,
        _method(tier, board),
        Section(
            "Tables",
            [
                _by_arm(tier, "Endpoints", _OUTCOMES),
                LUCK_NOTE,
                _by_arm(tier, "First zeros and costs", _COSTS),
                _further_table(tier),
            ],
        ),
    ]


def results(tier: Tier) -> dict[str, Any]:
    def of_side(side: int) -> dict[str, Any]:
        return {
            "exposure": tier.outcomes[side][tier.arms[0]].arm.exposure,
            "exposure_by_condition": {arm: outcome.arm.exposure for arm, outcome in tier.outcomes[side].items()},
            "endpoints": {arm: {name: tier.mean(side, arm, name) for name in _OUTCOMES + _COSTS} for arm in tier.arms},
            "recovery": {arm: tier.recovery(side, arm) for arm in tier.arms},
            "differences": {
                " - ".join(pair): {name: tier.difference(side, *pair, name) for name in _COMPARED}
                for pair in _comparisons(tier)
            },
        }

    return {"engine": tier.settings.engine, "sides": {side: of_side(side) for side in tier.outcomes}}
