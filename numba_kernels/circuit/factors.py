"""A factorised nodal matrix as the solvers see it.

Its routines are called by address. Each layout is then compiled once, when it is first used, and not into each kernel.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numba_kernels.circuit.factorisation import build_factorise, pack_factorisation
from numba_kernels.circuit.pattern import FIRST_VALUE, Indices, Pattern, Topology
from numba_kernels.circuit.substitution import build_sweep_back, build_sweep_forward, pack_back, pack_forward
from numba_kernels.circuit.team import TASK, Team, do_alone, form_team, share
from numba_kernels.compilation import function_pointer, source_key, subroutine
from numba_kernels.lanes import LANES, Vectors, aligned_zeros, vectors
from numba_kernels.references import by_reference

_FACTORISE, _FORWARD, _BACK = range(3)
_BUILDERS = build_factorise, build_sweep_forward, build_sweep_back


@by_reference
class Factors(NamedTuple):
    pattern: Pattern
    routines: tuple[int, ...]
    team: Team
    values: NDArray[np.float64]
    """Shape (triangles, values): one for each twin of a symmetric matrix, or the lower and the upper."""
    schur: NDArray[np.float64]
    """The matrix that the output nodes see, shape (triangles, outputs², LANES)."""


@cache
def _compile(in_rows: bool) -> list[Any]:
    return [function_pointer(build(in_rows), TASK, f"{source_key(build)} {in_rows}") for build in _BUILDERS]


def allocate_factors(topology: Topology, triangles: int, in_rows: bool, threads: int) -> Factors:
    """`in_rows` suits a matrix that is the same in all lanes. Both layouts give the same bits."""
    pattern = topology.in_rows if in_rows else topology.in_lanes
    size = int(pattern.panels[-1, FIRST_VALUE]) * (1 if in_rows else LANES)
    return Factors(
        pattern,
        tuple(routine.address for routine in _compile(in_rows)),
        form_team(pattern, threads),
        aligned_zeros((triangles, size)),
        aligned_zeros((triangles, (pattern.unknowns - pattern.interior) ** 2, LANES)),
    )


@subroutine
def factorise(factors: Factors, diagonal: Vectors, slopes: Vectors, lower: int, upper: int) -> None:
    """Fill in two triangles, or one twice named. `slopes` holds a conductance for each edge and triangle.

    In rows, it and `diagonal` are single values."""
    team, routine, sides = factors.team, factors.routines[_FACTORISE], 1 if lower == upper else 2
    values = vectors(factors.values[lower]), vectors(factors.values[upper]), vectors(factors.schur[lower])
    job = pack_factorisation((factors.pattern, diagonal, slopes, sides, *values))
    if team.lead:
        share(team, routine, job, len(team.tasks))
    else:
        do_alone(team, routine, job, 0, len(factors.pattern.panels) - 1)


@subroutine
def sweep_forward(factors: Factors, lower: int, panels: Indices, values: Vectors) -> None:
    """Eliminate the interior from node currents, leaving what reaches each output node. No current is in any but
    `panels`, which include their ancestors."""
    job = pack_forward((factors.pattern, panels, vectors(factors.values[lower]), values))
    do_alone(factors.team, factors.routines[_FORWARD], job, 0, len(panels))


@subroutine
def sweep_back(factors: Factors, upper: int, swept: Vectors, values: Vectors, count: int, apart: int) -> None:
    """Finish `count` solutions, so many vectors `apart`, from what the forward sweep left in `swept`. The output
    nodes of `values` already hold their voltages."""
    team, routine = factors.team, factors.routines[_BACK]
    job = pack_back((factors.pattern, vectors(factors.values[upper]), swept, values, count, apart))
    if not team.lead:
        do_alone(team, routine, job, 0, factors.pattern.interior_panels)
    for task in range(len(team.tasks) - 1, team.subtrees - 1, -1):
        do_alone(team, routine, job, team.tasks[task, 0], team.tasks[task, 1])
    share(team, routine, job, team.subtrees)
