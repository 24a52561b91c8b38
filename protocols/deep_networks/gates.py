"""What the study has to show, and the claims that follow."""

import numpy as np
import pandas as pd

from analysis import Claim, Gate, Interval, Verdict, student_t

_CLOSE = 0.01

GROWS = Gate("D1", "On ideal parts the largest network errs less than the smallest (paired lower bound above 0).")
BEATS_RAW = Gate("D2", "SDIL errs less than uncorrected learning at every size (paired lower bounds above 0).")
BEATS_CALIBRATION = Gate("D3", "SDIL errs less than a single calibration at every size (paired lower bounds above 0).")
NEAR_CLEAN = Gate(
    "D4", f"In the largest network SDIL is within {100 * _CLOSE:g} point of ideal parts (paired upper bound)."
)
NO_WIDER = Gate("D5", "SDIL's mean gap to ideal parts is no wider in the largest network than in the smallest.")
REAL_HOLD = Gate("D6", f"In the largest network CDS is within {100 * _CLOSE:g} point of SDIL (paired upper bound).")

CLAIMS = (
    Claim("A deep diode network on these parts needs more than a calibration, and SDIL gives it.", ("D2", "D3")),
    Claim("SDIL keeps up with ideal parts as the network grows.", ("D1", "D4", "D5")),
    Claim("It does so through a real sample-and-hold too.", ("D1", "D4", "D5", "D6")),
)


def errors(runs: pd.DataFrame, hidden: int, condition: str) -> np.ndarray:
    """By seed."""
    return runs.loc[(runs["hidden"] == hidden) & (runs["condition"] == condition), "test_error"].to_numpy()


def excess(runs: pd.DataFrame, hidden: int, condition: str, over: str) -> Interval:
    return student_t(errors(runs, hidden, condition) - errors(runs, hidden, over))


def points(interval: Interval) -> str:
    return f"{Interval(*(100 * np.array([interval.estimate, interval.low, interval.high]))):.2f}"


def _judge(gate: Gate, runs: pd.DataFrame) -> Verdict:
    sizes = sorted(set(runs["hidden"]))
    small, large = sizes[0], sizes[-1]
    if gate == GROWS:
        gain = student_t(errors(runs, small, "clean") - errors(runs, large, "clean"))
        return gate.judge(gain.low > 0, f"{points(gain)} points less")
    if gate in (BEATS_RAW, BEATS_CALIBRATION):
        leads = {size: excess(runs, size, _NEEDS[gate][0], "sdil") for size in sizes}
        worst = min(leads, key=lambda size: leads[size].low)
        return gate.judge(
            leads[worst].low > 0, f"the least sure lead is {points(leads[worst])} points, at {worst:,} nodes"
        )
    if gate == NO_WIDER:
        first, last = (excess(runs, size, "sdil", "clean") for size in (small, large))
        return gate.judge(last.estimate <= first.estimate, f"{points(first)} points, then {points(last)}")
    gap = excess(runs, large, *_NEEDS[gate])
    return gate.judge(gap.high <= _CLOSE, f"{points(gap)} points more")


_NEEDS = {
    GROWS: ("clean",),
    BEATS_RAW: ("raw", "sdil"),
    BEATS_CALIBRATION: ("constant_calibration", "sdil"),
    NEAR_CLEAN: ("sdil", "clean"),
    NO_WIDER: ("sdil", "clean"),
    REAL_HOLD: ("cds", "sdil"),
}


def judge(runs: pd.DataFrame) -> list[Verdict]:
    verdicts = []
    for gate, conditions in _NEEDS.items():
        if absent := set(conditions) - set(runs["condition"]):
            verdicts.append(gate.skip(f"--conditions leaves out {' and '.join(sorted(absent))}"))
        elif gate in (GROWS, NO_WIDER) and runs["hidden"].nunique() < 2:
            verdicts.append(gate.skip("--hidden has one size"))
        elif runs["seed"].nunique() < 2:
            verdicts.append(gate.skip("one seed gives no interval"))
        else:
            verdicts.append(_judge(gate, runs))
    return verdicts
