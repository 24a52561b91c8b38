"""Watch the groups that are training: report how far they are, and stop them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from circuits.background import HEARTBEAT, Result, run_in_background

Progress = Callable[[float], object]


class Watched(Protocol):
    """Runs that train together."""

    size: int

    @property
    def solved(self) -> int: ...

    def stop(self) -> None: ...


class Monitor:
    """Only the thread that made it reports. On leaving a `with` block, it stops whatever still trains."""

    def __init__(self, progress: Progress | None) -> None:
        self.total = 1
        """The samples that all runs together will solve."""
        self._progress, self._done = progress, 0
        self._groups, self._lock, self._stopped = set[Watched](), threading.Lock(), False
        self._caller, self._reported = threading.current_thread(), -HEARTBEAT

    @contextmanager
    def watching(self, group: Watched, solves: int) -> Iterator[None]:
        """A group counts as having solved all `solves` when it leaves, although its runs may have failed early."""
        with self._lock:
            self._groups.add(group)
            if self._stopped:
                group.stop()
        yield
        with self._lock:
            self._groups.remove(group)
            self._done += group.size * solves

    def report(self) -> None:
        self._reported = time.monotonic()
        if self._progress:
            with self._lock:
                done = self._done + sum(group.size * group.solved for group in self._groups)
            self._progress(done / self.total)

    def report_if_due(self) -> None:
        if time.monotonic() > self._reported + HEARTBEAT and threading.current_thread() is self._caller:
            self.report()

    def wait_for(self, job: Callable[[], Result]) -> Result:
        """Do `job`, with reports meanwhile if this is the caller's thread."""
        if threading.current_thread() is not self._caller:
            return job()
        return run_in_background([job], 1, self.report_if_due)[0]

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for group in self._groups:
                group.stop()
