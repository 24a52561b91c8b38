"""The floor, the growth of the span, and the gates on both."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis import Bootstrap, Claim, Gate, Interval, Verdict

FLOOR = Gate(
    "S1",
    "Uncorrected learning has an error floor: at the shortest period it is worse than on ideal parts, and keeps over "
    "half of its error at the next period.",
)
SPAN = Gate("S2", "Its span is proportional to the period, with an exponent of 0.8 to 1.2 over the three shortest.")
REMOVAL = Gate("S3", "At the shortest period SDIL removes at least 90% of the floor, by the interval's lower bound.")

_ROUNDING = 1e-9
"""V. A smaller span has no exponent."""

CLAIMS = (
    Claim("In the model, component error leaves an error floor, and a span proportional to the period.", ("S1", "S2")),
    Claim("In the model, SDIL's ideal subtraction removes the floor that component error leaves.", ("S1", "S3")),
)


def summarise(runs: pd.DataFrame, seed: int) -> dict[str, Any]:
    """One pair's curves and comparisons. A chip with a failed run is left out of them, and fails the gates."""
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
        results[key] = {name: [bootstrap.mean(row).clipped() for row in rows] for name, rows in series.items()}
    if len(periods) >= 3:
        centred = np.log(periods[:3]) - np.log(periods[:3]).mean()
        results["span_exponent"] = {
            name: bootstrap.interval(lambda means: centred @ np.log(means) / (centred @ centred), rows[:3])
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


class _Check(NamedTuple):
    passed: bool | None
    """None if there is nothing to judge."""
    evidence: str
    intervals: tuple[Interval, ...] = ()


def judge(results: Mapping[str, Mapping[str, Any]], conditions: Collection[str]) -> list[Verdict]:
    """A gate passes when it holds for every pair of tasks."""

    def verdict(gate: Gate, needed: set[str], periods: int, check: Callable[[Mapping[str, Any]], _Check]) -> Verdict:
        if missing := needed - set(conditions):
            return gate.skip(f"Not run: {', '.join(sorted(missing))}.")
        if any(len(each["periods"]) < periods for each in results.values()):
            return gate.skip(f"It needs {periods} periods.")
        if failed := sum(each["failed_chips"] for each in results.values()):
            return gate.judge(False, f"{failed} chips had a run that failed numerically.")
        found = {pair: check(each) for pair, each in results.items()}
        evidence = " ".join(f"{pair.capitalize()}: {each.evidence}." for pair, each in found.items())
        passes = {each.passed for each in found.values()}
        if None in passes and False not in passes:
            return gate.skip(evidence)
        return gate.judge(passes == {True}, evidence, [bounds for each in found.values() for bounds in each.intervals])

    return [
        verdict(FLOOR, {"clean", "raw"}, 2, _has_floor),
        verdict(SPAN, {"raw"}, 3, _is_proportional),
        verdict(REMOVAL, {"clean", "raw", "sdil"}, 1, _removes_floor),
    ]


def _has_floor(results: Mapping[str, Any]) -> _Check:
    raw, floor = results["combined_error"]["raw"], results["floor"]
    kept = raw[0].estimate / raw[1].estimate if raw[1].estimate else 0.0
    return _Check(floor.low > 0 and kept > 0.5, f"an excess of {floor:.2g} V², which keeps {kept:.0%}", (floor,))


def _is_proportional(results: Mapping[str, Any]) -> _Check:
    if (exponent := results["span_exponent"].get("raw")) is None:
        return _Check(False, "the gates come to rest, so there is no span")
    return _Check(0.8 <= exponent.estimate <= 1.2, f"{exponent:.2f}")


def _removes_floor(results: Mapping[str, Any]) -> _Check:
    if "floor_removed" not in results:
        return _Check(None, "no floor was resolved, so there is none to remove")
    removed = results["floor_removed"]["sdil"]
    return _Check(removed.low >= 0.9, f"{removed:.1%}", (removed,))
