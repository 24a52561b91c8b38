"""A classifier with two tanh layers and a linear output, and the steps that all backbones share."""

from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from numba_kernels.compilation import inline, subroutine
from numba_kernels.dense import Matrix, multiply_add
from numba_kernels.lanes import LANES, vectors
from numba_kernels.layers import add_rows, affine, apply_tanh

Layers: TypeAlias = tuple[Matrix, ...]

ROWS = 32
"""Samples that go through the network together. Loops use an array's length, since unrolling would slow compiling."""


class Network(NamedTuple):
    """Layer widths are multiples of 8; spare outputs have zero weights and targets, and stay at zero."""

    backbone: int
    weights: Layers
    """Three matrices of shape (below + 1, above). The last row is the bias."""
    backward: Layers
    """Two matrices that carry signals down to the hidden layers."""
    nudge: float
    tolerance: float
    """A relaxation ends when a sweep changes a sample's hidden teaching signals by less than this in length."""
    sweeps: int
    """The most sweeps in one relaxation."""


class Block(NamedTuple):
    """The state of `ROWS` samples. Matrices are (ROWS, units), and tuples run up the layers."""

    inputs: Matrix
    targets: Matrix
    drive: Matrix
    """The first layer's input, which no relaxation changes."""
    free: Layers
    taught: Layers
    signals: Layers
    scratch: Layers
    """Four matrices of the hidden width."""
    changes: NDArray[Any]
    """By sample, the squared length of the last sweep's change."""
    steps: NDArray[Any]
    settled: NDArray[Any]


@inline
def copy(source: Matrix, out: Matrix) -> None:
    for index in range(out.size // LANES):
        vectors(out)[index] = vectors(source)[index]


@inline
def predict(below: Matrix, weights: Matrix, out: Matrix) -> None:
    affine(below, weights[:-1], weights[-1], out)


@subroutine
def scaled_difference(first: Matrix, second: Matrix, factor: float, out: Matrix) -> None:
    for index in range(out.size // LANES):
        vectors(out)[index] = factor * (vectors(first)[index] - vectors(second)[index])


@subroutine
def feed_forward(weights: Layers, inputs: Matrix, drive: Matrix, activity: Layers) -> None:
    predict(inputs, weights[0], drive)
    apply_tanh(drive, activity[0])
    predict(activity[0], weights[1], activity[1])
    apply_tanh(activity[1], activity[1])
    predict(activity[1], weights[2], activity[2])


@subroutine
def mirror_weights(weights: Layers, backward: Layers) -> None:
    """Make the backward paths the transposes of the forward ones."""
    for layer in range(2):
        upward, downward = weights[layer + 1], backward[layer]
        for above in range(downward.shape[0]):
            for below in range(downward.shape[1]):
                downward[above, below] = upward[below, above]


@subroutine
def add_products(inputs: Matrix, activity: Layers, signals: Layers, moves: Layers) -> None:
    """Add each synapse's product of the activity below it and the signal above. A bias has an activity of 1."""
    for layer in range(3):
        below, above = activity[layer - 1] if layer else inputs, signals[layer]
        multiply_add(below.T, above, moves[layer][:-1])
        add_rows(above, moves[layer][-1])


@inline
def all_within(changes: NDArray[Any], length: float) -> bool:
    within = True
    for row in range(len(changes)):
        within &= changes[row] <= length * length
    return within


@inline
def mark_unsettled(block: Block, length: float) -> None:
    for row in range(len(block.settled)):
        block.settled[row] &= block.changes[row] <= length * length
