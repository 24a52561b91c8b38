"""The model in plain batched NumPy, in the precision of its arguments. Also the baseline of the benchmark.

`matrices` is (slots, 2, dimensions, dimensions) and `states` is (episodes, frames, entities, dimensions).
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

COUPLING = 0.5


def dot(left, right):
    return np.einsum("...i,...i->...", left, right)[..., None]


def unit(rows):
    return rows / np.sqrt(dot(rows, rows))


def mean_entity(states):
    return np.einsum("...ni->...i", states) * (COUPLING / states.shape[-2])


def activity(matrices, gain, states):
    """tanh(g·(sW + β·mean(s)V)) for states (1 or stack, rows, entities, dimensions) and a stack of operators."""
    drive = states.reshape(len(states), -1, states.shape[-1]) @ (gain * matrices[:, 0])
    drive = drive.reshape(len(matrices), *states.shape[1:])
    drive += (mean_entity(states) @ (gain * matrices[:, 1]))[:, :, None]
    return np.tanh(drive, out=drive)


def slot_losses(matrices, gain, states):
    """(episodes, slots) mean squared one-step errors."""
    before = states[:, :-1].reshape(1, -1, *states.shape[2:])
    error = unit(activity(matrices, gain, before)).reshape(len(matrices), len(states), -1)
    error -= states[:, 1:].reshape(len(states), -1)
    return dot(error, error)[..., 0].T / error.shape[-1]


def gradient(matrices, gain, states, slots):
    """Of the summed losses of the episodes under their slots, with respect to the matrices."""
    before, after = states[:, :-1], states[:, 1:]
    active = activity(matrices[slots], gain, before)
    length = np.sqrt(dot(active, active))
    predicted = active / length
    pull = (predicted - after) * (2 * gain / after[0].size)
    pull = (pull - predicted * dot(predicted, pull)) / length * (1 - active * active)
    rows = (len(states), -1, states.shape[-1])
    own = before.reshape(rows).mT @ pull.reshape(rows)
    shared = mean_entity(before).mT @ np.einsum("etni->eti", pull)
    owners = np.eye(len(matrices), dtype=matrices.dtype)[slots]
    return (owners.T @ np.stack([own, shared], axis=1).reshape(len(states), -1)).reshape(matrices.shape)


def train(matrices, gain, episodes, batches, balanced_updates):
    """Adam on each row of `batches`, which holds places among `episodes`."""
    matrices, first, second = matrices.copy(), 0, 0
    stack_of, row_of = np.empty((2, len(episodes)), int)
    for index, stack in enumerate(episodes.stacks):
        stack_of[stack.places], row_of[stack.places] = index, np.arange(len(stack.places))
    for step, batch in enumerate(batches, 1):
        parts = [stack.states[row_of[batch[stack_of[batch] == i]]] for i, stack in enumerate(episodes.stacks)]
        parts = [part for part in parts if len(part)]
        losses = np.concatenate([slot_losses(matrices, gain, part) for part in parts])
        share = len(batch) // len(matrices)
        balanced = step <= balanced_updates
        slots = linear_sum_assignment(losses.repeat(share, axis=1))[1] // share if balanced else losses.argmin(axis=1)
        slots = np.split(slots, np.cumsum([len(part) for part in parts])[:-1])
        slope = sum(gradient(matrices, gain, *pair) for pair in zip(parts, slots, strict=True)) / len(batch)
        first, second = 0.9 * first + 0.1 * slope, 0.999 * second + 0.001 * slope**2
        matrices -= 0.01 * (first / (1 - 0.9**step)) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
    return matrices


def replay_errors(matrices, gain, states, compounds):
    """(episodes, compounds) mean squared errors of running each compound freely from frame 0."""
    replayed, total = states[None, :, 0], 0
    for frame in range(1, states.shape[1]):
        for slots in compounds.T:
            replayed = unit(activity(matrices[slots], gain, replayed))
        error = (replayed - states[:, frame]).reshape(len(compounds), len(states), -1)
        total += dot(error, error)[..., 0]
    return total.T / states[0, 1:].size
