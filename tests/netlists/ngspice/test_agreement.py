import dataclasses

import numpy as np
import pytest

import circuits
import netlists
from tests.netlists.benches import GRID, TASK, by_prefix, random_network

pytestmark = pytest.mark.spice

ELEMENTS = {
    "plain": circuits.TRANSISTOR,
    "modulated": circuits.Transistor(channel_modulation=0.05),
    **{
        f"body at {body}": circuits.Transistor(body_effect=0.5, channel_modulation=0.02, body=body)
        for body in ("ground", "first", "second")
    },
}


@pytest.fixture(scope="module")
def engine():
    with netlists.Ngspice() as shared:
        yield shared


def regions(network, gates, voltages):
    ends = voltages[network.edges]
    drive = gates - network.element.threshold - ends.min(axis=1)
    return set(np.select([drive <= 0, np.ptp(ends, axis=1) > drive], ["cut-off", "saturation"], "triode"))


@pytest.mark.parametrize("element", ELEMENTS.values(), ids=ELEMENTS)
def test_voltages_agree_in_every_region(engine, element):
    visited, highest_input = set(), 2.5 if element.body == "ground" else 1.15
    for seed in range(8):
        random, network = np.random.default_rng(seed), random_network(seed, element)
        chip = circuits.HARDWARE_PARTS.draw(network.edge_count, seed)
        copy = circuits.Copy(network, 1, chip.threshold_offset[1], chip.device_gain[1])
        for drive in (({}, {}), ({3: 0.3, 7: 0.9}, {}), ({12: 0.2}, {3: -2e-6})):
            gates = random.choice([0.4, 1.5, 2.2, 4.5], network.edge_count, p=[0.1, 0.2, 0.3, 0.4])
            inputs, drive = random.uniform(0, [0.3, highest_input]), circuits.Drive(*drive)
            expected = circuits.solve(network, gates, inputs, chip=chip, twin=1, drive=drive)[0]
            found = engine.solve(copy, gates, network.driven_voltages(inputs)[0], drive)
            np.testing.assert_allclose(found.voltages, expected, rtol=0, atol=1e-6)
            visited |= regions(network, gates, expected)
    assert visited == {"cut-off", "saturation", "triode"}


def test_a_false_solution_under_strong_forward_bias_is_not_passed_on(engine):
    random, network = np.random.default_rng(17), random_network(17, ELEMENTS["body at second"])
    gates = random.choice([0.4, 1.5, 2.2, 4.5], network.edge_count, p=[0.1, 0.2, 0.3, 0.4])
    inputs, ideal = random.uniform(0, [0.3, 2.5]), np.ones(network.edge_count)
    copy, floating = circuits.Copy(network, 0, 0 * ideal, ideal), circuits.Drive({}, {})
    found = engine.solve(copy, gates, network.driven_voltages(inputs)[0], floating)
    assert not found.converged or np.abs(found.voltages - circuits.solve(network, gates, inputs)).max() < 1e-6


@pytest.mark.parametrize("element", [circuits.RESISTOR, ELEMENTS["body at ground"]], ids=["resistor", "mosfet"])
def test_op_deck_honours_all_of_a_network_and_its_chip(element):
    network = dataclasses.replace(random_network(1, element), source_resistance=120.0)
    network = network.without_edges(np.flatnonzero((network.edges == 10).any(axis=1)))
    assert list(network.stranded_nodes) == [10]
    gates, chip = np.linspace(1.5, 5, network.edge_count), circuits.HARDWARE_PARTS.draw(network.edge_count)
    found = netlists.simulate(netlists.op_deck(network, gates, [0.4, -0.1], chip=chip))
    expected = circuits.solve(network, gates, [0.4, -0.1], chip=chip)[0]
    np.testing.assert_allclose(by_prefix(found, "n", network.node_count), expected, rtol=0, atol=1e-9)


def assert_same_training(engine, network, tasks, **settings):
    settings = {"epochs": 4, "exposure": 0.02, "parts": circuits.HARDWARE_PARTS, "record_every": 1} | settings
    kernel, spice = (circuits.train(network, tasks, engine=each, **settings) for each in (None, engine))
    assert spice.engine == "ngspice" and set(spice.status) == {"ok"}
    assert np.ptp(kernel.trajectory, axis=1).max() > 1e-3
    np.testing.assert_allclose(spice.trajectory, kernel.trajectory, rtol=0, atol=1e-7)
    np.testing.assert_allclose(spice.errors, kernel.errors, rtol=0, atol=1e-9)


