"""A device from a user's function."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from circuits.checks import require_kind
from circuits.devices.base import FIRST, FULL_SCALE, SECOND, TERMINALS, Element
from circuits.exceptions import InputError
from circuits.expressions.formula import Formula


@dataclass(frozen=True)
class Device(Element):
    """An edge whose current is your own function. The keywords are those of `Element`.

    Attributes:
        law: `law(gate, first, second)` takes three voltages in V, and returns the amperes from the first node to the
            second. It is called once, here, on stand-ins that record it as a formula. So it keeps to arithmetic and
            NumPy's functions, with `np.where` in place of `if`. The current must not fall as the drop grows.
        name: For messages; by default the function's.
    """

    law: Callable[[Any, Any, Any], Any] = field(repr=False)
    name: str = field(default="", kw_only=True, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_kind("law", self.law, Callable, "a function of (gate, first, second)")
        object.__setattr__(self, "name", self.name or getattr(self.law, "__name__", "law"))
        if not isinstance(self.law, Formula):
            object.__setattr__(self, "law", Formula.trace(self.law, TERMINALS))
        self._check_law()

    def current(self, gate: Any, first: Any, second: Any) -> Any:
        return self.law(gate, first, second)

    def _check_law(self) -> None:
        """The solver starts from 0 V and does not pivot, so it needs finite slopes that do not fall."""
        formula = self.formula
        if len(formula.outputs) != 1:
            raise InputError(f"{self.name} returns {len(formula.outputs)} values, but must return the current alone.")
        if not formula.degree(FIRST, SECOND):
            raise InputError(f"{self.name} ignores the voltages of both its nodes, so it cannot set them.")
        volts = np.linspace(0, FULL_SCALE, 12)
        probes = np.array(np.meshgrid(np.linspace(*self.gate_range, 9), volts, volts, indexing="ij"))
        current, by_first, by_second, _ = np.broadcast_arrays(
            *(each(*probes) for each in (formula, formula.derivative(FIRST), formula.derivative(SECOND))), probes[0]
        )
        with np.errstate(all="ignore"):
            slope = by_first - by_second
        faults = {
            "has no finite current": ~np.isfinite(current),
            "has no finite slope": ~np.isfinite(slope),
            "has a current that falls as first − second grows": slope < -1e-12 * abs(slope).max(),
        }
        for fault, where in faults.items():
            if where.any():
                place = ", ".join(f"{name}={each[where][0]:.3g}" for name, each in zip(TERMINALS, probes, strict=True))
                raise InputError(
                    f"{self.name} {fault} at {place} V, which the solver cannot handle. Check its sign and its "
                    f"gate_range, {self.gate_range}."
                )
