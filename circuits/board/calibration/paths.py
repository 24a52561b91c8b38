"""How a replay merges a board's windows, and how its gates are read back at the board's own steps."""

import math
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.twin import BoardTwin
from circuits.board.recordings.experiment import Experiment

_PASS = 60.0
"""1/V: γ times the seconds of one simulated pass over the samples. A board's own windows are merged up to that."""
_OVERCLAMPED_PASS = 40.0


class Plan(NamedTuple):
    cycle: tuple[int, ...]
    """The sample of each simulated window, until they repeat."""
    batch: int
    merged: float
    """The board's steps in one simulated window."""
    stretch: float = 1.0
    """The simulated period over the true one."""


def plan_windows(twin: BoardTwin, experiment: Experiment, longest_window: float | None) -> Plan:
    samples, element = len(experiment.inputs), twin.element
    # Within a turn the board cycles through its samples too fast for the gates to follow.
    batch = math.gcd(*map(len, experiment.turns)) if experiment.alternates else samples
    seconds = (_PASS if experiment.clamp == "standard" else _OVERCLAMPED_PASS) / element.learning_rate
    saturation = (element.slew_limit or 0) if twin.slew is None else twin.slew[0].max()
    fastest = max(saturation + twin.limit_stiffness, 1 / seconds)
    longest = longest_window or 1 / fastest / (max(map(len, experiment.turns)) if experiment.alternates else samples)
    most = max(longest / twin.exposure(experiment), 1.0)
    if not experiment.alternates:
        return Plan(tuple(range(samples)), batch, most)
    repeats = math.ceil(experiment.repeats / most)
    cycle = np.concatenate([np.tile(turn, repeats) for turn in experiment.turns])
    # Turns too short for the gates to follow are lengthened, and the ripple that they leave is scaled back.
    merged = most if repeats == 1 else experiment.repeats / repeats
    begun = batch * round(experiment.steps[0] / merged / batch) * (repeats > 1)
    return Plan(tuple(np.roll(cycle, -begun).tolist()), batch, merged, max(merged / experiment.repeats, 1.0))


class Path(NamedTuple):
    """The simulated gates of one experiment. Beyond its records, the last cycle repeats."""

    experiment: Experiment
    records: Floats
    """Shape (records, edges)."""
    record_steps: float
    """The board's steps from one record to the next."""
    cycle: int
    """The records in one simulated cycle."""
    stretch: float
    horizon: float
    """The steps that the path speaks for."""

    def places(self, steps: Floats) -> Floats:
        """Where `steps` fall among the records."""
        places, last = (steps - self.experiment.steps[0]) / self.record_steps, len(self.records) - 1
        return np.where(places <= last, places, last - (last - places) % self.cycle if self.cycle > 1 else last)

    def gates(self, steps: Floats) -> Floats:
        """Shape (steps, edges)."""
        places = self.places(steps)
        if self.stretch == 1:
            return self.between(places)
        # A checkpoint may come one step after its switch.
        late = self.experiment.steps[0] % (self.experiment.repeats * len(self.experiment.inputs)) == 1
        phases = (steps - late) / self.record_steps * self.stretch % self.cycle
        alike = np.minimum(places // self.cycle * self.cycle, len(self.records) - 1 - self.cycle) + phases
        return self._smoothed(places) + (self.between(alike) - self._smoothed(alike)) / self.stretch

    def between(self, places: Floats) -> Floats:
        before = np.minimum(places.astype(int), len(self.records) - 2)
        return self.records[before] + (places - before)[:, None] * (self.records[before + 1] - self.records[before])

    def _smoothed(self, places: Floats) -> Floats:
        """The mean over one cycle. At the start it is drawn to the initial gates."""
        centres = np.clip(places, self.cycle / 2, len(self.records) - 1 - self.cycle / 2)
        mean = np.mean([self.between(centres + shift + (1 - self.cycle) / 2) for shift in range(self.cycle)], axis=0)
        return mean + np.maximum(1 - places / self.cycle, 0)[:, None] * (self.records[0] - mean)
