"""Corrections: what an edge does with its reading before it moves its gate."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numba.core.errors import NumbaError

from circuits.errors import InputError, require_choice, require_count
from numba_kernels import corrections
from numba_kernels.corrections import Edge, Rule

HOLDS = (None, "ideal", "real")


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
        require_count("every", self.every)
        require_count("memory", self.memory, 0, 1000)
        require_choice("hold", self.hold, HOLDS)

    @property
    def stored_scalars(self) -> int:
        """For each edge. A neutral reading has to be kept somewhere until it is used."""
        return max(self.memory + (self.hold is not None), int(self.every > 0 or self.calibrate))

    def compiled(self) -> Any:
        # Compiled code does not check bounds, so try both kinds of window in Python first.
        try:
            with np.errstate(all="ignore"):
                for sampled in (True, False):
                    value = np.float64(1)
                    edge = Edge(value, value * sampled, sampled, 1, np.zeros(self.memory))
                    getattr(self.rule, "py_func", self.rule)(edge)
            return corrections.compile_rule(self.rule)
        except IndexError as error:
            raise InputError(f"The rule {self.rule.__name__} needs more than memory={self.memory}: {error}.") from error
        except NumbaError as error:
            raise InputError(f"Numba cannot compile the rule {self.rule.__name__}: {error}") from error


NO_CORRECTION = Correction(corrections.leave)
SDIL = Correction(corrections.subtract_neutral, every=1)
"""Subtract the same edge's reading on the same input with the instruction off."""
CONSTANT_CALIBRATION = Correction(corrections.subtract_mean_neutral, calibrate=True, memory=1)
"""Subtract the edge's mean neutral reading at its initial gates."""
CDS = Correction(corrections.subtract_neutral, every=1, hold="real")
"""Correlated double sampling: SDIL through a real sample-and-hold."""
AUTOZERO = Correction(corrections.subtract_neutral, every=5, hold="real")
"""Sample in every fifth window, and hold in between whatever the input does."""
