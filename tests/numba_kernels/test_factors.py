import threading

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from hypothesis import given
from hypothesis import strategies as st

from numba_kernels.circuit.factors import allocate_factors, factorise, sweep_back, sweep_forward
from numba_kernels.circuit.output_block import factorise_outputs, solve_outputs
from numba_kernels.circuit.pattern import analyse
from numba_kernels.circuit.team import helping
from numba_kernels.compilation import kernel
from numba_kernels.lanes import LANES, vectors


@kernel
def solve(factors, upper, panels, diagonal, slopes, values):
    factorise(factors, vectors(diagonal), vectors(slopes), 0, upper)
    sweep_forward(factors, 0, panels, vectors(values))
    for node in range(factors.pattern.interior, factors.pattern.unknowns):
        vectors(values)[node] = 0.0
    sweep_back(factors, upper, vectors(values), vectors(values), 1, 0)


def check(graph, outputs, sides, repeats=1):
    """The last node is held at zero, and every node leaks to it."""
    graph = nx.convert_node_labels_to_integers(graph)
    size, random = len(graph), np.random.default_rng(0)
    ends = np.array([*graph.edges, *((node, size) for node in graph)])
    topology = analyse(size + 1, ends, np.arange(outputs), np.array([size]))
    (first, second), inner = topology.ends.T, topology.interior
    slopes, currents = random.uniform(1, 2, (len(ends), sides)), random.normal(size=(size + 1, LANES))
    diagonal = np.bincount(first, slopes[:, 0], size + 1) + np.bincount(second, slopes[:, -1], size + 1)
    beside = scipy.sparse.coo_array((slopes[:, [0, -1]].T.ravel(), (np.r_[second, first], np.r_[first, second])))
    matrix = (scipy.sparse.diags_array(diagonal) - beside).tocsc()[:size, :size]
    both = scipy.sparse.linalg.splu(matrix[:inner, :inner]).solve(
        np.hstack([currents[:inner], matrix[:inner, inner:].toarray()])
    )
    schur = matrix[inner:, inner:] - matrix[inner:, :inner] @ both[:, LANES:]

    found = []
    for in_rows, threads in ((False, 1), (True, 1), (False, 2), (True, 3)):
        factors = allocate_factors(topology, sides, in_rows, threads)
        panels = np.arange(factors.pattern.interior_panels, dtype=np.uint32)
        given = [np.repeat(each.reshape(-1, 1), 1 if in_rows else LANES, axis=1) for each in (diagonal, slopes)]
        for _ in range(repeats):
            before = set(threading.enumerate())
            with helping(factors.team):
                for _ in range(repeats):
                    factors.values[...], values = np.nan, currents.copy()
                    solve(factors, sides - 1, panels, *given, values)
                    found.append(np.concatenate([values[:inner].ravel(), factors.schur[0, :, 0]]))
            assert set(threading.enumerate()) <= before
    np.testing.assert_allclose(found[0], np.concatenate([both[:, :LANES].ravel(), np.ravel(schur)]), atol=1e-11)
    assert all(np.array_equal(each, found[0]) for each in found)


@given(st.integers(0, 999), st.integers(2, 70), st.floats(0.01, 0.5), st.integers(1, 20), st.integers(1, 2))
def test_layouts_and_threads_give_the_same_bits_and_match_scipy(seed, size, density, outputs, sides):
    check(nx.gnp_random_graph(size, density, seed), min(outputs, size - 1), sides)


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize(
    "graph", [nx.grid_2d_graph(50, 47, periodic=True), nx.complete_multipartite_graph(70, 40)], ids=len
)
def test_so_do_factors_that_are_large_enough_to_share(graph, sides):
    check(graph, 3, sides, repeats=5)


@kernel
def solve_block(schur, transpose, held, block, values):
    factorise_outputs(len(held), vectors(schur), transpose, vectors(held), vectors(block))
    solve_outputs(len(held), vectors(block), vectors(values))


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("size", [1, 4, 7, 22])
def test_the_output_block_is_solved_with_each_lanes_own_held_nodes(size, transpose):
    random = np.random.default_rng(size)
    schur = size * np.eye(size)[..., None] - random.random((size, size, LANES))
    held, given = (random.random((size, LANES)) < 0.4).astype(float), random.normal(size=(size, LANES))
    solve_block(schur, transpose, held, np.zeros_like(schur), found := given.copy())
    for lane in range(LANES):
        matrix = np.where(held[:, [lane]], np.eye(size), schur[..., lane].T if transpose else schur[..., lane])
        np.testing.assert_allclose(matrix @ found[:, lane], given[:, lane], atol=1e-12)
