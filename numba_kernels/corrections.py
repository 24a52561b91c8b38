"""Corrections: rules written for one edge, compiled into functions over whole arrays.

A rule receives one `Edge` and nothing else, so it cannot see a component error, the loss or another edge.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numba import types
from numpy.typing import NDArray

from numba_kernels.compilation import function_pointer, inline, source_key


class Edge(NamedTuple):
    """What one edge knows in one window. Readings are in V/s."""

    reading: float
    """The measurement with the instruction on."""
    neutral: float
    """The measurement with the instruction off: 0 unless `sampled`, or the output of the correction's hold."""
    sampled: bool
    """Whether a neutral reading was taken in this window."""
    samples: int
    """How many neutral readings have been taken so far."""
    memory: NDArray[Any]
    """The edge's own stored values, which start at zero."""


Rule = Callable[[Edge], float]


def leave(edge: Edge) -> float:
    return edge.reading


def subtract_neutral(edge: Edge) -> float:
    return edge.reading - edge.neutral


def subtract_mean_neutral(edge: Edge) -> float:
    if edge.sampled:
        edge.memory[0] += (edge.neutral - edge.memory[0]) / edge.samples
    return float(edge.reading - edge.memory[0])


_ROW, _ROWS = types.float64[::1], types.float64[:, ::1]
_ARGUMENTS = (_ROW, _ROW, types.boolean, types.int64, _ROWS, _ROW)


@cache
def compile_rule(rule: Rule) -> Any:
    """`apply(readings, neutrals, sampled, samples, memory, updates)`, with `memory` of shape (stored, edges).

    Kernels take the result as an argument. All rules have the same type, so none makes a kernel recompile.
    """
    inlined = inline(getattr(rule, "py_func", rule))

    def apply(readings: Any, neutrals: Any, sampled: bool, samples: int, memory: Any, updates: Any) -> None:
        for index in range(len(updates)):
            updates[index] = inlined(Edge(readings[index], neutrals[index], sampled, samples, memory[:, index]))

    apply.__qualname__ = f"apply_{rule.__name__}"
    # A user's rule may depend on anything, so only ours are cached on disk.
    key = f"{source_key(rule)} {rule.__name__}" if rule.__module__ == __name__ else None
    return function_pointer(apply, types.void(*_ARGUMENTS), key)
