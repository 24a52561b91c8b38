"""Writes `format_1/`, and the numbers that the tests expect of it. Only release 0.1.0 (commit c261956) can run this:

cd tests/release && PYTHONPATH=CHECKOUT_OF_THE_RELEASE python write_files.py
"""

import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import circuits
from circuits import Clamp, Task
from protocols import boolean_automaton, learned_gates, operator_library
from protocols.board_twin import simulated

RING = circuits.ring_tasks()
NOISY = dataclasses.replace(circuits.HARDWARE_PARTS, read_noise=1e-4, gate_leakage=0.01)
GRID = circuits.periodic_grid(4)
BODY = circuits.Transistor(body_effect=0.5, channel_modulation=0.02, body="first", slew_limit=7.0, threshold=0.6)
EXPECTED = {}


def halve(edge):
    edge.memory[0] = 0.5 * (edge.memory[0] + edge.neutral)
    return edge.reading - edge.memory[0]


def labelled_network():
    graph = nx.relabel_nodes(nx.complete_graph(6), {0: (0, 1), 1: "é", 2: "7", 3: 7, 4: "=low", 5: 2.5})
    graph.edges["é", "7"]["fixed"] = True
    nx.set_node_attributes(graph, nx.circular_layout(graph), "pos")
    network = circuits.Network.from_graph(graph, sources=[(0, 1), "é"], constants={"=low": 0.1}, outputs=["7", 7, 2.5])
    return dataclasses.replace(network, source_resistance=(5.0, 20.0, 50.0))


def trainings():
    inputs, small = RING[3].inputs, labelled_network()
    squared = Task(inputs, 0.1 * (inputs[:, 0] - inputs[:, 1]), held_out=Task(inputs[:3] / 2, [0.01, 0, -0.01]))
    tags = {"site": "Zürich", "pair": (1, "b"), "size": 0.5}
    classes = Task(inputs, 0.02 * np.eye(3)[np.arange(8) % 3], "multiclass", sequence=[0, 5, 1, 1, 7], tags=tags)
    own_runs = [circuits.Run(RING[1], 3, NOISY.draw(32, 5), np.linspace(2, 3, 32), 0.002), circuits.Run(RING[2])]
    yield "resistor", GRID, RING[:2], {"draws": 2, "shuffle": True, "record_every": 3, "count_energy": True, "seed": 4}
    yield "transistor", GRID.with_element(BODY), RING[7], {"condition": "sdil"}
    for name in ("clean", "matched_noise", "constant_calibration", "overclamp", "cds", "autozero"):
        yield name, GRID, RING[7], {"condition": name}
    yield "centred", GRID, squared, {"clamp": Clamp.centred(0.5), "batch": 3}
    yield "normalised", GRID, RING[7], {"clamp": Clamp.overclamp(0.2, 0.4, normalised=True), "batch": 4}
    yield "fixed_step", GRID, RING[7], {"clamp": Clamp.fixed_step(0.01)}
    yield "current", GRID, squared, {"clamp": Clamp.current(2e-4)}
    yield "gradient", GRID, squared, {"clamp": Clamp.gradient(2e-4)}
    yield "ideal_hold", GRID, RING[7], {"correction": dataclasses.replace(circuits.AUTOZERO, every=3, hold="ideal")}
    yield "own_rule", GRID, RING[7], {"correction": circuits.Correction(halve, every=1, memory=1)}
    yield "damage", GRID, RING[7], {"damage": {1: [3, 9]}, "condition": "sdil"}
    yield "labels_and_tags", small, classes, {"condition": "sdil"}
    yield "own_runs", GRID, own_runs, {}


def write_trainings():
    for name, network, tasks, options in trainings():
        training = circuits.train(network, tasks, epochs=2, exposure=0.005, parts=NOISY, threads=1, **options)
        circuits.save_training(f"trainings/{name}.npz", training)
        expect_of_training(name, training)


def expect_of_training(name, training):
    runs = tuple(dataclasses.replace(run, parts=dataclasses.replace(run.parts, read_noise=0)) for run in training.runs)
    later = circuits.resume(dataclasses.replace(training, runs=runs), epochs=2, threads=1)
    assert (later.status == "ok").all() and abs(later.gates - training.gates).max() > 1e-5, name
    EXPECTED[f"{name}.outputs"] = training.predict(RING[0].inputs, run=-1)
    EXPECTED[f"{name}.gates"], EXPECTED[f"{name}.errors"] = later.gates, later.errors
    EXPECTED[f"{name}.frame"] = later.to_frame().drop(columns="wall_time").to_json(double_precision=15)
    EXPECTED[f"{name}.noisy_gates"] = circuits.resume(training, epochs=2, threads=1).gates


