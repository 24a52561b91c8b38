"""One learning window: the free state, the instruction, the clamped state and the rule."""

from typing import Any, NamedTuple

from numba_kernels.circuit.devices import (
    CLAMPED_TWIN,
    FREE_TWIN,
    Devices,
    Floats,
    OutputDrive,
    copy_vectors,
    edge_currents,
    fill_vectors,
)
from numba_kernels.circuit.edges import condense, find_drops
from numba_kernels.circuit.elimination import Integers
from numba_kernels.circuit.instruction import Teacher, instruct, set_drive
from numba_kernels.circuit.measurement import (
    EXPOSURE,
    RATE,
    READ_KEY,
    READ_NOISE,
    Readings,
    SignalChain,
    driver_of,
    follow_drift,
    gather_moves,
)
from numba_kernels.circuit.solver import Solver, adjoint, settle
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Mask, Vector, Vectors, any_lane, vectors, where
from numba_kernels.noise import normal
from numba_kernels.references import by_reference

# Rows of `Twins.states`. Four noisy readings follow them.
FREE, NEUTRAL, CLAMPED, OPPOSED, PROBE, _NOISY = range(6)
STATES = _NOISY + 4
# Rows of `Twins.tallies`.
RESIDUALS, MISPREDICTIONS, OPEN_WINDOWS, ENERGY = range(4)
TALLIES = 4


@by_reference
class Twins(NamedTuple):
    """The free and the clamped copy of a network, with their teacher and signal chain. Arrays end in LANES."""

    devices: Devices
    teacher: Teacher
    chain: SignalChain
    floating: OutputDrive
    drive: OutputDrive
    first_output: int
    counts_energy: bool
    guesses: bool
    """Whether a solve starts from the state before it. Only Newton's method has a use for that."""
    rank: Integers
    """Where each of the network's nodes stands among the states."""
    known: Floats
    """The sample's varying sources, then the constant ones and ground."""
    mismatched: Floats
    """1 in the lanes whose twins differ."""
    states: Floats
    """Node voltages, shape (STATES, nodes)."""
    per_edge: Floats
    """Scratch, shape (2, slots)."""
    tallies: Floats
    engine_powers: Floats
    """W in each twin as an engine last solved it, with no lanes. Empty if the devices give the power."""


@subroutine
def _read(twins: Twins, voltages: Vectors, window: int, slot: int) -> Vectors:
    """`voltages` as one reading sees them."""
    noise, key = vectors(twins.chain.levels)[READ_NOISE], vectors(twins.chain.keys)[READ_KEY]
    if not any_lane(noise != 0.0):
        return voltages
    nodes, noisy = len(twins.rank), vectors(twins.states[_NOISY + slot])
    # Keyed by the network's own numbers, since the order of elimination can differ between installations.
    for node in range(nodes):
        noisy[twins.rank[node]] = voltages[twins.rank[node]] + noise * normal(key, (4 * window + slot) * nodes + node)
    return noisy


@subroutine
def _descend(solver: Solver, twins: Twins, duration: Vector) -> None:
    """The exact gradient, scaled so that a weak current nudge on resistors tends to it."""
    devices, free, response = twins.devices, vectors(twins.states[FREE]), vectors(twins.states[CLAMPED])
    fill_vectors(response, 0.0, twins.states.shape[1])
    copy_vectors(vectors(twins.drive.current), response + twins.first_output, len(twins.drive.current))
    adjoint(solver, devices, twins.floating, free, response)
    sensitivity = vectors(twins.per_edge[1])
    edge_currents(devices, FREE_TWIN, free, vectors(twins.per_edge[0]), sensitivity)
    drops = vectors(twins.per_edge[0])
    condensed = condense(devices.span, response, twins.chain.condensed[0])
    find_drops(devices.span, devices.ends, condensed, 0, len(devices.gates), drops)
    for slot in range(len(devices.gates)):
        rate = driver_of(twins.chain, slot)[RATE]
        vectors(twins.chain.moves)[slot] -= 2.0 * rate * duration * sensitivity[slot] * drops[slot]


@inline
def learn(solver: Solver, twins: Twins, correct: Any, live: Mask, window: int, sampled: bool, samples: int) -> Mask:
    """Run one window on the loaded sample; a negative `window` only calibrates. Returns the lanes that failed."""
    devices, teacher, chain, states = twins.devices, twins.teacher, twins.chain, twins.states
    guessed, tallies = states.shape[1] * twins.guesses, vectors(twins.tallies)
    free = neutral = vectors(states[FREE])
    failed = settle(solver, devices, FREE_TWIN, twins.floating, live, free, True)
    mismatched = live & ~failed & (vectors(twins.mismatched)[0] != 0.0)
    if any_lane(mismatched):
        neutral = vectors(states[NEUTRAL])
        copy_vectors(free, neutral, guessed)
        failed |= settle(solver, devices, CLAMPED_TWIN, twins.floating, mismatched, neutral, True)

    seen = _read(twins, free, window, 0)
    taught, length = instruct(teacher, seen + twins.first_output)
    taught &= live & ~failed & (window >= 0)
    set_drive(teacher, seen + twins.first_output, 0.5 if teacher.centres else 1.0, twins.drive)
    duration = where(live & (window >= 0), length * vectors(chain.levels)[EXPOSURE], 0.0)
    if teacher.exact:
        _descend(solver, twins, duration)
        return failed

    first, second = free, neutral
    if any_lane(taught):
        second = vectors(states[CLAMPED])
        copy_vectors(neutral, second, guessed)
        failed |= settle(
            solver, devices, FREE_TWIN if chain.single_copy else CLAMPED_TWIN, twins.drive, taught, second, True
        )
        if teacher.centres:
            first = vectors(states[OPPOSED])
            copy_vectors(free, first, guessed)
            set_drive(teacher, seen + twins.first_output, -0.5, twins.drive)
            failed |= settle(solver, devices, FREE_TWIN, twins.drive, taught, first, True)
            seen = _read(twins, first, window, 0)

    if not any_lane(live & ~failed):
        return failed  # The window leaves no trace, so it can be run again.
    is_open = duration != 0.0
    # A rule with a state sees shut windows too, or its state would depend on the other lanes.
    if any_lane(is_open) or samples > 0 or chain.memory.size > 0:
        if len(chain.drift.offsets):
            follow_drift(chain, window)
        if chain.single_copy:
            neutral = first
        readings = Readings(
            seen,
            _read(twins, second, window, 1),
            _read(twins, free, window, 2) if sampled and not chain.single_copy else free,
            _read(twins, neutral, window, 3) if sampled else neutral,
            first,
            second,
            teacher.centres or any_lane(mismatched | (vectors(chain.levels)[READ_NOISE] != 0.0)),
        )
        residuals, mispredictions = gather_moves(
            chain, correct, devices.ends, devices.gates, readings, duration, window, sampled, samples
        )
        tallies[RESIDUALS] += where(is_open, residuals, 0.0)
        tallies[MISPREDICTIONS] += where(is_open, mispredictions, 0.0)
        tallies[OPEN_WINDOWS] += where(is_open, 1.0, 0.0)
    if twins.counts_energy:
        for twin in range(2):
            voltages = second if twin else first
            if len(twins.engine_powers):
                tallies[ENERGY] += twins.engine_powers[twin] * duration
            else:
                power = edge_currents(devices, twin, voltages, vectors(twins.per_edge[0]), vectors(twins.per_edge[1]))
                tallies[ENERGY] += power * duration
    return failed
