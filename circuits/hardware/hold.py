"""The sample-and-hold in farads, ohms and coulombs, and the errors that follow from them."""

import dataclasses
import math
from dataclasses import dataclass

from circuits.checks import require_number
from circuits.hardware.parts import Parts
from circuits.hardware.units import VOLTS_PER_RATE

_THERMAL_ENERGY = 1.380649e-23 * 300.15


@dataclass(frozen=True, kw_only=True)
class HoldCircuit:
    """A switch, a capacitor and a buffer. The defaults give the hold of `HARDWARE_PARTS`.

    Attributes:
        capacitance: F, of the hold's capacitor.
        switch_resistance: Ω, while sampling.
        leak_resistance: Ω, across the capacitor.
        injected_charge_sd: C: the spread over edges of the charge that the switch leaves on the capacitor.
        gain_sd: Relative: the spread over edges of the buffer's gain.
        amplifier_noise: V RMS in each sample. The capacitor's kT/C noise at 27 °C is added to it.
        sampling_time: s for which the switch conducts.
        window_period: s from one learning window to the next.
    """

    capacitance: float = 10e-9
    switch_resistance: float = 1e3
    leak_resistance: float = 2e8
    injected_charge_sd: float = 0.11e-12
    gain_sd: float = 1e-3
    amplifier_noise: float = 44e-6
    sampling_time: float = 1e-4
    window_period: float = 2e-4

    def __post_init__(self) -> None:
        for name in ("capacitance", "switch_resistance", "leak_resistance", "sampling_time"):
            require_number(name, getattr(self, name), 0, above=True)
        for name in ("injected_charge_sd", "gain_sd", "amplifier_noise"):
            require_number(name, getattr(self, name), 0)
        require_number("window_period, which includes the sampling time,", self.window_period, self.sampling_time)

    def applied_to(self, parts: Parts) -> Parts:
        """`parts` with this hold in place of its own."""
        noise = math.hypot(self.amplifier_noise, math.sqrt(_THERMAL_ENERGY / self.capacitance))
        return dataclasses.replace(
            parts,
            hold_gain_sd=self.gain_sd,
            pedestal_sd=self.injected_charge_sd / self.capacitance / VOLTS_PER_RATE,
            hold_capacitance=self.capacitance,
            switch_charge_sd=0.0,
            hold_unsettled=math.exp(-self.sampling_time / self.switch_resistance / self.capacitance),
            hold_droop=self.window_period / self.leak_resistance / self.capacitance,
            sampling_noise=noise / VOLTS_PER_RATE,
        )
