"""The learning rule as circuitry: an edge's multiplier, its CDS stage and the charging of its gate."""

import math

from circuits.devices.base import Element
from circuits.exceptions import InputError
from circuits.hardware.hold import HoldCircuit
from circuits.hardware.parts import Chip
from circuits.hardware.units import CHARGING_RESISTANCE, GATE_CAPACITANCE, VOLTS_PER_RATE
from circuits.network.graph import Network
from netlists.decks.borrowed import add_definitions
from netlists.decks.text import Deck, clipped, current, number, place, subcircuit, voltage
from netlists.decks.timing import Timing
from netlists.models.own_parts import OwnParts

_IDEAL_MULTIPLIER = {"rate": 1.0, "fgain": 1.0, "cgain": 1.0, "fshift": 0.0, "cshift": 0.0, "offset": 0.0}
_IDEAL_HOLD = {"hgain": 1.0, "pedestal": 0.0}
# Time constants in a sampling time. More would settle no further in effect, and make the transient ring.
_FULL_SETTLING = 20.0
_LARGEST_LEAK_RESISTANCE = 1e15


def multiplier_errors(network: Network, chip: Chip, edge: int) -> dict[str, float]:
    """The parameters of an edge's multiplier that are not the defaults."""
    rate, offset = network.signed_rates[edge] / network.element.learning_rate, chip.multiplier_offset[edge]
    values = (rate, *chip.gain[:, edge], *chip.input_offset[:, edge], offset * VOLTS_PER_RATE)
    return _departures(_IDEAL_MULTIPLIER, values)


def driver_settings(network: Network, edge: int, timing: Timing) -> dict[str, float]:
    """The parameters of an edge's gate driver that are not the defaults."""
    element = network.elements[network.element_places[edge]]
    if element.levels:
        raise InputError("No learning deck has a circuit for a gate with discrete levels. Use an op or a twin deck.")
    return _departures(_driver(network.element, timing), tuple(_driver(element, timing).values()))


def _driver(element: Element, timing: Timing) -> dict[str, float]:
    taper = GATE_CAPACITANCE * min(1 / timing.speed_up / timing.step, element.slew_limit or math.inf)
    return {"lowest": element.gate_range[0], "highest": element.gate_range[1], "taper": taper}


def hold_errors(chip: Chip, edge: int) -> dict[str, float]:
    return _departures(_IDEAL_HOLD, (chip.hold_gain[edge], chip.pedestal[edge] * VOLTS_PER_RATE))


def _departures(ideal: dict[str, float], values: tuple[float, ...]) -> dict[str, float]:
    return {name: value for name, value in zip(ideal, values, strict=True) if value != ideal[name]}


def define_multiplier(deck: Deck, element: Element, own: OwnParts) -> None:
    description = (
        "The difference of the squares of an edge's free and clamped drops. Each drop is read with its own gain and "
        "input offset (V), rate scales the result, and offset (V) adds to it."
    )
    block = subcircuit("clln_multiplier", "fa fb ca cb out", description, **_IDEAL_MULTIPLIER)
    free, clamped = "(fgain*v(fa,fb)+fshift)", "(cgain*v(ca,cb)+cshift)"
    if own.multiplier:
        add_definitions(deck, "Your multiplier.", own.multiplier)
        voltage(block, "free", free)
        voltage(block, "clamped", clamped)
        place(block, "core", own.name("multiplier"), "free", "clamped", "product")
        product = "v(product)"
    else:
        # Products, since ^ means exclusive or in LTspice and Xyce.
        product = f"{number(element.learning_rate * VOLTS_PER_RATE)}*({free}*{free}-{clamped}*{clamped})"
    voltage(block, "out", f"rate*{product}+offset")
    deck.add(block)


def define_cds(deck: Deck, chip: Chip, timing: Timing) -> None:
    """The subcircuit `clln_cds`, whose resistors give the chip's settling and droop at this timing."""
    description = (
        "Correlated double sampling or autozero, as the clock decides: out is the input less the held value. The "
        "switch conducts while sample is above 0.5 V. hgain is the buffer's gain. Once the switch is off, the "
        "capacitor's lower plate rises by pedestal (V), which stands for its injected charge over the capacitance."
    )
    block = subcircuit("clln_cds", "reading out sample", description, **_IDEAL_HOLD)
    capacitance = HoldCircuit.capacitance
    settling = -math.log(max(chip.hold_unsettled, math.exp(-_FULL_SETTLING)))
    switch = f"{settling * capacitance / timing.window:.12g}*max(2*v(sample)-1,0)"
    current(block, "switch", 0, "held", f"{switch}*(hgain*v(reading)-v(held))")
    block.C("hold", "held", "plate", number(capacitance))
    voltage(block, "plate", "-pedestal*min(2*v(sample),1)")
    leak = max(chip.hold_droop * capacitance / timing.period, 1 / _LARGEST_LEAK_RESISTANCE)
    block.R("leak", "held", 0, f"{1 / leak:.12g}")
    voltage(block, "out", "v(reading)-v(held)")
    deck.add(block)


def define_learner(
    deck: Deck, element: Element, gate_leakage: float, hold_chip: Chip | None, own: OwnParts, timing: Timing
) -> None:
    """The subcircuit `clln_learner`, after its parts. It has a CDS stage if `hold_chip` gives one its errors."""
    holds = hold_chip is not None
    define_multiplier(deck, element, own)
    hold = _IDEAL_HOLD if holds and not own.cds else {}
    description = (
        "All that one edge needs in order to learn. While open is 1 V, the corrected reading less trim (V) charges "
        f"the gate through {CHARGING_RESISTANCE:g} ohms. Near the lowest and highest gate (V), "
        "the current is at most taper (S) times the distance."
    )
    pins, driver = "fa fb ca cb gate open" + " sample" * holds, _driver(element, timing)
    block = subcircuit("clln_learner", pins, description, **_IDEAL_MULTIPLIER, **hold, **driver, trim=0)
    place(block, "multiplier", "clln_multiplier", "fa", "fb", "ca", "cb", "reading", **_passed_on(_IDEAL_MULTIPLIER))
    if hold_chip is not None:
        if own.cds:
            add_definitions(deck, "Your CDS stage.", own.cds)
        else:
            define_cds(deck, hold_chip, timing)
        stage = own.name("cds") if own.cds else "clln_cds"
        place(block, "cds", stage, "reading", "corrected", "sample", **_passed_on(hold))
    capacitance = GATE_CAPACITANCE / timing.speed_up
    low, high = (f"taper*({limit}-v(gate))" for limit in ("lowest", "highest"))
    charging = f"(v({'corrected' if holds else 'reading'})-trim)/{number(CHARGING_RESISTANCE)}"
    current(block, "charge", 0, "gate", f"v(open)*{clipped(charging, low, high)}")
    block.C("gate", "gate", 0, f"{capacitance:.12g}")
    if gate_leakage:
        block.R("leak", "gate", 0, f"{timing.period / (gate_leakage * timing.exposure * capacitance):.12g}")
    deck.add(block)


def _passed_on(parameters: dict[str, float]) -> dict[str, str]:
    return {name: f"{{{name}}}" for name in parameters}
