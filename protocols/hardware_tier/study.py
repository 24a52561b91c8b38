"""Choose the exposure on the kernel, run every arm on the chosen engine, and judge the tier."""

import dataclasses
from collections.abc import Mapping
from functools import partial

import netlists
from analysis import Findings
from protocols.hardware_tier import audit, gates, report
from protocols.hardware_tier.boards import Board, build_board
from protocols.hardware_tier.settings import Settings
from protocols.hardware_tier.tier import MATCHED_SDIL, Tier
from protocols.ring.exposure import Control, choose_exposures, control_arms, control_name, exposure_sections
from protocols.ring.runs import Arm, check_size, failure_warnings, run_arms
from protocols.runner import Runner

# Small enough that an interruption loses seconds, and large enough to hide the start of two workers.
_TASKS_PER_SPICE_UNIT = 5


def _on_ngspice(arm: Arm, timeout: float) -> Arm:
    open_engine = partial(audit.open_audited_ngspice, timeout)
    return dataclasses.replace(
        arm, open_engine=open_engine, examine=audit.audit_columns, tasks_per_unit=_TASKS_PER_SPICE_UNIT
    )


def _arms(settings: Settings, side: int, board: Board, controls: Mapping[Control, Arm]) -> dict[str, Arm]:
    plans = {}
    for condition in settings.conditions:
        plans[condition] = (condition, "ideal" if condition == "clean" else "hardware")
        if control_name(condition) != "clean":
            plans[control_name(condition)] = (condition, "ideal")
        if condition == "sdil":
            plans[MATCHED_SDIL] = (condition, "matched")
    return {
        name: dataclasses.replace(
            controls[Control(control_name(condition), side)],
            name=f"side{side}-{name}",
            condition=condition,
            parts=board.parts_by_name[kind],
            draws=1 if kind == "ideal" else settings.draws,
            columns={"side": side, "parts": kind},
            network_file=f"networks/side{side}-{kind}.npz",
        )
        for name, (condition, kind) in plans.items()
    }


def run(settings: Settings, runner: Runner) -> Findings:
    boards = {side: build_board(settings, side) for side in sorted(settings.sides)}
    if settings.engine == "ngspice":
        runner.folder.pin("ngspice", netlists.ngspice_version())
        # A device that has no deck is found before any work is stored.
        network = boards[min(boards)].network
        netlists.op_deck(network, network.element.initial_gate, [0, 0])

    controls: dict[Control, Arm] = {}
    for side, board in boards.items():
        controls |= control_arms(settings, side, board.network)
    planned = [arm for side, board in boards.items() for arm in _arms(settings, side, board, controls).values()]
    check_size(planned, settings.workers)
    controls, choices = choose_exposures(settings, runner, controls)
    if settings.engine == "ngspice":
        controls = {key: _on_ngspice(arm, settings.timeout) for key, arm in controls.items()}
    arms = {side: _arms(settings, side, board, controls) for side, board in boards.items()}
    flat = [arm for of_side in arms.values() for arm in of_side.values()]
    outcomes = iter(run_arms(runner, f"Training every condition on {settings.engine}", flat))
    tier = Tier(settings, {side: {name: next(outcomes) for name in of_side} for side, of_side in arms.items()})

    return Findings(
        title="The hardware tier: SDIL with real parts" + (", on the kernel" if settings.engine == "kernel" else ""),
        tier="hardware" if settings.engine == "ngspice" else "kernel",
        runs=tier.runs,
        results=report.results(tier),
        question="Does SDIL survive mismatched twins and a subtraction made with a switch and a capacitor?",
        answer=report.answer(tier),
        headlines=failure_warnings(tier.runs),
        gates=gates.judge(tier),
        claims=gates.CLAIMS,
        sections=report.sections(tier, boards[min(boards)], exposure_sections(choices)),
    )
