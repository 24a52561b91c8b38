"""Direct feedback alignment: the output error reaches each hidden layer through a fixed random matrix."""

from numba_kernels.compilation import subroutine
from numba_kernels.plugin_transfer.layers import (
    Block,
    Layers,
    Network,
    accumulate,
    add_products,
    scale_by_slope,
    scaled_difference,
)


@subroutine
def teach(network: Network, block: Block) -> None:
    scaled_difference(block.targets, block.free[2], 1.0, block.signals[2])
    for layer in range(2):
        block.signals[layer].fill(0.0)
        accumulate(block.signals[2], network.backward[layer], block.signals[layer])


@subroutine
def add_moves(block: Block, moves: Layers) -> None:
    for layer in range(2):
        scale_by_slope(block.signals[layer], block.free[layer])
    add_products(block.inputs, block.free, block.signals, moves)
