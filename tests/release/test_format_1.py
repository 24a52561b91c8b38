"""Files that release 0.1.0 wrote open whole, and give the numbers that it computed from them."""

import dataclasses
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import circuits
from netlists.export import build_deck
from netlists.options import Options
from protocols import boolean_automaton, learned_gates, operator_library
from protocols.command import run_study
from protocols.train.settings import Settings

FILES = Path(__file__).with_name("format_1")
EXPECTED = dict(np.load(FILES / "expected.npz"))
TRAININGS = sorted(path.stem for path in FILES.glob("trainings/*.npz"))
INPUTS = circuits.ring_tasks()[0].inputs


def halve(edge):
    edge.memory[0] = 0.5 * (edge.memory[0] + edge.neutral)
    return edge.reading - edge.memory[0]


def assert_as_released(found, name, tolerance=1e-8):
    """The default allows for another processor's rounding, and is far below any change of physics or noise."""
    np.testing.assert_allclose(found, EXPECTED[name], rtol=tolerance, atol=tolerance)


def without_read_noise(training):
    """The release drew it in its solver's order of nodes, so those draws cannot be repeated."""
    runs = tuple(dataclasses.replace(run, parts=dataclasses.replace(run.parts, read_noise=0)) for run in training.runs)
    return dataclasses.replace(training, runs=runs)


@pytest.mark.parametrize("name", TRAININGS)
def test_a_training_predicts_and_resumes_as_it_did(name, tmp_path):
    own = {"rule": halve} if name == "own_rule" else {}
    released = circuits.load_training(FILES / f"trainings/{name}.npz", **own)
    circuits.save_training(tmp_path / "again.npz", released)
    for training in (released, circuits.load_training(tmp_path / "again.npz", **own)):
        assert_as_released(training.predict(INPUTS, run=-1), f"{name}.outputs")
        later = circuits.resume(without_read_noise(training), epochs=2, threads=1)
        assert_as_released(later.gates, f"{name}.gates")
        assert_as_released(later.errors, f"{name}.errors")
        texts = str(EXPECTED[f"{name}.frame"]), later.to_frame().to_json(double_precision=15)
        expected, found = (pd.read_json(io.StringIO(text)) for text in texts)
        pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, rtol=1e-5, atol=1e-9)


def test_read_noise_resumes_at_the_size_that_it_had():
    ratios = []
    for name in set(TRAININGS) - {"clean", "own_rule"}:
        gates = circuits.resume(circuits.load_training(FILES / f"trainings/{name}.npz"), epochs=2, threads=1).gates
        ours, released = (
            np.linalg.norm(each - EXPECTED[f"{name}.gates"]) for each in (gates, EXPECTED[f"{name}.noisy_gates"])
        )
        ratios.append(ours / released)
    assert np.median(ratios) == pytest.approx(1, abs=0.25)


def test_labels_tags_damage_and_records_are_kept():
    training = circuits.load_training(FILES / "trainings/labels_and_tags.npz")
    network = training.network
    assert network.labels == ((0, 1), "é", "7", 7, "=low", 2.5) and network.positions.shape == (6, 2)
    assert (network.fixed, network.constants, network.source_resistance) == ((5,), {4: 0.1}, (5, 20, 50))
    assert training.runs[0].task.tags == {"site": "Zürich", "pair": (1, "b"), "size": 0.5}
    assert circuits.load_training(FILES / "trainings/damage.npz").network.removed == (3, 9)
    assert circuits.load_training(FILES / "trainings/resistor.npz").trajectory.shape == (4, 6, 32)


@pytest.mark.parametrize("name", ["labelled", "transistor"])
def test_a_network_predicts_on_its_chip(name):
    network, gates, chip = circuits.load_network(FILES / f"networks/{name}.npz")
    assert_as_released(circuits.predict(network, gates, INPUTS, chip=chip), f"network.{name}")


def test_a_bare_network():
    network, gates, chip = circuits.load_network(FILES / "networks/bare.npz")
    assert (network.edge_count, network.element, gates, chip) == (32, circuits.RESISTOR, None, None)


def test_a_recording():
    (recording,) = circuits.read_recordings(FILES / "recording.npz")
    assert_as_released(recording.error(recording.outputs), "recording")
    for name, stored in np.load(FILES / "recording.npz").items():
        assert name == "format" or np.array_equal(getattr(recording, name), stored)


def test_a_receiver():
    readout = learned_gates.Receiver.load(FILES / "receivers").read(EXPECTED["receiver.states"])
    assert_as_released(readout.estimates, "receiver.estimates")


def test_an_operator_library():
    found = operator_library.Library.load(FILES / "library.npz").decompose(EXPECTED["library.episodes"])
    assert_as_released(found.errors, "library.errors", 1e-4)


def test_a_checkpoint():
    network = boolean_automaton.read_checkpoint(FILES / "checkpoint.npz")
    assert_as_released(network.bpc(b"the quick brown fox jumps over the lazy dog"), "checkpoint", 1e-4)


def test_a_results_folder_opens_and_is_never_mixed_with_new_work(tmp_path):
    network, gates, chip = circuits.load_network(FILES / "fit/networks/sdil.npz")
    assert_as_released(circuits.predict(network, gates, EXPECTED["fit.inputs"], chip=chip), "fit.outputs")
    out = shutil.copytree(FILES / "fit", tmp_path / "fit")
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    with pytest.raises(circuits.InputError, match="holds other work"):
        run_study(Settings(data=FILES / "table.csv", label="y", out=out))
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == before


def test_a_row_of_a_ring_study_trains_to_the_same_gates():
    deck = build_deck(Options(runs=FILES / "ladder/runs.csv", row=3, trained=True))
    texts = deck, (FILES / "row_3.cir").read_text()
    found, expected = (np.array(re.findall(r"(?m)^Vg\d+ g\d+ 0 (\S+)", text), float) for text in texts)
    assert len(expected) == 32
    np.testing.assert_allclose(found, expected, atol=1e-8)
