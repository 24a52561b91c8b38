"""The devices of a group of runs, and the laws that give their currents."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.pattern import Indices
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Vector, Vectors, maximum, minimum, splat, sqrt, vectors, where

Floats = NDArray[np.float64]

FREE_TWIN, CLAMPED_TWIN = 0, 1
BODY_AT_GROUND, BODY_AT_FIRST, BODY_AT_SECOND = range(3)


class Law(NamedTuple):
    is_transistor: bool
    body: int
    body_effect: float
    surface_potential: float
    channel_modulation: float


class Devices(NamedTuple):
    """Learning edges come first in `ends`. Fixed linear links follow: source resistors and leaks to ground."""

    law: Law
    ends: Indices
    slope: Floats
    """A/V², shape (twins, edges, LANES); zero for a removed edge. One twin serves both when they match."""
    threshold: Floats
    """V, the same shape."""
    links: Floats
    """S, shape (links,)."""
    gates: Floats
    """V, shape (edges, LANES)."""


class Drive(NamedTuple):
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
def twin_devices(devices: Devices, twin: int) -> tuple[Vectors, Vectors]:
    """One twin's slopes and thresholds."""
    stored = min(twin, len(devices.slope) - 1)
    return vectors(devices.slope[stored]), vectors(devices.threshold[stored])


@inline
def resistor_conductance(slope: Vector, overdrive: Vector) -> Vector:
    return slope * maximum(overdrive, 0.0)


@inline
def transistor_current(
    law: Law, slope: Vector, overdrive: Vector, first: Vector, second: Vector
) -> tuple[Vector, Vector, Vector, Vector]:
    """A SPICE level-1 NMOS whose gate stands `overdrive` above its unbiased threshold.

    Returns the current from `first` to `second`, and its derivatives by `first`, by −`second` and by the gate.
    """
    forward = first >= second
    source, drop = minimum(first, second), abs(first - second)
    drive = overdrive - source
    drive_by_body = splat(0.0)
    if law.body_effect != 0.0:
        body = splat(0.0) if law.body == BODY_AT_GROUND else first if law.body == BODY_AT_FIRST else second
        bias, rest = body - source, np.sqrt(law.surface_potential)
        # Under forward bias SPICE continues the square root along its tangent, down to zero.
        root = sqrt(law.surface_potential - minimum(bias, 0.0))
        depletion = maximum(root - maximum(bias, 0.0) * (0.5 / rest), 0.0)
        drive -= law.body_effect * (depletion - rest)
        drive_by_body = where(depletion > 0.0, 0.5 * law.body_effect / root, 0.0)
    drive = maximum(drive, 0.0)
    channel = minimum(drop, drive)
    shape = channel * (drive - 0.5 * channel)
    gain = slope * (1.0 + law.channel_modulation * drop)
    by_gate = gain * channel
    by_drain = gain * (drive - channel) + slope * law.channel_modulation * shape
    by_body = by_gate * drive_by_body
    by_source = by_drain + by_gate + by_body
    sign = where(forward, 1.0, -1.0)
    by_first, by_second = where(forward, by_drain, by_source), where(forward, by_source, by_drain)
    if law.body == BODY_AT_FIRST:
        by_first += sign * by_body
    elif law.body == BODY_AT_SECOND:
        by_second -= sign * by_body
    return sign * gain * shape, by_first, by_second, sign * by_gate


@subroutine
def edge_currents(devices: Devices, twin: int, voltages: Vectors, currents: Vectors, by_gate: Vectors) -> Vector:
    """Fill in each edge's current and its derivative by the gate, and return the power that the edges dissipate."""
    slope, threshold = twin_devices(devices, twin)
    gates, power = vectors(devices.gates), splat(0.0)
    for edge in range(len(devices.gates)):
        first, second = voltages[devices.ends[edge, 0]], voltages[devices.ends[edge, 1]]
        overdrive = gates[edge] - threshold[edge]
        if devices.law.is_transistor:
            currents[edge], _, _, by_gate[edge] = transistor_current(devices.law, slope[edge], overdrive, first, second)
        else:
            currents[edge] = resistor_conductance(slope[edge], overdrive) * (first - second)
            by_gate[edge] = slope[edge] * (first - second)
        power += currents[edge] * (first - second)
    return power
