"""Choose the exposures, run every arm, and judge the ladder."""

import dataclasses
from collections.abc import Mapping
from itertools import product

from analysis import Findings
from analysis.files import csv_bytes
from protocols.ring.exposure import Control, choose_exposures, control_arms, control_name, exposure_sections
from protocols.ring.runs import Arm, check_size, run_arms
from protocols.runner import Runner
from protocols.sdil_ladder import gates, report, summary
from protocols.sdil_ladder.initial_gates import find_initial_gates
from protocols.sdil_ladder.ladder import Ladder
from protocols.sdil_ladder.scaling import fit_scaling
from protocols.sdil_ladder.settings import Settings

_FASTEST_RUNS = "fastest_exposure_runs.csv"


def _arms(settings: Settings, controls: Mapping[Control, Arm]) -> dict[tuple[str, str, int], Arm]:
    arms = {}
    for side, parts, condition in product(sorted(settings.sides), settings.parts, settings.conditions):
        key = Control(control_name(condition), side)
        control = controls[key]
        if condition != "clean":
            arms[parts, condition, side] = dataclasses.replace(
                control,
                name=f"side{side}-{parts}-{condition}-exposure{control.exposure:g}",
                condition=condition,
                parts=settings.parts_named(parts),
                draws=settings.draws,
                columns={"side": side, "parts": parts},
            )
        if condition == "clean" or key.name != "clean":
            arms[parts, key.name, side] = control
    return arms


def _climb(settings: Settings, runner: Runner, label: str, controls: Mapping[Control, Arm]) -> Ladder:
    arms = _arms(settings, controls)
    distinct = list({arm.name: arm for arm in arms.values()}.values())
    outcomes = {outcome.arm.name: outcome for outcome in run_arms(runner, label, distinct)}
    return Ladder(settings, {key: outcomes[arm.name] for key, arm in arms.items()})


def run(settings: Settings, runner: Runner) -> Findings:
    initial = find_initial_gates(settings)
    if settings.recordings:
        runner.folder.pin("initial_gates", initial.patterns)
    controls: dict[Control, Arm] = {}
    for side in sorted(settings.sides):
        controls |= control_arms(settings, side, patterns=initial.patterns, columns={"side": side, "parts": "ideal"})
    runner.folder.expect(_FASTEST_RUNS)
    check_size(list(_arms(settings, controls).values()), settings.workers)
    controls, choices = choose_exposures(settings, runner, controls)
    ladder = _climb(settings, runner, "Training every condition", controls)
    scaling, rival = fit_scaling(ladder), None

    if choices and any(reference == "raw" for _, reference, _ in scaling.comparisons):
        primary = dataclasses.replace(settings, conditions=("raw", "sdil"))
        fastest = {control: choice.fastest.arm for control, choice in choices.items()}
        rival = fit_scaling(_climb(primary, runner, "Repeating at the fastest exposures", fastest))
        runner.folder.write(_FASTEST_RUNS, csv_bytes(rival.ladder.runs()))

    trials = {
        side: dict(zip(choice.candidates, choice.mean_errors, strict=True))
        for (name, side), choice in choices.items()
        if name == "clean"
    }
    return Findings(
        title="The SDIL ladder: learning under component error as networks grow",
        tier="kernel",
        runs=ladder.runs(),
        results=summary.results(scaling, rival)
        | {"clean_error_by_exposure": trials, "released_initial_gates": initial.sources},
        question="Does SDIL keep a network with faulty parts learning as it grows?",
        answer=summary.answer(scaling, rival),
        headlines=[*summary.warnings(ladder), *[initial.description] * bool(settings.recordings)],
        gates=gates.judge(scaling, rival),
        claims=gates.CLAIMS,
        sections=report.sections(scaling, rival, initial.description, exposure_sections(choices)),
    )
