"""The study's tables, headlines and report sections."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis import Figure, Section, Table
from protocols.plugin_transfer import figures
from protocols.plugin_transfer.endpoints import Comparison, label, points, title
from protocols.plugin_transfer.gates import PREFIXES
from protocols.plugin_transfer.settings import Settings
from protocols.plugin_transfer.training import CONDITIONS

QUESTION = "Does subtracting an instruction-off reading (SDIL) win back what a faulty teaching channel costs?"
_SIZE = (7.0, 2.8)


def _table(comparisons: Sequence[Comparison], cells: Callable[[Comparison], dict[str, str]]) -> pd.DataFrame:
    rows = [{"Method": title(each.backbone), "Severity": each.severity, **cells(each)} for each in comparisons]
    return pd.DataFrame(rows)


def _accuracies(comparison: Comparison) -> dict[str, str]:
    means = {label(name): f"{100 * accuracy.estimate:.1f}" for name, accuracy in comparison.accuracy.items()}
    recovery = "unresolved" if comparison.recovery is None else f"{comparison.recovery:.0%}".replace("%", "")
    return {**means, "Recovery": recovery}


def _differences(comparison: Comparison) -> dict[str, str]:
    others = {
        f"Lead over {label(name).lower()}": points(difference) for name, difference in comparison.sdil_minus.items()
    }
    return {"Cost of no correction": points(comparison.damage), **others}


def answer(comparisons: Sequence[Comparison], data: str) -> str:
    severest = [each for each in comparisons if each.severity == max(other.severity for other in comparisons)]
    clean, raw, sdil = (
        np.mean([each.accuracy[name].estimate for each in severest]) for name in ("clean", "raw", "sdil")
    )
    wins = {name: sum(each.sdil_minus[name].low > 0 for each in comparisons) for name in CONDITIONS[:-1]}
    losses = {name: sum(each.sdil_minus[name].high < 0 for each in comparisons) for name in CONDITIONS[:-1]}
    return (
        f"On {data} at severity {severest[0].severity:g}, the methods average {clean:.1%} with a clean channel, "
        f"{raw:.1%} uncorrected and {sdil:.1%} with SDIL. Of {len(comparisons)} cases, the intervals put SDIL above "
        f"uncorrected in {wins['raw']} and below it in {losses['raw']}, above a single calibration in "
        f"{wins['constant_calibration']}, and below clean in {losses['clean']}. The subtraction here is ideal, so "
        "SDIL pays only for gain errors and a second noisy reading."
    )


def warnings(runs: pd.DataFrame) -> list[str]:
    worst = runs["unsettled_share"].max()
    return [f"In one run {worst:.1%} of relaxations did not settle, and taught nothing."] if worst > 0.01 else []


def _outcome(comparisons: Sequence[Comparison], runs: pd.DataFrame, chance: float) -> Section:
    return Section(
        "Accuracy and recovery",
        [
            "DFA is direct feedback alignment, PC predictive coding and EP equilibrium propagation. Severity is the "
            "size of the channel's fixed error over that of the teaching signal. Recovery is "
            "the share of the channel's cost that SDIL wins back, given only where that cost is resolved. Intervals "
            f"are 95%, paired over {runs['seed'].nunique()} seeds.",
            Table("Mean test accuracy and recovery, in %.", _table(comparisons, _accuracies)),
            Figure(
                "accuracy",
                "Test accuracy, with 95% intervals.",
                partial(figures.draw_accuracy, comparisons, chance),
                _SIZE,
            ),
            Table(
                "What no correction costs, and SDIL's leads, in points of accuracy.", _table(comparisons, _differences)
            ),
            Figure(
                "differences",
                "SDIL's lead over each other condition. The axis is linear within ±3 points, and logarithmic beyond.",
                partial(figures.draw_differences, comparisons),
                _SIZE,
            ),
            Figure(
                "curves",
                f"Mean validation accuracy in training, at severity {runs['severity'].max():g}.",
                partial(figures.draw_curves, runs, chance),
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
                "The uncorrected column shows the matching across methods.",
                _readable(residuals.sort_index(level="severity", sort_remaining=False).reset_index()),
            ),
            Table(
                "What one run reads and stores, summed over hidden units.",
                _readable(costs.rename(index=label).reset_index()),
            ),
        ],
    )


def _readable(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=lambda name: label(name) if name in CONDITIONS else title(name))


def _tuning(runs: pd.DataFrame, settings: Settings) -> Section:
    def tally(values: pd.Series) -> str:
        return ", ".join(f"{value:g} ({count})" for value, count in values.value_counts().sort_index().items()) or "–"

    rows = []
    for backbone, own in runs.groupby("backbone", sort=False):
        clean = own[own["condition"] == "clean"]
        rows.append(
            {
                "Method": PREFIXES[str(backbone)],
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
            "Method": PREFIXES[check["backbone"]],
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
    comparisons: Sequence[Comparison],
    runs: pd.DataFrame,
    checks: Sequence[dict[str, Any]],
    settings: Settings,
    chance: float,
) -> list[Section]:
    return [_outcome(comparisons, runs, chance), _channel(runs), _tuning(runs, settings), _gradients(checks)]
