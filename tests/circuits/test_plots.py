import networkx as nx
import numpy as np
import pytest
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

import circuits


@pytest.fixture
def axes():
    return Figure().subplots()


@pytest.mark.parametrize(
    ("network", "wrapping"),
    [
        (circuits.periodic_grid(), 8),
        (circuits.square_grid(3, 7, sources=1, outputs=1, periodic=True), 10),
        (circuits.triangular_lattice(4, 5, sources=1, outputs=1, periodic=True), 17),
        (circuits.layered_network(30, 2, hidden=[9]), 0),
        (circuits.disordered_lattice(60, sources=1, outputs=1, coordination=6), 0),
    ],
)
def test_only_wrapping_edges_become_stubs(axes, network, wrapping):
    assert len(circuits.plot_gates(axes, network, 2.0).get_segments()) == network.edge_count + wrapping


def test_colours_follow_edges_past_a_removed_one(axes):
    network = circuits.Network.from_graph(nx.cycle_graph(4), sources=[0], outputs=[2]).without_edges([1])
    assert circuits.plot_edges(axes, network, [5, 6, 7, 8]).get_array().tolist() == [5, 7, 8]


def test_a_large_graph_without_positions_is_drawn_untangled(axes):
    network = circuits.Network.from_graph(nx.grid_2d_graph(40, 60), sources=[(0, 0)], outputs=[(5, 5)])
    drawn = circuits.plot_voltages(axes, network, np.zeros(2400)).get_offsets()
    for along, true in zip(drawn.T, np.transpose(network.labels)[::-1], strict=True):
        assert abs(np.corrcoef(along, true)[0, 1]) > 0.95


def test_plots_share_a_norm(axes):
    network, norm = circuits.periodic_grid(), Normalize(0, 1)
    voltages = circuits.solve(network, 2.0, [0.1, 0.3])
    assert circuits.plot_voltages(axes, network, voltages, norm=norm).norm is norm
    assert circuits.plot_currents(axes, network, circuits.currents(network, 2.0, voltages), norm=norm).norm is norm
    assert (norm.vmin, norm.vmax) == (0, 1)


def test_a_decision_map_has_the_first_input_across(axes):
    network, gates = circuits.layered_network(2, 1), [4.0, 1.0, 1.0, 4.0]
    task = circuits.classification_task([[0, 0.4], [0.4, 0]], [0, 1])
    image = circuits.plot_decision_map(axes, network, gates, task, limits=(0, 0.4), resolution=2)
    assert image.get_array()[0, 1] == pytest.approx(circuits.predict(network, gates, [0.3, 0.1]).item())


def test_a_learning_curve_is_the_median(axes):
    training = circuits.train(circuits.periodic_grid(), circuits.ring_tasks()[:3], epochs=4, exposure=0.01)
    line = circuits.plot_learning_curves(axes, training)
    np.testing.assert_array_equal(line.get_ydata(), np.median(training.errors, axis=0))


def test_an_edge_with_no_gate_is_grey(axes):
    network = circuits.Network.from_graph(nx.path_graph(3), sources=[0], outputs=[2])
    lines = circuits.plot_gates(axes, network.with_element(circuits.Diode(), edges=[0]), 2.0)
    colours = lines.to_rgba(lines.get_array())
    assert colours[0].tolist() == [0.75, 0.75, 0.75, 1] and np.ptp(colours[1, :3]) > 0.1
