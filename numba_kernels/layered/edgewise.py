"""A layered network's windows through the signal chain of every other network, one edge and one window at a time.

This serves what `moments` cannot sum: any rule, a hold that remembers, 1/f noise, and stages that clip.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from numba_kernels.circuit import measurement as level
from numba_kernels.circuit.measurement import Readings, SignalChain, follow_drift, gather_moves, move_gates
from numba_kernels.circuit.pattern import Indices
from numba_kernels.circuit.window import MISPREDICTIONS, OPEN_WINDOWS, RESIDUALS
from numba_kernels.compilation import subroutine
from numba_kernels.lanes import any_lane, scalars, splat, vectors
from numba_kernels.layered import terms as seen
from numba_kernels.layered.mesh import Mesh, layer_of
from numba_kernels.layered.terms import Bundle, Floats, Terms
from numba_kernels.references import by_reference


@by_reference
class Edgewise(NamedTuple):
    chain: SignalChain
    ends: Indices
    gates: Floats
    """V, shape (slots, LANES)."""
    edges: NDArray[np.int64]
    """Those that the mesh holds."""
    entries: NDArray[np.int64]
    """Their places in a plane."""
    thresholds: Floats
    voltages: Floats
    """Scratch, shape (SEEN, nodes, LANES). Only the first lane is used."""
    tallies: Floats
    follows: bool
    """Whether batches that are summed move the mesh's gates in between."""


def _unless_none(nothing: Any) -> Any:
    """A kernel that is given None for its `Edgewise` calls `nothing` instead, which spares compiling the chain."""
    return lambda function: subroutine(function, lambda edgewise, *_: nothing if edgewise == types.none else function)


@_unless_none(lambda edgewise, terms, waiting: False)
def take_over(edgewise: Edgewise, terms: Terms, waiting: bool) -> bool:
    """Take the moves that this batch has summed so far."""
    for index in range(len(edgewise.edges) if waiting else 0):
        scalars(edgewise.chain.moves)[edgewise.edges[index]] += terms.pending[edgewise.entries[index]]
        terms.pending[edgewise.entries[index]] = 0
    return True


@_unless_none(lambda edgewise, correct, mesh, bundle, sample, clock, sampled, samples: False)
def measure_window(
    edgewise: Edgewise, correct: Any, mesh: Mesh, bundle: Bundle, sample: int, clock: float, sampled: bool, samples: int
) -> bool:
    """Returns whether the rule raised an exception."""
    chain, volts, window = edgewise.chain, edgewise.voltages, bundle.windows[sample]
    duration = bundle.durations[sample] if window >= 0 else 0.0
    for reading in range(seen.SEEN):
        source = reading if bundle.noisy else reading % seen.READINGS
        for layer in range(len(mesh.sizes)):
            free = layer_of(mesh, bundle.free, layer, sample + 1)[sample]
            departures = layer_of(mesh, bundle.departures[source], layer, sample + 1)[sample]
            for node in range(mesh.sizes[layer]):
                volts[reading, mesh.starts[layer] + node, 0] = np.float64(free[node]) + np.float64(departures[node])
    if len(chain.drift.offsets):
        follow_drift(chain, window)
    vectors(chain.levels)[level.CLOCK] = clock
    readings = Readings(
        vectors(volts[0]),
        vectors(volts[1]),
        vectors(volts[2]),
        vectors(volts[3]),
        vectors(volts[4]),
        vectors(volts[5]),
        True,
    )
    residuals, mispredictions = gather_moves(
        chain, correct, edgewise.ends, edgewise.gates, readings, splat(duration), window, sampled, samples
    )
    if duration != 0:
        edgewise.tallies[RESIDUALS] += residuals[0]
        edgewise.tallies[MISPREDICTIONS] += mispredictions[0]
        edgewise.tallies[OPEN_WINDOWS] += 1
    return any_lane(vectors(chain.levels)[level.FAULTED] != 0.0)


@_unless_none(lambda edgewise, mesh, windows, exposure, leak, open_time: False)
def move_edges(edgewise: Edgewise, mesh: Mesh, windows: int, exposure: float, leak: float, open_time: float) -> bool:
    """End a batch. Returns whether a move was not finite."""
    levels, gates = vectors(edgewise.chain.levels), scalars(edgewise.gates)
    levels[level.EXPOSURE], levels[level.LEAK_PER_WINDOW], levels[level.OPEN_TIME] = exposure, leak, open_time
    edges, entries = scalars(edgewise.edges), scalars(edgewise.entries)
    thresholds, overdrives = scalars(edgewise.thresholds), scalars(mesh.overdrives)
    for index in range(len(edgewise.edges) if edgewise.follows else 0):
        gates[edges[index]] = overdrives[entries[index]] + thresholds[index]
    broken = move_gates(edgewise.chain, vectors(edgewise.gates), windows)
    for index in range(len(edgewise.edges)):
        overdrives[entries[index]] = gates[edges[index]] - thresholds[index]
    return any_lane(broken)
