"""The dense solver and its summed rule, held to the sparse Newton solver and the per-edge signal chain."""

import dataclasses
import gc
import weakref

import numpy as np
import pytest

import circuits
from circuits import Clamp, Correction, Diode, IdealDiode, Parts
from circuits.solving import layer_search
from circuits.training import layered

SHOCKLEY = Diode(saturation_current=1e-6)
# All that can be summed, with a clock fast enough for the room and the leak to matter.
SUMMABLE = dataclasses.replace(
    circuits.ORDINARY_PARTS, flicker_noise=0, hold_unsettled=0, sampling_noise=0, temperature_time=30.0
).with_drift(30)


def network(hidden=(9,), diode=IdealDiode(), outputs=3, **options):  # noqa: B008
    return circuits.diode_network(10, outputs, hidden=hidden, diode=diode, **options)


def task(samples=21, loss="multiclass", seed=0):
    random = np.random.default_rng(seed)

    def made(count, **more):
        inputs = random.normal(size=(count, 10)).clip(-2, 2) * (random.random((count, 10)) < 0.6)
        targets = 0.02 * np.eye(3)[inputs[:, :3].argmax(axis=1)]
        # Bundles of mirrored inputs take a shorter way, so some are and some are not.
        inputs[2:] = circuits.mirrored(inputs[2:, :5])
        return circuits.Task(inputs, targets, loss, **more)

    return made(samples, held_out=made(5))


