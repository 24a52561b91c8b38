"""The deck that learns by itself: one transient with both copies, the rule, the clamp and the gate capacitors."""

import numpy as np

from circuits.arrays import Floats
from circuits.checks import require_count
from circuits.hardware.parts import Chip
from circuits.learning.conditions import Condition, choose_condition
from circuits.learning.tasks import Task
from circuits.network.graph import Network
from circuits.solving.settling import SETTLING_TIMES, settling_time
from circuits.training.runs import Run, check_gates
from netlists.decks import copies, measurement, teacher
from netlists.decks.copies import CLAMPED, FREE
from netlists.decks.dialects import SolverOptions, choose_dialect
from netlists.decks.stages import choose_stages
from netlists.decks.steady_state import checked_chip
from netlists.decks.text import Deck, comment, current, instance, number, quoted, voltage, write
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
    """A transient that trains from `gates` as `train` does with `batch=1`, without noise or a wandering temperature.

    One further epoch, with the gates at rest, adds up the task's error on the node `error`. The deck prints it and
    the gates. `speed_up` divides the capacitances and all times, and so leaves each window's moves as they are.
    `task`, `exposure` (s), `epochs` and `condition` are as in `train`, and the other arguments as in `op_deck`.
    """
    condition, gates = choose_condition(condition, None, None), check_gates(network, gates)
    require_count("epochs", epochs, 1, MAX_WINDOWS // len(task.epoch))
    run = Run(task, parts=checked_chip(network, chip), gates=gates, exposure=exposure)
    run.check(network)
    chip, clamp, single = run.chip(network, 0, condition), condition.clamp, condition.correction.single_copy
    stages = choose_stages(network, gates, task, chip, condition, own)
    style = choose_dialect(dialect, options, compatibility, macro_models=bool(own.multiplier or own.cds))
    settling = SETTLING_TIMES * settling_time(network.with_engine("kernel"), gates, task.inputs, chip=chip)
    timing = Timing(exposure, speed_up, settling, looks_first=stages.chops or (single and clamp.centres))
    windows, prefixes = epochs * len(task.epoch), [FREE] if single else [FREE, CLAMPED]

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
    measurement.define_learner(deck, network.element, chip, stages, own, timing)
    copies.add_sources(deck, network, prefixes, waveforms(task.inputs))
    for twin, prefix in enumerate(prefixes):
        copies.add_copy(deck, network, prefix, chip.device_gain[twin], chip.threshold_offset[twin])
    if chip.node_capacitance:
        copies.add_node_capacitors(deck, network, prefixes, chip.node_capacitance / speed_up)
    shares = teacher.twin_shares(clamp)
    if single:
        shares = {FREE: "(v(instructed)-0.5)" if clamp.centres else "1"}
    if FREE in shares:
        teacher.hold_outputs(deck, network, timing.step / 2)
    length = teacher.add_teacher(deck, network, task.objective, clamp, waveforms(task.targets), timing.step, shares)
    _add_clocks(deck, timing, condition, windows, length)
    if chip.temperature_ramp:
        end = windows * timing.period, windows * chip.window_period * chip.temperature_ramp
        room = deck.section("The rise of the room's temperature, at 1 V for each kelvin.")
        room.V("kelvins", "kelvins", 0, f"pwl(0 0 {end[0]:.12g} {end[1]:.12g})")

    section, lines = deck.section("The learning edges, each with its own errors."), []
    plastic, controls = np.flatnonzero(network.plastic).tolist(), measurement.learner_pins(chip, stages)
    for edge in plastic:
        errors = measurement.multiplier_errors(network, chip, edge) | measurement.drift_errors(chip, stages.hold, edge)
        errors |= measurement.hold_errors(stages.hold, edge) if stages.hold and not own.cds else {}
        errors |= measurement.driver_settings(network, chip, edge, timing)
        errors |= {name: values[edge] for name, values in stages.trims.items()}
        ends = copies.twin_ends(network, edge, (FREE, prefixes[-1]))
        lines.append(instance(f"learner{edge}", "clln_learner", *ends, f"g{edge}", *controls, **errors))
    write(section, *lines)
    copies.add_fixed_gates(deck, gates, np.flatnonzero(network.present & ~network.plastic).tolist())
    _add_score(deck, teacher.sample_error(network, task.objective), len(task.epoch) * timing.window)
    starts = [f".ic v(g{edge})={number(gates[edge])}" for edge in plastic]
    deck.add(comment("Initial gates.") + "\n".join([*starts, ".ic v(error)=0"]))

    stop = (windows + len(task.epoch)) * timing.period
    readings = {f"g{edge}": windows * timing.period for edge in plastic} | {"error": stop - timing.step / 4}
    outputs = [f"{name}{index}" for index in range(len(network.outputs)) for name in ("out", "target")]
    deck.add(style.transient(timing.step, stop, [*readings, *outputs], readings))
    return str(deck)


def _add_clocks(deck: Deck, timing: Timing, condition: Condition, windows: int, length: str) -> None:
    clocks = deck.section("Clocks: sample is high for a neutral reading, learn for the instruction, open for a move.")
    correction, centres = condition.correction, condition.clamp.centres
    if correction.every:
        clocks.V("sample", "sample", 0, timing.sample_clock(correction.every))
    if correction.single_copy or centres:
        clocks.V("track", "track", 0, timing.track_clock())
    if timing.looks_first:
        clocks.V("early", "early", 0, timing.early_clock())
    clocks.V("late", "late", 0, timing.late_clock())
    clocks.V("window", "window", 0, timing.window_clock())
    clocks.V("training", "training", 0, timing.falling_step(windows))
    if correction.chopped:
        clocks.V("odd", "odd", 0, timing.odd_clock())
        voltage(clocks, "sign", "1-2*v(odd)")
    voltage(clocks, "instructed", "v(odd)*v(early)+(1-v(odd))*v(late)" if correction.chopped else "v(late)")
    # On a single copy, a centred clamp pushes the other way in the phase that is not instructed.
    clamped = "(v(early)+v(late))" if correction.single_copy and centres else "v(instructed)"
    voltage(clocks, "learn", f"v(training)*{clamped}")
    # A weaker charging current stands for a shorter window.
    voltage(clocks, "open", f"v(training)*v(window)*{number(timing.duty)}*{length}")


def _add_score(deck: Deck, sample_error: str, duration: float) -> None:
    score = deck.section("The score: the mean error over the last epoch, as a voltage.")
    current(
        score, "score", 0, "error", f"{_SCORE_CAPACITANCE / duration:.12g}*v(window)*(1-v(training))*{sample_error}"
    )
    score.C("score", "error", 0, number(_SCORE_CAPACITANCE))
