"""The deck that learns by itself: one transient with both copies, the rule, the clamp and the gate capacitors."""

import numpy as np

from circuits.arrays import Floats
from circuits.checks import require_count
from circuits.exceptions import InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip
from circuits.hardware.units import VOLTS_PER_RATE
from circuits.learning.conditions import Condition, choose_condition
from circuits.learning.corrections import CONSTANT_CALIBRATION, NO_CORRECTION, SDIL, Correction
from circuits.learning.tasks import Task
from circuits.network.graph import Network
from circuits.training.runs import Run, check_gates
from circuits.training.train import train
from netlists.decks import copies, measurement, teacher
from netlists.decks.copies import CLAMPED, FREE
from netlists.decks.dialects import SolverOptions, choose_dialect
from netlists.decks.steady_state import checked_chip
from netlists.decks.text import Deck, comment, current, number, place, quoted, voltage
from netlists.decks.timing import Timing
from netlists.models.own_parts import OUR_PARTS, OwnParts

MAX_WINDOWS = 1_000_000
_SCORE_CAPACITANCE = 1e-6


def learning_deck(
    network: Network,
    gates: Floats | float,
    task: Task,
    *,
    exposure: float,
    epochs: int,
    condition: Condition | str = "cds",
    chip: Chip | None = None,
    speed_up: float = 100,
    own: OwnParts = OUR_PARTS,
    dialect: str = "ngspice",
    options: SolverOptions | None = None,
    compatibility: str | None = None,
    title: str = "",
) -> str:
    """A transient that trains from `gates` as `train` does with `batch=1`, without noise.

    One further epoch, with the gates at rest, adds up the task's error on the node `error`. The deck prints it and
    the gates. `speed_up` divides the gate capacitance and all times, and so leaves each window's moves as they are.
    `task`, `exposure` (s), `epochs` and `condition` are as in `train`, and the other arguments as in `op_deck`.
    """
    condition, gates = choose_condition(condition, None, None), check_gates(network, gates)
    chip = checked_chip(network, None if condition.errors == "none" else chip)
    Run(task, gates=gates, exposure=exposure).check(network)
    require_count("epochs", epochs, 1, MAX_WINDOWS // len(task.epoch))
    _check_rule(condition, own)
    style = choose_dialect(dialect, options, compatibility, macro_models=bool(own.multiplier or own.cds))
    timing, correction = Timing(exposure, speed_up), condition.correction
    windows, holds = epochs * len(task.epoch), correction.every > 0
    hold_chip = chip if correction.hold == "real" else IDEAL_PARTS.draw(network.edge_count)

    def waveforms(values: Floats) -> list[str]:
        return [style.waveform(*timing.staircase(column)) for column in values[task.epoch].T]

    deck = style.new_deck("learning", title)
    copies.describe_nodes(deck, network)
    deck.add(
        comment(
            f"Task {quoted(task.name)}, condition {quoted(condition.name)}.\n"
            f"{epochs} epochs of {len(task.epoch)} windows, then one that only scores. A window of {exposure:g} s "
            f"is sped up {speed_up:g} times, and one comes every {timing.period:g} s. Noise is left out."
        )
    )
    copies.define_edges(deck, network, own, bool(np.any(chip.threshold_offset)))
    measurement.define_learner(deck, network.element, chip.gate_leakage, hold_chip if holds else None, own, timing)
    copies.add_sources(deck, network, [FREE, CLAMPED], waveforms(task.inputs))
    copies.add_twins(deck, network, chip)
    opening = teacher.add_teacher(deck, network, task.objective, condition.clamp, waveforms(task.targets), timing.step)
    _add_clocks(deck, timing, correction.every, windows, opening)

    trims = _trims(network, gates, task, exposure, chip, condition)
    section = deck.section("The learning edges, each with its own errors.")
    plastic = np.flatnonzero(network.plastic).tolist()
    for edge in plastic:
        errors = measurement.multiplier_errors(network, chip, edge) | ({"trim": trims[edge]} if trims[edge] else {})
        errors |= {} if own.cds else measurement.hold_errors(hold_chip, edge)
        errors |= measurement.driver_settings(network, edge, timing)
        pins = [*copies.twin_ends(network, edge), f"g{edge}", "open", *["sample"] * holds]
        place(section, f"learner{edge}", "clln_learner", *pins, **errors)
    copies.add_fixed_gates(deck, gates, np.flatnonzero(network.present & ~network.plastic).tolist())
    _add_score(deck, teacher.sample_error(network, task.objective), len(task.epoch) * timing.window)
    starts = [f".ic v(g{edge})={number(gates[edge])}" for edge in plastic]
    deck.add(comment("Initial gates.") + "\n".join([*starts, ".ic v(error)=0"]))

    stop = (windows + len(task.epoch)) * timing.period
    readings = {f"g{edge}": windows * timing.period for edge in plastic} | {"error": stop - timing.step / 4}
    outputs = [f"{name}{index}" for index in range(len(network.outputs)) for name in ("out", "target")]
    deck.add(style.transient(timing.step, stop, [*readings, *outputs], readings))
    return str(deck)


def _check_rule(condition: Condition, own: OwnParts) -> None:
    correction = condition.correction
    if condition.errors == "random_sign":
        raise InputError(f"{condition.name} is a statistical control, with no circuit. Choose another condition.")
    if condition.clamp.normalised:
        raise InputError(
            "No deck has a circuit for normalised windows, which need a whole batch. Use Clamp.overclamp()."
        )
    samples = correction.every == 1 or (correction.every > 1 and correction.hold is not None)
    subtracts = samples and correction == Correction(SDIL.rule, every=correction.every, hold=correction.hold)
    if not (subtracts or correction in (NO_CORRECTION, CONSTANT_CALIBRATION)):
        raise InputError(
            f"No deck has a circuit for this correction ({correction.rule.__name__}). Use cds with your own stage."
        )
    if correction.calibrate and (own.transistor or own.multiplier):
        raise InputError("constant_calibration takes its trims from our own parts. Use autozero, or leave yours out.")


def _trims(network: Network, gates: Floats, task: Task, exposure: float, chip: Chip, condition: Condition) -> Floats:
    """V: what a calibration before training subtracts from each edge's reading."""
    if not condition.correction.calibrate:
        return np.zeros(network.edge_count)
    training = train(network, task, epochs=1, exposure=exposure, gates=gates, parts=chip, condition=condition)
    if training.status[0] != "ok":
        raise InputError("The calibration found no steady state at these gates. Start from higher ones.")
    return training.state.memory[0, 0] * VOLTS_PER_RATE


def _add_clocks(deck: Deck, timing: Timing, every: int, windows: int, opening: str) -> None:
    clocks = deck.section("Clocks: sample is high for a neutral reading, learn for the instruction, open for a move.")
    if every:
        clocks.V("sample", "sample", 0, timing.sample_clock(every))
    clocks.V("window", "window", 0, timing.learn_clock())
    clocks.V("training", "training", 0, timing.falling_step(windows))
    voltage(clocks, "learn", "v(window)*v(training)")
    voltage(clocks, "open", opening)


def _add_score(deck: Deck, sample_error: str, duration: float) -> None:
    score = deck.section("The score: the mean error over the last epoch, as a voltage.")
    current(score, "score", 0, "error", f"{_SCORE_CAPACITANCE / duration:.12g}*v(window,learn)*{sample_error}")
    score.C("score", "error", 0, number(_SCORE_CAPACITANCE))
