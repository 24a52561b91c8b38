import dataclasses

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from hypothesis import given
from hypothesis import strategies as st

import circuits
from tests.circuits import reference
from tests.circuits.cases import ELEMENTS, random_network


def divider(element):
    return circuits.Network.from_graph(nx.path_graph(3), sources=[0], constants={2: 0}, outputs=[1], element=element)


def test_resistor_divider():
    assert circuits.predict(divider(circuits.RESISTOR), [1.7, 3.7], [[0.4]]) == pytest.approx(0.1, abs=1e-15)


def test_source_resistance_loads_a_divider():
    network = dataclasses.replace(divider(circuits.RESISTOR), source_resistance=1 / 8.5e-4)
    assert circuits.solve(network, 1.7, [0.4])[0] == pytest.approx([0.3, 0.2, 0.1], abs=1e-15)


@pytest.mark.parametrize("source", [0.4, 3.0])
def test_transistor_divider_in_triode_and_saturation(source):
    # Equal transistors split the potential −(G − V_T − V)² evenly, and it stops changing at pinch-off.
    expected = 1.3 - np.sqrt((max(1.3 - source, 0) ** 2 + 1.3**2) / 2)
    assert circuits.predict(divider(circuits.TRANSISTOR), 2.0, [source]) == pytest.approx(expected, abs=1e-10)


@given(
    seed=st.integers(0, 999), nodes=st.integers(6, 60), element=st.sampled_from(ELEMENTS), samples=st.integers(1, 70)
)
def test_states_match_the_reference_and_obey_kirchhoff(seed, nodes, element, samples):
    network, random = random_network(seed, nodes, element), np.random.default_rng(seed)
    gates, inputs = random.uniform(1.6, 5, network.edge_count), random.uniform(0, 0.45, (samples, 2))
    voltages = circuits.solve(network, gates, inputs)
    np.testing.assert_allclose(voltages[-1], reference.solve(network, gates, inputs[-1]), atol=1e-12, rtol=0)
    leaving = circuits.currents(network, gates, voltages) @ reference.incidence(network)
    assert abs(np.delete(leaving, network.driven_nodes, axis=1)).max() < 1e-13


@pytest.mark.parametrize(
    "graph", [nx.grid_2d_graph(40, 37), nx.complete_graph(45), nx.star_graph(300), nx.wheel_graph(200)], ids=len
)
def test_wide_panels_and_deep_trees_match_scipy(graph):
    labels = list(graph)
    network = circuits.Network.from_graph(graph, sources=labels[1:3], outputs=labels[-3:])
    gates = np.random.default_rng(0).uniform(1, 5, network.edge_count)
    difference = scipy.sparse.csr_array(reference.incidence(network))
    matrix = (difference.T @ scipy.sparse.diags_array(gates - 0.7) @ difference).tolil()
    matrix[1:3] = scipy.sparse.eye_array(2, len(graph), k=1)
    expected = scipy.sparse.linalg.spsolve(matrix.tocsc(), np.pad([0.1, 0.4], (1, len(graph) - 3)))
    np.testing.assert_allclose(circuits.solve(network, gates, [0.1, 0.4])[0], expected, atol=1e-11, rtol=0)


@pytest.mark.parametrize("element", ELEMENTS[1:])
def test_newton_converges_with_cut_off_devices_and_floating_nodes(element):
    for seed in range(40):
        network, random = random_network(seed, 30, element, density=0.05), np.random.default_rng(seed)
        gates = random.uniform(0.2, [1.2, 2.5, 5][seed % 3], network.edge_count)
        voltages = circuits.solve(network, gates, random.uniform(0, [0.45, 2][seed % 2], (16, 2)))
        assert abs(np.delete(reference.outflow(network, gates, voltages), network.driven_nodes, axis=1)).max() < 1e-16


@pytest.mark.parametrize("element", ELEMENTS[:3])
def test_a_drive_holds_some_outputs_and_feeds_others(element):
    network = random_network(3, 12, element)
    chip = circuits.HARDWARE_PARTS.draw(network.edge_count)
    drive = circuits.Drive({network.output_nodes[0]: 0.3}, {network.output_nodes[2]: 2e-5})
    expected = reference.solve(network, 2.0, [0.1, 0.4], (chip.threshold_offset[1], chip.device_gain[1]), *drive)
    np.testing.assert_allclose(circuits.solve(network, 2.0, [0.1, 0.4], chip=chip, twin=1, drive=drive)[0], expected)


def test_a_state_that_does_not_exist_is_never_returned():
    with pytest.raises(circuits.ConvergenceError, match="sample 0"):
        circuits.solve(divider(circuits.RESISTOR), 0.5, [0.4])
    with pytest.raises(circuits.ConvergenceError, match="sample 0"):
        circuits.solve(divider(circuits.TRANSISTOR), 1.0, [0.4], drive=circuits.Drive({}, {1: 1.0}))


def test_a_dead_branch_that_no_output_depends_on_is_noticed_too():
    graph = nx.Graph([(0, 1), (0, 2)])
    network = circuits.Network.from_graph(graph, sources=[0], outputs=[1])
    with pytest.raises(circuits.ConvergenceError):
        circuits.solve(network, [2.0, 0.5], [0.4])


def test_a_stranded_node_rests_at_zero():
    grid = circuits.periodic_grid(4)
    damaged = grid.without_edges(np.flatnonzero((grid.edges == 0).any(axis=1)))
    voltages = circuits.solve(damaged, 2.0, [0.1, 0.4])[0]
    assert voltages[0] == 0
    np.testing.assert_allclose(voltages, reference.solve(damaged, 2.0, [0.1, 0.4]), atol=1e-14)
