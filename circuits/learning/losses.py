"""Losses: what counts as a right answer. Ours are written as a user's are."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from circuits.arrays import Floats
from circuits.checks import require_kind
from circuits.exceptions import InputError
from circuits.expressions.formula import name_of
from circuits.expressions.over_outputs import Values, as_formula

_ARGUMENTS = ("outputs", "targets")


@dataclass(frozen=True, repr=False)
class Loss:
    """Functions of one sample's outputs and targets, both in V with shape (outputs,), in NumPy's functions.

    They are called only here, and kept as formulas. A result with a value for each output is summed.

    Attributes:
        cost: V². Each output's *error*, how far it is asked to move, is minus the cost's derivative by that output.
            So ½·(target − output)² asks it to move to its target. An output whose error is zero floats.
        score: What `Training.errors` averages over the samples. By default, the cost.
        name: By default, that of the cost's function.
        label: What the score measures, for the axis of a plot.
        check: Given a task's targets, shape (samples, outputs), it raises an error if they do not suit. Not saved.
    """

    cost: Any
    score: Any = None
    name: str = field(default="", compare=False)
    label: str = field(default="Loss", compare=False)
    check: Callable[[Floats], object] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        require_kind("cost", self.cost, Callable, "a function of (outputs, targets)")
        object.__setattr__(self, "name", self.name or name_of(self.cost))
        object.__setattr__(self, "cost", as_formula(self.cost, _ARGUMENTS, summed=True))
        object.__setattr__(self, "score", as_formula(self.score or self.cost, _ARGUMENTS, summed=True))
        if self.cost.is_flat:
            raise InputError(f"The loss {self.name} has no slope in the outputs, so it teaches nothing.")

    def __repr__(self) -> str:
        return f"Loss({self.name})"

    def __str__(self) -> str:
        return self.name

    def errors(self, outputs: Values, targets: Values) -> Values:
        """How far `outputs` are asked to move toward `targets`. All are in V, with a value for each output."""
        return -self.cost.gradient(outputs, targets)

    def check_targets(self, targets: Floats) -> None:
        """Refuse `targets` (V, shape (samples, outputs)) that this loss cannot take."""
        for formula in (self.cost, self.score):
            formula.check_count(f"The loss {self.name}", targets.shape[1])
        if self.check:
            self.check(targets)


def squared(outputs: Any, targets: Any) -> Any:
    return 0.5 * (targets - outputs) ** 2


def mean_squared_miss(outputs: Any, targets: Any) -> Any:
    return np.mean((targets - outputs) ** 2)


def hinge(outputs: Any, targets: Any) -> Any:
    return np.where((targets - outputs) * targets > 0, squared(outputs, targets), 0)


def wrong_signs(outputs: Any, targets: Any) -> Any:
    return np.mean(np.where(targets * outputs > 0, 0, 1))


def _check_sides(targets: Floats) -> None:
    if not targets.all():
        raise InputError("A hinge target is 0 V, which names no side. Use a positive or a negative margin.")


def _lead(outputs: Any, targets: Any) -> Any:
    """Of the highest true output over the highest other."""
    return np.max(np.where(targets > 0, outputs, -np.inf)) - np.max(np.where(targets > 0, -np.inf, outputs))


def multiclass(outputs: Any, targets: Any) -> Any:
    return 0.25 * np.maximum(np.max(targets) - _lead(outputs, targets), 0) ** 2


def wrong_class(outputs: Any, targets: Any) -> Any:
    return np.where(_lead(outputs, targets) > 0, 0, 1)


def one_against_rest(outputs: Any, targets: Any) -> Any:
    return 0.5 * np.maximum(np.where(targets > 0, targets - outputs, outputs), 0) ** 2


def _check_margins(targets: Floats) -> None:
    marked = targets > 0
    one_margin = (targets == marked * targets.max(axis=1, initial=0, keepdims=True)).all()
    if not (one_margin and marked.any(axis=1).all() and not marked.all(axis=1).any()):
        raise InputError("Each row of multiclass targets needs one positive margin at its class and 0 elsewhere.")


LOSSES = {
    loss.name: loss
    for loss in (
        Loss(squared, mean_squared_miss, label="Mean squared error (V²)"),
        Loss(hinge, wrong_signs, label="Share of wrong answers", check=_check_sides),
        Loss(multiclass, wrong_class, label="Share of wrong answers", check=_check_margins),
        Loss(one_against_rest, wrong_class, label="Share of wrong answers", check=_check_margins),
    )
}
