"""The ladder on two Dask worker processes against two local threads, and with ten times its draws.

Give it sides for a small trial: `python -m benchmarks.cluster 4`.
"""

import dataclasses
import resource
import sys
import tempfile
import time
from collections.abc import Iterator

import distributed

from benchmarks.timing import Result, show
from protocols.command import run_study
from protocols.sdil_ladder.settings import Settings
from tests.protocols.runner.loopback import Cluster

WORKERS = 2
ALLOWED_EXCESS = 0.1
_MAXRSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


def seconds(settings: Settings, **changes: object) -> float:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        run_study(dataclasses.replace(settings, out=out, **changes))
        return time.perf_counter() - start


def peak_worker_megabytes(address: str) -> float:
    with distributed.Client(address) as client:
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return max(peaks.values()) / _MAXRSS_PER_MB


def measure(sides: tuple[int, ...] = Settings.sides) -> Iterator[Result]:
    local = Settings(sides=sides, threads=WORKERS)
    name = "Frozen ladder" if local.is_frozen() else f"Ladder of sides {list(sides)}"
    target = round(1 / (1 + ALLOWED_EXCESS), 2)
    with tempfile.TemporaryDirectory() as folder, Cluster(folder) as cluster:
        # Workers start first, since a process inherits its parent's peak memory.
        for _ in range(WORKERS):
            cluster.add_worker()
        remote = dataclasses.replace(local, scheduler=cluster.address)
        for settings in (local, remote):
            seconds(settings, sides=(4,), epochs=20, draws=1)  # Compiles the kernels, and loads them on the workers.

        # The smaller sides, where the cost of each unit outside its kernel weighs most.
        small = dataclasses.replace(remote, sides=sides[:3])
        usual, usual_peak = seconds(small), peak_worker_megabytes(cluster.address)
        tenfold = seconds(small, draws=10 * small.draws)
        memory = f"a worker's peak memory {usual_peak:.0f} MB, then {peak_worker_megabytes(cluster.address):.0f} MB"
        yield Result(
            f"Sides up to {small.sides[-1]}, 10× the draws; {memory}", tenfold, 10 * usual, "10 usual runs", target
        )

        here, there = seconds(local), seconds(remote)
        yield Result(f"{name} on Dask, overhead {there / here - 1:+.1%}", there, here, "local threads", target)


if __name__ == "__main__":
    show(measure(tuple(map(int, sys.argv[1:])) or Settings.sides))
