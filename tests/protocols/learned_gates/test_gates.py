import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from analysis import Bootstrap, Gate, Interval, Seal
from protocols.command import run_study
from protocols.learned_gates import Receiver, evaluation, gates, gradient_check, integrity, study
from protocols.learned_gates.evaluation import Comparison, Scores, compare
from protocols.learned_gates.model.data import evaluation_sets, training_batch
from protocols.learned_gates.model.wirings import WIRINGS, initial_weights
from protocols.learned_gates.settings import Settings

WINNING = Comparison(Interval(2, 1, 3), gain=0.05, wins=2, initialisations=3, baseline_loss=2, adaptive_loss=1)


@pytest.mark.parametrize(
    "change", [{"gain": 0.049}, {"difference": Interval(2, 0, 3)}, {"wins": 1}, {"adaptive_loss": 2}]
)
def test_each_condition_of_a_comparison_counts(change):
    assert gates.judge_comparison(gates.S2, WINNING, with_loss=True).outcome == "pass"
    assert gates.judge_comparison(gates.S2, replace(WINNING, **change), with_loss=True).outcome == "fail"


def test_one_low_ablation_ratio_fails():
    assert gates.judge_ablations({"main": {"erased": 0.9}, "transfer": {"erased": 1.2}}).outcome == "pass"
    assert gates.judge_ablations({"main": {"erased": 1.2}, "transfer": {"erased": 0.89}}).outcome == "fail"


def test_a_failed_check_outranks_a_skipped_one():
    check = Gate("check", "")
    passed, skipped, failed = check.judge(True, ""), check.skip("absent"), check.judge(False, "wrong")
    assert gates.judge_integrity([passed, skipped]).outcome == "not_evaluated"
    assert gates.judge_integrity([passed, skipped, failed]).outcome == "fail"


def test_comparison_resamples_histories():
    baseline, adaptive = np.random.default_rng(0).random((2, 3, 50))
    adaptive[0], adaptive[1], adaptive[2] = adaptive[0] / 2, baseline[1], adaptive[2] / 3
    result = compare(Scores(*[baseline] * 3), Scores(*[adaptive] * 3), Bootstrap(50, 200, 7))
    expected = Bootstrap(50, 200, 7).mean((baseline - adaptive).mean(axis=0))
    assert [result.difference.low, result.difference.high] == pytest.approx([expected.low, expected.high])
    assert (result.wins, result.gain) == (2, pytest.approx(1 - adaptive.mean() / baseline.mean()))


def test_integrity_checks_notice_faults(quick_run):
    class Peeking(Receiver):
        def play(self, episodes):
            readout = super().play(episodes)
            return replace(readout, estimates=readout.estimates + 1e-6 * readout.states)

    episodes, untrained = training_batch(0, 1).episodes(), Receiver(initial_weights(0), WIRINGS["adaptive"])
    readout = untrained.play(episodes)
    for name in ("gates", "thresholds", "replies"):
        assert not integrity.obeys_channel(replace(readout, **{name: 100 * getattr(readout, name)}), graded=False)
    impostor = {"adaptive-20261012": Peeking(untrained.weights, untrained.wiring)}
    outcomes = {check.id: check.outcome for check in integrity.check_runs(impostor, Seal.read(quick_run[0].out))}
    assert outcomes == {"blindness": "fail", "channel": "pass", "seal": "fail"}


def test_a_barely_trained_study_with_a_leaking_memory_and_no_gradient_fails_every_gate(
    tmp_path, monkeypatch, without_figures
):
    def leaking(self, episodes, play=Receiver.play):
        """Most of each error is known without a read, and replies are too large."""
        readout = play(self, episodes)
        return replace(readout, errors=readout.errors / 10, replies=2 * readout.replies)

    monkeypatch.setattr(Receiver, "play", leaking)
    monkeypatch.setattr(gradient_check, "add_block_gradient", lambda *arguments: None)
    monkeypatch.setattr(evaluation, "evaluation_sets", lambda quick: evaluation_sets(quick=True))
    monkeypatch.setattr(study, "find_engine", lambda: Path(shutil.which("false")))
    findings = run_study(Settings(seeds=1, updates=1, threads=1, out=tmp_path))
    assert [verdict.outcome for verdict in findings.gates] == ["fail"] * 6
    failed = [check.id for check in findings.results["integrity"] if check.outcome == "fail"]
    assert failed == ["channel", "gradient", "browser"]
