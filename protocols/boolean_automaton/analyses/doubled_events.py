"""The network as events: each unit is a softmax over "on" and "off", and every strength is non-negative."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from protocols.boolean_automaton.model.network import HIGHEST_LOSS, Floats, Network
from protocols.boolean_automaton.model.text import Text


def _split(weights: Floats) -> Floats:
    """Twice the positive parts of `weights`, stacked on twice their negative parts."""
    return np.concatenate([abs(weights) + weights, abs(weights) - weights])


def _bpc(text: Text, state: Floats, step: Callable[[Floats, int], Floats], read: Callable[[Floats], Floats]) -> float:
    nats = []
    for symbol, target in itertools.pairwise(text):
        state = step(state, symbol)
        support = read(state)
        nats.append(np.logaddexp.reduce(support) - support[target])
    return float(np.minimum(np.array(nats) / np.log(2), HIGHEST_LOSS).mean())


@dataclass(frozen=True)
class EventModel:
    """Strengths in float64, with rows as destinations. The units' "on" events come first, then their "off" events."""

    inputs: Floats
    recurrent: Floats
    biases: Floats
    outputs: Floats
    output_biases: Floats

    @classmethod
    def of(cls, network: Network) -> Self:
        """Since tanh z = 2σ(2z) − 1, a state is P(on) − P(off) when the support for "on" leads by 2z."""
        wx, wh, bh, wy, by = (array.astype(float) for array in network.arrays().values())
        # Splitting Wy adds the sum of its sizes to each byte's support, and a softmax ignores a common shift.
        prior = by - abs(wy).sum(axis=1)
        return cls(_split(wx), np.hstack([_split(wh), _split(-wh)]), _split(bh), _split(wy.T).T, prior - prior.min())

    def step(self, chances: Floats, symbol: int) -> Floats:
        support = (self.biases + self.inputs[:, symbol] + self.recurrent @ chances).reshape(2, -1)
        return np.exp(support - np.logaddexp(*support)).ravel()

    def bpc(self, text: Text) -> float:
        undecided = np.full(len(self.biases), 0.5)
        return _bpc(text, undecided, self.step, lambda chances: self.output_biases + self.outputs @ chances)


def measure(network: Network, text: Text) -> dict[str, float]:
    wx, wh, bh, wy, by = (array.astype(float) for array in network.arrays().values())
    tanh = _bpc(text, np.zeros(len(bh)), lambda h, x: np.tanh(bh + wx[:, x] + wh @ h), lambda h: by + wy @ h)
    return {"doubled_event_bpc": EventModel.of(network).bpc(text), "float64_bpc": tanh}
