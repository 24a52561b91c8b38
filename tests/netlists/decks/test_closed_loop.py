import dataclasses

import numpy as np
import pytest

import circuits
import netlists
from circuits.hardware.hold import VOLTS_PER_RATE
from netlists.decks import measurement
from netlists.decks.dialects import DIALECTS
from netlists.decks.text import Deck, place
from netlists.decks.timing import Timing
from tests.netlists.benches import GRID, TASK, by_prefix, random_network, run_program

pytestmark = pytest.mark.spice

# An offset so large that ten epochs show its harm.
PARTS = dataclasses.replace(circuits.HARDWARE_PARTS, sampling_noise=0.0, multiplier_offset_sd=4.8)
OWN_MULTIPLIER = """.subckt square x y
b1 y 0 v={v(x)*v(x)/0.33}
.ends
.subckt mult f c out
x1 f ff square
x2 c cc square
e1 out 0 ff cc 1
.ends"""
OWN_CDS = """.subckt stage in out clock
.model closed sw vt=0.5 ron=100 roff=1e12
s1 in held clock 0 closed
c1 held 0 5e-8
r1 held 0 1e10
e1 out 0 in held 1
.ends"""


def follow_kernel(folder, network, task, condition, epochs, parts=PARTS, exposure=0.01, **deck_options):
    """Check a deck's gates against the kernel's, and return the two final errors."""
    kernel = circuits.train(network, task, epochs=epochs, exposure=exposure, parts=parts, condition=condition)
    start, plastic = kernel.runs[0].initial_gates(network, 0), np.flatnonzero(network.plastic)
    deck = netlists.learning_deck(
        network, start, task, exposure=exposure, epochs=epochs, condition=condition, chip=kernel.chip(), **deck_options
    )
    printed = run_program(deck, folder)
    misses = [printed[f"g{edge}"] - kernel.gates[0, edge] for edge in plastic]
    assert np.linalg.norm(misses) < 0.05 * np.linalg.norm(kernel.gates[0] - start)
    return printed["error"], kernel.errors[0, -1]


@pytest.mark.parametrize("element", [circuits.RESISTOR, circuits.TRANSISTOR], ids=["resistor", "mosfet"])
def test_cds_learns_a_ring_task_that_raw_fails_on_the_same_chip(tmp_path, element):
    network, task = GRID.with_element(element), circuits.ring_tasks()[7]
    assert circuits.train(network, task, epochs=0, exposure=0.01, parts=PARTS).errors[0, 0] >= 0.25
    assert follow_kernel(tmp_path, network, task, "cds", 10) == (0, 0)
    assert follow_kernel(tmp_path, network, task, "raw", 10)[0] >= 0.24


@pytest.mark.parametrize("condition", ["clean", "sdil", "autozero", "constant_calibration", "overclamp"])
def test_every_condition_follows_the_kernel(tmp_path, condition):
    found, expected = follow_kernel(tmp_path, GRID, TASK, condition, 2)
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "clamp", [circuits.Clamp.standard(0.3), circuits.Clamp.current(1e-3), circuits.Clamp.fixed_step(0.01)]
)
def test_regression_on_an_irregular_network_follows_the_kernel(tmp_path, clamp):
    network = dataclasses.replace(random_network(3, circuits.TRANSISTOR), source_resistance=30.0)
    network = network.with_fixed_edges([1, 2]).without_edges([5])
    task = circuits.Task(TASK.inputs[:3], [[0.1, 0.06], [0.3, -0.05], [0.2, 0.08]])
    condition = circuits.Condition("custom", clamp=clamp, correction=circuits.CDS)
    found, expected = follow_kernel(tmp_path, network, task, condition, 3, exposure=0.003, speed_up=1)
    assert found == pytest.approx(expected, rel=0.01)


def test_an_own_loss_and_clamp_follow_the_kernel(tmp_path):
    def loss(outputs, targets):
        return np.maximum(abs(outputs - targets) - 0.02, 0) ** 2 * [1, 0.5] + 0.1 * np.mean(outputs) ** 2

    task = circuits.Task(TASK.inputs[:3], [[0.1, 0.06], [0.3, -0.05], [0.2, 0.08]], loss)
    condition = circuits.Condition("own", "none", circuits.Clamp(lambda errors, outputs: 0.05 * np.tanh(errors / 0.1)))
    found, expected = follow_kernel(tmp_path, random_network(3, circuits.RESISTOR), task, condition, 3, exposure=0.003)
    assert found == pytest.approx(expected, rel=0.01)


