"""Test accuracy, its paired differences and recovery, with 95% intervals over seeds."""

from dataclasses import dataclass

import pandas as pd

from analysis import Interval, paired_ratio, student_t
from protocols.plugin_transfer.training import CONDITIONS
from protocols.ring.condition_styles import condition_label


@dataclass(frozen=True)
class Comparison:
    """One backbone at one severity."""

    backbone: str
    severity: float
    accuracy: dict[str, Interval]
    damage: Interval
    """clean − raw."""
    sdil_minus: dict[str, Interval]
    """sdil − each other condition."""
    recovery: Interval | None
    """(sdil − raw)/(clean − raw), or None unless raw is resolved below clean."""


def compare(runs: pd.DataFrame) -> list[Comparison]:
    comparisons = []
    for backbone, own in runs.groupby("backbone", sort=False):
        for severity in sorted(own[own["condition"] != "clean"]["severity"].unique().tolist()):
            chosen = own[(own["condition"] == "clean") | (own["severity"] == severity)]
            by_seed = chosen.pivot(index="seed", columns="condition", values="test_accuracy")
            damage, repair = by_seed["clean"] - by_seed["raw"], by_seed["sdil"] - by_seed["raw"]
            comparisons.append(
                Comparison(
                    backbone=str(backbone),
                    severity=severity,
                    accuracy={name: student_t(by_seed[name]).clipped(0, 1) for name in CONDITIONS},
                    damage=student_t(damage),
                    sdil_minus={name: student_t(by_seed["sdil"] - by_seed[name]) for name in CONDITIONS[:-1]},
                    recovery=paired_ratio(repair, damage) if student_t(damage).low > 0 else None,
                )
            )
    return comparisons


def points(difference: Interval) -> str:
    """A difference of accuracies in percentage points."""
    return f"{difference:+.1%}".replace("%", "")


def label(condition: str) -> str:
    return "Clean" if condition == "clean" else condition_label(condition)


def title(backbone: str) -> str:
    return backbone.replace("_", " ").capitalize()
