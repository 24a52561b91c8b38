"""The network and its training in plain NumPy. Weights are a dictionary of arrays, with rows as destinations."""

import numpy as np


def run(weights, text, activation=np.tanh, state=None):
    states = np.empty((len(text), len(weights["bh"])), weights["bh"].dtype)
    state = np.zeros_like(weights["bh"]) if state is None else state
    for step, drive in enumerate(weights["wx"].T[text] + weights["bh"]):
        state = states[step] = activation(drive + weights["wh"] @ state)
    return states


def chances(weights, states):
    logits = states @ weights["wy"].T + weights["by"]
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def losses(weights, text, states=None):
    """In bits."""
    states = run(weights, text) if states is None else states
    return -np.log2(chances(weights, states)[np.arange(len(text) - 1), text[1:]])


def chunk_gradient(weights, text, state):
    """The gradient of the summed natural-log loss, that loss, and the last state."""
    states = run(weights, text[:-1], state=state)
    errors = chances(weights, states)
    targets = np.arange(len(states)), text[1:]
    loss = -np.log(errors[targets]).sum()
    errors[targets] -= 1
    slopes, gains, carried = errors @ weights["wy"], 1 - states**2, 0
    for step in reversed(range(len(states))):
        slopes[step] = slope = (slopes[step] + carried) * gains[step]
        carried = slope @ weights["wh"]
    gradient = {
        "wx": slopes.T @ (text[:-1, None] == np.arange(256)).astype(slopes.dtype),
        "wh": slopes.T @ np.vstack([state, states[:-1]]),
        "bh": slopes.sum(axis=0),
        "wy": errors.T @ states,
        "by": errors.sum(axis=0),
    }
    return gradient, loss, states[-1]


def epoch(weights, text, rate, adam=None, mask=None):
    """Update `weights` in place and return the running bpc. `adam` starts as an empty dictionary."""
    state, total = np.zeros_like(weights["bh"]), 0.0
    for start in range(0, len(text) - 1, 50):
        gradient, loss, state = chunk_gradient(weights, text[start : start + 51], state)
        total += loss
        if mask is not None:
            gradient = {name: slope * mask[name] for name, slope in gradient.items()}
        scale = 5 / max(5, sum(float(np.vdot(slope, slope)) for slope in gradient.values()) ** 0.5)
        for name, slope in gradient.items():
            if adam is None:
                weights[name] -= rate * scale * slope
            else:
                slope *= scale
                count, mean, square = adam.get(name, (0, 0, 0))
                count, mean, square = adam[name] = (
                    count + 1,
                    0.9 * mean + 0.1 * slope,
                    0.999 * square + 0.001 * slope**2,
                )
                weights[name] -= rate / (1 - 0.9**count) * mean / (np.sqrt(square / (1 - 0.999**count)) + 1e-8)
    return total / (len(text) - 1) / np.log(2)
