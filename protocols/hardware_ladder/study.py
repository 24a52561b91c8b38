"""Design every circuit, name the best subtraction, and only then run the judged chips."""

import dataclasses
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

import circuits
import netlists
from analysis import Findings
from analysis.files import csv_bytes
from circuits import Design
from circuits.exceptions import InputError
from protocols.hardware_ladder import gates, report, summary
from protocols.hardware_ladder.agreement import check_in_ngspice
from protocols.hardware_ladder.cases import Case, Track, tracks
from protocols.hardware_ladder.ladder import Ladder
from protocols.hardware_ladder.search import SCORES, Choice, choose_designs, name_the_best
from protocols.hardware_ladder.settings import CALIBRATIONS, SUBTRACTIONS, Settings
from protocols.ring.exposure import Control, control_arms
from protocols.ring.runs import Arm, check_size, failure_warnings, run_arms
from protocols.runner import Arrays, Runner

_COSTS = ("training_time", "training_energy", "mesh_energy", "inference_time", "inference_energy")


def _costs(powers: circuits.StagePowers, training: circuits.Training, engine: None) -> Arrays:
    """In s and J, for each run that did not fail."""
    values = np.full((len(training.runs), len(_COSTS)), np.nan)
    for run in np.flatnonzero(training.status == "ok").tolist():
        taught = circuits.training_cost(training, run, powers=powers)
        inputs, chip = training.runs[run].task.inputs, training.chip(run)
        used = circuits.inference_cost(training.network, training.gates[run], inputs, chip=chip)
        values[run] = taught.seconds, taught.energy, taught.mesh_energy, used.seconds, used.energy
    return dict(zip(_COSTS, values.T, strict=True))


def _arm(settings: Settings, base: Arm, case: Case, design: Design, drift: float) -> Arm:
    condition, is_swept = design.condition(circuits.CONDITIONS[case.condition]), drift != 1
    return dataclasses.replace(
        base,
        name=case.name + f"-drift{drift!r}" * is_swept,
        condition=condition,
        parts=design.parts(settings.grade(case.track.grade)).with_drift(drift),
        exposure=design.exposure,
        draws=settings.draws,
        count_energy=not (is_swept or condition.clamp.normalised),
        examine=None if is_swept else partial(_costs, settings.powers),
        columns={**case.columns, "drift": drift, **design.columns},
    )


def _judged(settings: Settings) -> list[tuple[Case, float]]:
    cases = [
        Case(track, name, side)
        for track, names in tracks(settings).items()
        for side in sorted(settings.sides)
        for name in names
    ]
    swept = [
        case
        for case in cases
        if (case.track.grade, case.side) == (settings.parts[0], max(settings.sides))
        and case.condition in (*CALIBRATIONS, *SUBTRACTIONS)
    ]
    # Parts that do not drift would only repeat their runs, and seem to withstand any drift.
    parts = settings.grade(settings.parts[0])
    drifts = sorted(set(map(float, settings.drifts)) - {1}) if parts.drifts and parts.with_drift(0) != parts else []
    return [*((case, 1.0) for case in cases), *((case, drift) for case in swept for drift in drifts)]


def _write_designs(runner: Runner, choices: Mapping[Case, Choice]) -> None:
    chosen = pd.DataFrame({**case.columns, **choice.design.columns} for case, choice in choices.items())
    tried = pd.DataFrame(
        {**case.columns, **Design(row.front_end_gain, row.nudge, row.centred, row.exposure).columns, "runs": row.runs}
        | {name: getattr(row, name) for name in SCORES}
        for case, choice in choices.items()
        for row in choice.trials.itertuples()
    )
    runner.folder.write("designs.csv", csv_bytes(chosen))
    runner.folder.write("design_trials.csv", csv_bytes(tried))


def _ngspice_version() -> str | None:
    try:
        return netlists.ngspice_version()
    except InputError:
        return None


def run(settings: Settings, runner: Runner) -> Findings:
    bases = {side: control_arms(settings, side)[Control("clean", side)] for side in sorted(settings.sides)}
    judged = _judged(settings)
    check_size([dataclasses.replace(bases[case.side], draws=settings.draws) for case, _ in judged], settings.workers)
    runner.folder.expect("designs.csv", "design_trials.csv")
    choices = choose_designs(settings, runner, {side: arm.network for side, arm in bases.items()})
    named = name_the_best(choices, settings.parts[0])
    _write_designs(runner, choices)

    arms = [_arm(settings, bases[case.side], case, choices[case].design, drift) for case, drift in judged]
    outcomes, agreement = dict(zip(judged, run_arms(runner, "Running the judged chips", arms), strict=True)), None
    if named and (version := _ngspice_version()):
        runner.folder.pin("ngspice", version)
        best = {side: outcomes[Case(Track(settings.parts[0]), named, side), 1] for side in bases}
        agreement = check_in_ngspice(runner, best, settings.timeout)
    ladder = Ladder(settings, choices, named, outcomes, agreement)
    return Findings(
        title="The hardware ladder: which circuit of real parts still learns",
        tier="kernel",
        runs=ladder.runs,
        results=summary.results(ladder),
        question=summary.question(ladder),
        answer=summary.answer(ladder),
        headlines=failure_warnings(ladder.runs),
        gates=gates.judge(ladder),
        claims=gates.CLAIMS,
        sections=report.sections(ladder),
    )
