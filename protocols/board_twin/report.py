"""The words and tables of the twin's report."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis import Figure, Interval, Section, Table
from circuits import Calibration, Recording
from circuits.board.calibration.procedure import NEVER_FITTED
from protocols.board_twin import figures
from protocols.board_twin.forecast import VARIANTS, Forecast
from protocols.board_twin.trials import Trial

_SHOWN_RUNS = 10
_FEW = 4
"""Fewer fitted runs than this earn a warning, and fewer tasks no interval."""
_COLUMNS = {
    "recording": "Recording",
    "clamp": "Clamp",
    "node_rms_error": "Node RMS error (V)",
    "final_gate_correlation": "Final gate correlation",
    "final_output_error": "Final output RMS error (V)",
    "measured_error": "Final error, measured",
    "predicted_error": "Final error, twin",
}


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def weak_evidence(fitted: Sequence[Recording]) -> list[str]:
    """Node voltages are pinned down by any run, but learning is not."""
    if all(each.alternates for each in fitted):
        cause = "Every fitted run alternates tasks"
    elif all(each.clamp != "standard" for each in fitted):
        cause = "Every fitted run is overclamped"
    elif len(fitted) < _FEW:
        cause = f"The fit rests on {counted(len(fitted), 'run')}"
    else:
        return []
    return [f"{cause}, so the learning rate and the forecast are rough. Add one-task runs under standard clamping."]


def accuracy(results: Mapping[str, Any]) -> str:
    clauses = [
        f"free nodes are right to {1e3 * results['node_median_error']:.2f} mV (median) and "
        f"{1e3 * results['node_rms_error']:.2f} mV (RMS)"
    ]
    if np.isfinite(correlation := results["final_gate_correlation"]):
        clauses.append(f"final gates correlate by {correlation:.2f} under standard clamping")
    if np.isfinite(share := results["error_within_one_sample"]):
        clauses.append(f"the final error is right to one sample in {share:.0%} of classification runs")
    return "; ".join(clauses) + "."


def _error_text(forecast: Forecast, error: Interval) -> str:
    return format(
        error if len(forecast.errors["raw"]) >= _FEW else error.estimate, ".1%" if forecast.loss == "hinge" else ".3g"
    )


def forecast_headline(forecast: Forecast, results: Mapping[str, Any]) -> str:
    if not results["tasks"]:
        return "There is no forecast, because its runs failed numerically."
    raw, sdil, cds = (_error_text(forecast, results["final_error"][name]) for name in ("raw", "sdil", "cds"))
    return (
        f"Forecast, not measurement: on {counted(results['tasks'], 'recorded task')} this board's final error would "
        f"go from {raw} to {sdil} with SDIL, and to {cds} with CDS."
    )


def board_section(calibration: Calibration, runs: int) -> Section:
    twin = calibration.twin
    element, chip, sources = twin.element, twin.chip, list(twin.layout.sources)
    values = {
        "Jumpers between nodes": ", ".join(f"{first}–{second}" for first, second in twin.jumpers) or "none",
        "Threshold (V)": element.threshold,
        "Body effect (√V)": element.body_effect,
        "Gate limits (V)": "{:.2f} to {:.2f}".format(*element.gate_range),
        "Learning rate γ (1/(V·s))": f"{element.learning_rate:,.0f}",
        "Slew limit (1/s)": element.slew_limit,
        f"Resistance of sources {sources} (Ω)": ", ".join(f"{each:.1f}" for each in twin.source_resistance[sources]),
        "Their offsets (mV)": ", ".join(f"{1e3 * each:.1f}" for each in twin.source_offset[sources]),
        "Read-out offset, SD (mV)": 1e3 * twin.read_offset[0].std(),
        "Threshold by edge, SD (mV)": 1e3 * chip.threshold_offset[0].std(),
        "Gain by edge, SD (%)": 100 * chip.device_gain[0].std(),
        "Gain between the copies, SD (%)": 100 * np.std(chip.device_gain[1] / chip.device_gain[0]),
        "Multiplier offset, mean (V/s)": chip.multiplier_offset.mean(),
        "Multiplier offset, SD (V/s)": chip.multiplier_offset.std(),
        "Amplifier gain mismatch, SD (%)": 100 * np.subtract(*chip.gain).std(),
        "Amplifier offset mismatch, SD (mV)": 1e3 * np.subtract(*chip.input_offset).std(),
    }
    open_entries = {
        name: f"{len(entries)} of {calibration.doubt[name].size} entries are not pinned down one by one."
        for name, entries in calibration.undetermined.items()
    }
    undetermined = {**open_entries, **{name: f"Not fitted. {why}" for name, why in NEVER_FITTED.items()}}
    return Section(
        "The calibrated board",
        [
            f"Fitted to {counted(runs, 'run')}, and saved as twin.npz for circuits.load_network.",
            Table("Parameters", pd.DataFrame(values.items(), columns=["Parameter", "Value"]), terminal=True),
            Table("What the data do not determine", pd.DataFrame(undetermined.items(), columns=["Parameter", "Why"])),
        ],
    )


def trial_section(title: str, name: str, trials: Sequence[Trial], results: Mapping[str, Any]) -> Section:
    runs = pd.DataFrame([trial.row() for trial in trials])
    nominal = results["nominal_board"]
    text = (
        f"On {counted(len(trials), 'run')}, {accuracy(results)} Nodes are predicted from the recorded gates and "
        f"the commands; the board as designed is off by {1e3 * nominal['node_median_error']:.1f} mV (median) and "
        f"{1e3 * nominal['node_rms_error']:.1f} mV (RMS). Everything else is replayed from the initial gates."
    )
    if np.isfinite(peers := results["peer_gate_correlation"]):
        text += f" With no model, the mean final gates of the fitted runs correlate by {peers:.2f}."
    blocks: list[str | Table | Figure] = [
        text,
        Figure(
            f"{name}_agreement", "Prediction against measurement.", partial(figures.draw_agreement, trials), (7, 2.5)
        ),
        Table("Each run", runs[list(_COLUMNS)].rename(columns=_COLUMNS)),
    ]
    if steady := [trial for trial in trials if not trial.recording.alternates]:
        shown = [steady[index] for index in np.linspace(0, len(steady) - 1, min(_SHOWN_RUNS, len(steady)), dtype=int)]
        caption = f"{len(shown)} of the runs, evenly chosen. On the right, dots are measured and lines predicted."
        blocks.append(
            Figure(f"{name}_replays", caption, partial(figures.draw_replays, shown), (7, 0.4 + 1.4 * len(shown)))
        )
    if "period" in runs and len(cycling := runs.dropna(subset=["measured_span", "predicted_span"])):
        blocks.append(Figure(f"{name}_cycles", "Alternating tasks.", partial(figures.draw_cycles, cycling), (7, 2.8)))
    return Section(title, blocks)


def forecast_section(forecast: Forecast, results: Mapping[str, Any]) -> Section:
    rows = [
        (VARIANTS[name], _error_text(forecast, error), _error_text(forecast, results["gain_over_raw"][name]))
        for name, error in results.get("final_error", {}).items()
    ]
    return Section(
        "Forecast: what a correction would do",
        [
            "Nothing here was measured. The twin learns each recorded task from its recorded initial gates under "
            "standard clamping. The subtraction is assumed to come before the gate's saturating driver, and the "
            "sample-and-hold of CDS has the hardware tier's errors, which are our choice. Intervals are over tasks; "
            "they leave out the doubt in the twin itself.",
            *([f"{results['failed']} tasks are left out, as a run failed numerically."] if results["failed"] else []),
            Figure("forecast", "Forecast error, averaged over tasks.", partial(figures.draw_forecast, forecast)),
            Table("Forecast", pd.DataFrame(rows, columns=["Board", "Final error", "Gain over raw"]), terminal=True),
        ],
    )
