"""Settings that change during training, or differ between runs."""

import dataclasses
import functools

import numpy as np
import pytest

import circuits
from circuits import BOARD_PARTS, HARDWARE_PARTS, Run, resume, train

GRID, TASKS = circuits.periodic_grid(4), circuits.ring_tasks()
LEAKY = {"parts": dataclasses.replace(HARDWARE_PARTS, gate_leakage=0.1), "condition": "autozero"}


def halving(epoch):
    return 0.02 / 2**epoch


def test_a_schedule_equals_resuming_with_each_exposure(tmp_path):
    expected = train(GRID, TASKS[0], exposure=0.02, epochs=1, **LEAKY)
    listed_later = resume(expected, exposure=[0.01, 0.005], epochs=2)
    for exposure in (0.01, 0.005):
        expected = resume(expected, exposure=exposure, epochs=1)
    circuits.save_training(tmp_path / "first.npz", train(GRID, TASKS[0], exposure=halving, epochs=1, **LEAKY))
    for training in (
        listed_later,
        train(GRID, TASKS[0], exposure=halving, epochs=3, **LEAKY),
        train(GRID, TASKS[0], exposure=[0.02, 0.01, 0.005], epochs=3, damage={2: []}, **LEAKY),
        resume(circuits.load_training(tmp_path / "first.npz", exposure=halving), epochs=2),
    ):
        np.testing.assert_array_equal(training.gates, expected.gates)
        assert training.to_frame().exposure[0] == pytest.approx(0.035 / 3)
    stepper = circuits.Stepper(GRID, TASKS[0], exposure=halving, **LEAKY)
    np.testing.assert_array_equal([stepper.step().gates for _ in range(24)][-1], expected.gates[0])


@pytest.mark.parametrize(
    ("exposure", "message"),
    [([0.1, 0.2], "none for epoch 2"), (lambda epoch: 1 - epoch, "epoch 2 is -1"), (lambda epoch: None, "NaN")],
)
def test_a_bad_schedule_is_refused(exposure, message):
    with pytest.raises(circuits.InputError, match=message):
        train(GRID, TASKS[0], exposure=exposure, epochs=3)


def test_new_parts_keep_the_draw_and_the_rules_memory():
    first = train(GRID, TASKS[:2], parts=BOARD_PARTS, condition="constant_calibration", exposure=0.01, epochs=2)
    drifted = dataclasses.replace(BOARD_PARTS, multiplier_offset_sd=100 * BOARD_PARTS.multiplier_offset_sd)
    later = resume(resume(first, tasks=TASKS[5], epochs=1), parts=drifted, epochs=1)
    np.testing.assert_allclose(later.chip(1).multiplier_offset, 100 * first.chip(1).multiplier_offset)
    np.testing.assert_array_equal(later.state.memory, first.state.memory)
    assert (later.to_frame().update_residual > 5 * first.to_frame().update_residual).all()


def test_draws_multiply_runs():
    training = train(GRID, [Run(TASKS[0], exposure=each) for each in (0.01, 0.1)], draws=5, epochs=0)
    assert [(run.exposure, run.draw) for run in training.runs] == [(each, n) for each in (0.01, 0.1) for n in range(5)]


@pytest.mark.parametrize(
    ("setting", "values", "column", "expected"),
    [
        ("parts", [circuits.Parts(gain_sd=each) for each in (0.1, 0.2)], "gain_sd", [0.1, 0.2]),
        ("parts", [BOARD_PARTS.draw(32, seed) for seed in (0, 1, 0)], "chip", [0, 1, 0]),
        ("gates", [2.0, 3.0], "initial_gate", [2.0, 3.0]),
        ("gates", [None, np.linspace(2, 3, 32)], "initial_gate_set", [-1, 0]),
        ("exposure", [halving, [0.02]], "exposure_schedule", [0, 1]),
        ("task", [dataclasses.replace(task, name="same") for task in TASKS[::8][:2]], "task_variant", [0, 1]),
        ("tags", [{"label": "a"}, {"label": "b"}], "label", ["a", "b"]),
    ],
)
def test_the_frame_names_what_differs(setting, values, column, expected):
    runs = [Run(**{"task": TASKS[0], setting: value}) for value in values]
    assert train(GRID, runs, exposure=0.01, epochs=1).to_frame()[column].tolist() == expected
    assert column not in train(GRID, TASKS[:2], exposure=0.01, epochs=1).to_frame()


def test_the_frame_keeps_differences_that_a_resume_replaced(tmp_path):
    swept = train(GRID, [Run(TASKS[0], exposure=each) for each in (0.01, 0.1)], epochs=2)
    circuits.save_training(tmp_path / "later.npz", resume(swept, exposure=0.05, epochs=1))
    frame = circuits.load_training(tmp_path / "later.npz").to_frame()
    assert (frame.exposure.tolist(), frame.exposure_before_epoch_2.tolist()) == ([0.05, 0.05], [0.01, 0.1])


def test_a_warm_up_may_start_from_no_exposure():
    warming = train(GRID, TASKS[0], exposure=lambda epoch: 0.01 * epoch, epochs=2)
    np.testing.assert_array_equal(warming.gates, train(GRID, TASKS[0], exposure=0.01, epochs=1).gates)


def test_runs_get_their_own_schedules_back_though_these_share_a_name(tmp_path):
    schedules = [functools.partial(lambda rate, epoch: 0.02 * rate**epoch, rate) for rate in (0.5, 0.9)]
    first = train(GRID, [Run(TASKS[0], exposure=each) for each in schedules], draws=2, epochs=1)
    circuits.save_training(path := tmp_path / "swept.npz", first)
    assert circuits.load_training(path).to_frame().exposure_schedule.tolist() == [0, 0, 1, 1]
    resumed = resume(circuits.load_training(path, exposure=schedules), epochs=2)
    np.testing.assert_array_equal(resumed.gates, resume(first, epochs=2).gates)
    with pytest.raises(circuits.InputError, match="List each once"):
        circuits.load_training(path, exposure=schedules[0])


def test_a_tag_with_the_name_of_a_column_is_kept_beside_it():
    frame = train(GRID, Run(TASKS[0], tags={"status": "mine"}), exposure=0.01, epochs=1).to_frame()
    assert (frame.status[0], frame.status_tag[0]) == ("ok", "mine")
