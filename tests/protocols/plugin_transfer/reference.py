"""The three backbones, the teaching channel and Adam in plain NumPy.

Arrays are (rows, units). Weights may carry leading axes, which trains a stack of runs at once.
"""

import numpy as np


def squares(values):
    return np.einsum("...i,...i->...", values, values)[..., None]


class Feedforward:
    """`weights` and `biases` are lists over the three layers; a bias has shape (1, units)."""

    def __init__(self, weights, biases, feedback, nudge, tolerance, sweeps):
        self.weights, self.biases, self.feedback = weights, biases, feedback
        self.nudge, self.tolerance, self.sweeps = nudge, tolerance, sweeps

    def drive(self, layer, below):
        return below @ self.weights[layer] + self.biases[layer]

    def respond(self, inputs):
        first = np.tanh(self.drive(0, inputs))
        second = np.tanh(self.drive(1, first))
        self.free = [inputs, first, second, self.drive(2, second)]
        return self.free[3]


class FeedbackAlignment(Feedforward):
    def teach(self, targets):
        error = targets - self.free[3]
        return [error @ self.feedback[0], error @ self.feedback[1], error]

    def moves(self, signals):
        deltas = [signals[0] * (1 - self.free[1] ** 2), signals[1] * (1 - self.free[2] ** 2), signals[2]]
        return [below.mT @ delta for below, delta in zip(self.free, deltas, strict=False)], deltas


class PredictiveCoding(Feedforward):
    def teach(self, targets):
        drive = self.drive(0, self.free[0])
        first, second, output = self.free[1:]
        signals, before, step = 0.0, None, 1.0
        for sweep in range(self.sweeps):
            error = targets - output
            upper = error @ self.weights[2].mT * (1 - second**2)
            lower = upper @ self.weights[1].mT * (1 - first**2)
            gap = np.stack([lower, upper]) - signals
            size = squares(gap).sum(axis=0)
            if sweep and (size <= self.tolerance**2).all():
                break
            if before is not None:
                fall = squares(before).sum(axis=0) - np.einsum("l...i,l...i->...", gap, before)[..., None]
                reach = step * squares(before).sum(axis=0)
                step = np.divide(reach, fall, out=np.ones_like(fall), where=fall > reach)
            signals, before = signals + step * gap, gap
            first = np.tanh(drive + self.nudge * signals[0])
            second = np.tanh(self.drive(1, first) + self.nudge * signals[1])
            output = self.drive(2, second)
        self.taught, settled = [self.free[0], first, second], size <= self.tolerance**2
        return [settled * signal for signal in (*signals, error)]

    def moves(self, signals):
        return [below.mT @ signal for below, signal in zip(self.taught, signals, strict=True)], signals


class EquilibriumPropagation(Feedforward):
    def relax(self, state, nudge, targets):
        inputs, first, second, output = state
        drive = self.drive(0, inputs)
        for _ in range(self.sweeps):
            before = first, second
            output = (self.drive(2, second) + nudge * targets) / (1 + nudge)
            second = np.tanh(self.drive(1, first) + output @ self.weights[2].mT)
            first = np.tanh(drive + second @ self.weights[1].mT)
            settled = squares(first - before[0]) + squares(second - before[1]) <= (self.tolerance * self.nudge) ** 2
            if settled.all():
                break
        return [inputs, first, second, (self.drive(2, second) + nudge * targets) / (1 + nudge)], settled

    def respond(self, inputs):
        super().respond(inputs)
        self.free, self.settled = self.relax(self.free, 0.0, 0.0)
        return self.free[3]

    def teach(self, targets):
        self.taught, settled = self.relax(self.free, self.nudge, targets)
        scale = (settled & self.settled) / self.nudge
        return [scale * (taught - free) for taught, free in zip(self.taught[1:], self.free[1:], strict=True)]

    def moves(self, signals):
        moves = [below.mT @ signal for below, signal in zip(self.free, signals, strict=False)]
        for layer in (1, 2):
            moves[layer] += signals[layer - 1].mT @ self.taught[layer + 1]
        return moves, signals