def write_networks():
    for name, network in {"labelled": labelled_network(), "transistor": GRID.with_element(BODY)}.items():
        gates, chip = np.linspace(1.5, 4, network.edge_count), NOISY.draw(network.edge_count, 1)
        circuits.save_network(f"networks/{name}.npz", network, gates=gates, chip=chip)
        EXPECTED[f"network.{name}"] = circuits.predict(network, gates, RING[0].inputs, chip=chip)
    circuits.save_network("networks/bare.npz", GRID)


def write_other_files():
    (recording,) = simulated.record(simulated.known_board(0), [simulated.ring_experiment(RING[0], steps=2000)], 0)
    circuits.save_recording("recording.npz", recording)
    EXPECTED["recording"] = recording.error(recording.outputs)

    random = np.random.default_rng(0)
    library = operator_library.Library(random.normal(size=(3, 2, 16, 16)) / 4, 0.9, 0.2)
    library.save("library.npz")
    EXPECTED["library.episodes"] = random.normal(size=(2, 4, 3, 16))
    EXPECTED["library.errors"] = library.decompose(EXPECTED["library.episodes"]).errors

    # Weights of three values, so that the file is small once Git has compressed it.
    start = boolean_automaton.Network.initial(random)
    network = start.replace(**{name: np.round(256 * array) / 8 for name, array in start.arrays().items()})
    Path("checkpoint.npz").write_bytes(boolean_automaton.checkpoint_bytes(network))
    EXPECTED["checkpoint"] = network.bpc(b"the quick brown fox jumps over the lazy dog")


def study(folder, *words, keep):
    subprocess.run([sys.executable, "-m", *words, "--out", folder, "--threads", "1"], check=True)
    for path in Path(folder).iterdir():
        if path.name not in ("config.json", *keep):  # Nothing reads the rest back.
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def write_folders():
    x = np.random.default_rng(0).uniform(size=(30, 2)).round(3)
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": (x[:, 0] > x[:, 1]) + 0}).to_csv("table.csv", index=False)
    options = ["--data", "table.csv", "--label", "y", "--conditions", "sdil", "--exposure", "0.01", "--signal", "0.03"]
    study("fit", "protocols.train", "--quick", *options, keep=("runs.csv", "summary.json", "units", "networks"))
    network, gates, chip = circuits.load_network("fit/networks/sdil.npz")
    EXPECTED["fit.inputs"] = np.random.default_rng(1).uniform(0, 0.4, (3, len(network.sources)))
    EXPECTED["fit.outputs"] = circuits.predict(network, gates, EXPECTED["fit.inputs"], chip=chip)
    rows = pd.DataFrame({"a": x[:, 0], "b = c": np.where(x[:, 1] > 0.5, "p = q", "r"), "y": 7 * x.sum(axis=1)})
    rows.to_csv("mixed_table.csv", index=False)
    kept = ("summary.json", "inputs.csv", "predictions.csv", "networks")
    study("mixed_fit", "protocols.train", "--quick", *options, "--data", "mixed_table.csv", keep=kept)

    options = ["--sides", "4", "--conditions", "sdil", "--parts", "board", "--exposure", "0.01", "--epochs", "3"]
    study("ladder", "protocols.sdil_ladder", "--quick", *options, keep=("runs.csv",))
    options = ["--runs", "ladder/runs.csv", "--row", "3", "--trained", "--out", "row_3.cir"]
    subprocess.run([sys.executable, "-m", "netlists", *options], check=True)

    study("receivers", "protocols.learned_gates", "--seeds", "1", "--updates", "20", keep=("seal.json",))
    EXPECTED["receiver.states"] = np.random.default_rng(2).normal(0, 0.3, (3, 12))
    EXPECTED["receiver.estimates"] = (
        learned_gates.Receiver.load("receivers").read(EXPECTED["receiver.states"]).estimates
    )


if __name__ == "__main__":
    Path("format_1").mkdir(exist_ok=True)
    os.chdir("format_1")
    for write in (write_other_files, write_networks, write_trainings, write_folders):
        write()
    np.savez_compressed("expected.npz", **EXPECTED)
