"""Each library call that users wait for, on an odd small input and on one ten times as large."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import analysis
import circuits
import netlists
from analysis.figures import render
from benchmarks.timing import best_times, duration
from circuits.solving import wiring


def jobs(scale: int, folder: Path) -> dict[str, Callable[[], object]]:
    random, nodes, runs, rows = np.random.default_rng(0), 317 * scale, 13 * scale, 2003 * scale
    network = circuits.disordered_lattice(nodes, sources=3, outputs=2, constants=[0])
    transistors = network.with_element(circuits.TRANSISTOR)
    inputs = random.uniform(0, 0.45, (101, 3))
    task = circuits.Task(inputs[:7], random.uniform(0, 0.2, (7, 2)))
    options = {"parts": circuits.HARDWARE_PARTS, "condition": "cds", "exposure": 0.01, "epochs": 20, "threads": 1}
    training = circuits.train(network, task, draws=3, **options)
    gates, grid = training.gates[0], circuits.periodic_grid(4)
    many = circuits.train(grid, circuits.ring_tasks()[0], draws=runs, **options)
    circuits.save_training(folder / "saved.npz", training)
    pd.DataFrame(random.normal(size=(rows, 21))).add_prefix("x").to_csv(folder / "table.csv", index=False)
    pd.DataFrame(network.edges, columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)
    samples = random.normal(size=(2, 41 * scale))

    def first_solve() -> None:
        wiring._analyse.cache_clear()
        circuits.solve(network, gates, inputs[0])

    picture = analysis.Figure("gates", "", lambda figure: circuits.plot_gates(figure.subplots(), network, gates))
    return {
        "Build a disordered lattice | 317 nodes": lambda: circuits.disordered_lattice(nodes, sources=3, outputs=2),
        "Read its edge list | 317 nodes": lambda: circuits.read_network(folder / "edges.csv", sources=3, outputs=2),
        "First `solve`, with the symbolic analysis | 317 nodes": first_solve,
        "`train` one resistor run, 140 windows | 317 nodes": lambda: circuits.train(network, task, **options),
        "`train` one transistor run, 140 windows | 317 nodes": lambda: circuits.train(transistors, task, **options),
        "`train` on side 4, 160 windows | 13 runs": lambda: circuits.train(grid, many.runs, **options),
        "`to_frame` | 13 runs": many.to_frame,
        "`predict` 101 samples | 317 nodes": lambda: circuits.predict(network, gates, inputs),
        "`cost_hessian` | 317 nodes": lambda: circuits.cost_hessian(network, gates, task),
        "Save a training of 3 runs | 317 nodes": lambda: circuits.save_training(folder / "again.npz", training),
        "Load it | 317 nodes": lambda: circuits.load_training(folder / "saved.npz"),
        "Export an `op` deck | 317 nodes": lambda: netlists.op_deck(transistors, gates, inputs[0]),
        "Draw the gates as PNG and PDF | 317 nodes": lambda: render(picture),
        "Read a table of 21 columns | 2,003 rows": lambda: circuits.read_dataset(folder / "table.csv", "x0"),
        "Paired bootstrap | 41 clusters": lambda: analysis.Bootstrap(samples.shape[1]).difference(*samples),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        small, large = jobs(1, Path(first)), jobs(10, Path(second))
        for case in small:
            times = best_times(small[case], large[case], rounds=2)
            print(f"| {case} | {' | '.join(map(duration, times))} |", flush=True)
