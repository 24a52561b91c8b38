import dataclasses

import networkx as nx
import numpy as np
import pytest

import circuits
from circuits import Network, Task, train

GRID, TASKS = circuits.periodic_grid(4), circuits.ring_tasks()


def test_the_grid_has_the_boards_order_and_terminals():
    assert GRID.edges[[0, 3, 16, 31]].tolist() == [[0, 1], [3, 0], [0, 4], [15, 3]]
    assert (GRID.driven_nodes, GRID.output_nodes) == ((15, 13, 7, 5), (8, 10))
    larger = circuits.periodic_grid(12)
    assert [divmod(node, 12) for node in larger.driven_nodes] == [(9, 9), (9, 3), (3, 9), (3, 3)]
    assert [divmod(node, 12) for node in larger.output_nodes] == [(6, 0), (6, 6)]


def test_the_ring_tasks():
    full_scale = 4.985 / 11
    assert len({task.name for task in TASKS}) == 40
    assert [round(task.tags["diameter"], 3) for task in TASKS[::32]] == [0.417, 0.083]
    assert GRID.driven_voltages(TASKS[0].inputs)[2] == pytest.approx(full_scale * np.array([0.5, 0.04, 0.04, 0.5]))
    assert TASKS[1].targets[:, 0] == pytest.approx(0.04 * full_scale * np.array([-1, 1, 1, 1, 1, -1, -1, -1]))


def test_flat_targets_serve_one_output():
    assert Task(TASKS[0].inputs, TASKS[0].targets[:, 0].tolist()).name == Task(TASKS[0].inputs, TASKS[0].targets).name


def test_chips_have_the_stated_spreads():
    chip = circuits.HARDWARE_PARTS.draw(20_000)
    errors = np.vstack([chip.gain, chip.input_offset, chip.multiplier_offset, chip.threshold_offset, chip.device_gain])
    errors = np.vstack([errors, chip.hold_gain, chip.pedestal])
    assert errors.std(axis=1) == pytest.approx(
        [0.021, 0.021, 2.4e-3, 2.4e-3, 0.72, 1e-3, 1e-3, 5e-3, 5e-3, 1e-3, 5e-3], rel=0.03
    )
    assert abs(np.corrcoef(errors) - np.eye(11)).max() < 0.03


def short(**changes):
    return train(**{"network": GRID, "tasks": TASKS[0], "exposure": 0.01, "epochs": 1, **changes})


def by_sample(edge):
    edge.memory[(edge.samples - 1) % 8] = edge.neutral
    return edge.reading


def path(*extra_edges, **terminals):
    graph = nx.Graph([("a", "b"), ("b", "c"), *extra_edges])
    return Network.from_graph(graph, **{"sources": ["a"], "outputs": ["b"], **terminals})


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: circuits.periodic_grid(6), "multiple of 4"),
        (lambda: circuits.periodic_grid(40_000), "at most 547"),
        (lambda: path(("x", "y")), "Node 'x' is cut off from every source"),
        (lambda: path(("c", "c")), "joins node 'c' to itself"),
        (lambda: path(outputs=["a"]), "Node 'a' is named more than once"),
        (lambda: path(sources=["z"]), "no node 'z'"),
        (lambda: path(sources=[]), "no source"),
        (lambda: path().without_edges([0]), "cuts output node 'b' off"),
        (lambda: path().without_edges([2]), "from 0 to 1"),
        (lambda: GRID.without_edges([(5, 6)]), "pairs of nodes"),
        (lambda: GRID.with_fixed_edges([9]).with_fixed_edges(np.arange(32) == 20), "not a mask"),
        (lambda: path(element=circuits.Transistor), "the class Transistor itself"),
        (lambda: path(outputs=circuits.Difference("b", "c")), "a list, even of one output"),
        (lambda: dataclasses.replace(GRID, edges=[*GRID.edges, (0, 5)]), r"gate_pattern has shape \(32,\)"),
        (lambda: Task([[0.1, 0.2]], [0.1], name=3), "name is 3"),
        (lambda: short(network=nx.path_graph(3)), "Network.from_graph"),
        (lambda: short(tasks=(TASKS[0].inputs, TASKS[0].targets)), r"Task\(inputs, targets\)"),
        (lambda: short(correction="sdil"), "must be a Correction"),
        (lambda: short(clamp=circuits.Clamp.overclamp), "must be a Clamp"),
        (lambda: short(parts="board"), "must be Parts"),
        (lambda: short(damage={1: 5}), "a list of indices"),
        (lambda: short().predict([0.1, 0.2], run=1), "run is 1"),
        (lambda: circuits.resume(dataclasses.replace(short(), network=circuits.periodic_grid(8)), epochs=1), "128"),
        (lambda: short(correction=circuits.Correction(by_sample, every=1, memory=4)), "needs more than memory=4"),
        (lambda: circuits.Resistor(gate_range=(0.5, 5)), "no conductance"),
        (lambda: circuits.Parts(gain_sd=-1), "gain_sd is -1"),
        (lambda: Task([[0.1, np.nan]], [[1]]), "inputs holds NaN"),
        (lambda: Task([[0.1, 0.2]], [[0]], "hinge"), "names no side"),
        (lambda: Task([[0.1, 0.2]], [[1, 1]], "multiclass"), "one positive margin"),
        (lambda: short(exposure=-1), "exposure is -1"),
        (lambda: short(exposure=float("nan")), "exposure is nan"),
        (lambda: short(exposure=None), "No exposure"),
        (lambda: short(condition="sdill"), "'sdill', but must be one of 'clean'"),
        (lambda: short(epochs=1.5), "whole number"),
        (lambda: short(batch=0), "batch is 0"),
        (lambda: short(tasks=[]), "number of runs is 0"),
        (lambda: short(tasks=Task([[0.1]], [[0.1]])), "1 inputs.*2 varying sources"),
        (lambda: short(tasks=[TASKS[0], Task([[0.1, 0.2]], [[0.1]])]), "separate calls"),
        (lambda: short(gates=np.ones(5)), r"shape \(5,\)"),
        (lambda: short(gates=7.0), "outside the element's gate_range"),
        (lambda: short(parts=circuits.BOARD_PARTS.draw(5)), "chip has 5 edges"),
        (lambda: short(damage={4: [0]}), "epoch of damage is 4"),
        (lambda: short(epochs=10**12), "GB of memory"),
        (lambda: short(correction=circuits.Correction(lambda edge: edge.memory[0])), "needs more than memory=0"),
        (lambda: short(correction=circuits.Correction(lambda edge: len(vars(np)))), "cannot compile"),
    ],
)
def test_bad_input_is_refused_by_name(attempt, message):
    with pytest.raises(circuits.InputError, match=message):
        attempt()
