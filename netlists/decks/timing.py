"""The clocks of the closed loop. In each period the input changes, the holds sample, and then the gates learn."""

from dataclasses import dataclass

import numpy as np

from circuits.arrays import Floats
from circuits.checks import require_number

# In windows. No two edges coincide, since rounding would then force tiny time steps.
_EDGE, _SAMPLE_START, _LEARN_START, _PERIOD = 0.02, 0.04, 1.12, 2.2


@dataclass(frozen=True)
class Timing:
    exposure: float
    """s of learning in each window, at the board's own gate capacitance."""
    speed_up: float
    """Divides the gate capacitance and every time."""

    def __post_init__(self) -> None:
        require_number("exposure", self.exposure, 0, above=True)
        require_number("speed_up", self.speed_up, 1e-3, 1e6)
        require_number("The window in seconds, which is exposure over speed_up,", self.window, 1e-8, 100)

    @property
    def window(self) -> float:
        """s of circuit time for learning, and as many for sampling."""
        return self.exposure / self.speed_up

    @property
    def period(self) -> float:
        return _PERIOD * self.window

    @property
    def step(self) -> float:
        """The simulator's longest time step."""
        return self.window / 10

    def sample_clock(self, every: int) -> str:
        # The switch conducts in the upper half of each edge only.
        return self._pulse(_SAMPLE_START, 1 - _EDGE / 2, every)

    def learn_clock(self) -> str:
        return self._pulse(_LEARN_START, 1 - _EDGE, 1)

    def staircase(self, values: Floats) -> tuple[list[float], list[float]]:
        """The corners of a waveform that takes each value for one period, and ends where it starts."""
        corners = (np.arange(len(values))[:, None] * _PERIOD + [_EDGE, _PERIOD]).ravel() * self.window
        return [0.0, *corners], [values[-1], *np.repeat(values, 2)]

    def falling_step(self, periods: int) -> str:
        """1 V for so many periods, and then 0 V."""
        end = periods * self.period
        return f"pwl(0 1 {end - _EDGE * self.window:.12g} 1 {end - _EDGE / 2 * self.window:.12g} 0)"

    def _pulse(self, start: float, flat: float, every: int) -> str:
        times = (start, _EDGE, _EDGE, flat, every * _PERIOD)
        return f"pulse(0 1 {' '.join(f'{time * self.window:.12g}' for time in times)})"
