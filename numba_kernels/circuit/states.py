"""Steady states at fixed gates, with samples in the lanes."""

from numba_kernels.circuit.devices import Devices, Floats, OutputDrive, copy_vectors, edge_currents, fill_vectors
from numba_kernels.circuit.solver import Solver, load_gates, load_sources, settle
from numba_kernels.compilation import kernel
from numba_kernels.lanes import splat, vectors, where


@kernel
def find_states(
    solver: Solver,
    devices: Devices,
    twin: int,
    drive: OutputDrive,
    gates: Floats,
    known: Floats,
    voltages: Floats,
    failed: Floats,
) -> None:
    """Solve each row of `known`, (rows, known nodes, LANES), into `voltages`; `failed`, (rows, LANES), marks misses.

    `gates` has each row's own gates, or no rows if all share those of `devices`.
    """
    for row in range(len(known)):
        if len(gates):
            copy_vectors(vectors(gates[row]), vectors(devices.gates), len(devices.gates))
        if len(gates) or row == 0:
            load_gates(solver, devices)
        load_sources(solver, known[row], 2)
        fill_vectors(vectors(voltages[row]), 0.0, voltages.shape[1])
        missed = settle(solver, devices, twin, drive, splat(0.0) == 0.0, vectors(voltages[row]), True)
        vectors(failed)[row] = where(missed, 1.0, 0.0)


@kernel
def find_currents(devices: Devices, twin: int, voltages: Floats, currents: Floats, scratch: Floats) -> None:
    for row in range(len(voltages)):
        edge_currents(devices, twin, vectors(voltages[row]), vectors(currents[row]), vectors(scratch))
