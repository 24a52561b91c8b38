"""Steady states of a bundle. The nodes of a layer do not touch, so each layer in turn is solved exactly.

A sweep shrinks the largest error by a factor that is known beforehand, and diodes only shrink it further. So the size
of a sweep's step bounds the error that it leaves.
"""

from typing import NamedTuple

import numpy as np

from numba_kernels.compilation import inline, kernel, subroutine
from numba_kernels.dense import multiply_add, multiply_add_transposed, vector_count
from numba_kernels.lanes import Vector, Vectors, any_lane, maximum, vectors, where
from numba_kernels.layered import mesh as field
from numba_kernels.layered.entries import Entries, list_entries
from numba_kernels.layered.mesh import (
    Mesh,
    Reals,
    conduct,
    layer_of,
    per_vector,
    width,
    zero_like,
)
from numba_kernels.references import by_reference
from numba_kernels.vector_maths import exp, log
from numba_kernels.views import matrix_view

# In float32 and float64, the error that a state may keep, as a share of the bundle's largest unknown voltage.
_SINGLE, _DOUBLE = 2e-6, 1e-12
# Sweeps that gain less than this share each are left to Newton's method.
_LEAST_GAIN = 1e-3
_MAX_SWEEPS = 50_000
# So are states beyond this many volts, whose squares and sums could overflow float32 unseen.
_LARGEST_VOLTAGE = 1e12
# Rows of a drive, as in `OutputDrive`. Its shape is (3, bundle, padded outputs).
HELD, VOLTAGE, CURRENT = range(3)


@by_reference
class Sweeps(NamedTuple):
    gains: Reals
    """For each twin, the least share of the error that a sweep removes."""
    inflow: Reals
    """Scratch: a state."""


def _coupling_extent(mesh: Mesh, twin: int, layer: int) -> tuple[int, int, int]:
    """S from the next layer to this one. Couplings are the last blocks."""
    start = mesh.blocks[len(mesh.blocks) - len(mesh.sizes) + 1 + layer, field.STORED]
    return twin * mesh.couplings.shape[1] + start, mesh.sizes[layer + 1], width(mesh, layer)


_coupling = matrix_view(_coupling_extent)


@subroutine
def _add_neighbours(mesh: Mesh, twin: int, state: Reals, layer: int, inflow: Reals) -> None:
    if layer + 1 < len(mesh.sizes):
        after = layer_of(mesh, state, layer + 1, len(inflow))[:, : mesh.sizes[layer + 1]]
        multiply_add(after, _coupling(mesh, mesh.couplings, twin, layer), inflow)
    if layer > 1:
        multiply_add_transposed(
            layer_of(mesh, state, layer - 1, len(inflow)), _coupling(mesh, mesh.couplings, twin, layer - 1), inflow
        )


@inline
def _junction_drop(open_drop: Vector, total: Vector, saturation: Vector, thermal: Vector) -> Vector:
    """Across a Shockley diode that a source of `open_drop` volts feeds through `total` siemens."""
    # With y the logarithm of the diode's current over total·thermal, y + exp(y) = z. Newton's steps fall from above.
    open_drop += saturation / total
    z = maximum(log(saturation / (total * thermal)) + open_drop / thermal, -60.0)
    y = where(z < 1.0, z, log(maximum(z, 1.0)))
    for _ in range(5):
        current = exp(y)
        y -= (y + current - z) / (1.0 + current)
    return open_drop - thermal * exp(y)


@inline
def _with_diode(
    exponential: bool, diode: Vectors, apart: int, unloaded: Vector, total: Vector, share: Vector
) -> Vector:
    polarity, reference, knee = diode[field.POLARITY * apart], diode[field.REFERENCE * apart], diode[field.KNEE * apart]
    drop = polarity * (unloaded - reference)
    beyond, below = drop - knee, unloaded
    if exponential:
        saturation, thermal = diode[field.SATURATION * apart], diode[field.THERMAL * apart]
        beyond -= diode[field.KNEE_CURRENT * apart] / total
        below = where(saturation > 0.0, reference + polarity * _junction_drop(drop, total, saturation, thermal), below)
    return where(beyond > 0.0, reference + polarity * (knee + beyond * share), below)


