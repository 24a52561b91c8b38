"""The network: z = bh + Wx[:, x] + Wh·h, h = tanh z, and a softmax of by + Wy·h over the next byte."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax

from circuits.checks import require_count, require_memory
from circuits.exceptions import InputError
from numba_kernels.boolean_automaton.readout import readout_losses
from numba_kernels.boolean_automaton.recurrence import TANH, recur
from numba_kernels.lanes import aligned_copy, aligned_zeros
from protocols.boolean_automaton.model.text import BYTES, Text, as_text

Floats: TypeAlias = NDArray[np.floating[Any]]

UNITS, MAX_UNITS = 128, 4096
BLOCK_ROWS = 32
# A score keeps the states of so many bytes at a time.
_BLOCK_BYTES = 64 * BLOCK_ROWS
HIGHEST_LOSS = -np.log2(1e-30)


def shapes(units: int = UNITS) -> dict[str, tuple[int, ...]]:
    """The arrays in the order of the published layout. Rows are destinations."""
    return {"wx": (units, BYTES), "wh": (units, units), "bh": (units,), "wy": (BYTES, units), "by": (BYTES,)}


def signs(values: Floats) -> Floats:
    return np.where(values >= 0, np.float32(1), np.float32(-1))


def divergence(log_reference: Floats, log_other: Floats) -> Floats:
    """KL divergence in bits along the last axis, from natural-log probabilities."""
    return (np.exp(log_reference) * (log_reference - log_other)).sum(axis=-1) / np.log(2)


@dataclass(frozen=True, eq=False)
class Network:
    """Float32 weights, for any multiple of 16 units up to 4,096. Rows are destinations, and changes return copies.

    Attributes:
        wx: From the input byte, shape (units, 256).
        wh: From the last state, shape (units, units).
        bh: The units' biases, shape (units,).
        wy: To the next byte's logits, shape (256, units).
        by: The logits' biases, shape (256,).
    """

    wx: Floats
    wh: Floats
    bh: Floats
    wy: Floats
    by: Floats

    def __post_init__(self) -> None:
        require_count("The number of units", self.units, 0, MAX_UNITS)
        found = {name: np.shape(array) for name, array in self.arrays().items()}
        if found != shapes(self.units) or self.units % 16:
            raise InputError(f"A network needs shapes like {shapes()}, for a multiple of 16 units, but got {found}.")
        for name, array in self.arrays().items():
            # Column-major, so that the transposes which the kernels take cost nothing.
            transposed = np.asarray(array, np.float32).T
            object.__setattr__(self, name, aligned_copy(transposed).T)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        """From `arrays` named as the fields are."""
        return cls(**{name: arrays[name] for name in shapes()})

    @classmethod
    def initial(cls, rng: np.random.Generator, units: int = UNITS) -> Self:
        """For `units` units, matrices that `rng` draws uniformly on ±1/256, and zero biases."""
        require_count("units", units, 16, MAX_UNITS)
        sizes = shapes(units).items()
        return cls(*(rng.uniform(-1, 1, shape) / 256 if len(shape) == 2 else np.zeros(shape) for _, shape in sizes))

    @property
    def units(self) -> int:
        return np.size(self.bh)

    def arrays(self) -> dict[str, Floats]:
        """The fields by name."""
        return {name: getattr(self, name) for name in shapes()}

    def replace(self, **arrays: Any) -> Self:
        """A copy with these `arrays` in place of the fields of their names."""
        return dataclasses.replace(self, **arrays)

    def scrambled(self, rng: np.random.Generator) -> Self:
        """A control with the same weight sizes that has learned nothing: `rng` moves each weight to a random unit."""
        unit_axes = {"wx": 0, "wh": None, "bh": 0, "wy": 1}
        moved = {name: rng.permuted(getattr(self, name).copy(), axis=axis) for name, axis in unit_axes.items()}
        return self.replace(**moved)

    def run(self, text: Text, activation: int = TANH, start: ArrayLike = 0.0) -> "Trace":
        """Read the bytes of `text` from the state `start`, (units,). `activation` is a code of the kernel."""
        text = as_text(text)
        remedy = "Read it in parts, each from the last state of the one before. Network.bpc takes it whole."
        require_memory(f"A trace of {len(text):,} bytes", 8 * len(text) * self.units, remedy)
        drives, states = (aligned_zeros((len(text) + extra, self.units), np.float32) for extra in (0, 1))
        states[0] = start
        recur(text, self.wx.T, self.wh.T, self.bh, activation, drives, states)
        return Trace(self, text, drives, states[1:], states[:-1])

    def losses(self, states: Floats, targets: Text) -> Floats:
        """Bits for each byte of `targets`, predicted from that row of `states` (n, units). Spare rows are ignored."""
        targets, states = as_text(targets), np.require(states, np.float32, ["C", "W"])
        if states.shape[1:] != (self.units,) or len(states) < len(targets):
            raise InputError(f"Expected {len(targets)} states of {self.units} units, but got shape {states.shape}.")
        nats = np.empty(len(targets))
        readout_losses(states, targets, self.wy.T, self.by, aligned_zeros((BLOCK_ROWS, BYTES), np.float32), nats)
        return np.minimum(nats / np.log(2), HIGHEST_LOSS)

    def log_chances(self, states: Floats) -> Floats:
        """Natural-log probabilities of the next byte, in the precision of `states`."""
        return log_softmax(states @ self.wy.T + self.by, axis=-1)

    def step(self, states: Floats, symbols: ArrayLike) -> Floats:
        """The next drives, shape (n, units), from `states` of that shape and a byte for each in `symbols`."""
        return self.bh + self.wx.T[np.asarray(symbols)] + states @ self.wh.T

    def bpc(self, text: Text) -> float:
        """Bits per character over the predictions of `text[1:]`."""
        text, losses, state = as_text(text), [], np.zeros(self.units)
        if len(text) <= _BLOCK_BYTES:
            return self.run(text).bpc()
        for first in range(0, len(text) - 1, _BLOCK_BYTES):
            trace = self.run(text[first : first + _BLOCK_BYTES + 1], start=state)
            losses.append(trace.losses())
            state = trace.previous[-1]
        return float(np.concatenate(losses).mean())


@dataclass(frozen=True, eq=False)
class Trace:
    """One reading of a text. Row t holds the drive z_t, the state h_t and the state before, h_{t−1}."""

    network: Network
    text: Text
    drives: Floats
    states: Floats
    previous: Floats

    def losses(self) -> Floats:
        return self.network.losses(self.states, self.text[1:])

    def bpc(self, **readout: Any) -> float:
        """Bits per character, with `wy` or `by` replaced if given."""
        if len(self.text) < 2:
            raise InputError(f"A score needs a text of at least two bytes, but got {len(self.text)}.")
        return float(self.network.replace(**readout).losses(self.states, self.text[1:]).mean())
