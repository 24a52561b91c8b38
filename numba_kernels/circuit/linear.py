"""Linear networks: one factorisation serves every state of every sample until the gates move."""

from typing import NamedTuple

from numba_kernels.circuit.devices import (
    Devices,
    Drive,
    Floats,
    apply_laws,
    copy_vectors,
    fill_vectors,
)
from numba_kernels.circuit.factorisation import factorise
from numba_kernels.circuit.laws import CONDUCT
from numba_kernels.circuit.pattern import Indices, Pattern
from numba_kernels.circuit.substitution import factorise_outputs, solve_outputs, sweep_back, sweep_forward
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Mask, Vectors, any_lane, splat, vectors, where


class LinearSolver(NamedTuple):
    """Arrays end in LANES. Those that differ between mismatched twins start with a twin axis."""

    pattern: Pattern
    feeds: Indices
    """For each edge or link from a node of known voltage to another: itself, the unknown node, the known node."""
    conductance: Floats
    factor: Floats
    blocks: Floats
    """The factorised output block of each twin with floating outputs, then one for clamped states."""
    swept: Floats
    """The sample's source currents after the forward sweep, then its known voltages. Shape (twins, nodes)."""
    basis: Floats
    """Known voltages that span every sample: one row for each varying source, then the constant ones. No lanes."""
    responses: Floats
    """The voltages for each row of `basis` with the outputs at zero, then for one volt on each output node.
    Empty when too few samples share the gates to repay them."""
    reaching: Floats
    """The current that each row of `basis` sends to each output node."""
    scratch: Floats
    """One vector for each node or response."""


@inline
def _sweep_sources(solver: LinearSolver, twin: int, values: Vectors) -> None:
    conductance, feeds = vectors(solver.conductance[twin]), solver.feeds
    fill_vectors(values, 0.0, solver.pattern.unknowns)
    for feed in range(len(feeds)):
        values[feeds[feed, 1]] += conductance[feeds[feed, 0]] * values[feeds[feed, 2]]
    sweep_forward(solver.pattern, vectors(solver.factor[twin]), values)


@inline
def _find_responses(solver: LinearSolver, twin: int) -> None:
    pattern, responses = solver.pattern, solver.responses[twin]
    nodes, outputs = responses.shape[1], pattern.unknowns - pattern.interior
    for index in range(len(responses)):
        values = vectors(responses[index])
        if index < len(solver.basis):
            for known in range(nodes - pattern.unknowns):
                values[pattern.unknowns + known] = solver.basis[index, known]
            _sweep_sources(solver, twin, values)
            copy_vectors(values + pattern.interior, vectors(solver.reaching[twin, index]), outputs)
            fill_vectors(values + pattern.interior, 0.0, outputs)
        else:
            fill_vectors(values, 0.0, pattern.unknowns)
            values[pattern.interior + index - len(solver.basis)] = 1.0
    sweep_back(pattern, vectors(solver.factor[twin]), vectors(responses), len(responses), nodes)


@subroutine
def load_gates(solver: LinearSolver, devices: Devices) -> None:
    pattern, ends, edges = solver.pattern, devices.ends, len(devices.gates)
    diagonal = vectors(solver.scratch)
    for twin in range(len(solver.factor)):
        conductance, factor = vectors(solver.conductance[twin]), vectors(solver.factor[twin])
        fill_vectors(diagonal, 0.0, solver.swept.shape[1])
        apply_laws(devices, CONDUCT, twin, diagonal, conductance, diagonal, diagonal)
        for edge in range(edges, len(ends)):
            conductance[edge] = value = splat(devices.links[edge - edges])
            diagonal[ends[edge, 0]] += value
            diagonal[ends[edge, 1]] += value
        factorise(pattern, diagonal, conductance, 1, factor, factor)
        none_held = diagonal
        fill_vectors(none_held, 0.0, pattern.unknowns - pattern.interior)
        factorise_outputs(pattern, factor, factor, none_held, vectors(solver.blocks[twin]))
        if solver.responses.size:
            _find_responses(solver, twin)


