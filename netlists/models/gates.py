"""Where a transistor turns on, and so which gates it learns between and starts from."""

from typing import Any, NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.devices.tabulation import Sweep, mirrored
from circuits.exceptions import InputError

Range = tuple[float, float]
_USUAL_GATES = (1.0, 5.0)
_THIN_OXIDE = 7e-9
_DROP = 1e-3
_PIN_ORDER = "Are its pins the drain, gate and source, in order, and then any body? If not, wrap it in such a .subckt."
_POLARITIES = {"nmos": 1, "pmos": -1, "njf": 1, "pjf": -1, "nmf": 1, "pmf": -1}


class TurnOn(NamedTuple):
    """Volts are the device's own times its polarity."""

    polarity: int
    threshold: float
    ceiling: float = np.inf
    """The highest gate that the device is made for, where that is below the usual one."""

    def require_on(self, gate_range: Range, node_range: Range) -> None:
        """A range below the threshold may be meant, but not one that only ever drives the gate the wrong way."""
        drive = max(self.polarity * (gate - node) for gate in gate_range for node in node_range)
        if drive <= min(self.threshold, 0):
            kind, side = ("an n-channel", "above") if self.polarity > 0 else ("a p-channel", "below")
            raise InputError(
                f"It is {kind} device, which turns on at gates {side} about {self.polarity * self.threshold:.1f} V, so "
                f"it is off throughout the gate_range {gate_range}. Move that range, or leave it out."
            )

    def gate_settings(self, gate_range: Range | None) -> dict[str, Any]:
        """Training starts a third of the way up the part of the range where the device is on, as the board's does."""
        on = round(self.threshold + 0.3, 1)
        if gate_range is not None:
            low, high = sorted(self.polarity * each for each in gate_range)
        elif self.ceiling < np.inf:
            low, high = round(min(on - 0.2, self.ceiling - 0.2), 2), self.ceiling
        else:
            low, high = _USUAL_GATES if -0.5 < self.threshold < 3 else (on, on + 4)
        start = max(low, on) if on < high else low
        initial = round(start + 0.3325 * (high - start), 2)
        limits = tuple(sorted((self.polarity * low, self.polarity * high)))
        return {"gate_range": limits, "initial_gate": self.polarity * min(max(initial, low), high)}


def _conductances(sweep: Sweep, gates: Floats) -> Floats:
    """S, shape (2, gates), near ground: by the current from the first node, and by that into the second."""
    currents = sweep(gates, np.array([0, _DROP]), np.array([[[0.0, 1, 0], [0, 0, 1], [0, 0, 0]]]))[:, 0]
    return (currents[..., 1] - currents[..., 0]) / [[_DROP], [-_DROP]]


def find_threshold(sweep: Sweep, polarity: int, gates: Floats) -> float:
    """Where the tangent at the steepest point meets zero. It and `gates` are in V, times the polarity."""
    entering, curve = _conductances(mirrored(sweep, polarity), gates)
    if not np.ptp(curve) > 0.01 * np.abs(curve).max():
        raise InputError(f"Its gate does not control its current. {_PIN_ORDER}")
    if np.abs(entering - curve).max() > 0.5 * np.abs(curve).max():
        raise InputError(f"The current that enters its drain does not leave by its source. {_PIN_ORDER}")
    slopes = np.gradient(curve, gates)
    steepest = slopes.argmax()
    return float(gates[steepest] - curve[steepest] / slopes[steepest])


def find_turn_on(sweep: Sweep, kinds: set[str], oxide: float, node_range: Range) -> TurnOn:
    """For a model whose cards are of these `kinds`, with an `oxide` so many m thick."""
    kind = " ".join(kinds)
    if kind in _POLARITIES and not kind.endswith("mos"):
        # A junction gate conducts once it is driven past the channel.
        polarity = _POLARITIES[kind]
        ceiling = min(polarity * each for each in node_range) + 0.25
        return TurnOn(polarity, find_threshold(sweep, polarity, np.linspace(-10, 0.2, 205)), ceiling)
    # Processes run from 1 V on 1.25 nm of oxide to 1.8 V on 4 nm.
    ceiling = round(0.65 + 0.28e9 * oxide, 1) if oxide < _THIN_OXIDE else np.inf
    gates = np.linspace(-1, 1, 241) * min(ceiling, 6)
    polarity = _POLARITIES.get(kind) or (1 if np.diff(_conductances(sweep, gates[[0, -1]])[1]) > 0 else -1)
    return TurnOn(polarity, find_threshold(sweep, polarity, gates), ceiling)
