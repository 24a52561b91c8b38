"""The instruction as circuitry: from the free copy's outputs and the targets to a clamp on the other copy."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from PySpice.Spice.Netlist import SubCircuit

from circuits.exceptions import InputError
from circuits.expressions.formula import Formula
from circuits.expressions.operations import OPERATIONS
from circuits.expressions.over_outputs import FIRST, SECOND, OutputFormula
from circuits.learning.clamps import Clamp
from circuits.learning.losses import Loss
from circuits.network.graph import Network
from netlists.decks.copies import CLAMPED, FREE, HELD, output_expressions, output_terminals
from netlists.decks.text import Deck, clipped, current, number, place, subcircuit, voltage

# S. It leaves a held node about a ten-millionth of its shift short.
_HOLDING = 1e5
_LATCH_CAPACITANCE = 1e-9
_STEEPNESS = 1e12


def _latch(settling_time: float) -> SubCircuit:
    description = (
        "Decides before each window whether an output is taught, and in which direction, and keeps that while learn "
        "is 1 V. on is then 1 V, and error follows wanted but for a change of sign."
    )
    block = subcircuit("clln_latch", "wanted learn on error", description)
    # The trickle defines the latch in an operating point with the instruction on.
    following = f"{_LATCH_CAPACITANCE / settling_time:.12g}*(1.000001-v(learn))"
    current(block, "side", 0, "side", f"{following}*({clipped('1e9*v(wanted)', -1, 1)}-v(side))")
    block.C("side", "side", 0, number(_LATCH_CAPACITANCE))
    up, down = clipped("4*v(side)-1.5", 0, 1), clipped("-4*v(side)-1.5", 0, 1)
    voltage(block, "on", f"{up}+{down}")
    voltage(block, "error", f"{up}*max(v(wanted),1e-9)+{down}*min(v(wanted),-1e-9)")
    return block


def hold_outputs(deck: Deck, network: Network, settling_time: float) -> None:
    section = deck.section(f"Each output node {FREE}k is followed by {HELD}k while track is 1 V, and held otherwise.")
    for node in network.output_nodes:
        following = f"{_LATCH_CAPACITANCE / settling_time:.12g}*(v(track)+1e-9)"
        current(section, f"{HELD}{node}", 0, f"{HELD}{node}", f"{following}*v({FREE}{node},{HELD}{node})")
        section.C(f"{HELD}{node}", f"{HELD}{node}", 0, number(_LATCH_CAPACITANCE))


def add_teacher(
    deck: Deck,
    network: Network,
    loss: Loss,
    clamp: Clamp,
    targets: Iterable[str],
    settling_time: float,
    shares: Mapping[str, str],
) -> str:
    """Clamp the outputs while the node `learn` is 1 V. Returns an expression for the window's length in exposures.

    `shares` has the share of the push for each copy that is clamped, by its prefix. If the free copy is among them, the
    floating outputs are read from the nodes with the prefix `HELD`.
    """
    floating = HELD if FREE in shares else FREE
    if clamp.exact:
        raise InputError(f"No deck has a circuit for the clamp {clamp.name}. Use another clamp, or an op deck.")
    if any(loss.cost.maxima):
        raise InputError(
            f"No deck has a circuit for the {loss.name} loss, which picks the highest of several outputs. "
            "Use a hinge on each output, or an op deck."
        )
    clamp.check_count(len(network.outputs))
    wanted = OutputFormula.trace(loss.errors, ("outputs", "targets"))
    # Without a kink, nothing switches during a window.
    latched = math.inf in (each.formula.only(0).degree(FIRST, SECOND) for each in (wanted, clamp.push, clamp.window))
    if latched:
        deck.add(_latch(settling_time))
    section = deck.section(
        "The teacher. For output k of the free copy, outk is its value, targetk its target, errork how far the loss "
        f"wants it to move, and pushk what the clamp does to it ({'A' if clamp.injects else 'V'})."
    )
    errors, pushes = _texts(network, wanted, "out", "target"), _texts(network, clamp.push, "error", "out")
    outputs = zip(output_terminals(network), output_expressions(network, floating), targets, strict=True)
    for index, (nodes, expression, target) in enumerate(outputs):
        voltage(section, f"out{index}", expression)
        section.V(f"target{index}", f"target{index}", 0, target)
        voltage(section, f"wanted{index}" if latched else f"error{index}", errors[index])
        if latched:
            place(section, f"latch{index}", "clln_latch", f"wanted{index}", "learn", f"on{index}", f"error{index}")
        gating = f"v(on{index})*" * latched
        voltage(section, f"push{index}", gating + pushes[index])
        for (node, sign), (prefix, share) in itertools.product(zip(nodes, "+-", strict=False), shares.items()):
            push = f"{sign}{share}*v(push{index})"
            holding = f"{gating}{number(_HOLDING)}*(v({floating}{node},{prefix}{node}){push}/{len(nodes)})"
            drive = f"(0{push})" if clamp.injects else holding
            current(section, f"clamp{prefix}{node}", 0, f"{prefix}{node}", f"v(learn)*{drive}")
    length = _texts(network, clamp.window, "error", "push")[0]
    # In a batch of one, a normalised window is whole unless it is shut.
    return clipped(f"{_STEEPNESS:g}*{length}", 0, 1) if clamp.normalised else length


def twin_shares(clamp: Clamp) -> dict[str, str]:
    return {CLAMPED: "0.5", FREE: "(-0.5)"} if clamp.centres else {CLAMPED: "1"}


def sample_error(network: Network, loss: Loss) -> str:
    """The present sample's score."""
    return _texts(network, loss.score, "out", "target")[0]


def _texts(network: Network, function: OutputFormula, *arguments: str) -> list[str]:
    """`function` at each output, of the nodes named by `arguments`."""
    first, second = ([f"v({name}{index})" for index in range(len(network.outputs))] for name in arguments)
    return dataclasses.replace(function, formula=_with_ramps(function.formula)).spice(first, second)


def _with_ramps(formula: Formula) -> Formula:
    """Each comparison as a steep ramp. A transient needs no jumps, and simulators share only `min` and `max`."""

    def ramp(excess: Any) -> Any:
        return np.clip(_STEEPNESS * excess, 0, 1)

    def evaluate(*inputs: Any) -> tuple[Any, ...]:
        values: list[Any] = []
        for name, *operands in formula.steps:
            known = [values[each] for each in operands] if name in OPERATIONS else operands
            match name, *known:
                case "input", position:
                    values.append(inputs[position])
                case "number", value:
                    values.append(value)
                case "less", low, high:
                    values.append(ramp(high - low))
                case "less_equal", low, high:
                    values.append(1 - ramp(low - high))
                case "where", condition, chosen, other:
                    share = condition if formula.steps[operands[0]][0].startswith("less") else ramp(abs(condition))
                    values.append(other + share * (chosen - other))
                case _:
                    values.append(OPERATIONS[name].evaluate(*known))
        return tuple(values[each] for each in formula.outputs)

    return Formula.trace(evaluate, ["x"] * formula.inputs)