@pytest.fixture
def sparse(monkeypatch):
    def call(function, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(layer_search, "_FEWEST_EDGES", np.inf)
            return function(*arguments, **options)

    return call


@pytest.fixture
def edgewise_runs(monkeypatch):
    runs, pack = [], layered.LayeredRun._pack_edgewise
    monkeypatch.setattr(layered.LayeredRun, "_pack_edgewise", lambda run: runs.append(run) or pack(run))
    return runs


def assert_same(dense, newton, tolerance=1e-7):
    moved = abs(newton.gates - newton.runs[0].initial_gates(newton.network, 0)).max()
    assert moved > 1e-3
    np.testing.assert_allclose(dense.gates, newton.gates, rtol=0, atol=tolerance * moved)
    np.testing.assert_allclose(dense.errors, newton.errors, rtol=1e-5)
    np.testing.assert_allclose(dense.held_out_errors, newton.held_out_errors, rtol=1e-5)
    np.testing.assert_allclose(dense.state.time, newton.state.time)
    assert dense.neutral_samples == newton.neutral_samples


def trained(circuit=None, lesson=None, **options):
    settings = {"epochs": 3, "exposure": 1e-3, "batch": 4, "shuffle": True, **options}
    return circuits.train(circuit or network(), lesson or task(), **settings)


@pytest.mark.parametrize("diode", [IdealDiode(), SHOCKLEY, Diode()])
@pytest.mark.parametrize("hidden", [(9,), (70, 5), (8, 7, 6)])
def test_steady_states_are_newtons(sparse, diode, hidden):
    circuit, random = network(hidden, diode), np.random.default_rng(1)
    assert layer_search.find_layers(circuit)
    gates, inputs = 0.7001 + random.random(circuit.edge_count) ** 4, 8 * random.normal(size=(70, 10))
    chip, (first, second, _) = SUMMABLE.draw(circuit.edge_count), circuit.output_nodes
    for options in ({}, {"chip": chip, "twin": 1, "drive": circuits.Drive({first: 0.3}, {second: 1e-6})}):
        expected = sparse(circuits.solve, circuit, gates, inputs, **options)
        np.testing.assert_allclose(circuits.solve(circuit, gates, inputs, **options), expected, rtol=0, atol=1e-9)


def test_a_shockley_diode_follows_its_tangent_above_an_ampere(sparse):
    circuit = network(diode=Diode(), element=dataclasses.replace(circuits.SYNAPSE, slope=1.0))
    inputs = 10 * np.random.default_rng(0).normal(size=(8, 10))
    voltages = circuits.solve(circuit, 2.0, inputs)
    assert abs(circuits.currents(circuit, 2.0, voltages)[:, -9:]).max() > 5
    np.testing.assert_allclose(voltages, sparse(circuits.solve, circuit, 2.0, inputs), rtol=0, atol=1e-9)


CLAMPS = [Clamp.standard(), Clamp.centred(4), Clamp.current(2e-5), Clamp.overclamp(normalised=True)]


@pytest.mark.parametrize("clamp", CLAMPS, ids=str)
@pytest.mark.parametrize("condition", ["clean", "raw", "sdil", "constant_calibration", "cds", "single_copy"])
def test_summed_batches_are_the_per_edge_chains(sparse, edgewise_runs, condition, clamp):
    parts = dataclasses.replace(SUMMABLE, rails=0.0 if condition == "single_copy" else 100.0)
    options = {"parts": parts, "condition": condition, "clamp": clamp, "exposure": 2e-4}
    assert_same(trained(**options), sparse(trained, **options))
    assert not edgewise_runs


@pytest.mark.parametrize("batch", [1, 100, 150])
def test_batches_of_any_length_on_a_deep_shockley_network(sparse, batch):
    circuit = network((70, 6), SHOCKLEY, differential=True)
    options = {"lesson": task(150, "squared"), "batch": batch, "parts": circuits.BOARD_PARTS, "condition": "sdil"}
    assert_same(trained(circuit, **options, exposure=1e-4), sparse(trained, circuit, **options, exposure=1e-4))


def signed_root(edge):
    edge.memory[0] += 0.1 * (edge.reading - edge.memory[0])
    return np.sign(edge.memory[0]) * abs(edge.memory[0]) ** 0.9 + edge.random * edge.time - 0.01 * edge.gate


@pytest.mark.parametrize(
    "options",
    [
        *({"condition": name} for name in ("cds", "autozero", "chopped", "matched_noise", "recalibration")),
        {"correction": Correction(signed_root, memory=1)},
    ],
    ids=lambda options: options.get("condition", "own_rule"),
)
def test_other_rules_and_errors_go_edge_by_edge(sparse, edgewise_runs, options):
    options = {**options, "parts": circuits.ORDINARY_PARTS, "exposure": 2e-4}
    dense, newton = trained(**options), sparse(trained, **options)
    assert_same(dense, newton)
    np.testing.assert_allclose(dense.state.held[:, :-9], newton.state.held[:, :-9], atol=1e-6)
    assert edgewise_runs


@pytest.mark.parametrize(("condition", "batch"), [("sdil", 4), ("sdil", 150), ("constant_calibration", 4)])
def test_a_stage_that_may_clip_is_followed_edge_by_edge(sparse, edgewise_runs, condition, batch):
    inputs = task(150).inputs.copy()
    inputs[[70, 140]] *= 6
    lesson = dataclasses.replace(task(150), inputs=inputs)
    options = {"lesson": lesson, "parts": SUMMABLE, "condition": condition, "batch": batch, "shuffle": False}
    assert_same(trained(**options, exposure=1e-4), sparse(trained, **options, exposure=1e-4))
    assert edgewise_runs


def test_reversed_removed_fixed_and_faster_edges(sparse):
    plain, random = network(), np.random.default_rng(2)
    edges = plain.edges.copy()
    edges[:100:3] = edges[:100:3, ::-1]
    circuit = dataclasses.replace(plain, edges=edges).with_learning_rates(2000 * random.random(plain.edge_count))
    for changed in (circuit.without_edges([3, 50, 120, plain.edge_count - 1]), circuit.with_fixed_edges([5, 130])):
        assert layer_search.find_layers(changed)
        options = {"parts": SUMMABLE, "condition": "raw", "damage": {1: [7, 8]}, "exposure": 2e-4}
        assert_same(trained(changed, **options), sparse(trained, changed, **options))


def test_hidden_nodes_that_see_few_inputs(sparse):
    random, joined = np.random.default_rng(0), np.zeros((80, 130), bool)
    joined[:20, :64], joined[36:54, 64:128], joined[70:, 128:] = True, True, True
    circuit = circuits.diode_network(80, 3, hidden=[130], joined=joined)
    assert circuit.edge_count == joined.sum() + 2 * 130 + 132 * 3 + 130
    inputs = circuits.mirrored(random.normal(size=(12, 40)) / 2)
    lesson = circuits.Task(inputs, task(12).targets, held_out=circuits.Task(inputs, task(12).targets))
    options = {"parts": SUMMABLE, "condition": "sdil"}
    assert layer_search.find_layers(circuit)
    assert_same(trained(circuit, lesson, **options), sparse(trained, circuit, lesson, **options))


def test_a_fixed_first_layer_keeps_its_gates_while_the_rest_is_summed(sparse, edgewise_runs):
    circuit, options = network().with_fixed_edges(range(108)), {"parts": SUMMABLE, "condition": "constant_calibration"}
    assert_same(trained(circuit, **options), sparse(trained, circuit, **options))
    assert not edgewise_runs


def test_records_and_progress(sparse):
    shares = []
    dense = trained(record_every=5, condition="constant_calibration", progress=shares.append)
    np.testing.assert_allclose(dense.trajectory, sparse(trained, record_every=5).trajectory, atol=1e-9)
    assert shares[-1] == 1


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("condition", ["constant_calibration", "cds"])
def test_a_saved_training_resumes_with_the_same_numbers(tmp_path, monkeypatch, single, condition):
    monkeypatch.setattr(layered, "SINGLE_PRECISION_EDGES", 0 if single else np.inf)
    options = {"parts": dataclasses.replace(SUMMABLE, sampling_noise=0.02), "condition": condition, "draws": 2}
    circuits.save_training(tmp_path / "run.npz", trained(**options, epochs=1))
    resumed, whole = (
        circuits.resume(circuits.load_training(tmp_path / "run.npz"), epochs=2),
        trained(**options, threads=1),
    )
    np.testing.assert_array_equal(resumed.gates, whole.gates)
    np.testing.assert_array_equal(resumed.errors, whole.errors)
    assert whole.engine == resumed.engine == ("kernel (float32)" if single else "kernel")


@pytest.mark.parametrize("condition", ["clean", "raw", "sdil", "cds"])
def test_float32_moves_the_gates_as_float64_does(monkeypatch, condition):
    circuit, options = network((200,)), {"parts": SUMMABLE, "condition": condition, "clamp": Clamp.centred(4)}
    double = trained(circuit, task(200), **options, exposure=1e-4)
    monkeypatch.setattr(layered, "SINGLE_PRECISION_EDGES", 0)
    assert_same(trained(circuit, task(200), **options, exposure=1e-4), double, tolerance=1e-3)


def test_a_batchs_sampling_noise_has_the_size_of_its_windows(sparse):
    element = dataclasses.replace(circuits.SYNAPSE, initial_gate=3.0, initial_spread=0.1, learning_rate=1e-9)
    circuit, options = network((300,), element=element), {"parts": Parts(sampling_noise=0.5), "condition": "cds"}
    training = trained(circuit, **options)
    moves = (training.gates[0] - training.runs[0].initial_gates(circuit, 0))[circuit.plastic]
    assert moves.std() == pytest.approx(0.5 * 1e-3 * np.sqrt(training.windows), rel=0.05)
    assert abs(moves.mean()) < 4 * moves.std() / np.sqrt(len(moves))


@pytest.mark.parametrize(("condition", "rate"), [("raw", 1e-9), ("cds", 1e-9), ("constant_calibration", 3000)])
def test_summed_flicker_has_the_size_of_the_chains(sparse, edgewise_runs, condition, rate):
    """At the low rate gates hear only the stages after the multiplier, and at the high one mostly the amplifiers."""
    element = dataclasses.replace(circuits.SYNAPSE, initial_gate=3.0, initial_spread=0.1, learning_rate=rate)
    circuit, options = network((300,), element=element), {"condition": condition, "batch": 50, "exposure": 1e-6}

    def wander():
        noisy, quiet = (trained(circuit, task(100), **options, parts=Parts(flicker_noise=size)) for size in (1e-5, 0))
        return (noisy.gates - quiet.gates)[0, circuit.plastic].std()

    assert wander() == pytest.approx(sparse(wander), rel=0.06)
    assert not edgewise_runs


def test_a_network_that_sweeps_cannot_settle_goes_to_newtons_method(sparse):
    weak = dataclasses.replace(circuits.SYNAPSE, slope=1e-11)
    circuit = network((9, 9), element=[weak, circuits.SYNAPSE, circuits.SYNAPSE])
    circuit = circuit.without_edges(np.flatnonzero(np.isin(circuit.edges[:, 0], [10, 11])))
    dense, newton = trained(circuit), sparse(trained, circuit)
    np.testing.assert_array_equal(dense.gates, newton.gates)
    np.testing.assert_array_equal(dense.predict(task().inputs), sparse(newton.predict, task().inputs))


def test_a_loss_that_overflows_fails_the_run():
    lesson = dataclasses.replace(task(), loss=lambda outputs, targets: np.exp(1e6 * outputs), held_out=None)
    training = trained(lesson=lesson)
    assert training.status[0] == "not_finite"
    assert np.isnan(training.gates).all()


def test_a_node_with_only_a_diode_leaks_to_its_source(sparse):
    plain = network()
    node, edges = plain.edges[-1, 0], plain.edges.copy()
    edges[-1, 1] = 10
    circuit = dataclasses.replace(plain, edges=edges).without_edges(np.flatnonzero((edges[:-1] == node).any(axis=1)))
    assert layer_search.find_layers(circuit)
    voltages = circuits.solve(circuit, 2.0, task().inputs)
    np.testing.assert_allclose(voltages[:, node], circuit.constants[10])
    np.testing.assert_allclose(voltages, sparse(circuits.solve, circuit, 2.0, task().inputs), rtol=0, atol=1e-9)


def test_voltages_whose_squares_overflow_float32_give_no_result(monkeypatch):
    monkeypatch.setattr(layered, "SINGLE_PRECISION_EDGES", 0)
    assert trained(lesson=circuits.Task(1e22 * task().inputs, task().targets)).status[0] == "not_converged"


def test_the_layers_do_not_outlive_their_network():
    circuit = network()
    assert layer_search.find_layers(circuit).blocks is layer_search.find_layers(circuit).blocks
    watched = weakref.ref(circuit)
    del circuit
    gc.collect()
    assert watched() is None


def test_ideal_parts_that_go_edge_by_edge_need_room_for_it(monkeypatch):
    circuit = network((2000,))
    monkeypatch.setattr(circuits.checks.machine, "memory", lambda: 5e7)
    trained(circuit, epochs=0)
    with pytest.raises(circuits.InputError, match="GB of memory"):
        trained(circuit, epochs=0, condition="chopped")


def test_other_shapes_are_left_to_the_sparse_solver():
    plain = network()
    hidden = plain.edges[0, 1]

    def with_edge(first, second, place):
        edges, places = np.vstack([plain.edges, [first, second]]), np.append(plain.element_places, place)
        return dataclasses.replace(plain, edges=edges, element_of_edge=places)

    others = [(hidden, hidden + 1, 0), (0, plain.output_nodes[0], 0), (0, hidden, 0), (10, hidden, 1), (hidden, 0, 1)]
    assert not any(layer_search.find_layers(with_edge(*edge)) for edge in others)
    assert not layer_search.find_layers(circuits.layered_network(10, 3, hidden=[9]))
    assert not layer_search.find_layers(dataclasses.replace(plain, source_resistance=1.0))


def test_newtons_method_confirms_a_solution_beside_a_corner():
    """From 0 V the first step is a few nanovolts, since half of the switch's conductance counts there."""
    switch = circuits.Device(lambda gate, first, second: 1e3 * np.maximum(first - second, 0))
    circuit = circuits.Network(
        node_count=3, edges=np.array([[0, 1], [1, 2]]), sources=(0,), outputs=(1,), constants={2: 0.0}
    ).with_element(switch, [1])
    np.testing.assert_allclose(circuits.predict(circuit, 1.0, [[-0.01]]), [[-0.01]], atol=1e-9)
