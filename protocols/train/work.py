"""The units of work: trials of settings on validation rows, and the final runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import circuits
from circuits import Clamp, Run, Training
from protocols.runner import Arrays
from protocols.train.problem import Problem
from protocols.train.settings import Settings


def _train(settings: Settings, problem: Problem, condition: str, runs: Sequence[Run]) -> Training:
    clamp: Any = None if condition == "overclamp" else getattr(Clamp, settings.clamp)()
    return circuits.train(
        problem.network,
        runs,
        epochs=problem.epochs,
        parts=settings.choose_parts(settings.parts),
        condition=condition,
        clamp=clamp,
        shuffle=True,
        seed=settings.seed,
        threads=1,
    )


def first_chip(settings: Settings, problem: Problem, condition: str, signal: float) -> circuits.Chip:
    """The chip of the first final run."""
    run = Run(problem.task(problem.test, problem.test, signal), parts=settings.choose_parts(settings.parts))
    return run.chip(problem.network, settings.seed, circuits.CONDITIONS[condition])


def try_exposures(
    settings: Settings, problem: Problem, condition: str, signal: float, exposures: Sequence[float]
) -> Arrays:
    """Each exposure's error over the last quarter of the epochs, on a chip that no final run uses."""
    task = problem.task(problem.fitting, problem.validation, signal)
    trials = _train(settings, problem, condition, [Run(task, 1_000_000, exposure=each) for each in exposures])
    assert trials.held_out_errors is not None
    # A small validation set alone would leave the choice to luck.
    late = (trials.errors + trials.held_out_errors)[:, -max(1, problem.epochs // 4) :] / 2
    return {"errors": np.nan_to_num(late.mean(axis=1) * problem.error_unit(signal), nan=np.inf)}


def final_runs(
    settings: Settings, problem: Problem, condition: str, signal: float, exposure: float, seeds: range
) -> Arrays:
    """A failed run answers as if it had learnt nothing."""
    task = problem.task(problem.training, problem.test, signal)
    training = _train(settings, problem, condition, [Run(task, seed, exposure=exposure) for seed in seeds])
    assert training.held_out_errors is not None
    inputs, answers = problem.inputs(problem.test), np.tile(problem.guess(), (len(seeds), 1))
    power = np.full(len(seeds), np.nan)
    for run in np.flatnonzero(training.status == "ok").tolist():
        state, chip = (problem.network, training.gates[run], inputs), training.chip(run)
        answers[run] = problem.answers(circuits.read_out(*state, chip=chip, seed=seeds[run]), signal)
        power[run] = circuits.power(*state, chip=chip).mean()
    return {
        "status": training.status,
        "gates": training.gates,
        "training_errors": training.errors * problem.error_unit(signal),
        "test_errors": training.held_out_errors * problem.error_unit(signal),
        "answers": answers,
        "power": power,
    }
