"""The floor, the growth of the span, and the gates on both."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis import Bootstrap, Claim, Gate, Verdict

FLOOR = Gate(
    "S1",
    "raw has an error floor: at the shortest period it is worse than clean (paired lower bound above 0), "
    "and keeps over half of its error at the next period",
)
SPAN = Gate("S2", "The span of raw is proportional to the period: an exponent of 0.8 to 1.2 over the three shortest")
REMOVAL = Gate("S3", "At the shortest period sdil removes at least 90% of raw's excess over clean (lower bound)")

_ROUNDING = 1e-9
"""V. A smaller span has no exponent."""

CLAIMS = (
    Claim("In the model, component error leaves an error floor, and a span proportional to the period.", ("S1", "S2")),
    Claim("In the model, SDIL removes the floor that component error leaves.", ("S1", "S3")),
)


def summarise(runs: pd.DataFrame, seed: int) -> dict[str, Any]:
    """One pair's curves and comparisons. A chip with a failed run is left out of all of them."""
    finished = runs.groupby("draw").filter(lambda chip: (chip.status == "ok").all())
    periods, draws = sorted(set(runs.period)), finished.draw.nunique()
    results: dict[str, Any] = {"periods": periods, "chips": draws, "failed_chips": runs.draw.nunique() - draws}
    if not draws:
        return results
    bootstrap = Bootstrap(draws, seed=seed)
    errors, spans = (
        {
            name: rows.pivot(index="period", columns="draw", values=column).to_numpy()
            for name, rows in finished.groupby("condition", sort=False)
        }
        for column in ("combined_error", "span")
    )
    for key, series in (("combined_error", errors), ("span", spans)):
        results[key] = {name: [bootstrap.mean(row) for row in rows] for name, rows in series.items()}
    if len(periods) >= 3:
        results["span_exponent"] = {
            name: bootstrap.interval(lambda means: np.polyfit(np.log(periods[:3]), np.log(means), 1)[0], rows[:3])
            for name, rows in spans.items()
            if (rows[:3].mean(axis=1) > _ROUNDING).all()
        }
    if {"clean", "raw"} <= errors.keys():
        clean, raw = errors["clean"][0], errors["raw"][0]
        results["floor"] = floor = bootstrap.difference(raw, clean)
        if floor.low > 0:
            results["floor_removed"] = {
                name: bootstrap.interval(np.divide, raw - rows[0], raw - clean)
                for name, rows in errors.items()
                if name not in ("clean", "raw")
            }
    return results


def judge(results: Mapping[str, Mapping[str, Any]]) -> list[Verdict]:
    """A gate passes when it holds for every pair of tasks."""
    checks = {
        FLOOR: (_has_floor, "It needs clean, raw and two periods."),
        SPAN: (_is_proportional, "It needs raw and three periods."),
        REMOVAL: (_removes_floor, "It needs sdil, and a resolved gap between raw and clean."),
    }
    verdicts = []
    for gate, (check, needs) in checks.items():
        try:
            outcomes = {pair: check(each) for pair, each in results.items()}
        except LookupError:
            verdicts.append(gate.skip(needs))
        else:
            evidence = "; ".join(f"{pair}: {text}" for pair, (_, text) in outcomes.items())
            verdicts.append(gate.judge(all(passed for passed, _ in outcomes.values()), evidence))
    return verdicts


def _has_floor(results: Mapping[str, Any]) -> tuple[bool, str]:
    raw, floor = results["combined_error"]["raw"], results["floor"]
    kept = raw[0].estimate / raw[1].estimate if raw[1].estimate else 0.0
    return floor.low > 0 and kept > 0.5, f"excess {floor:.2g} V², keeps {kept:.0%}"


def _is_proportional(results: Mapping[str, Any]) -> tuple[bool, str]:
    exponent = results["span_exponent"]["raw"]
    return 0.8 <= exponent.estimate <= 1.2, f"{exponent:.2f}"


def _removes_floor(results: Mapping[str, Any]) -> tuple[bool, str]:
    removed = results["floor_removed"]["sdil"]
    return removed.low >= 0.9, f"{removed:.1%}"
