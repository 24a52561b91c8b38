"""A device from a user's function."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.arrays import Floats
from circuits.checks import require_kind
from circuits.devices.base import FIRST, FULL_SCALE, SECOND, TERMINALS, Element
from circuits.exceptions import InputError, warn
from circuits.expressions.formula import Formula, name_of, traced_twice

_PROBES = np.linspace(0, FULL_SCALE, 12)
_SIDES = np.array([[1.0], [-1.0]])
# S. Formulas give more than this for the slope of a square root at 0.
_STEEPEST = 1e60


@dataclass(frozen=True)
class Device(Element):
    """An edge whose current is your own function. The keywords are those of `Element`.

    Attributes:
        law: `law(gate, first, second)` takes three voltages in V, and returns the amperes from the first node to the
            second. It is called only here, on stand-ins that record it as a formula. So it keeps to arithmetic and
            NumPy's functions, with `np.where` in place of `if`. The current must not fall as the drop grows.
        name: For messages; by default the function's.
    """

    law: Callable[[Any, Any, Any], Any] = field(repr=False)
    name: str = field(default="", kw_only=True, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_kind("law", self.law, Callable, "a function of (gate, first, second)")
        object.__setattr__(self, "name", self.name or name_of(self.law))
        if not isinstance(self.law, Formula):
            object.__setattr__(self, "law", traced_twice(Formula.trace, self.law, TERMINALS))
        self._check_law()
        self._check_gate()

    def current(self, gate: Any, first: Any, second: Any) -> Any:
        return self.law(gate, first, second)

    @property
    def has_corners(self) -> bool:
        return any(
            step[0] in ("absolute", "minimum", "maximum", "where", "less", "less_equal") for step in self.formula.steps
        )

    def _spice_gate(self, voltage: str) -> str:
        """A simulator raises every gate from 0 V, so keep it out of any stretch on the way where the law fails."""
        start = float(np.clip(0, *self.gate_range))
        gates = np.linspace(start, 0, 65)
        failing = np.any(list(self._faults(gates).values()), axis=(0, 2, 3))
        if not failing.any():
            return voltage
        return f"{'max' if start > 0 else 'min'}({voltage},{float(gates[max(failing.argmax() - 1, 0)])!r})"

    def _check_law(self) -> None:
        if len(self.formula.outputs) != 1:
            raise InputError(f"{self.name} returns several values, but must return the current alone.")
        if not self.formula.degree(FIRST, SECOND):
            raise InputError(f"{self.name} ignores the voltages of both its nodes, so it cannot set them.")
        gates = np.linspace(*self.gate_range, 9)
        for fault, where in self._faults(gates).items():
            if where.any():
                gate, first, second = np.argwhere(where)[0]
                raise InputError(
                    f"{self.name} {fault} at gate={gates[gate]:.3g}, first={_PROBES[first]:.3g} and "
                    f"second={_PROBES[second]:.3g} V, which the solver cannot handle. Check its sign, and its "
                    f"gate_range of {self.gate_range}."
                )

    def _check_gate(self) -> None:
        """The plain rule moves a gate one way for more conductance, and cannot know where that stops being so."""
        gates, signs, _ = self._gate_response
        if len(turns := np.flatnonzero(np.diff(signs))):
            warn(
                f"The conductance of {self.name} turns back near a gate of {gates[turns[0] : turns[0] + 2].mean():.3g} "
                "V. Learning takes its direction from initial_gate, and so drives a gate the wrong way beyond a turn. "
                "End gate_range there, or use edge.gate in a rule of your own."
            )
        elif self.learns and not len(signs):
            warn(
                f"The gate of {self.name} does not change its conductance within gate_range, {self.gate_range} V, so "
                "the plain rule cannot train it. Check that range, or use Clamp.gradient() or a rule of your own."
            )

    def _faults(self, gates: Floats) -> dict[str, NDArray[np.bool_]]:
        """The solver starts from 0 V and does not pivot, so it needs finite slopes that do not fall."""
        formula, volts = self.formula, np.meshgrid(gates, _PROBES, _PROBES, indexing="ij")
        current, by_first, by_second = (
            np.broadcast_to(each(*volts), volts[0].shape)
            for each in (formula, formula.derivative(FIRST), formula.derivative(SECOND))
        )
        with np.errstate(all="ignore"):
            slope = by_first - by_second
        # A kink can hide a root's slope at a drop of exactly 0, but not its growth on the way there.
        near, nearer = (
            np.broadcast_to(abs(formula.derivative(FIRST)(gates, drop * _SIDES, 0.0)), (2, len(gates))).max(axis=0)
            for drop in (1e-12, 1e-90)
        )
        infinite = ~(abs(slope) < _STEEPEST)
        infinite[:, 0, 0] |= nearer > 1e3 * near
        rounding = 1e-12 * np.max(abs(slope), where=np.isfinite(slope), initial=0)
        return {
            "has no finite current": ~np.isfinite(current),
            "has no finite slope": infinite,
            "has a current that falls as first − second grows": slope < -rounding,
        }
