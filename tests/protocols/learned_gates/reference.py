"""The study's forward pass, gradient and optimiser in plain batched NumPy, on named parameters."""

import numpy as np
from scipy.special import log_ndtr

SOURCES = {
    "adaptive": ("context", "context"),
    "fixed": ("schedule", "schedule"),
    "gate_only": ("context", "schedule"),
    "threshold_only": ("schedule", "context"),
    "zero_threshold": ("context", "zero"),
    "random": ("random", "random"),
    "graded_adaptive": ("context", "context"),
    "graded_fixed": ("schedule", "schedule"),
}


def rowwise(left, right):
    return np.einsum("ij,ij->i", left, right)


def positive_unit(logits):
    gates = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return gates / np.linalg.norm(gates, axis=-1, keepdims=True)


def applied_command(p, model, read, context, random_logits):
    count = len(context[1])
    if model == "random":
        return positive_unit(random_logits[:, read, :12]), 0.15 * np.tanh(random_logits[:, read, 12])
    gate, threshold = context
    if SOURCES[model][0] == "schedule":
        gate = np.broadcast_to(positive_unit(p["gate_schedule"][read]), (count, 12))
    if SOURCES[model][1] != "context":
        threshold = np.full(count, 0.15 * np.tanh(p["threshold_schedule"][read]) * (model != "zero_threshold"))
    return gate, threshold


def forward(p, model, episodes, ablation=None):
    repeats = len(episodes.noise) // len(episodes.states)
    states, questions = (np.repeat(array, repeats, axis=0) for array in episodes[:2])
    memory = start = np.zeros_like(states) if ablation == "erased" else states

    def answer(reading, threshold):
        return 10 * reading if model.startswith("graded") else np.where(reading > threshold, 1.0, -1.0)

    opening = answer(memory.sum(axis=1) / np.sqrt(12) + episodes.noise[:, 0], 0)
    hidden, steps = np.tanh(np.outer(opening, p["opening_reply"]) + p["opening_bias"]), []
    for read in range(8):
        context_gate = positive_unit(hidden @ p["gate_head"] + p["gate_schedule"][read])
        context_threshold = 0.15 * np.tanh(hidden @ p["threshold_head"] + p["threshold_schedule"][read])
        gate, threshold = applied_command(p, model, read, (context_gate, context_threshold), episodes.random_logits)
        if ablation == "common_sum":
            gate = np.full_like(states, 12**-0.5)
        signal = rowwise(gate, memory)
        inputs = {
            "recurrence": hidden,
            "applied_gate": gate,
            "context_gate": context_gate,
            "applied_threshold": 10 * threshold[:, None],
            "context_threshold": 10 * context_threshold[:, None],
            "reply": answer(signal + episodes.noise[:, read + 1], threshold)[:, None],
        }
        joined = np.hstack(list(inputs.values()))
        steps.append({"inputs": inputs, "joined": joined, "memory": memory, "signal": signal})
        memory = memory - 0.25 * signal[:, None] * gate
        hidden = np.tanh(joined @ np.vstack([p[name] for name in inputs]) + p["bias"])
    estimates = 0.1 * (hidden @ p["decoder"] + p["decoder_bias"])
    misses = np.einsum("iqb,ib->iq", questions, estimates - states)
    errors, shift = np.mean(misses**2, axis=1), memory - start
    losses = 100 * errors + 10 * rowwise(shift, shift) + 0.008
    tape = {"opening": opening, "steps": steps, "hidden": hidden, "questions": questions, "misses": misses}
    return tape | {"shift": shift, "memory": memory, "estimates": estimates, "errors": errors, "losses": losses}


def through_gate(gate, slope):
    return gate * (slope - gate * rowwise(gate, slope)[:, None])


