import dataclasses

import numpy as np
import pytest
from scipy.signal import welch

import circuits
from circuits import Clamp, Parts
from circuits.hardware.units import VOLTS_PER_RATE
from tests.circuits.training.test_against_reference import assert_matches_reference

GRID, TASKS = circuits.periodic_grid(4), circuits.ring_tasks()
# Each is large enough to show in the gates, with what it needs in order to act.
ROOM = {"window_period": 10.0, "temperature_sd": 3.0}
ERRORS = {
    "front_end_gain": (3.0, {}),
    "rails": (0.05, {}),
    "gain_mean": (0.05, {}),
    "input_offset_mean": (-5e-3, {}),
    "multiplier_output_mean": (2e-3, {"hold_gain_sd": 0.1}),
    "switch_charge_mean": (3e-12, {}),
    "switch_charge_sd": (3e-12, {}),
    "hold_capacitance": (1e-9, {"switch_charge_mean": 3e-12}),
    "buffer_offset_mean": (1e-3, {}),
    "buffer_offset_sd": (1e-3, {}),
    "driver_offset_mean": (1e-3, {}),
    "driver_offset_sd": (1e-3, {}),
    "offset_drift_mean": (1e-4, ROOM),
    "offset_drift_sd": (1e-4, ROOM),
    "multiplier_drift_mean": (1e-3, {"hold_gain_sd": 0.1, **ROOM}),
    "multiplier_drift_sd": (1e-3, {"hold_gain_sd": 0.1, **ROOM}),
    "temperature_time": (20.0, {"offset_drift_sd": 1e-4, **ROOM}),
    "temperature_ramp": (-0.1, {"offset_drift_sd": 1e-4, "window_period": 1.0}),
    "flicker_noise": (1e-4, {}),
    "window_period": (1.0, {"gate_leakage": 1e-3}),
}
ALL_ERRORS = dataclasses.replace(circuits.ORDINARY_PARTS.with_drift(30), read_noise=0, front_end_gain=40)


@pytest.mark.parametrize("name", ERRORS)
def test_each_error_acts_as_in_the_reference(name):
    size, others = ERRORS[name]
    runs = [circuits.Run(TASKS[1], parts=Parts(**others, **changed)) for changed in ({}, {name: size})]
    training = circuits.train(GRID, runs, condition="cds", exposure=0.01, epochs=3)
    assert_matches_reference(training, [0, 1])
    assert abs(training.gates[1] - training.gates[0]).max() > 1e-4


@pytest.mark.parametrize("clamp", [Clamp.standard(2), Clamp.centred(8)], ids=["standard", "centred"])
@pytest.mark.parametrize("condition", circuits.CONDITIONS)
def test_all_errors_together(condition, clamp):
    options = {"parts": ALL_ERRORS, "condition": condition, "clamp": clamp, "exposure": 1e-6, "epochs": 5, "batch": 8}
    assert_matches_reference(circuits.train(GRID, TASKS[:10], **options), [9])


def driver_offsets(parts, ticks, draws):
    """V in each tick, shape (draws, edges, ticks). With the inputs at the constant sources' level, only they act."""
    network = circuits.Network(node_count=3, edges=[(0, 1), (1, 2)], sources=[0], constants={2: 0.0}, outputs=[1])
    task = circuits.Task(np.zeros((8, 1)), np.zeros((8, 1)))
    options = {"exposure": 1e-6, "epochs": ticks, "record_every": 8, "batch": 8, "draws": draws}
    trajectory = circuits.train(network, task, parts=parts, condition="sdil", **options).trajectory
    return np.diff(trajectory.swapaxes(1, 2)) / 8e-6 * VOLTS_PER_RATE


