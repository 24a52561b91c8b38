import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import circuits
from analysis import ResultsFolder
from circuits import InputError
from circuits.board.recordings.cycles import measure_cycle
from protocols.board_twin import simulated
from protocols.command import run_study
from protocols.runner import Runner
from protocols.task_switching import gates, pairs, study
from protocols.task_switching.settings import Settings
from protocols.task_switching.sweep import settle


def alternating(steps):
    """Turns of 40 steps."""
    ring = simulated.ring_experiment(circuits.ring_tasks()[0])
    return ring.varied(groups=np.repeat([0, 1], 4), repeats=10, steps=steps)


def test_a_cycle_is_measured_between_late_neighbouring_switches():
    steps = np.array([1, 41, 841, 861, 881, 961, 1000])
    gates = np.array([0, 50, 1, 50, 2, 7, 10.0])[:, None] * np.ones(4)
    experiment = alternating(steps)
    outputs = experiment.targets * np.array([0, 0, 0.5, 0, 0.5, 2, 2])[:, None]
    cycle = measure_cycle(experiment, gates, outputs)
    assert cycle == pytest.approx((0.5 * (0.5 * experiment.targets[0]) ** 2, 2 * np.mean([1, 3])))
    assert np.isnan(measure_cycle(alternating(steps[[0, 3]]), gates[:2], outputs[:2]).span)


def test_the_sweep_matches_stepping_by_hand():
    pair, period = pairs.PAIRS[0], 0.02
    found = settle(Settings(seconds=16 * period, draws=2), pair, "raw", period)
    task, network = circuits.alternate(pair.tasks, 10, name=pair.name), pairs.network(Settings.learning_rate)
    stepper = circuits.Stepper(network, task, exposure=1e-3, parts=circuits.BOARD_PARTS)
    switches = np.array([window.gates for window in itertools.islice(stepper, 9, 400, 10)])[-9:]
    errors = np.array(
        [np.mean((circuits.predict(network, each, task.inputs) - task.targets) ** 2) for each in switches]
    )
    assert found["span"][0] == pytest.approx(np.linalg.norm(np.diff(switches, axis=0), axis=1).mean())
    assert found["combined_error"][0] == pytest.approx(np.mean(errors[1:] + errors[:-1]) / 2)


@pytest.mark.parametrize(
    ("error_power", "span_power", "left", "outcomes"),
    [(0, 1, 0.01, "pass pass pass"), (2, 1, 0.01, "fail pass pass"), (0, 0.5, 0.3, "pass fail fail")],
)
def test_gates_follow_the_curves(error_power, span_power, left, outcomes):
    rows = [
        (name, period, draw, "ok", share * (1 + draw) * period**error_power, period**span_power)
        for name, share in (("clean", 0), ("raw", 1), ("sdil", left))
        for period in (1, 4, 16)
        for draw in range(4)
    ]
    runs = pd.DataFrame(rows, columns=["condition", "period", "draw", "status", "combined_error", "span"])

    def judged(runs):
        return [each.outcome for each in gates.judge({"pair": gates.summarise(runs, seed=0)}, set(runs.condition))]

    assert judged(runs) == outcomes.split()
    assert judged(runs[runs.condition != "raw"]) == ["not_evaluated"] * 3
    assert judged(runs[runs.draw < 3])[::2] == ["not_evaluated"] * 2


@pytest.mark.parametrize(
    ("changes", "outcomes"),
    [
        ({"parts": "ideal", "seconds": 10}, {"S1": "fail", "S2": "fail", "S3": "not_evaluated"}),
        ({"read_noise": 0.03, "draws": 8}, {"S3": "fail"}),
        ({"gain_sd": 1e200}, {"S1": "fail", "S2": "fail", "S3": "fail"}),
    ],
)
def test_the_study_can_fail_each_gate(tmp_path, changes, outcomes):
    options = {"periods": (0.012, 0.024, 0.048), "conditions": ("clean", "raw", "sdil"), "seconds": 1, "draws": 4}
    with ResultsFolder(tmp_path, {}) as folder, ThreadPoolExecutor(1) as executor:
        findings = study.run(Settings(**options | changes), Runner(folder, executor))
    assert {each.id: each.outcome for each in findings.gates if each.id in outcomes} == outcomes


def test_the_study_overlays_recordings_that_alternate(tmp_path):
    experiment, board = alternating(np.arange(1, 1000, 40)), simulated.known_board(0)
    steady, switching = simulated.record(board, [experiment.varied(repeats=1), experiment], seed=0)
    options = {"periods": (0.012, 0.048), "conditions": ("clean", "raw", "sdil"), "seconds": 3, "draws": 16}
    settings = Settings(recordings=tmp_path / "lab", out=tmp_path / "out", threads=1, **options)
    circuits.save_recording(tmp_path / "lab" / "steady.npz", steady)
    with pytest.raises(InputError, match="alternates tasks"):
        run_study(settings)
    circuits.save_recording(tmp_path / "lab" / "switching.npz", switching)
    findings = run_study(settings)
    assert [(row["recording"], row["period"]) for row in findings.results["measured"]] == [("switching.npz", 0.002)]
    (row,) = findings.results["measured"]
    assert row["twin_combined_error"] == pytest.approx(row["combined_error"], rel=0.2)
    assert findings.results["regression"]["floor_removed"]["sdil"].low > 0.9
    assert len(findings.runs) == 2 * 2 * 3 * 16
