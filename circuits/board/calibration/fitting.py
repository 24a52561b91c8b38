"""Robust least squares over named parameters with normal priors."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays import Floats

Values = dict[str, Floats]
_REACH = 3.0
"""The longest step, in spreads of a prior."""
_TRUST = 3
"""A prior's spread is as credible as one seen on this many entries."""


class Prior(NamedTuple):
    centre: ArrayLike
    spread: float
    logarithmic: bool = False
    """The value is positive, and `spread` is that of its logarithm."""

    def at(self, distance: Floats) -> Floats:
        shift = self.spread * distance.reshape(np.shape(self.centre))
        return np.asarray(self.centre) * np.exp(shift) if self.logarithmic else np.asarray(self.centre) + shift


class Misfit(NamedTuple):
    """One independent part of the data, such as a run."""

    residuals: Floats
    """Shape (rows,), in units of the size at which they stop counting as noise. NaN marks a gap in the data."""
    slopes: Callable[[], Floats]
    """Their derivatives by the entries of all values, in the order of the priors. Shape (rows, entries)."""

    @staticmethod
    def joined(parts: Sequence["Misfit"]) -> "Misfit":
        return Misfit(
            np.hstack([each.residuals for each in parts]), lambda: np.vstack([each.slopes() for each in parts])
        )


class Fit(NamedTuple):
    priors: Mapping[str, Prior]
    point: Floats
    """Each entry's distance from the centre of its prior, in standard deviations."""
    curvatures: Floats
    """Of each part's cost at `point`, shape (parts, entries, entries)."""
    gradients: Floats
    """Shape (parts, entries)."""
    cost: float

    @property
    def values(self) -> Values:
        return values_at(self.priors, self.point)

    @property
    def curvature(self) -> Floats:
        return self.curvatures.sum(axis=0) + np.eye(len(self.point))

    @property
    def doubt(self) -> Values:
        """The share of each prior's spread that the data leave: near 1 where they say nothing."""
        return split(self.priors, np.sqrt(np.diag(np.linalg.inv(self.curvature))))

    def learn_spreads(self, names: Collection[str]) -> tuple[dict[str, Prior], Floats]:
        """The priors, with those of `names` as wide as their entries suggest, and the point that keeps the values.

        This is MacKay's update, in which an entry counts as far as the data determine it.
        """
        priors, distances, doubt = dict(self.priors), split(self.priors, self.point), self.doubt
        for name in priors.keys() & names:
            known = np.sum(1 - doubt[name] ** 2)
            factor = math.sqrt((distances[name] @ distances[name] + _TRUST) / (known + _TRUST))
            priors[name] = priors[name]._replace(spread=priors[name].spread * factor)
            distances[name] = distances[name] / factor
        return priors, np.concatenate([*distances.values()])

    def draw(self, count: int) -> list[Values]:
        """Values that the data allow as well. The doubt that the noise leaves is widened by how far the fit would move
        without each part, since a model's misfit is not independent noise."""
        random, whole = np.random.default_rng(0), self.curvature
        left_out = [
            np.linalg.solve(whole - own, pull) for own, pull in zip(self.curvatures, self.gradients, strict=True)
        ]
        noise = np.linalg.solve(np.linalg.cholesky(whole).T, random.standard_normal((len(self.point), count))).T
        shifts = noise + random.standard_normal((count, len(left_out))) @ (left_out - np.mean(left_out, axis=0))
        return [values_at(self.priors, self.point + shift) for shift in shifts]


def split(priors: Mapping[str, Prior], entries: Floats) -> Values:
    stops = np.cumsum([np.size(prior.centre) for prior in priors.values()])
    return dict(zip(priors, np.split(entries, stops[:-1]), strict=True))


def values_at(priors: Mapping[str, Prior], point: Floats) -> Values:
    return {name: priors[name].at(distance) for name, distance in split(priors, point).items()}


def _cost(parts: Sequence[Misfit], point: Floats) -> float:
    """Soft L1 on the data, and plain squares on the priors."""
    return sum(float(np.nansum(np.hypot(1, part.residuals) - 1)) for part in parts) + float(point @ point) / 2


def _linearise(priors: Mapping[str, Prior], point: Floats, parts: Sequence[Misfit]) -> Fit:
    """The `parts` at `point`, reweighted so that their squares stand in for the robust cost."""
    values, curvatures, gradients = values_at(priors, point), [], []
    scale = np.concatenate([np.ravel(each.spread * values[name] ** each.logarithmic) for name, each in priors.items()])
    for part in parts:
        known = np.isfinite(part.residuals)
        weight = np.hypot(1, part.residuals[known]) ** -0.5
        slopes = part.slopes()[known] * weight[:, None]
        curvatures.append(slopes.T @ slopes * np.outer(scale, scale))
        gradients.append((weight * part.residuals[known]) @ slopes * scale)
    return Fit(priors, point, np.array(curvatures), np.array(gradients), _cost(parts, point))


def fit(
    misfit: Callable[[Values], Sequence[Misfit]],
    priors: Mapping[str, Prior],
    start: Floats | None = None,
    trials: int = 20,
    damping: float = 0.0,
) -> Fit:
    """Levenberg and Marquardt's method, from the point `start`, with at most `trials` further calls of `misfit`.

    SciPy's would decompose the whole Jacobian in every step, which takes longer than all the rest.
    """
    point = np.zeros(sum(np.size(prior.centre) for prior in priors.values())) if start is None else start
    parts = misfit(values_at(priors, point))
    best, reach = _linearise(priors, point, parts), _REACH
    for _ in range(trials):
        damped = best.curvature + damping * np.eye(len(point))
        step = np.linalg.solve(damped, best.gradients.sum(axis=0) + best.point)
        point = best.point - step / max(1, np.abs(step).max() / reach)
        parts = misfit(values_at(priors, point))
        gain = best.cost - _cost(parts, point)
        if gain > 0:
            best, damping = _linearise(priors, point, parts), damping / 3
            reach = min(2 * reach, _REACH)
        else:
            # Damping hardly shortens a step in what the data determine well, such as the learning rate.
            damping, reach = max(10 * damping, 10.0), np.abs(point - best.point).max() / 3
        if abs(gain) < 2e-3 * best.cost:
            break
    return best
