"""The study's headlines, and its results as stored in `summary.json`."""

from typing import Any

import pandas as pd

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


def headlines(tolerances: Tolerances, confirmed: pd.DataFrame | None) -> list[str]:
    settings = tolerances.settings
    clean = ", ".join(f"{outcome.solved.mean():.1%} on side {side}" for side, outcome in tolerances.clean.items())
    lines = [
        f"A budget is the largest error that keeps yield within {100 * settings.margin:g} points of clean ({clean}). "
        "All budgets come from the kernel. “none” means that yield is too low even without that error."
    ]
    if tolerances.variance_ratios:
        ratios = (f"{ratio:.2f} on side {side}" for side, ratio in tolerances.variance_ratios.items())
        lines.append(f"SDIL multiplies the variance that read noise gives a gate's move by {', '.join(ratios)}.")
    if leaky := tolerances.sdil_and_raw("gate_leakage"):
        gaps = [abs(each.estimate) for pair in leaky.values() for each in tolerances.yield_differences(*pair).values()]
        lines.append(f"Under gate leakage alone, the yields of sdil and raw differ by at most {max(gaps):.1%}.")
    if confirmed is not None:
        lines.append(
            f"ngspice and the kernel agree on whether a run is solved in {confirmed['same_verdict'].sum()} of "
            f"{confirmed['runs'].sum()} runs, from {len(confirmed)} points at the edges of the side-4 budgets."
        )
    elif settings.confirm:
        lines.append("ngspice had nothing to confirm, since no case has a budget on side 4.")
    return lines
