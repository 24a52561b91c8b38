import dataclasses

import numpy as np
import pytest

import circuits
from circuits import Difference

NETWORK = circuits.square_grid(3, 3, sources=[0, 2], constants={7: 0.1}, outputs=[4, Difference(3, 5)])
RANDOM = np.random.default_rng(0)
GATES = RANDOM.uniform(1.5, 4, NETWORK.edge_count)
TASK = circuits.Task(RANDOM.uniform(0, 0.4, (3, 2)), RANDOM.uniform(0, 0.2, (3, 2)))


def test_power_of_a_divider():
    divider = circuits.square_grid(1, 3, sources=[0], constants={2: 0.0}, outputs=[1])
    resistance = (1 / 1.0 + 1 / 3.0) / divider.element.slope
    np.testing.assert_allclose(circuits.power(divider, [1.7, 3.7], [[0.4], [0.2]]), np.array([0.16, 0.04]) / resistance)


def test_the_physical_hessian_gives_power_and_balances_free_nodes():
    hessian, voltages = circuits.physical_hessian(NETWORK, GATES), circuits.solve(NETWORK, GATES, TASK.inputs)
    feeds = voltages @ hessian
    np.testing.assert_allclose((feeds * voltages).sum(axis=1), circuits.power(NETWORK, GATES, TASK.inputs))
    np.testing.assert_allclose(np.delete(feeds, NETWORK.driven_nodes, axis=1), 0, atol=1e-16)
    with pytest.raises(circuits.InputError, match="resistor"):
        circuits.physical_hessian(NETWORK.with_element(circuits.TRANSISTOR), GATES)


@pytest.mark.parametrize(
    "network",
    [
        NETWORK,
        NETWORK.without_edges([5, 11]),
        dataclasses.replace(NETWORK, source_resistance=200.0),
        dataclasses.replace(NETWORK, source_resistance=(200.0, 50.0, 400.0)),
    ],
)
def test_the_cost_hessian_matches_finite_differences(network):
    def cost(shift):
        return np.mean((circuits.predict(network, GATES + shift, TASK.inputs) - TASK.targets) ** 2)

    hessian = circuits.cost_hessian(network, GATES, TASK)
    for first, second in 1e-3 * np.random.default_rng(1).normal(size=(6, 2, network.edge_count)):
        expected = (cost(first + second) - cost(first - second) - cost(second - first) + cost(-first - second)) / 4
        assert first @ hessian @ second == pytest.approx(expected, rel=1e-3, abs=1e-15)


def test_a_pair_of_nodes_is_read_with_twice_the_variance():
    chip, inputs = circuits.Parts(read_noise=0.005).draw(NETWORK.edge_count), np.full((20_000, 2), 0.3)
    noise = circuits.read_out(NETWORK, GATES, inputs, chip=chip) - circuits.predict(NETWORK, GATES, inputs)
    np.testing.assert_allclose(np.sqrt(np.mean(noise**2, axis=0)), [0.005, 0.005 * np.sqrt(2)], rtol=0.03)
