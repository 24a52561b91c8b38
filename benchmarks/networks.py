"""Users' own networks beside the fastest of qdldl, CHOLMOD and PARDISO: seconds for one update of one run."""

from collections.abc import Iterator

import numpy as np
import psutil

import circuits
from benchmarks.sparse_solvers import compare
from benchmarks.timing import Result, show, show_row, show_target


def regression(case: str, network: circuits.Network, epochs: int, target: float) -> Iterator[Result]:
    random = np.random.default_rng(0)
    inputs, targets = (random.uniform(0, 0.45, (20, len(each))) for each in (network.sources, network.outputs))
    task, gates = circuits.Task(inputs, targets), random.uniform(2, 3, network.edge_count)
    runs = [circuits.Run(task, draw, parts=circuits.BOARD_PARTS, gates=gates, exposure=0.003) for draw in range(8)]
    return compare(case, network, runs, epochs, target)


def measure() -> Iterator[Result]:
    terminals = {"sources": 4, "outputs": 2, "constants": [0]}
    yield from regression("Disordered, 1,000 nodes", circuits.disordered_lattice(1000, **terminals), 40, 12)
    yield from regression("Disordered, 20,000 nodes", circuits.disordered_lattice(20000, **terminals), 4, 5)
    yield from regression("Triangular, side 45", circuits.triangular_lattice(45, 45, **terminals), 15, 10)
    yield from regression("Triangular, side 150", circuits.triangular_lattice(150, 150, **terminals), 3, 5)
    layered = circuits.layered_network(64, 10, hidden=[128, 64], differential=False)
    yield from regression("Layers of 64, 128, 64 and 10 nodes", layered, 15, 10)
    yield from regression("Side-32 grid, 100 outputs", circuits.square_grid(32, 32, sources=20, outputs=100), 15, 10)


def large_grid_memory() -> float:
    """The process's peak resident bytes after a side-512 grid has trained."""
    import resource  # Absent on Windows.

    circuits.train(circuits.periodic_grid(512), circuits.ring_tasks()[0], epochs=1, exposure=0.1, condition="sdil")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)


if __name__ == "__main__":
    show(measure())
    gigabytes = large_grid_memory() / 1e9
    show_row("Memory to train a side-512 grid", f"{gigabytes:.2f} GB")
    show_target("under 3 GB", gigabytes < 3)
