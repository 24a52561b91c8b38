"""The study's work units. Each takes the key of its random streams, which the conditions share seed by seed."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from protocols.boolean_automaton.analyses import (
    ablation,
    doubled_events,
    factors,
    hebbian,
    offsets,
    routing,
    saturation,
)
from protocols.boolean_automaton.model.network import Network
from protocols.boolean_automaton.model.text import Text, first_half, held_out
from protocols.boolean_automaton.model.training import Recipe, train, train_with_early_stop

Key = tuple[int, int]

# Scrambled weights can sit at the edge of chaos, where one draw says little about the next.
_SCRAMBLES = 5


class Stream(IntEnum):
    START = 0
    CONTROLS = 1
    SPARSE_START = 2
    SHUFFLED_TEXT = 3

    def of(self, key: Key) -> np.random.Generator:
        return np.random.default_rng([*key, self])


def train_on_text(text: Text, recipe: Recipe, key: Key) -> dict[str, Any]:
    network, curve = train(Network.initial(Stream.START.of(key)), text, recipe)
    return {**network.arrays(), "training_curve": curve}


def train_on_first_half(text: Text, recipe: Recipe, key: Key) -> dict[str, Any]:
    start, known = Network.initial(Stream.START.of(key)), first_half(text)
    network, _ = train(start, known, recipe)
    stopped, epochs = train_with_early_stop(start, known, recipe)
    return {
        "first_half_bpc": network.bpc(known),
        "held_out_bpc": held_out(network.run(text).losses()),
        "early_stopped_held_out_bpc": held_out(stopped.run(text).losses()),
        "early_stopped_epochs": epochs,
    }


def train_sparse(network: Network, text: Text, recipe: Recipe, budgets: Sequence[int], key: Key) -> dict[str, float]:
    return ablation.sparse_from_scratch(network.run(text), recipe, budgets, Stream.SPARSE_START.of(key))


def analyse(network: Network, text: Text, key: Key) -> dict[str, Any]:
    """Every analysis of one network that needs no training."""
    rng, trace = Stream.CONTROLS.of(key), network.run(text)
    scrambled = [network.scrambled(rng) for _ in range(_SCRAMBLES)]
    removals = ablation.measure(trace, rng)
    return {
        "trained_bpc": trace.bpc(),
        **doubled_events.measure(network, text),
        **saturation.measure(trace),
        **removals,
        **routing.measure(trace, scrambled[0].run(text), removals["unit_knockout_cost"]),
        **offsets.measure(trace, scrambled, rng),
        **factors.measure(trace, rng),
        **hebbian.measure(trace, {"untrained": [Network.initial(Stream.START.of(key))], "scrambled": scrambled}),
    }
