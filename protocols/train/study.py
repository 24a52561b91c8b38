"""Choose each condition's settings on validation rows, train on all training rows, and score the test rows."""

from functools import partial

import numpy as np

from analysis import Findings, files
from circuits.io.saved import network_bytes
from protocols.runner import Runner, Unit
from protocols.train import report, work
from protocols.train.outcome import Outcome
from protocols.train.problem import Problem, pose
from protocols.train.settings import Settings

EXPOSURES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3)
SIGNALS = (0.003, 0.01, 0.03, 0.1)
_SEEDS_PER_UNIT = 8


def _choose(settings: Settings, problem: Problem, runner: Runner) -> list[tuple[float, float]]:
    """The signal and exposure of each condition."""
    signals = (settings.signal,) if settings.signal else SIGNALS
    exposures = (settings.exposure,) if settings.exposure else EXPOSURES
    if len(signals) * len(exposures) == 1:
        return [(signals[0], exposures[0])] * len(settings.conditions)
    units = [
        Unit(
            f"trial-{condition}-{signal}", partial(work.try_exposures, settings, problem, condition, signal, exposures)
        )
        for condition in settings.conditions
        for signal in signals
    ]
    errors = np.reshape(
        [unit["errors"] for unit in runner.run("Choosing settings", units)], (-1, len(signals), len(exposures))
    )
    # Of equal errors, take the largest signal, which stands furthest above noise.
    best = [np.unravel_index(grid[::-1].argmin(), grid.shape) for grid in errors]
    return [(signals[::-1][signal], exposures[exposure]) for signal, exposure in best]


def _train(settings: Settings, problem: Problem, runner: Runner) -> list[Outcome]:
    choices = list(zip(settings.conditions, _choose(settings, problem, runner), strict=True))
    groups = [range(settings.seeds)[first:][:_SEEDS_PER_UNIT] for first in range(0, settings.seeds, _SEEDS_PER_UNIT)]
    units = [
        Unit(f"final-{condition}-{seeds[0]}", partial(work.final_runs, settings, problem, condition, *choice, seeds))
        for condition, choice in choices
        for seeds in groups
    ]
    done, outcomes = iter(runner.run("Training", units)), []
    for condition, (signal, exposure) in choices:
        parts = [next(done) for _ in groups]
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        outcomes.append(Outcome(condition, signal, exposure, **arrays))
    return outcomes


def run(settings: Settings, runner: Runner) -> Findings:
    problem, folder = pose(settings), runner.folder
    folder.expect("predictions.csv", "inputs.csv", *(f"networks/{name}.npz" for name in settings.conditions))
    outcomes = _train(settings, problem, runner)
    folder.write("predictions.csv", files.csv_bytes(report.predictions(problem, outcomes)))
    folder.write("inputs.csv", files.csv_bytes(report.inputs(problem)))
    for outcome in outcomes:
        if outcome.status[0] == "ok":
            chip = work.first_chip(settings, problem, outcome.condition, outcome.signal)
            saved = network_bytes(problem.network, gates=outcome.gates[0], chip=chip)
            folder.write(f"networks/{outcome.condition}.npz", saved)
    return report.findings(settings, problem, outcomes)
