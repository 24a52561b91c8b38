"""Predictive coding: hidden values settle to a minimum of ½Σ|ε|² + ½·nudge·|target − output|².

ε is a value minus its prediction from the layer below, and the teaching signal is ε/nudge. The minimum is sought in
the errors rather than in the values. That is the same minimum, but far better conditioned, so it takes a few sweeps.
"""

from numba_kernels.compilation import inline, subroutine
from numba_kernels.dense import Matrix, multiply
from numba_kernels.lanes import LANES, lane_sum, splat, vectors
from numba_kernels.layers import through_tanh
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


@inline
def _find_gaps(block: Block) -> None:
    """Store how far each signal is from what the layers above ask of it, and choose each sample's step to close it."""
    stride = block.drive.shape[1] // LANES
    for row in range(len(block.drive)):
        squares, overlap = splat(0.0), splat(0.0)
        for layer in range(2):
            asked, gaps = vectors(block.scratch[layer]), vectors(block.scratch[2 + layer])
            for index in range(row * stride, (row + 1) * stride):
                gap = asked[index] - vectors(block.signals[layer])[index]
                squares += gap * gap
                overlap += gap * gaps[index]
                gaps[index] = gap
        # A secant step: the inverse of the curvature met along the last one, and never above 1.
        reach, fall = block.steps[row] * block.changes[row], block.changes[row] - lane_sum(overlap)
        block.steps[row] = reach / fall if fall > reach else 1.0
        block.changes[row] = lane_sum(squares)


@inline
def _step(block: Block, layer: int, predictions: Matrix, nudge: float) -> None:
    stride, signals = predictions.shape[1] // LANES, vectors(block.signals[layer])
    for row in range(len(predictions)):
        for index in range(row * stride, (row + 1) * stride):
            signals[index] += block.steps[row] * vectors(block.scratch[2 + layer])[index]
            vectors(block.taught[layer])[index] = tanh(vectors(predictions)[index] + nudge * signals[index])


@subroutine
def teach(network: Network, block: Block) -> None:
    taught, asked = block.taught, block.scratch
    for layer in range(3):
        copy(block.free[layer], taught[layer])
        block.signals[layer].fill(0.0)
    block.changes.fill(0.0)
    block.scratch[2].fill(0.0)
    block.scratch[3].fill(0.0)
    for sweep in range(network.sweeps):
        scaled_difference(block.targets, taught[2], 1.0, block.signals[2])
        for layer in range(1, -1, -1):
            multiply(block.signals[2] if layer else asked[1], network.backward[layer], asked[layer])
            through_tanh(taught[layer], asked[layer], asked[layer])
        _find_gaps(block)
        if sweep and all_within(block.changes, network.tolerance):
            break
        for layer in range(2):
            _step(block, layer, taught[1] if layer else block.drive, network.nudge)
            predict(taught[layer], network.weights[layer + 1], taught[layer + 1])
    mark_unsettled(block, network.tolerance)


@subroutine
def add_moves(block: Block, moves: Layers) -> None:
    add_products(block.inputs, block.taught, block.signals, moves)
