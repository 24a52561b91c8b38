import dataclasses
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tyro

import circuits
import netlists
from analysis import ResultsFolder
from analysis.files import csv_bytes
from netlists.export import build_deck, export
from netlists.options import Options
from protocols.ring.runs import Arm, run_arms
from protocols.runner import Runner
from tests.netlists.benches import GRID, TASK, by_prefix, random_network, run_program

GATES = np.linspace(1, 5, 32)


def options(line):
    return tyro.cli(Options, args=line.split())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(netlists.__file__).parents[1]))
    monkeypatch.chdir(tmp_path)
    Path("empty.lib").touch()
    Path("gates.csv").write_text("gate\n" + "\n".join(map(str, GATES)))


@pytest.mark.spice
def test_an_exported_deck_runs_as_it_is(tmp_path):
    line = "--side 4 --element mosfet --deck op --inputs 0.4 0.1 --gates gates.csv --out board.cir"
    subprocess.run([sys.executable, "-m", "netlists", *line.split()], check=True)
    printed = run_program(Path("board.cir").read_text(), tmp_path)
    np.testing.assert_allclose(by_prefix(printed, "n", 16), circuits.solve(GRID, GATES, [0.4, 0.1])[0], atol=1e-7)


def test_bad_input_gets_one_line_and_status_2():
    done = subprocess.run([sys.executable, "-m", "netlists", "--side", "5"], capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.startswith("error: side is 5") and done.stderr.count("\n") == 1


def test_gates_sorted_in_a_spreadsheet_keep_their_edges():
    rows = [f"{edge};{gate}".replace(".", ",") for edge, gate in enumerate(GATES)]
    Path("sorted.csv").write_text("\r\n".join(["Edge;Gate", *reversed(rows)]), encoding="utf-8-sig")
    assert build_deck(options("--gates sorted.csv")) == build_deck(options("--gates gates.csv"))


def test_a_drawn_run_is_the_one_that_train_makes():
    task, settings = circuits.ring_tasks()[9], {"exposure": 0.03, "epochs": 5, "condition": "autozero"}
    training = circuits.train(GRID, task, parts=circuits.HARDWARE_PARTS, draws=2, seed=4, **settings)
    line = "--element mosfet --parts hardware --draw 1 --seed 4 --correction autozero --exposure 0.03 --epochs 5"
    start, chip = training.runs[1].initial_gates(GRID, 4), training.chip(1)
    expected = netlists.learning_deck(GRID, start, task, chip=chip, speed_up=10, **settings)
    assert build_deck(options(f"{line} --task 9 --deck learning --speed-up 10")) == expected
    expected = netlists.op_deck(GRID, training.gates[1], task.inputs[3], chip=chip)
    assert build_deck(options(f"{line} --task {task.name} --trained --sample 3")) == expected


def test_saved_networks_trainings_and_chips_are_exported():
    network = random_network(0, circuits.Transistor(body_effect=0.3))
    task = circuits.Task(TASK.inputs, np.tile(TASK.targets, 2))
    training = circuits.train(network, task, epochs=2, exposure=0.01, parts=circuits.HARDWARE_PARTS, draws=2)
    circuits.save_training("training.npz", training)
    expected = netlists.twin_deck(network, training.gates[1], task.inputs[0], task.targets[0], chip=training.chip(1))
    assert build_deck(options("--network training.npz --run 1 --deck twin")) == expected

    chip = circuits.HARDWARE_PARTS.draw(32)
    circuits.save_network("chip.npz", GRID, gates=GATES, chip=chip)
    expected = netlists.op_deck(GRID, GATES, [0.4, 0.1], chip=chip)
    assert build_deck(options("--network chip.npz --inputs 0.4 0.1")) == expected
    assert build_deck(options("--chip chip.npz --element mosfet --gates gates.csv --inputs 0.4 0.1")) == expected


def test_a_row_of_any_ring_study_is_rebuilt():
    correction = dataclasses.replace(circuits.AUTOZERO, every=9)
    condition = circuits.Condition("autozero", correction=correction)
    parts = dataclasses.replace(circuits.TRIMMED_PARTS, pedestal_sd=0.1, gate_leakage=0.01)
    settings = {"condition": condition, "exposure": 0.03, "epochs": 1}
    network = circuits.periodic_grid(8)
    arm = Arm(name="arm", network=network, parts=parts, draws=2, batch=8, seed=5, columns={"side": 8}, **settings)
    with ResultsFolder(Path("study"), {}) as results, ThreadPoolExecutor(1) as executor:
        results.write("runs.csv", csv_bytes(run_arms(Runner(results, executor), "", [arm])[0].runs))

    run = circuits.Run(circuits.ring_tasks()[3], 1, parts)
    start, chip = run.initial_gates(network, 5), run.chip(network, 5)
    expected = netlists.learning_deck(network, start, run.task, chip=chip, **settings)
    assert build_deck(options("--runs study/runs.csv --row 45 --deck learning")) == expected
    Path("study/config.json").write_text('{"format": 2}')
    with pytest.raises(circuits.InputError, match="format 2"):
        build_deck(options("--runs study/runs.csv --row 45"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--side 8 --gates gates.csv", "32 gates, but the network has 128"),
        ("--inputs 0.4", "1 values"),
        ("--inputs nan 0", "NaN"),
        ("--task 40", "no ring task"),
        ("--sample 8", "--sample"),
        ("--runs gates.csv", "go together"),
        ("--runs gates.csv --row 1", "rows 2 to 33"),
        ("--runs gates.csv --row 2", "ring tasks"),
        ("--network a.npz --side 8", "Give one"),
        ("--deck learning --inputs 0.4 0.1", "no use for --inputs"),
        ("--model absent.lib", "Cannot read"),
        ("--model empty.lib", "is empty"),
        ("--gates gates.csv --out gates.csv", "would overwrite"),
        ("--out gates.csv/deck.cir", "Cannot write"),
    ],
)
def test_bad_options_are_refused_by_name(line, message):
    with pytest.raises(circuits.InputError, match=message):
        export(options(line))


def test_options_leave_the_other_elements_of_a_mixed_network():
    def network(transistor):
        grid = circuits.periodic_grid(4, transistor).with_element(circuits.Diode(), edges=[0])
        return grid.with_element(circuits.Resistor(gate_range=(10, 20), initial_gate=15), edges=[1])

    circuits.save_network("mixed.npz", network(circuits.TRANSISTOR))
    gates = np.array([2.33, 15, *[2.33] * 30])
    np.savetxt("mixed.csv", gates)
    expected = netlists.op_deck(network(circuits.Transistor(body_effect=0.3)), gates, [0.4, 0.1])
    line = "--network mixed.npz --deck op --inputs 0.4 0.1"
    assert build_deck(options(f"{line} --body-effect 0.3")) == expected
    assert build_deck(options(f"{line} --body-effect 0.3 --gates mixed.csv")) == expected
    assert build_deck(options(f"{line} --element resistor")).count(".subckt clln_edge") == 3
