"""How volts in an edge's circuitry become the speed of its gate."""

CHARGING_RESISTANCE = 1e3
"""Ω: turns the multiplier's output into the gate's charging current."""
GATE_CAPACITANCE = 2.2e-6
"""F."""
VOLTS_PER_RATE = CHARGING_RESISTANCE * GATE_CAPACITANCE
"""s: the multiplier gives 2.2 mV for a reading of 1 V/s."""
