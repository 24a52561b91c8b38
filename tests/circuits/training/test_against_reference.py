import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import circuits
from circuits import Clamp
from tests.circuits import reference
from tests.circuits.cases import ELEMENTS, random_network, random_task

CLAMPS = [Clamp.standard(0.5), Clamp.centred(0.3), Clamp.overclamp(), Clamp.fixed_step(0.02), Clamp.current()]
LEAKY_PARTS = dataclasses.replace(circuits.HARDWARE_PARTS, gate_leakage=0.5, hold_unsettled=0.1, hold_droop=0.05)


def assert_matches_reference(training, runs):
    procedure = training.procedure
    for index in runs:
        gates, curve, residual = reference.train(
            training.network, training.runs[index], procedure.condition, epochs=training.epochs, batch=procedure.batch
        )
        np.testing.assert_allclose(training.gates[index], gates, rtol=0, atol=1e-10)
        np.testing.assert_allclose(training.errors[index], curve, rtol=0, atol=1e-10)
        assert training.endpoints()["update_residual"][index] == pytest.approx(residual, abs=1e-9)


@pytest.mark.parametrize("condition", circuits.CONDITIONS)
@pytest.mark.parametrize(
    ("side", "element", "parts", "batch"),
    [
        (4, circuits.RESISTOR, circuits.BOARD_PARTS, 1),
        (8, circuits.RESISTOR, circuits.BOARD_PARTS, 8),
        (4, circuits.RESISTOR, circuits.HARDWARE_PARTS, 8),
        (4, circuits.TRANSISTOR, circuits.HARDWARE_PARTS, 3),
    ],
)
def test_every_condition_on_the_grid(condition, side, element, parts, batch):
    network, tasks = circuits.periodic_grid(side, element), circuits.ring_tasks()[:11]
    training = circuits.train(network, tasks, parts=parts, condition=condition, exposure=0.01, epochs=3, batch=batch)
    assert_matches_reference(training, [1, 10])


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    nodes=st.integers(6, 24),
    element=st.sampled_from(ELEMENTS),
    condition=st.sampled_from(list(circuits.CONDITIONS)),
    clamp=st.sampled_from(CLAMPS),
    loss=st.sampled_from(["squared", "hinge", "multiclass"]),
    parts=st.sampled_from([circuits.BOARD_PARTS, LEAKY_PARTS]),
    samples_and_batch=st.sampled_from([(3, 1), (3, 2), (6, 6)]),
    draws=st.integers(1, 11),
    source_resistance=st.sampled_from([0, 50]),
)
def test_random_networks(
    seed, nodes, element, condition, clamp, loss, parts, samples_and_batch, draws, source_resistance
):
    network = dataclasses.replace(random_network(seed, nodes, element), source_resistance=source_resistance, fixed=[1])
    samples, batch = samples_and_batch
    training = circuits.train(
        network,
        random_task(seed, loss, samples),
        parts=parts,
        draws=draws,
        condition=condition,
        clamp=clamp,
        exposure=0.001,
        epochs=2,
        batch=batch,
    )
    assert_matches_reference(training, [draws - 1])


@pytest.mark.parametrize("kind", [circuits.Resistor, circuits.Transistor])
@pytest.mark.parametrize(("slew_limit", "normalised"), [(2.0, False), (None, True), (2.0, True)])
def test_a_slew_limit_and_normalised_overclamping(kind, slew_limit, normalised):
    def trained(slew_limit, normalised):
        network, clamp = circuits.periodic_grid(4, kind(slew_limit=slew_limit)), Clamp.overclamp(normalised=normalised)
        options = {"parts": circuits.BOARD_PARTS, "condition": "sdil", "exposure": 0.01, "epochs": 2, "batch": 3}
        return circuits.train(network, circuits.ring_tasks()[:3], clamp=clamp, **options)

    training = trained(slew_limit, normalised)
    assert_matches_reference(training, [2])
    assert abs(training.gates[2] - trained(None, False).gates[2]).max() > 1e-3


@pytest.mark.parametrize("element", ELEMENTS[:2])
def test_classes_with_several_outputs(element):
    network = random_network(4, 14, element).with_terminals(sources=[0, 1], constants={2: 0.1}, outputs=range(3, 9))
    random = np.random.default_rng(4)
    targets = 0.05 * np.repeat(np.eye(3), [3, 2, 1], axis=1)[np.arange(6) % 3]
    task = circuits.Task(random.uniform(0, 0.45, (6, 2)), targets, "multiclass")
    assert_matches_reference(circuits.train(network, task, parts=circuits.BOARD_PARTS, exposure=0.003, epochs=3), [0])


def test_a_sequence_of_samples_and_a_held_out_set():
    network, held_out = random_network(0, 10), random_task(1, "squared", 5)
    task = dataclasses.replace(random_task(0, "squared"), sequence=[0, 0, 2, 1, 2], held_out=held_out)
    training = circuits.train(network, task, exposure=0.002, epochs=3, batch=5)
    assert_matches_reference(training, [0])
    assert training.held_out_errors[0, -1] == pytest.approx(reference.task_error(network, training.gates[0], held_out))


def descent_direction(network, gates, task):
    def cost(trial):
        return np.sum((circuits.predict(network, trial, task.inputs) - task.targets) ** 2) / 2

    return np.array([cost(gates - step) - cost(gates + step) for step in 1e-5 * np.eye(len(gates))]) / 2e-5


@pytest.mark.parametrize("element", ELEMENTS)
def test_the_exact_gradient_matches_finite_differences(element):
    network, task = random_network(2, 12, element), random_task(2, "squared")
    gates = np.random.default_rng(0).uniform(1.3, 3, network.edge_count)
    training = circuits.train(network, task, gates=gates, clamp=Clamp.gradient(1e-4), exposure=1e-3, epochs=1, batch=3)
    rate = 2 * element.learning_rate * 1e-3 * 1e-4 / element.slope
    np.testing.assert_allclose(training.gates[0] - gates, rate * descent_direction(network, gates, task), atol=1e-10)


@pytest.mark.parametrize(
    "clamp", [Clamp.standard(1e-5), Clamp.centred(1e-3), Clamp.current(1e-8)], ids=lambda c: c.name
)
def test_a_small_nudge_descends_the_gradient(clamp):
    # With one output node and one sample, holding the node is the same as injecting some current into it.
    network = circuits.periodic_grid(4).with_terminals(sources=[15, 13], outputs=[8])
    task, gates = circuits.Task([[0.4, 0.1]], [[0.3]]), np.random.default_rng(1).uniform(2, 3, 32)
    move = circuits.train(network, task, gates=gates, clamp=clamp, exposure=0.01, epochs=1).gates[0] - gates
    descent = descent_direction(network, gates, task)
    assert move @ descent / np.linalg.norm(move) / np.linalg.norm(descent) > 1 - 1e-8
