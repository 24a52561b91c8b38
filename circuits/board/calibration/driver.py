"""How an edge's reading moves its gate."""

import dataclasses
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.learning.corrections import Correction
from circuits.learning.rule_compiler import Edge


class Driver(NamedTuple):
    """In one experiment. A reading moves the gate by two paths, of which one saturates, and diodes limit it.

    The board acts as if each edge's driver also charged a small capacitance between windows, as far as its rails
    allow, and emptied it onto the gate. An overclamp waits longer between its windows, so more is stored.
    """

    direct: float
    """The share of a reading that never saturates."""
    stored: float
    """The reading's gain on the path that does."""
    offset: Floats
    """V/s, added on that path. Shape (edges,)."""
    rates: Floats
    """1/s, falling and rising: that path is no faster than these times the distance to `rails`."""
    rails: Floats
    limits: Floats
    """V, shape (2, edges): where the diodes begin to conduct."""
    stiffness: float

    @property
    def memory(self) -> Floats:
        """For `with_driver`. Shape (`MEMORY`, edges)."""
        return np.array(
            np.broadcast_arrays(
                self.direct, self.stored, self.offset, *self.rates, *self.rails, *self.limits, self.stiffness
            )
        )


MEMORY = 10


@lru_cache(maxsize=16)
def with_driver(correction: Correction) -> Correction:
    """The `correction` and then a driver, whose values follow the correction's own memory."""
    rule, at = correction.rule, correction.memory

    def driven(edge: Edge) -> float:
        memory, gate, reading = edge.memory, edge.gate, rule(edge)
        asked = memory[at + 1] * reading + memory[at + 2]
        slowest, fastest = memory[at + 3] * (memory[at + 5] - gate), memory[at + 4] * (memory[at + 6] - gate)
        beyond = min(gate - memory[at + 7], 0.0) + max(gate - memory[at + 8], 0.0)
        return float(memory[at] * reading + min(max(asked, slowest), fastest) - memory[at + 9] * beyond)

    return dataclasses.replace(correction, rule=driven, memory=at + MEMORY)
