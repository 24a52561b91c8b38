"""The channel's errors, sized against each backbone's own teaching signal."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from numba_kernels.plugin_transfer.channel import ACTIVITY, ACTIVITY_SQUARED, SIGNAL_SQUARED
from protocols.plugin_transfer.data import Rows
from protocols.plugin_transfer.learner import Learner, Model
from protocols.plugin_transfer.streams import stream

GAIN_SPREAD = 0.01


@dataclass(frozen=True)
class Parts:
    """A hidden unit reads gain·e + severity·(slope·x + offset) + noise. Arrays are (2, width)."""

    gain: NDArray[Any]
    slope: NDArray[Any]
    offset: NDArray[Any]
    teaching_rms: NDArray[Any]
    """Of each layer's clean signal at the initial weights, shape (2, 1)."""

    @classmethod
    def matched(cls, model: Model, training: Rows) -> Self:
        """Over `training` at the initial weights, slope·x and offset have equal power, and together `teaching_rms`."""
        learner = Learner(model)
        learner.survey(*training)
        level, square, signal = learner.channel_means()[[ACTIVITY, ACTIVITY_SQUARED, SIGNAL_SQUARED]]
        gain, slope, offset = stream(model.seed, "parts").standard_normal((3, 2, model.width))
        slope, offset = slope / _root_mean(slope**2 * square), offset / _root_mean(offset**2)
        scale = _root_mean(signal) / _root_mean(slope**2 * square + 2 * slope * level * offset + offset**2)
        return cls(1 + GAIN_SPREAD * gain, scale * slope, scale * offset, _root_mean(signal))

    def at(self, severity: float, read_noise: float) -> NDArray[Any]:
        """The array that a `Learner` takes."""
        noise = np.broadcast_to(read_noise * self.teaching_rms, self.gain.shape)
        return np.stack([self.gain, severity * self.slope, severity * self.offset, noise])


def _root_mean(squares: NDArray[Any]) -> NDArray[Any]:
    return np.sqrt(squares.mean(axis=-1, keepdims=True))
