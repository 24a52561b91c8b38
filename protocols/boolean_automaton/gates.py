"""The published headlines as gates, each judged for one condition over its seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis import Claim, Gate, Interval, Verdict, student_t

FEWEST_SEEDS = 3
TOLERANCE = 0.1
"""The rise in bits per character that still counts as no loss."""
EVENT_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Bound:
    """A quantity, as an expression in the columns of the runs, whose 95% interval must lie on one side of a limit."""

    label: str
    expression: str
    below: float = np.inf
    above: float = -np.inf

    def interval(self, runs: pd.DataFrame) -> Interval:
        values = np.asarray(runs.eval(self.expression), float)
        return student_t(values) if np.isfinite(values).all() else Interval(np.nan)


@dataclass(frozen=True)
class Hypothesis:
    id: str
    statement: str
    bounds: tuple[Bound, ...]
    needs_training: bool = False

    def judge(self, condition: str, runs: pd.DataFrame) -> Verdict:
        gate = Gate(f"{condition}_{self.id}", self.statement)
        if self.needs_training and condition == "checkpoint":
            return gate.skip("Needs a network trained on the first half alone; a checkpoint may have seen both.")
        found = {bound: bound.interval(runs) for bound in self.bounds}
        if len(runs) < FEWEST_SEEDS:
            evidence = "; ".join(f"{bound.label}: {interval.estimate:.3g}" for bound, interval in found.items())
            return gate.skip(f"Needs {FEWEST_SEEDS} seeds, has {len(runs)}. {evidence}")
        passed = all(bound.above < interval.low and interval.high < bound.below for bound, interval in found.items())
        shown = {bound.label: each.clipped(0, 1) if bound.label == "share" else each for bound, each in found.items()}
        evidence = "; ".join(f"{label}: {interval:.3g}" for label, interval in shown.items())
        return gate.judge(passed, evidence, rests_on=found.values())


def _costs_nothing(label: str, column: str) -> Bound:
    return Bound(f"{label} − trained", f"{column} - trained_bpc", below=TOLERANCE)


def _beats(label: str, column: str, rivals: dict[str, str]) -> tuple[Bound, ...]:
    return tuple(Bound(f"{label} − {name}", f"{column} - {rival}", below=0) for name, rival in rivals.items())


HYPOTHESES = (
    Hypothesis(
        "learned",
        "The network costs under half as many bits as byte frequencies.",
        (Bound("trained / unigram", "trained_bpc / unigram_bpc", below=0.5),),
    ),
    Hypothesis(
        "saturated",
        "Over 90% of margins exceed 1.",
        (Bound("share", "margin_share_above_one", above=0.9),),
    ),
    Hypothesis(
        "boolean",
        f"Sign-only dynamics cost under {TOLERANCE} bpc more.",
        (_costs_nothing("sign", "sign_dynamics_bpc"),),
    ),
    Hypothesis(
        "twenty_units",
        f"The top 20 units cost under {TOLERANCE} bpc more, and beat 20 random ones.",
        (_costs_nothing("top", "top_20_bpc"), *_beats("top", "top_20_bpc", {"random": "random_20_bpc"})),
    ),
    Hypothesis(
        "pruning_helps",
        "The largest 36% of the recurrent weights beat all of them, and a random 36%.",
        _beats("pruned", "pruned_bpc", {"trained": "trained_bpc", "random": "random_pruned_bpc"}),
    ),
    Hypothesis(
        "deep_offsets",
        "Most units have a dominant offset above 10, and more than with scrambled weights.",
        (
            Bound("share", "deep_share", above=0.5),
            Bound("share − scrambled", "deep_share - scrambled_deep_share", above=0),
        ),
    ),
    Hypothesis(
        "hebbian_weights",
        "The recurrent weights correlate with their Hebbian estimate above 0.5, and above untrained or scrambled ones.",
        (
            Bound("r", "hebbian_wh_r", above=0.5),
            Bound("r − untrained", "hebbian_wh_r - untrained_hebbian_wh_r", above=0),
            Bound("r − scrambled", "hebbian_wh_r - scrambled_hebbian_wh_r", above=0),
        ),
    ),
    Hypothesis(
        "hebbian_blend",
        f"Recurrent weights that are one fifth Hebbian cost under {TOLERANCE} bpc more.",
        (_costs_nothing("blend", "wh_blend_bpc"),),
    ),
    Hypothesis(
        "construction_in_sample",
        "The log-ratio construction beats the network and byte frequencies on the text.",
        _beats("built", "log_ratio_bpc", {"trained": "trained_bpc", "unigram": "unigram_bpc"}),
    ),
    Hypothesis(
        "construction_held_out",
        "Fitted on the first half, it beats the network, early-stopped or not, and byte frequencies on the second.",
        _beats(
            "built",
            "log_ratio_held_out_bpc",
            {"trained": "held_out_bpc", "stopped": "early_stopped_held_out_bpc", "unigram": "unigram_held_out_bpc"},
        ),
        needs_training=True,
    ),
)

# A network that has learned nothing loses nothing by any ablation, so each of these also needs the first gate.
_CLAIMS = {
    "the trained network is a Boolean automaton": ("saturated", "boolean"),
    "twenty units suffice": ("twenty_units",),
    "pruning helps": ("pruning_helps",),
    "deep offsets dominate": ("deep_offsets",),
    "the recurrent weights are Hebbian": ("hebbian_weights", "hebbian_blend"),
    "construction beats training in sample": ("construction_in_sample",),
    "construction beats training out of sample": ("construction_held_out",),
}
CONDITION_NAMES = {"sgd": "SGD", "adam": "Adam", "adam_fast": "Fast Adam", "checkpoint": "Checkpoint"}


def _judge_events(condition: str, runs: pd.DataFrame) -> Verdict:
    """An identity needs no interval, so one network is enough."""
    statement = f"In float64, each network and its doubled-event form differ by at most {EVENT_TOLERANCE:g} bpc."
    gap = np.max(abs(runs["doubled_event_bpc"] - runs["float64_bpc"]).to_numpy())
    gate = Gate(f"{condition}_doubled_events", statement)
    return gate.judge(gap <= EVENT_TOLERANCE, f"largest difference: {gap:.2g}")


def judge(runs: pd.DataFrame) -> list[Verdict]:
    judges = [*(hypothesis.judge for hypothesis in HYPOTHESES), _judge_events]
    return [each(str(condition), arm) for condition, arm in runs.groupby("condition", sort=False) for each in judges]


def claims(conditions: Sequence[str]) -> list[Claim]:
    needs = {text: ("learned", *gates) for text, gates in _CLAIMS.items()}
    needs["the doubled-event form scores as the network does"] = ("doubled_events",)
    return [
        Claim(f"{CONDITION_NAMES[condition]}: {text}.", tuple(f"{condition}_{gate}" for gate in gates))
        for condition in conditions
        for text, gates in needs.items()
    ]
