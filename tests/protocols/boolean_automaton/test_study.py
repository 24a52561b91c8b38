import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from protocols.boolean_automaton import Recipe, Settings, checkpoint_bytes, gates, read_checkpoint, read_text, work
from protocols.boolean_automaton.analyses import construction
from protocols.command import main, run_study

HOSTILE = b"<script>[bold red]\x1b[2J\xff$x$ "


def test_a_run_judges_every_gate_and_explains_without_training_again(tmp_path, capsys, monkeypatch, request):
    options = f"--length 128 --epochs 3 --sparse-epochs 2 --conditions sgd --threads 1 --out {tmp_path}".split()
    main(Settings, options)
    assert "bundled wiki-style sample (not enwik)" in " ".join(capsys.readouterr().out.split())
    summary, runs = json.loads((tmp_path / "summary.json").read_text()), pd.read_csv(tmp_path / "runs.csv")
    assert [gate["id"] for gate in summary["gates"]] == [
        *(f"sgd_{gate.id}" for gate in gates.HYPOTHESES),
        "sgd_doubled_events",
    ]
    assert {gate["outcome"] for gate in summary["gates"]} == {"pass", "fail"}
    assert [claim["earned"] for claim in summary["claims"]] == [False] * 7 + [True]
    assert summary["results"]["doubled_event_bpc"] == pytest.approx(summary["results"]["trained_bpc"], abs=1e-5)
    assert runs["trained_bpc"].nunique() == 3
    assert summary["results"]["trained_bpc"] == pytest.approx(runs["trained_bpc"].mean())
    stored = read_checkpoint(tmp_path / "checkpoints" / "sgd-2.npz")
    assert stored.bpc(read_text(length=128)) == pytest.approx(runs["trained_bpc"][2])

    monkeypatch.setattr(work, "train", None)
    request.getfixturevalue("without_figures")
    main(Settings, [*options, "--explain", "4"])
    assert "At position 4, after '<wiki'" in " ".join(capsys.readouterr().out.split())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_dead_checkpoint_on_awkward_bytes_is_reported_as_text(tmp_path, capsys, network):
    dead = network.replace(**{name: 0 * array for name, array in network.arrays().items()})
    (tmp_path / "dead.npz").write_bytes(checkpoint_bytes(dead))
    (tmp_path / "<b>.bin").write_bytes(HOSTILE * 6)
    paths = ["--text", tmp_path / "<b>.bin", "--checkpoint", tmp_path / "dead.npz", "--out", tmp_path / "out"]
    main(Settings, [*map(str, paths), "--length", "128", "--explain", "25", "--threads", "1"])
    printed, page = capsys.readouterr().out, (tmp_path / "out" / "report.html").read_text()
    assert r"<script>[bold red]\x1b[2J\xff" in " ".join(printed.split()) and "\x1b" not in printed
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>" not in page
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["results"]["trained_bpc"] == pytest.approx(8)
    assert {gate["outcome"] for gate in summary["gates"][:-1]} == {"not_evaluated"}
    assert not (tmp_path / "out" / "checkpoints").exists()


def test_the_study_can_fail_every_gate(tmp_path, network, without_figures):
    small = Settings(
        length=128,
        epochs=300,
        sparse_epochs=(1,),
        conditions=("sgd", "adam"),
        sgd_rate=1e-4,
        adam_rate=0.005,
        threads=1,
    )
    verdicts = run_study(replace(small, out=tmp_path / "trained")).gates
    assert {v.id.partition("_")[2] for v in verdicts if v.outcome == "fail"} == {gate.id for gate in gates.HYPOTHESES}

    # Chaos amplifies even float64 rounding.
    (tmp_path / "chaotic.npz").write_bytes(checkpoint_bytes(network.replace(wh=10 * network.wh)))
    verdicts = run_study(replace(small, checkpoint=tmp_path / "chaotic.npz", out=tmp_path / "chaotic")).gates
    assert (verdicts[-1].id, verdicts[-1].outcome) == ("checkpoint_doubled_events", "fail")


def test_held_out_fits_never_see_the_second_half(text, monkeypatch):
    for module in (work, construction):
        monkeypatch.setattr(module, "held_out", lambda losses: losses[:99].mean())
    altered = np.r_[text[:100], text[:99:-1]]
    for score in (lambda x: work.train_on_first_half(x, Recipe("adam", 5), (0, 0)), construction.measure_held_out):
        assert score(altered) == pytest.approx(score(text), rel=1e-6)


# Each gate passes on these values, and fails once the named one is replaced.
PASSING = {
    "trained_bpc": 2.0,
    "unigram_bpc": 4.7,
    "float64_bpc": 2.0,
    "doubled_event_bpc": 2.0,
    "margin_share_above_one": 0.99,
    "sign_dynamics_bpc": 2.05,
    "top_20_bpc": 2.0,
    "random_20_bpc": 4.0,
    "pruned_bpc": 1.9,
    "random_pruned_bpc": 4.0,
    "deep_share": 0.8,
    "scrambled_deep_share": 0.3,
    "hebbian_wh_r": 0.7,
    "untrained_hebbian_wh_r": 0.0,
    "scrambled_hebbian_wh_r": 0.4,
    "wh_blend_bpc": 2.0,
    "log_ratio_bpc": 1.5,
    "log_ratio_held_out_bpc": 3.0,
    "held_out_bpc": 8.0,
    "early_stopped_held_out_bpc": 4.0,
    "unigram_held_out_bpc": 5.0,
}


@pytest.mark.parametrize(
    ("gate", "change"),
    [
        ("learned", {"unigram_bpc": 3.0}),
        ("saturated", {"margin_share_above_one": 0.5}),
        ("boolean", {"sign_dynamics_bpc": [1.9, 2.0, 2.09]}),
        ("twenty_units", {"random_20_bpc": 1.9}),
        ("pruning_helps", {"pruned_bpc": 2.0}),
        ("deep_offsets", {"scrambled_deep_share": 0.9}),
        ("hebbian_weights", {"scrambled_hebbian_wh_r": 0.8}),
        ("hebbian_weights", {"hebbian_wh_r": [0.7, 0.7, np.nan]}),
        ("hebbian_blend", {"wh_blend_bpc": 2.2}),
        ("doubled_events", {"doubled_event_bpc": [2.0, 2.0, np.nan]}),
        ("construction_in_sample", {"log_ratio_bpc": 2.5}),
        ("construction_held_out", {"early_stopped_held_out_bpc": 2.9}),
    ],
)
def test_each_gate_fails_for_its_own_reason(gate, change):
    verdicts = gates.judge(pd.DataFrame({"condition": ["sgd"] * 3} | PASSING | change))
    assert [verdict.id for verdict in verdicts if verdict.outcome != "pass"] == [f"sgd_{gate}"]
    assert sum(not claim.is_earned(verdicts) for claim in gates.claims(["sgd"])) == (7 if gate == "learned" else 1)
