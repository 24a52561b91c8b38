"""The study's tables, headlines and report sections."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from analysis import Figure, Section, Table
from protocols.plugin_transfer import figures
from protocols.plugin_transfer.endpoints import Comparison, points, title
from protocols.plugin_transfer.gates import PREFIXES
from protocols.plugin_transfer.settings import Settings
from protocols.plugin_transfer.training import CONDITIONS

_SIZE = (7.0, 2.8)


def _table(comparisons: Sequence[Comparison], cells: Callable[[Comparison], dict[str, str]]) -> pd.DataFrame:
    rows = [{"Backbone": PREFIXES[each.backbone], "Severity": each.severity, **cells(each)} for each in comparisons]
    return pd.DataFrame(rows)


def _accuracies(comparison: Comparison) -> dict[str, str]:
    means = {name: f"{100 * accuracy.estimate:.1f}" for name, accuracy in comparison.accuracy.items()}
    recovery = "unresolved" if comparison.recovery is None else f"{comparison.recovery:.0%}".replace("%", "")
    return {**means, "Recovery": recovery}


def _differences(comparison: Comparison) -> dict[str, str]:
    others = {f"sdil − {name}": points(difference) for name, difference in comparison.sdil_minus.items()}
    return {"clean − raw": points(comparison.damage), **others}


def _cases(comparisons: Sequence[Comparison]) -> str:
    severities: dict[str, list[str]] = {}
    for each in comparisons:
        severities.setdefault(title(each.backbone).lower(), []).append(f"{each.severity:g}")
    return "; ".join(f"{backbone} at severity {', '.join(values)}" for backbone, values in severities.items())


def headlines(comparisons: Sequence[Comparison], runs: pd.DataFrame) -> list[str]:
    """What the intervals resolve, for SDIL and against it."""
    findings: dict[str, Callable[[Comparison], bool]] = {
        "SDIL beats raw": lambda each: each.sdil_minus["raw"].low > 0,
        "SDIL is worse than raw": lambda each: each.sdil_minus["raw"].high < 0,
        "SDIL stays below clean": lambda each: each.sdil_minus["clean"].high < 0,
        "SDIL has no resolved advantage over a constant calibration": (
            lambda each: each.sdil_minus["constant_calibration"].low <= 0
        ),
    }
    found = {finding: list(filter(holds, comparisons)) for finding, holds in findings.items()}
    lines = [f"{finding}: {_cases(cases)}." for finding, cases in found.items() if cases]
    if not found["SDIL beats raw"]:
        lines.insert(0, "SDIL has no resolved advantage over raw.")
    if (worst := runs["unsettled_share"].max()) > 0.01:
        lines.append(f"In one run {worst:.1%} of the relaxations did not settle, and those samples taught nothing.")
    return lines


def _outcome(comparisons: Sequence[Comparison], runs: pd.DataFrame) -> Section:
    return Section(
        "Accuracy and recovery",
        [
            "DFA is direct feedback alignment, PC predictive coding and EP equilibrium propagation. Recovery is "
            "(sdil − raw)/(clean − raw), given only where raw is resolved below clean. Intervals are 95%, paired over "
            f"{runs['seed'].nunique()} seeds.",
            Table("Mean test accuracy and recovery, in %.", _table(comparisons, _accuracies), terminal=True),
            Figure("accuracy", "Test accuracy by severity.", partial(figures.draw_accuracy, comparisons), _SIZE),
            Table("Paired differences in test accuracy, in points.", _table(comparisons, _differences)),
            Figure(
                "differences",
                "SDIL's lead over each other condition. The axis is linear within ±3 points, and logarithmic beyond.",
                partial(figures.draw_differences, comparisons),
                _SIZE,
            ),
            Figure(
                "curves",
                f"Mean validation accuracy in training, at severity {runs['severity'].max():g}.",
                partial(figures.draw_curves, runs),
                _SIZE,
            ),
        ],
    )


def _channel(runs: pd.DataFrame) -> Section:
    imperfect = runs[runs["condition"] != "clean"].replace({"backbone": PREFIXES})
    residuals = imperfect.pivot_table("initial_residual", ["severity", "backbone"], "condition", sort=False)
    counts = ["teaching_observations", "neutral_observations", "stored_scalars"]
    costs = runs.groupby("condition", sort=False)[counts].mean().map("{:,.0f}".format)
    return Section(
        "The channel",
        [
            Table(
                "RMS of the received minus the true signal at the initial weights, over the true signal's RMS. "
                "The raw column shows the matching across backbones.",
                _readable(residuals.sort_index(level="severity", sort_remaining=False).reset_index()),
            ),
            Table("What one run reads and stores, summed over hidden units.", _readable(costs.reset_index())),
        ],
    )


def _readable(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=lambda name: name if name in CONDITIONS else title(name))


def _tuning(runs: pd.DataFrame, settings: Settings) -> Section:
    def tally(values: pd.Series) -> str:
        return ", ".join(f"{value:g} ({count})" for value, count in values.value_counts().sort_index().items()) or "–"

    rows = []
    for backbone, own in runs.groupby("backbone", sort=False):
        clean = own[own["condition"] == "clean"]
        rows.append(
            {
                "Backbone": PREFIXES[str(backbone)],
                "Rate": tally(clean["rate"]),
                "Rates at an end of the range": clean["rate"].isin([min(settings.rates), max(settings.rates)]).sum(),
                "Nudge": tally(clean["nudge"]),
                "Most unsettled samples in a run": f"{own['unsettled_share'].max():.3%}",
            }
        )
    caption = "Each seed's choice from clean runs on its own validation rows, with the number of seeds in brackets."
    return Section("Tuning", [Table(caption, pd.DataFrame(rows))])


def _gradients(checks: Sequence[dict[str, Any]]) -> Section:
    rows = [
        {
            "Backbone": PREFIXES[check["backbone"]],
            "Case": check["case"],
            "Relative error": ", ".join(f"{error:.1e}" for error in check["relative_errors"]),
            "Cosine": ", ".join(f"{cosine:.4f}" for cosine in check["cosines"]),
        }
        for check in checks
    ]
    theory = (
        "In theory DFA's update is the gradient in the output layer, and turns toward it in the hidden layers as the "
        "network learns. PC's and EP's differ from it in proportion to the nudge."
    )
    caption = "Clean updates against central differences on a small made-up problem, by layer from the input up."
    return Section("Updates and the true gradient", [theory, Table(caption, pd.DataFrame(rows))])


def sections(
    comparisons: Sequence[Comparison], runs: pd.DataFrame, checks: Sequence[dict[str, Any]], settings: Settings
) -> list[Section]:
    return [_outcome(comparisons, runs), _channel(runs), _tuning(runs, settings), _gradients(checks)]
