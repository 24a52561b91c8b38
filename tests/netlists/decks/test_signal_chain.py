import dataclasses

import numpy as np
import pytest

import circuits
import netlists
from circuits import Clamp, Design, Parts
from circuits.hardware.units import VOLTS_PER_RATE
from tests.netlists.benches import GRID, TASK, by_prefix, random_network
from tests.netlists.decks.test_closed_loop import follow_kernel

pytestmark = pytest.mark.spice

RESISTORS = circuits.periodic_grid(4)
QUIET = dataclasses.replace(circuits.ORDINARY_PARTS, read_noise=0, sampling_noise=0, flicker_noise=0, temperature_sd=0)
RAMP = {"window_period": 1.0, "temperature_ramp": 0.5}
# Each moves the gates far more than the deck may miss them by.
ERRORS = {
    "gain": ("raw", {"front_end_gain": 1.5}),
    "rails": ("raw", {"rails": 0.02}),
    "multiplier rails": ("raw", {"rails": 0.2, "multiplier_output_mean": 0.3}),
    "means": ("raw", {"gain_mean": 0.2, "input_offset_mean": 0.02}),
    "switch": ("cds", {"switch_charge_mean": 2e-11, "switch_charge_sd": 1e-11}),
    "buffer": ("cds", {"buffer_offset_sd": 2e-3}),
    "driver": ("chopped", {"driver_offset_sd": 2e-3}),
    "leakage": ("raw", {"gate_leakage": 5e-3, "window_period": 1.0}),
    "amplifier drift": ("raw", {"offset_drift_sd": 1e-4, **RAMP}),
    "buffer drift": ("cds", {"offset_drift_sd": 1e-3, **RAMP}),
    "multiplier drift": ("raw", {"multiplier_drift_sd": 1e-3, **RAMP}),
}


@pytest.mark.parametrize(("condition", "sizes"), ERRORS.values(), ids=ERRORS)
def test_each_error_follows_the_kernel(tmp_path, condition, sizes):
    options = {"condition": condition, "exposure": 1e-3, "epochs": 2}
    ideal, found = (circuits.train(RESISTORS, TASK, parts=parts, **options) for parts in (Parts(), Parts(**sizes)))
    moved = found.gates[0] - found.runs[0].initial_gates(RESISTORS, 0)
    assert np.linalg.norm(found.gates - ideal.gates) > 0.15 * np.linalg.norm(moved)
    follow_kernel(tmp_path, RESISTORS, TASK, condition, 2, Parts(**sizes), exposure=1e-3)


@pytest.mark.parametrize("centred", [False, True], ids=["standard", "centred"])
@pytest.mark.parametrize("name", ["overclamp", "fitted_calibration", "recalibration", "cds", "chopped", "single_copy"])
def test_each_circuit_of_ordinary_parts_follows_the_kernel(tmp_path, name, centred):
    design, epochs = Design(8, 2, centred, 4e-5), 2 if name == "recalibration" else 1
    condition = design.condition(circuits.CONDITIONS[name])
    found, expected = follow_kernel(tmp_path, RESISTORS, TASK, condition, epochs, design.parts(QUIET), design.exposure)
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_window_shorter_than_the_settling_time_is_stretched(tmp_path):
    parts = dataclasses.replace(QUIET, front_end_gain=16, node_capacitance=1e-7)
    follow_kernel(tmp_path, GRID, TASK, "cds", 1, parts, exposure=2e-5, speed_up=1)


def test_a_twin_deck_with_a_centred_clamp_and_rails():
    chip, gates = dataclasses.replace(QUIET, front_end_gain=100, driver_offset_sd=0, gate_leakage=0).draw(32), 2.5
    task, clamp = circuits.Task(TASK.inputs[:1], [[0.1]]), Clamp.centred(2)
    moves = circuits.train(GRID, task, exposure=1e-6, epochs=1, parts=chip, gates=gates, clamp=clamp).gates[0] - gates
    found = netlists.simulate(netlists.twin_deck(GRID, gates, task.inputs[0], [0.1], clamp=clamp, chip=chip))
    assert 0 < np.isclose(abs(by_prefix(found, "m", 32)), 10).sum() < 32
    np.testing.assert_allclose(by_prefix(found, "m", 32), moves / 1e-6 * VOLTS_PER_RATE, atol=1e-4)


@pytest.mark.parametrize(
    "network",
    [
        circuits.periodic_grid(12),
        GRID,
        dataclasses.replace(random_network(1, circuits.TRANSISTOR), source_resistance=300),
    ],
)
def test_the_settling_time_is_the_tail_of_a_transient(network):
    gates, inputs = np.random.default_rng(0).uniform(1.5, 3, network.edge_count), [0.4, 0.1]
    chip = QUIET.draw(network.edge_count)
    expected, rest = (
        circuits.settling_time(network, gates, inputs, chip=chip),
        circuits.solve(network, gates, inputs, chip=chip)[0],
    )
    body = netlists.op_deck(network, gates, inputs, chip=chip).split("* Analysis")[0]
    free = [node for node in range(network.node_count) if network.source_resistance or node not in network.driven_nodes]
    lines = [f"Cn{node} n{node} 0 20p\n.ic v(n{node})={rest[node] + 0.01:.12g}" for node in free]
    analysis = f".options reltol=1e-7 vntol=1e-10\n.tran {expected / 100:g} {8 * expected:g}\n.end\n"
    found = netlists.simulate(body + "\n".join([*lines, analysis]))
    early, late = np.interp([5 * expected, 7 * expected], found["time"], found[f"n{free[0]}"]) - rest[free[0]]
    assert 2 * expected / np.log(early / late) == pytest.approx(expected, rel=0.01)
