import networkx as nx
import numpy as np
import pytest

import circuits
from circuits import InputError


def graph_of(network):
    graph = nx.Graph(network.edges.tolist())
    assert graph.number_of_edges() == network.edge_count
    return graph


@pytest.mark.parametrize("periodic", [False, True])
def test_square_grid(periodic):
    network = circuits.square_grid(3, 5, sources=[0], outputs=[7], periodic=periodic)
    expected = nx.relabel_nodes(nx.grid_2d_graph(3, 5, periodic), lambda site: 5 * site[0] + site[1])
    assert nx.utils.edges_equal(graph_of(network).edges, expected.edges)


def test_triangular_lattices():
    torus = graph_of(circuits.triangular_lattice(4, 5, sources=1, outputs=1, periodic=True))
    assert {degree for _, degree in torus.degree} == set(nx.triangles(torus).values()) == {6}
    patch = circuits.triangular_lattice(3, 4, sources=1, outputs=1)
    assert patch.edge_count == 3 * 3 + 2 * 7
    np.testing.assert_allclose(np.hypot(*np.subtract(*patch.positions[patch.edges.T]).T), 1)


@pytest.mark.parametrize("coordination", [2, 4.5])
def test_disordered_lattices_are_planar_and_connected(coordination):
    first, second = (
        circuits.disordered_lattice(200, sources=[3], outputs=4, constants=[0], coordination=coordination, seed=seed)
        for seed in (0, 1)
    )
    assert nx.is_planar(graph_of(first)) and nx.is_connected(graph_of(first))
    assert (first.edge_count, first.sources, len(first.outputs)) == (100 * coordination, (3,), 4)
    assert first.edges.tolist() != second.edges.tolist()


def test_a_layer_averages_its_inputs_by_conductance():
    network = circuits.layered_network(2, 1, constants=[0.4])
    conductances = np.array([[1, 3], [2, 1], [1, 1]])
    plus, minus = np.array([0.1, 0.2, 0.4]) @ conductances / conductances.sum(axis=0)
    assert circuits.predict(network, conductances.ravel() + 0.7, [0.1, 0.2]).item() == pytest.approx(plus - minus)
    assert circuits.layered_network(3, 2, hidden=[5, 4], differential=False).edge_count == 15 + 20 + 8


def test_sizes_are_refused_at_once():
    with pytest.raises(InputError, match="edges"):
        circuits.layered_network(100_000, 10, hidden=[100_000])
    with pytest.raises(InputError, match="nodes"):
        circuits.square_grid(10**6, 10**6, sources=1, outputs=1)
    with pytest.raises(InputError, match="outputs need 3 nodes"):
        circuits.square_grid(2, 2, sources=2, outputs=3)


@pytest.mark.parametrize("element", [circuits.RESISTOR, circuits.TRANSISTOR])
def test_wide_layers_obey_kirchhoff(element):
    network, random = circuits.layered_network(3, 2, hidden=[53, 34], element=element), np.random.default_rng(0)
    gates = random.uniform(1.5, 4, network.edge_count)
    flows = circuits.currents(network, gates, circuits.solve(network, gates, [0, 0.45, 0.2]))[0]
    leaving = np.bincount(network.edges.ravel(), np.outer(flows, [1, -1]).ravel())
    assert np.abs(leaving[3:]).max() < 1e-10 * np.abs(leaving[:3]).max()


def test_blank_and_zero_attributes_do_not_fix_an_edge():
    marks = [1, float("nan"), "0", "", None, "False", np.True_, "yes", 0.0]
    graph = nx.Graph([(node, node + 1, {"fixed": mark}) for node, mark in enumerate(marks)])
    assert circuits.Network.from_graph(graph, sources=[0], outputs=[1]).fixed == (0, 6, 7)
    graph.edges[0, 1]["fixed"] = "maybe"
    with pytest.raises(InputError, match="'maybe'"):
        circuits.Network.from_graph(graph, sources=[0], outputs=[1])
