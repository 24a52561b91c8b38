import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import circuits
from numba_kernels.circuit import library_orders, ordering
from numba_kernels.circuit.elimination import eliminate


def adjacency(graph):
    matrix = nx.to_scipy_sparse_array(graph, dtype=float)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def order(graph):
    return ordering.choose_order(adjacency(graph), np.arange(1, len(graph)), np.array([0]))


@given(st.integers(0, 999), st.integers(5, 40), st.floats(0.01, 0.4), st.integers(1, 4))
def test_the_tree_and_the_counts_are_those_of_a_dense_elimination(seed, size, density, outputs):
    matrix = adjacency(nx.gnp_random_graph(size, density, seed))
    nodes, parents, counts = eliminate(matrix, np.arange(outputs, size), np.arange(outputs))
    kept = [*nodes, *range(outputs)]
    filled = matrix.toarray()[np.ix_(kept, kept)] != 0
    for column in range(len(nodes)):
        rows = column + 1 + np.flatnonzero(filled[column + 1 :, column])
        filled[np.ix_(rows, rows)] = True
        assert (counts[column], parents[column]) == (len(rows), rows.min(initial=len(nodes)))


@pytest.fixture
def without_metis(monkeypatch):
    monkeypatch.setattr(ordering, "find_spec", lambda name: None)


@pytest.mark.parametrize("side", [24, 45, 70])
def test_a_torus_is_cut_along_its_diagonals(without_metis, side):
    # Cuts along rows and columns take about 20 side³.
    assert order(nx.grid_2d_graph(side, side, periodic=True)).multiply_adds < 10 * side**3


def test_a_large_tree_is_ordered_in_another_process_and_has_no_fill(without_metis):
    assert order(nx.balanced_tree(3, 9)).counts.max() <= 2


def test_that_process_can_be_stopped():
    assert library_orders.in_own_process(library_orders.minimum_degree, adjacency(nx.path_graph(9)), 1e-3) is None


def test_too_much_fill_is_refused(monkeypatch):
    monkeypatch.setattr(ordering, "MAX_FACTOR_ENTRIES", 5000)
    network = circuits.Network.from_graph(nx.random_regular_graph(6, 400, 0), sources=[0, 1], outputs=[2])
    with pytest.raises(circuits.InputError, match="needs over 5,000 matrix entries"):
        circuits.predict(network, 2.0, [0.1, 0.4])
