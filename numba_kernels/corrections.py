"""Rules written for one edge, compiled into functions over a tile of edges.

A rule receives one `Edge` and nothing else, so it cannot see a component error, the loss or another edge.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types
from numba.extending import register_jitable
from numpy.typing import NDArray

from numba_kernels.compilation import OPTIONS, function_pointer, inline, source_key


class Edge(NamedTuple):
    """What one edge knows in one window.

    Attributes:
        reading: V/s: the measurement with the instruction on.
        neutral: V/s: the measurement with the instruction off: 0 unless `sampled`, or the output of the correction's
            hold.
        sampled: Whether a neutral reading was taken in this window.
        samples: How many neutral readings have been taken so far.
        memory: The edge's own stored values, which start at zero.
        gate: V.
        free_drop: V across the edge in the free copy, as its amplifier gives it: with its gain, offset, noise and
            rails.
        clamped_drop: V, the same in the clamped copy.
        time: Seconds: the sum of the exposures of all earlier windows.
        random: Uniform between 0 and 1, fresh for each edge and window, and fixed by the run's seed.
    """

    reading: float
    neutral: float
    sampled: bool
    samples: int
    memory: NDArray[Any]
    gate: float
    free_drop: float
    clamped_drop: float
    time: float
    random: float


Rule = Callable[[Edge], float]

EXTRA_FIELDS = frozenset({"free_drop", "clamped_drop", "time", "random"})
"""These cost time, so they are found only for a rule that names one."""

# Rows of a tile. A rule fills in UPDATE, and marks in FAULT each entry for which it raised an exception.
READING, NEUTRAL, HELD, NOTHING, FREE_DROP, CLAMPED_DROP, TIME, RANDOM, IDEAL, UPDATE, FAULT = range(11)
TILE_ROWS = FAULT + 1

_ROW, _ROWS = types.float64[::1], types.float64[:, ::1]
_SIGNATURE = types.boolean(_ROWS, _ROW, _ROWS, _ROWS, types.boolean, types.int64)


def guard(function: Callable[..., Any]) -> None:
    """Let compiled rules call `function`, with every index checked."""
    register_jitable(boundscheck=True, forceinline=True, no_cfunc_wrapper=True, **OPTIONS)(function)


@inline
def _extras(tile: Any, index: int) -> tuple[Any, ...]:
    return tile[FREE_DROP, index], tile[CLAMPED_DROP, index], tile[TIME, index], tile[RANDOM, index]


@inline
def _no_extras(tile: Any, index: int) -> tuple[Any, ...]:
    """A rule that reaches one of these without naming it does not compile, and so never reads a stale row."""
    return None, None, None, None


def compile_rule(rule: Rule, with_extras: bool, key: str) -> Any:
    """`apply(tile, neutrals, gates, memory, sampled, samples)`, which returns whether the rule raised an exception.

    It serves as many entries as `gates` has; `memory` has shape (stored, entries). `rule` and all that it calls have
    been through `guard`, and `key` covers them. All results have one type, so none makes a kernel recompile.
    """
    extras = _extras if with_extras else _no_extras

    def apply(tile: Any, neutrals: Any, gates: Any, memory: Any, sampled: bool, samples: int) -> bool:
        readings, updates, faulted = tile[READING], tile[UPDATE], False
        for index in range(gates.size):
            free, clamped, time, random = extras(tile, index)
            stored, gate = memory[:, index], gates.flat[index]
            edge = Edge(readings[index], neutrals[index], sampled, samples, stored, gate, free, clamped, time, random)
            try:
                updates[index] = rule(edge)
            except Exception:
                tile[FAULT, index], faulted = 1.0, True
        return faulted

    return function_pointer(apply, _SIGNATURE, f"{source_key(compile_rule)} {with_extras} {key}")
