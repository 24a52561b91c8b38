"""The instruction as circuitry: from the free copy's outputs and the targets to a clamp on the other copy."""

from collections.abc import Iterable

from PySpice.Spice.Netlist import SubCircuit

from circuits.exceptions import InputError
from circuits.learning.clamps import Clamp
from circuits.network.graph import Network
from netlists.decks.copies import CLAMPED, FREE, output_expressions, output_terminals
from netlists.decks.text import Deck, clipped, current, number, place, subcircuit, voltage

# S. It leaves a held node about a ten-millionth of its shift short.
_HOLDING = 1e5
_LATCH_CAPACITANCE = 1e-9


def _teacher(loss: str, clamp: Clamp, settling_time: float) -> SubCircuit:
    description = (
        "The instruction for one output. taught is 1 V while the output is to be pushed, push is how far "
        f"({'A' if clamp.kind == 'current' else 'V'}), and miss is the size of the error."
    )
    if loss == "hinge":
        description += " Whether the hinge is met is decided before each window, and latched while learn is 1 V."
    block = subcircuit("clln_teacher", "actual target learn taught push miss", description)
    error = "v(target,actual)"
    if loss == "hinge":
        direction = clipped("1e9*v(target)", -1, 1)
        voltage(block, "miss", f"max({direction}*{error},0)")
        # The trickle defines the latch in an operating point with the instruction on.
        following = f"{_LATCH_CAPACITANCE / settling_time:.12g}*(1.000001-v(learn))"
        current(block, "latch", 0, "latch", f"{following}*(min(1e9*v(miss),1)-v(latch))")
        block.C("latch", "latch", 0, number(_LATCH_CAPACITANCE))
        voltage(block, "taught", f"v(learn)*{clipped('4*v(latch)-1.5', 0, 1)}")
    else:
        direction = clipped(f"1e5*{error}", -1, 1)
        voltage(block, "miss", f"abs({error})")
        voltage(block, "taught", "v(learn)")
    pushes = {"overclamp": f"({direction}*{number(clamp.full_scale)}-v(actual))", "fixed_step": direction}
    voltage(block, "push", f"{number(clamp.strength)}*{pushes.get(clamp.kind, error)}")
    return block


def add_teacher(
    deck: Deck, network: Network, loss: str, clamp: Clamp, targets: Iterable[str], settling_time: float
) -> str:
    """Clamp the outputs while the node `learn` is 1 V. Returns an expression for how far the window is open."""
    if loss == "multiclass":
        raise InputError("No deck has a circuit for the multiclass loss. Use a hinge on each output, or an op deck.")
    if clamp.kind in ("centred", "gradient"):
        raise InputError(f"No deck has a circuit for the {clamp.kind} clamp. Use another clamp, or an op deck.")
    deck.add(_teacher(loss, clamp, settling_time))
    section = deck.section("The teacher. Nodes outk and targetk are output k of the free copy and its target.")
    outputs = zip(output_terminals(network), output_expressions(network), targets, strict=True)
    for index, (nodes, expression, target) in enumerate(outputs):
        voltage(section, f"out{index}", expression)
        section.V(f"target{index}", f"target{index}", 0, target)
        signals = (f"{name}{index}" for name in ("taught", "push", "miss"))
        place(section, f"teacher{index}", "clln_teacher", f"out{index}", f"target{index}", "learn", *signals)
        for node, sign in zip(nodes, "+-", strict=False):
            if clamp.kind == "current":
                drive = f"(0{sign}v(push{index}))"
            else:
                drive = f"{number(_HOLDING)}*(v({FREE}{node},{CLAMPED}{node}){sign}v(push{index})/{len(nodes)})"
            current(section, f"clamp{node}", 0, f"{CLAMPED}{node}", f"v(taught{index})*{drive}")
    if clamp.kind != "overclamp":
        return "v(learn)"
    indices = range(len(network.outputs))
    misses = "+".join(f"v(miss{index})" for index in indices)
    shifts = "+".join(f"v(taught{index})*abs(v(push{index}))" for index in indices)
    # A weaker charging current stands for the shorter window.
    return f"v(learn)*v(learn)*({misses})/max({shifts},1e-9)"


def sample_error(network: Network, loss: str) -> str:
    """The present sample's error, as `Task` defines it."""
    if loss == "hinge":
        term = "(1-" + clipped("1e12*v(out{0})*v(target{0})", 0, 1) + ")"
    else:
        term = "v(out{0},target{0})*v(out{0},target{0})"
    return f"({'+'.join(map(term.format, range(len(network.outputs))))})/{len(network.outputs)}"
