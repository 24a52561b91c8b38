"""Nonlinear networks: Newton's method, with each lane damped by itself and frozen once it has converged."""

from typing import NamedTuple

import numpy as np

from numba_kernels.circuit.devices import (
    Devices,
    Drive,
    Floats,
    apply_laws,
    copy_vectors,
    fill_vectors,
)
from numba_kernels.circuit.factorisation import factorise
from numba_kernels.circuit.laws import LINEARISE
from numba_kernels.circuit.pattern import Pattern
from numba_kernels.circuit.substitution import factorise_outputs, solve_outputs, sweep_back, sweep_forward
from numba_kernels.compilation import inline, subroutine
from numba_kernels.lanes import Mask, Vectors, any_lane, maximum, minimum, splat, vectors, where

TOLERANCE = 1e-8
"""V. The last step is still applied, so a regular solution is good to rounding."""
MAX_ITERATIONS = 1000
# After this many iterations a lane is probably in a long cycle, so it starts over with shorter steps.
_ATTEMPT = 100
# A node's step limit, V. Convergence is judged on the step before it is limited.
_LONGEST_STEP, _SHORTEST_LIMIT = 1.0, 1e-6


class NewtonSolver(NamedTuple):
    """Arrays end in LANES."""

    pattern: Pattern
    known: Floats
    slopes: Floats
    """The derivative of each edge's or link's current at each of its ends."""
    lower: Floats
    upper: Floats
    block: Floats
    diagonal: Floats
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


@inline
def _linearise(solver: NewtonSolver, devices: Devices, twin: int, voltages: Vectors) -> None:
    ends, edges = devices.ends, len(devices.gates)
    inflow, diagonal, slopes = vectors(solver.step), vectors(solver.diagonal), vectors(solver.slopes)
    fill_vectors(inflow, 0.0, len(solver.step))
    fill_vectors(diagonal, 0.0, len(solver.step))
    apply_laws(devices, LINEARISE, twin, voltages, slopes, diagonal, inflow)
    for edge in range(edges, len(ends)):
        first, second, conductance = ends[edge, 0], ends[edge, 1], splat(devices.links[edge - edges])
        current = conductance * (voltages[first] - voltages[second])
        inflow[first] -= current
        inflow[second] += current
        diagonal[first] += conductance
        diagonal[second] += conductance
        slopes[2 * edge] = slopes[2 * edge + 1] = conductance


@inline
def _find_step(solver: NewtonSolver, drive: Drive) -> None:
    pattern, lower, upper = solver.pattern, vectors(solver.lower), vectors(solver.upper)
    step, diagonal, held = vectors(solver.step), vectors(solver.diagonal), vectors(drive.held)
    outputs = step + pattern.interior
    for node in range(len(drive.held)):
        outputs[node] += vectors(drive.current)[node]
    factorise(pattern, diagonal, vectors(solver.slopes), 2, lower, upper)
    sweep_forward(pattern, lower, step)
    for node in range(len(drive.held)):
        outputs[node] = where(held[node] != 0.0, 0.0, outputs[node])
    factorise_outputs(pattern, lower, upper, held, vectors(solver.block))
    solve_outputs(len(drive.held), vectors(solver.block), outputs)
    sweep_back(pattern, upper, step, 1, 0)


@subroutine
def settle(
    solver: NewtonSolver, devices: Devices, twin: int, drive: Drive, active: Mask, voltages: Vectors, whole: bool
) -> Mask:
    pattern, step, limit = solver.pattern, vectors(solver.step), vectors(solver.limit)
    copy_vectors(vectors(solver.known), voltages + pattern.unknowns, len(solver.known))
    outputs = voltages + pattern.interior
    for node in range(len(drive.held)):
        outputs[node] = where(active & (vectors(drive.held)[node] != 0.0), vectors(drive.voltage)[node], outputs[node])

    longest = _LONGEST_STEP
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
        _find_step(solver, drive)
        moving = splat(0.0)
        for node in range(pattern.unknowns):
            # Cut-off and saturated devices leave a node almost no slope, so it leaps and can cycle. A node that
            # turns back has its limit halved, and the limit grows again only while the node presses against it.
            turned, reach = (step[node] * limit[node] < 0.0) & (iteration >= 2), abs(limit[node])
            reach *= where(turned, 0.5, where(abs(step[node]) > 0.3 * reach, 1.3, 1.0))
            reach = maximum(minimum(reach, longest), _SHORTEST_LIMIT)
            limit[node] = where(step[node] < 0.0, -reach, reach)
            voltages[node] += where(active, maximum(minimum(step[node], reach), -reach), 0.0)
            # An infinite slope makes the step vanish without a solution.
            moving = where((abs(step[node]) < TOLERANCE) & (vectors(solver.diagonal)[node] < np.inf), moving, 1.0)
        active &= moving != 0.0
    return active


@subroutine
def adjoint(solver: NewtonSolver, devices: Devices, floating: Drive, free: Vectors, values: Vectors) -> None:
    pattern, lower, upper = solver.pattern, vectors(solver.lower), vectors(solver.upper)
    _linearise(solver, devices, 0, free)
    factorise(pattern, vectors(solver.diagonal), vectors(solver.slopes), 2, lower, upper)
    # Swapping the two factors transposes the Jacobian.
    factorise_outputs(pattern, upper, lower, vectors(floating.held), vectors(solver.block))
    solve_outputs(len(floating.held), vectors(solver.block), values + pattern.interior)
    sweep_back(pattern, lower, values, 1, 0)
