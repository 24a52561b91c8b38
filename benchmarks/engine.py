"""What training costs around an engine that answers at once."""

import time

import numpy as np

import circuits


class Instant:
    name = "instant"

    def __init__(self, network: circuits.Network) -> None:
        self.solution = circuits.Solution(np.random.default_rng(0).uniform(0, 0.4, network.node_count))

    def solve(
        self, copy: circuits.Copy, gates: np.ndarray, sources: np.ndarray, drive: circuits.Drive
    ) -> circuits.Solution:
        return self.solution


def seconds_per_window(network: circuits.Network, condition: str) -> float:
    """Every window is taught, and each epoch is scored. Setting up is timed apart and taken off."""
    ring, engine = circuits.ring_tasks()[0], Instant(network)
    task, epochs = circuits.Task(ring.inputs, ring.targets), min(300, 2_000_000 // network.edge_count)

    def best(count: int) -> float:
        times = []
        for _ in range(4):
            start = time.process_time()
            circuits.train(network, task, epochs=count, exposure=0.01, condition=condition, engine=engine)
            times.append(time.process_time() - start)
        return min(times)

    return (best(epochs) - best(0)) / (epochs * len(task.epoch))


if __name__ == "__main__":
    for side in (4, 32, 64, 128):
        grid = circuits.periodic_grid(side)
        times = [seconds_per_window(grid, condition) for condition in ("raw", "sdil")]
        cells = [f"{1e6 * each:.0f} µs | {1e9 * each / grid.edge_count:.1f} ns" for each in times]
        print(f"| {side} | {grid.edge_count:,} | {' | '.join(cells)} |", flush=True)
