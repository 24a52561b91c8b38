"""The report's sections and tables."""

import dataclasses

import pandas as pd
from matplotlib.ticker import EngFormatter

from analysis import Section, Table
from protocols.hardware_ladder import figures, search
from protocols.hardware_ladder.cases import Case, Track
from protocols.hardware_ladder.ladder import GOOD_YIELD, Ladder
from protocols.hardware_ladder.settings import CIRCUITS
from protocols.hardware_ladder.summary import COSTS, OUTCOMES
from protocols.ring.condition_styles import condition_label, condition_phrase
from protocols.ring.endpoints import ENDPOINTS
from protocols.ring.method import INTERVALS, TO_A_DECK, chips, describe_parts
from protocols.ring.runs import TASKS


def _with_unit(value: float, unit: str) -> str:
    return "–" if pd.isna(value) else str(EngFormatter(unit)(float(f"{value:.2g}")))


def _design_cells(ladder: Ladder, case: Case) -> dict[str, str]:
    design = ladder.choices[case].design
    return {
        "Gain": f"{design.front_end_gain:g}",
        "Nudge": "±" * design.centred + f"{design.nudge:g}",
        "Exposure": _with_unit(design.exposure, "s"),
    }


def _cheapest(ladder: Ladder, track: Track) -> Table:
    def row(side: int) -> dict[str, str]:
        if not (good := ladder.good_circuits(track, side)):
            return {"Circuit": "None"}
        time, energy = (ladder.cost(good[0], name).estimate for name in ("training_time", "training_energy"))
        return {
            "Circuit": condition_label(good[0].condition),
            "Yield": f"{ladder.mean(good[0]).estimate:.0%}",
            **_design_cells(ladder, good[0]),
            "Time": _with_unit(time, "s"),
            "Energy": _with_unit(energy, "J"),
        }

    frame = pd.DataFrame({"Edges": f"{2 * side**2:,}"} | row(side) for side in ladder.sides)
    caption = f"{track.title}: the cheapest circuit that yields {GOOD_YIELD:.0%} (± is centred)"
    return Table(caption, frame, terminal=track == ladder.main_track)


def _designer_section(ladder: Ladder) -> Section:
    words = (
        "Yield is the share of runs that end at zero training error. Gain is that of the amplifiers before each "
        "multiplier, nudge is the clamp's shift over the error, and exposure is how long a gate charges in a window. "
        "Time and energy are those of a whole training, and the cheapest circuit takes the least energy. It is picked "
        "on the judged chips, so a yield near the bar may not hold on others. All of this is from our solver."
    )
    circuits = (
        "A calibration subtracts stored readings that were taken with the instruction off. SDIL takes a fresh one in "
        "every window, and correlated double sampling (CDS) does so through a real sample-and-hold. Autozero samples "
        "less often, chopping swaps the two readings in turn, and a single copy reads one network twice."
    )
    tables = [_cheapest(ladder, track) for track in ladder.tracks]
    return Section("What to build", [words, *tables, circuits, figures.yield_figure(ladder)])


def _drift_sections(ladder: Ladder) -> list[Section]:
    def table(track: Track) -> Table:
        rows: dict[str, dict[str, str]] = {}
        for (subtraction, calibration), drift in ladder.crossovers(track).items():
            cell = "not resolved" if drift is None else f"{drift:g}×" if drift else "even without drift"
            rows.setdefault(subtraction, {"Subtraction": condition_label(subtraction)})[
                condition_label(calibration)
            ] = cell
        caption = f"{track.title}: the least drift from which on a subtraction ends with less error than a calibration"
        return Table(caption, pd.DataFrame(rows.values()))

    words = (
        "Every temperature coefficient and the 1/f noise are multiplied, on the same chips and in the same rooms. Each "
        "circuit keeps the design that was chosen for the parts' own drift. A difference counts when its paired "
        "interval lies above zero."
    )
    tables = [table(track) for track in ladder.swept if ladder.crossovers(track)]
    return (
        [Section("Subtracting or calibrating", [words, figures.drift_figure(ladder), *tables])] if ladder.swept else []
    )


