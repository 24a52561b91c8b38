import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Runs an example in an empty folder, and gives its variables."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))
    plt.close("all")


def test_allostery(example):
    assert example("allostery")["training"].errors[0, -1] < 1e-8


def test_iris(example):
    errors = {name: each.held_out_errors[:, -1].mean() for name, each in example("iris")["trainings"].items()}
    assert max(errors["clean"], errors["sdil"]) < 0.1 < errors["raw"]


def test_xor(example):
    solved = example("xor")["solved"]
    assert solved["clean"] >= 9 and solved["sdil"] >= 9


def test_xor_voltages(example):
    misses = example("xor_voltages")["misses"]
    assert np.median(misses[0.6, 5.05]) < 1e-3 < misses[1.0, 5.0].min()


def test_tanh_edge(example):
    errors = example("tanh_edge")["errors"]
    assert errors["sdil"] < 0.02 < errors["raw"]


def test_stepped_resistors(example):
    training = example("stepped_resistors")["training"]
    assert np.isin(training.gates, range(1, 129)).all()
    assert training.errors[:, -1].mean() < 0.15 < 0.4 < training.errors[:, 0].mean()


def test_real_board(example):
    found = example("real_board")
    ladder, *_, board = (found["final_error"](each, "overclamp", draws=4) for each in found["NETWORKS"].values())
    assert board < 0.02 < ladder


def test_damage(example):
    errors = example("damage")["training"].errors[0]
    assert (errors[[30, 60]] > 1000 * errors[[29, 59]]).all() and (errors[[59, 90]] < errors[[30, 60]] / 1000).all()


def test_own_correction(example):
    errors = example("own_correction")["errors"]
    assert errors["running mean"] < 0.05 < errors["none"]


def test_skipped_updates(example):
    found = example("skipped_updates")
    assert found["runs"].reached_zero.all() and found["epochs"][1.0] < found["epochs"][0.5] < found["epochs"][0.1]


def test_low_power(example):
    found = example("low_power")
    assert found["watts"][1e-3] < found["watts"][1e-4] < found["watts"][0] / 2 and max(found["errors"].values()) < 1e-3


def test_own_loss(example):
    misses = example("own_loss")["misses"]
    assert misses["Huber"] < 1e-3 and misses["squared"] > 0.02


def test_own_engine(example):
    found = example("own_engine")
    assert found["difference"] < 1e-9 and found["own"].errors[0, -1] == 0


def test_digits_at_small_size(example):
    digits = example("digits")
    pixels, _, labels, _ = digits["split_digits"](0)
    training = digits["learn"](pixels[:600], labels[:600], "sdil", runs=1, epochs=3)
    assert np.mean(digits["read_digits"](training, pixels[600:], 0) == labels[600:]) > 0.85


@pytest.mark.spice
def test_digits_agree_with_ngspice(example):
    digits = example("digits")
    pixels, _, labels, _ = digits["split_digits"](0)
    training = digits["learn"](pixels[:600], labels[:600], "sdil", runs=1, epochs=1)
    same, difference = digits["check_in_ngspice"](training, pixels[600:605])
    assert same == 5 and difference < 1e-7


def test_digits_on_diodes(example):
    assert example("digits_diodes")["score"]("sdil", runs=1) > 0.95


def test_flaky_bench(example):
    with pytest.warns(RuntimeWarning, match="the instrument is off"):
        found = example("flaky_bench")
    stopped, sdil, raw = (found[name].errors[0] for name in ("stopped", "sdil", "raw"))
    assert 2 < np.isfinite(stopped).sum() < len(stopped) and found["bench"].starts > 1
    assert sdil[-1] == 0 < raw[-1]
