"""Equilibrium propagation: a network with symmetric weights settles freely, then with its output pulled to the target.

Each layer in turn takes the state of least energy given its neighbours, so the energy never rises and no step size is
needed. The teaching signal is (nudged − free activity)/nudge.
"""

from typing import Any

from numpy.typing import NDArray

from numba_kernels.compilation import inline, subroutine
from numba_kernels.dense import Matrix, multiply_add
from numba_kernels.lanes import LANES, lane_sum, splat, vectors
from numba_kernels.plugin_transfer.network import (
    Block,
    Layers,
    Network,
    add_products,
    all_within,
    copy,
    mark_unsettled,
    predict,
    scaled_difference,
)
from numba_kernels.vector_maths import tanh

_TILE = 4
"""The rows in a tile of a matrix product."""


@subroutine
def _settle_output(weights: Matrix, targets: Matrix, state: Layers, nudge: float) -> None:
    predict(state[1], weights, state[2])
    if nudge:
        output, pull = vectors(state[2]), nudge / (1 + nudge)
        for index in range(targets.size // LANES):
            output[index] += pull * (vectors(targets)[index] - output[index])


@inline
def _settle_hidden(field: Matrix, activity: Matrix, changes: NDArray[Any]) -> None:
    stride, levels = field.shape[1] // LANES, vectors(activity)
    for row in range(len(field)):
        squares = splat(0.0)
        for index in range(row * stride, (row + 1) * stride):
            level = tanh(vectors(field)[index])
            squares += (level - levels[index]) * (level - levels[index])
            levels[index] = level
        changes[row] += lane_sum(squares)


@subroutine
def relax(network: Network, block: Block, whole: Layers, nudge: float) -> None:
    length, start, stop = network.tolerance * network.nudge, 0, len(block.drive)
    _settle_output(network.weights[2], block.targets, whole, nudge)
    for _ in range(network.sweeps):
        state = (whole[0][start:stop], whole[1][start:stop], whole[2][start:stop])
        field, changes = block.scratch[0][start:stop], block.changes[start:stop]
        changes.fill(0.0)
        predict(state[0], network.weights[1], field)
        multiply_add(state[2], network.backward[1], field)
        _settle_hidden(field, state[1], changes)
        copy(block.drive[start:stop], field)
        multiply_add(state[1], network.backward[0], field)
        _settle_hidden(field, state[0], changes)
        _settle_output(network.weights[2], block.targets[start:stop], state, nudge)
        # A few samples are far slower than the rest, so settled ones drop out from both ends.
        while start < stop and all_within(block.changes[start : start + _TILE], length):
            start += _TILE
        while start < stop and all_within(block.changes[stop - _TILE : stop], length):
            stop -= _TILE
        if start == stop:
            break
    mark_unsettled(block, length)


@subroutine
def teach(network: Network, block: Block) -> None:
    for layer in range(3):
        copy(block.free[layer], block.taught[layer])
    relax(network, block, block.taught, network.nudge)
    for layer in range(3):
        scaled_difference(block.taught[layer], block.free[layer], 1 / network.nudge, block.signals[layer])


@subroutine
def add_moves(block: Block, moves: Layers) -> None:
    """The contrast (nudged product − free product)/nudge, written exactly in the signals at a synapse's two ends."""
    add_products(block.inputs, block.free, block.signals, moves)
    for layer in range(1, 3):
        multiply_add(block.signals[layer - 1].T, block.taught[layer], moves[layer][:-1])
