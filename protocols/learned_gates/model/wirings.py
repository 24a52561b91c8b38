"""The eight models, which are one receiver wired in eight ways, and that receiver's parameters."""

import numpy as np

from numba_kernels.learned_gates.layout import (
    APPLIED,
    CONTEXT,
    HIDDEN,
    ONE,
    PROPOSED,
    RANDOM,
    READS,
    REPLY,
    SCHEDULE,
    ZERO,
    Array,
    Weights,
    Wiring,
    zero_weights,
)

WIRINGS = {
    "adaptive": Wiring(CONTEXT, CONTEXT),
    "fixed": Wiring(SCHEDULE, SCHEDULE),
    "gate_only": Wiring(CONTEXT, SCHEDULE),
    "threshold_only": Wiring(SCHEDULE, CONTEXT),
    "zero_threshold": Wiring(CONTEXT, ZERO),
    "random": Wiring(RANDOM, RANDOM),
    "graded_adaptive": Wiring(CONTEXT, CONTEXT, graded=True),
    "graded_fixed": Wiring(SCHEDULE, SCHEDULE, graded=True),
}
MODELS = tuple(WIRINGS)
LABELS = {model: model.replace("_", " ").capitalize() for model in MODELS}
ABLATIONS: dict[str, dict[str, int]] = {"erased": {"erased": True}, "common_sum": {"gate": ZERO}}

# In the order drawn, after the recurrence. Biases and the threshold schedule start at zero.
_INITIAL_SCALES = {
    "opening_reply": 0.3,
    "applied_gate": 0.1,
    "context_gate": 0.1,
    "applied_threshold": 0.1,
    "context_threshold": 0.1,
    "reply": 0.3,
    "decoder": 0.05,
    "gate_head": 0.1,
    "threshold_head": 0.1,
    "gate_schedule": 1.0,
}


def run_name(model: str, seed: int) -> str:
    return f"{model}-{seed}"


def named_parameters(weights: Weights) -> dict[str, Array]:
    """Views of the kernels' packed matrices, under the names that are stored."""
    return {
        "opening_reply": weights.opening[0],
        "opening_bias": weights.opening[1],
        "recurrence": weights.cell[:HIDDEN],
        "bias": weights.cell[ONE],
        "applied_gate": weights.cell[APPLIED : PROPOSED - 1],
        "applied_threshold": weights.cell[PROPOSED - 1],
        "context_gate": weights.cell[PROPOSED : REPLY - 1],
        "context_threshold": weights.cell[REPLY - 1],
        "reply": weights.cell[REPLY],
        "gate_head": weights.head[:, :-1],
        "threshold_head": weights.head[:, -1],
        "gate_schedule": weights.schedule[:, :-1],
        "threshold_schedule": weights.schedule[:, -1],
        "decoder": weights.decoder[:HIDDEN],
        "decoder_bias": weights.decoder[HIDDEN],
    }


def initial_weights(seed: int, reads: int = READS) -> Weights:
    random, weights = np.random.default_rng([seed, 18739]), zero_weights(reads)
    parameters = named_parameters(weights)
    parameters["recurrence"][:] = 0.7 * np.linalg.qr(random.standard_normal((HIDDEN, HIDDEN))).Q
    for name, scale in _INITIAL_SCALES.items():
        parameters[name][:] = scale * random.standard_normal(parameters[name].shape)
    return weights


def resources(weights: Weights) -> dict[str, int]:
    """Counts for one trajectory. Biases, nonlinearities and the channel cost no multiply-accumulates."""
    each_read = np.delete(weights.cell, ONE, axis=0).size + weights.head.size
    once = weights.opening[0].size + weights.decoder[:HIDDEN].size
    return {
        "parameters": sum(values.size for values in named_parameters(weights).values()),
        "multiply_accumulates": len(weights.schedule) * each_read + once,
        "persistent_values": weights.cell.shape[1] + weights.decoder.shape[1],
        "reads": len(weights.schedule),
    }
