"""The tables, results and answer of a training on a user's table."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis import Findings, Interval, Section, Table, student_t
from circuits import Difference, Resistor
from protocols.ring.condition_styles import condition_label, condition_phrase, listed_by_condition
from protocols.train.figures import figures
from protocols.train.networks import output_names
from protocols.train.outcome import Outcome
from protocols.train.problem import Problem
from protocols.train.settings import Settings


def predictions(problem: Problem, outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """The first seed's answer to each test row."""
    data = problem.data
    columns = {"label": data.labels[problem.test]} | {outcome.condition: outcome.answers[0] for outcome in outcomes}
    if data.classes:
        columns = {name: np.array(data.classes, object)[codes] for name, codes in columns.items()}
    return pd.DataFrame({"row": data.rows[problem.test], **columns})


def inputs(problem: Problem) -> pd.DataFrame:
    """What is needed to turn a new row into source voltages."""
    scale, network = problem.scale, problem.network
    return pd.DataFrame(
        {
            "feature": problem.data.feature_names,
            "node": [network.label(node) for node in network.sources],
            "least": scale.least,
            "most": scale.least + scale.span,
            "volts_at_least": scale.low,
            "volts_at_most": scale.high,
            "clip_below": problem.limits[0],
            "clip_above": problem.limits[1],
            "fill": problem.fill,
            "column": [column for column, _ in problem.data.origins],
            "category": [category for _, category in problem.data.origins],
        }
    )


def _listed(names: Sequence[Any]) -> str:
    return ", ".join(map(str, names[:12])) + (f", … ({len(names)} in all)" if len(names) > 12 else "")


def _setup(settings: Settings, problem: Problem) -> Table:
    data, network, name = problem.data, problem.network, problem.network.label
    shape = f"from {settings.edges}" if settings.edges else "in layers"
    outputs = [
        f"{name(each.plus)} − {name(each.minus)}" if isinstance(each, Difference) else name(each)
        for each in network.outputs
    ]
    constants = [f"{name(node)} at {volts:.3g} V" for node, volts in network.constants.items()]
    rows = [
        ("Task", f"{data.label_name}: " + (f"classes {_listed(data.classes)}" if data.classes else "regression")),
        ("Rows", f"{len(problem.training):,} for training, {len(problem.test):,} for the test"),
        ("Features", f"{_listed(data.feature_names)}; scaled to {problem.scale.low:.3g}…{problem.scale.high:.3g} V"),
        *(("Note", note) for note in problem.notes),
        (
            "Network",
            f"{network.node_count:,} nodes and {network.edge_count:,} {settings.element_words} edges, {shape}",
        ),
        ("Sources", _listed([name(node) for node in network.sources])),
        ("Constants", _listed(constants) or "none"),
        ("Outputs", _listed(outputs)),
        ("Training", f"{problem.epochs} shuffled epochs, {settings.clamp} clamp, {settings.parts} parts"),
    ]
    return Table("Set-up", pd.DataFrame(rows, columns=["Item", "Choice"]), terminal=True)


def _runs(problem: Problem, outcome: Outcome) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "condition": outcome.condition,
            "seed": range(len(outcome.status)),
            "status": outcome.status,
            "signal": outcome.signal,
            "exposure": outcome.exposure,
            "training_error": outcome.training_errors[:, -1],
            problem.metric: problem.score(outcome.answers),
            "power": outcome.power,
        }
    )


def _poor_fit(settings: Settings, problem: Problem, outcomes: Sequence[Outcome]) -> list[str]:
    """Advice for when ideal resistors remove less than a third of a constant guess's error on the training rows."""
    labels = problem.data.labels[problem.training]
    guess = 1 - np.bincount(labels).max() / len(labels) if problem.data.classes else labels.var()
    ideal = [each for each in outcomes if each.condition == "clean" and (each.status == "ok").all()]
    if (
        not ideal
        or ideal[0].training_errors[:, -1].mean() < 2 / 3 * guess
        or not isinstance(problem.network.element, Resistor)
    ):
        return []
    advice = "Resistors are linear in their inputs: if the label is not, add columns such as products or squares."
    if not isinstance(problem.network.outputs[0], Difference):
        advice += " A single node only averages its sources: for negative weights, give --outputs in pairs."
    return [f"Even with ideal parts, the network fits its training rows poorly after {problem.epochs} epochs. {advice}"]