@inline
def _source_weights(solver: LinearSolver) -> Vectors:
    weights, varying = vectors(solver.scratch), len(solver.basis) - 1
    copy_vectors(vectors(solver.swept) + solver.pattern.unknowns, weights, varying)
    weights[varying] = 1.0
    return weights


@subroutine
def load_sources(solver: LinearSolver, known: Floats, twins: int) -> None:
    pattern = solver.pattern
    for twin in range(min(twins, len(solver.factor))):
        swept = vectors(solver.swept[twin])
        copy_vectors(vectors(known), swept + pattern.unknowns, len(known))
        if not solver.responses.size:
            _sweep_sources(solver, twin, swept)
            continue
        weights = _source_weights(solver)
        for output in range(pattern.unknowns - pattern.interior):
            total = splat(0.0)
            for index in range(len(solver.basis)):
                total += weights[index] * vectors(solver.reaching[twin, index])[output]
            swept[pattern.interior + output] = total


@inline
def _superpose(solver: LinearSolver, twin: int, voltages: Vectors) -> None:
    pattern, responses = solver.pattern, vectors(solver.responses[twin])
    count, nodes = solver.responses.shape[1:3]
    weights = _source_weights(solver)
    copy_vectors(voltages + pattern.interior, weights + len(solver.basis), pattern.unknowns - pattern.interior)
    odd = pattern.interior & 3
    for node in range(odd):
        total = splat(0.0)
        for index in range(count):
            total += weights[index] * responses[index * nodes + node]
        voltages[node] = total
    for node in range(odd, pattern.interior, 4):
        a0 = a1 = a2 = a3 = splat(0.0)
        for index in range(count):
            y, x = weights[index], responses + (index * nodes + node)
            a0, a1, a2, a3 = a0 + x[0] * y, a1 + x[1] * y, a2 + x[2] * y, a3 + x[3] * y
        voltages[node], voltages[node + 1], voltages[node + 2], voltages[node + 3] = a0, a1, a2, a3


@subroutine
def settle(
    solver: LinearSolver, devices: Devices, twin: int, drive: Drive, active: Mask, voltages: Vectors, whole: bool
) -> Mask:
    pattern, twin = solver.pattern, min(twin, len(solver.factor) - 1)
    swept, factor, size = vectors(solver.swept[twin]), vectors(solver.factor[twin]), len(drive.held)
    held, outputs = vectors(drive.held), voltages + pattern.interior
    some_held = some_floating = False
    for node in range(size):
        is_held = held[node] != 0.0
        current = swept[pattern.interior + node] + vectors(drive.current)[node]
        outputs[node] = where(is_held, vectors(drive.voltage)[node], current)
        some_held, some_floating = some_held or any_lane(is_held), some_floating or any_lane(~is_held)
    if some_floating:
        block = vectors(solver.blocks[-1 if some_held else twin])
        if some_held:
            factorise_outputs(pattern, factor, factor, held, block)
        solve_outputs(size, block, outputs)
    if whole:
        copy_vectors(swept + pattern.unknowns, voltages + pattern.unknowns, solver.swept.shape[1] - pattern.unknowns)
        if solver.responses.size:
            _superpose(solver, twin, voltages)
        else:
            copy_vectors(swept, voltages, pattern.interior)
            sweep_back(pattern, factor, voltages, 1, 0)
    # A singular pivot shows as NaN or inf. One that no output depends on is caught by whoever reads those nodes.
    finite = active
    for node in range(size):
        finite &= abs(outputs[node]) < 1e300
    return active & ~finite


@subroutine
def adjoint(solver: LinearSolver, devices: Devices, floating: Drive, free: Vectors, values: Vectors) -> None:
    solve_outputs(len(floating.held), vectors(solver.blocks), values + solver.pattern.interior)
    sweep_back(solver.pattern, vectors(solver.factor), values, 1, 0)
