"""Linear networks: one factorisation serves every state of every sample until the gates move."""

from typing import NamedTuple

from numba_kernels.circuit.devices import (
    Devices,
    Floats,
    OutputDrive,
    apply_laws,
    copy_vectors,
    fill_vectors,
)
from numba_kernels.circuit.edges import set_value, value_at
from numba_kernels.circuit.factors import Factors, factorise, sweep_back, sweep_forward
from numba_kernels.circuit.laws import CONDUCT
from numba_kernels.circuit.output_block import factorise_outputs, solve_outputs
from numba_kernels.circuit.pattern import FIRST_COLUMN, Indices
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Mask, Vectors, any_lane, splat, vectors, where
from numba_kernels.references import by_reference


@by_reference
class LinearSolver(NamedTuple):
    """Arrays end in LANES. Those that differ between mismatched twins start with a twin axis."""

    factors: Factors
    span: int
    """The values in each vector of `conductance`, and of the diagonal."""
    feeds: Indices
    """For each edge or link from a node of known voltage to another: itself, the unknown node, the known node."""
    fed_panels: Indices
    """Those that the feeds' currents pass."""
    conductance: Floats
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


@subroutine
def _sweep_sources(solver: LinearSolver, twin: int, values: Vectors) -> None:
    conductance, feeds = vectors(solver.conductance[twin]), solver.feeds
    pattern = solver.factors.pattern
    # The rest of `values` is zero, and stays so.
    for panel in solver.fed_panels:
        for node in range(pattern.panels[panel, FIRST_COLUMN], pattern.panels[panel + 1, FIRST_COLUMN]):
            values[node] = 0.0
    fill_vectors(values + pattern.interior, 0.0, pattern.unknowns - pattern.interior)
    for feed in range(len(feeds)):
        values[feeds[feed, 1]] += value_at(solver.span, conductance, feeds[feed, 0]) * values[feeds[feed, 2]]
    sweep_forward(solver.factors, twin, solver.fed_panels, values)


@inline
def _find_responses(solver: LinearSolver, twin: int) -> None:
    pattern, responses = solver.factors.pattern, solver.responses[twin]
    nodes, outputs = responses.shape[1], pattern.unknowns - pattern.interior
    for index in range(len(responses)):
        values = vectors(responses[index])
        fill_vectors(values, 0.0, pattern.unknowns)
        if index < len(solver.basis):
            for known in range(nodes - pattern.unknowns):
                values[pattern.unknowns + known] = solver.basis[index, known]
            _sweep_sources(solver, twin, values)
            copy_vectors(values + pattern.interior, vectors(solver.reaching[twin, index]), outputs)
            fill_vectors(values + pattern.interior, 0.0, outputs)
        else:
            values[pattern.interior + index - len(solver.basis)] = 1.0
    sweep_back(solver.factors, twin, vectors(responses), vectors(responses), len(responses), nodes)


@subroutine
def load_gates(solver: LinearSolver, devices: Devices) -> None:
    pattern, ends, edges = solver.factors.pattern, devices.ends, devices.edge_count
    diagonal, span = vectors(solver.scratch), solver.span
    for twin in range(len(solver.swept)):
        conductance = vectors(solver.conductance[twin])
        fill_vectors(diagonal, 0.0, solver.swept.shape[1] // span + (span > 1))
        apply_laws(devices, CONDUCT, twin, diagonal, conductance, diagonal, diagonal)
        for link in range(len(devices.links)):
            value = splat(devices.links[link])
            set_value(span, conductance, edges + link, value)
            for node in (ends[edges + link, 0], ends[edges + link, 1]):
                set_value(span, diagonal, node, value_at(span, diagonal, node) + value)
        factorise(solver.factors, diagonal, conductance, twin, twin)
        none_held, size = diagonal, pattern.unknowns - pattern.interior
        fill_vectors(none_held, 0.0, size)
        factorise_outputs(size, vectors(solver.factors.schur[twin]), False, none_held, vectors(solver.blocks[twin]))
        if solver.responses.size:
            _find_responses(solver, twin)


@inline
def _source_weights(solver: LinearSolver) -> Vectors:
    weights, varying = vectors(solver.scratch), len(solver.basis) - 1
    copy_vectors(vectors(solver.swept) + solver.factors.pattern.unknowns, weights, varying)
    weights[varying] = 1.0
    return weights


@subroutine
def load_sources(solver: LinearSolver, known: Floats, twins: int) -> None:
    pattern = solver.factors.pattern
    for twin in range(min(twins, len(solver.swept))):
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
    pattern, responses = solver.factors.pattern, vectors(solver.responses[twin])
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
    solver: LinearSolver, devices: Devices, twin: int, drive: OutputDrive, active: Mask, voltages: Vectors, whole: bool
) -> Mask:
    pattern, twin = solver.factors.pattern, min(twin, len(solver.swept) - 1)
    swept, size = vectors(solver.swept[twin]), len(drive.held)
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
            factorise_outputs(size, vectors(solver.factors.schur[twin]), False, held, block)
        solve_outputs(size, block, outputs)
    if whole:
        copy_vectors(swept + pattern.unknowns, voltages + pattern.unknowns, solver.swept.shape[1] - pattern.unknowns)
        if solver.responses.size:
            _superpose(solver, twin, voltages)
        else:
            sweep_back(solver.factors, twin, swept, voltages, 1, 0)
    # A singular pivot shows as NaN or inf. One that no output depends on is caught by whoever reads those nodes.
    finite = active
    for node in range(size):
        finite &= abs(outputs[node]) < 1e300
    return active & ~finite


@subroutine
def adjoint(solver: LinearSolver, devices: Devices, floating: OutputDrive, free: Vectors, values: Vectors) -> None:
    solve_outputs(len(floating.held), vectors(solver.blocks), values + solver.factors.pattern.interior)
    sweep_back(solver.factors, 0, values, values, 1, 0)