def findings(settings: Settings, problem: Problem, outcomes: Sequence[Outcome]) -> Findings:
    classes = problem.data.classes
    metric, style = ("Test accuracy", ".1%") if classes else ("Test mean squared error", ".4g")
    scores = {outcome.condition: problem.score(outcome.answers) for outcome in outcomes}
    most = 1 if classes else np.inf
    means = {condition: student_t(values).clipped(0, most) for condition, values in scores.items()}
    pairs = {f"{b} - {a}": student_t(scores[b] - scores[a]) for a, b in itertools.combinations(scores, 2)}
    guess = float(problem.score(problem.guess()))

    def shown(interval: Interval) -> str:
        return format(interval if settings.seeds > 1 else interval.estimate, style)

    by_condition = [
        (
            condition_label(each.condition),
            shown(means[each.condition]),
            each.signal,
            each.exposure,
            int((each.status != "ok").sum()),
        )
        for each in outcomes
    ]
    header = ["Condition", metric, "Signal (V)", "Exposure (s)", "Failed runs"]
    caption = f"Means over {settings.seeds} seeds, with 95% intervals" if settings.seeds > 1 else "One seed"
    tables = [Table(caption, pd.DataFrame(by_condition, columns=header), terminal=True)]
    if pairs:
        differences = pd.DataFrame(
            {
                "Conditions": [" minus ".join(map(condition_phrase, pair.split(" - "))) for pair in pairs],
                "Difference": list(map(shown, pairs.values())),
            }
        )
        tables.append(Table("Differences, paired by seed", differences))
    results = {
        problem.metric: {condition: mean.estimate for condition, mean in means.items()},
        "intervals": means,
        "paired_differences": pairs,
        "constant_guess": guess,
        "signal": {outcome.condition: outcome.signal for outcome in outcomes},
        "exposure": {outcome.condition: outcome.exposure for outcome in outcomes},
        "epochs": problem.epochs,
        "notes": problem.notes,
        "classes": classes,
        "features": problem.data.feature_names,
        "label": problem.data.label_name,
        "missing": problem.data.missing,
        "outputs": output_names(problem.data),
        "rows": {"training": len(problem.training), "test": len(problem.test)},
    }
    if not classes:
        scales = {outcome.condition: problem.target_scale(outcome.signal) for outcome in outcomes}
        results["label_from_volts"] = {
            condition: {"at_zero": scale.from_volts(0)[0], "per_volt": scale.span[0] / (scale.high - scale.low)}
            for condition, scale in scales.items()
        }
    listed = listed_by_condition({condition: f"{mean.estimate:{style}}" for condition, mean in means.items()})
    answer = (
        f"The {metric.lower()} is {listed}. A constant guess gives {guess:{style}}. These are means over "
        f"{settings.seeds} seed(s) on {len(problem.test):,} held-out rows, in the model, with {settings.parts} parts."
    )
    caveat = (
        "All seeds share one split, so the intervals cover chips and sample orders, but not the choice of the "
        f"{len(problem.test):,} test rows. A failed run is scored as the constant guess."
    )
    return Findings(
        title=f"Learning {problem.data.label_name} from {settings.data.name}",
        tier="kernel",
        runs=pd.concat([_runs(problem, outcome) for outcome in outcomes]),
        results=results,
        question=f"How well does this circuit learn {problem.data.label_name}?",
        answer=answer,
        headlines=_poor_fit(settings, problem, outcomes),
        sections=[
            Section("Set-up", [_setup(settings, problem)]),
            Section("Held-out results", [*tables, caveat, *figures(problem, outcomes)]),
        ],
    )
