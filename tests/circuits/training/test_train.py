import dataclasses
import pickle

import numpy as np
import pytest

import circuits
from circuits import BOARD_PARTS, HARDWARE_PARTS, Run, train
from numba_kernels.circuit.training import train_windows
from tests.circuits import reference

GRID, TASKS = circuits.periodic_grid(4), circuits.ring_tasks()
NOISY_PARTS = dataclasses.replace(HARDWARE_PARTS, read_noise=1e-3, gate_leakage=0.01)


def assert_same_runs(first, second, rows=slice(None)):
    for ours, theirs in zip((first.errors, *first.state), (second.errors, *second.state), strict=True):
        np.testing.assert_array_equal(ours[rows], theirs)


def solved_task():
    """A task whose hinge the initial gates already meet."""
    inputs = TASKS[0].inputs[[1, 2, 5]]
    return circuits.Task(inputs, 0.5 * circuits.predict(GRID, np.linspace(2, 3, 32), inputs), "hinge")


def test_sdil_makes_no_move_without_an_instruction():
    options = {"gates": np.linspace(2, 3, 32), "parts": BOARD_PARTS, "exposure": 0.01, "epochs": 5}
    np.testing.assert_array_equal(train(GRID, solved_task(), condition="sdil", **options).gates[0], options["gates"])
    assert abs(train(GRID, solved_task(), condition="raw", **options).gates[0] - options["gates"]).max() > 0.1


@pytest.mark.parametrize("offset", [0.0, 500.0])
def test_sdil_ignores_the_multiplier_offset(offset):
    first, second = (
        train(GRID, TASKS[:3], parts=parts, condition="sdil", exposure=0.01, epochs=5)
        for parts in (BOARD_PARTS, dataclasses.replace(BOARD_PARTS, multiplier_offset_sd=offset))
    )
    np.testing.assert_allclose(first.gates, second.gates, rtol=0, atol=1e-10)


def test_matched_noise_has_the_raw_errors_size_but_averages_out():
    clean, raw, noise = (
        train(GRID, TASKS[0], parts=BOARD_PARTS, condition=name, gates=2.5, exposure=1e-9, epochs=200)
        for name in ("clean", "raw", "matched_noise")
    )
    assert noise.endpoints()["update_residual"] == pytest.approx(raw.endpoints()["update_residual"], rel=1e-4)
    assert np.std(noise.gates - clean.gates) < 0.2 * np.std(raw.gates - clean.gates)


def test_sdil_doubles_the_variance_of_read_noise():
    parts = circuits.Parts(read_noise=1e-4)
    options = {"gates": np.linspace(2, 3, 32), "parts": parts, "draws": 400, "exposure": 1e-5, "epochs": 2}
    raw, sdil = (
        train(GRID, solved_task(), condition=name, **options).gates.var(axis=0).sum() for name in ("raw", "sdil")
    )
    assert sdil / raw == pytest.approx(2, rel=0.1)


def test_the_update_residual_counts_read_noise():
    gates, noise = np.linspace(2, 3, 32), 1e-4
    drops = circuits.solve(GRID, gates, solved_task().inputs) @ reference.incidence(GRID).T
    training = train(
        GRID, solved_task(), gates=gates, parts=circuits.Parts(read_noise=noise), exposure=1e-7, epochs=500
    )
    # Each of the two squares errs by 2·drop·(the difference of two nodes' noise).
    expected = 4 * GRID.element.learning_rate * noise * np.sqrt(np.mean(drops**2))
    assert training.endpoints()["update_residual"] == pytest.approx(expected, rel=0.03)


def test_conditions_and_parts_share_gates_and_draws_but_tasks_and_sides_do_not():
    raw = train(GRID, TASKS[:2], parts=BOARD_PARTS, draws=2, condition="raw", exposure=1, epochs=0)
    sdil = train(GRID, TASKS[:2], parts=circuits.TRIMMED_PARTS, draws=2, condition="sdil", exposure=1, epochs=0)
    np.testing.assert_array_equal(raw.gates, sdil.gates)
    np.testing.assert_array_equal(raw.chip(3).gain, sdil.chip(3).gain)
    assert len({raw.chip(run).gain[0, 0] for run in range(4)}) == 4
    assert [np.array_equal(raw.gates[0], gates) for gates in raw.gates] == [True, True, False, False]

    larger = train(circuits.periodic_grid(8), TASKS[0], parts=BOARD_PARTS, exposure=1, epochs=0)
    np.testing.assert_array_equal(larger.gates.reshape(2, 8, 8), np.tile(raw.gates[0].reshape(2, 4, 4), (2, 2)))
    assert larger.chip().gain[0, 0] != raw.chip().gain[0, 0]


