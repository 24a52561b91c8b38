"""The decks of steady states: the free network alone, and both copies with their measurements."""

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays import Floats
from circuits.checks import finite_array
from circuits.hardware.parts import IDEAL_PARTS, Chip
from circuits.learning.clamps import Clamp
from circuits.learning.losses import Loss
from circuits.learning.tasks import Task
from circuits.network.graph import Network
from circuits.training.runs import check_chip, check_gates
from netlists.decks import copies, measurement, teacher
from netlists.decks.copies import CLAMPED, FREE, HELD
from netlists.decks.dialects import SolverOptions, choose_dialect
from netlists.decks.text import instance, number, write
from netlists.models.own_parts import OUR_PARTS, OwnParts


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
    options: SolverOptions | None = None,
    compatibility: str | None = None,
    title: str = "",
) -> str:
    """The free copy's operating point. Its nodes are n0, n1, …

    Args:
        network: The circuit.
        gates: V, one or one for each edge.
        inputs: V, one for each varying source.
        chip: Its component errors; by default none.
        own: Parts that replace ours.
        dialect: "ngspice", "ltspice" or "xyce".
        options: The simulator's `.options`, which override ours, as in `{"reltol": 1e-4, "gmin": None}`. None leaves
            the simulator its own value.
        compatibility: The mode in which ngspice is to read the deck, such as "hs" or "ps".
        title: For the first line.
    """
    style = choose_dialect(dialect, options, compatibility)
    chip, deck = checked_chip(network, chip), style.new_deck("op", title)
    copies.describe_nodes(deck, network)
    copies.define_edges(deck, network, own, bool(np.any(chip.threshold_offset[0])))
    copies.add_sources(deck, network, [FREE], _input_values(network, inputs))
    copies.add_fixed_gates(deck, check_gates(network, gates), copies.present_edges(network))
    copies.add_copy(deck, network, FREE, chip.device_gain[0], chip.threshold_offset[0])
    deck.add(style.operating_point(copies.node_names(network, FREE)))
    return str(deck)


def twin_deck(
    network: Network,
    gates: Floats | float,
    inputs: ArrayLike,
    targets: ArrayLike | None = None,
    *,
    loss: str | Loss = "squared",
    clamp: Clamp | None = None,
    chip: Chip | None = None,
    own: OwnParts = OUR_PARTS,
    dialect: str = "ngspice",
    options: SolverOptions | None = None,
    compatibility: str | None = None,
    title: str = "",
) -> str:
    """Both copies at one sample. The clamped copy's nodes are c0, c1, …, and the edges' measurements m0, m1, ….

    A measurement is 2.2 mV for each V/s. Without `targets` the instruction is off, which gives the neutral reading.
    `targets` has a voltage for each output, and `loss` and `clamp` turn it into the instruction. The other arguments
    are those of `op_deck`.
    """
    style = choose_dialect(dialect, options, compatibility, macro_models=bool(own.multiplier))
    chip, deck, edges = checked_chip(network, chip), style.new_deck("twin", title), copies.present_edges(network)
    copies.describe_nodes(deck, network)
    copies.define_edges(deck, network, own, bool(np.any(chip.threshold_offset)))
    measurement.define_multiplier(deck, network.element, chip, own)
    clamp = clamp or Clamp.standard()
    # An operating point cannot hold a voltage, so a centred clamp reads a third copy that floats.
    floating = [HELD] * (clamp.centres and targets is not None)
    copies.add_sources(deck, network, [FREE, CLAMPED, *floating], _input_values(network, inputs))
    copies.add_fixed_gates(deck, check_gates(network, gates), edges)
    copies.add_twins(deck, network, chip)
    if floating:
        copies.add_copy(deck, network, HELD, chip.device_gain[0], chip.threshold_offset[0])
    if targets is not None:
        sample = Task(np.array([inputs]), finite_array("targets", targets, (len(network.outputs),))[None], loss)
        deck.section("The instruction. Set it to 0 V for the neutral reading.").V("learn", "learn", 0, "1")
        teacher.add_teacher(
            deck, network, sample.objective, clamp, map(number, sample.targets[0]), 1.0, teacher.twin_shares(clamp)
        )
    section = deck.section("Measurements: node mk is the reading of edge k, at 2.2 mV for each V/s of gate speed.")
    lines = []
    for edge in edges:
        errors = measurement.multiplier_errors(network, chip, edge)
        lines.append(instance(f"m{edge}", "clln_multiplier", *copies.twin_ends(network, edge), f"m{edge}", **errors))
    write(section, *lines)
    nodes = [*copies.node_names(network, FREE), *copies.node_names(network, CLAMPED), *(f"m{edge}" for edge in edges)]
    deck.add(style.operating_point(nodes))
    return str(deck)
