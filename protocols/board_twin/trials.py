"""Predict recordings that a twin did not fit, and score the predictions."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import circuits
from circuits import BoardTwin, Recording
from circuits.arrays import Floats
from circuits.board.recordings.cycles import Cycle, measure_cycle
from circuits.board.recordings.experiment import known_mean
from protocols.runner import Arrays, Runner, Unit

_RUNS_PER_UNIT = 8


class Case(NamedTuple):
    twin: BoardTwin
    fitted: Sequence[Recording]
    predicted: Sequence[Recording]


@dataclass(frozen=True)
class Trial:
    recording: Recording
    case: Case
    gates: Floats
    outputs: Floats
    """Both replayed from the initial gates."""
    node_misses: Floats
    """V, shape (probes, undriven nodes): predicted from the recorded gates and commands, less the readings or NaN."""
    nominal_misses: Floats
    """The same for the board as designed."""

    @property
    def has_fitted_layout(self) -> bool:
        return self.recording.layout == self.case.twin.layout

    def row(self) -> dict[str, Any]:
        run = self.recording
        outputs = np.where(np.isnan(run.outputs[-1]), np.nan, self.outputs[-1])
        measured, predicted = float(run.error(run.outputs[-1])), float(run.error(outputs))
        peers = [each for each in self.case.fitted if (each.clamp, each.layout) == (run.clamp, run.layout)]
        row = {
            "recording": run.name,
            "status": "failed" if np.isnan(self.gates).any() else "ok",
            "fitted_layout": self.has_fitted_layout,
            "clamp": run.clamp,
            "loss": run.loss,
            **node_errors([self.node_misses]),
            "final_gate_correlation": _correlation(run.gates[-1], self.gates[-1]),
            "peer_gate_correlation": _peer_correlation(run, peers),
            "task_peer_correlation": _peer_correlation(run, [each for each in peers if each.task_key == run.task_key]),
            "final_output_error": float(np.sqrt(known_mean((outputs - run.outputs[-1]) ** 2))),
            "measured_error": measured,
            "predicted_error": predicted,
            "within_one_sample": float(abs(predicted - measured) * len(run.inputs) < 1.5)
            if run.loss == "hinge" and np.isfinite(measured)
            else np.nan,
        }
        if run.alternates:
            row["period"] = run.period
            for side, source in (("measured", run), ("predicted", self)):
                cycle = measure_cycle(run, source.gates, source.outputs)
                row |= {f"{side}_{name}": value for name, value in cycle._asdict().items()}
        return row


def _correlation(measured: Floats, predicted: Floats) -> float:
    """Over the gates that were read. Zero for a failed replay, so that it counts against the twin."""
    measured, predicted = measured[np.isfinite(measured)], predicted[np.isfinite(measured)]
    if len(measured) < 2:
        return np.nan
    return float(np.corrcoef(measured, predicted)[0, 1]) if np.ptp(predicted) * np.ptp(measured) > 0 else 0.0


def _peer_correlation(run: Recording, peers: Sequence[Recording]) -> float:
    """What needs no model: the mean of the final gates of `peers`."""
    return _correlation(run.gates[-1], np.mean([each.filled_gates[-1] for each in peers], axis=0)) if peers else np.nan


def node_errors(misses: Sequence[Floats]) -> dict[str, float]:
    pooled = pd.Series(np.abs(np.concatenate(misses, axis=None)))
    return {"node_median_error": float(pooled.median()), "node_rms_error": float(np.sqrt((pooled**2).mean()))}


def _mean_factor(runs: pd.DataFrame, name: str) -> float:
    """The geometric mean of the factors by which a cycle's quantity is missed. A failed replay misses without limit."""
    if f"measured_{name}" not in runs or not (known := runs[f"measured_{name}"] > 0).any():
        return np.nan
    with np.errstate(divide="ignore"):
        misses = np.abs(np.log(runs[f"predicted_{name}"][known].fillna(0) / runs[f"measured_{name}"][known]))
    return float(np.exp(misses.mean()))


def summarise(trials: Sequence[Trial]) -> dict[str, Any]:
    """NaN for a figure that these runs cannot give."""
    runs = pd.DataFrame([trial.row() for trial in trials])
    standard, overclamped = runs[runs.clamp == "standard"], runs[runs.clamp != "standard"]
    return {
        "runs": len(runs),
        **node_errors([trial.node_misses for trial in trials]),
        "final_gate_correlation": standard.final_gate_correlation.mean(),
        "error_within_one_sample": runs.within_one_sample.mean(),
        "overclamped_gate_correlation": overclamped.final_gate_correlation.mean(),
        "peer_gate_correlation": standard.peer_gate_correlation.mean(),
        "task_peer_correlation": standard.task_peer_correlation.mean(),
        "overclamped_peer_correlation": overclamped.peer_gate_correlation.mean(),
        **{f"{name}_factor": _mean_factor(runs, name) for name in Cycle._fields},
        "nominal_board": node_errors([trial.nominal_misses for trial in trials]),
    }


def run_trials(runner: Runner, cases: Sequence[Case]) -> list[Trial]:
    batches = []
    for case in cases:
        for _, alike in itertools.groupby(sorted(case.predicted, key=_kind), _kind):
            runs = list(alike)
            batches += [(case, runs[first : first + _RUNS_PER_UNIT]) for first in range(0, len(runs), _RUNS_PER_UNIT)]
    units = [
        Unit(f"replay-{index}", partial(_predict, case.twin, runs), max(run.learning_time[-1] for run in runs) + 1)
        for index, (case, runs) in enumerate(batches)
    ]
    trials = [
        Trial(run, case, *(arrays[f"{name}{index}"] for name in ("gates", "outputs", "nodes", "nominal")))
        for (case, runs), arrays in zip(batches, runner.run("Replaying runs left out of the fit", units), strict=True)
        for index, run in enumerate(runs)
    ]
    return sorted(trials, key=lambda trial: (trial.recording.clamp != "standard", trial.recording.name))


def _kind(run: Recording) -> tuple[str, str, int]:
    return run.clamp, run.loss, run.repeats


def _predict(twin: BoardTwin, runs: Sequence[Recording]) -> Arrays:
    replays = circuits.replay(twin, [run.varied() for run in runs], [run.filled_gates[0] for run in runs], threads=1)
    arrays: Arrays = {}
    for index, (run, replay) in enumerate(zip(runs, replays, strict=True)):
        arrays |= {f"gates{index}": replay.gates, f"outputs{index}": replay.outputs}
        probes = run.sure_probes
        for name, model in (("nodes", twin), ("nominal", BoardTwin.nominal(run.layout))):
            nodes = model.read_nodes(
                run.layout, run.filled_gates[run.probe_checkpoints[probes]], run.probe_inputs[probes]
            )
            arrays[f"{name}{index}"] = np.delete(nodes - run.free_nodes[probes], run.sources, axis=1)
    return arrays