@pytest.mark.parametrize("element", [circuits.RESISTOR, circuits.TRANSISTOR])
@pytest.mark.parametrize("condition", circuits.CONDITIONS)
def test_a_run_ignores_its_neighbours_the_threads_and_a_break(element, condition):
    network, parts = GRID.with_element(element), [NOISY_PARTS, BOARD_PARTS, HARDWARE_PARTS]
    runs = [Run(task, parts=parts[index % 3]) for index, task in enumerate(TASKS[:19])]
    options = {"condition": condition, "exposure": 0.02, "batch": 3, "shuffle": True, "record_every": 6}
    together = train(network, runs, epochs=30, threads=1, **options)
    assert_same_runs(together, train(network, runs, epochs=30, threads=2, **options))
    for index in (9, 10, 11):
        assert_same_runs(together, train(network, runs[index], epochs=30, **options), [index])
    resumed = circuits.resume(train(network, runs, epochs=7, **options), epochs=23)
    assert_same_runs(together, resumed)
    np.testing.assert_array_equal(together.trajectory, resumed.trajectory)
    assert resumed.neutral_samples == together.neutral_samples


def test_shuffling_visits_every_sample_once_in_its_own_order():
    options = {"gates": 2.5, "draws": 3, "exposure": 0.01, "epochs": 2}
    whole, ordered = (train(GRID, TASKS[0], batch=8, shuffle=shuffle, **options) for shuffle in (True, False))
    np.testing.assert_allclose(whole.gates, ordered.gates, rtol=0, atol=1e-13)
    assert len(np.unique(train(GRID, TASKS[0], shuffle=True, **options).gates[:, 0])) == 3


@pytest.mark.parametrize(
    ("condition", "samples", "stored"),
    [("raw", 0, 0), ("sdil", 24, 1), ("constant_calibration", 8, 1), ("cds", 24, 1), ("autozero", 5, 1)],
)
def test_cost_counters(condition, samples, stored):
    row = train(GRID, TASKS[0], condition=condition, exposure=0.01, epochs=3).to_frame().iloc[0]
    assert (row.neutral_observations, row.stored_scalars) == (32 * samples, 32 * stored)


def test_endpoints_of_known_curves():
    curves = np.array([[0.5, 0, 0.25, 0, 0], [0.5, 0.5, 0.5, 0.5, 0.5], [0, 0, 0, 0, 0], [0.5, 0.5, 0, 0.5, 0.5]])
    frame = dataclasses.replace(train(GRID, TASKS[:4], exposure=0.01, epochs=4), errors=curves).to_frame()
    assert frame.reached_zero.tolist() == [True, False, True, True]
    assert frame.epochs_to_zero.tolist() == [1, 4, 0, 2]
    assert frame.epochs_to_stable_zero.tolist() == [3, 4, 0, 4]
    assert frame.updates_to_zero.tolist() == [256, 1024, 0, 512]
    assert frame.curve_area.tolist() == [0.125, 0.5, 0, 0.375]


def running_mean(edge):
    if edge.sampled:
        edge.memory[1] = edge.samples
        edge.memory[0] += (edge.neutral - edge.memory[0]) / edge.memory[1]
    return edge.reading - edge.memory[0]


def test_a_users_correction_takes_the_same_route_as_ours():
    options = {"parts": BOARD_PARTS, "exposure": 0.01, "epochs": 5}
    network = circuits.periodic_grid(8)
    own = train(network, TASKS[:3], correction=circuits.Correction(running_mean, calibrate=True, memory=2), **options)
    np.testing.assert_array_equal(
        own.gates, train(network, TASKS[:3], condition="constant_calibration", **options).gates
    )
    assert own.procedure.condition.name == "custom"
    assert (own.state.memory[:, 1] == 8).all()


def momentum(edge):
    edge.memory[0] = 0.5 * edge.memory[0] + edge.reading
    return edge.memory[0]


def test_a_rule_with_memory_ignores_its_neighbours_in_shut_windows():
    options = {"parts": BOARD_PARTS, "condition": "overclamp", "exposure": 0.01, "epochs": 100}
    options["correction"] = circuits.Correction(momentum, memory=1)
    assert_same_runs(train(GRID, TASKS[:4], **options), train(GRID, TASKS[0], **options), [0])


def test_a_rule_follows_the_outside_values_that_it_reads():
    correction, moves = circuits.Correction(lambda edge: scale * edge.reading), []
    for scale in (1.0, 2.0):  # noqa: B007
        moves.append(
            train(GRID, TASKS[0], correction=correction, gates=2.5, exposure=0.01, epochs=1, batch=8).gates - 2.5
        )
    np.testing.assert_allclose(moves[1], 2 * moves[0], atol=1e-14)
    assert moves[0].any()


