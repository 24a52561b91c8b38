"""What training asks of a backbone. Between `teach` and `add_moves` the channel replaces the hidden signals.

No backbone is given the channel, so none can know its errors or its correction.
"""

from numba_kernels.compilation import inline, subroutine
from numba_kernels.plugin_transfer import equilibrium_propagation, feedback_alignment, predictive_coding
from numba_kernels.plugin_transfer.network import Block, Layers, Network, feed_forward, mirror_weights

FEEDBACK_ALIGNMENT, PREDICTIVE_CODING, EQUILIBRIUM_PROPAGATION = range(3)


@inline
def follow_weights(network: Network) -> None:
    """Bring the backward paths up to date."""
    if network.backbone != FEEDBACK_ALIGNMENT:
        mirror_weights(network.weights, network.backward)


@subroutine
def respond(network: Network, block: Block) -> None:
    """Find the free activity from the inputs alone."""
    block.settled.fill(True)
    feed_forward(network.weights, block.inputs, block.drive, block.free)
    if network.backbone == EQUILIBRIUM_PROPAGATION:
        equilibrium_propagation.relax(network, block, block.free, 0.0)


@subroutine
def teach(network: Network, block: Block) -> None:
    """Find every unit's teaching signal from the free activity and the targets."""
    if network.backbone == FEEDBACK_ALIGNMENT:
        feedback_alignment.teach(network, block)
    elif network.backbone == PREDICTIVE_CODING:
        predictive_coding.teach(network, block)
    else:
        equilibrium_propagation.teach(network, block)


@subroutine
def add_moves(network: Network, block: Block, moves: Layers) -> None:
    """Add the direction in which the signals move each weight, summed over samples."""
    if network.backbone == FEEDBACK_ALIGNMENT:
        feedback_alignment.add_moves(block, moves)
    elif network.backbone == PREDICTIVE_CODING:
        predictive_coding.add_moves(block, moves)
    else:
        equilibrium_propagation.add_moves(block, moves)
