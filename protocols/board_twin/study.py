"""Calibrate, predict the runs left out, measure the drift, then forecast."""

from typing import Any

import pandas as pd

from analysis import Findings, Section
from circuits import Calibration, Recording
from circuits.io.saved import network_bytes
from protocols.board_twin import gates, report
from protocols.board_twin.calibrations import calibrate_all
from protocols.board_twin.drift import measure_offsets, summarise_drift
from protocols.board_twin.forecast import run_forecast
from protocols.board_twin.selection import ChosenRuns, select
from protocols.board_twin.settings import Settings
from protocols.board_twin.trials import Case, run_trials, summarise
from protocols.runner import Runner


def _calibrate(runner: Runner, chosen: ChosenRuns) -> tuple[list[Calibration], list[Case]]:
    """Each set-up's whole calibration, and all that is to be predicted."""
    sets: dict[str, tuple[list[Recording], list[Recording]]] = {}
    for number, set_up in enumerate(chosen.set_ups):
        sets[f"{number}"] = set_up.fitted, set_up.unseen
        for index, fold in enumerate(set_up.folds):
            sets[f"{number}-fold{index}"] = [each for each in set_up.fitted if each not in fold], fold
    found = calibrate_all(runner, {name: fitted for name, (fitted, _) in sets.items()})
    wholes = [found[f"{number}"] for number in range(len(chosen.set_ups))]
    return wholes, [Case(found[name].twin, *runs) for name, runs in sets.items()]


def run(settings: Settings, runner: Runner) -> Findings:
    runner.folder.expect("twin.npz")
    chosen = select(settings)
    for name in ("fitted", "unseen") if settings.recordings else ():
        runner.folder.pin(name, [[run.name, run.digest[:16]] for each in chosen.set_ups for run in getattr(each, name)])
    calibrations, cases = _calibrate(runner, chosen)
    main, calibration, twin = chosen.set_ups[0], calibrations[0], calibrations[0].twin
    runner.folder.write("twin.npz", network_bytes(twin.network, chip=twin.chip))

    trials = run_trials(runner, cases)
    judged = [trial for trial in trials if trial.recording.layout == twin.layout] or trials
    others = [trial for trial in trials if trial.recording.layout != twin.layout] if len(judged) < len(trials) else []
    offsets = [
        each
        for set_up, own in zip(chosen.set_ups, calibrations, strict=True)
        for each in measure_offsets(own.twin, set_up.fitted + set_up.unseen)
    ]
    forecast = run_forecast(settings, runner, calibration, main.fitted)

    results: dict[str, Any] = summarise(judged) | {
        "validation": f"{len(main.folds)}-fold cross-validation" if main.folds else "held out",
        "synthetic": not settings.recordings,
        "other_layouts": summarise(others) if others else None,
        "twin": twin,
        "other_twins": [each.twin for each in calibrations[1:]],
        "undetermined": calibration.undetermined,
        "drift": summarise_drift(offsets, settings.seed),
        "forecast": forecast.results(settings.seed),
        "left_aside": chosen.left_aside,
    }
    headlines = [] if settings.recordings else ["These are synthetic recordings. Give --recordings for a real board."]
    headlines += report.weak_evidence(main.fitted)
    if not any(trial.has_fitted_layout for trial in judged):
        headlines.append("No fitted run has the terminals of the predicted ones, and a twin seldom carries over.")
    sections = [
        report.trial_section("Runs left out of the fit", "held_out", judged, results),
        report.board_section(calibration, len(main.fitted)),
    ]
    if others:
        sections.append(
            report.trial_section("Runs with other terminals", "other_layouts", others, results["other_layouts"])
        )
    if results["drift"]:
        sections.append(report.drift_section(results["drift"]))
    sections.append(report.forecast_section(forecast, results["forecast"]))
    if chosen.left_aside:
        headlines.append(f"The report names {report.counted(len(chosen.left_aside), 'file')} left aside.")
        sections.append(Section("Files left aside", chosen.left_aside))
    return Findings(
        title="A twin of the board, judged on its recordings",
        tier="kernel",
        runs=pd.DataFrame([trial.row() for trial in trials]),
        results=results,
        question="Does a model fitted to some runs of a board predict its other runs, and what would SDIL do there?",
        answer=report.answer(results, forecast),
        headlines=headlines,
        gates=gates.judge(results, simulated=not settings.recordings),
        claims=gates.CLAIMS,
        sections=sections,
    )
