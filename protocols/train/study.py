"""Choose the network and its settings on validation rows, train on all training rows, and score the test rows."""

from functools import partial

import numpy as np

from analysis import Findings, files
from circuits.io.saved import network_bytes
from circuits.tabular.baseline import fit_linear_model
from circuits.tabular.selection import Choice, Trials, best, tune
from protocols.runner import Arrays, Runner, Unit
from protocols.train import report, stored, work
from protocols.train.outcome import Comparison, Outcome
from protocols.train.problem import Problem, pose
from protocols.train.settings import Settings

_SEEDS_PER_UNIT = 8


def _choose(settings: Settings, problem: Problem, runner: Runner) -> tuple[dict[str, Choice], dict[str, float]]:
    """Each condition's settings, and the validation error of each network if there are several."""

    def run(label: str, trials: Trials) -> list[Arrays]:
        return runner.run(label, [Unit(name, trial) for name, trial in trials.items()])

    rows, deciding = (problem.training, problem.folds), settings.deciding_condition
    chosen, choices, errors = problem.candidates[0], {}, {}
    if len(problem.candidates) > 1:
        entries = [(each, deciding) for each in problem.candidates]
        rivals = tune(entries, *rows, partial(run, "Choosing a network"), scored=True)
        choices[deciding], errors = best(rivals), {each.candidate.name: each.error for each in rivals}
        chosen = choices[deciding].candidate
    others = [each for each in settings.conditions if each not in choices]
    tuned = tune([(chosen, each) for each in others], *rows, partial(run, "Choosing settings"))
    choices |= zip(others, tuned, strict=True)
    return {condition: choices[condition] for condition in settings.conditions}, errors


def _train(settings: Settings, problem: Problem, choices: dict[str, Choice], runner: Runner) -> list[Outcome]:
    groups = [range(settings.seeds)[first:][:_SEEDS_PER_UNIT] for first in range(0, settings.seeds, _SEEDS_PER_UNIT)]
    units = [
        Unit(f"final-{condition}-{seeds[0]}", partial(work.final_runs, problem, choice, condition, seeds))
        for condition, choice in choices.items()
        for seeds in groups
    ]
    done, outcomes = iter(runner.run("Training", units)), []
    for condition, choice in choices.items():
        parts = [next(done) for _ in groups]
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        outcomes.append(Outcome(condition, choice.signal, choice.exposure, **arrays))
    return outcomes


def run(settings: Settings, runner: Runner) -> Findings:
    problem, folder = pose(settings), runner.folder
    folder.expect("predictions.csv", "inputs.csv", *(f"networks/{name}.npz" for name in settings.conditions))
    choices, errors = _choose(settings, problem, runner)
    chosen, outcomes = choices[settings.deciding_condition].candidate, _train(settings, problem, choices, runner)
    folder.write("predictions.csv", files.csv_bytes(stored.predictions(problem, outcomes)))
    folder.write("inputs.csv", files.csv_bytes(stored.inputs(problem.data, chosen)))
    for outcome in outcomes:
        if outcome.status[0] == "ok":
            saved = network_bytes(chosen.network, gates=outcome.gates[0], chip=chosen.first_chip(outcome.condition))
            folder.write(f"networks/{outcome.condition}.npz", saved)
    linear = fit_linear_model(problem.training, problem.folds).answers(problem.test.features)
    return report.findings(settings, problem, Comparison(chosen, outcomes, errors, linear))
