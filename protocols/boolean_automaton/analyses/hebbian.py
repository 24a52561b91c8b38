"""Predict the weights from the statistics of the states, and put the predictions in their place."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from protocols.boolean_automaton.analyses.construction import log_ratios, sign_counts
from protocols.boolean_automaton.analyses.factors import class_means
from protocols.boolean_automaton.model.network import Floats, Network, Trace, signs
from protocols.boolean_automaton.model.text import BYTES

MATRICES = ("wx", "wh", "bh", "wy")
TRAINED_SHARES = (0.0, 0.2, 0.5, 0.8, 0.9, 0.95, 1.0)


def predictions(trace: Trace) -> dict[str, Floats]:
    """Each array's Hebbian estimate. The matrices are scaled to fit the true ones by least squares."""
    states, text = trace.states[:-1], trace.text
    centred = trace.states - states.mean(axis=0, dtype=float)
    # A unit that is never positive would get a bias of minus infinity.
    positive = np.maximum((states >= 0).mean(axis=0), 1e-6)
    estimates = {
        "wx": class_means(text[:-1].astype(int), centred[:-1], BYTES).T,
        "wh": centred[1:].T @ centred[:-1] / len(states),
        "wy": class_means(text[1:].astype(int), centred[:-1], BYTES),
    }
    weights = trace.network.arrays()
    return {"bh": 5 * np.log(positive / (1 - positive + 1e-6))} | {
        name: estimate * np.sum(estimate * weights[name]) / (np.sum(estimate**2) or 1)
        for name, estimate in estimates.items()
    }


def correlation(first: Floats, second: Floats) -> float:
    """Pearson's r, or NaN when either array is constant."""
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1]) if np.ptp(first) and np.ptp(second) else np.nan


def _correlations(trace: Trace) -> dict[str, float]:
    weights, predicted = trace.network.arrays(), predictions(trace)
    readout = log_ratios(sign_counts(trace.states[:-1], trace.text[1:]), 0.5)
    results = {f"hebbian_{name}_r": correlation(predicted[name], weights[name]) for name in MATRICES}
    return results | {"log_ratio_wy_r": correlation(readout, weights["wy"])}


def measure(trace: Trace, controls: Mapping[str, Sequence[Network]]) -> dict[str, Any]:
    """Each control's weights are predicted from its own states, which shows what circularity alone gives."""
    network, predicted = trace.network, predictions(trace)
    results: dict[str, Any] = _correlations(trace)
    for label, networks in controls.items():
        draws = [_correlations(control.run(trace.text)) for control in networks]
        results |= {f"{label}_{name}": np.mean([draw[name] for draw in draws]) for name in draws[0]}
    for name in MATRICES:
        weights, estimate = network.arrays()[name], predicted[name]
        blends = (network.replace(**{name: share * weights + (1 - share) * estimate}) for share in TRAINED_SHARES)
        results[f"{name}_blend_curve"] = np.array([blend.bpc(trace.text) for blend in blends])
        results[f"hebbian_{name}_sign_agreement"] = (signs(estimate) == signs(weights)).mean()
    for suffix, least in {"_large": 0.5, "_important": 3.0}.items():
        chosen = abs(network.wh) >= least
        estimate, weights = predicted["wh"][chosen], network.wh[chosen]
        results[f"hebbian_wh_r{suffix}"] = correlation(estimate, weights) if chosen.any() else np.nan
        agreement = signs(estimate) == signs(weights)
        results[f"hebbian_wh_sign_agreement{suffix}"] = agreement.mean() if chosen.any() else np.nan
    for name, share in {"wy": 0.5, "wh": 0.8, "bh": 0.0}.items():
        results[f"{name}_blend_bpc"] = results[f"{name}_blend_curve"][TRAINED_SHARES.index(share)]
    return results
