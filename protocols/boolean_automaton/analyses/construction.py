"""A network written down from the text: a shift register of hashed bytes, under five readouts."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numba_kernels.boolean_automaton.readout import add_readout_gradient
from numba_kernels.lanes import aligned_copy, aligned_zeros
from protocols.boolean_automaton.model.network import BLOCK_ROWS, Floats, Network, Trace, signs
from protocols.boolean_automaton.model.text import BYTES, Text, byte_shares, first_half, held_out

GROUPS = 16
STAGES = {
    "log_ratio": "Log-ratio",
    "pseudo_inverse": "Pseudo-inverse",
    "short_descent": "20 steps from it",
    "long_descent": "500 steps from it",
    "descent_from_zero": "1000 steps from zero",
    "wide": "Pseudo-inverse, 256 units",
}
_PSEUDOCOUNTS = np.arange(1, 11) / 2
_LOG_RATIO_GAINS = np.arange(1, 61) / 20
_PSEUDO_INVERSE_GAINS = np.arange(2, 101) / 2
_RIDGE = 0.01
_FITTED = slice(GROUPS, -1)  # Of the predictions: the register is full, and the last is left out as published.


def hash_signs(bits: int) -> Floats:
    """Row j splits the byte values into two roughly equal halves."""

    def mix(values: NDArray[np.uint32]) -> NDArray[np.uint32]:
        product = np.uint32(73244475) * (values ^ (values >> 4))
        return product ^ (product >> 16)

    salts = np.uint32(2654435761) * np.arange(bits, dtype=np.uint32)[:, None]
    return np.where(mix(mix(np.arange(BYTES, dtype=np.uint32)) + salts) & 1, 1.0, -1.0)


def shift_register(text: Text, bits: int = 8) -> Network:
    """Unit g·bits + j has the sign of hash bit j of the byte g steps back. The readout knows only byte frequencies."""
    units = GROUPS * bits
    wx = np.zeros((units, BYTES))
    wx[:bits] = 10 * hash_signs(bits)
    return Network(wx, 5 * np.eye(units, k=-bits), np.zeros(units), np.zeros((BYTES, units)), np.log(byte_shares(text)))


def _sum_by_target(values: NDArray[Any], targets: Text) -> Floats:
    totals = np.zeros((BYTES, values.shape[1]))
    for symbol in np.unique(targets):
        totals[symbol] = values[targets == symbol].sum(axis=0)
    return totals


def sign_counts(states: Floats, targets: Text) -> Floats:
    """How often each target follows a positive, and a negative, state of each unit: shape (2, 256, units).

    The register's units are exactly zero until a byte reaches them, and those steps count on neither side.
    """
    return np.array([_sum_by_target(side, targets) for side in (states > 0, states < 0)])


def log_ratios(counts: Floats, pseudocount: float) -> Floats:
    smoothed = counts + pseudocount
    positive, negative = smoothed / smoothed.sum(axis=1, keepdims=True)
    return np.log(positive / negative)


def _best_gain(trace: Trace, readout: Floats, gains: Iterable[float]) -> tuple[float, float]:
    """The lowest bpc on the grid, and the gain that gives it.

    The loss is convex in the gain, so the first rise ends the search.
    """
    best = np.inf, np.nan
    for gain in gains:
        if (bpc := trace.bpc(wy=gain * readout)) >= best[0]:
            break
        best = bpc, gain
    return best


def log_ratio_readout(trace: Trace) -> tuple[Network, float, float]:
    """The register with its counted readout, and the pseudocount and gain that suit `trace` best."""
    counts = sign_counts(trace.states[:-1], trace.text[1:])
    trials = ((*_best_gain(trace, log_ratios(counts, alpha), _LOG_RATIO_GAINS), alpha) for alpha in _PSEUDOCOUNTS)
    _, gain, pseudocount = min(trials)
    return trace.network.replace(wy=gain * log_ratios(counts, pseudocount)), pseudocount, gain


def pseudo_inverse_readout(trace: Trace) -> tuple[Network, float]:
    design, targets = signs(trace.states[:-1][_FITTED]).astype(float), trace.text[1:][_FITTED]
    moments = _sum_by_target(design, targets) - np.outer(byte_shares(trace.text), design.sum(axis=0))
    readout = np.linalg.solve(design.T @ design + _RIDGE * np.eye(design.shape[1]), moments.T).T
    _, gain = _best_gain(trace, readout, _PSEUDO_INVERSE_GAINS)
    return trace.network.replace(wy=gain * readout), gain


def descend(start: Network, trace: Trace, steps: int, rate: float, decays: Sequence[int] = ()) -> Network:
    """Full-batch descent of the readout on the mean loss. The rate shrinks after each step in `decays`."""
    states, targets = trace.states[:-1][_FITTED], trace.text[1:][_FITTED]
    weights, bias = aligned_copy(start.wy.T), aligned_copy(start.by)
    slopes = aligned_copy(weights), aligned_copy(bias)
    scratch, losses = aligned_zeros((BLOCK_ROWS, BYTES), np.float32), np.empty(len(targets))
    for step in range(steps):
        slopes[0][:] = slopes[1][:] = 0
        add_readout_gradient(states, targets, weights, bias, scratch, losses, *slopes)
        weights -= rate / len(targets) * slopes[0]
        bias -= rate / len(targets) * slopes[1]
        if step in decays:
            rate *= 0.3
    return start.replace(wy=weights.T, by=bias)


def construct(text: Text) -> tuple[dict[str, Network], dict[str, float]]:
    """Every stage, and the 256-unit pseudo-inverse, fitted and tuned on `text` alone; and the tuned constants."""
    trace = shift_register(text).run(text)
    counted, pseudocount, counted_gain = log_ratio_readout(trace)
    solved, solved_gain = pseudo_inverse_readout(trace)
    wide, wide_gain = pseudo_inverse_readout(shift_register(text, 16).run(text))
    networks = {
        "log_ratio": counted,
        "pseudo_inverse": solved,
        "short_descent": descend(solved, trace, 20, 0.5),
        "long_descent": descend(solved, trace, 500, 0.3, (150, 300)),
        "descent_from_zero": descend(trace.network, trace, 1000, 0.5, (300, 600, 800)),
        "wide": wide,
    }
    constants = {
        "log_ratio_pseudocount": pseudocount,
        "log_ratio_gain": counted_gain,
        "pseudo_inverse_gain": solved_gain,
        "wide_gain": wide_gain,
    }
    return networks, constants


def measure_in_sample(text: Text) -> dict[str, float]:
    networks, constants = construct(text)
    return {f"{stage}_bpc": network.bpc(text) for stage, network in networks.items()} | constants


def measure_held_out(text: Text) -> dict[str, float]:
    networks, _ = construct(first_half(text))
    return {f"{stage}_held_out_bpc": held_out(network.run(text).losses()) for stage, network in networks.items()}
