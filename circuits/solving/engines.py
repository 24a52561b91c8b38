"""The interface through which a simulator or a real board takes the place of the built-in solver."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from circuits.network.graph import Network


@dataclass(frozen=True, eq=False)
class Copy:
    """One of a run's two networks. The same object comes with every solve, until the network is damaged."""

    network: Network
    twin: int
    """0 for the free copy, 1 for the clamped one."""
    threshold_offset: NDArray[np.float64]
    """V, for each edge."""
    device_gain: NDArray[np.float64]


class Drive(NamedTuple):
    """What is done to output nodes, by node index. An output node in neither mapping floats."""

    held: Mapping[int, float]
    """V."""
    injected: Mapping[int, float]
    """A, into the node."""


class Solution(NamedTuple):
    voltages: NDArray[np.float64]
    """V, for each node."""
    converged: bool = True


class Engine(Protocol):
    """Finds steady states. Training calls it for one run at a time, from one thread unless `threads` says more."""

    name: str

    def solve(self, copy: Copy, gates: NDArray[np.float64], sources: NDArray[np.float64], drive: Drive) -> Solution:
        """`gates` has a voltage for each edge, and `sources` one for each of `copy.network.driven_nodes`.

        A solution that is not converged fails that run alone; an exception stops all training.
        """
