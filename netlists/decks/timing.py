"""The clocks of the closed loop. In each period the input changes, the holds sample, and then the gates learn."""

from dataclasses import dataclass

import numpy as np

from circuits.arrays import Floats
from circuits.checks import require_number

# In windows. No two edges coincide, since rounding would then force tiny time steps.
_EDGE, _SAMPLE_START, _SAMPLE_END, _LEARN_START, _PERIOD, _SHORTEST_WAIT = 0.02, 0.04, 1.08, 1.12, 2.2, 0.1
# s. Simulators lose the edges of much shorter windows.
_SHORTEST_WINDOW = 1e-6


@dataclass(frozen=True)
class Timing:
    exposure: float
    """s of learning in each window, at the board's own gate capacitance."""
    speed_up: float
    """Divides every capacitance of the network and its gates, and every time."""
    settling: float = 0.0
    """s that the network needs after each change."""
    looks_first: bool = False
    """Whether a floating phase comes before the one that is sampled, because that may be instructed."""

    def __post_init__(self) -> None:
        require_number("exposure", self.exposure, 0, above=True)
        require_number("speed_up", self.speed_up, 1e-3, 1e6)
        require_number("The window in seconds, which is exposure over speed_up,", self.window, 0, 100)

    @property
    def window(self) -> float:
        """s of circuit time for learning, and as many for sampling."""
        return max(self.exposure / self.speed_up, self.settling / self.speed_up, _SHORTEST_WINDOW)

    @property
    def duty(self) -> float:
        """Below 1 where the window is longer than the exposure. The gates are then charged that much more weakly."""
        return self.exposure / self.speed_up / self.window

    @property
    def period(self) -> float:
        return self._length * self.window

    @property
    def step(self) -> float:
        """The simulator's longest time step."""
        return self.window / 10

    @property
    def _wait(self) -> float:
        return max(self.settling / self.speed_up / self.window, _SHORTEST_WAIT) if self.settling else 0.0

    @property
    def _lead(self) -> float:
        return (self._wait + _SAMPLE_END) * self.looks_first

    @property
    def _length(self) -> float:
        return self._lead + _PERIOD + 2 * self._wait

    def track_clock(self) -> str:
        """High while the floating outputs are read, once they have settled."""
        return self._pulse(self._wait + _SAMPLE_START + _EDGE / 4, 1 - _EDGE)

    def early_clock(self) -> str:
        """High throughout the phase that is sampled."""
        return self._pulse(self._lead + _EDGE / 4, self._wait + _SAMPLE_END - _EDGE)

    def sample_clock(self, every: int) -> str:
        # The switch conducts in the upper half of each edge only.
        return self._pulse(self._lead + self._wait + _SAMPLE_START, 1 - _EDGE / 2, every)

    def late_clock(self) -> str:
        """High throughout the phase in which the gates move."""
        return self._pulse(
            self._lead + self._wait + _LEARN_START, self._wait + 1 - _EDGE + 2 * _EDGE * bool(self._wait)
        )

    def window_clock(self) -> str:
        """High in the part of that phase which comes after settling."""
        return self._pulse(self._lead + 2 * self._wait + _LEARN_START, 1 - _EDGE)

    def odd_clock(self) -> str:
        return self._pulse(self._length + 1.25 * _EDGE, self._length - 2.75 * _EDGE, 2)

    def staircase(self, values: Floats) -> tuple[list[float], list[float]]:
        """The corners of a waveform that takes each value for one period, and ends where it starts."""
        corners = (np.arange(len(values))[:, None] * self._length + [_EDGE, self._length]).ravel() * self.window
        return [0.0, *corners], [values[-1], *np.repeat(values, 2)]

    def falling_step(self, periods: int) -> str:
        """1 V for so many periods, and then 0 V."""
        end = periods * self.period
        return f"pwl(0 1 {end - 0.9 * _EDGE * self.window:.12g} 1 {end - _EDGE / 2 * self.window:.12g} 0)"

    def _pulse(self, start: float, flat: float, every: int = 1) -> str:
        times = (start, _EDGE, _EDGE, flat, every * self._length)
        return f"pulse(0 1 {' '.join(f'{time * self.window:.12g}' for time in times)})"
