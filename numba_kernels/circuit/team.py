"""Threads that share one factorisation or sweep.

The leader posts a job, and whoever is free takes its next task, a range of panels. Subtrees are independent. The panels
above them finish in order, and each waits only for the contribution that it needs next. No sum is ever split, so the
bits do not depend on the threads. A helper that the system does not schedule takes nothing, and delays nobody.
"""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from numba_kernels.addresses import caller
from numba_kernels.atomics import increment, observe, publish, swap
from numba_kernels.circuit.pattern import FIRST_VALUE, Indices, Pattern, panel_parents
from numba_kernels.compilation import function_pointer, inline, kernel, source_key
from numba_kernels.lanes import Scalars, VectorsType, aligned_zeros, scalars
from numba_kernels.references import by_reference

_SIGNALS, _TASKS = VectorsType(types.int64, whole=False), types.uint32[:, ::1]
_PLACE = VectorsType(types.uint32, whole=False)
TASK = types.void(types.int64, types.int64, types.int64, _PLACE, _SIGNALS, types.int64)
"""A routine takes its job's address, its first and stop panel, scratch, the signals, and a frontier to start from."""
_LEAD = types.void(types.int64, types.int64, _TASKS, types.int64, _PLACE, _SIGNALS)
call_task, _call_lead, _call_yield = caller(TASK), caller(_LEAD), caller(types.void())

# Places in `Team.signals`. Tasks are counted over all jobs, so that a late helper cannot mistake one for another.
# Values of the factor before the FRONTIER are final.
_ROUTINE, _JOB, _FIRST, _POSTED, _YIELD, _DISMISSED = range(6)
_TAKEN, _DONE, FRONTIER = 8, 16, 24
ALL_FINAL = 2**62
# After so many idle turns, a few milliseconds, a helper naps for so many seconds.
_PATIENCE, _NAP = 10_000, 0.0005


@by_reference
class Team(NamedTuple):
    lead: int
    """The address of the leader's routine, or 0 for a thread that works alone."""
    tasks: Indices
    """Each task's first and stop panel, and the frontier once it is done. Subtrees come first."""
    subtrees: int
    places: Indices
    """Scratch for each thread, shape (threads, unknowns)."""
    signals: NDArray[np.int64]


def form_team(pattern: Pattern, threads: int) -> Team:
    signals, places = aligned_zeros(32, np.int64), np.zeros((threads, pattern.unknowns), np.uint32)
    if threads == 1:
        return Team(0, np.zeros((0, 3), np.uint32), 0, places, signals)
    if sys.platform == "win32":
        give_way = ctypes.windll.kernel32.SwitchToThread
    else:
        give_way = ctypes.CDLL(None).sched_yield
    signals[_YIELD] = ctypes.cast(give_way, ctypes.c_void_p).value
    return Team(_compile_lead().address, *_divide(pattern, threads), places, signals)


def _divide(pattern: Pattern, threads: int) -> tuple[Indices, int]:
    parents, count = panel_parents(pattern), len(pattern.panels) - 1
    sizes, largest = [1] * (count + 1), max(count // (3 * threads), 1)
    for panel, parent in enumerate(parents.tolist()):
        sizes[parent] += sizes[panel]
    is_top = np.array(sizes) > largest
    is_top[pattern.interior_panels :] = True
    subtrees: list[list[int]] = []
    for root in np.flatnonzero(is_top[parents] & ~is_top[:-1]).tolist():
        first = root + 1 - sizes[root]
        if subtrees and subtrees[-1][1] == first and root - subtrees[-1][0] < largest:
            first = subtrees.pop()[0]
        subtrees.append([first, root + 1])
    subtrees.sort(key=lambda ends: ends[0] - ends[1])
    top = np.flatnonzero(is_top)
    frontiers = pattern.panels[top, FIRST_VALUE]
    tasks = [[*ends, frontiers[0]] for ends in subtrees] + list(zip(top[:-1], top[:-1] + 1, frontiers[1:], strict=True))
    return np.array(tasks, np.uint32), len(subtrees)


@inline
def wait_until(signals: Scalars, which: int, least: int) -> int:
    while observe(signals + which) < least:
        _call_yield(signals[_YIELD], ())
    return observe(signals + which)


@inline
def _take_task(tasks: Indices, subtrees: int, place: Scalars, signals: Scalars) -> bool:
    ticket = observe(signals + _TAKEN)
    if ticket >= observe(signals + _POSTED) or not swap(signals + _TAKEN, ticket, ticket + 1):
        return False
    task = ticket - signals[_FIRST]
    is_top = task >= subtrees
    if is_top:
        wait_until(signals, _DONE, signals[_FIRST] + subtrees)
    final = 0 if is_top else ALL_FINAL
    call_task(signals[_ROUTINE], (signals[_JOB], tasks[task, 0], tasks[task, 1], place, signals, final))
    if is_top:
        wait_until(signals, _DONE, ticket)
        publish(signals + FRONTIER, tasks[task, 2])
    increment(signals + _DONE)
    return True


@cache
def _compile_lead() -> Any:
    def lead(routine: int, job: int, tasks: Indices, subtrees: int, place: Scalars, signals: Scalars) -> None:
        signals[_ROUTINE], signals[_JOB], signals[_FIRST] = routine, job, signals[_POSTED]
        signals[FRONTIER], posted = tasks[0, 2] if subtrees else 0, signals[_POSTED] + len(tasks)
        publish(signals + _POSTED, posted)
        while observe(signals + _TAKEN) < posted:
            _take_task(tasks, subtrees, place, signals)
        wait_until(signals, _DONE, posted)

    return function_pointer(lead, _LEAD, source_key(lead))


@inline
def do_alone(team: Team, routine: int, job: int, first: int, stop: int) -> None:
    call_task(routine, (job, first, stop, scalars(team.places), scalars(team.signals), ALL_FINAL))


@inline
def share(team: Team, routine: int, job: int, tasks: int) -> None:
    """Have so many of the team's tasks done."""
    if tasks:
        _call_lead(
            team.lead, (routine, job, team.tasks[:tasks], team.subtrees, scalars(team.places), scalars(team.signals))
        )


@kernel
def _help(team: Team, thread: int) -> None:
    signals, idle = scalars(team.signals), 0
    while idle < _PATIENCE and not observe(signals + _DISMISSED):
        idle = 0 if _take_task(team.tasks, team.subtrees, scalars(team.places[thread]), signals) else idle + 1
        _call_yield(signals[_YIELD], ())


@contextmanager
def helping(team: Team) -> Iterator[None]:
    """Keep the team's other threads at hand."""
    over = threading.Event()

    def serve(thread: int) -> None:
        while not over.wait(_NAP):
            _help(team, thread)

    helpers = [threading.Thread(target=serve, args=(thread,), daemon=True) for thread in range(1, len(team.places))]
    team.signals[_DISMISSED] = 0
    for helper in helpers:
        helper.start()
    try:
        yield
    finally:
        team.signals[_DISMISSED] = 1
        over.set()
        # One that lingered would share its scratch with its successor.
        for helper in helpers:
            helper.join()
