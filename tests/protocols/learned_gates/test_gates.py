from dataclasses import replace

import numpy as np
import pytest

from analysis import Bootstrap, Gate, Interval, Seal
from protocols.learned_gates import Receiver, gates, integrity
from protocols.learned_gates.evaluation import Comparison, Scores, compare
from protocols.learned_gates.model.data import training_batch
from protocols.learned_gates.model.wirings import WIRINGS, initial_weights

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
    shorter = replace(untrained, weights=initial_weights(0, reads=7))
    assert integrity.check_resources({"whole": untrained, "shorter": shorter}).outcome == "fail"