@subroutine
def _sweep(
    mesh: Mesh, sweeps: Sweeps, twin: int, state: Reals, count: int, drive: Reals, driven: bool
) -> tuple[Vector, Vector]:
    """Returns the largest step beyond the first layer, which follows from the second, and the largest voltage."""
    step = size = zero_like(state)
    each, last = per_vector(state), len(mesh.sizes) - 1
    for layer in range(1, last + 1):
        inflow, volts = layer_of(mesh, sweeps.inflow, layer, count), vectors(layer_of(mesh, state, layer, count))
        fed, stride = vectors(layer_of(mesh, mesh.fed[twin], layer, count)), width(mesh, layer) // each
        for index in range(count * stride):
            vectors(inflow)[index] = fed[index]
        _add_neighbours(mesh, twin, state, layer, inflow)
        first, apart = mesh.starts[layer] // each, vector_count(mesh.totals[twin])
        for column in range(-(-mesh.sizes[layer] // each)):
            total, diode = vectors(mesh.totals[twin])[first + column], vectors(mesh.diodes[twin]) + (first + column)
            resistance, share = 1.0 / total, total / (total + diode[field.CONDUCTANCE * apart])
            leaking = mesh.leak * diode[field.REFERENCE * apart]
            for index in range(column, count * stride, stride):
                current, is_driven = vectors(inflow)[index] + leaking, driven and layer == last
                if is_driven:
                    current += vectors(drive[CURRENT])[index]
                new = _with_diode(mesh.exponential, diode, apart, current * resistance, total, share)
                if is_driven:
                    new = where(vectors(drive[HELD])[index] != 0.0, vectors(drive[VOLTAGE])[index], new)
                if layer > 1:
                    step = maximum(step, abs(new - volts[index]))
                size = maximum(size, where(abs(new) < np.inf, abs(new), np.inf))
                volts[index] = new
    return step, size


@inline
def largest(values: Vector, like: Reals) -> float:
    found = values[0]
    for lane in range(1, per_vector(like)):
        found = max(found, values[lane])
    return float(found)


@subroutine
def measure_gains(mesh: Mesh, sweeps: Sweeps, scratch: Reals, twins: int) -> None:
    """Sweep an error of one volt on every node, with the diodes off."""
    each = per_vector(scratch)
    for twin in range(twins):
        left = zero_like(scratch)
        for layer in range(2, len(mesh.sizes)):
            layer_of(mesh, scratch, layer, 1)[:] = 1
        for layer in range(1, len(mesh.sizes)):
            inflow, errors = layer_of(mesh, sweeps.inflow, layer, 1), vectors(layer_of(mesh, scratch, layer, 1))
            inflow[:] = 0
            _add_neighbours(mesh, twin, scratch, layer, inflow)
            for index in range(vector_count(inflow)):
                errors[index] = vectors(inflow)[index] / vectors(mesh.totals[twin])[mesh.starts[layer] // each + index]
                if layer > 1:
                    left = maximum(left, errors[index])
        sweeps.gains[twin] = 1 - largest(left, scratch)


@subroutine
def settle(mesh: Mesh, sweeps: Sweeps, twin: int, state: Reals, count: int, drive: Reals, driven: bool) -> bool:
    """Improve the guess in `state` until it is a solution, and return whether that worked."""
    twin = min(twin, len(mesh.totals) - 1)
    tolerance, rounding = (_SINGLE, 2.0**-22) if state.itemsize == 4 else (_DOUBLE, 2.0**-51)
    for _ in range(_MAX_SWEEPS if sweeps.gains[twin] >= _LEAST_GAIN else 0):
        step, size = _sweep(mesh, sweeps, twin, state, count, drive, driven)
        if any_lane(size > _LARGEST_VOLTAGE):
            return False
        if not any_lane(step > max(tolerance * sweeps.gains[twin], rounding) * largest(size, state)):
            return True
    return False


@subroutine
def settle_afresh(mesh: Mesh, sweeps: Sweeps, twin: int, state: Reals, count: int, drive: Reals, driven: bool) -> bool:
    for layer in range(2, len(mesh.sizes)):
        layer_of(mesh, state, layer, count)[:] = 0
    return settle(mesh, sweeps, twin, state, count, drive, driven)


@kernel
def sweep_states(mesh: Mesh, sweeps: Sweeps, known: Entries, twin: int, state: Reals, count: int, drive: Reals) -> bool:
    """Solve the first `count` samples of `state`, whose known voltages are given."""
    list_entries(layer_of(mesh, state, 0, count), mesh.sizes[0], known)
    conduct(mesh, known, count, len(mesh.totals))
    measure_gains(mesh, sweeps, state, len(mesh.totals))
    return settle_afresh(mesh, sweeps, twin, state, count, drive, True)
