import dataclasses

import numpy as np
import pytest

import circuits
from circuits.board.calibration.drift import opening_offsets
from circuits.board.calibration.fitting import Misfit, Prior, fit, values_at
from circuits.board.calibration.measures import measure_gates
from circuits.board.calibration.speeds import Speeds
from circuits.board.calibration.statics import find_jumpers
from circuits.board.calibration.unknowns import Unknowns
from circuits.board.recordings.cycles import measure_cycle
from protocols.board_twin import drift, simulated

BOARD = simulated.known_board(seed=0)


def alternating(task, repeats):
    """Half a second, read at every thousandth step."""
    ring = simulated.ring_experiment(circuits.ring_tasks()[task])
    return ring.varied(groups=np.repeat([0, 1], 4), repeats=repeats, steps=np.arange(0, 20_001, 1000))


@pytest.fixture(scope="module")
def twin(synthetic):
    return circuits.calibrate(synthetic).twin


def test_calibration_recovers_a_known_board(twin):
    assert twin.jumpers == BOARD.jumpers
    for name, tolerance in {"threshold": 0.05, "body_effect": 0.2, "learning_rate": 0.1, "slew_limit": 0.1}.items():
        assert getattr(twin.element, name) == pytest.approx(getattr(BOARD.element, name), rel=tolerance)
    assert twin.direct_share == pytest.approx(BOARD.direct_share, abs=0.04)
    assert twin.overclamp_gain == pytest.approx(BOARD.overclamp_gain, rel=0.15)
    assert twin.element.gate_range == pytest.approx(BOARD.element.gate_range, abs=0.03)
    sources = list(twin.layout.sources)
    np.testing.assert_allclose(twin.source_resistance[:, sources], BOARD.source_resistance[:, sources], rtol=0.15)
    np.testing.assert_allclose(twin.deliveries[[0, 2], 0, 0], 0.95, atol=0.03)
    assert twin.deliveries[0, 0, 2] < 3 < 12 < twin.deliveries[2, 0, 2] < 18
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


