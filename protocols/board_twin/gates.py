"""The twin's targets, on runs that it did not fit."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from analysis import Claim, Gate, Verdict


class _Target(NamedTuple):
    name: str
    """Of the figure in `results`."""
    words: str
    low: float = -math.inf
    high: float = math.inf
    rival: str | None = None
    """The figure, got with no model, that it must exceed."""
    unit: float = 1.0
    """Of the number in `words`."""


_TARGETS = {
    Gate("T1", "The median error of free node voltages is at most 1 mV"): _Target(
        "node_median_error", "The median error is {:.2f} mV", high=0.001, unit=1e-3
    ),
    Gate("T2", "Their RMS error is at most 6 mV"): _Target(
        "node_rms_error", "The RMS error is {:.2f} mV", high=0.006, unit=1e-3
    ),
    Gate(
        "T3",
        "Under standard clamping, final gates correlate with the measured ones by 0.9 or more, and better than the "
        "mean of the fitted runs does",
    ): _Target("final_gate_correlation", "They correlate by {:.3f}", low=0.9, rival="peer_gate_correlation"),
    Gate("T4", "The final error is right to one sample in at least 90% of runs"): _Target(
        "error_within_one_sample", "It is in {:.0%} of them", low=0.9
    ),
    Gate("T5", "Under overclamping, final gates correlate better than the mean of the fitted runs does"): _Target(
        "overclamped_gate_correlation", "They correlate by {:.3f}", rival="overclamped_peer_correlation"
    ),
    Gate("T6", "Where tasks alternate, the combined error is right to a factor of 1.5"): _Target(
        "combined_error_factor", "It is off by a factor of {:.2f} (geometric mean)", high=1.5
    ),
    Gate("T7", "Where tasks alternate, the cycle span is right to a factor of 1.5"): _Target(
        "span_factor", "It is off by a factor of {:.2f} (geometric mean)", high=1.5
    ),
}

CLAIMS = (
    Claim("The twin predicts the board's node voltages from its gates and commands.", ("T1", "T2")),
    Claim("The twin predicts the gates at which standard clamping ends.", ("T3",)),
    Claim("The twin predicts how many samples a classification ends up getting wrong.", ("T4",)),
    Claim("The twin predicts the gates at which overclamping ends.", ("T5",)),
    Claim("The twin predicts the error floor and the cycle span of alternating tasks.", ("T6", "T7")),
)


def judge(results: Mapping[str, Any], simulated: bool) -> list[Verdict]:
    return [_verdict(gate, target, results, simulated) for gate, target in _TARGETS.items()]


def _verdict(gate: Gate, target: _Target, results: Mapping[str, Any], simulated: bool) -> Verdict:
    value, rival = results[target.name], results[target.rival] if target.rival else -math.inf
    if math.isnan(value):
        return gate.skip("No predicted run is of the kind that this needs.")
    evidence = target.words.format(value / target.unit)
    if math.isfinite(rival):
        evidence += f", and the mean of the fitted runs by {rival:.3f}"
    if simulated:
        return gate.skip(f"The recordings are synthetic. {evidence}.")
    within = target.low <= value <= target.high
    if within and math.isnan(rival):
        return gate.skip(f"{evidence}, but no fitted run has the same clamp and terminals to compare with.")
    return gate.judge(within and value > rival, f"{evidence}.")
