"""What every benchmark shares. A benchmark module has `measure()`, which yields `Result`s and `Timing`s."""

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

    def show(self) -> None:
        ratio = self.baseline / self.ours
        show_row(self.case, duration(self.ours), self.baseline_name, duration(self.baseline), f"{ratio:.1f}×")
        if self.target is not None:
            show_target(f"{self.target:g}×", ratio >= self.target)


@dataclass(frozen=True)
class Timing:
    """Seconds for work that has no baseline, and the most that we allow it."""

    case: str
    ours: float
    limit: float

    def show(self) -> None:
        show_row(self.case, duration(self.ours))
        show_target(f"under {duration(self.limit)}", self.ours <= self.limit)


def show_row(*cells: str) -> None:
    print(f"| {' | '.join(cells + ('',) * (5 - len(cells)))} |", flush=True)


def show_target(target: str, met: bool) -> None:
    """For the terminal only: the page takes just the lines that are rows."""
    print(f"    target {target}: {'met' if met else 'MISSED'}", flush=True)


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


def show(results: Iterable[Result | Timing]) -> None:
    for result in results:
        result.show()
