"""Training: one clipped update for each chunk of 50 predictions, on a cosine schedule."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

import numpy as np
from numpy.typing import DTypeLike

from circuits.checks import require_count
from circuits.exceptions import InputError
from numba_kernels.boolean_automaton.training import Parameters, Workspace, train_epoch
from numba_kernels.lanes import aligned_zeros
from numba_kernels.packing import packed_zeros
from protocols.boolean_automaton.model.network import Floats, Network, shapes
from protocols.boolean_automaton.model.text import BYTES, Text, as_text

Optimiser = Literal["sgd", "adam"]

CHUNK = 50
CLIP = 5.0
MAX_EPOCHS = 1_000_000
_LOWEST_RATE = 1e-4
_LEAST_IMPROVEMENT = 1e-4
_HIGHEST_REPORTED_LOSS = -math.log(1e-8)


@dataclass(frozen=True)
class Recipe:
    """An `optimiser` and its `epochs`, passes over the text. `rate` is where the cosine schedule starts."""

    optimiser: Optimiser = "sgd"
    epochs: int = 4000
    rate: float = 0.01

    def __post_init__(self) -> None:
        has_epochs = isinstance(self.epochs, Integral) and self.epochs >= 1
        if self.optimiser not in get_args(Optimiser) or not has_epochs or not 0 < self.rate <= 1:
            raise InputError(f"{self} needs 'sgd' or 'adam', one or more whole epochs, and a rate in (0, 1].")
        require_count("epochs", self.epochs, 1, MAX_EPOCHS)

    def rates(self) -> Floats:
        """The learning rate of each epoch."""
        cosine = (1 + np.cos(np.pi * np.arange(1, self.epochs + 1) / self.epochs)) / 2
        return np.maximum(min(_LOWEST_RATE, self.rate), self.rate * cosine)


def pack(network: Network, dtype: DTypeLike = np.float32) -> Parameters:
    """A copy of the weights in the kernels' layout."""
    arrays = [array.T for array in network.arrays().values()]
    packed = Parameters(*packed_zeros([array.shape for array in arrays], dtype))
    np.concatenate([array.ravel() for array in arrays], out=packed.flat)
    return packed


def unpack(weights: Parameters) -> Network:
    return Network(*(array.T for array in weights[1:]))


def workspace(units: int, dtype: DTypeLike = np.float32) -> Workspace:
    sizes = (CHUNK + 1, units), (CHUNK, units), (CHUNK, BYTES), shapes(units)["wh"]
    return Workspace(*(aligned_zeros(size, dtype) for size in sizes))


def epochs(
    start: Network, text: Text, recipe: Recipe, mask: Network | None = None
) -> Iterator[tuple[Parameters, float]]:
    """After each epoch, the weights (which the next overwrites) and the running bpc. `mask` is 0 at absent weights."""
    text = as_text(text)
    if len(text) < 2:
        raise InputError(f"Training needs a text of at least two bytes, but got {len(text)}.")
    weights, gradient, work = pack(start), pack(start), workspace(start.units)
    kept = np.zeros(0, np.float32)
    if mask is not None:
        if mask.units != start.units:
            raise InputError(f"The mask has {mask.units} units, but the network has {start.units}.")
        kept = pack(mask).flat
        weights.flat[:] *= kept
    moments = aligned_zeros((2 if recipe.optimiser == "adam" else 0, len(weights.flat)), np.float32)
    losses, updates = np.empty(len(text) - 1), 0
    for rate in recipe.rates():
        updates = train_epoch(text, weights, gradient, work, kept, moments, updates, rate, CLIP, losses)
        bpc = float(np.minimum(losses, _HIGHEST_REPORTED_LOSS).mean()) / math.log(2)
        if not math.isfinite(bpc):
            raise InputError(f"Training overflowed at a learning rate of {recipe.rate}. Choose a lower rate.")
        yield weights, bpc


def train(start: Network, text: Text, recipe: Recipe, mask: Network | None = None) -> tuple[Network, Floats]:
    """The best weights among the epochs that set a record in running bpc, and the running bpc of every epoch.

    `start` learns the bytes of `text` by `recipe`. `mask`, of the same shapes, is 0 at weights that stay absent.
    Records are scored afresh: the last updates of a good epoch can leave weights that are several times worse.
    """
    best, lowest, record, curve = start, math.inf, math.inf, []
    for weights, bpc in epochs(start, text, recipe, mask):
        curve.append(bpc)
        if bpc < record - _LEAST_IMPROVEMENT:
            record, candidate = bpc, unpack(weights)
            if (score := candidate.bpc(text)) < lowest:
                best, lowest = candidate, score
    return best, np.array(curve)


def train_with_early_stop(start: Network, text: Text, recipe: Recipe) -> tuple[Network, int]:
    """Choose the number of epochs on the last quarter of `text`, then train that long on all of it."""
    cut = 3 * len(text) // 4
    # Every epoch is tried, because learning starts with a long plateau that would outlast any patience.
    candidates = (unpack(weights) for weights, _ in epochs(start, text[:cut], recipe))
    scores = [network.losses(network.run(text).states[cut - 1 :], text[cut:]).mean() for network in candidates]
    chosen = int(np.argmin(scores))
    weights, _ = next(itertools.islice(epochs(start, text, recipe), chosen, None))
    return unpack(weights), chosen + 1