def test_gates_leak_slew_and_stop_at_their_limits(tmp_path):
    follow_kernel(tmp_path, GRID.with_element(circuits.Transistor(slew_limit=0.5)), TASK, "raw", 1)
    narrow = GRID.with_element(circuits.Transistor(gate_range=(2.2, 2.5)))
    follow_kernel(tmp_path, narrow, TASK, "raw", 2)
    follow_kernel(tmp_path, GRID, TASK, "sdil", 2, dataclasses.replace(PARTS, gate_leakage=0.5), speed_up=1e4)


def test_leaking_gates_rest_while_they_are_scored():
    chip = circuits.Parts(gate_leakage=0.05, window_period=1.0).draw(GRID.edge_count)
    deck = netlists.learning_deck(GRID, 3.0, TASK, exposure=1e-6, epochs=1, condition="raw", chip=chip)
    assert netlists.simulate(deck)["g0"][-1] == pytest.approx(3 * np.exp(-8 * 0.05), abs=1e-3)


def test_own_multiplier_and_cds_stage_take_the_place_of_ours(tmp_path):
    own = netlists.OwnParts(multiplier=OWN_MULTIPLIER, cds=OWN_CDS)
    follow_kernel(tmp_path, GRID, TASK, "cds", 2, circuits.BOARD_PARTS, own=own)
    with pytest.raises(AssertionError):
        follow_kernel(tmp_path, GRID, TASK, "cds", 1, own=netlists.OwnParts(cds=OWN_CDS.replace("in held 1", "in 0 1")))


@pytest.mark.parametrize("instructed", [True, False])
@pytest.mark.parametrize("own", [netlists.OwnParts(), netlists.OwnParts(multiplier=OWN_MULTIPLIER)])
def test_twin_deck_gives_the_kernels_states_and_readings(own, instructed):
    chip, gates = PARTS.draw(32), np.linspace(2, 3, 32)
    output = circuits.predict(GRID, gates, TASK.inputs[0], chip=chip)
    task = circuits.Task(TASK.inputs[:1], output * (-3 if instructed else 0.5), "hinge")
    window = circuits.Stepper(GRID, task, exposure=1e-3, parts=chip, gates=gates).step()
    assert window.instructed == instructed
    found = netlists.simulate(
        netlists.twin_deck(GRID, gates, task.inputs[0], task.targets[0], loss="hinge", chip=chip, own=own)
    )
    np.testing.assert_allclose(by_prefix(found, "n", 16), window.free, rtol=0, atol=1e-8)
    np.testing.assert_allclose(by_prefix(found, "c", 16), window.clamped, rtol=0, atol=1e-8)
    np.testing.assert_allclose(by_prefix(found, "m", 32) / VOLTS_PER_RATE, (window.gates - gates) / 1e-3, atol=1e-4)


HOLD_ERRORS = {
    "gain": {"hold_gain": [1.02]},
    "pedestal": {"pedestal": [-0.3]},
    "settling": {"hold_unsettled": 0.2},
    "droop": {"hold_droop": 0.01},
}


@pytest.mark.parametrize("error", HOLD_ERRORS.values(), ids=HOLD_ERRORS)
def test_each_error_of_the_hold_matches_its_model(error):
    chip, timing = dataclasses.replace(circuits.IDEAL_PARTS.draw(1), **error), Timing(0.01, 100)
    readings, every = np.repeat([4.0, -3.0, 5.0], 4), 4
    deck = Deck("hold", "")
    measurement.define_cds(deck, chip, timing)
    bench = deck.section("One stage, fed with a staircase.")
    bench.V("in", "reading", 0, DIALECTS["ngspice"].waveform(*timing.staircase(readings * VOLTS_PER_RATE)))
    bench.V("sample", "sample", 0, timing.sample_clock(every))
    place(bench, "stage", "clln_cds", "reading", "out", "sample", **measurement.hold_errors(chip, 0))
    deck.add(DIALECTS["ngspice"].transient(timing.step / 10, len(readings) * timing.period, ["out"], {}))
    found = netlists.simulate(str(deck))
    just_after_sampling = np.arange(len(readings)) * timing.period + 1.1 * timing.window
    measured = readings - np.interp(just_after_sampling, found["time"], found["out"]) / VOLTS_PER_RATE

    held, model = 0.0, []
    for window, reading in enumerate(readings):
        held *= np.exp(-chip.hold_droop)
        if window % every == 0:
            held = chip.hold_gain[0] * (reading + (held - reading) * chip.hold_unsettled) + chip.pedestal[0]
        model.append(held)
    assert np.abs(measured - model).max() < 0.02 * np.abs(model - readings).max()
