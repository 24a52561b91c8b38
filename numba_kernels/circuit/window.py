"""One learning window: the free state, the instruction, the clamped state and the rule."""

from typing import Any, NamedTuple

from numba_kernels.circuit import instruction
from numba_kernels.circuit.devices import (
    CLAMPED_TWIN,
    FREE_TWIN,
    Devices,
    Drive,
    Floats,
    copy_vectors,
    edge_currents,
    fill_vectors,
)
from numba_kernels.circuit.instruction import Teacher, find_errors, set_drive
from numba_kernels.circuit.measurement import EXPOSURE, READ_KEY, READ_NOISE, Channel, Readings, gather_moves
from numba_kernels.circuit.solver import Solver, adjoint, settle
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Mask, Vector, Vectors, any_lane, splat, vectors, where
from numba_kernels.noise import normal

# Rows of `Bench.states`. Four noisy readings follow them.
FREE, NEUTRAL, CLAMPED, OPPOSED, PROBE, _NOISY = range(6)
STATES = _NOISY + 4
# Rows of `Bench.tallies`.
RESIDUALS, MISPREDICTIONS, OPEN_WINDOWS, ENERGY = range(4)
TALLIES = 4


class Bench(NamedTuple):
    """Everything around the solver. Arrays end in LANES."""

    devices: Devices
    teacher: Teacher
    channel: Channel
    floating: Drive
    drive: Drive
    first_output: int
    counts_energy: bool
    known: Floats
    """The sample's varying sources, then the constant ones and ground."""
    mismatched: Floats
    """1 in the lanes whose twins differ."""
    states: Floats
    """Node voltages, shape (STATES, nodes)."""
    per_edge: Floats
    """Scratch, shape (2, edges)."""
    tallies: Floats


@subroutine
def _read(channel: Channel, states: Floats, voltages: Vectors, window: int, slot: int) -> Vectors:
    """`voltages` as one reading sees them."""
    noise, key = vectors(channel.levels)[READ_NOISE], vectors(channel.keys)[READ_KEY]
    if not any_lane(noise != 0.0):
        return voltages
    nodes, noisy = states.shape[1], vectors(states[_NOISY + slot])
    for node in range(nodes):
        noisy[node] = voltages[node] + noise * normal(key, (4 * window + slot) * nodes + node)
    return noisy


@subroutine
def _descend(solver: Solver, bench: Bench, duration: Vector) -> None:
    """The exact gradient, scaled so that a weak current nudge on resistors tends to it."""
    devices, free, response = bench.devices, vectors(bench.states[FREE]), vectors(bench.states[CLAMPED])
    fill_vectors(response, 0.0, bench.states.shape[1])
    copy_vectors(vectors(bench.drive.current), response + bench.first_output, len(bench.drive.current))
    adjoint(solver, devices, bench.floating, free, response)
    sensitivity = vectors(bench.per_edge[1])
    edge_currents(devices, FREE_TWIN, free, vectors(bench.per_edge[0]), sensitivity)
    for edge in range(len(devices.gates)):
        drop = response[devices.ends[edge, 0]] - response[devices.ends[edge, 1]]
        vectors(bench.channel.moves)[edge] -= 2.0 * bench.channel.rate * duration * sensitivity[edge] * drop


@inline
def learn(solver: Solver, bench: Bench, correct: Any, live: Mask, window: int, sampled: bool, samples: int) -> Mask:
    """Run one window on the loaded sample; a negative `window` only calibrates. Returns the lanes that failed."""
    devices, teacher, channel, states = bench.devices, bench.teacher, bench.channel, bench.states
    nodes, tallies = states.shape[1], vectors(bench.tallies)
    free = neutral = vectors(states[FREE])
    failed = settle(solver, devices, FREE_TWIN, bench.floating, live, free, True)
    mismatched = live & ~failed & (vectors(bench.mismatched)[0] != 0.0)
    if any_lane(mismatched):
        neutral = vectors(states[NEUTRAL])
        copy_vectors(free, neutral, nodes)
        failed |= settle(solver, devices, CLAMPED_TWIN, bench.floating, mismatched, neutral, True)

    seen = _read(channel, states, free, window, 0)
    taught = find_errors(teacher, seen + bench.first_output) & live & ~failed & (window >= 0)
    centred = teacher.clamp == instruction.CENTRED
    duration = set_drive(teacher, seen + bench.first_output, 0.5 if centred else 1.0, bench.drive)
    duration *= vectors(channel.levels)[EXPOSURE] if window >= 0 else splat(0.0)
    if teacher.clamp == instruction.GRADIENT:
        _descend(solver, bench, duration)
        return failed

    first, second = free, neutral
    if any_lane(taught):
        second = vectors(states[CLAMPED])
        copy_vectors(neutral, second, nodes)
        failed |= settle(solver, devices, CLAMPED_TWIN, bench.drive, taught, second, True)
        if centred:
            first = vectors(states[OPPOSED])
            copy_vectors(free, first, nodes)
            set_drive(teacher, seen + bench.first_output, -0.5, bench.drive)
            failed |= settle(solver, devices, FREE_TWIN, bench.drive, taught, first, True)
            seen = _read(channel, states, first, window, 0)

    is_open = duration > 0.0
    # A rule with a state sees shut windows too, or its state would depend on the other lanes.
    if any_lane(is_open) or samples > 0 or channel.memory.size > 0:
        readings = Readings(
            seen,
            _read(channel, states, second, window, 1),
            _read(channel, states, free, window, 2) if sampled else free,
            _read(channel, states, neutral, window, 3) if sampled else neutral,
            first,
            second,
            centred or any_lane(mismatched | (vectors(channel.levels)[READ_NOISE] != 0.0)),
        )
        residuals, mispredictions = gather_moves(
            channel, correct, devices.ends, vectors(devices.gates), readings, duration, window, sampled, samples
        )
        tallies[RESIDUALS] += where(is_open, residuals, 0.0)
        tallies[MISPREDICTIONS] += where(is_open, mispredictions, 0.0)
        tallies[OPEN_WINDOWS] += where(is_open, 1.0, 0.0)
    if bench.counts_energy:
        for twin in range(2):
            voltages = second if twin else first
            power = edge_currents(devices, twin, voltages, vectors(bench.per_edge[0]), vectors(bench.per_edge[1]))
            tallies[ENERGY] += power * duration
    return failed
