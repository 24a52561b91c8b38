"""How the instruction reaches the outputs. An output's *error* is how far its loss wants it to move."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from circuits.checks import require_kind, require_number
from circuits.devices.base import FULL_SCALE
from circuits.exceptions import InputError
from circuits.expressions.formula import name_of
from circuits.expressions.over_outputs import as_formula


def _one_exposure(errors: Any, pushes: Any) -> float:
    return 1.0


@dataclass(frozen=True, repr=False)
class Clamp:
    """What is done to an output that has an error. One without an error floats; a differential one splits its shift.

    Its functions take arrays of shape (outputs,), and use NumPy's functions. They are called only here, and kept as
    formulas. The constructors below make the usual clamps.

    Attributes:
        push: From the errors and the free outputs, both in V, to each output's shift from its free value in V.
        window: From the errors and the pushes to the window's length, as one number of exposures.
        injects: The push is a current in A, fed to a floating output.
        centres: The two copies are pushed half as far, in opposite directions.
        normalised: The windows of each batch are rescaled to a mean of one exposure.
        exact: Nothing is measured. The gates descend the gradient that a weak injected push tends to.
        name: By default, that of the push's function.
    """

    push: Any
    window: Any = _one_exposure
    _: KW_ONLY
    injects: bool = False
    centres: bool = False
    normalised: bool = False
    exact: bool = False
    name: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        require_kind(
            "push", self.push, Callable, "a function of (errors, outputs). Clamp.standard() makes the usual one"
        )
        require_kind("window", self.window, Callable, "a function of (errors, pushes)")
        if self.exact and (self.centres or not self.injects):
            raise InputError("An exact clamp needs injects=True, and cannot be centred. Use Clamp.gradient().")
        object.__setattr__(self, "name", self.name or name_of(self.push))
        object.__setattr__(self, "push", as_formula(self.push, ("errors", "outputs")))
        object.__setattr__(self, "window", as_formula(self.window, ("errors", "pushes")))
        if self.window.differs_by_output:
            raise InputError(f"The window of the clamp {self.name} must be one number, such as a sum over the outputs.")

    def __repr__(self) -> str:
        return f"Clamp.{self.name}" if self.name.endswith(")") else f"Clamp({self.name})"

    def check_count(self, outputs: int) -> None:
        """Refuse a number of `outputs` that the clamp's formulas do not fit."""
        for formula in (self.push, self.window):
            formula.check_count(f"The clamp {self.name}", outputs)

    @classmethod
    def standard(cls, nudge: float = 128 / 129) -> "Clamp":
        """Hold each output at its free value plus `nudge` × error."""
        return cls(_in_proportion("nudge", nudge), name=f"standard({nudge})")

    @classmethod
    def centred(cls, nudge: float = 128 / 129) -> "Clamp":
        """Compare a state shifted by half of `nudge` × error toward the target with one shifted as far away."""
        return cls(_in_proportion("nudge", nudge), centres=True, name=f"centred({nudge})")

    @classmethod
    def overclamp(cls, nudge: float = 32 / 129, full_scale: float = FULL_SCALE, normalised: bool = False) -> "Clamp":
        """Shift by `nudge` of the way to ±`full_scale` volts, and shorten the window by |error| / |shift|.

        `normalised` then rescales the windows of each batch to a mean of one exposure, however small the errors.
        """
        require_number("nudge", nudge, 0, above=True)
        require_number("full_scale", full_scale, 0, above=True)

        def push(errors: Any, outputs: Any) -> Any:
            return nudge * (np.where(errors > 0, full_scale, -full_scale) - outputs)

        def window(errors: Any, pushes: Any) -> Any:
            shift = np.sum(abs(pushes))
            return np.where(shift > 0, np.sum(abs(errors)) / np.maximum(shift, 1e-30), 0)

        return cls(push, window, normalised=bool(normalised), name=f"overclamp({nudge}, {full_scale}, {normalised})")

    @classmethod
    def fixed_step(cls, step: float) -> "Clamp":
        """Shift each output that has an error by `step` volts toward its target."""
        require_number("step", step, 0, above=True)
        return cls(lambda errors, outputs: np.where(errors > 0, step, -step), name=f"fixed_step({step})")

    @classmethod
    def full_shift(cls, shift: float, usual_error: float) -> "Clamp":
        """Centred, and scaled so that the copies differ by `shift` volts at the output with the largest error.

        The window lasts one exposure for each `usual_error` volts of that error, so offsets act only briefly.
        """
        require_number("shift", shift, 0, above=True)
        require_number("usual_error", usual_error, 0, above=True)
        return cls(
            lambda errors, outputs: shift * errors / np.maximum(np.max(abs(errors)), 1e-12),
            lambda errors, pushes: np.max(abs(errors)) / usual_error,
            centres=True,
            name=f"full_shift({shift}, {usual_error})",
        )

    @classmethod
    def current(cls, conductance: float = 1e-4) -> "Clamp":
        """Inject `conductance` (S) × error amperes into each floating output: equilibrium propagation."""
        return cls(_in_proportion("conductance", conductance), injects=True, name=f"current({conductance})")

    @classmethod
    def gradient(cls, conductance: float = 1e-4) -> "Clamp":
        """A baseline with no measurement: descend the exact gradient, at the rate of `current(conductance)`, in S."""
        push = _in_proportion("conductance", conductance)
        return cls(push, injects=True, exact=True, name=f"gradient({conductance})")


def _in_proportion(name: str, factor: float) -> Callable[[Any, Any], Any]:
    require_number(name, factor, 0, above=True)
    return lambda errors, outputs: factor * errors
