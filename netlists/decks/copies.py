"""One copy of a network in a deck: its edges, its sources and its gates."""

from collections.abc import Iterable, Sequence

import numpy as np

from circuits.arrays import Floats
from circuits.devices.transistor import Transistor
from circuits.exceptions import InputError
from circuits.hardware.parts import Chip
from circuits.network.graph import PINNING_CONDUCTANCE, Difference, Network
from netlists.decks.borrowed import add_definitions, checked_lines
from netlists.decks.text import Deck, comment, instance, number, quoted, subcircuit, write
from netlists.models.own_parts import OwnParts

FREE, CLAMPED = "n", "c"
"""The prefixes of the two copies' nodes. Names come from indices, since SPICE would merge `Out` and `OUT`."""
HELD = "h"
"""The prefix of the floating voltages, where the free copy is clamped too."""
_ROLES = {FREE: "free", CLAMPED: "clamped", HELD: "floating"}


def node_names(network: Network, prefix: str) -> list[str]:
    return [f"{prefix}{node}" for node in range(network.node_count)]


def present_edges(network: Network) -> list[int]:
    return np.flatnonzero(network.present).tolist()


def describe_nodes(deck: Deck, network: Network) -> None:
    lines = [f"{network.node_count} nodes and {network.edge_count} edges. Node k is nk, and the gate of edge k is gk."]
    lines += [f"Output {index} is {expression}." for index, expression in enumerate(output_expressions(network))]
    deck.add(comment("\n".join(lines)))
    if network.labels is not None:
        deck.add("\n".join(f"* n{node} is {quoted(label)}" for node, label in enumerate(network.labels)))


def output_terminals(network: Network) -> list[tuple[int, ...]]:
    """Each output's node, or its plus and minus nodes."""
    return [(each.plus, each.minus) if isinstance(each, Difference) else (each,) for each in network.outputs]


def output_expressions(network: Network, prefix: str = FREE) -> list[str]:
    return ["-".join(f"v({prefix}{node})" for node in nodes) for nodes in output_terminals(network)]


def _trained_parts(network: Network, own: OwnParts) -> OwnParts:
    """The parts that hold the transistor on which the network was trained, unless the caller gives another."""
    if own.transistor or not network.trained_on:
        return own
    if parts := getattr(getattr(network.trained_on, "engine", None), "deck_parts", None):
        return parts
    raise InputError(
        f"This network was trained on the engine {network.trained_on!r}, whose devices are not known here. Give their "
        'model with own= or --model. For its own elements, use network.with_engine("kernel") or --element.'
    )


def define_edges(deck: Deck, network: Network, own: OwnParts, shifted: bool) -> None:
    """A subcircuit for each element. Unless `shifted`, it has no threshold offset, which saves each edge a node."""
    own = _trained_parts(network, own)
    if own.transistor and not any(isinstance(element, Transistor) for element in network.elements):
        raise InputError("A transistor model was given, but the network has no transistor. Use transistor edges.")
    description = "One edge. gain scales its current" + (", and shift (V) adds to its threshold." if shifted else ".")
    gate = "inner" if shifted else "gate"
    for index, element in enumerate(network.elements):
        spice = element.spice(f"clln_model{index or ''}", gate, deck.choice)
        if own.transistor and isinstance(element, Transistor):
            spice = own.edge(gate, element.body)
        block = subcircuit(edge_kind(index), "a b gate", description, gain=1, **({"shift": 0} if shifted else {}))
        write(block, checked_lines(spice.lines))
        if shifted:
            # Straight on a node with an .ic, the source spoils ngspice's pivots, and its matrix fills in tenfold.
            block.R("lead", "gate", "lead", "1")
            block.V("shift", "lead", "inner", "{shift}")
        add_definitions(deck, "A device's model.", spice.definitions, is_edge=True)
        deck.add(block)


def edge_kind(element: int) -> str:
    return f"clln_edge{element or ''}"


def add_copy(deck: Deck, network: Network, prefix: str, gain: Floats, shift: Floats | None) -> None:
    section = deck.section(f"The {_ROLES[prefix]} copy, with nodes {prefix}0, {prefix}1, ...")
    ends, kinds = network.edges.tolist(), [edge_kind(place) for place in network.element_places.tolist()]
    lines = []
    for edge in present_edges(network):
        errors = {"gain": gain[edge]} if gain[edge] != 1 else {}
        if shift is not None and shift[edge]:
            errors["shift"] = shift[edge]
        first, second = (f"{prefix}{node}" for node in ends[edge])
        lines.append(instance(f"{prefix}{edge}", kinds[edge], first, second, f"g{edge}", **errors))
    write(section, *lines)
    for node in network.stranded_nodes:
        section.R(f"stranded_{prefix}{node}", f"{prefix}{node}", 0, number(1 / PINNING_CONDUCTANCE))


def add_twins(deck: Deck, network: Network, chip: Chip) -> None:
    for twin, prefix in enumerate((FREE, CLAMPED)):
        add_copy(deck, network, prefix, chip.device_gain[twin], chip.threshold_offset[twin])


def add_node_capacitors(deck: Deck, network: Network, prefixes: Sequence[str], farads: float) -> None:
    section = deck.section("The capacitance of each node.")
    for name in (name for prefix in prefixes for name in node_names(network, prefix)):
        section.C(name, name, 0, number(farads))


def twin_ends(network: Network, edge: int, prefixes: Sequence[str] = (FREE, CLAMPED)) -> list[str]:
    """The edge's two nodes in the free copy, then in the clamped one."""
    return [f"{prefix}{node}" for prefix in prefixes for node in network.edges[edge].tolist()]


def add_sources(deck: Deck, network: Network, prefixes: Sequence[str], inputs: Iterable[str]) -> None:
    """`inputs` has the value or waveform of each varying source. Each copy has sources of its own."""
    section = deck.section("Sources: the varying ones, then the constant ones.")
    values = [*inputs, *map(number, network.constants.values())]
    for prefix in prefixes:
        for node, value, resistance in zip(network.driven_nodes, values, network.source_resistances, strict=True):
            name = terminal = f"{prefix}{node}"
            if resistance:
                terminal = f"source_{name}"
                section.R(terminal, terminal, name, number(resistance))
            section.V(name, terminal, 0, value)


def add_fixed_gates(deck: Deck, gates: Floats, edges: Sequence[int]) -> None:
    if edges:
        section = deck.section("Gates held at fixed voltages.")
        write(section, *(f"Vg{edge} g{edge} 0 {number(gates[edge])}" for edge in edges))
