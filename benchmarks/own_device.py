"""A user's device beside the built-in transistor."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import circuits
from benchmarks.timing import Result, Timing, best_times, show

EPOCHS = {4: 200, 16: 6, 32: 2}
_COMPILE = """
import time, circuits
from benchmarks.own_device import tanh_edge
start = time.perf_counter()
circuits.Device(tanh_edge).lane_code()
print(time.perf_counter() - start)
"""


def tanh_edge(gate: Any, first: Any, second: Any) -> Any:
    return 8.5e-5 * (gate - 0.7) * np.tanh((first - second) / 0.1)


def measure() -> Iterator[Result | Timing]:
    tasks = circuits.ring_tasks()[:8]
    for side, epochs in EPOCHS.items():
        networks = [circuits.periodic_grid(side, each) for each in (circuits.Device(tanh_edge), circuits.TRANSISTOR)]
        times = best_times(
            *(partial(circuits.train, each, tasks, exposure=0.01, epochs=epochs, threads=1) for each in networks)
        )
        own, built_in = (each / (8 * epochs * len(tasks)) for each in times)
        yield Result(f"A tanh edge, one update of one run, side {side}", own, built_in, "our transistor", 0.5)
    with tempfile.TemporaryDirectory() as empty:
        seconds = subprocess.check_output([sys.executable, "-c", _COMPILE], env=os.environ | {"NUMBA_CACHE_DIR": empty})
    yield Timing("Compiling that edge", float(seconds), 15)


if __name__ == "__main__":
    show(measure())
