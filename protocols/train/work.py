"""The final runs."""

from collections.abc import Sequence

import numpy as np

import circuits
from circuits.tabular.selection import Choice
from protocols.runner import Arrays
from protocols.train.problem import Problem


def final_runs(problem: Problem, choice: Choice, condition: str, seeds: Sequence[int]) -> Arrays:
    """A failed run answers as if it had learnt nothing."""
    candidate, runs = choice.candidate, [(seed, choice.exposure) for seed in seeds]
    training = candidate.train(problem.training, problem.test, condition, choice.signal, runs)
    assert training.held_out_errors is not None
    answers, power = np.tile(problem.guess(), (len(seeds), 1)), np.full(len(seeds), np.nan)
    for run in np.flatnonzero(training.status == "ok").tolist():
        chip = training.chip(run)
        model = candidate.model(training.gates[run], chip, problem.training, choice.signal)
        state = model.network, model.gates, model.volts(problem.test.features)
        answers[run] = model.answers(circuits.read_out(*state, chip=chip, seed=seeds[run]))
        power[run] = circuits.power(*state, chip=chip).mean()
    return {
        "status": training.status,
        "gates": training.gates,
        "training_errors": training.errors,
        "test_errors": training.held_out_errors,
        "answers": answers,
        "power": power,
    }