def test_the_temperature_has_its_spread_and_correlation_time():
    parts = Parts(offset_drift_mean=1e-3, temperature_sd=3, temperature_time=80, window_period=1)
    kelvins = driver_offsets(parts, 1000, 64) / 1e-3
    np.testing.assert_allclose(kelvins[:, 0], kelvins[:, 1], atol=1e-5)
    for lag in (0, 5, 10, 20):
        covariance = np.mean(kelvins[..., lag:] * kelvins[..., : 1000 - lag])
        assert covariance == pytest.approx(9 * np.exp(-8 * lag / 80), abs=0.4)


def test_flicker_noise_has_its_power_in_each_decade():
    volts = driver_offsets(Parts(flicker_noise=1e-3), 8192, 16)
    frequencies, density = welch(volts, nperseg=4096)
    for lowest in (0.002, 0.006, 0.02):
        decade = (lowest <= frequencies) & (frequencies < 10 * lowest)
        assert np.sqrt(density.mean(axis=(0, 1))[decade].sum() / 4096) == pytest.approx(1e-3, rel=0.1)
    assert abs(np.corrcoef(np.diff(volts[0]))[0, 1]) < 0.05


@pytest.mark.parametrize("condition", ["recalibration", "fitted_calibration", "chopped", "single_copy"])
def test_drift_survives_a_saved_resume(condition, tmp_path):
    task = dataclasses.replace(TASKS[3], sequence=range(7))
    options = {"parts": dataclasses.replace(ALL_ERRORS, read_noise=1e-5), "condition": condition, "exposure": 1e-6}
    circuits.save_training(tmp_path / "part.npz", circuits.train(GRID, task, epochs=21, **options))
    resumed = circuits.resume(circuits.load_training(tmp_path / "part.npz"), epochs=20)
    np.testing.assert_array_equal(resumed.gates, circuits.train(GRID, task, epochs=41, **options).gates)


def test_a_run_without_drift_is_the_same_beside_one_with_it():
    plain = circuits.Run(TASKS[0], parts=circuits.HARDWARE_PARTS, exposure=0.01)
    alone, beside = (
        circuits.train(GRID, [plain, other], condition="cds", epochs=4)
        for other in (plain, circuits.Run(TASKS[1], parts=ALL_ERRORS, exposure=1e-6))
    )
    np.testing.assert_array_equal(alone.gates[0], beside.gates[0])


def test_chopping_cancels_the_pedestal_and_one_copy_the_mismatch():
    def gates(condition, **sizes):
        options = {"exposure": 0.01, "epochs": 3, "batch": 8, "condition": condition}
        return circuits.train(GRID, TASKS[0], parts=Parts(**sizes), **options).gates

    np.testing.assert_allclose(gates("chopped", buffer_offset_sd=1e-3), gates("clean"), atol=1e-12)
    assert abs(gates("cds", buffer_offset_sd=1e-3) - gates("clean")).max() > 0.1
    chip = Parts(device_gain_sd=0.03).draw(32)
    matched = dataclasses.replace(chip, device_gain=chip.device_gain[[0, 0]])
    one, two = (
        circuits.train(GRID, TASKS[0], parts=parts, condition=condition, exposure=0.01, epochs=3).gates
        for parts, condition in ((chip, "single_copy"), (matched, "sdil"))
    )
    np.testing.assert_allclose(one, two, atol=1e-12)


def test_sizes_in_volts_and_impossible_clocks():
    assert Parts(multiplier_output_sd=4.4e-3).multiplier_offset_sd == pytest.approx(2)
    for sizes in ({"front_end_gain": 0}, {"rails": -1}, {"hold_capacitance": 0}, {"gain_mean": np.nan}):
        with pytest.raises(circuits.InputError, match=next(iter(sizes))):
            Parts(**sizes)
    with pytest.raises(circuits.InputError, match="needs a clock"):
        Parts(temperature_sd=1)
    with pytest.raises(circuits.InputError, match="does not fit in the window_period"):
        circuits.train(GRID, TASKS[0], parts=circuits.ORDINARY_PARTS, exposure=1, epochs=1)
    with pytest.raises(circuits.InputError, match="every window"):
        dataclasses.replace(circuits.AUTOZERO, chopped=True)
