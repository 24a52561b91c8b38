"""A device that is known by its currents: a vendor's model as ngspice swept it, or a part as it was measured."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.checks import require_kind
from circuits.devices.base import Element, LaneCode, SpiceEdge
from circuits.devices.spline import Spline
from circuits.exceptions import InputError

GATE_NODE = "clln_gate"


@dataclass(frozen=True, kw_only=True)
class TableDevice(Element):
    """An edge whose current is interpolated in a table. `netlists.read_device` makes one.

    The first node is the drain. A run fails if a node of such an edge settles outside `node_range`.

    Attributes:
        name: The model and its settings, in words.
        spline: The table.
        error: In V, the table's worst error at fresh points, as the shift of a node that would make up for it.
        definitions: The vendor's text that a deck needs, or nothing for a measured device.
        lines: The inside of the edge's subcircuit.
    """

    name: str
    spline: Spline = field(repr=False)
    error: float
    definitions: str = field(default="", repr=False)
    lines: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_kind("spline", self.spline, Spline, "a table; netlists.read_device makes one")
        low, high = self._limits(0)
        if not low <= self.gate_range[0] < self.gate_range[1] <= high:
            raise InputError(
                f"gate_range is {self.gate_range}, but the table of {self.name} covers gates from {low:g} to "
                f"{high:g} V. Read the device again with that gate_range."
            )

    def _limits(self, row: int) -> tuple[float, float]:
        low, high = sorted((self.spline.polarity * self.spline.limits[row]).tolist())
        return low, high

    @property
    def node_range(self) -> tuple[float, float]:
        return self._limits(1)

    def current(self, gate: Any, first: Any, second: Any) -> Any:
        """Amperes that leave the first node, at these volts, which may be arrays. NaN outside the table."""
        low, high = self.node_range
        inside = (np.minimum(first, second) >= low) & (np.maximum(first, second) <= high)
        return np.where(inside, self.spline.evaluate(gate, first, second)[0], np.nan)[()]

    @cached_property
    def is_linear(self) -> bool:
        return False

    @cached_property
    def learns(self) -> bool:
        return True

    @cached_property
    def conductance_per_volt(self) -> float:
        middle = np.clip(0.0, *self.node_range)
        low, high = self.spline.evaluate(self.gate_range, middle, middle)[4]
        return float((high - low) / np.ptp(self.gate_range))

    def lane_code(self) -> LaneCode:
        from numba_kernels.circuit.table import table_law  # Settings name elements, and must not wait for Numba.

        return LaneCode(table_law(), self.spline.constants)

    def leaks(self, edges: NDArray[np.intp], ground: int) -> list[tuple[Any, Any, Any]]:
        """None: they are in the table."""
        return []

    def spice(self, name: str, gate: str, choice: str) -> SpiceEdge:
        if not self.lines:
            raise InputError(f"{self.name} is a table of measurements, with no SPICE model to put in a deck.")
        return SpiceEdge(self.lines.replace(GATE_NODE, gate), self.definitions)
