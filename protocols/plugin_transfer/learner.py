"""One classifier in training: the arrays that the kernels work on."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

import circuits
from numba_kernels.corrections import TILE_ROWS
from numba_kernels.lanes import aligned_copy, aligned_zeros
from numba_kernels.packing import packed_zeros, views
from numba_kernels.plugin_transfer import backbones, channel
from numba_kernels.plugin_transfer.network import ROWS, Block, Layers, Network
from numba_kernels.plugin_transfer.training import GRADIENT, WEIGHTS, Optimiser, respond_to, train_epoch
from protocols.plugin_transfer.streams import stream

BATCH = 32
# Small, so that equilibrium propagation starts with weak feedback, and its outputs near zero like the others'.
_INITIAL_GAIN = 0.3
_BACKBONES = {
    "feedback_alignment": backbones.FEEDBACK_ALIGNMENT,
    "predictive_coding": backbones.PREDICTIVE_CODING,
    "equilibrium_propagation": backbones.EQUILIBRIUM_PROPAGATION,
}
_ERRORS = {"none": channel.NO_ERRORS, "fixed": channel.FIXED, "random_sign": channel.RANDOM_SIGN}


@dataclass(frozen=True)
class Model:
    """A backbone and its size. Models of one `seed` and size start from the same weights."""

    backbone: str
    inputs: int
    width: int
    classes: int
    seed: int
    nudge: float = 0.1
    tolerance: float = 1e-3
    sweeps: int = 1000

    @property
    def sizes(self) -> tuple[int, ...]:
        """Units by layer, with the outputs padded to whole vectors."""
        return self.inputs, self.width, self.width, self.classes + -self.classes % 8


class Learner:
    """`parts` has shape (4, 2, width): each hidden unit's gain, slope, offset and read noise. `clean` needs none."""

    def __init__(
        self,
        model: Model,
        condition: circuits.Condition = circuits.CONDITIONS["clean"],
        parts: NDArray[Any] | None = None,
    ) -> None:
        self.model, self.unsettled = model, 0
        shapes = [(below + 1, above) for below, above in pairwise(model.sizes)]
        flat = aligned_zeros((4, sum(rows * columns for rows, columns in shapes)))
        self.weights, self.gradient = views(flat[WEIGHTS], shapes), views(flat[GRADIENT], shapes)
        self.network = _initialise(model, self.weights)
        self.channel = _channel(model, condition, parts)
        self._optimiser = Optimiser(flat, self.gradient, np.zeros(1, np.int64))
        self._kernel_state = (self.network, _block(model), self.channel, condition.correction.compiled().apply)

    def train(
        self, features: NDArray[Any], labels: NDArray[Any], order: NDArray[Any], rate: float, batch: int = BATCH
    ) -> None:
        """Present the rows in `order`, once each."""
        features = np.ascontiguousarray(features, float)
        self.unsettled += train_epoch(*self._kernel_state, self._optimiser, features, labels, order, batch, rate)

    def survey(self, features: NDArray[Any], labels: NDArray[Any]) -> None:
        """Present all rows as one batch and move no weight, which fills `gradient` and the channel's sums."""
        self.train(features, labels, np.arange(len(labels)), 0.0, len(labels))

    def outputs(self, features: NDArray[Any], calibrating: bool = False) -> NDArray[Any]:
        """Shape (rows, classes), with NaN for a row that did not settle."""
        features, outputs = np.ascontiguousarray(features, float), np.empty((len(features), self.model.classes))
        respond_to(*self._kernel_state, features, np.arange(len(features)), calibrating, outputs)
        return outputs

    def calibrate(self, features: NDArray[Any]) -> None:
        """Show the correction a neutral reading of every row."""
        self.outputs(features, calibrating=True)

    def accuracy(self, features: NDArray[Any], labels: NDArray[Any]) -> float:
        """A row that did not settle is wrong."""
        outputs = self.outputs(features)
        return float(np.mean((outputs.argmax(axis=1) == labels) & np.isfinite(outputs).all(axis=1)))

    def channel_means(self) -> NDArray[Any]:
        """The channel's sums over all windows so far, as means of shape (4, 2, width)."""
        return self.channel.sums.reshape(4, 2, -1) / self.channel.counts[channel.WINDOWS]


def _initialise(model: Model, weights: Layers) -> Network:
    random = stream(model.seed, "weights")
    for matrix, used in zip(weights, (model.width, model.width, model.classes), strict=True):
        below = len(matrix) - 1
        matrix[:-1, :used] = random.normal(0, _INITIAL_GAIN / np.sqrt(below), (below, used))
    outputs = model.sizes[-1]
    if model.backbone == "feedback_alignment":
        backward = [random.normal(0, 1 / np.sqrt(model.width), (outputs, model.width)) for _ in range(2)]
    else:
        backward = [matrix[:-1].T for matrix in weights[1:]]
    paths = tuple(map(aligned_copy, backward))
    return Network(_BACKBONES[model.backbone], weights, paths, model.nudge, model.tolerance, model.sweeps)


def _block(model: Model) -> Block:
    def matrices(*widths: int) -> Layers:
        return packed_zeros([(ROWS, width) for width in widths])[1:]

    inputs, targets, drive = matrices(model.inputs, model.sizes[-1], model.width)
    free, taught, signals = (matrices(*model.sizes[1:]) for _ in range(3))
    scratch = matrices(*[model.width] * 4)
    return Block(
        inputs, targets, drive, free, taught, signals, scratch, np.zeros(ROWS), np.ones(ROWS), np.ones(ROWS, bool)
    )


def _channel(model: Model, condition: circuits.Condition, parts: NDArray[Any] | None) -> channel.Channel:
    units = 2 * model.width
    return channel.Channel(
        errors=_ERRORS[condition.errors],
        direct=condition == circuits.CONDITIONS["clean"],
        every=condition.correction.every,
        parts=aligned_zeros((4, units)) if parts is None else aligned_copy(parts.reshape(4, units)),
        keys=stream(model.seed, "noise").integers(-(2**63), 2**63, units),
        memory=np.zeros((condition.correction.memory, units)),
        tile=aligned_zeros((TILE_ROWS, units)),
        readings=aligned_zeros((ROWS, units)),
        neutrals=aligned_zeros((ROWS, units)),
        received=aligned_zeros((ROWS, units)),
        sums=aligned_zeros((4, units)),
        counts=np.zeros(2, np.int64),
    )