@pytest.mark.parametrize("condition", ["clean", "raw", "constant_calibration", "overclamp", "cds", "autozero"])
@pytest.mark.parametrize("element", [circuits.RESISTOR, circuits.TRANSISTOR], ids=["resistor", "mosfet"])
def test_gate_trajectories_agree(engine, element, condition):
    assert_same_training(engine, GRID.with_element(element), circuits.ring_tasks()[:10:9], condition=condition)


@pytest.mark.parametrize("clamp", [circuits.Clamp.standard(), circuits.Clamp.centred(), circuits.Clamp.current()])
def test_trajectories_agree_with_several_outputs_and_damage(engine, clamp):
    network = dataclasses.replace(random_network(2, ELEMENTS["body at first"]), source_resistance=50.0)
    task = circuits.Task(TASK.inputs, np.hstack([10 * TASK.targets, np.roll(TASK.targets, 2)]), "hinge")
    damage = {2: np.flatnonzero((network.edges == 10).any(axis=1))}
    assert_same_training(engine, network.with_fixed_edges([0, 4]), task, clamp=clamp, damage=damage, batch=3)


def test_threads_give_the_same_numbers(engine):
    settings = {"epochs": 2, "exposure": 0.1, "parts": circuits.HARDWARE_PARTS, "engine": engine}
    one, two = (circuits.train(GRID, circuits.ring_tasks()[:4], threads=count, **settings) for count in (1, 2))
    np.testing.assert_array_equal(one.gates, two.gates)


def test_own_transistor_replaces_ours():
    own = netlists.OwnParts(transistor=".MODEL Mine NMOS (level=1 kp=2e-4\n+ vto=0.5 is=0)", width=3e-5, length=1e-5)
    equivalent = GRID.with_element(circuits.Transistor(slope=6e-4, threshold=0.5))
    settings = {"epochs": 2, "exposure": 0.1, "parts": circuits.HARDWARE_PARTS, "condition": "sdil"}
    with netlists.Ngspice(own) as engine:
        found = circuits.train(GRID, TASK, engine=engine, **settings).gates
    np.testing.assert_allclose(found, circuits.train(equivalent, TASK, **settings).gates, rtol=0, atol=1e-7)
    assert np.abs(found - circuits.train(GRID, TASK, **settings).gates).max() > 1e-4


def test_a_bsim_card_learns_and_leaves_no_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with netlists.Ngspice(netlists.OwnParts(transistor=".model nch nmos level=8 version=3.3.0")) as engine:
        training = circuits.train(GRID, TASK, epochs=8, exposure=0.1, engine=engine)
    assert training.errors[0, 0] > 0 and training.errors[0, -1] == 0
    assert not list(tmp_path.iterdir())


def test_a_users_transistor_evaluates_and_exports_what_it_trained():
    own = netlists.OwnParts(transistor=".model mine nmos level=1 vto=1.4 kp=8e-4 gamma=1 phi=0.6 is=0")
    element = circuits.Transistor(slope=8e-4, threshold=1.4, body_effect=1, surface_potential=0.6)
    settings = {"epochs": 2, "exposure": 0.01, "parts": circuits.HARDWARE_PARTS, "gates": 2.5, "count_energy": True}
    with netlists.Ngspice(own) as engine:
        training = circuits.train(GRID.without_edges([3]), TASK, engine=engine, **settings)
    twin = circuits.train(GRID.without_edges([3]).with_element(element), TASK, **settings)
    np.testing.assert_allclose(training.predict(TASK.inputs), twin.predict(TASK.inputs), rtol=0, atol=1e-7)
    assert training.endpoints()["energy"] == pytest.approx(twin.endpoints()["energy"], rel=1e-5)
    found, expected = (circuits.power(each.network, each.gates[0], TASK.inputs) for each in (training, twin))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    nodes = netlists.simulate(netlists.op_deck(training.network, twin.gates[0], TASK.inputs[1], chip=twin.chip()))
    assert nodes["n8"] - nodes["n10"] == pytest.approx(twin.predict(TASK.inputs[1])[0], abs=1e-7)


def test_ngspice_on_the_networks_own_elements_leaves_it_to_any_solver(engine):
    assert not circuits.train(GRID, TASK, epochs=0, exposure=0.1, engine=engine).network.trained_on
    assert GRID.with_engine(netlists.Ngspice(options={"temp": 85})).trained_on == "ngspice"
