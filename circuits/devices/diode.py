"""Diodes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from circuits.checks import require_number
from circuits.devices.base import Element

THERMAL_VOLTAGE = 1.380649e-23 * 300.15 / 1.602176634e-19
"""V, at 27 °C."""
_LARGEST_EXPONENTIAL_CURRENT = 1.0


class Curve(NamedTuple):
    """Exponential up to a knee, or off if it has no saturation current, and straight from there. In V, A and S."""

    knee: float
    knee_current: float
    conductance: float
    saturation_current: float = 0.0
    thermal_voltage: float = THERMAL_VOLTAGE


@dataclass(frozen=True, kw_only=True)
class Diode(Element):
    """Shockley's diode at 27 °C, with its anode on the edge's first node. It has no gate and does not learn.

    Above 1 A it follows its tangent, so that no voltage makes it overflow.

    Attributes:
        saturation_current: IS, in A.
        ideality: N.
    """

    saturation_current: float = 1e-14
    ideality: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("saturation_current", self.saturation_current, 0, 0.1, above=True)
        require_number("ideality", self.ideality, 0, above=True)

    def current(self, gate: Any, first: Any, second: Any) -> Any:
        exponent = (first - second) * (1 / (self.ideality * THERMAL_VOLTAGE))
        curved = np.minimum(exponent, np.log(_LARGEST_EXPONENTIAL_CURRENT / self.saturation_current))
        return self.saturation_current * np.expm1(curved) + _LARGEST_EXPONENTIAL_CURRENT * (exponent - curved)

    @property
    def curve(self) -> Curve:
        thermal, most, least = self.ideality * THERMAL_VOLTAGE, _LARGEST_EXPONENTIAL_CURRENT, self.saturation_current
        return Curve(thermal * np.log(most / least), most - least, most / thermal, least, thermal)


@dataclass(frozen=True, kw_only=True)
class IdealDiode(Element):
    """A switch that closes when the edge's first node is above its second. It has no gate and does not learn.

    Attributes:
        on_resistance: Ω, when closed.
    """

    on_resistance: float = 1e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("on_resistance", self.on_resistance, 1e-6)

    def current(self, gate: Any, first: Any, second: Any) -> Any:
        return np.maximum(first - second, 0) / self.on_resistance

    @property
    def curve(self) -> Curve:
        return Curve(0.0, 0.0, 1 / self.on_resistance)

    @property
    def has_corners(self) -> bool:
        return True


IDEAL_DIODE = IdealDiode()
