"""Robust least squares over named parameters with normal priors."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from circuits.arrays import Floats

Values = dict[str, Floats]

# The step of finite differences, in prior standard deviations.
_STEP = 1e-4


class Prior(NamedTuple):
    centre: ArrayLike
    spread: float
    logarithmic: bool = False
    """The value is positive, and `spread` is that of its logarithm."""
    by_column: bool = False
    """Entry k affects only column k of the misfit, so that one evaluation differentiates them all."""

    def at(self, distance: Floats) -> Floats:
        shift = self.spread * distance.reshape(np.shape(self.centre))
        return np.asarray(self.centre) * np.exp(shift) if self.logarithmic else np.asarray(self.centre) + shift


class Fit(NamedTuple):
    values: Values
    doubt: Values
    """The share of each prior's spread that the data leave: near 1 where they say nothing."""


def fit(misfit: Callable[[Values], Floats], priors: Mapping[str, Prior]) -> Fit:
    """`misfit` returns rows × columns of residuals, in units of the size at which they stop counting as noise."""
    stops = np.cumsum([np.size(prior.centre) for prior in priors.values()])
    places = {
        name: np.arange(stop - np.size(priors[name].centre), stop) for name, stop in zip(priors, stops, strict=True)
    }
    identity = np.eye(stops[-1])

    def values(point: Floats) -> Values:
        return {name: prior.at(point[places[name]]) for name, prior in priors.items()}

    def residuals(point: Floats) -> Floats:
        return np.concatenate([misfit(values(point)).ravel(), point])

    def jacobian(point: Floats) -> Floats:
        base, columns = misfit(values(point)), []

        def slope(direction: Floats) -> Floats:
            return (misfit(values(point + _STEP * direction)) - base)[..., None] / _STEP

        for name, prior in priors.items():
            directions = identity[places[name]]
            if prior.by_column:
                columns.append(slope(directions.sum(axis=0)) * np.eye(len(directions)))
            else:
                columns += map(slope, directions)
        return np.vstack([np.concatenate(columns, axis=-1).reshape(base.size, -1), identity])

    def loss(squares: Floats) -> Floats:
        # Soft L1 on the data and plain squares on the priors. With no second derivative SciPy reweights, which is
        # steadier than its Newton step when many residuals are large.
        root = np.sqrt(1 + squares)
        terms = np.array([2 * (root - 1), 1 / root, np.zeros_like(root)])
        terms[0, -len(identity) :], terms[1, -len(identity) :] = squares[-len(identity) :], 1
        return terms

    result = least_squares(residuals, np.zeros(len(identity)), jacobian, loss=loss, ftol=1e-3, max_nfev=60)
    doubt = np.sqrt(np.diag(np.linalg.inv(result.jac.T @ result.jac)))
    return Fit(values(result.x), {name: doubt[place] for name, place in places.items()})
