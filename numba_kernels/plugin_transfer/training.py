"""The entry points: an epoch of training, and a pass without labels."""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from numba_kernels.adam import adam_step
from numba_kernels.compilation import inline, kernel
from numba_kernels.dense import Matrix, vector_count
from numba_kernels.lanes import LANES, vectors
from numba_kernels.plugin_transfer import backbones
from numba_kernels.plugin_transfer.channel import Channel, listen, transmit
from numba_kernels.plugin_transfer.network import ROWS, Block, Layers, Network

WEIGHTS, GRADIENT, MEAN, MEAN_SQUARE = range(4)


class Optimiser(NamedTuple):
    flat: Matrix
    """Four rows with an entry for each weight. The network's weights are views of the first."""
    moves: Layers
    """Views of the second row, which holds the last batch's estimate of the gradient after an epoch."""
    steps: NDArray[Any]


@inline
def _load_inputs(block: Block, features: Matrix, rows: NDArray[Any]) -> None:
    """A short block repeats its last sample."""
    for row in range(len(block.inputs)):
        source, inputs = features[rows[min(row, len(rows) - 1)]], block.inputs[row]
        whole = vector_count(inputs)
        for index in range(whole):
            vectors(inputs)[index] = vectors(source)[index]
        for column in range(whole * LANES, len(inputs)):
            inputs[column] = source[column]


@inline
def _silence_unusable(block: Block, rows: int) -> int:
    """Repeats and unsettled samples teach nothing. Returns how many are unsettled."""
    unsettled = 0
    for row in range(len(block.settled)):
        if row >= rows or not block.settled[row]:
            unsettled += row < rows
            for layer in range(3):
                block.signals[layer][row].fill(0.0)
    return unsettled


@kernel
def train_epoch(
    network: Network,
    block: Block,
    channel: Channel,
    correct: Any,
    optimiser: Optimiser,
    features: Matrix,
    labels: NDArray[Any],
    order: NDArray[Any],
    batch: int,
    rate: float,
) -> int:
    """Take an Adam step for every `batch` rows of `order`. Returns how many samples did not settle."""
    flat, gradient, unsettled = optimiser.flat, optimiser.flat[GRADIENT], 0
    for start in range(0, len(order), batch):
        members = order[start : start + batch]
        backbones.follow_weights(network)
        gradient.fill(0.0)
        for first in range(0, len(members), ROWS):
            rows = members[first : first + ROWS]
            _load_inputs(block, features, rows)
            backbones.respond(network, block)
            block.targets.fill(0.0)
            for row in range(len(block.targets)):
                block.targets[row, labels[rows[min(row, len(rows) - 1)]]] = 1.0
            backbones.teach(network, block)
            unsettled += _silence_unusable(block, len(rows))
            transmit(channel, correct, block.free, block.signals, len(rows))
            backbones.add_moves(network, block, optimiser.moves)
        factor = -1 / len(members)
        for index in range(len(gradient)):
            gradient[index] *= factor
        optimiser.steps[0] += 1
        adam_step(flat[WEIGHTS], gradient, flat[MEAN], flat[MEAN_SQUARE], optimiser.steps[0], rate)
    return unsettled


@kernel
def respond_to(
    network: Network,
    block: Block,
    channel: Channel,
    correct: Any,
    features: Matrix,
    order: NDArray[Any],
    calibrating: bool,
    outputs: Matrix,
) -> None:
    """Write the free outputs of the rows in `order`, NaN where unsettled. `calibrating` also takes neutral readings."""
    backbones.follow_weights(network)
    for first in range(0, len(order), ROWS):
        rows = order[first : first + ROWS]
        _load_inputs(block, features, rows)
        backbones.respond(network, block)
        if calibrating:
            listen(channel, correct, block.free, len(rows))
        for row in range(len(rows)):
            for column in range(outputs.shape[1]):
                outputs[first + row, column] = block.free[2][row, column] if block.settled[row] else math.nan
