"""The errors that can be swept: their names, units and levels, and the parts that a level stands for."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from circuits.hardware.parts import HARDWARE_PARTS, ORDINARY_PARTS, Parts
from circuits.learning.conditions import CONDITIONS

Others = Literal["default", "ideal"]

_REAL_HOLDS = tuple(name for name, condition in CONDITIONS.items() if condition.correction.hold == "real")
# V of threshold spread for each unit of gain spread, so that the two halves of twin mismatch grow together.
_THRESHOLD_PER_GAIN = HARDWARE_PARTS.threshold_sd / HARDWARE_PARTS.device_gain_sd


@dataclass(frozen=True)
class Imperfection:
    label: str
    unit: str
    """As shown to readers: a level in SI units times `scale`."""
    field: str | None
    """Of `Parts`. The autozero interval belongs to the correction instead."""
    levels: tuple[float, ...]
    scale: float = 1.0
    only: tuple[str, ...] = ()
    """For an error of the sample-and-hold, the conditions that it touches."""
    origin: float = 0.0
    """The level at which the error is absent."""
    limit: float = 1e6
    needs_room: bool = False
    """Whether it acts through the temperature. Parts whose own is constant then get the room of ordinary parts."""

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})"

    def text(self, level: float, digits: int = 2) -> str:
        return f"{float(f'{level * self.scale:.{digits}g}'):g}"

    def is_swept(self, condition: str, others: Others) -> bool:
        if self.only:
            return condition in self.only
        # Among ideal parts the hold is perfect too, and all but the single copy would repeat sdil.
        return others == "default" or condition not in _REAL_HOLDS or CONDITIONS[condition].correction.single_copy

    def parts(self, level: float, defaults: Parts, others: Others, exposure: float = 0.0) -> Parts:
        room = defaults if defaults.temperature_sd or defaults.temperature_ramp else ORDINARY_PARTS
        if others == "ideal":
            # A hold's errors scale what it holds, so it is left the measurement's errors to cancel.
            kept = ["gain_sd", "input_offset_sd", "multiplier_offset_sd"] if self.only else []
            kept += ["front_end_gain", "hold_capacitance", "window_period"]
            defaults = Parts(**{name: getattr(defaults, name) for name in kept})
        changes = {self.field: level} if self.field else {}
        if self.needs_room:
            changes |= {
                name: getattr(room, name) for name in ("temperature_sd", "temperature_time", "temperature_ramp")
            }
            changes["window_period"] = defaults.window_period or max(room.window_period, exposure)
        if self.field == "device_gain_sd":
            changes["threshold_sd"] = level * _THRESHOLD_PER_GAIN
        return dataclasses.replace(defaults, **changes)


def _half_decades(lowest: float, highest: float) -> tuple[float, ...]:
    levels = (float(f"{digit}e{power}") for power in range(-15, 9) for digit in (1, 3))
    return tuple(level for level in levels if lowest <= level <= highest)


IMPERFECTIONS: dict[str, Imperfection] = {
    "gain": Imperfection("Gain", "%", "gain_sd", _half_decades(3e-4, 0.3), 100, limit=1),
    "input_offset": Imperfection("Input offset", "mV", "input_offset_sd", _half_decades(3e-5, 0.1), 1e3),
    "multiplier_offset": Imperfection("Multiplier offset", "V/s", "multiplier_offset_sd", _half_decades(1e-3, 30)),
    # Much beyond 15%, some device of a large study would draw a negative gain.
    "twin_mismatch": Imperfection("Twin mismatch", "%", "device_gain_sd", _half_decades(3e-4, 0.1), 100, limit=0.15),
    "read_noise": Imperfection("Read noise", "mV", "read_noise", _half_decades(3e-5, 0.03), 1e3),
    "gate_leakage": Imperfection("Gate leakage", "1/s", "gate_leakage", _half_decades(1e-5, 0.3)),
    "driver_offset": Imperfection("Driver offset", "mV", "driver_offset_sd", _half_decades(1e-6, 3), 1e3),
    "offset_drift": Imperfection(
        "Offset drift", "µV/K", "offset_drift_sd", _half_decades(3e-7, 0.3), 1e6, needs_room=True
    ),
    "multiplier_drift": Imperfection(
        "Multiplier drift", "µV/K", "multiplier_drift_sd", _half_decades(1e-6, 0.1), 1e6, needs_room=True
    ),
    "flicker_noise": Imperfection("1/f noise", "µV a decade", "flicker_noise", _half_decades(1e-6, 0.01), 1e6),
    "hold_gain": Imperfection("Hold gain", "%", "hold_gain_sd", _half_decades(1e-4, 0.1), 100, _REAL_HOLDS, limit=1),
    "pedestal": Imperfection("Pedestal", "V/s", "pedestal_sd", _half_decades(3e-4, 0.3), only=_REAL_HOLDS),
    "buffer_offset": Imperfection("Buffer offset", "mV", "buffer_offset_sd", _half_decades(1e-6, 3), 1e3, _REAL_HOLDS),
    "switch_charge": Imperfection(
        "Mean switch charge", "pC", "switch_charge_mean", _half_decades(1e-14, 3e-9), 1e12, _REAL_HOLDS
    ),
    "droop": Imperfection("Droop", "% a window", "hold_droop", _half_decades(1e-5, 0.1), 100, _REAL_HOLDS),
    # Odd intervals visit all eight samples.
    "autozero_interval": Imperfection(
        "Autozero interval", "windows", None, (3, 5, 9, 17, 33, 65, 129, 257), only=("autozero",), origin=1
    ),
}
if TYPE_CHECKING:
    ErrorName = str
else:
    ErrorName = Literal[*IMPERFECTIONS]
