"""Direct feedback alignment: the output error reaches each hidden layer through a fixed random matrix."""

from numba_kernels.compilation import subroutine
from numba_kernels.dense import multiply
from numba_kernels.layers import through_tanh
from numba_kernels.plugin_transfer.network import (
    Block,
    Layers,
    Network,
    add_products,
    scaled_difference,
)


@subroutine
def teach(network: Network, block: Block) -> None:
    scaled_difference(block.targets, block.free[2], 1.0, block.signals[2])
    for layer in range(2):
        multiply(block.signals[2], network.backward[layer], block.signals[layer])


@subroutine
def add_moves(block: Block, moves: Layers) -> None:
    for layer in range(2):
        through_tanh(block.free[layer], block.signals[layer], block.signals[layer])
    add_products(block.inputs, block.free, block.signals, moves)
