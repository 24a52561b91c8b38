"""Calibrate, predict the runs left out, then forecast."""

from typing import Any

import pandas as pd

from analysis import Findings, Section
from circuits.io.saved import network_bytes
from protocols.board_twin import gates, report
from protocols.board_twin.calibrations import calibrate_all
from protocols.board_twin.forecast import run_forecast
from protocols.board_twin.selection import select
from protocols.board_twin.settings import Settings
from protocols.board_twin.trials import Case, run_trials, summarise
from protocols.runner import Runner


def run(settings: Settings, runner: Runner) -> Findings:
    runner.folder.expect("twin.npz")
    chosen = select(settings)
    for name, runs in (("fitted", chosen.fitted), ("unseen", chosen.unseen)):
        if settings.recordings:
            runner.folder.pin(name, [[each.name, each.digest[:16]] for each in runs])
    rests = [[each for each in chosen.fitted if each not in fold] for fold in chosen.folds]
    sets = {"all": chosen.fitted} | {f"fold{index}": rest for index, rest in enumerate(rests)}
    calibration, *partial_fits = calibrate_all(runner, sets)
    twin = calibration.twin
    runner.folder.write("twin.npz", network_bytes(twin.network, chip=twin.chip))

    cases = [Case(fit.twin, rest, fold) for fit, rest, fold in zip(partial_fits, rests, chosen.folds, strict=True)]
    trials = run_trials(runner, [*cases, Case(twin, chosen.fitted, chosen.unseen)])
    judged = [trial for trial in trials if trial.has_fitted_layout] or trials
    others = [trial for trial in trials if not trial.has_fitted_layout] if len(judged) < len(trials) else []
    forecast = run_forecast(settings, runner, twin, chosen.fitted)

    method = f"{len(chosen.folds)}-fold cross-validation" if chosen.folds else "held out"
    results: dict[str, Any] = summarise(judged) | {
        "validation": method,
        "synthetic": not settings.recordings,
        "other_layouts": summarise(others) if others else None,
        "twin": twin,
        "undetermined": calibration.undetermined,
        "forecast": forecast.results(settings.seed),
        "left_aside": chosen.left_aside,
    }
    headlines = [] if settings.recordings else ["These are synthetic recordings. Give --recordings for a real board."]
    headlines.append(
        f"On {report.counted(len(judged), 'run')} left out of the fit ({method}), {report.accuracy(results)}"
    )
    headlines += report.weak_evidence(chosen.fitted)
    sections = [
        report.board_section(calibration, len(chosen.fitted)),
        report.trial_section("Runs left out of the fit", "held_out", judged, results),
    ]
    if others:
        transfer = results["other_layouts"]
        headlines.append(
            f"On {report.counted(len(others), 'run')} with other terminals, never fitted, {report.accuracy(transfer)}"
        )
        sections.append(report.trial_section("Runs with other terminals", "other_layouts", others, transfer))
    headlines.append(report.forecast_headline(forecast, results["forecast"]))
    sections.append(report.forecast_section(forecast, results["forecast"]))
    if chosen.left_aside:
        headlines.append(f"The report names {report.counted(len(chosen.left_aside), 'file')} left aside.")
        sections.append(Section("Files left aside", chosen.left_aside))
    return Findings(
        title="A twin of the board, judged on its recordings",
        tier="kernel",
        runs=pd.DataFrame([trial.row() for trial in trials]),
        results=results,
        headlines=headlines,
        gates=gates.judge(results, simulated=not settings.recordings),
        claims=gates.CLAIMS,
        sections=sections,
    )
