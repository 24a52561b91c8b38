"""One update of a resistor grid through `train`, beside SciPy's banded Cholesky factorisation."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

import circuits
from benchmarks.timing import Result, best_times, show

TASKS = circuits.ring_tasks()
EXPOSURE = 0.01
# Side, epochs to time, and the target for a full batch.
CASES = ((4, 2000, 100), (16, 300, 12), (32, 100, 10), (64, 40, 10))


def banded_baseline(network: circuits.Network, run: circuits.Run, epochs: int) -> np.ndarray:
    """SDIL with one factorisation for both states, and the rows folded so that the band is twice the side."""
    side, nodes, element = round(network.node_count**0.5), network.node_count, network.element
    rows, columns = np.divmod(np.arange(nodes), side)
    place = np.minimum(2 * rows, 2 * (side - rows) - 1) * side + columns
    first, second = place[network.edges].T
    driven, outputs = place[list(network.driven_nodes)], place[list(network.output_nodes)]
    distance, column = abs(first - second), np.minimum(first, second)
    stiff = 1e12  # S. Ties each source node to its voltage.
    currents = np.zeros((nodes, 3), order="F")
    currents[outputs, [1, 2]] = 1
    chip, gates = run.chip(network, 0), run.initial_gates(network, 0)
    for sources, target in epochs * list(
        zip(network.driven_voltages(run.task.inputs), run.task.targets[:, 0], strict=True)
    ):
        conductance = element.slope * (gates - element.threshold)
        band = np.zeros((2 * side + 1, nodes), order="F")
        band[distance, column] = -conductance
        band[0] = np.bincount(first, conductance, nodes) + np.bincount(second, conductance, nodes)
        band[0, driven] += stiff
        currents[driven, 0] = stiff * sources
        factor = cholesky_banded(band, lower=True, overwrite_ab=True, check_finite=False)
        solved = cho_solve_banded((factor, True), currents, check_finite=False)
        free = clamped = solved[:, 0]
        error = target - (free[outputs[0]] - free[outputs[1]])
        if error * target > 0:
            clamped = free + solved[:, 1:] @ np.linalg.solve(solved[outputs, 1:], np.array([64, -64]) / 129 * error)
        # The free side's reading and the multiplier's offset cancel in SDIL's subtraction.
        off, on = (chip.gain[1] * (state[first] - state[second]) + chip.input_offset[1] for state in (free, clamped))
        gates = np.clip(gates + EXPOSURE * element.learning_rate * (off * off - on * on), *element.gate_range)
    return gates


def measure() -> Iterator[Result]:
    runs = [circuits.Run(task, parts=circuits.BOARD_PARTS) for task in TASKS[-32:]]
    for side, epochs, target in CASES:
        network = circuits.periodic_grid(side)
        train = partial(circuits.train, network, condition="sdil", exposure=EXPOSURE, batch=1)
        np.testing.assert_allclose(banded_baseline(network, runs[0], 1), train(runs[0], epochs=1).gates[0], atol=1e-9)
        few = max(epochs // 20, 2)
        baseline, batch, alone, threaded = best_times(
            partial(banded_baseline, network, runs[0], few),
            partial(train, runs, epochs=epochs, threads=1),
            partial(train, runs[0], epochs=epochs, threads=1),
            partial(train, runs, epochs=epochs, threads=2),
            rounds=3,
        )
        baseline, updates = baseline / (8 * few), 8 * epochs
        batch, threaded = batch / (updates * len(runs)), threaded / (updates * len(runs))
        yield Result(f"Side {side}, for each run of a batch", batch, baseline, "SciPy banded", target)
        yield Result(f"Side {side}, one run alone", alone / updates, baseline, "SciPy banded", 2)
        yield Result(f"Side {side}, two threads", threaded, batch, "one thread", 1.8)


if __name__ == "__main__":
    show(measure())
