"""Nonlinear networks: Newton's method, with each lane damped by itself and frozen once it has converged."""

from typing import NamedTuple

import numpy as np

from numba_kernels.circuit.devices import (
    Devices,
    Floats,
    OutputDrive,
    apply_laws,
    beyond_limits,
    copy_vectors,
    fill_vectors,
)
from numba_kernels.circuit.edges import in_any_edge, set_value, value_at
from numba_kernels.circuit.factors import Factors, factorise, sweep_back, sweep_forward
from numba_kernels.circuit.laws import LINEARISE
from numba_kernels.circuit.output_block import factorise_outputs, solve_outputs
from numba_kernels.circuit.pattern import Indices
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Mask, Vectors, any_lane, maximum, minimum, splat, vectors, where
from numba_kernels.references import by_reference

TOLERANCE = 1e-8
"""V. The last step is still applied, so a regular solution is good to rounding."""
MAX_ITERATIONS = 1000
# After this many iterations a lane is probably in a long cycle, so it starts over with shorter steps.
_ATTEMPT = 100
# A node's step limit, V. Convergence is judged on the step before it is limited.
_LONGEST_STEP, _SHORTEST_LIMIT = 1.0, 1e-6
# Factors are kept while no entry of the Jacobian has drifted by more than this share of itself. A step then leaves at
# most about that share of the error. A first step may be rough, since it is only a better guess.
_FIRST_DRIFT, _LATER_DRIFT = 0.7, 0.01
# V. What a last step with an old Jacobian may leave, judged by how fast the steps shrink.
_REMAINDER = 1e-15
_LOWER, _UPPER = range(2)


@by_reference
class NewtonSolver(NamedTuple):
    """Arrays end in LANES."""

    factors: Factors
    panels: Indices
    """All interior panels."""
    first_slope: int
    """The vector of `jacobian` at which the diagonal has ended."""
    has_corners: bool
    """Whether a law's slope jumps. A tiny step across such a corner can be followed by a long one."""
    known: Floats
    jacobian: Floats
    """Each node's diagonal entry, then the derivative of each edge's or link's current at each of its ends.
    They stand as many to a vector as the devices' span."""
    factorised: Floats
    """The same, as `factors` has it."""
    block: Floats
    step: Floats
    """The current into each node, and then the step that cancels it."""
    limit: Floats
    """Each node's step limit, with the sign of its last step."""


@subroutine
def load_gates(solver: NewtonSolver, devices: Devices) -> None:
    """Nothing can be prepared, since the Jacobian depends on the voltages."""


@subroutine
def load_sources(solver: NewtonSolver, known: Floats, twins: int) -> None:
    copy_vectors(vectors(known), vectors(solver.known), len(known))


@subroutine
def _linearise(solver: NewtonSolver, devices: Devices, twin: int, voltages: Vectors) -> None:
    ends, span, inflow, diagonal = devices.ends, devices.span, vectors(solver.step), vectors(solver.jacobian)
    slopes = diagonal + solver.first_slope
    fill_vectors(inflow, 0.0, len(solver.step))
    fill_vectors(diagonal, 0.0, solver.first_slope)
    apply_laws(devices, LINEARISE, twin, voltages, slopes, diagonal, inflow)
    for link in range(len(devices.links)):
        edge, conductance = np.uint64(devices.edge_count + link), splat(devices.links[link])
        first, second = ends[edge, 0], ends[edge, 1]
        current = conductance * (voltages[first] - voltages[second])
        inflow[first] -= current
        set_value(span, diagonal, first, value_at(span, diagonal, first) + conductance)
        # Most links are leaks to ground, whose sums nobody reads, and would wait for each other there.
        if second < solver.factors.pattern.unknowns:
            inflow[second] += current
            set_value(span, diagonal, second, value_at(span, diagonal, second) + conductance)
            set_value(span, slopes, 2 * int(edge), conductance)
            set_value(span, slopes, 2 * int(edge) + 1, conductance)


@inline
def _find_outdated(solver: NewtonSolver, span: int, active: Mask, outdated: Mask, share: float) -> Mask:
    """Adds the active lanes in which an entry has drifted by more than that share of itself."""
    jacobian, factorised, count = vectors(solver.jacobian), vectors(solver.factorised), len(solver.jacobian)
    for start in range(0, count, 64):
        if not any_lane(active & ~outdated):
            break
        for index in range(start, min(start + 64, count)):
            outdated |= abs(jacobian[index] - factorised[index]) > share * abs(factorised[index])
        outdated = in_any_edge(span, outdated)
    return outdated & active


