import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import Seal
from analysis.ledger import Ledger
from circuits import InputError
from circuits.io import files
from protocols.command import run_study
from protocols.learned_gates import MODELS, Receiver, evaluation, memory_states
from protocols.learned_gates.model.histories import mixture


@pytest.fixture
def copy(quick_run, tmp_path):
    return replace(quick_run[0], out=shutil.copytree(quick_run[0].out, tmp_path / "copy"))


def summary(settings):
    return json.loads((settings.out / "summary.json").read_text())


def test_a_quick_run_reports_everything_and_leaves_held_out_sets_alone(quick_run):
    settings, codes = quick_run
    assert {100, 200} < codes and not codes & {300, 400, 500}
    found = summary(settings)
    assert [gate["outcome"] for gate in found["gates"][1:]] == ["not_evaluated"] * 5
    assert [claim["earned"] for claim in found["claims"]] == [False, False]
    assert [check["outcome"] for check in found["results"]["integrity"][:-1]] == ["pass"] * 4
    assert found["results"]["validation_steps"] == [0, 100, 120]
    errors = found["results"]["main_mse"]
    assert tuple(errors) == MODELS
    assert errors["graded_adaptive"] < errors["adaptive"] < found["results"]["zero_predictor_mse"]["main"] / 2
    assert pd.read_csv(settings.out / "runs.csv")["main_mse"].tolist() == pytest.approx(list(errors.values()))


def test_resuming_without_javascript_keeps_the_numbers_and_cannot_judge_s1(copy, monkeypatch, without_figures):
    before = summary(copy)
    next((copy.out / "units").iterdir()).unlink()
    monkeypatch.setenv("PATH", "")
    run_study(copy)
    after = summary(copy)
    assert after["results"]["comparisons"] == before["results"]["comparisons"]
    assert after["gates"][0]["outcome"] == "not_evaluated"
    assert "neither node nor chromium" in after["gates"][0]["evidence"]


def test_a_changed_weight_stops_the_study(copy):
    unit = next((copy.out / "units").iterdir())
    arrays = files.read_npz(unit, "")
    arrays["weights"][0, 0] += 1e-12
    unit.write_bytes(files.npz_bytes(arrays))
    with pytest.raises(InputError, match="has changed since"):
        run_study(copy)
    Ledger(copy.out).write(f"units/{unit.name}", unit.read_bytes(), over_damage=True)
    with pytest.raises(InputError, match="differ from the sealed ones"):
        run_study(copy)


def test_evaluation_draws_nothing_for_a_seal_that_does_not_fit(quick_run, monkeypatch):
    settings, seal = quick_run[0], Seal.read(quick_run[0].out)
    monkeypatch.setattr(evaluation, "evaluation_sets", lambda quick: pytest.fail("test data were drawn"))
    edited = replace(seal, sources=seal.sources | {"numba_kernels/learned_gates/forward.py": "0"})
    for stored, asked, message in [
        (seal, replace(settings, quick=False), r"setting has changed \(quick\)"),
        (seal, replace(settings, seeds=2), "run is missing"),
        (edited, settings, "source file has changed"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluation.evaluate(stored, asked)


def test_a_loaded_receiver_reads_new_histories(quick_run):
    receiver, histories = Receiver.load(str(quick_run[0].out)), mixture(np.random.default_rng(5), 300)
    original = histories.copy()
    readout = receiver.run(histories)
    np.testing.assert_array_equal(histories, original)
    assert readout.errors.mean() < np.mean(readout.states**2) / 2
    np.testing.assert_allclose(readout.losses, 100 * readout.errors + 10 * readout.displacements + 0.008)
    np.testing.assert_array_equal(readout.ask(np.eye(12)), readout.estimates)
    np.testing.assert_array_equal(readout.ask(np.eye(12)[3]), readout.estimates[:, 3])
    np.testing.assert_allclose(receiver.run(pd.DataFrame(1e-9 * histories)).estimates, readout.estimates, atol=1e-12)
    np.testing.assert_allclose(receiver.run(histories[0].tolist()).estimates, readout.estimates[:1], atol=1e-12)
    assert not np.array_equal(receiver.run(histories, seed=1).replies, readout.replies)
    assert Receiver.load(quick_run[0].out, "random").run(histories).gates.shape == (300, 8, 12)


@pytest.mark.parametrize(
    ("histories", "message"),
    [
        (np.ones((32, 5)), r"shape \(32, 5\)"),
        (np.ones((0, 32)), "one or more rows"),
        ([[1.0] * 32, [np.nan] * 32], "Row 1 .* NaN"),
        ([[1.0] * 32, [1.0]], "real numbers"),
        (["volts"] * 32, "real numbers"),
        (np.full(32, 1j), "complex"),
        (np.eye(32)[30:], "Row 1 .* nothing to read"),
        (np.broadcast_to(1.0, (10**10, 32)), "number of histories"),
    ],
)
def test_bad_histories_are_named(histories, message):
    with pytest.raises(InputError, match=message):
        memory_states(histories)


def test_loading_names_what_is_there(quick_run, tmp_path):
    with pytest.raises(InputError, match="has no seal"):
        Receiver.load(tmp_path)
    with pytest.raises(InputError, match="Choose from adaptive"):
        Receiver.load(quick_run[0].out, "adoptive")
    with pytest.raises(InputError, match=r"It holds fixed-20261012\."):
        Receiver.load(quick_run[0].out, "fixed", seed=0)
