"""The twin's targets, on runs that it did not fit."""

import math
from collections.abc import Mapping
from typing import Any

from analysis import Claim, Gate, Verdict

# The figure in `results`, and the range in which it passes.
_TARGETS = {
    Gate("T1", "The median error of free node voltages is at most 2 mV"): ("node_median_error", 0, 0.002),
    Gate("T2", "Their RMS error is at most 6 mV"): ("node_rms_error", 0, 0.006),
    Gate("T3", "Under standard clamping, final gates correlate with the measured ones by 0.85 or more on average"): (
        "final_gate_correlation",
        0.85,
        math.inf,
    ),
    Gate("T4", "The final error is right to one sample in at least 90% of runs"): ("error_within_one_sample", 0.9, 1),
}

CLAIMS = (
    Claim("The twin predicts the board's node voltages from its gates and commands.", ("T1", "T2")),
    Claim("The twin predicts where learning ends from a run's initial gates and settings.", ("T3", "T4")),
)


def judge(results: Mapping[str, Any], simulated: bool) -> list[Verdict]:
    verdicts = []
    for gate, (name, low, high) in _TARGETS.items():
        evidence = f"{name} is {results[name]:.3g}"
        if math.isnan(results[name]):
            verdicts.append(gate.skip("No predicted run is of the kind that this needs."))
        elif simulated:
            verdicts.append(gate.skip(f"The recordings are synthetic ({evidence})."))
        else:
            verdicts.append(gate.judge(low <= results[name] <= high, evidence))
    return verdicts
