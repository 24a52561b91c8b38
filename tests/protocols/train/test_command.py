import json

import numpy as np
import pandas as pd
import pytest

import circuits
from circuits.tabular.selection import Choice, tune
from protocols.command import main, parse
from protocols.train import work
from protocols.train.problem import pose
from protocols.train.settings import Settings

RANDOM = np.random.default_rng(0)
NAMES = np.array(["=1+1", "<b>Épervier</b>", "$x^$"])
CLASSES = np.arange(90) % 3
FEATURES = np.array([[0, 0], [40, 0], [20, 3]])[CLASSES] + RANDOM.normal(size=(90, 2)) * [2, 0.2]


@pytest.fixture
def table(tmp_path):
    def save(labels, features=FEATURES):
        pd.DataFrame(features, columns=["a", "b"]).assign(y=labels).to_csv(tmp_path / "table.csv", index=False)
        return ["--data", str(tmp_path / "table.csv"), "--label", "y", "--out", str(tmp_path / "out"), "--threads", "1"]

    return save


def results(tmp_path):
    return json.loads((tmp_path / "out" / "summary.json").read_text())["results"]


def final_run(problem, signal, exposure, condition="clean", candidate=0):
    return work.final_runs(problem, Choice(problem.candidates[candidate], signal, exposure), condition, [0])


def test_classes_of_any_name(table, tmp_path, capsys):
    arguments, out = table(NAMES[CLASSES]), tmp_path / "out"
    arguments += ["--seeds", "2", "--epochs", "60"]
    main(Settings, arguments)
    accuracy = results(tmp_path)["test_accuracy"]
    assert accuracy["clean"] == accuracy["sdil"] == 1
    assert results(tmp_path)["network"] == "linear" and len(capsys.readouterr().out.splitlines()) <= 24
    assert "24 resistor edges" in (out / "report.html").read_text(encoding="utf-8")
    assert "<b>Épervier" not in (out / "report.html").read_text(encoding="utf-8")
    assert set(pd.read_csv(out / "predictions.csv").label) == {"'=1+1", *NAMES[1:]}

    # The stored files are enough to answer for a row without the command.
    rows, scale = pd.read_csv(out / "predictions.csv").row - 2, pd.read_csv(out / "inputs.csv")
    volts = (FEATURES[rows] - scale.least.values) / (scale.most - scale.least).values * scale.volts_at_most.values
    network, gates, chip = circuits.load_network(out / "networks" / "sdil.npz")
    answers = circuits.classify(circuits.predict(network, gates, volts, chip=chip))
    assert (np.sort(NAMES)[answers] == NAMES[CLASSES[rows]]).all()

    table(NAMES[CLASSES[::-1]])
    with pytest.raises(SystemExit, match="2"):
        main(Settings, arguments)


def test_regression_on_an_edge_list(table, tmp_path):
    (tmp_path / "edges.csv").write_text("".join(f"{a};{b}\n" for a in ("p", "q", "lo", "hi") for b in ("u", "v")))
    terminals = ["--sources", "p", "q", "--outputs", "u", "v", "--constants", "lo=0", "hi=0.45"]
    options = ["--edges", str(tmp_path / "edges.csv"), *terminals, "--conditions", "clean", "--seeds", "9"]
    main(Settings, [*table(FEATURES @ [3, -20] + 500), *options])
    assert results(tmp_path)["test_mse"]["clean"] < 1e-6 * results(tmp_path)["constant_guess"]
    assert pd.read_csv(tmp_path / "out" / "runs.csv").seed.tolist() == list(range(9))


def test_two_classes_on_a_single_node(table, tmp_path):
    (tmp_path / "edges.csv").write_text("p,o\nq,o\n")
    options = ["--edges", str(tmp_path / "edges.csv"), "--sources", "p", "q", "--outputs", "o"]
    problem = pose(parse(Settings, [*table(CLASSES == 2), *options]))
    assert problem.score(final_run(problem, 0.02, 0.003)["answers"]) == 1


@pytest.mark.parametrize("candidate", [0, 1])
def test_test_rows_reach_neither_scale_nor_choice_nor_gates(table, candidate):
    labels, seen = FEATURES @ [3.0, -20.0], []
    for _ in range(2):
        features = FEATURES.copy()
        if seen:
            features[seen[0][0]], labels[seen[0][0]] = 1e3, -1e3
        problem = pose(parse(Settings, [*table(labels, features), "--epochs", "4", "--signal", "0.03"]))
        entry, rows = (problem.candidates[candidate], "sdil"), (problem.training, problem.folds)
        [choice] = tune([entry], *rows, lambda trials: [trial() for trial in trials.values()])
        seen.append((problem.test_rows - 2, choice.error, final_run(problem, 0.03, 1e-5, "sdil", candidate)["gates"]))
    np.testing.assert_equal(*seen)


