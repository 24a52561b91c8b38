"""A solver that calls back into Python, so that a simulator or a real board runs under the same training loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.devices import Devices, Floats, OutputDrive
from numba_kernels.compilation import subroutine
from numba_kernels.lanes import Mask, Vectors, scalars
from numba_kernels.references import by_reference

# Columns of `ExternalSolver.drive`.
HELD, VOLTAGE, INJECTED = range(3)


@by_reference
class ExternalSolver(NamedTuple):
    """Serves a lone run, through arrays that have no lanes and follow the network's own order.

    `call(twin)` reads `gates`, `sources` and `drive`, fills `voltages`, and returns success.
    """

    call: Any
    order: NDArray[np.uint32]
    """For each of the kernel's nodes, its place in `voltages`."""
    first_output: int
    gates: Floats
    sources: Floats
    drive: Floats
    voltages: Floats


@subroutine
def load_gates(solver: ExternalSolver, devices: Devices) -> None:
    for edge in range(len(solver.gates)):
        solver.gates[edge] = scalars(devices.gates)[edge]


@subroutine
def load_sources(solver: ExternalSolver, known: Floats, twins: int) -> None:
    for source in range(len(solver.sources)):
        solver.sources[source] = known[source, 0]


@subroutine
def settle(
    solver: ExternalSolver,
    devices: Devices,
    twin: int,
    drive: OutputDrive,
    active: Mask,
    voltages: Vectors,
    whole: bool,
) -> Mask:
    if not active[0]:
        return active
    for node in range(len(solver.drive)):
        solver.drive[node, HELD] = drive.held[node, 0]
        solver.drive[node, VOLTAGE] = drive.voltage[node, 0]
        solver.drive[node, INJECTED] = drive.current[node, 0]
    succeeded = solver.call(twin)
    first = solver.first_output
    for node in range(len(solver.order)) if whole else range(first, first + len(solver.drive)):
        voltages[node] = solver.voltages[solver.order[node]]
    return active & (succeeded == 0)


@subroutine
def adjoint(solver: ExternalSolver, devices: Devices, floating: OutputDrive, free: Vectors, values: Vectors) -> None:
    """Hardware has no adjoint; callers refuse the exact gradient on an engine."""
