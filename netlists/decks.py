"""The decks of steady states: the free network alone, and both copies with their measurements."""

import numpy as np
from numpy.typing import ArrayLike

from circuits.errors import finite_array
from circuits.network import Network
from circuits.parts import IDEAL_PARTS, Chip, Floats
from circuits.runs import check_chip, check_gates
from netlists import copies
from netlists.copies import FREE
from netlists.dialects import choose_dialect
from netlists.own_parts import OUR_PARTS, OwnParts
from netlists.text import Deck, number


def checked_chip(network: Network, chip: Chip | None) -> Chip:
    chip = chip or IDEAL_PARTS.draw(network.edge_count)
    check_chip(network, chip)
    return chip


def _input_values(network: Network, inputs: ArrayLike) -> list[str]:
    return [number(value) for value in finite_array("inputs", inputs, (len(network.sources),))]


def op_deck(
    network: Network,
    gates: Floats | float,
    inputs: ArrayLike,
    *,
    chip: Chip | None = None,
    own: OwnParts = OUR_PARTS,
    dialect: str = "ngspice",
    title: str = "",
) -> str:
    """The free copy's operating point, at one voltage for each varying source. Its nodes are n0, n1, …"""
    chip, deck = checked_chip(network, chip), Deck("op", title)
    copies.describe_nodes(deck, network)
    copies.define_edge(deck, network.element, own, bool(np.any(chip.threshold_offset[0])))
    copies.add_sources(deck, network, [FREE], _input_values(network, inputs))
    copies.add_fixed_gates(deck, check_gates(network, gates), copies.present_edges(network))
    copies.add_copy(deck, network, FREE, chip.device_gain[0], chip.threshold_offset[0])
    deck.add(choose_dialect(dialect).operating_point(copies.node_names(network, FREE)))
    return str(deck)
