import dataclasses

import numpy as np
import pytest

import circuits
from circuits.board.calibration.dynamics import measure_gates
from circuits.board.calibration.fitting import Prior, fit
from circuits.board.calibration.statics import find_jumpers
from protocols.board_twin import simulated

BOARD = simulated.known_board(seed=0)


@pytest.fixture(scope="module")
def twin(synthetic):
    return circuits.calibrate(synthetic).twin


def test_calibration_recovers_a_known_board(twin):
    assert twin.jumpers == BOARD.jumpers
    for name, tolerance in {"threshold": 0.05, "body_effect": 0.2, "learning_rate": 0.1, "slew_limit": 0.1}.items():
        assert getattr(twin.element, name) == pytest.approx(getattr(BOARD.element, name), rel=tolerance)
    assert twin.element.gate_range == pytest.approx(BOARD.element.gate_range, abs=0.03)
    sources = list(twin.layout.sources)
    np.testing.assert_allclose(twin.source_resistance[sources], BOARD.source_resistance[sources], rtol=0.15)
    np.testing.assert_allclose(twin.nudge_scale, BOARD.nudge_scale, atol=0.01)
    # Offsets that all nodes share cannot be told from those of the sources.
    assert np.std(twin.read_offset[0] - BOARD.read_offset[0]) < 0.4 * BOARD.read_offset[0].std()
    assert np.std(twin.chip.multiplier_offset - BOARD.chip.multiplier_offset) < 0.25 * 4.8


def test_the_twin_predicts_a_run_with_other_terminals(twin):
    ring = simulated.ring_experiment(circuits.ring_tasks()[2], steps=20_000)
    moved = ring.varied(output=[0, 10], inputs=ring.inputs[:, ::-1], repeats=500)
    (truth,) = simulated.record(BOARD, [moved], seed=1)
    (predicted,) = circuits.replay(twin, [moved], [truth.gates[0]])
    assert twin.network_for(moved.layout).node_count == 16
    assert np.std(predicted.gates[-1] - truth.gates[-1]) < 0.3 * truth.gates[-1].std()


def test_the_saved_network_is_the_twin_less_its_instruments(twin, synthetic, tmp_path):
    circuits.save_network(tmp_path / "twin.npz", twin.network, chip=twin.chip)
    network, _, chip = circuits.load_network(tmp_path / "twin.npz")
    run = synthetic[0]
    inputs = (run.inputs + twin.source_offset[run.sources])[:, :2]
    voltages = circuits.solve(network, run.gates[-1], inputs, chip=chip)[:, twin.network_nodes(run.layout)]
    read = twin.read_nodes(run.layout, np.tile(run.gates[-1], (8, 1)), run.inputs)
    np.testing.assert_allclose(voltages * twin.read_gain[0] + twin.read_offset[0], read, atol=1e-9)
    training = circuits.train(
        network, circuits.ring_tasks()[0], parts=chip, condition="sdil", exposure=1e-3, epochs=300
    )
    assert training.errors[0, -1] == 0


def test_merged_windows_follow_the_boards_own():
    experiment = simulated.ring_experiment(circuits.ring_tasks()[0], steps=20_000)
    coarse, exact = (
        circuits.replay(BOARD, [experiment], [np.full(32, 2.33)], longest_window=longest)[0] for longest in (1e-3, 1e-9)
    )
    assert np.ptp(exact.gates[-1]) > 2
    np.testing.assert_allclose(coarse.gates, exact.gates, atol=0.06)


def test_symmetry_is_not_taken_for_a_jumper():
    experiment = simulated.ring_experiment(circuits.ring_tasks()[0], steps=4000)
    assert find_jumpers(simulated.record(circuits.Twin.nominal(experiment.layout), [experiment], seed=0)) == ()


def test_limits_that_no_gate_reached_are_undetermined():
    short = simulated.record(BOARD, [simulated.ring_experiment(circuits.ring_tasks()[0], steps=2000)], seed=0)
    twin, doubt = measure_gates(circuits.Twin.nominal(BOARD.layout), short)
    assert twin.element.gate_range == circuits.TRANSISTOR.gate_range
    assert circuits.Calibration(twin, doubt).undetermined == {"gate_range": [0, 1]}


def test_a_fit_resists_outliers_and_tells_what_it_cannot_see():
    data = np.tile([3.0, -2.0], (200, 1))
    data[:5] = 1000
    priors = {"levels": Prior(np.zeros(2), 5, by_column=True), "unseen": Prior(2.0, 1, logarithmic=True)}
    found = fit(lambda values: values["levels"] - data + 0 * values["unseen"], priors)
    np.testing.assert_allclose([*found.values["levels"], found.values["unseen"]], [3, -2, 2], atol=0.3)
    assert circuits.Calibration(BOARD, found.doubt).undetermined == {"unseen": [0]}


def test_mixed_layouts_and_unmodelled_clamps_are_refused(synthetic):
    with pytest.raises(circuits.InputError, match="one layout"):
        circuits.calibrate([synthetic[0], dataclasses.replace(synthetic[1], output=[10, 8])])
    with pytest.raises(circuits.InputError, match="label other than the margin"):
        circuits.replay(BOARD, [synthetic[0].varied(label=0.1)], [synthetic[0].gates[0]])


def test_a_twin_of_the_real_board_predicts_runs_it_did_not_fit(released):
    ring = [run for run in released if not run.alternates]
    left_out = [run for run in ring if run.clamp == "standard"][::3]
    twin = circuits.calibrate([run for run in ring if run not in left_out]).twin
    assert twin.jumpers == ((0, 10), (2, 8))
    for run, replay in zip(left_out, circuits.replay(twin, left_out, [run.gates[0] for run in left_out]), strict=True):
        nodes = twin.read_nodes(run.layout, run.gates[run.probe_checkpoints], run.probe_inputs)
        assert np.median(np.abs(nodes - run.free_nodes)) < 0.002
        assert np.corrcoef(run.gates[-1], replay.gates[-1])[0, 1] > 0.85
