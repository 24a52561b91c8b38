"""Where work units run."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from protocols.settings import StudySettings


@contextmanager
def open_executor(settings: StudySettings) -> Iterator[Executor]:
    """Threads, since kernels release the GIL and simulators run in processes of their own."""
    executor = ThreadPoolExecutor(settings.workers)
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
