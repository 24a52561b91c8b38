"""The transistor kernel against ngspice, our ngspice engine against plain PySpice, and the export of large decks."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
from PySpice.Spice.Netlist import Circuit
from PySpice.Spice.NgSpice.Shared import NgSpiceShared

import circuits
import netlists
from benchmarks.timing import Result, Timing, best_times, show
from netlists.ngspice.simulator import find_library

TASKS = circuits.ring_tasks()
FLOATING = circuits.Drive({}, {})


def plain_pyspice(network: circuits.Network, gates: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """What PySpice's documentation leads to, with its default options. Removing the circuit stops a leak."""
    circuit = Circuit("plain")
    circuit.model("nch", "nmos", level=1, kp=network.element.slope, vto=network.element.threshold)
    for node, voltage in zip(network.driven_nodes, sources.tolist(), strict=True):
        circuit.V(f"n{node}", f"n{node}", 0, voltage)
    for edge, ((first, second), gate) in enumerate(zip(network.edges.tolist(), gates.tolist(), strict=True)):
        circuit.V(f"g{edge}", f"g{edge}", 0, gate)
        circuit.M(edge, f"n{first}", f"g{edge}", f"n{second}", 0, model="nch")
    simulator = circuit.simulator()
    analysis = simulator.operating_point()
    voltages = np.array([np.asarray(analysis[f"n{node}"]).item() for node in range(network.node_count)])
    simulator.ngspice.remove_circuit()
    return voltages


def engine_against_pyspice(side: int, solves: int, target: float | None) -> Result:
    """Every gate changes for every solve, which is the engine's worst case."""
    network = circuits.periodic_grid(side, circuits.TRANSISTOR)
    copy = circuits.Copy(network, 0, np.zeros(network.edge_count), np.ones(network.edge_count))
    gates = np.random.default_rng(0).uniform(1.5, 4.5, (solves, network.edge_count))
    sources = network.driven_voltages([0.4, 0.1])[0]
    found = {}
    with netlists.Ngspice() as engine:
        ours, theirs = best_times(
            lambda: found.update(ours=[engine.solve(copy, row, sources, FLOATING).voltages for row in gates]),
            lambda: found.update(theirs=[plain_pyspice(network, row, sources) for row in gates]),
            rounds=3,
        )
    np.testing.assert_allclose(found["ours"], found["theirs"], atol=1e-4)
    return Result(f"ngspice engine, one solve, side {side}", ours / solves, theirs / solves, "plain PySpice", target)


def kernel_against_ngspice(
    side: int, epochs: int, element: circuits.Element = circuits.TRANSISTOR, name: str = "Transistor kernel"
) -> Result:
    network = circuits.periodic_grid(side, element)
    settings = {"exposure": 0.01, "parts": circuits.HARDWARE_PARTS, "condition": "cds", "batch": 8, "threads": 1}
    runs = TASKS[::5]
    with netlists.Ngspice() as engine:
        ours, theirs = best_times(
            partial(circuits.train, network, runs, epochs=epochs, **settings),
            partial(circuits.train, network, runs[0], epochs=epochs, engine=engine, **settings),
            rounds=3 if side < 32 else 1,
        )
    updates = epochs * len(runs[0].epoch)
    case = f"{name}, one update of one run, side {side}"
    return Result(case, ours / updates / len(runs), theirs / updates, "ngspice in the loop", 100)


def export() -> Iterator[Result | Timing]:
    def twin(side: int) -> str:
        network = circuits.periodic_grid(side, circuits.TRANSISTOR)
        chip = circuits.HARDWARE_PARTS.draw(network.edge_count)
        return netlists.twin_deck(network, 2.33, TASKS[0].inputs[0], TASKS[0].targets[0], loss="hinge", chip=chip)

    large, small = best_times(partial(twin, 64), partial(twin, 32), rounds=2)
    yield Timing("Export of a side-64 twin", large, 2.0)
    yield Result("Export of a side-64 twin", large, 4 * small, "four of side 32")


def measure() -> Iterator[Result | Timing]:
    NgSpiceShared.LIBRARY_PATH = find_library()
    logging.getLogger("PySpice").setLevel(logging.ERROR)  # It warns about every ngspice newer than itself.
    for side, epochs in ((4, 40), (16, 2), (32, 1)):
        yield kernel_against_ngspice(side, epochs)
    for side, solves, target in ((4, 50, 10), (16, 4, None), (32, 2, 2)):
        yield engine_against_pyspice(side, solves, target)
    yield from export()


if __name__ == "__main__":
    show(measure())
