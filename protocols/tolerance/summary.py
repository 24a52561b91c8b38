"""The study's answer in words, and its results as stored in `summary.json`."""

from typing import Any

import pandas as pd

from protocols.ring.condition_styles import listed_by_condition
from protocols.tolerance.tolerances import Tolerances


def costs(tolerances: Tolerances) -> pd.DataFrame:
    """What one run of each correction counted. Autozero has a row for each interval that was run."""
    rows = {}
    for case, sweep in tolerances.sweeps.items():
        for outcome in sweep.outcomes:
            arm = outcome.arm
            assert not isinstance(arm.condition, str)
            order = (tolerances.settings.conditions.index(case.condition), arm.condition.correction.every, case.side)
            rows[order] = {
                "condition": case.condition,
                "interval": arm.condition.correction.every,
                "side": case.side,
                "neutral_observations": int(outcome.runs["neutral_observations"][0]),
                "stored_scalars": int(outcome.runs["stored_scalars"][0]),
            }
    return pd.DataFrame(rows[order] for order in sorted(rows))


def results(tolerances: Tolerances, confirmed: pd.DataFrame | None) -> dict[str, Any]:
    def against_raw(error: str) -> list[dict[str, Any]]:
        return [
            {"side": side, "level": level, "yield_difference": difference}
            for side, pair in tolerances.sdil_and_raw(error).items()
            for level, difference in tolerances.yield_differences(*pair).items()
        ]

    return {
        "exposure": {side: outcome.arm.exposure for side, outcome in tolerances.clean.items()},
        "clean_yield": {side: outcome.solved.mean() for side, outcome in tolerances.clean.items()},
        "sweeps": [
            case._asdict()
            | {"levels": sweep.levels, "yield": tolerances.yields[case], "budget": tolerances.budgets[case]}
            for case, sweep in tolerances.sweeps.items()
        ],
        "scaling": [
            {"others": others, "error": error, "condition": condition, "exponent": exponent}
            for (others, error, condition), exponent in tolerances.exponents.items()
        ],
        "costs": costs(tolerances).to_dict("records"),
        "sdil_against_raw": {
            "noise_variance_ratio": tolerances.variance_ratios,
            "read_noise": against_raw("read_noise"),
            "gate_leakage": against_raw("gate_leakage"),
        },
        "confirmation": None if confirmed is None else confirmed.to_dict("records"),
    }


def answer(tolerances: Tolerances) -> str:
    settings, side = tolerances.settings, max(tolerances.sides)
    others = next(each for each in settings.others if tolerances.swept(each))
    found: dict[str, list[bool]] = {}
    for case, budget in tolerances.budgets.items():
        if (case.others, case.side) == (others, side):
            found.setdefault(case.condition, []).append(budget.estimate.kind in ("within", "at_least"))
    counts = listed_by_condition({name: f"{sum(each)} of {len(each)}" for name, each in found.items()})
    slopes = [each.slope for each in tolerances.exponents.values() if each]
    shrinking = sum(slope.high < 0 for slope in slopes)
    size = (
        f"Of {len(slopes)} budgets with a fitted trend, {shrinking} shrink measurably as the network grows."
        if len(tolerances.sides) > 1
        else "One side shows nothing about how budgets change with size."
    )
    return (
        "A budget is the largest error that keeps yield, the share of runs at zero training error, within "
        f"{100 * settings.margin:g} points of ideal parts, in a model where SDIL subtracts ideally. On side {side}, "
        f"with the other errors {'absent' if others == 'ideal' else 'at their defaults'}, the errors that have one "
        f"are {counts}. {size}"
    )


def weaknesses(tolerances: Tolerances) -> list[str]:
    lines = []
    if tolerances.variance_ratios:
        ratios = (f"{ratio:.2f} on side {side}" for side, ratio in tolerances.variance_ratios.items())
        lines.append(f"SDIL multiplies the variance that read noise gives a gate's move by {', '.join(ratios)}.")
    if leaky := tolerances.sdil_and_raw("gate_leakage"):
        gaps = [abs(each.estimate) for pair in leaky.values() for each in tolerances.yield_differences(*pair).values()]
        lines.append(f"Under gate leakage alone, SDIL changes the yield by at most {max(gaps, default=0):.1%}.")
    return lines


def confirmation(tolerances: Tolerances, confirmed: pd.DataFrame | None) -> list[str]:
    if confirmed is None:
        return ["ngspice had nothing to confirm, since no case has a budget on side 4."] * tolerances.settings.confirm
    return [
        f"ngspice and the kernel agree on whether a run is solved in {confirmed['same_verdict'].sum()} of "
        f"{confirmed['runs'].sum()} runs, from {len(confirmed)} points at the edges of the side-4 budgets."
    ]
