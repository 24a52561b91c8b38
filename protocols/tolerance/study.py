"""Take the ladder's exposures, sweep every error, and report the budgets."""

import pandas as pd

import netlists
from analysis import Bootstrap, Findings
from circuits.exceptions import InputError
from protocols.ring.exposure import Control, choose_exposures, control_arms, exposure_sections
from protocols.ring.runs import TASKS, Arm, failure_warnings, run_arms
from protocols.runner import Runner
from protocols.tolerance import report, summary
from protocols.tolerance.confirmation import agreement, confirm
from protocols.tolerance.designs import designed, read_designs
from protocols.tolerance.noise_cost import variance_ratios
from protocols.tolerance.settings import Settings
from protocols.tolerance.sweep import run_sweeps
from protocols.tolerance.tolerances import Tolerances


def run(settings: Settings, runner: Runner) -> Findings:
    if settings.confirm:
        runner.folder.pin("ngspice", netlists.ngspice_version())
    controls: dict[Control, Arm] = {}
    for side in sorted(settings.sides):
        columns = {"side": side, "others": "ideal", "error": "none", "level": 0.0}
        controls |= control_arms(settings, side, columns=columns)
    if designs := read_designs(settings):
        controls = {key: designed(arm, "clean", designs[key]) for key, arm in controls.items() if key.name == "clean"}
    controls, choices = (controls, {}) if designs else choose_exposures(settings, runner, controls)
    ideal = dict(zip(controls, run_arms(runner, "Runs on ideal parts", list(controls.values())), strict=True))
    clean = {side: outcome for (name, side), outcome in ideal.items() if name == "clean"}
    for side, outcome in clean.items():
        if outcome.solved.mean() <= settings.margin:
            raise InputError(
                f"Clean runs solve {outcome.solved.mean():.0%} of the tasks on side {side}, so any error at all would "
                "be within the margin. Raise --epochs, or change --exposure."
            )

    bootstrap, ratios = Bootstrap(len(TASKS), seed=settings.seed), {}
    if "read_noise" in settings.errors:
        ratios = variance_ratios(runner, {side: outcome.arm for side, outcome in clean.items()}, bootstrap)
    tolerances = Tolerances(settings, clean, run_sweeps(settings, runner, ideal, designs), bootstrap, ratios)
    repeats = confirm(tolerances, runner) if settings.confirm else pd.DataFrame()
    confirmed = agreement(repeats) if len(repeats) else None
    swept = [outcome for sweep in tolerances.sweeps.values() for outcome in sweep.outcomes]
    runs = pd.concat([*(outcome.runs for outcome in [*ideal.values(), *swept]), repeats], ignore_index=True)
    return Findings(
        title="Tolerance budgets: how good the parts must be",
        tier="kernel",
        runs=runs,
        results=summary.results(tolerances, confirmed),
        question="How large may each component error be before yield falls?",
        answer=summary.answer(tolerances),
        headlines=[*summary.confirmation(tolerances, confirmed), *failure_warnings(runs)],
        sections=[*report.sections(tolerances, confirmed), *exposure_sections(choices)],
    )