def test_a_network_that_a_linear_model_beats_is_named(table, tmp_path, capsys):
    options = ["--network", "diode", "--epochs", "1", "--exposure", "1e-9", "--signal", "0.01", "--seeds", "1"]
    main(Settings, [*table(FEATURES @ [3, -20]), *options, "--conditions", "clean"])
    assert "On ideal parts, the network fits the test rows worse than a linear model." in capsys.readouterr().out
    assert results(tmp_path)["linear_model"] < 0.01 * results(tmp_path)["test_mse"]["clean"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "z"], "no column named 'z'"),
        (["--network", "diode", "--element", "transistor"], "its own resistors"),
        (["--network", "diode", "--edges", "absent.csv"], "one or the other"),
        (["--sources", "p"], "--edges"),
        (["--edges", "absent.csv", "--outputs", "u", "v"], "needs 3, or 6"),
        (["--edges", "absent.csv", "--constants", "lo"], "NODE=VOLTS"),
        (["--edges", "absent.csv"], "Cannot read"),
        (["--label", "a", "--kind", "classification"], "too few rows"),
    ],
)
def test_bad_input_gets_one_message(table, capsys, options, message):
    with pytest.raises(SystemExit, match="2"):
        main(Settings, [*table(NAMES[CLASSES]), *options])
    assert message in capsys.readouterr().err


def test_outliers_do_not_squeeze_the_other_rows(table):
    features = FEATURES.copy()
    features[:2, 1] = 1e6
    problem = pose(parse(Settings, table(CLASSES == 2, features)))
    assert np.isfinite(problem.candidates[0].inputs.clip_above).tolist() == [False, True]
    assert "'b' has outliers" in problem.notes[0]
    assert problem.score(final_run(problem, 0.01, 0.001)["answers"]) > 0.9
    # A label that follows the large values needs them.
    assert np.isinf(pose(parse(Settings, table(features @ [3.0, 2.0], features))).candidates[0].inputs.clip_above).all()


def test_unused_weights_and_a_poor_fit_are_named(table, tmp_path, capsys):
    (tmp_path / "edges.csv").write_text("id,node1,node2,weight\n1,p,o,0.5\n2,q,o,2\n")
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 10) + np.random.default_rng(0).normal(0, 0.01, (40, 2))
    options = ["--edges", str(tmp_path / "edges.csv"), "--sources", "p", "q", "--outputs", "o", "--quick"]
    main(Settings, [*table([0, 1, 1, 0] * 10, corners), *options, "--conditions", "clean"])
    assert "'node1' and 'node2'. Not used: 'id', 'weight'" in results(tmp_path)["notes"][0]
    assert "poorly" in capsys.readouterr().out


def test_a_one_in_the_first_row_does_not_invert_the_saved_circuit(table, tmp_path):
    labels = (CLASSES == 0).astype(int)
    main(Settings, [*table(labels), "--conditions", "clean", "--seeds", "1", "--epochs", "50", "--network", "linear"])
    network, gates, _ = circuits.load_network(tmp_path / "out" / "networks" / "clean.npz")
    volts = circuits.VoltageScale.fit(FEATURES).to_volts(FEATURES)
    assert (circuits.classify(circuits.predict(network, gates, volts)) == labels).mean() > 0.9


def test_gaps_are_filled_from_the_training_rows_and_counted(table, tmp_path, capsys):
    features, labels = FEATURES.copy(), NAMES[CLASSES]
    features[:9, 0], labels[-2:] = np.nan, ""
    arguments = [*table(labels, features), "--label", "last", "--quick", "--network", "linear", "--conditions", "clean"]
    main(Settings, arguments)
    assert results(tmp_path)["missing"] == {"y": 2, "a": 9}
    assert "9 in 'a'" in " ".join(capsys.readouterr().out.split())
    medians = np.nanmedian(pose(parse(Settings, arguments)).training.features, axis=0)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out" / "inputs.csv").fill, medians)


def test_hidden_layers_that_would_take_weeks_are_refused():
    with pytest.raises(circuits.InputError, match="--hidden is 2890000"):
        Settings(data="table.csv", label="y", hidden=(1700, 1700))