@pytest.mark.parametrize("repeats", [3, 400])
def test_short_and_long_turns_are_replayed_as_if_step_by_step(repeats):
    cycle = 8 * repeats
    steps = np.r_[0, 9600, 19_200 + cycle // 2 * np.arange(3)]
    experiment = alternating(0, repeats).varied(steps=steps, nudges=[0.3, 0.3, 0.9, 0.9, 0.9])
    coarse, exact = (
        circuits.replay(BOARD, [experiment], [np.full(32, 2.33)], longest_window=longest)[0] for longest in (None, 1e-9)
    )
    np.testing.assert_allclose(coarse.gates, exact.gates, atol=0.15)
    assert measure_cycle(experiment, *coarse) == pytest.approx(measure_cycle(experiment, *exact), rel=0.1)


@pytest.mark.parametrize(("overclamped", "correction"), [(False, "none"), (True, "none"), (False, "cds")])
def test_the_fits_speeds_and_their_slopes_are_the_kernels(overclamped, correction):
    run = simulated.ring_experiment(circuits.ring_tasks()[0], overclamped).varied(correction=correction, window=1e-9)
    run = run.varied(steps=[0, 8], gate_floor=0.7)
    limited = BOARD.replace(gate_limits=np.outer([1.6, 3.4], np.ones(32)), gate_floor=0.6)
    limited = limited.replace(source_resistance=BOARD.source_resistance * [[1], [0.5]])
    unknowns, random = Unknowns(limited, [run], pace=7.0, saturates=True), np.random.default_rng(0)
    gates, point, direction = random.uniform(1.4, 3.6, 32), *random.normal(0, 0.3, (2, unknowns.size))

    def speeds(point, gates=gates):
        twin = unknowns.build(values_at(unknowns.priors, point))
        return twin, Speeds(twin, run, gates[None], np.ones((1, 8)), np.array([run.nudge]))

    twin, found = speeds(point)
    (replayed,) = circuits.replay(twin, [run], [gates], longest_window=1e-12)
    np.testing.assert_allclose((replayed.gates[1] - gates) / (8 * twin.exposure(run)), found.speed[0], atol=0.02)
    before, after = (
        np.hstack([*map(np.ravel, values_at(unknowns.priors, point + step * direction).values())]) for step in (0, 1e-4)
    )
    change = speeds(point + 1e-4 * direction)[1].speed - found.speed
    np.testing.assert_allclose(unknowns.slopes(found, run) @ (after - before), change, atol=0.02 * np.abs(change).max())
    change = speeds(point, gates + 1e-5 * direction[:32])[1].speed - found.speed
    np.testing.assert_allclose(found.by_gates @ (1e-5 * direction[:32]), change, atol=0.05 * np.abs(change).max())


@pytest.mark.parametrize("correction", ["none", "cds"])
def test_a_fast_chip_is_learnt_from_alternating_runs_with_gaps(correction):
    board = BOARD.replace(learning_rate=9e6, slew_limit=7e3, multiplier_offset=1e3 * BOARD.chip.multiplier_offset)
    experiments = [
        alternating(*each).varied(window=25e-9, correction=correction)
        for each in ((0, 50), (2, 1000), (4, 250), (0, 500))
    ]
    # With no offset to drive them, the gates take longer to part.
    experiments = [each.varied(steps=each.steps * (6 if correction == "cds" else 1)) for each in experiments]
    *runs, unseen = simulated.record(board, experiments, seed=0)
    random = np.random.default_rng(0)

    def with_gaps(run):
        readings = {name: getattr(run, name).copy() for name in ("gates", "outputs", "free_nodes", "clamped_nodes")}
        for values in readings.values():
            values[random.random(values.shape) < 0.02] = np.nan
        readings["free_nodes"][:, 6] = readings["clamped_nodes"][:, 6] = np.nan
        return dataclasses.replace(run, **readings)

    twin = circuits.calibrate(list(map(with_gaps, runs))).twin
    (replayed,) = circuits.replay(twin, [unseen], [unseen.gates[0]])
    assert twin.jumpers == BOARD.jumpers
    assert twin.element.learning_rate == pytest.approx(9e6, rel=0.3)
    assert np.std(replayed.gates[-1] - unseen.gates[-1]) < 0.25 * unseen.gates[-1].std()


def test_a_known_drift_is_measured():
    shift = np.random.default_rng(0).normal(0, 1.0, 32)
    moved = BOARD.replace(multiplier_offset=BOARD.chip.multiplier_offset + shift)
    experiment = simulated.ring_experiment(circuits.ring_tasks()[0]).varied(steps=np.arange(0, 12_000, 600))
    runs = [
        simulated.record(own, [experiment.varied(started=f"2025-03-{time}")], seed)[0]
        for seed, (time, own) in enumerate({"01T10:00": BOARD, "01T10:20": BOARD, "04T10:00": moved}.items())
    ]
    seen = opening_offsets(BOARD, runs[2]) - BOARD.chip.multiplier_offset
    assert np.isfinite(seen).sum() > 24
    assert np.nanstd(seen - shift) < 0.3
    minutes, days = drift.summarise_drift(drift.measure_offsets(BOARD, runs), seed=0)
    truth = np.sqrt(np.mean(shift**2)) * circuits.TRANSISTOR.learning_rate / BOARD.element.learning_rate
    assert (minutes["apart"], days["apart"]) == ("under an hour", "days")
    assert minutes["rms_change"].high < days["rms_change"].low < truth < days["rms_change"].high
    twin = circuits.calibrate(runs).twin
    assert np.corrcoef(twin.day_offsets[1] - twin.day_offsets[0], shift)[0, 1] > 0.7
    assert twin.chip_for(experiment) is twin.chip


def test_symmetry_is_not_taken_for_a_jumper():
    experiment = simulated.ring_experiment(circuits.ring_tasks()[0], steps=4000)
    assert find_jumpers(simulated.record(circuits.BoardTwin.nominal(experiment.layout), [experiment], seed=0)) == ()


def test_limits_that_no_gate_reached_are_undetermined():
    short = simulated.record(BOARD, [simulated.ring_experiment(circuits.ring_tasks()[0], steps=2000)], seed=0)
    twin, doubt = measure_gates(circuits.BoardTwin.nominal(BOARD.layout), short)
    assert twin.element.gate_range == circuits.TRANSISTOR.gate_range
    assert circuits.Calibration(twin, doubt).undetermined == {"gate_range": [0, 1]}


def test_one_gate_at_rest_is_not_taken_for_a_limit(synthetic):
    gates = np.minimum(synthetic[0].gates, np.r_[3.3, np.linspace(2.5, 3, 31)])
    gates[-5:, 0] = 3.3
    twin, doubt = measure_gates(BOARD, [dataclasses.replace(synthetic[0], gates=gates)])
    assert (twin.element.gate_range[1], doubt["gate_range"][1]) == (BOARD.element.gate_range[1], 1)


def test_a_priors_spread_is_learnt_only_from_entries_that_the_data_show():
    truth, priors = np.random.default_rng(0).normal(0, 0.5, 200), dict.fromkeys("ab", Prior(np.zeros(200), 1.0))
    found = fit(lambda values: [Misfit(100 * (values["a"] - truth), lambda: 100 * np.eye(200, 400))], priors)
    learnt, point = found.learn_spreads("ab")
    assert (learnt["a"].spread, learnt["b"].spread) == pytest.approx((0.5, 1), rel=0.05)
    np.testing.assert_allclose(values_at(learnt, point)["a"], found.values["a"])


def test_a_fit_finds_a_sharp_value_far_from_its_guess():
    def misfit(values):
        return [Misfit(np.full(1000, 10 * (values["rate"] - 6)), lambda: np.full((1000, 1), 10.0))]

    assert fit(misfit, {"rate": Prior(1.0, 1.5, logarithmic=True)}, trials=3).values["rate"] == pytest.approx(6, 0.1)


def test_an_unread_gate_starts_where_the_others_do(synthetic):
    gates = synthetic[0].gates.copy()
    gates[1:, 3] += 1
    gates[0, 3] = np.nan
    assert dataclasses.replace(synthetic[0], gates=gates).filled_gates[0, 3] == pytest.approx(2.33, abs=0.01)


def test_a_fit_resists_outliers_and_tells_what_it_cannot_see():
    data = np.tile([3.0, -2.0], (200, 1))
    data[:5] = 1000
    priors = {"levels": Prior(np.zeros(2), 5), "unseen": Prior(2.0, 1, logarithmic=True)}
    data[7] = np.nan
    slopes = np.tile(np.eye(2, 3), (200, 1))
    found = fit(lambda values: [Misfit((values["levels"] - data).ravel(), lambda: slopes)], priors)
    np.testing.assert_allclose([*found.values["levels"], found.values["unseen"]], [3, -2, 2], atol=0.3)
    assert circuits.Calibration(BOARD, found.doubt).undetermined == {"unseen": [0]}


def test_mixed_layouts_and_unmodelled_clamps_are_refused(synthetic):
    with pytest.raises(circuits.InputError, match="one layout"):
        circuits.calibrate([synthetic[0], dataclasses.replace(synthetic[1], output=[10, 8])])
    with pytest.raises(circuits.InputError, match="label other than the margin"):
        circuits.replay(BOARD, [synthetic[0].varied(label=0.1)], [synthetic[0].gates[0]])


def test_a_twin_of_the_real_board_predicts_runs_it_did_not_fit(released):
    ring = [run for run in released if not run.alternates]
    left_out = [run for run in ring if run.clamp == "standard"][::3] + ring[3:4]
    fitted = [run for run in ring if run not in left_out]
    twin = circuits.calibrate(fitted).twin
    assert twin.jumpers == ((0, 10), (2, 8))
    for run, replay in zip(left_out, circuits.replay(twin, left_out, [run.gates[0] for run in left_out]), strict=True):
        nodes = twin.read_nodes(run.layout, run.gates[run.probe_checkpoints], run.probe_inputs)
        assert np.median(np.abs(nodes - run.free_nodes)) < 0.002
        mean = np.mean([each.gates[-1] for each in fitted if each.clamp == run.clamp], axis=0)
        own, modelless = np.corrcoef([run.gates[-1], replay.gates[-1], mean])[0, 1:]
        assert own > max(0.85, modelless)
