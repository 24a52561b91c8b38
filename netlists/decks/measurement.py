"""The learning rule as circuitry: an edge's multiplier, its CDS stage and the charging of its gate."""

import math

from circuits.devices.base import Element
from circuits.exceptions import InputError
from circuits.hardware.hold import HoldCircuit
from circuits.hardware.parts import Chip
from circuits.hardware.units import CHARGING_RESISTANCE, GATE_CAPACITANCE, VOLTS_PER_RATE
from circuits.network.graph import Network
from netlists.decks.borrowed import add_definitions
from netlists.decks.stages import Stages
from netlists.decks.text import Deck, clipped, current, number, place, subcircuit, voltage
from netlists.decks.timing import Timing
from netlists.models.own_parts import OwnParts

_IDEAL_MULTIPLIER = {"rate": 1.0, "fgain": 1.0, "cgain": 1.0, "fshift": 0.0, "cshift": 0.0, "offset": 0.0}
_IDEAL_HOLD = {"hgain": 1.0, "pedestal": 0.0}
# V/K, for the offsets fshift, cshift, offset, pedestal and doffset.
_NO_DRIFT = {"fdrift": 0.0, "cdrift": 0.0, "mdrift": 0.0, "pdrift": 0.0, "ddrift": 0.0}
# Time constants in a sampling time. More would settle no further in effect, and make the transient ring.
_FULL_SETTLING = 20.0
_LARGEST_LEAK_RESISTANCE = 1e15


def multiplier_errors(network: Network, chip: Chip, edge: int) -> dict[str, float]:
    """The parameters of an edge's multiplier that are not the defaults."""
    rate, offset = network.signed_rates[edge] / network.element.learning_rate, chip.multiplier_offset[edge]
    gains, shifts = (chip.amplifier_gains * each[:, edge] for each in (chip.gain, chip.input_offset))
    return _departures(_IDEAL_MULTIPLIER, (rate, *gains, *shifts, offset * VOLTS_PER_RATE))


def drift_errors(chip: Chip, hold: Chip | None, edge: int) -> dict[str, float]:
    """An edge's temperature coefficients, if the temperature changes."""
    rates = (chip.multiplier_drift[edge], hold.pedestal_drift[edge] if hold else 0.0, chip.driver_drift[edge])
    values = (*chip.amplifier_gains * chip.input_drift[:, edge], *(rate * VOLTS_PER_RATE for rate in rates))
    return _departures(_NO_DRIFT, values) if chip.temperature_ramp else {}


def driver_settings(network: Network, chip: Chip, edge: int, timing: Timing) -> dict[str, float]:
    """The parameters of an edge's gate driver that are not the defaults."""
    element = network.elements[network.element_places[edge]]
    if element.levels:
        raise InputError("No learning deck has a circuit for a gate with discrete levels. Use an op or a twin deck.")
    settings = _driver(element, timing) | {"doffset": chip.driver_offset[edge] * VOLTS_PER_RATE}
    return _departures(_driver(network.element, timing), tuple(settings.values()))


def _driver(element: Element, timing: Timing) -> dict[str, float]:
    taper = GATE_CAPACITANCE * min(1 / timing.speed_up / timing.step / timing.duty, element.slew_limit or math.inf)
    return {"lowest": element.gate_range[0], "highest": element.gate_range[1], "taper": taper, "doffset": 0.0}


def hold_errors(chip: Chip, edge: int) -> dict[str, float]:
    return _departures(_IDEAL_HOLD, (chip.hold_gain[edge], chip.pedestal[edge] * VOLTS_PER_RATE))


def _departures(ideal: dict[str, float], values: tuple[float, ...]) -> dict[str, float]:
    return {name: value for name, value in zip(ideal, values, strict=True) if value != ideal[name]}


def _offset(name: str, drift: str, warms: bool) -> str:
    return f"({name}+{drift}*v(kelvins))" if warms else name


def _within_rails(expression: str, chip: Chip) -> str:
    return clipped(expression, number(-chip.rails), number(chip.rails)) if chip.rails else expression


def _amplified(chip: Chip, warms: bool) -> list[str]:
    """The outputs of the free and the clamped amplifier."""
    offsets = {side: _offset(f"{side}shift", f"{side}drift", warms) for side in "fc"}
    return [_within_rails(f"({side}gain*v({side}a,{side}b)+{offsets[side]})", chip) for side in "fc"]


def _drifts(warms: bool, *names: str) -> dict[str, float]:
    return dict.fromkeys(names * warms, 0.0)


def define_multiplier(deck: Deck, element: Element, chip: Chip, own: OwnParts, warms: bool = False) -> None:
    """The subcircuit `clln_multiplier`. If the room `warms`, its last pin takes the change of temperature."""
    description = (
        "The difference of the squares of an edge's free and clamped drops. Each drop is read with its own gain and "
        "then its shift (V), rate scales the result, and offset (V) adds to it."
    )
    pins, drifts = "fa fb ca cb out" + " kelvins" * warms, _drifts(warms, "fdrift", "cdrift", "mdrift")
    block = subcircuit("clln_multiplier", pins, description, **_IDEAL_MULTIPLIER, **drifts)
    free, clamped = _amplified(chip, warms)
    if own.multiplier:
        add_definitions(deck, "Your multiplier.", own.multiplier)
        voltage(block, "free", free)
        voltage(block, "clamped", clamped)
        place(block, "core", own.name("multiplier"), "free", "clamped", "product")
        product = "v(product)"
    else:
        # Products, since ^ means exclusive or in LTspice and Xyce.
        product = f"{number(element.learning_rate * VOLTS_PER_RATE)}*({free}*{free}-{clamped}*{clamped})"
    voltage(block, "out", _within_rails(f"rate*{product}+{_offset('offset', 'mdrift', warms)}", chip))
    deck.add(block)