BACKBONES = {
    "feedback_alignment": FeedbackAlignment,
    "predictive_coding": PredictiveCoding,
    "equilibrium_propagation": EquilibriumPropagation,
}


def copy_of(learner, stack=()):
    """A plain backbone with a learner's weights, repeated over the leading axes `stack`."""
    model = learner.model
    trimmed = [*learner.weights[:2], learner.weights[2][:, : model.classes]]
    matrices = [np.tile(matrix, (*stack, 1, 1)) for matrix in trimmed]
    return BACKBONES[model.backbone](
        [matrix[..., :-1, :].copy() for matrix in matrices],
        [matrix[..., -1:, :].copy() for matrix in matrices],
        [matrix[: model.classes] for matrix in learner.network.backward],
        model.nudge,
        model.tolerance,
        model.sweeps,
    )


class KeyedNoise:
    """The kernels' random numbers: SplitMix64 of a unit's key and a counter, then Box and Muller's method."""

    def __init__(self, keys):
        self.keys = keys.view(np.uint64).reshape(2, 1, -1)

    def bits(self, layer, counters):
        bits = self.keys[layer] + counters.astype(np.uint64)[:, None] * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
        return bits ^ (bits >> 31)

    def normal(self, layer, counters, shape):
        bits = self.bits(layer, counters)
        radius, angle = (((half >> 32) + 0.5) / 2**32 for half in (bits, bits << 32))
        return np.sqrt(-2 * np.log(radius)) * np.sin(np.pi * (angle - 0.5))

    def signs(self, layer, counters):
        return 1.0 - 2.0 * (self.bits(layer, counters) >> 63)


class Trainer:
    def __init__(self, backbone, condition, parts, noise):
        self.backbone, self.condition, self.parts, self.noise = backbone, condition, parts, noise
        self.parameters = backbone.weights + backbone.biases
        self.means, self.mean_squares = ([np.zeros_like(each) for each in self.parameters] for _ in range(2))
        self.steps = self.windows = 0

    def read(self, layer, signal, counters):
        gain, slope, offset, spread = self.parts[:, layer]
        activity = self.backbone.free[layer + 1]
        return gain * signal + slope * activity + offset + spread * self.noise.normal(layer, counters, activity.shape)

    def calibrate(self, features):
        self.backbone.respond(features)
        counters = 4 * np.arange(len(features)) + 3
        self.constants = [self.read(layer, 0.0, counters).mean(axis=-2, keepdims=True) for layer in (0, 1)]

    def receive(self, layer, signal, counters):
        if self.condition == "clean":
            return signal
        reading = self.read(layer, signal, counters)
        if self.condition == "matched_noise":
            return signal + self.noise.signs(layer, counters + 2) * (reading - signal)
        if self.condition == "sdil":
            return reading - self.read(layer, 0.0, counters + 1)
        return reading - self.constants[layer] if self.condition == "constant_calibration" else reading

    def step(self, inputs, targets, rate):
        self.backbone.respond(inputs)
        signals = self.backbone.teach(targets)
        counters = 4 * (self.windows + np.arange(len(inputs)))
        signals[:2] = [self.receive(layer, signals[layer], counters) for layer in (0, 1)]
        moves, deltas = self.backbone.moves(signals)
        moves += [delta.sum(axis=-2, keepdims=True) for delta in deltas]
        self.steps, self.windows = self.steps + 1, self.windows + len(inputs)
        for parameter, move, mean, square in zip(self.parameters, moves, self.means, self.mean_squares, strict=True):
            move /= len(inputs)
            mean += 0.1 * (move - mean)
            square += 0.001 * (move * move - square)
            parameter += rate / (1 - 0.9**self.steps) * mean / (np.sqrt(square / (1 - 0.999**self.steps)) + 1e-8)

    def train(self, features, labels, order, rate, batch=32):
        targets = np.eye(self.backbone.biases[2].shape[-1])[labels]
        for start in range(0, len(order), batch):
            rows = order[start : start + batch]
            self.step(features[rows], targets[rows], rate)
