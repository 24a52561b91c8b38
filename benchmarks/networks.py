"""Users' own networks against SciPy's sparse LU with its ordering reused: seconds for one update of one run."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import psutil
import scipy.sparse
from scipy.sparse.linalg import splu

import circuits
from benchmarks.timing import Result, best_times, show

EXPOSURE, NUDGE, BATCH = 0.003, 0.5, 8
SYMMETRIC = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}


class Block:
    """The conductance matrix of some nodes, in an order found once, with a map from conductances to its entries."""

    def __init__(self, incidence: scipy.sparse.csc_array, nodes: np.ndarray) -> None:
        part = incidence[:, nodes]
        self.nodes = nodes[np.argsort(splu((part.T @ part).tocsc(), "MMD_AT_PLUS_A", **SYMMETRIC).perm_c)]
        part = incidence[:, self.nodes]
        self.gather, self.matrix = part.T.tocsr(), (part.T @ part).tocsc()
        self.matrix.sort_indices()
        columns = np.repeat(np.arange(len(nodes)), np.diff(self.matrix.indptr))
        self.entries = part[:, self.matrix.indices].multiply(part[:, columns]).T.tocsr()

    def factor(self, conductances: np.ndarray):
        self.matrix.data[:] = self.entries @ conductances
        return splu(self.matrix, "NATURAL", **SYMMETRIC)


class SparseLU:
    """Few outputs are clamped through the free state's factors; for many, a second factorisation is cheaper."""

    def __init__(self, network: circuits.Network) -> None:
        self.network, self.outputs = network, np.array(network.output_nodes)
        signs, edges = np.tile([1.0, -1.0], network.edge_count), np.repeat(np.arange(network.edge_count), 2)
        self.incidence = scipy.sparse.csr_array((signs, (edges, network.edges.ravel())))
        free = np.setdiff1d(np.arange(network.node_count), network.driven_nodes)
        self.free = Block(self.incidence.tocsc(), free)
        self.clamped = Block(self.incidence.tocsc(), np.setdiff1d(free, self.outputs))
        self.feeds = np.asfortranarray(self.free.nodes[:, None] == self.outputs, float)
        self.places = self.feeds.argmax(axis=0)

    def train(self, task: circuits.Task, gates: np.ndarray) -> np.ndarray:
        network, element, outputs = self.network, self.network.element, self.outputs
        for sources, targets in zip(network.driven_voltages(task.inputs), task.targets, strict=True):
            conductances = element.slope * (gates - element.threshold)
            free, shift = np.zeros((2, network.node_count))
            free[list(network.driven_nodes)] = sources
            factors = self.free.factor(conductances)
            free[self.free.nodes] = factors.solve(self.free.gather @ (-conductances * (self.incidence @ free)))
            shift[outputs] = NUDGE * (targets - free[outputs])
            if len(outputs) <= 16:
                responses = factors.solve(self.feeds)
                shift[self.free.nodes] = responses @ np.linalg.solve(responses[self.places], shift[outputs])
            else:
                feeds = self.clamped.gather @ (-conductances * (self.incidence @ shift))
                shift[self.clamped.nodes] = self.clamped.factor(conductances).solve(feeds)
            contrast = (self.incidence @ free) ** 2 - (self.incidence @ (free + shift)) ** 2
            gates = np.clip(gates + element.learning_rate * EXPOSURE * contrast, *element.gate_range)
        return gates


def compare(case: str, network: circuits.Network, samples: int) -> Iterator[Result]:
    """Ours is a whole call of `train`, with its set-up and its scoring of every sample before and after."""
    random = np.random.default_rng(0)
    inputs, targets = (random.uniform(0, 0.45, (samples, len(each))) for each in (network.sources, network.outputs))
    task, gates = circuits.Task(inputs, targets), random.uniform(2, 3, network.edge_count)
    options = {"epochs": 1, "exposure": EXPOSURE, "clamp": circuits.Clamp.standard(NUDGE), "gates": gates, "threads": 1}
    ours, theirs = partial(circuits.train, network, task, **options), partial(SparseLU(network).train, task, gates)
    np.testing.assert_allclose(ours().gates[0], theirs(), atol=1e-8)
    batch, alone, baseline = (time / samples for time in best_times(partial(ours, draws=BATCH), ours, theirs, rounds=3))
    yield Result(f"{case}, each of {BATCH} runs", batch / BATCH, baseline, "SciPy sparse LU", 10)
    yield Result(f"{case}, one run alone", alone, baseline, "SciPy sparse LU", 2)


def measure() -> Iterator[Result]:
    disordered = circuits.disordered_lattice(5000, sources=4, outputs=4, constants=[0])
    yield from compare("Disordered, 5,000 nodes", disordered, 100)
    layered = circuits.layered_network(64, 10, hidden=[128, 64], differential=False)
    yield from compare("Layers of 64, 128, 64 and 10 nodes", layered, 200)
    yield from compare("Side-32 grid, 100 outputs", circuits.square_grid(32, 32, sources=20, outputs=100), 150)


def large_grid_memory() -> float:
    """The process's peak resident bytes after a side-256 grid has trained."""
    import resource  # Absent on Windows.

    circuits.train(circuits.periodic_grid(256), circuits.ring_tasks()[0], epochs=1, exposure=0.1, condition="sdil")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)


if __name__ == "__main__":
    show(measure())
    print(f"| Memory to train a side-256 grid | {large_grid_memory() / 1e9:.2f} GB | | | | under 2 GB |")
