"""A device from a user's function."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.arrays import Floats
from circuits.checks import require_kind
from circuits.devices.base import FIRST, FULL_SCALE, SECOND, TERMINALS, Element
from circuits.exceptions import InputError
from circuits.expressions.formula import Formula

_PROBES = np.linspace(0, FULL_SCALE, 12)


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

    def _faults(self, gates: Floats) -> dict[str, NDArray[np.bool_]]:
        """The solver starts from 0 V and does not pivot, so it needs finite slopes that do not fall."""
        formula, volts = self.formula, np.meshgrid(gates, _PROBES, _PROBES, indexing="ij")
        current, by_first, by_second = (
            np.broadcast_to(each(*volts), volts[0].shape)
            for each in (formula, formula.derivative(FIRST), formula.derivative(SECOND))
        )
        with np.errstate(all="ignore"):
            slope = by_first - by_second
        rounding = 1e-12 * np.max(abs(slope), where=np.isfinite(slope), initial=0)
        return {
            "has no finite current": ~np.isfinite(current),
            "has no finite slope": ~np.isfinite(slope),
            "has a current that falls as first − second grows": slope < -rounding,
        }
