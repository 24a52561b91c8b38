"""Linear edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from circuits.checks import require_number
from circuits.devices.base import Element
from circuits.exceptions import InputError


@dataclass(frozen=True, kw_only=True)
class GatedChannel(Element):
    """An edge that conducts in proportion to how far its gate is above a threshold.

    Attributes:
        slope: The conductance for each volt of gate above threshold, in A/V². For a transistor, KP·W/L.
        threshold: In V.
    """

    slope: float = 8.5e-4
    threshold: float = 0.7

    def __post_init__(self) -> None:
        require_number("slope", self.slope, 0, above=True)
        require_number("threshold", self.threshold)
        super().__post_init__()

    @cached_property
    def conductance_per_volt(self) -> float:
        return self.slope


@dataclass(frozen=True, kw_only=True)
class Resistor(GatedChannel):
    """A linear edge of conductance `slope`·(gate − `threshold`), in A/V² and V. Other keywords are `Element`'s."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gate_range[0] <= self.threshold:
            raise InputError(
                f"gate_range starts at {self.gate_range[0]} V, where a resistor with a threshold of "
                f"{self.threshold} V has no conductance. Start it above the threshold."
            )

    def current(self, gate: Any, first: Any, second: Any) -> Any:
        return self.slope * np.maximum(gate - self.threshold, 0) * (first - second)


@dataclass(frozen=True)
class FixedResistor(Element):
    """An edge of `resistance` ohms, which has no gate and does not learn."""

    resistance: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("resistance", self.resistance, 0, above=True)

    def current(self, gate: Any, first: Any, second: Any) -> Any:
        return (first - second) / self.resistance


RESISTOR = Resistor()
