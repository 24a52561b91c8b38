"""A perceptron with one hidden layer of ReLUs, trained on cross-entropy with the batch in the lanes."""

import math

import numpy as np

from numba_kernels.adam import adam_step
from numba_kernels.compilation import kernel, subroutine
from numba_kernels.dense import multiply, multiply_add_transposed
from numba_kernels.lanes import aligned_zeros, maximum, vectors, where
from numba_kernels.operator_library.tiles import WIDTH, Array, extent, zeros
from numba_kernels.vector_maths import exp


def train_classifier(first: Array, second: Array, features: Array, labels: Array, batches: Array, rate: float) -> None:
    """One Adam update of both float32 layers, in place, for each row of `batches`.

    A layer is (outputs, inputs + 1), with its biases last. The batch size must be a multiple of 16.
    """
    inputs, hidden, scores, slope = (
        aligned_zeros((rows, batches.shape[1]), np.float32)
        for rows in (first.shape[1], second.shape[1], len(second), second.shape[1])
    )
    inputs[-1] = hidden[-1] = 1
    first_state, second_state = (np.zeros((3, layer.size), np.float32) for layer in (first, second))
    _train(first, second, first_state, second_state, features, labels, batches, rate, inputs, hidden, scores, slope)


@subroutine
def _softmax(scores: Array) -> None:
    classes, columns = extent(scores)
    for column in range(columns):
        values = vectors(scores) + column
        largest, total = zeros() - math.inf, zeros()
        for row in range(classes):
            largest = maximum(largest, values[row * columns])
        for row in range(classes):
            values[row * columns] = exp(values[row * columns] - largest)
            total += values[row * columns]
        for row in range(classes):
            values[row * columns] /= total


@subroutine
def _update(layer: Array, state: Array, slope: Array, inputs: Array, step: int, rate: float) -> None:
    gradient = state[0]
    gradient.fill(0)
    multiply_add_transposed(slope, inputs, gradient.reshape(layer.shape))
    for at in range(len(gradient)):
        gradient[at] /= inputs.shape[1]
    adam_step(layer.reshape(layer.size), gradient, state[1], state[2], step, rate)


@kernel
def _train(
    first: Array,
    second: Array,
    first_state: Array,
    second_state: Array,
    features: Array,
    labels: Array,
    batches: Array,
    rate: float,
    inputs: Array,
    hidden: Array,
    scores: Array,
    slope: Array,
) -> None:
    units = hidden[:-1]
    for update in range(len(batches)):
        for column, example in enumerate(batches[update]):
            for feature in range(features.shape[1]):
                inputs[feature, column] = features[example, feature]
        multiply(first, inputs, units)
        for at in range(units.size // WIDTH):
            vectors(units)[at] = maximum(vectors(units)[at], 0.0)
        multiply(second, hidden, scores)
        _softmax(scores)
        for column, example in enumerate(batches[update]):
            scores[labels[example], column] -= 1
        multiply(second.T, scores, slope)
        for at in range(units.size // WIDTH):
            vectors(slope)[at] = where(vectors(units)[at] > 0.0, vectors(slope)[at], 0.0)
        _update(second, second_state, scores, hidden, update + 1, rate)
        _update(first, first_state, slope[:-1], inputs, update + 1, rate)
