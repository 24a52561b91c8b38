"""Compiled code cannot be interrupted, so long jobs run on other threads while the caller's stays awake."""

import queue
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

Result = TypeVar("Result")

HEARTBEAT = 0.1
"""Seconds."""
# A job of fewer vector operations ends within a heartbeat or so, and is not worth a thread.
_BRIEF_WORK = 5e7
_COMPILED: set[object] = {None}


def run_in_background(
    jobs: Sequence[Callable[[], Result]], threads: int = 1, heartbeat: Callable[[], object] = lambda: None
) -> list[Result]:
    """The jobs' results, in order. `heartbeat` is called on this thread as each ends, and at least every `HEARTBEAT`.

    Any exception, Ctrl-C included, is raised at once. No further job starts, and those under way are left to end.
    """
    waiting, abandoned = iter(enumerate(jobs)), threading.Event()
    finished: queue.SimpleQueue[tuple[int, Result] | BaseException] = queue.SimpleQueue()
    taking = threading.Lock()

    def work() -> None:
        try:
            while not abandoned.is_set():
                with taking:
                    taken = next(waiting, None)
                if taken is None:
                    return
                finished.put((taken[0], taken[1]()))
        except BaseException as failure:
            finished.put(failure)

    results: dict[int, Result] = {}
    try:
        for _ in range(min(threads, len(jobs))):
            # A pool's threads would keep an interrupted program alive until a compilation or a solve had ended.
            threading.Thread(target=work, daemon=True).start()
        while len(results) < len(jobs):
            try:
                outcome = finished.get(timeout=HEARTBEAT)
            except queue.Empty:
                pass
            else:
                if isinstance(outcome, BaseException):
                    raise outcome
                results[outcome[0]] = outcome[1]
            heartbeat()
    finally:
        abandoned.set()
    return [results[index] for index in range(len(jobs))]


def interruptible(job: Callable[[], Result], work: float) -> Result:
    """The result of `job`, which takes about `work` vector operations, with Ctrl-C heard meanwhile.

    A `partial` of a kernel counts as long the first time that it has such arguments, since it may have to compile.
    """
    call = (job.func, *map(type, job.args)) if isinstance(job, partial) else None
    result = job() if work < _BRIEF_WORK and call in _COMPILED else run_in_background([job])[0]
    _COMPILED.add(call)
    return result