@subroutine
def _refactorise(solver: NewtonSolver, lanes: Mask) -> None:
    """The other lanes get the factors that they had, so that no run depends on its neighbours."""
    jacobian, factorised = vectors(solver.jacobian), vectors(solver.factorised)
    for index in range(len(solver.jacobian)):
        factorised[index] = where(lanes, jacobian[index], factorised[index])
    factorise(solver.factors, factorised, factorised + solver.first_slope, _LOWER, _UPPER)


@inline
def _find_step(solver: NewtonSolver, drive: OutputDrive, changed: bool) -> None:
    factors, step, held = solver.factors, vectors(solver.step), vectors(drive.held)
    outputs = step + factors.pattern.interior
    sweep_forward(factors, _LOWER, solver.panels, step)
    for node in range(len(drive.held)):
        outputs[node] = where(held[node] != 0.0, 0.0, outputs[node] + vectors(drive.current)[node])
    if changed:
        factorise_outputs(len(drive.held), vectors(factors.schur), False, held, vectors(solver.block))
    solve_outputs(len(drive.held), vectors(solver.block), outputs)
    sweep_back(factors, _UPPER, step, step, 1, 0)


@subroutine
def settle(
    solver: NewtonSolver, devices: Devices, twin: int, drive: OutputDrive, active: Mask, voltages: Vectors, whole: bool
) -> Mask:
    pattern, step, limit = solver.factors.pattern, vectors(solver.step), vectors(solver.limit)
    copy_vectors(vectors(solver.known), voltages + pattern.unknowns, len(solver.known))
    # A lane with no guess starts afresh, so that its result owes nothing to earlier solves.
    outputs, outdated = voltages + pattern.interior, active
    for node in range(pattern.unknowns):
        outdated &= voltages[node] == 0.0
        if not any_lane(outdated):
            break
    for node in range(len(drive.held)):
        outputs[node] = where(active & (vectors(drive.held)[node] != 0.0), vectors(drive.voltage)[node], outputs[node])

    longest, before, wanted = _LONGEST_STEP, splat(0.0), active
    for iteration in range(MAX_ITERATIONS):
        if not any_lane(active):
            break
        if iteration % _ATTEMPT == 0:
            longest = _LONGEST_STEP * 0.5 ** (iteration // _ATTEMPT)
            for node in range(pattern.unknowns):
                limit[node] = longest
                # A long step can make a steep law overflow, or leave its range.
                voltages[node] = where(active & ~(abs(voltages[node]) < np.inf), 0.0, voltages[node])
        _linearise(solver, devices, twin, voltages)
        outdated = _find_outdated(solver, devices.span, active, outdated, _LATER_DRIFT if iteration else _FIRST_DRIFT)
        if any_lane(outdated):
            _refactorise(solver, outdated)
        _find_step(solver, drive, iteration == 0 or any_lane(outdated))
        largest = splat(0.0)
        for node in range(pattern.unknowns):
            # Cut-off and saturated devices leave a node almost no slope, so it leaps and can cycle. A node that
            # turns back has its limit halved, and the limit grows again only while the node presses against it.
            turned, reach = (step[node] * limit[node] < 0.0) & (iteration >= 2), abs(limit[node])
            reach *= where(turned, 0.5, where(abs(step[node]) > 0.3 * reach, 1.3, 1.0))
            reach = maximum(minimum(reach, longest), _SHORTEST_LIMIT)
            limit[node] = where(step[node] < 0.0, -reach, reach)
            voltages[node] += where(active, maximum(minimum(step[node], reach), -reach), 0.0)
            # An infinite slope makes the step vanish without a solution.
            sound = (abs(step[node]) < np.inf) & (value_at(devices.span, vectors(solver.jacobian), node) < np.inf)
            largest = maximum(largest, where(sound, abs(step[node]), np.inf))
        is_small = largest < TOLERANCE
        is_final = is_small & (outdated | (largest * largest <= _REMAINDER * before))
        active &= ~(is_final & (before < TOLERANCE) & (iteration > 0) if solver.has_corners else is_final)
        # Rounding may keep the steps from shrinking further, and only fresh factors can then tell.
        outdated = (largest == np.inf) | (is_small & (largest >= 0.5 * before))
        before = largest
    return active | beyond_limits(devices, wanted & ~active, voltages)


@subroutine
def adjoint(solver: NewtonSolver, devices: Devices, floating: OutputDrive, free: Vectors, values: Vectors) -> None:
    factors, pattern = solver.factors, solver.factors.pattern
    _linearise(solver, devices, 0, free)
    _refactorise(solver, splat(0.0) == 0.0)
    # Swapping the two factors transposes the Jacobian.
    factorise_outputs(len(floating.held), vectors(factors.schur), True, vectors(floating.held), vectors(solver.block))
    solve_outputs(len(floating.held), vectors(solver.block), values + pattern.interior)
    sweep_back(factors, _LOWER, values, values, 1, 0)
