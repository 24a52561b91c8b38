"""The four operations of a solver. The implementation is chosen at compile time, by the solver's type."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from numba_kernels.circuit import external, linear, newton
from numba_kernels.compilation import subroutine

Solver = linear.LinearSolver | newton.NewtonSolver | external.ExternalSolver

_MODULES = {linear.LinearSolver: linear, newton.NewtonSolver: newton, external.ExternalSolver: external}


def _operation(name: str) -> Callable[..., Any]:
    def choose(solver: Any, *arguments: Any) -> Any:
        return getattr(_MODULES[solver.instance_class], name)

    @wraps(getattr(linear, name))
    def operation(*arguments: Any) -> Any:
        raise NotImplementedError("Only kernels call a solver.")

    return subroutine(operation, choose)


load_gates = _operation("load_gates")
"""(solver, devices): prepare for gates or devices that have changed."""

load_sources = _operation("load_sources")
"""(solver, known, twins): apply a sample's known voltages to the first `twins` copies."""

settle = _operation("settle")
"""(solver, devices, twin, drive, active, voltages, whole) -> the active lanes that failed.

`voltages` holds a first guess and receives the solution; without `whole`, only its output nodes are needed. A lane
that is not active must come with its solution already in place."""

adjoint = _operation("adjoint")
"""(solver, devices, floating, free, values): solve the transposed Jacobian of the free state for the currents that
`values` holds at the output nodes."""