def gradient(p, model, episodes):
    run, g = forward(p, model, episodes), {name: np.zeros_like(values) for name, values in p.items()}
    losses = run["losses"].reshape(-1, 4)
    advantage = (losses - (losses.sum(axis=1, keepdims=True) - losses) / 3).ravel()
    output = 10 / 3 * np.einsum("iqb,iq->ib", run["questions"], run["misses"])
    hidden, hidden_slope, memory_slope = run["hidden"], output @ p["decoder"].T, 20 * run["shift"]
    g["decoder"], g["decoder_bias"] = hidden.T @ output, output.sum(axis=0)
    gate_source, threshold_source = SOURCES[model]
    for read, step in reversed(list(enumerate(run["steps"]))):
        inputs, delta = step["inputs"], hidden_slope * (1 - hidden**2)
        hidden, gate, context_gate = inputs["recurrence"], inputs["applied_gate"], inputs["context_gate"]
        threshold, context_threshold = (inputs[f"{kind}_threshold"][:, 0] / 10 for kind in ("applied", "context"))
        for name, part in zip(inputs, np.split(step["joined"].T @ delta, [16, 28, 40, 41, 42]), strict=True):
            g[name] += part.reshape(g[name].shape)
        g["bias"] += delta.sum(axis=0)
        threshold_slope = 10 * (delta @ p["applied_threshold"])
        if model.startswith("graded"):
            signal_slope = 10 * (delta @ p["reply"])
        else:
            reply, margin = inputs["reply"][:, 0], (step["signal"] - threshold) / 0.03
            score = reply * np.exp(-(margin**2) / 2 - np.log(2 * np.pi) / 2 - log_ndtr(reply * margin))
            signal_slope = advantage * score / 0.03
            threshold_slope -= signal_slope
        signal_slope = (signal_slope - 0.25 * rowwise(memory_slope, gate))[:, None]
        gate_slope = delta @ p["applied_gate"].T + signal_slope * step["memory"]
        gate_slope -= 0.25 * step["signal"][:, None] * memory_slope
        memory_slope = memory_slope + signal_slope * gate
        context_gate_slope, context_threshold_slope = delta @ p["context_gate"].T, 10 * (delta @ p["context_threshold"])
        if gate_source == "context":
            context_gate_slope += gate_slope
        elif gate_source == "schedule":
            g["gate_schedule"][read] += through_gate(gate, gate_slope).sum(axis=0)
        if threshold_source == "context":
            context_threshold_slope += threshold_slope
        elif threshold_source == "schedule":
            g["threshold_schedule"][read] += threshold_slope @ (0.15 - threshold**2 / 0.15)
        gate_logits = through_gate(context_gate, context_gate_slope)
        threshold_logits = context_threshold_slope * (0.15 - context_threshold**2 / 0.15)
        g["gate_schedule"][read] += gate_logits.sum(axis=0)
        g["threshold_schedule"][read] += threshold_logits.sum()
        g["gate_head"] += hidden.T @ gate_logits
        g["threshold_head"] += threshold_logits @ hidden
        hidden_slope = delta @ p["recurrence"].T + gate_logits @ p["gate_head"].T
        hidden_slope += np.outer(threshold_logits, p["threshold_head"])
    delta = hidden_slope * (1 - hidden**2)
    g["opening_reply"], g["opening_bias"] = run["opening"] @ delta, delta.sum(axis=0)
    return {name: total / len(delta) for name, total in g.items()}


class Trainer:
    def __init__(self, model, parameters):
        self.model, self.updates = model, 0
        self.parameters = {name: values.copy() for name, values in parameters.items()}
        self.moments = {name: np.zeros((2, *values.shape)) for name, values in parameters.items()}

    def step(self, episodes):
        self.updates += 1
        slopes = gradient(self.parameters, self.model, episodes)
        scale = max(1, np.sqrt(sum(np.vdot(slope, slope) for slope in slopes.values())))
        self.gradient = {name: slope / scale for name, slope in slopes.items()}
        for name, slope in self.gradient.items():
            mean, square = self.moments[name]
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope**2 - square)
            spread = np.sqrt(square / (1 - 0.999**self.updates)) + 1e-8
            self.parameters[name] -= 0.003 * mean / (1 - 0.9**self.updates) / spread