def _cost_sections(ladder: Ladder) -> list[Section]:
    cases = [Case(ladder.main_track, name, ladder.sides[-1]) for name in ladder.settings.conditions if name in CIRCUITS]
    rows = (
        {"Circuit": condition_label(case.condition)}
        | {label: _with_unit(ladder.cost(case, name).estimate, unit) for name, (label, unit) in COSTS.items()}
        | {
            ENDPOINTS[name].label: f"{ladder.outcomes[case, 1].runs[name][0]:,}"
            for name in ("neutral_observations", "stored_scalars")
        }
        for case in cases
    )
    powers = ", ".join(
        f"{name} {_with_unit(watts, 'W')}" for name, watts in dataclasses.asdict(ladder.settings.powers).items()
    )
    words = (
        "Each phase waits for five of the network's slowest settling times, and a neutral reading takes 100 µs more. "
        f"The learning circuitry is on in every phase and off in between. Its stages draw what we chose: {powers}."
    )
    table = Table(f"{ladder.main_track.title}, side {ladder.sides[-1]}: means over runs", pd.DataFrame(rows))
    return [Section("Costs", [words, figures.cost_figure(ladder), table])] if cases else []


def _method(ladder: Ladder) -> Section:
    settings = ladder.settings
    budgets = ", ".join(f"{search.ROUND * search.rounds(side)} on side {side}" for side in ladder.sides)
    best = condition_phrase(ladder.named) if ladder.named else "none"
    return Section(
        "Method",
        [
            f"Periodic grids of {settings.element_words} edges learn {len(TASKS)} ring tasks for {settings.epochs} "
            f"epochs, on {chips(settings.draws)} for each task and side, and gates move every "
            f"{settings.batch} windows. All conditions share tasks, chips, initial gates and the room's temperature.",
            f"A design is a gain from 1 to {search.GAINS[-1]:g}, a nudge from 1 to {search.NUDGES[-1]:g}, a standard "
            "or centred clamp, and an exposure, in steps of a factor of two. Every condition tries as many "
            f"designs, each on {len(search.FIRST_TASKS)} tasks: {budgets}. It starts from its choice on the side "
            "below and moves toward the least mean final error. "
            f"Its best {search.FINALISTS} get {len(search.FURTHER_TASKS)} more "
            "tasks. Ties go to the least error in the second half of training, then to the fastest. These runs "
            "have chips and initial gates of their own, and design_trials.csv lists them. The best subtraction on "
            f"them, named before any chip was judged, is {best}.",
            "Calibrations are stored and subtracted without error. Amplifiers settle at once, gates stand still within "
            "a batch, a hold droops for each window and not for each second, and the clamp's own amplifiers are ideal.",
            *describe_parts({grade: settings.grade(grade) for grade in settings.parts}, fitted=False),
            INTERVALS,
            TO_A_DECK,
        ],
    )


def _all_cases(ladder: Ladder, track: Track) -> Table:
    cases = (Case(track, name, side) for side in ladder.sides for name in ladder.tracks[track])
    rows = (
        {"Side": case.side, "Condition": condition_label(case.condition), **_design_cells(ladder, case)}
        | {
            ENDPOINTS[name].title: ENDPOINTS[name].cell(ladder.mean(case, name), ladder.outcomes[case, 1])
            for name in OUTCOMES
        }
        for case in cases
    )
    return Table(f"{track.title}: designs, and means with their 95% intervals", pd.DataFrame(rows))


def sections(ladder: Ladder) -> list[Section]:
    return [
        _designer_section(ladder),
        *_drift_sections(ladder),
        *_cost_sections(ladder),
        Section("Learning", [figures.curve_figure(ladder)]),
        _method(ladder),
        Section("Every design", [_all_cases(ladder, track) for track in ladder.tracks]),
    ]
