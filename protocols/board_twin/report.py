"""The words and tables of the twin's report."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis import Figure, Interval, Section, Table
from circuits import Calibration, Recording
from circuits.arrays import Floats
from circuits.board.calibration.procedure import NEVER_FITTED
from protocols.board_twin import figures
from protocols.board_twin.forecast import VARIANTS, Forecast
from protocols.board_twin.trials import Trial

_SHOWN_RUNS = 6
_FEW = 4
"""Fewer fitted runs than this earn a warning."""
_COLUMNS = {
    "recording": "Recording",
    "clamp": "Clamp",
    "node_rms_error": "Node RMS error (mV)",
    "final_gate_correlation": "Final gates' correlation, twin",
    "peer_gate_correlation": "The same, mean of fitted runs",
    "final_output_error": "Final output RMS error (mV)",
    "measured_error": "Final error, measured",
    "predicted_error": "Final error, twin",
}
_PARAMETERS = {
    "threshold_offset": "transistors' thresholds",
    "device_gain": "transistors' gains",
    "read_gain": "read-out gains",
    "read_offset": "read-out offsets",
    "gate_range": "ends of the gates' range",
    "lowest_gate": "gates' lower limits",
    "highest_gate": "gates' upper limits",
    "shared_gain": "amplifier gains that both sides share",
    "shared_input_offset": "amplifier offsets that both sides share",
    "input_offset_mismatch": "amplifier offset mismatch",
    "gain_mismatch": "amplifier gain mismatch",
    "direct_odds": "share of a reading that does not saturate",
    "idle_error": "push on samples that are already right",
    "floor_gain": "effect of the lower limit's setting",
}
"""Words for the names that do not explain themselves."""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def weak_evidence(fitted: Sequence[Recording]) -> list[str]:
    """Node voltages are pinned down by any run, but learning is not."""
    if all(each.clamp != "standard" for each in fitted):
        cause = "Every fitted run is overclamped"
    elif len(fitted) < _FEW:
        cause = f"The fit rests on {counted(len(fitted), 'run')}"
    else:
        return []
    return [f"{cause}, so the learning rate and the forecast are rough. Add runs under standard clamping."]


def _voltages(results: Mapping[str, Any]) -> str:
    median, rms = 1e3 * results["node_median_error"], 1e3 * results["node_rms_error"]
    return f"{median:.2f} mV (median) and {rms:.2f} mV (RMS)"


def _learning(results: Mapping[str, Any]) -> str:
    clauses = []
    for clamping, own, peers in (
        ("standard clamping", "final_gate_correlation", "peer_gate_correlation"),
        ("overclamping", "overclamped_gate_correlation", "overclamped_peer_correlation"),
    ):
        if np.isfinite(results[own]):
            rival = f" (the mean of the fitted runs: {results[peers]:.2f})" if np.isfinite(results[peers]) else ""
            clauses.append(f"{results[own]:.2f} under {clamping}{rival}")
    if not clauses:
        return "No run has readings of its final gates."
    sentence = f"Its final gates correlate with the board's by {' and by '.join(clauses)}"
    if not np.isnan(error := results["combined_error_factor"]):
        sentence += (
            f", and it misses a cycle's error by a factor of {error:.2f} and its span by {results['span_factor']:.2f}"
        )
    return f"{sentence}."


def _error_text(forecast: Forecast, error: Interval) -> str:
    return format(error, ".1%" if forecast.loss == "hinge" else ".2g")


def answer(results: Mapping[str, Any], forecast: Forecast) -> str:
    outlook = "There is no forecast, because its runs failed numerically."
    if tasks := results["forecast"]["tasks"]:
        raw, sdil = (_error_text(forecast, results["forecast"]["final_error"][name]) for name in ("raw", "sdil"))
        outlook = (
            f"It forecasts, with no measurement to check it, that ideal SDIL would take the final training error on "
            f"{counted(tasks, 'recorded task')} from {raw} to {sdil}{' V²' * (forecast.loss != 'hinge')}."
        )
    return (
        f"On {counted(results['runs'], 'run')} left out of the fit ({results['validation']}), the twin has the node "
        f"voltages right to {_voltages(results)}. {_learning(results)} {outlook}"
    )


def _listed(values: Floats) -> str:
    return ", ".join(f"{each:.1f}" for each in values)


def _in_words(name: str) -> str:
    own = name.removeprefix("clamped_")
    return _PARAMETERS.get(own, own.replace("_", " ")).capitalize() + ", clamped copy" * (own != name)


def board_section(calibration: Calibration, runs: int) -> Section:
    twin = calibration.twin
    element, chip, sources = twin.element, twin.chip, list(twin.layout.sources)
    values = {
        "Jumpers between nodes": ", ".join(f"{first}–{second}" for first, second in twin.jumpers) or "none",
        "Threshold (V)": element.threshold,
        "Body effect (√V)": element.body_effect,
        "Gate limits (V)": "{:.2f} to {:.2f}".format(*element.gate_range),
        "Learning rate γ (1/(V·s))": f"{element.learning_rate:,.0f}",
        "Slew limit, falling and rising (1/s)": _listed(twin.slew[0]) if twin.slew is not None else "none",
        "Share of a reading that does not saturate (%)": 100 * (1 if twin.slew is None else twin.direct_share),
        "Stiffness of the gates' limits (1/s)": twin.limit_stiffness,
        "Clamp offset, hinge and squared loss (mV)": _listed(1e3 * twin.deliveries[0, :, 1]),
        "Days with offsets of their own": len(twin.days) or "none",
        f"Resistance of sources {sources}, free copy (Ω)": _listed(twin.source_resistance[0, sources]),
        "The same, clamped copy (Ω)": _listed(twin.source_resistance[1, sources]),
        "Their offsets (mV)": _listed(1e3 * twin.source_offset[sources]),
        "Read-out offset, SD (mV)": 1e3 * twin.read_offset[0].std(),
        "Threshold by edge, SD (mV)": 1e3 * chip.threshold_offset[0].std(),
        "Gain by edge, SD (%)": 100 * chip.device_gain[0].std(),
        "Gain between the copies, SD (%)": 100 * np.std(chip.device_gain[1] / chip.device_gain[0]),
        "Multiplier offset, mean (V/s)": chip.multiplier_offset.mean(),
        "Multiplier offset, SD (V/s)": chip.multiplier_offset.std(),
        "Amplifier gain mismatch, SD (%)": 100 * np.subtract(*chip.gain).std(),
        "Amplifier offset mismatch, SD (mV)": 1e3 * np.subtract(*chip.input_offset).std(),
    }
    undetermined = [
        (_in_words(name), f"{len(entries)} of {calibration.doubt[name].size}")
        for name, entries in calibration.undetermined.items()
    ]
    return Section(
        "The calibrated board",
        [
            f"Fitted to {counted(runs, 'run')}, and saved as twin.npz for circuits.load_network.",
            Table("Parameters", pd.DataFrame(values.items(), columns=["Parameter", "Value"])),
            Table(
                "Values whose doubt the recordings do not halve",
                pd.DataFrame(undetermined, columns=["Parameter", "Values"]),
            ),
            Table(
                "What is never fitted",
                pd.DataFrame(
                    [(_in_words(name), why) for name, why in NEVER_FITTED.items()], columns=["Parameter", "Why"]
                ),
            ),
        ],
    )


def trial_section(title: str, name: str, trials: Sequence[Trial], results: Mapping[str, Any]) -> Section:
    runs = pd.DataFrame([trial.row() for trial in trials])
    text = (
        f"On {counted(len(trials), 'run')}, the twin predicts the free copy's nodes from the recorded gates and the "
        f"commands to {_voltages(results)}. The board as designed is off by {_voltages(results['nominal_board'])}. "
        f"Everything else is replayed from a run's initial gates and settings. {_learning(results)}"
    )
    if np.isfinite(alike := results["task_peer_correlation"]):
        text += (
            f" Where fitted runs had the very same task and standard clamping, their mean correlates by {alike:.2f}."
        )
    if not all(trial.has_fitted_layout for trial in trials):
        text += " Runs whose terminals no fitted run shares are predicted by the twin of another layout."
    rounded = {name: (1e3 * runs[name]).round(1) for name in ("node_rms_error", "final_output_error")}
    rounded |= {name: runs[name].round(2) for name in ("final_gate_correlation", "peer_gate_correlation")}
    table = runs[list(_COLUMNS)].assign(clamp=runs.clamp.str.replace("_", " "), **rounded).rename(columns=_COLUMNS)
    caption = "Prediction against measurement. On the diagonals they agree."
    blocks: list[str | Table | Figure] = [
        text,
        Figure(f"{name}_agreement", caption, partial(figures.draw_agreement, trials), (7, 2.7)),
        Table("Each run. A final error is the share of wrong samples, or in regression a mean square in V².", table),
    ]
    shown = [trials[index] for index in np.linspace(0, len(trials) - 1, min(_SHOWN_RUNS, len(trials)), dtype=int)]
    caption = (
        f"{len(shown)} of the runs, one in each row. Each colour is an edge or, on the right, a sample, with dots "
        "measured and lines predicted. Where tasks alternate, only the ends of whole cycles are drawn."
    )
    blocks.append(Figure(f"{name}_replays", caption, partial(figures.draw_replays, shown), (7, 0.4 + 1.5 * len(shown))))
    if "period" in runs and len(cycling := runs.dropna(subset=["measured_span", "predicted_span"])):
        caption = "Alternating tasks: the error at the switches, and how far the gates travel from one to the next."
        blocks.append(Figure(f"{name}_cycles", caption, partial(figures.draw_cycles, cycling), (7, 2.8)))
    return Section(title, blocks)


def drift_section(drift: Sequence[Mapping[str, Any]]) -> Section:
    rows = [
        (
            row["apart"],
            "same" if row["same_task"] else "different",
            row["runs"],
            f"{row['rms_change']:.3f}",
            f"{row['rms_offset']:.2f}",
        )
        for row in drift
    ]
    columns = ["Runs apart by", "Tasks", "Runs", "RMS change (V/s)", "RMS offset (V/s)"]
    return Section(
        "How far the edges' offsets drift",
        [
            "Each edge's multiplier offset is read from the opening of each run, and scaled to the default learning "
            "rate of 1,377 /(V·s). The change is that of the median pair of runs, with a 95% interval over edges. "
            "Between runs of the same task most of the model's error cancels, "
            "and the change within an hour bounds the noise of the method. Between different "
            "tasks it does not cancel, so those rows are upper bounds.",
            Figure(
                "drift",
                "The change of an edge's offset between two runs.",
                partial(figures.draw_drift, drift),
                (5, 2.8),
            ),
            Table("Drift of the offsets", pd.DataFrame(rows, columns=columns)),
        ],
    )


def forecast_section(forecast: Forecast, results: Mapping[str, Any]) -> Section:
    rows = [
        (
            VARIANTS[name],
            _error_text(forecast, error),
            _error_text(forecast, results["gain_over_raw"][name]) * (name != "raw"),
        )
        for name, error in results.get("final_error", {}).items()
    ]
    unit = " (V²)" * (forecast.loss != "hinge")
    return Section(
        "Forecast: what a correction would do",
        [
            "Nothing here was measured. The twin learns each recorded task from its recorded initial gates under "
            "standard clamping. The subtraction is assumed to come before the gate's saturating driver, and the "
            "sample-and-hold of CDS has the hardware tier's errors, which are our choice. The 95% intervals "
            "combine the doubt in the twin, from six other twins that the recordings allow, with the spread "
            "over tasks where there are four or more. The last three boards are imagined, and have only the latter. No "
            "interval covers what the form of the model leaves out.",
            *([f"{results['failed']} tasks are left out, as a run failed numerically."] if results["failed"] else []),
            Figure(
                "forecast",
                "Forecast error, averaged over tasks. Bands span the other twins.",
                partial(figures.draw_forecast, forecast),
            ),
            Table(
                "Forecast", pd.DataFrame(rows, columns=["Board", f"Final error{unit}", f"Gain{unit}"]), terminal=True
            ),
        ],
    )
