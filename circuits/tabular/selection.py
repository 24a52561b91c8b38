"""Choose a network, a signal and an exposure on validation rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.learning.splits import stratified_split
from circuits.tabular.candidates import Candidate
from circuits.tabular.inputs import Examples

Folds = Sequence[tuple[NDArray[np.intp], NDArray[np.intp]]]
Trials = Mapping[str, Callable[[], Mapping[str, Any]]]
RunTrials = Callable[[Trials], Sequence[Mapping[str, Any]]]
"""Calls each named trial, wherever it likes, and returns their results in order."""

VALIDATION_SHARE = 0.2
_ENOUGH_ROWS, _MOST_FOLDS, _WIDE = 400, 4, 200
_TRIAL_CHIP = 1_000_000  # No final run has it.


@dataclass(frozen=True, eq=False)
class Choice:
    """A candidate's best settings in one condition, and their `error` on validation rows: NaN if none were tried."""

    candidate: Candidate
    signal: float
    exposure: float
    error: float = np.nan


def validation_folds(examples: Examples, seed: int) -> Folds:
    """Rows to teach and rows to validate on. A small table takes several turns, so that enough rows have a say."""
    wanted = round(_ENOUGH_ROWS / (VALIDATION_SHARE * len(examples))) if examples.features.shape[1] < _WIDE else 1
    shares, rows = [VALIDATION_SHARE] * int(np.clip(wanted, 1, _MOST_FOLDS)), np.arange(len(examples))
    strata = examples.labels if examples.classes else np.zeros(len(examples))
    _, *parts = stratified_split(strata, shares, np.random.default_rng(seed))
    return [(np.setdiff1d(rows, part), part) for part in parts if len(part)] or [(rows, rows)]


def _try_exposures(
    candidate: Candidate, examples: Examples, folds: Folds, condition: str, signal: float
) -> dict[str, Any]:
    """Each exposure's errors late in its training, shape (exposures,)."""
    runs, errors = [(_TRIAL_CHIP, exposure) for exposure in candidate.exposures], []
    late = max(1, candidate.epochs // (20 if candidate.anneals else 4))
    for taught, held_out in folds:
        trial = candidate.train(examples[taught], examples[held_out], condition, signal, runs)
        errors.append(np.array([trial.errors, trial.held_out_errors])[..., -late:].mean(axis=-1))
    means = np.average(errors, axis=0, weights=[len(held_out) for _, held_out in folds])
    return dict(zip(("training", "validation"), np.where(np.isnan(means), np.inf, means), strict=True))


def tune(
    entries: Sequence[tuple[Candidate, str]], examples: Examples, folds: Folds, run: RunTrials, *, scored: bool = False
) -> list[Choice]:
    """The best settings of each candidate in its condition. If those are given, they are tried only to be `scored`."""

    def is_open(candidate: Candidate) -> bool:
        return scored or len(candidate.signals) * len(candidate.exposures) > 1

    trials = {
        f"trial-{each.name}-{condition}-{signal}": partial(_try_exposures, each, examples, folds, condition, signal)
        for each, condition in entries
        if is_open(each)
        for signal in each.signals
    }
    results, choices = iter(run(trials) if trials else ()), []
    for candidate, _ in entries:
        if not is_open(candidate):
            choices.append(Choice(candidate, candidate.signals[0], candidate.exposures[0]))
            continue
        # Of equal errors, take the largest signal, which stands furthest above noise.
        rows = [next(results) for _ in candidate.signals][::-1]
        training, validation = (np.array([row[name] for row in rows]) for name in ("training", "validation"))
        scores = candidate.training_weight * training + (1 - candidate.training_weight) * validation
        row, column = np.unravel_index(scores.argmin(), scores.shape)
        settings = candidate.signals[::-1][row], candidate.exposures[column]
        choices.append(Choice(candidate, *settings, float(validation[row, column])))
    return choices


def best(choices: Sequence[Choice]) -> Choice:
    """Of equals, the first."""
    return min(choices, key=lambda choice: choice.error)
