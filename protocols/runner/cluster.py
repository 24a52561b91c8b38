"""Run work units on Dask. Placing them, queueing them and repeating those of a lost worker is all Dask's work."""

import itertools
import pickle
import socket
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import distributed
from distributed.versions import VersionMismatchWarning
from threadpoolctl import ThreadpoolController

import circuits
import netlists
from circuits.exceptions import InputError
from protocols.runner import provenance

_CONNECT_SECONDS = 10
_SAME_PACKAGES = "Install the same clln-lab and packages on every machine, then restart the scheduler and the workers."
_RESUMES = "Finished work is stored, and the same command resumes."


@cache
def _environment() -> dict[str, str]:
    """Cached, since a worker keeps running the code that it first imported, whatever its disk holds later."""
    found = {"source": provenance.source_fingerprint(), **provenance.versions(), "distributed": distributed.__version__}
    # Most studies need no ngspice, and a unit that does says so itself.
    with suppress(circuits.InputError, netlists.SimulationError):
        found["ngspice"] = netlists.ngspice_version()
    return found


def _refuse_differences(worker: str, theirs: Mapping[str, str], ours: Mapping[str, str]) -> None:
    differences = [
        f"{name} is {theirs[name]} there and {value} here"
        for name, value in ours.items()
        if theirs.get(name, value) != value
    ]
    if differences:
        raise InputError(f"The worker {worker} could give other numbers: {'; '.join(differences)}. {_SAME_PACKAGES}")


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (SciPy has a BLAS of its own, and only loaded ones can be limited.)

    return ThreadpoolController()


def _run_unit(client_environment: Mapping[str, str], work: bytes) -> Any:
    # Every unit checks, because workers may join at any time. It is unpickled after that, as other code might fail to.
    _refuse_differences(f"on {socket.gethostname()}", _environment(), client_environment)
    # The limit is the whole process's, so restoring it would take it from the units on other threads.
    _thread_pools().limit(limits=1)
    return pickle.loads(work)()


class _DaskExecutor(Executor):
    """Dask's own `get_executor` takes no priorities, and leaves a future pending if its result cannot be fetched."""

    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client = client
        self._lost = f"The scheduler at {address} was lost, or cancelled the work. {_RESUMES}"
        self._priorities = itertools.count(0, -1)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        work = pickle.dumps(partial(fn, *args, **kwargs))
        try:
            remote = self._client.submit(_run_unit, _environment(), work, pure=False, priority=next(self._priorities))
        except Exception as error:
            if self._client.status == "running":
                raise
            raise BrokenExecutor(self._lost) from error
        local: Future[Any] = Future()
        remote.add_done_callback(partial(self._relay, local))
        return local

    def _relay(self, local: Future[Any], remote: distributed.Future) -> None:
        if not local.set_running_or_notify_cancel():
            return
        try:
            local.set_result(remote.result())
        except distributed.KilledWorker:
            cause = "Worker after worker died on one unit, perhaps for lack of memory or time. See the workers' logs."
            local.set_exception(BrokenExecutor(f"{cause} {_RESUMES}"))
        except BaseException as error:
            is_lost = isinstance(error, CancelledError | distributed.comm.CommClosedError)
            local.set_exception(BrokenExecutor(self._lost) if is_lost or self._client.status != "running" else error)


def _connect(address: str) -> distributed.Client:
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise InputError(
            f"No Dask scheduler answered at {address} within {_CONNECT_SECONDS} s. Check the address that "
            "`dask scheduler` printed, or leave out --scheduler to run here."
        ) from error
    except (ValueError, TypeError) as error:
        raise InputError(
            f"--scheduler is {address!r}, which Dask cannot use: {error}. Give tcp://HOST:PORT."
        ) from error


def _check_cluster(client: distributed.Client) -> int:
    """Refuse at once what would fail or differ later. Returns the number of workers."""
    try:
        client.run_on_scheduler(_environment)
    except (ImportError, AttributeError) as error:
        raise InputError(f"The scheduler cannot load clln-lab ({error}). {_SAME_PACKAGES}") from error
    environments = client.run(_environment, on_error="return")
    for worker, theirs in environments.items():
        if isinstance(theirs, OSError):
            continue  # It has just left.
        if isinstance(theirs, Exception):
            raise InputError(f"The worker {worker} cannot load clln-lab ({theirs}). {_SAME_PACKAGES}")
        _refuse_differences(worker, theirs, _environment())
    return len(environments)


@contextmanager
def open_cluster(address: str) -> Iterator[Executor]:
    """Leaving the block withdraws the units that have not started. The cluster itself keeps running."""
    with _connect(address) as client:
        workers = _check_cluster(client)
        news = f"{workers} worker(s)" if workers else "no workers yet, so the units will wait for one"
        print(f"The scheduler at {address} has {news}.", file=sys.stderr, flush=True)
        yield _DaskExecutor(client, address)
