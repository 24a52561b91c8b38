import dataclasses
import os

import networkx as nx
import numpy as np
import pytest

import circuits
from circuits import InputError

TASKS = circuits.ring_tasks()[:2]
PARTS = dataclasses.replace(circuits.HARDWARE_PARTS, read_noise=1e-3)
OPTIONS = {"exposure": 0.01, "parts": PARTS, "draws": 2, "shuffle": True, "record_every": 3, "count_energy": True}


def halve(edge):
    edge.memory[0] = 0.5 * (edge.memory[0] + edge.neutral)
    return edge.reading - edge.memory[0]


def assert_same(first, second):
    for ours, theirs in zip(first.state, second.state, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(first.errors, second.errors)
    np.testing.assert_array_equal(first.trajectory, second.trajectory)
    assert first.to_frame().drop(columns="wall_time").equals(second.to_frame().drop(columns="wall_time"))


@pytest.mark.parametrize("element", [circuits.RESISTOR, circuits.TRANSISTOR])
@pytest.mark.parametrize("condition", ["autozero", "constant_calibration", "matched_noise"])
def test_a_loaded_training_continues_exactly(tmp_path, element, condition):
    network, options = circuits.periodic_grid(4, element), {**OPTIONS, "condition": condition, "damage": {1: [3]}}
    circuits.save_training(tmp_path / "run", circuits.train(network, TASKS, epochs=3, **options))
    loaded = circuits.load_training(tmp_path / "run")
    assert loaded.procedure.condition == circuits.CONDITIONS[condition]
    assert_same(circuits.resume(loaded, epochs=4), circuits.train(network, TASKS, epochs=7, **options))
    saved = circuits.load_network(tmp_path / "run", run=3)
    outputs = circuits.predict(saved.network, saved.gates, TASKS[1].inputs, chip=saved.chip)
    np.testing.assert_array_equal(outputs, loaded.predict(TASKS[1].inputs, run=3))


def test_an_own_rule_is_passed_again(tmp_path):
    options = {**OPTIONS, "correction": circuits.Correction(halve, every=1, memory=1)}
    circuits.save_training(tmp_path / "a", circuits.train(circuits.periodic_grid(), TASKS, epochs=2, **options))
    with pytest.raises(InputError, match="rule=halve"):
        circuits.resume(circuits.load_training(tmp_path / "a"), epochs=1)
    with pytest.raises(InputError, match="used the rule halve"):
        circuits.load_training(tmp_path / "a", rule=assert_same)
    resumed = circuits.resume(circuits.load_training(tmp_path / "a", rule=halve), epochs=2)
    assert_same(resumed, circuits.train(circuits.periodic_grid(), TASKS, epochs=4, **options))


def test_a_network_keeps_its_labels_element_and_chip(tmp_path):
    graph = nx.Graph([((0, 1), "é"), ("é", 7), (7, "7")])
    element = circuits.Transistor(gate_range=(0.5, 6), learning_rate=99.0, body="first")
    network = circuits.Network.from_graph(graph, sources=[(0, 1)], constants={"7": 0.2}, outputs=[7], element=element)
    chip = PARTS.draw(3)
    circuits.save_network(tmp_path / "chip.npz", dataclasses.replace(network, source_resistance=50.0), chip=chip)
    saved = circuits.load_network(tmp_path / "chip.npz")
    assert (saved.network.labels, saved.network.element, saved.gates) == (((0, 1), "é", 7, "7"), element, None)
    assert (saved.network.constants, saved.network.source_resistance) == ({3: 0.2}, 50)
    np.testing.assert_equal(dataclasses.asdict(saved.chip), dataclasses.asdict(chip))


def test_unusable_files_are_refused(tmp_path):
    path = tmp_path / "network.npz"
    with pytest.raises(InputError, match="Cannot read"):
        circuits.load_network(path)
    circuits.save_network(path, circuits.periodic_grid())
    with pytest.raises(InputError, match="no training"):
        circuits.load_training(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        circuits.load_network(path)
    np.savez(path, format=3)
    with pytest.raises(InputError, match="format 3"):
        circuits.load_network(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    circuits.save_network(tmp_path / "a.npz", circuits.periodic_grid(), gates=2.0)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space"):
        circuits.save_network(tmp_path / "a.npz", circuits.periodic_grid(), gates=3.0)
    assert circuits.load_network(tmp_path / "a.npz").gates[0] == 2 and len(list(tmp_path.iterdir())) == 1
