"""What every benchmark shares. A benchmark module has `measure()`, which yields `Result`s."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Result:
    """Seconds for the same work, ours and the baseline's, and the ratio we aim for."""

    case: str
    ours: float
    baseline: float
    baseline_name: str
    target: float | None = None

    def row(self) -> str:
        ratio = self.baseline / self.ours
        target = "" if self.target is None else f"{self.target:g}×" + ("" if ratio >= self.target else " (missed)")
        cells = [self.case, duration(self.ours), self.baseline_name, duration(self.baseline), f"{ratio:.1f}×", target]
        return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    scale, unit = next((pair for pair in [(1, "s"), (1e-3, "ms")] if seconds >= pair[0]), (1e-6, "µs"))
    return f"{seconds / scale:.3g} {unit}"


def best_times(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's shortest time after a warm-up. Jobs take turns, so that a busy spell touches them all."""
    best = [float("inf")] * len(jobs)
    with threadpool_limits(1):
        for job in jobs:
            job()
        for _ in range(rounds):
            for index, job in enumerate(jobs):
                start = time.perf_counter()
                job()
                best[index] = min(best[index], time.perf_counter() - start)
    return best


def show(results: Iterable[Result]) -> None:
    for result in results:
        print(result.row(), flush=True)
