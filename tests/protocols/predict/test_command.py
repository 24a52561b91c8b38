import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import circuits
from protocols import command
from protocols.predict.command import main
from protocols.predict.folder import read_model
from protocols.train.settings import Settings

RELEASED = Path(__file__).parents[2] / "release/format_1"
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RANDOM.normal(size=200), "soil": RANDOM.choice(["clay", "average", "=loam"], 200)})
TABLE["z"] = RANDOM.normal(50, 10, 200)
TABLE["=kind"] = np.where((abs(TABLE.x) > 0.7) ^ (TABLE.soil == "clay"), "@far", "near")
QUICK = {"epochs": 30, "seeds": 1, "conditions": ("sdil",), "threads": 1}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    TABLE.to_csv(folder / "table.csv", index=False)
    findings = command.run_study(Settings(data=folder / "table.csv", label="=kind", out=folder / "fit", **QUICK))
    assert findings.results["network"] == "diode" and findings.results["test_accuracy"]["sdil"] > 0.85
    return folder / "fit"


@pytest.fixture
def answer(model, tmp_path):
    def run(rows, *options, model=model, header=True):
        rows.to_csv(tmp_path / "new.csv", index=False, header=header)
        files = ["--data", str(tmp_path / "new.csv"), "--out", str(tmp_path / "answers.csv")]
        main(["--model", str(model), *files, *options])
        return pd.read_csv(tmp_path / "answers.csv", keep_default_na=False)

    return run


def refusal(capsys, answer, *arguments, **options):
    with pytest.raises(SystemExit, match="2"):
        answer(*arguments, **options)
    return capsys.readouterr().err


def test_answers_are_the_trainings_and_the_estimators(model, answer):
    rows = TABLE[["z", "soil", "x"]].rename(columns={"x": "X"}).assign(name="=cmd()")
    answers = answer(rows.replace("clay", "Clay."), "--keep", "name").set_index("row")
    assert list(answers) == ["name", "'=kind"] and set(answers.name) == {"'=cmd()"}
    stored = pd.read_csv(model / "predictions.csv")
    assert answers["'=kind"][stored.row].tolist() == stored.sdil.tolist()

    data = circuits.read_dataset(model.parent / "table.csv", "=kind", note=str)
    taught = ~np.isin(data.rows, stored.row)
    fitted = circuits.CircuitClassifier(epochs=30, condition="sdil").fit(data.features[taught], data.labels[taught])
    np.testing.assert_array_equal(fitted.gates_, circuits.load_network(model / "networks/sdil.npz").gates)


@pytest.mark.spice
def test_ngspice_agrees_with_the_saved_diode_network(model, tmp_path):
    stored = read_model(model, None).model
    row, deck = np.array([[0.4, 0, 0, 1, 55]]), tmp_path / "saved.cir"
    options = ["--network", model / "networks/sdil.npz", "--out", deck, "--inputs"]
    subprocess.run(
        [sys.executable, "-m", "netlists", *options, *map("{:.12f}".format, stored.volts(row)[0])], check=True
    )
    printed = subprocess.run(["ngspice", "-b", deck], capture_output=True, text=True).stdout
    volts = float(re.search(rf"\sn{stored.network.output_nodes[0]}\s+(\S+)", printed)[1])
    assert volts == pytest.approx(stored.outputs(row).item(), rel=1e-5)


def test_a_lone_row_whose_category_sounds_like_a_summary(answer):
    rows = pd.DataFrame({"soil": ["clay", "average"], "x": [0, 0], "z": [50, 50]})
    assert answer(rows)["'=kind"].tolist() == ["'@far", "near"]


def test_gaps_and_unseen_categories_are_filled_and_named(model, answer):
    median = pd.read_csv(model / "inputs.csv").fill[0]
    rows = pd.DataFrame({"x": [np.nan, median, 0], "soil": ["clay", "clay", "sand"], "z": 50})
    with pytest.warns(circuits.InputWarning) as notes:
        answers = answer(rows)
    assert "'sand', in row 4" in str(notes[0].message)
    assert answers.filled.tolist() == ["x", "", "soil"] and answers["'=kind"][0] == answers["'=kind"][1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (TABLE.drop(columns="z"), [], "needs: 'z'"),
        (TABLE.assign(soil=1), [], "was not seen in training"),
        (TABLE.assign(z="tall"), [], "not a finite number"),
        (TABLE, ["--condition", "raw"], "one of sdil"),
        (TABLE, ["--model", "absent"], "not a folder"),
    ],
)
def test_bad_input_gets_one_message(answer, capsys, rows, options, message):
    assert message in refusal(capsys, answer, rows, *options)


def test_nothing_is_overwritten_unasked_and_inputs_never(model, answer, tmp_path, capsys):
    assert answer(TABLE).equals(answer(TABLE))
    assert "--overwrite" in refusal(capsys, answer, TABLE[:5])
    assert len(answer(TABLE[:5], "--overwrite")) == 5
    for path in (tmp_path / "new.csv", model / "inputs.csv"):
        assert "inputs, so it is kept" in refusal(capsys, answer, TABLE, "--overwrite", "--out", str(path))


def test_a_regression_with_no_header_and_its_label_first(answer, tmp_path, without_figures):
    rows = TABLE[["x", "z"]]
    pd.concat([3 * rows.x - rows.z, rows], axis=1).to_csv(tmp_path / "bare.csv", index=False, header=False)
    command.run_study(Settings(data=tmp_path / "bare.csv", label="1", out=tmp_path / "fit", network="linear", **QUICK))
    np.testing.assert_allclose(answer(rows, model=tmp_path / "fit", header=False)["1"], 3 * rows.x - rows.z, atol=0.5)


def test_a_folder_of_the_first_release(answer, tmp_path, capsys):
    folder, rows = RELEASED / "mixed_fit", pd.read_csv(RELEASED / "mixed_table.csv")
    stored = pd.read_csv(folder / "predictions.csv")
    np.testing.assert_allclose(answer(rows, model=folder).set_index("row").y[stored.row], stored.sdil, rtol=1e-9)
    assert "stored no value to fill in" in refusal(capsys, answer, rows.assign(a=np.nan), model=folder)
    damaged = shutil.copytree(folder, tmp_path / "damaged")
    pd.read_csv(folder / "inputs.csv").drop(columns="most").to_csv(damaged / "inputs.csv")
    assert "no 'most'" in refusal(capsys, answer, rows, model=damaged)
    assert "lacks inputs.csv" in refusal(capsys, answer, rows, model=RELEASED / "fit")
