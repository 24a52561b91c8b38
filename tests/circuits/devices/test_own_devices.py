import dataclasses
import subprocess
import sys

import numpy as np
import pytest

import circuits
from tests.circuits.cases import random_network, random_task
from tests.circuits.devices.laws import LAWS, dense_solve, mixed, potentiometer, tanh_edge

TASKS = circuits.ring_tasks()
MISMATCH = circuits.Parts(threshold_sd=0.01, device_gain_sd=0.02)
IDEAL = circuits.IDEAL_PARTS


@pytest.mark.parametrize("law", LAWS)
def test_steady_states_match_a_dense_solver(law):
    for seed in range(5):
        random, network = np.random.default_rng(seed), random_network(seed, 14, circuits.Device(law), density=0.4)
        gates, inputs = random.uniform(1.2, 5, network.edge_count), random.uniform(0, 0.45, 2)
        chip = MISMATCH.draw(network.edge_count, seed)
        (found,) = circuits.solve(network, gates, inputs, chip=chip)
        np.testing.assert_allclose(found, dense_solve(network, law, gates, inputs, chip, found), atol=1e-8, rtol=0)
        ends = found[network.edges.T]
        expected = chip.device_gain[0] * law(gates - chip.threshold_offset[0], *ends)
        assert circuits.power(network, gates, inputs, chip=chip)[0] == pytest.approx(expected @ np.subtract(*ends))


def test_a_mixed_network_learns_as_a_dense_loop_does():
    network = mixed(random_network(3, 12)).with_element(circuits.Resistor(levels=4001), edges=[6, 7])
    network = network.with_element(circuits.Device(potentiometer), edges=[8])
    rates = np.random.default_rng(0).uniform(500, 2000, network.edge_count)
    network, task, chip = network.with_learning_rates(rates), random_task(0, "squared"), IDEAL.draw(network.edge_count)
    training = circuits.train(network, task, epochs=3, exposure=0.05, gates=2.3)

    def law(*volts):
        return np.choose(network.element_places, [element.current(*volts) for element in network.elements])

    gates, (low, high) = np.full(network.edge_count, 2.3), np.tile([[1.0], [5.0]], network.edge_count)
    low[[2, 3, 5]], high[[2, 3, 5]], rates[[0, 1, 4]], rates[8] = 2.0, 2.6, 0, -rates[8]
    for inputs, target in [*zip(task.inputs, task.targets, strict=True)] * 3:
        free = dense_solve(network, law, gates, inputs, chip, np.full(network.node_count, 0.1))
        single, pair = 128 / 129 * (target - network.read_outputs(free))
        nodes = list(network.output_nodes)
        held = dict(zip(nodes, free[nodes] + np.array([single, pair / 2, -pair / 2]), strict=True))
        clamped = dense_solve(network, law, gates, inputs, chip, free, held)
        free, clamped = (np.subtract(*state[network.edges.T]) for state in (free, clamped))
        gates = np.clip(gates + 0.05 * rates * (free**2 - clamped**2), low, high)
        gates[[6, 7]] = gates[[6, 7]].round(3)
    np.testing.assert_allclose(training.gates[0], gates, atol=1e-7, rtol=0)


def test_a_linear_law_takes_the_direct_solver_and_equals_the_resistor():
    own = circuits.Device(lambda gate, first, second: 8.5e-4 * (gate - 0.7) * (first - second))
    assert own.is_linear and not circuits.Device(lambda gate, first, second: gate * (first - second + 0.1)).is_linear
    ours, theirs = (
        circuits.train(circuits.periodic_grid(4, each), TASKS[:3], parts=MISMATCH, epochs=5, exposure=0.01).gates
        for each in (circuits.RESISTOR, own)
    )
    np.testing.assert_allclose(theirs, ours, atol=1e-12)


@pytest.mark.parametrize("clamp", [circuits.Clamp.standard(), circuits.Clamp.gradient(1e-3)])
def test_an_edge_that_conducts_less_at_a_higher_gate_still_learns(clamp):
    network = circuits.periodic_grid(4, circuits.Device(potentiometer))
    errors = circuits.train(network, TASKS[:8], clamp=clamp, epochs=200, exposure=0.01).errors.mean(axis=0)
    assert errors[-1] < 0.05 < errors[0]


def test_a_device_that_is_off_at_the_boards_voltages_still_learns_the_right_way():
    def pmos(gate, first, second):
        return 1e-4 * (np.maximum(first - gate - 0.7, 0) ** 2 - np.maximum(second - gate - 0.7, 0) ** 2)

    network = circuits.layered_network(2, 1, differential=False, constants=(), element=circuits.Device(pmos))
    errors = circuits.train(network, circuits.Task([[5.0, 4.6]], [4.9]), epochs=50, exposure=0.01).errors[0]
    assert errors[-1] < 1e-3 * errors[0]


@pytest.mark.parametrize(("start", "sign"), [(1.5, 1), (2.5, -1)])
def test_a_conductance_with_a_peak_is_reported_and_learns_on_the_side_where_it_starts(start, sign):
    with pytest.warns(circuits.InputWarning, match="turns back near a gate of 2 V"):
        device = circuits.Device(lambda gate, a, b: 1e-3 * np.exp(-((gate - 2) ** 2)) * (a - b), initial_gate=start)
    assert device.conductance_per_volt == pytest.approx(sign * 1e-3 * (2 - np.exp(-1)) / 4, rel=1e-3)


