"""The devices of a group of runs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.edges import set_value, value_at
from numba_kernels.circuit.laws import MEASURE, call_law
from numba_kernels.circuit.pattern import Indices
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Mask, Vector, Vectors, splat, vectors, where
from numba_kernels.references import by_reference

Floats = NDArray[np.float64]

FREE_TWIN, CLAMPED_TWIN = 0, 1
ADDRESS, FIRST_MEMBER, FIRST_CONSTANT = range(3)


@by_reference
class Devices(NamedTuple):
    """The network's edges come first in `ends`. Fixed linear links follow: source resistors and leaks."""

    laws: NDArray[np.int64]
    """For each element: the address of its law, and where its `members` and its `constants` start. Then the totals."""
    members: Indices
    """The edges of each element in turn. Removed edges are left out."""
    constants: Floats
    ends: Indices
    """With some spare rows, since a slot may reach past the last edge."""
    edge_count: int
    span: int
    """The edges in each slot."""
    gain: Floats
    """Scales each current, shape (twins, slots, LANES). One twin serves both when they match."""
    shift: Floats
    """V, taken off each gate; the same shape."""
    gate_scale: Floats
    """V²/A, shape (edges,): one over the element's conductance for each volt of gate."""
    links: Floats
    """S, shape (links,)."""
    gates: Floats
    """V, shape (slots, LANES)."""
    limited: Indices
    """The nodes that an element's law holds for only within a range."""
    limits: Floats
    """V, the lowest and highest for each of those, shape (nodes, 2)."""
    strayed: Floats
    """Shape (LANES,): set to 1 where a steady state has lain outside them."""
    staged: Floats
    """Scratch for the laws."""


@by_reference
class OutputDrive(NamedTuple):
    """What is done to the output nodes. Each array has shape (output nodes, LANES)."""

    held: Floats
    """1 where the node is held at `voltage`; 0 where it floats and receives `current`."""
    voltage: Floats
    current: Floats


@inline
def copy_vectors(source: Vectors, target: Vectors, count: int) -> None:
    for index in range(count):
        target[index] = source[index]


@inline
def fill_vectors(target: Vectors, value: Any, count: int) -> None:
    for index in range(count):
        target[index] = value


@inline
def apply_laws(
    devices: Devices, job: int, twin: int, voltages: Vectors, by_edge: Vectors, summed: Vectors, inflow: Vectors
) -> None:
    """Give one of the jobs that `laws` defines to every element."""
    laws, stored = devices.laws, min(twin, len(devices.gain) - 1)
    state = (vectors(devices.gates), vectors(devices.gain[stored]), vectors(devices.shift[stored]), voltages)
    results = by_edge, summed, inflow, vectors(devices.staged)
    for element in range(len(laws) - 1):
        edges = devices.members[laws[element, FIRST_MEMBER] : laws[element + 1, FIRST_MEMBER]]
        constants = devices.constants[laws[element, FIRST_CONSTANT] :]
        call_law(laws[element, ADDRESS], (job, devices.span, constants, edges, devices.ends, *state, *results))


@inline
def beyond_limits(devices: Devices, settled: Mask, voltages: Vectors) -> Mask:
    """The `settled` lanes whose state is none, as it lies where a device's law does not hold."""
    beyond = splat(0.0) != 0.0
    for index in range(len(devices.limited)):
        voltage = voltages[devices.limited[index]]
        beyond |= (voltage < devices.limits[index, 0]) | (voltage > devices.limits[index, 1])
    vectors(devices.strayed)[0] = where(beyond & settled, 1.0, vectors(devices.strayed)[0])
    return beyond & settled


@subroutine
def edge_currents(devices: Devices, twin: int, voltages: Vectors, currents: Vectors, sensitivity: Vectors) -> Vector:
    """Fill in each edge's current, and return the power that the edges dissipate.

    `sensitivity`, in V, is the current's derivative by the gate times `gate_scale`: for a resistor, its drop.
    """
    apply_laws(devices, MEASURE, twin, voltages, currents, sensitivity, sensitivity)
    power, span = splat(0.0), devices.span
    for edge in devices.members:
        set_value(span, sensitivity, edge, value_at(span, sensitivity, edge) * devices.gate_scale[edge])
        power += value_at(span, currents, edge) * (voltages[devices.ends[edge, 0]] - voltages[devices.ends[edge, 1]])
    return power
