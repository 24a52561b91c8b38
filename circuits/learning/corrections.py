"""Corrections: what an edge does with its reading before it moves its gate."""

import threading
from dataclasses import dataclass
from functools import cache
from numbers import Number
from types import FunctionType
from typing import Any, Literal

import numpy as np
from numba.core.errors import NumbaError

from circuits.checks import require_choice, require_count, require_kind
from circuits.exceptions import InputError
from numba_kernels import corrections
from numba_kernels.corrections import Edge, Rule

HOLDS = (None, "ideal", "real")
# Threads that start together would otherwise each compile the rule.
_COMPILING = threading.Lock()


@dataclass(frozen=True)
class Correction:
    """A rule for one edge, and the schedule of its neutral (instruction-off) readings.

    `rule` takes an `Edge` and returns the gate's speed in V/s. Numba compiles it, so it keeps to scalar arithmetic.
    """

    rule: Rule
    every: int = 0
    """Take a neutral reading in every so many windows; 0 for never."""
    calibrate: bool = False
    """Before training, take a neutral reading of each sample, and call the rule on it without moving the gate."""
    memory: int = 0
    """The length of `edge.memory`."""
    hold: Literal["ideal", "real"] | None = None
    """Pass neutral readings through a sample-and-hold: a perfect one, or one with the chip's errors."""

    def __post_init__(self) -> None:
        require_kind("rule", self._function, FunctionType, "a plain function of one Edge")
        require_count("every", self.every)
        require_count("memory", self.memory, 0, 1000)
        require_choice("hold", self.hold, HOLDS)

    @property
    def stored_scalars(self) -> int:
        """For each edge. A neutral reading has to be kept somewhere until it is used."""
        return max(self.memory + (self.hold is not None), int(self.every > 0 or self.calibrate))

    def try_window(self, samples: int) -> None:
        """Call the rule in Python, with and without a neutral reading, since compiled code does not check bounds."""
        value, samples = np.float64(1), max(samples, int(self.every > 0 or self.calibrate))
        try:
            with np.errstate(all="ignore"):
                for sampled in (True, False) if samples else (False,):
                    self._function(Edge(value, value * sampled, sampled, samples, np.zeros(self.memory)))
        except IndexError as error:
            raise InputError(f"The rule {self.rule.__name__} needs more than memory={self.memory}: {error}.") from error

    def rehearse(self, samples: int) -> None:
        """Try the first counts of neutral readings, enough to step off the end of the memory, and the last."""
        for count in (*range(1, min(samples, 2 * self.memory + 2)), samples):
            self.try_window(count)

    def compiled(self) -> Any:
        self.try_window(0)
        try:
            with _COMPILING:
                return corrections.compile_rule(_as_it_stands(self._function))
        except NumbaError as error:
            raise InputError(f"Numba cannot compile the rule {self.rule.__name__}: {error}") from error

    @property
    def _function(self) -> Any:
        return getattr(self.rule, "py_func", self.rule)


def _as_it_stands(rule: FunctionType) -> FunctionType:
    """Numba takes the values that a rule reads from outside as constants, so each set of them needs its own copy."""
    named = [rule.__globals__.get(name) for name in rule.__code__.co_names]
    values = tuple(
        value.tobytes() if isinstance(value, np.ndarray) else repr(value)
        for value in (*named, *(cell.cell_contents for cell in rule.__closure__ or ()))
        if isinstance(value, Number | np.generic | np.ndarray | tuple)
    )
    return _copy_for(rule, values) if values else rule


@cache
def _copy_for(rule: FunctionType, values: tuple[bytes | str, ...]) -> FunctionType:
    return FunctionType(rule.__code__, rule.__globals__, rule.__name__, rule.__defaults__, rule.__closure__)


NO_CORRECTION = Correction(corrections.leave)
SDIL = Correction(corrections.subtract_neutral, every=1)
"""Subtract the same edge's reading on the same input with the instruction off."""
CONSTANT_CALIBRATION = Correction(corrections.subtract_mean_neutral, calibrate=True, memory=1)
"""Subtract the edge's mean neutral reading at its initial gates."""
CDS = Correction(corrections.subtract_neutral, every=1, hold="real")
"""Correlated double sampling: SDIL through a real sample-and-hold."""
AUTOZERO = Correction(corrections.subtract_neutral, every=5, hold="real")
"""Sample in every fifth window, and hold in between whatever the input does."""
