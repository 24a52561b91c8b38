"""Where work units run."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec

from circuits.exceptions import InputError
from protocols.settings import StudySettings


def open_executor(settings: StudySettings) -> AbstractContextManager[Executor]:
    if settings.scheduler is None:
        return _open_threads(settings.workers)
    if not settings.scheduler.strip():
        raise InputError("--scheduler is empty. Give tcp://HOST:PORT, or leave the option out to run here.")
    if find_spec("distributed") is None:
        raise InputError('--scheduler needs Dask. In a clone of clln-lab, run: pip install ".[cluster]"')
    from protocols.runner.cluster import open_cluster

    return open_cluster(settings.scheduler)


@contextmanager
def _open_threads(count: int) -> Iterator[Executor]:
    """Threads, since kernels release the GIL and simulators run in processes of their own."""
    executor = ThreadPoolExecutor(count)
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
