"""The factor map: how much of each unit's state two earlier bytes explain."""

import itertools
from typing import Any

import numpy as np
from scipy import sparse

from protocols.boolean_automaton.analyses.patterns import Labels, classes
from protocols.boolean_automaton.model.network import Floats, Trace

OFFSETS = (1, 8, 20, 3, 27, 2, 12, 7)
PAIRS = tuple(itertools.combinations(OFFSETS, 2))
_WELL_EXPLAINED = 0.8


def class_means(labels: Labels, values: Floats, count: int) -> Floats:
    """The mean row of `values` in each of `count` classes, and zeros for an empty class."""
    weights = 1 / np.bincount(labels)[labels]
    return sparse.csc_array((weights, labels, np.arange(len(labels) + 1)), shape=(count, len(labels))) @ values


def best_pairs(contexts: list[Labels], states: Floats, fitted: slice, scored: slice) -> tuple[Floats, Labels]:
    """Each unit's R² over `scored`, with the pair and table that suit it best over `fitted`, and that pair's index.

    A context that the fit never saw predicts the unit's mean. A constant unit has nothing to explain and scores 0.
    """
    centred = states - states[fitted].mean(axis=0, dtype=float)
    explained, errors = [], []
    for labels in contexts:
        sizes = np.bincount(labels[fitted], minlength=labels.max() + 1)
        table = class_means(labels[fitted], centred[fitted], len(sizes))
        explained.append(sizes @ table**2)
        # The squared error, summed class by class, less the sum of squares that every pair shares.
        scored_sizes = np.bincount(labels[scored], minlength=len(sizes))
        errors.append(scored_sizes @ (table * (table - 2 * class_means(labels[scored], centred[scored], len(sizes)))))
    best = np.argmax(explained, axis=0)
    values = centred[scored]
    error = np.choose(best, errors) + (values**2).sum(axis=0)
    varies = np.ptp(values, axis=0) > 0
    return 1 - np.divide(error, len(values) * values.var(axis=0), out=np.ones_like(error), where=varies), best


def measure(trace: Trace, rng: np.random.Generator) -> dict[str, Any]:
    start = max(OFFSETS)
    contexts = [classes(trace.text, pair, start) for pair in PAIRS]
    states, everything, half = trace.states[start:], slice(None), len(trace.text) // 2 - start
    scores, best = best_pairs(contexts, states, everything, everything)
    shuffled, _ = best_pairs(contexts, rng.permutation(states), everything, everything)
    unseen, _ = best_pairs(contexts, states, slice(half), slice(half, None))
    return {
        "factor_r2": scores.mean(),
        "factor_r2_shuffled": shuffled.mean(),
        "factor_r2_held_out": unseen.mean(),
        "factor_units_explained": (scores >= _WELL_EXPLAINED).sum(),
        "unit_factor_r2": scores,
        "unit_factor_r2_shuffled": shuffled,
        "unit_factor_r2_held_out": unseen,
        "unit_factor_offsets": np.array(PAIRS)[best],
    }
