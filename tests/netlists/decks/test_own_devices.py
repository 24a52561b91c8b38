import numpy as np
import pytest

import circuits
import netlists
from tests.circuits.devices.laws import LAWS, mixed, potentiometer, tanh_edge
from tests.netlists.benches import GRID, TASK, by_prefix, random_network
from tests.netlists.decks.test_closed_loop import follow_kernel

pytestmark = pytest.mark.spice


@pytest.mark.parametrize("law", [*LAWS, None])
def test_op_and_twin_decks_agree_with_the_kernel(law):
    for seed in range(3):
        random = np.random.default_rng(seed)
        network = random_network(seed, circuits.Device(law)) if law else mixed(random_network(seed, GRID.element))
        gates, inputs = random.uniform(1.2, 5, network.edge_count), random.uniform(0, 0.45, 2)
        chip = circuits.HARDWARE_PARTS.draw(network.edge_count, seed) if seed else None
        for twin, (deck, prefix) in enumerate([(netlists.op_deck, "n"), (netlists.twin_deck, "c")]):
            found = by_prefix(netlists.simulate(deck(network, gates, inputs, chip=chip)), prefix, network.node_count)
            expected = circuits.solve(network, gates, inputs, chip=chip, twin=twin)[0]
            np.testing.assert_allclose(found, expected, atol=1e-6, rtol=0)


def test_ngspice_trains_a_mixed_network_as_the_kernel_does():
    settings = {"epochs": 2, "exposure": 0.01, "parts": circuits.HARDWARE_PARTS, "condition": "sdil"}
    with netlists.Ngspice() as engine:
        found = circuits.train(mixed(GRID), TASK, engine=engine, **settings).gates
    np.testing.assert_allclose(found, circuits.train(mixed(GRID), TASK, **settings).gates, atol=1e-6, rtol=0)


def test_the_learning_deck_of_a_mixed_network_follows_the_kernel(tmp_path):
    network = mixed(GRID.with_element(circuits.Device(tanh_edge)))
    network = network.with_element(circuits.Device(potentiometer, gate_range=(2.3, 2.35)), edges=range(16, 24))
    found, expected = follow_kernel(tmp_path, network.with_learning_rates(np.linspace(0, 2000, 32)), TASK, "cds", 2)
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_learning_deck_refuses_discrete_gates():
    with pytest.raises(circuits.InputError, match="discrete levels"):
        netlists.learning_deck(GRID.with_element(circuits.Resistor(levels=8)), 1.0, TASK, exposure=0.01, epochs=1)
