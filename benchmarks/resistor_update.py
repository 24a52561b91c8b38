"""One update of a resistor grid through `train`, beside the fastest of qdldl, CHOLMOD and PARDISO."""

from collections.abc import Iterator
from functools import partial

import circuits
from benchmarks.sparse_solvers import compare
from benchmarks.timing import Result, best_times, show

# The longest of the ladder's usual exposures, at which gates move far.
RUNS = [circuits.Run(task, parts=circuits.BOARD_PARTS, exposure=0.1) for task in circuits.ring_tasks()[-8:]]
# Side, epochs to time, and the target for a full batch.
CASES = ((4, 2000, 100), (16, 300, 15), (32, 100, 12), (52, 40, 10), (64, 30, 10), (128, 10, 5), (256, 4, 5))


def measure() -> Iterator[Result]:
    for side, epochs, target in CASES:
        network = circuits.periodic_grid(side)
        yield from compare(f"Side {side}", network, RUNS, epochs, target)
        if side in (32, 128, 256):
            case, runs, target = ("one run", RUNS[:1], 1.5) if side >= 128 else ("16 runs", 2 * RUNS, 1.8)
            train = partial(circuits.train, network, runs, epochs=epochs, condition="sdil")
            two, one = best_times(partial(train, threads=2), partial(train, threads=1), rounds=2)
            updates = 8 * epochs * len(runs)
            yield Result(f"Side {side}, {case} on two threads", two / updates, one / updates, "one thread", target)


if __name__ == "__main__":
    show(measure())
