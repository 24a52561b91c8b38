"""Hold the training gradient against central differences of the exact expected loss."""

import itertools

import numpy as np
from scipy.special import ndtr

from numba_kernels.learned_gates.forward import run_block
from numba_kernels.learned_gates.layout import (
    GAIN,
    NOISE,
    PROPOSED,
    REPLY,
    Array,
    Episodes,
    Wiring,
    new_slopes,
    new_tape,
    zero_weights,
)
from numba_kernels.learned_gates.reverse import add_block_gradient
from protocols.learned_gates.model.data import DataSet
from protocols.learned_gates.model.wirings import initial_weights

TOLERANCE = 2e-6
_STEP = 1e-5
_READS = 2
_BITS = np.array(list(itertools.product([-1.0, 1.0], repeat=_READS + 1)))
_PATHS = len(_BITS)


def _bit_tree(graded: bool) -> Episodes:
    """One history, with a trajectory for each sequence of replies, which overwhelming noise dictates."""
    states, questions, noise, logits = DataSet(900, 0, 1, _PATHS).episodes()
    noise = noise[:, : _READS + 1].copy() if graded else 1e3 * _BITS
    return Episodes(states, questions, noise, np.repeat(logits[:1, :_READS], _PATHS, axis=0))


def gradient_error(wiring: Wiring, seed: int) -> float:
    """The largest absolute difference over all parameters of an untrained receiver with two reads."""
    weights, episodes, tape = initial_weights(seed, _READS), _bit_tree(wiring.graded), new_tape(_READS)

    def probabilities_and_losses() -> tuple[Array, Array]:
        run_block(weights, wiring, episodes, 0, tape)
        margins = tape.signals[:, :_PATHS] - tape.inputs[:_READS, PROPOSED - 1, :_PATHS] / GAIN
        binary = 0.5 * ndtr(tape.inputs[:_READS, REPLY, :_PATHS] * margins / NOISE).prod(axis=0)
        return np.full(_PATHS, 1 / _PATHS) if wiring.graded else binary, tape.scores[2, :_PATHS]

    slopes, gradient = new_slopes(), zero_weights(_READS)
    slopes.shares[:_PATHS], slopes.advantages[:_PATHS] = probabilities_and_losses()
    add_block_gradient(weights, wiring, tape, slopes, gradient)

    expected_losses = np.empty((len(weights.flat), 2))
    for index, value in enumerate(weights.flat.copy()):
        for side, step in enumerate((_STEP, -_STEP)):
            weights.flat[index] = value + step
            expected_losses[index, side] = np.dot(*probabilities_and_losses())
        weights.flat[index] = value
    return float(abs(expected_losses @ [1, -1] / (2 * _STEP) - gradient.flat).max())