def define_cds(deck: Deck, chip: Chip, timing: Timing, warms: bool = False) -> None:
    """The subcircuit `clln_cds`, whose resistors give the chip's settling and droop at this timing."""
    description = (
        "Correlated double sampling or autozero, as the clock decides: out is the input less the held value. The "
        "switch conducts while sample is above 0.5 V. hgain is the buffer's gain. Once the switch is off, the "
        "capacitor's lower plate rises by pedestal (V), which stands for its injected charge over the capacitance, "
        "and for the buffer's offset."
    )
    block = subcircuit(
        "clln_cds", "reading out sample" + " kelvins" * warms, description, **_IDEAL_HOLD, **_drifts(warms, "pdrift")
    )
    capacitance = HoldCircuit.capacitance
    settling = -math.log(max(chip.hold_unsettled, math.exp(-_FULL_SETTLING)))
    switch = f"{settling * capacitance / timing.window:.12g}*max(2*v(sample)-1,0)"
    current(block, "switch", 0, "held", f"{switch}*(hgain*v(reading)-v(held))")
    block.C("hold", "held", "plate", number(capacitance))
    voltage(block, "plate", f"-{_offset('pedestal', 'pdrift', warms)}*min(2*v(sample),1)")
    leak = max(chip.hold_droop * capacitance / timing.period, 1 / _LARGEST_LEAK_RESISTANCE)
    block.R("leak", "held", 0, f"{1 / leak:.12g}")
    voltage(block, "out", "v(reading)-v(held)")
    deck.add(block)


def learner_pins(chip: Chip, stages: Stages) -> list[str]:
    """Those that follow the edge's nodes and its gate."""
    wanted = {"open": True, "sample": stages.hold, "sign": stages.chops, "kelvins": chip.temperature_ramp}
    wanted["training"] = chip.gate_leakage
    return [pin for pin, is_wanted in wanted.items() if is_wanted]


def define_learner(deck: Deck, element: Element, chip: Chip, stages: Stages, own: OwnParts, timing: Timing) -> None:
    """The subcircuit `clln_learner`, after its parts."""
    warms, driver = bool(chip.temperature_ramp), _driver(element, timing)
    define_multiplier(deck, element, chip, own, warms)
    hold = _IDEAL_HOLD if stages.hold and not own.cds else {}
    description = (
        "All that one edge needs in order to learn. While open is 1 V, the corrected reading and the driver's offset "
        f"doffset (V) charge the gate through {CHARGING_RESISTANCE:g} ohms. Near the lowest and highest gate (V), "
        "the current is at most taper (S) times the distance."
        + " A calibration subtracts trim (V) from the reading." * ("trim" in stages.trims)
        + " It is a quadratic in the mean of the amplified drops, less centre (V)." * ("bend" in stages.trims)
        + " Each drift (V/K) moves an offset with the node kelvins." * warms
        + " The gate leaks while training is 1 V, and so rests while it is scored." * bool(chip.gate_leakage)
    )
    pins, heat = " ".join(["fa fb ca cb gate", *learner_pins(chip, stages)]), ["kelvins"] * warms
    defaults = _IDEAL_MULTIPLIER | hold | driver | _drifts(warms, *_NO_DRIFT) | dict.fromkeys(stages.trims, 0.0)
    block = subcircuit("clln_learner", pins, description, **defaults)
    errors = _passed_on(_IDEAL_MULTIPLIER | _drifts(warms, "fdrift", "cdrift", "mdrift"))
    place(block, "multiplier", "clln_multiplier", "fa", "fb", "ca", "cb", "reading", *heat, **errors)
    node = "reading"
    if stages.trims:
        x = f"(({'+'.join(_amplified(chip, warms))})/2-centre)"
        voltage(block, node := "trimmed", "v(reading)-trim" + f"-{x}*(slope+bend*{x})" * ("bend" in stages.trims))
    if stages.hold and own.cds:
        add_definitions(deck, "Your CDS stage.", own.cds)
        place(block, "cds", own.name("cds"), node, node := "corrected", "sample")
    elif stages.hold:
        define_cds(deck, stages.hold, timing, warms)
        errors = _passed_on(hold | _drifts(warms, "pdrift"))
        place(block, "cds", "clln_cds", node, node := "corrected", "sample", *heat, **errors)
    capacitance = GATE_CAPACITANCE / timing.speed_up
    low, high = (f"taper*({limit}-v(gate))" for limit in ("lowest", "highest"))
    driven = f"{'v(sign)*' * stages.chops}v({node})+{_offset('doffset', 'ddrift', warms)}"
    current(block, "charge", 0, "gate", f"v(open)*{clipped(f'({driven})/{number(CHARGING_RESISTANCE)}', low, high)}")
    block.C("gate", "gate", 0, f"{capacitance:.12g}")
    if leaked := chip.gate_leakage * (chip.window_period or timing.exposure):
        current(block, "leak", "gate", 0, f"v(training)*v(gate)*{leaked * capacitance / timing.period:.12g}")
    deck.add(block)


def _passed_on(parameters: dict[str, float]) -> dict[str, str]:
    return {name: f"{{{name}}}" for name in parameters}