def test_a_gate_that_sets_no_conductance_is_reported_and_descends_the_gradient():
    with pytest.warns(circuits.InputWarning, match="does not change its conductance"):
        battery = circuits.Device(lambda gate, a, b: 1e-3 * (a - b + 0.03 * (gate - 2.33)))
    network, task = circuits.periodic_grid(4, battery), circuits.Task([[0.1, 0.3]], [0.02])
    errors = circuits.train(network, task, clamp=circuits.Clamp.gradient(), epochs=50, exposure=0.3).errors[0]
    assert errors[-1] < 1e-3 * errors[0]


def test_a_gate_at_the_end_of_a_measured_curve_can_leave_it():
    device = circuits.Device(lambda gate, a, b: np.interp(gate, [1, 3, 5], [1e-4, 1e-3, 3e-3]) * (a - b))
    settings = {"gates": 5.0, "clamp": circuits.Clamp.gradient(), "epochs": 1, "exposure": 0.01}
    assert circuits.train(circuits.periodic_grid(4, device), TASKS[0], **settings).gates.min() < 5


def test_a_linear_law_may_turn_off():
    device = circuits.Device(lambda gate, a, b: gate * (a - b), gate_range=(0, 1e-3), initial_gate=5e-4)
    edges = [[0, 1], [1, 2], [2, 3], [0, 3]]
    network = circuits.Network(node_count=4, edges=edges, sources=(0,), outputs=(3,), element=device)
    np.testing.assert_allclose(circuits.solve(network, np.array([0, 0, 1e-3, 1e-3]), [0.3]), 0.3)


def test_the_cost_hessian_counts_a_conductance_that_bends():
    network, task = random_network(0, 7, circuits.Device(potentiometer)), random_task(0, "squared")
    gates, steps = np.linspace(2, 3, network.edge_count), 1e-3 * np.eye(network.edge_count)

    def cost(shift):
        return np.mean((circuits.predict(network, gates + shift, task.inputs) - task.targets) ** 2)

    expected = [(cost(step) - 2 * cost(0) + cost(-step)) / 1e-6 for step in steps]
    np.testing.assert_allclose(circuits.cost_hessian(network, gates, task).diagonal(), expected, rtol=1e-3, atol=1e-10)


def test_a_saved_network_loads_in_a_process_that_has_none_of_its_code(tmp_path):
    network = mixed(circuits.periodic_grid(4, circuits.Resistor(levels=4001))).with_learning_rates(np.arange(32) * 50)
    training = circuits.train(network, TASKS[0], epochs=2, exposure=0.01)
    circuits.save_training(tmp_path / "own.npz", training)
    code = "import circuits as c, sys; print(*c.resume(c.load_training(sys.argv[1]), epochs=2).gates[0].tolist())"
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "own.npz"], text=True)
    assert list(map(float, printed.split())) == circuits.resume(training, epochs=2).gates[0].tolist()


def test_a_law_keeps_the_values_that_it_was_made_with():
    gain = [1e-3]
    device = circuits.Device(lambda gate, first, second: gain[0] * gate * (first - second))
    gain[0] = 0
    assert dataclasses.replace(device, levels=3).current(2, 1, 0) == 2e-3


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        (lambda gate, a, b: gate * (b - a), "falls"),
        (lambda gate, a, b: gate * np.sin(30 * (a - b)), "falls"),
        (lambda gate, a, b: gate * np.log(a - b), "no finite current"),
        (lambda gate, a, b: gate * np.sign(a - b) * np.sqrt(abs(a - b)), "no finite slope"),
        (lambda gate, a, b: gate * np.sign(a - b) * abs(a - b) ** 0.9, "no finite slope"),
        (lambda gate, a, b: gate * (a - b) * np.random.default_rng().uniform(1, 2), "random numbers"),
        (lambda gate, a, b, past=[]: past.append(a - b) or gate * past[0], "no state"),
        (lambda gate, a, b: gate, "ignores"),
        (lambda gate, a, b: (a - b, gate), "current alone"),
        ("gate * (a - b)", "a function"),
    ],
)
def test_a_law_that_the_solver_cannot_handle_is_refused(law, cause):
    with pytest.raises(circuits.InputError, match=cause):
        circuits.Device(law)


@pytest.mark.parametrize(
    "law", [lambda gate, a, b: gate * np.sign(a - b), lambda gate, a, b: gate * (a - b) * np.sqrt(2 - np.maximum(a, b))]
)
def test_a_state_with_no_solution_fails_its_run(law):
    network = circuits.periodic_grid(4, circuits.Device(law))
    training = circuits.train(network, circuits.Task([[3.0, 0.0]], [0.1]), epochs=1, exposure=0.01)
    assert training.status[0] == "not_converged" and np.isnan(training.gates).all()


def test_a_diode_between_two_resistors_at_any_voltage():
    network = circuits.Network(
        node_count=4, edges=[[0, 1], [1, 2], [2, 3]], sources=(0,), constants={3: 0.0}, outputs=(2,)
    )
    network = network.with_element(circuits.FixedResistor(1e3)).with_element(circuits.Diode(), edges=[1])
    voltages = circuits.solve(network, 2.33, [[0.5], [1], [5], [50]])
    current = voltages[:, 2] / 1e3
    np.testing.assert_allclose(voltages[:, 1] - voltages[:, 2], 0.0258649 * np.log1p(current / 1e-14), rtol=1e-5)
    assert not network.plastic.any()


def test_with_element_keeps_each_element_once_and_drops_unused_ones():
    device = circuits.Device(tanh_edge)
    network = circuits.periodic_grid(4).with_element(device, edges=[1]).with_element(circuits.Device(tanh_edge), [2])
    assert network.elements == (circuits.RESISTOR, device) and network.edges_by_element[1][1].tolist() == [1, 2]
    assert network.with_element(circuits.RESISTOR, edges=[1, 2]).is_linear
