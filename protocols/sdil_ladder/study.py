"""Choose the exposures, run every arm, and judge the ladder."""

import dataclasses
from collections.abc import Mapping

from analysis import Findings
from protocols.ring.exposure import CANDIDATES, clean_arm, select_exposures, selection_section
from protocols.ring.runs import Arm, check_size, run_arms
from protocols.runner import Runner
from protocols.sdil_ladder import gates, report
from protocols.sdil_ladder.initial_gates import InitialGates, find_initial_gates
from protocols.sdil_ladder.ladder import Ladder
from protocols.sdil_ladder.scaling import fit_scaling
from protocols.sdil_ladder.settings import Settings

_TIER = "kernel"


def _base_arm(settings: Settings, side: int, initial: InitialGates) -> Arm:
    return clean_arm(settings, side, patterns=initial.patterns, columns={"side": side, "parts": "ideal"})


def _imperfect_arm(settings: Settings, clean: Arm, parts: str, condition: str) -> Arm:
    side = clean.columns["side"]
    return dataclasses.replace(
        clean,
        name=f"side{side}-{parts}-{condition}",
        condition=condition,
        parts=settings.parts_named(parts),
        draws=settings.draws,
        columns={"side": side, "parts": parts},
    )


def _arms(settings: Settings, clean: Mapping[int, Arm]) -> dict[tuple[str, str, int], Arm]:
    return {
        (parts, condition, side): arm if condition == "clean" else _imperfect_arm(settings, arm, parts, condition)
        for side, arm in clean.items()
        for parts in settings.parts
        for condition in settings.conditions
    }


def run(settings: Settings, runner: Runner) -> Findings:
    initial = find_initial_gates(settings)
    if settings.recordings:
        runner.folder.pin("initial_gates", initial.patterns)
    clean = {side: _base_arm(settings, side, initial) for side in sorted(settings.sides)}
    check_size(list(_arms(settings, clean).values()), settings.workers)
    selections = {} if settings.exposure else select_exposures(runner, clean)
    # The chosen trial is the clean arm: its stored units are found again by name.
    clean |= {side: selection.chosen.arm for side, selection in selections.items()}
    arms = _arms(settings, clean)
    distinct = list({arm.name: arm for arm in arms.values()}.values())
    outcomes = {outcome.arm.name: outcome for outcome in run_arms(runner, "Training every condition", distinct)}

    ladder = Ladder(settings, {key: outcomes[arm.name] for key, arm in arms.items()})
    scaling = fit_scaling(ladder)
    trials = {side: dict(zip(CANDIDATES, each.mean_errors, strict=True)) for side, each in selections.items()}
    return Findings(
        title="The SDIL ladder: learning under component error as networks grow",
        tier=_TIER,
        runs=ladder.runs(),
        results=report.results(ladder, scaling)
        | {"clean_error_by_exposure": trials, "released_initial_gates": initial.sources},
        headlines=[*report.headlines(ladder, scaling), *[initial.description] * bool(settings.recordings)],
        gates=gates.judge(ladder, scaling, _TIER),
        claims=(*gates.MODEL_CLAIMS, *gates.HARDWARE_CLAIMS),
        sections=report.sections(
            ladder, scaling, initial.description, [selection_section(selections)] if selections else []
        ),
    )
