"""A solver that calls back into Python, so that a simulator or a real board runs under the same training loop."""

from typing import Any, NamedTuple

from numba_kernels.circuit.devices import Devices, Drive, Floats, copy_vectors
from numba_kernels.compilation import subroutine
from numba_kernels.lanes import Mask, Vectors, vectors


class ExternalSolver(NamedTuple):
    """Serves the first lane only. `call(twin)` reads `known` and `drive`, fills `voltages`, and returns success."""

    call: Any
    known: Floats
    drive: Drive
    voltages: Floats


@subroutine
def load_gates(solver: ExternalSolver, devices: Devices) -> None:
    """The callback reads the gates where they are."""


@subroutine
def load_sources(solver: ExternalSolver, known: Floats, twins: int) -> None:
    copy_vectors(vectors(known), vectors(solver.known), len(known))


@subroutine
def settle(
    solver: ExternalSolver, devices: Devices, twin: int, drive: Drive, active: Mask, voltages: Vectors, whole: bool
) -> Mask:
    if not active[0]:
        return active
    for part in range(len(drive)):
        copy_vectors(vectors(drive[part]), vectors(solver.drive[part]), len(drive.held))
    succeeded = solver.call(twin)
    copy_vectors(vectors(solver.voltages), voltages, len(solver.voltages))
    return active & (succeeded == 0)


@subroutine
def adjoint(solver: ExternalSolver, devices: Devices, floating: Drive, free: Vectors, values: Vectors) -> None:
    """Hardware has no adjoint; callers refuse the exact gradient on an engine."""
