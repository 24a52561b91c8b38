"""The interface through which a simulator or a real board takes the place of the built-in solver."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from circuits.network.graph import Network


@dataclass(frozen=True, eq=False)
class Copy:
    """One of a run's two networks. Within one call of `train`, the same object comes with every solve until damage.

    Attributes:
        network: The circuit.
        twin: 0 for the free copy, 1 for the clamped one.
        threshold_offset: V, shape (edges,): to be taken off each gate.
        device_gain: Multiplies each edge's current. Shape (edges,).
    """

    network: Network
    twin: int
    threshold_offset: NDArray[np.float64]
    device_gain: NDArray[np.float64]


class Drive(NamedTuple):
    """What is done to output nodes, by node index. An output node in neither mapping floats.

    Attributes:
        held: The voltage at which a node is held, in V.
        injected: The current into a node, in A.
    """

    held: Mapping[int, float]
    injected: Mapping[int, float]


class Solution(NamedTuple):
    """An engine's answer.

    Attributes:
        voltages: V, shape (nodes,).
        converged: False if no steady state was found.
        readings: V/s, for each edge: what its own multiplier gives, with the other twin as it was last solved.
    """

    voltages: NDArray[np.float64]
    converged: bool = True
    readings: NDArray[np.float64] | None = None


class Engine(Protocol):
    """Finds steady states. Training calls it for one run at a time, from one thread unless `threads` says more.

    It may also have:
        currents(copy, gates, voltages): A, from each edge's first node to its second. Power and energy need it.
        retries: How often a solve that fails is asked again; by default 2.
        same_physics: True if it solves just what the network's elements describe, so the built-in solver may stand in.
    """

    name: str

    def solve(self, copy: Copy, gates: NDArray[np.float64], sources: NDArray[np.float64], drive: Drive) -> Solution:
        """The steady state of `copy`, with its outputs under `drive`.

        `gates` has a voltage for each edge, and `sources` one for each of `copy.network.driven_nodes`.

        Once the retries are spent, a solution that is not converged stops that run alone, and an exception all runs.
        """


EngineChoice = Engine | Literal["kernel"] | None
"""An engine; "kernel" for the built-in solver; or None for whatever trained the network."""