def test_other_forms_of_the_same_input_give_the_same_numbers_from_the_same_kernel():
    expected = train(GRID, TASKS[0], exposure=0.01, epochs=40, gates=2.5)
    compiled = len(train_windows.signatures)
    network = pickle.loads(pickle.dumps(dataclasses.replace(GRID, edges=np.asfortranarray(GRID.edges))))
    network.plastic.flags.writeable = False
    task = dataclasses.replace(TASKS[0], inputs=np.asfortranarray(TASKS[0].inputs), tags={"place": (1, 2)})
    gates = np.full(64, 2.5)[::2]
    first = train(network, task, exposure=0.01, epochs=np.int8(20), gates=gates, draws=np.int8(1), seed=np.int32(0))
    gates[:] = 9
    resumed = circuits.resume(pickle.loads(pickle.dumps(first)), epochs=np.int32(20))
    assert_same_runs(expected, resumed)
    assert len(train_windows.signatures) == compiled
    assert resumed.to_frame().place[0] == (1, 2)


def test_a_run_that_breaks_is_marked_and_leaves_the_others_alone():
    chip = BOARD_PARTS.draw(32)
    dead = dataclasses.replace(chip, threshold_offset=np.full((2, 32), 9.0))
    mixed = train(GRID, [Run(TASKS[0], parts=dead), Run(TASKS[0], parts=chip)], exposure=0.01, epochs=3)
    assert mixed.status.tolist() == ["not_converged", "ok"]
    assert np.isnan(mixed.gates[0]).all() and np.isnan(mixed.errors[0]).all()
    assert_same_runs(mixed, train(GRID, TASKS[0], parts=chip, exposure=0.01, epochs=3), [1])
    assert circuits.resume(mixed, epochs=1).status.tolist() == ["not_converged", "ok"]
    with pytest.raises(circuits.ConvergenceError, match="Run 0 failed"):
        mixed.predict([0.1, 0.2])
    overflowing = circuits.Correction(lambda edge: edge.reading / edge.neutral)
    assert train(GRID, TASKS[0], correction=overflowing, exposure=0.01, epochs=1).status == ["not_finite"]


@pytest.mark.parametrize("condition", ["constant_calibration", "autozero", "matched_noise"])
def test_single_steps_retrace_training(condition):
    options = {"parts": HARDWARE_PARTS, "condition": condition, "exposure": 0.01}
    training, stepper = (
        train(GRID, TASKS[3], epochs=3, record_every=1, **options),
        circuits.Stepper(GRID, TASKS[3], **options),
    )
    windows = [stepper.step() for _ in range(24)]
    np.testing.assert_array_equal([window.gates for window in windows], training.trajectory[0, 1:])

    stepper.gates = 3.0
    window = stepper.step()
    np.testing.assert_allclose(window.free, circuits.solve(GRID, 3.0, TASKS[3].inputs[0], chip=training.chip())[0])
    free, clamped = GRID.read_outputs(np.array([window.free, window.clamped]))
    assert window.instructed and clamped == pytest.approx(free + 128 / 129 * (TASKS[3].targets[0] - free))


def test_damage_equals_continuing_on_the_damaged_network():
    options = {"exposure": 0.01, "epochs": 3}
    before = train(GRID, TASKS[0], **options)
    after = train(GRID.without_edges([3, 20]), TASKS[0], gates=before.gates[0], **options)
    damaged = train(GRID, TASKS[0], exposure=0.01, epochs=6, damage={3: [3, 20]})
    np.testing.assert_array_equal(damaged.gates, after.gates)
    np.testing.assert_array_equal(damaged.gates[0, [3, 20]], before.gates[0, [3, 20]])
    np.testing.assert_array_equal(damaged.errors[0, 3:], after.errors[0])


def test_energy_is_the_power_of_both_copies_over_the_window():
    task = circuits.Task(TASKS[0].inputs[:1], TASKS[0].targets[:1])
    window = circuits.Stepper(GRID, task, gates=2.0, exposure=0.01).step()
    power = 8.5e-4 * 1.3 * np.sum((np.array([window.free, window.clamped]) @ reference.incidence(GRID).T) ** 2)
    training = train(GRID, task, gates=2.0, exposure=0.01, epochs=1, count_energy=True)
    assert training.endpoints()["energy"] == pytest.approx(0.01 * power)


def test_progress_rises_to_one():
    shares = []
    train(GRID, TASKS, exposure=0.01, epochs=4, damage={2: [0]}, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1) and len(shares) > 2
