"""Take the ladder's exposures, sweep every error, and report the budgets."""

import pandas as pd

import netlists
from analysis import Bootstrap, Findings
from circuits.exceptions import InputError
from protocols.ring.exposure import clean_arm, select_exposures, selection_section
from protocols.ring.runs import TASKS, Arm, run_arms
from protocols.runner import Runner
from protocols.tolerance import report, summary
from protocols.tolerance.confirmation import agreement, confirm
from protocols.tolerance.noise_cost import variance_ratios
from protocols.tolerance.settings import Settings
from protocols.tolerance.sweep import run_sweeps
from protocols.tolerance.tolerances import Tolerances


def _base_arm(settings: Settings, side: int) -> Arm:
    columns = {"side": side, "others": "ideal", "error": "none", "level": 0.0}
    return clean_arm(settings, side, columns=columns)


def run(settings: Settings, runner: Runner) -> Findings:
    if settings.confirm:
        runner.folder.pin("ngspice", netlists.ngspice_version())
    arms = {side: _base_arm(settings, side) for side in sorted(settings.sides)}
    if settings.exposure:
        selections, clean = {}, dict(zip(arms, run_arms(runner, "Clean runs", list(arms.values())), strict=True))
    else:
        selections = select_exposures(runner, arms)
        clean = {side: selection.chosen for side, selection in selections.items()}
    for side, outcome in clean.items():
        if outcome.solved.mean() <= settings.margin:
            raise InputError(
                f"Clean runs solve {outcome.solved.mean():.0%} of the tasks on side {side}, so any error at all would "
                "be within the margin. Raise --epochs, or change --exposure."
            )

    bootstrap, ratios = Bootstrap(len(TASKS), seed=settings.seed), {}
    if "read_noise" in settings.errors:
        ratios = variance_ratios(runner, {side: outcome.arm for side, outcome in clean.items()}, bootstrap)
    tolerances = Tolerances(settings, clean, run_sweeps(settings, runner, clean), bootstrap, ratios)
    repeats = confirm(tolerances, runner) if settings.confirm else pd.DataFrame()
    confirmed = agreement(repeats) if len(repeats) else None
    swept = [outcome for sweep in tolerances.sweeps.values() for outcome in sweep.outcomes]
    return Findings(
        title="Tolerance budgets: how good the parts must be",
        tier="kernel",
        runs=pd.concat([*(outcome.runs for outcome in [*clean.values(), *swept]), repeats], ignore_index=True),
        results=summary.results(tolerances, confirmed),
        headlines=summary.headlines(tolerances, confirmed),
        sections=[*report.sections(tolerances, confirmed), *([selection_section(selections)] if selections else [])],
    )
