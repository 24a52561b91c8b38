import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from circuits import InputError
from protocols.command import run_study
from protocols.plugin_transfer import data, gates, report, training
from protocols.plugin_transfer.endpoints import compare
from protocols.plugin_transfer.settings import Settings

SMALL = Settings(seeds=2, epochs=3, width=8, rates=(0.001, 0.03), severities=(4.0,), threads=1)


def write_table(path, features, labels):
    pd.DataFrame(features).add_prefix("x").assign(kind=np.array(["a", "b", "c", "d"])[labels]).to_csv(path, index=False)
    return path


def test_a_table_is_studied_counted_and_pinned(blobs, tmp_path):
    table = write_table(tmp_path / "table.csv", blobs.features, blobs.labels)
    settings = replace(SMALL, data=table, label="kind", out=tmp_path / "out")
    run_study(settings)
    summary, runs = json.loads((settings.out / "summary.json").read_text()), pd.read_csv(settings.out / "runs.csv")
    assert summary["results"]["data"] == {"name": "table.csv", "rows": 123, "features": 5, "classes": 3}
    assert [gate["outcome"] == "not_evaluated" for gate in summary["gates"]] == [True, False, False] * 3
    assert len(runs) == 3 * 2 * 5 and set(runs["status"]) == {"ok"}
    assert runs[runs["condition"] == "clean"]["test_accuracy"].mean() > 0.6
    assert (runs.groupby(["backbone", "seed"])["rate"].nunique() == 1).all()
    assert set(runs["teaching_observations"]) == {16 * 75 * 3}
    costs = runs.groupby("condition", sort=False)[["neutral_observations", "stored_scalars"]].mean()
    assert costs.to_numpy().tolist() == [[0, 0], [0, 0], [0, 0], [16 * 75, 16], [16 * 75 * 3, 16]]

    write_table(table, blobs.features + 1, blobs.labels)
    with pytest.raises(InputError, match="holds other work: data was"):
        run_study(settings)


def test_test_rows_change_nothing_but_the_test_accuracy(blobs):
    split = blobs.split(0)
    numbered = replace(blobs, features=np.arange(123.0)[:, None]).split(0)
    is_test = np.argsort(np.concatenate([rows.features[:, 0] for rows in numbered])) >= 123 - len(split.test.labels)
    spoiled = replace(blobs, features=np.where(is_test[:, None], 1e3, blobs.features))
    before, after = (training.run_seed(each, "predictive_coding", 0, SMALL) for each in (blobs, spoiled))
    assert before.pop("test_accuracy") != after.pop("test_accuracy")
    assert before == after


def test_tuning_trains_clean_learners_only_and_takes_the_best(blobs, monkeypatch):
    learners, build, split = [], training.Learner, blobs.split(0)
    monkeypatch.setattr(training, "Learner", lambda *given: learners.append(build(*given)) or learners[-1])
    model = training.Model("equilibrium_propagation", 5, 8, 3, seed=0)
    rate, nudge = training.tune(model, split.training, split.validation, SMALL)
    best = max(learners, key=lambda learner: learner.accuracy(*split.validation))
    assert (rate, nudge) == (0.03, best.model.nudge)
    assert [learner.channel_means()[training.RESIDUAL_SQUARED].max() for learner in learners] == [0] * 4


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_split_is_stratified_and_standardised_in_any_unit(blobs, unit):
    split = replace(blobs, features=np.column_stack([unit * blobs.features, np.full(123, 0.1)])).split(5)
    assert [np.bincount(rows.labels).tolist() for rows in split] == [[25] * 3, [8] * 3, [8] * 3]
    np.testing.assert_allclose(split.training.features.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(split.training.features.std(axis=0), [1, 1, 1, 1, 1, 0])


def made_up_runs(**accuracies):
    rows = [
        ("predictive_coding", seed, name, 0.0 if name == "clean" else 4.0, accuracy, 0.0)
        for name in training.CONDITIONS
        for seed, accuracy in enumerate(accuracies.get(name, accuracies["sdil"]))
    ]
    return pd.DataFrame(rows, columns=["backbone", "seed", "condition", "severity", "test_accuracy", "unsettled_share"])


def outcomes(runs):
    return [verdict.outcome for verdict in gates.judge(compare(runs), on_digits=True)]


def test_a_rescue_passes_the_gates_and_its_costs_are_told():
    runs = made_up_runs(clean=[0.96, 0.95, 0.97], raw=[0.55, 0.56, 0.57], sdil=[0.86, 0.85, 0.87])
    assert compare(runs)[0].recovery.estimate == pytest.approx(0.75)
    assert outcomes(runs) == ["not_evaluated"] * 3 + ["pass"] * 3 + ["not_evaluated"] * 3
    told = report.answer(compare(runs), "a table")
    assert "above uncorrected in 1 and below it in 0, above a single calibration in 0, and below clean in 1" in told


@pytest.mark.parametrize(
    ("changes", "failing"),
    [({"rates": (1e-12,)}, "123"), ({"rates": (0.01,), "read_noise": 1000}, "3")],
    ids=["nothing is learned", "noise swamps what SDIL removes"],
)
def test_the_study_can_fail_each_gate(tmp_path, without_figures, changes, failing):
    findings = run_study(replace(SMALL, seeds=3, epochs=1, out=tmp_path, **changes))
    assert [gate.outcome for gate in findings.gates if gate.id[-1] in failing] == ["fail"] * 3 * len(failing)


def test_without_resolved_damage_there_is_no_recovery():
    runs = made_up_runs(clean=[0.92, 0.91, 0.93], raw=[0.90, 0.92, 0.91], sdil=[0.80, 0.81, 0.82])
    assert compare(runs)[0].recovery is None
    assert outcomes(runs)[3:6] == ["fail"] * 3
    assert "above uncorrected in 0 and below it in 1" in report.answer(compare(runs), "a table")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": 20}, "multiple of 8"),
        ({"seeds": 1}, "--seeds is 1"),
        ({"severities": (1.0, 1.0)}, "each only once"),
        ({"rates": (0.0,)}, "--rates is 0.0"),
        ({"label": "kind"}, "--data and --label"),
    ],
)
def test_bad_settings_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        Settings(**changes)


def test_a_class_too_small_to_split_is_named(blobs, tmp_path):
    table = write_table(tmp_path / "table.csv", blobs.features, np.append(blobs.labels[:-2], [3, 3]))
    with pytest.raises(InputError, match="class 'd' of 'kind' is in only 2"):
        data.load_table(table, "kind")


def test_training_rows_without_variation_are_refused(blobs):
    with pytest.raises(InputError, match="No feature of blobs varies"):
        replace(blobs, features=np.ones((123, 2))).split(0)
