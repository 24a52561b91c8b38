"""The tables, results and answer of a training on a user's table."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis import Findings, Interval, Section, Table, student_t
from circuits import Difference
from circuits.tabular.candidates import Candidate
from protocols.ring.condition_styles import condition_label, condition_phrase, listed_by_condition
from protocols.train import stored
from protocols.train.figures import figures
from protocols.train.outcome import Comparison, Outcome
from protocols.train.problem import Problem
from protocols.train.settings import Settings

_NOTE_CHARACTERS = 180
_NETWORKS = {"linear": "linear network", "diode": "diode network", "transistor": "transistor network", "own": "network"}


def _listed(names: Sequence[Any]) -> str:
    return ", ".join(map(str, names[:12])) + (f", … ({len(names)} in all)" if len(names) > 12 else "")


def _setup(settings: Settings, problem: Problem, chosen: Candidate) -> Table:
    data, network, name = problem.data, chosen.network, chosen.network.label
    outputs = [
        f"{name(each.plus)} − {name(each.minus)}" if isinstance(each, Difference) else name(each)
        for each in network.outputs
    ]
    constants = [f"{name(node)} at {volts:.3g} V" for node, volts in network.constants.items()]
    volts = np.array([chosen.inputs.volts_at_least, chosen.inputs.volts_at_most])
    diodes = int((~network.plastic).sum()) if chosen.name == "diode" else 0
    edges = f"{network.edge_count - diodes:,} {settings.element_words} edges" + f", {diodes:,} diodes" * bool(diodes)
    training = f"{chosen.epochs} shuffled epochs, {chosen.clamp.name.partition('(')[0]} clamp, {settings.parts} parts"
    if chosen.anneals:
        training += f", a nudge of {chosen.nudge:g}, batches of {chosen.batch}, and an exposure that falls to zero"
    rows = [
        ("Task", f"{data.label_name}: " + (f"classes {_listed(data.classes)}" if data.classes else "regression")),
        ("Rows", f"{len(problem.training):,} for training, {len(problem.test):,} for the test"),
        ("Features", f"{_listed(data.feature_names)}; scaled to {volts.min():.3g}…{volts.max():.3g} V"),
        *(("Note", note) for note in problem.notes),
        (
            "Network",
            f"{network.node_count:,} nodes, {edges}, " + (f"from {settings.edges}" if settings.edges else "in layers"),
        ),
        ("Sources", _listed([name(node) for node in network.sources])),
        ("Constants", _listed(constants) or "none"),
        ("Outputs", _listed(outputs)),
        ("Training", training),
    ]
    return Table("What was chosen", pd.DataFrame(rows, columns=["Item", "Choice"]))


def _notes(problem: Problem) -> list[str]:
    """The first few, for the top of the report and the screen. That text became features surprises nobody."""
    notes = [note for note in problem.notes if "becomes one feature" not in note]
    fitting = sum(length <= _NOTE_CHARACTERS for length in itertools.accumulate(map(len, notes)))
    shown, rest = notes[: fitting or 1], notes[fitting or 1 :]
    return [" ".join(shown) + " The report's set-up has more notes." * bool(rest)] if notes else []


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


def _shortfalls(problem: Problem, comparison: Comparison, style: str) -> list[str]:
    """Which conditions a linear model beats, and advice if the network hardly learns even with ideal parts."""
    chosen, outcomes, lines = comparison.chosen, comparison.outcomes, []

    def shown_error(answers: np.ndarray) -> float:
        return float(format(problem.test.error(answers).mean(), ".3f" if problem.data.classes else style))

    linear = shown_error(comparison.linear_answers)
    if worse := [each.condition for each in outcomes if shown_error(each.answers) > linear]:
        where = " ".join(listed_by_condition({each: "when" * (each == "raw") for each in worse}).split())
        lines.append(f"{where[0].upper()}{where[1:]}, the network fits the test rows worse than a linear model.")
    guess = problem.training.error(np.array(problem.training.guess()))
    ideal = [each for each in outcomes if each.condition == "clean" and (each.status == "ok").all()]
    if ideal and ideal[0].training_errors[:, -1].mean() > 2 / 3 * guess:
        lines.append(f"Even with ideal parts, it fits its training rows poorly after {chosen.epochs} epochs.")
        if len(problem.candidates) == 1 and all(each.is_linear for each in chosen.network.elements):
            lines.append("Resistors are linear in their inputs: for a curved label, use the diode network.")
            if not isinstance(chosen.network.outputs[0], Difference):
                lines.append("A single node only averages its sources: for negative weights, give --outputs in pairs.")
    return [" ".join(lines)] * bool(lines)


def _choice_of_network(settings: Settings, problem: Problem, comparison: Comparison, style: str) -> list[Table]:
    errors, classes = comparison.validation_errors, problem.data.classes
    rows = [
        (name.capitalize(), format(1 - error if classes else error, style), "kept" * (name == comparison.chosen.name))
        for name, error in errors.items()
    ]
    count, condition = sum(len(rows) for _, rows in problem.folds), condition_phrase(settings.deciding_condition)
    header = ["Network", "Accuracy" if classes else "Mean squared error", "Choice"]
    caption = f"Networks on {count:,} validation rows ({condition})"
    return [Table(caption, pd.DataFrame(rows, columns=header), terminal=True)] if errors else []


def findings(settings: Settings, problem: Problem, comparison: Comparison) -> Findings:
    classes, outcomes, chosen = problem.data.classes, comparison.outcomes, comparison.chosen
    scores = {outcome.condition: problem.score(outcome.answers) for outcome in outcomes}
    most = 1 if classes else np.inf
    means = {condition: student_t(values).clipped(0, most) for condition, values in scores.items()}
    pairs = {f"{b} - {a}": student_t(scores[b] - scores[a]) for a, b in itertools.combinations(scores, 2)}
    guess, linear = (float(problem.score(answers)) for answers in (problem.guess(), comparison.linear_answers))
    metric, style = ("Test accuracy", ".1%") if classes else ("Test mean squared error", ".4g")
    if not classes and 1e3 <= min(mean.estimate for mean in means.values()) < 1e8:
        style = ".0f"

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
    frame = pd.DataFrame(by_condition, columns=header)
    tables = [Table(caption, frame if frame["Failed runs"].any() else frame.iloc[:, :-1], terminal=True)]
    if pairs:
        differences = pd.DataFrame(
            {
                "Conditions": [
                    f"{condition_label(b)} minus {condition_phrase(a)}" for a, b in itertools.combinations(scores, 2)
                ],
                "Difference": list(map(shown, pairs.values())),
            }
        )
        tables.append(Table("Differences, paired by seed", differences))
    results = {
        problem.metric: {condition: mean.estimate for condition, mean in means.items()},
        "intervals": means,
        "paired_differences": pairs,
        "constant_guess": guess,
        "linear_model": linear,
        "network": chosen.name,
        "validation_errors": comparison.validation_errors,
        "signal": {outcome.condition: outcome.signal for outcome in outcomes},
        "exposure": {outcome.condition: outcome.exposure for outcome in outcomes},
        "epochs": chosen.epochs,
        "notes": problem.notes,
        "missing": problem.data.missing,
        "rows": {"training": len(problem.training), "test": len(problem.test)},
        **stored.description(problem.data, comparison),
    }
    listed = listed_by_condition({condition: f"{mean.estimate:{style}}" for condition, mean in means.items()})
    answer = (
        f"The {_NETWORKS[chosen.name]}'s {metric.lower()} is {listed}. "
        f"{'Logistic' if classes else 'Ridge'} regression, a linear model, gives {linear:{style}}, and a constant "
        f"guess {guess:{style}}. The circuit is simulated with {settings.parts} parts, and scored on "
        f"{len(problem.test):,} held-out rows."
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
        question=f"How well does a circuit learn {problem.data.label_name}?",
        answer=answer,
        headlines=[*_shortfalls(problem, comparison, style), *_notes(problem)],
        sections=[
            Section(
                "Set-up", [_setup(settings, problem, chosen), *_choice_of_network(settings, problem, comparison, style)]
            ),
            Section("Held-out results", [*tables, caveat, *figures(problem, comparison)]),
        ],
    )
