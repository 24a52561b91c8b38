"""The ladder's outcomes on the judged chips, and the paired statistics on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis import Interval
from protocols.hardware_ladder.agreement import Agreement
from protocols.hardware_ladder.cases import Case, Track, tracks
from protocols.hardware_ladder.search import Choice
from protocols.hardware_ladder.settings import CALIBRATIONS, CIRCUITS, SUBTRACTIONS, Settings
from protocols.ring.runs import Outcome
from protocols.ring.statistics import RingStatistics, all_runs

GOOD_YIELD = 0.9


@dataclass(frozen=True)
class Ladder(RingStatistics):
    settings: Settings
    choices: Mapping[Case, Choice]
    named: str | None
    """The best subtraction on the design chips."""
    outcomes: Mapping[tuple[Case, float], Outcome]
    """By case and multiple of the drift."""
    agreement: Agreement | None

    @cached_property
    def runs(self) -> pd.DataFrame:
        return all_runs(self.outcomes.values())

    @property
    def tracks(self) -> dict[Track, list[str]]:
        return tracks(self.settings)

    @property
    def main_track(self) -> Track:
        return Track(self.settings.parts[0])

    @property
    def drifts(self) -> list[float]:
        return sorted({drift for _, drift in self.outcomes})

    @property
    def swept(self) -> dict[Track, list[str]]:
        """The conditions that ran at other drifts, on the largest side."""
        found: dict[Track, list[str]] = {}
        for case in dict.fromkeys(case for case, drift in self.outcomes if drift != 1):
            found.setdefault(case.track, []).append(case.condition)
        return found

    def mean(self, case: Case, endpoint: str = "ends_at_zero", drift: float = 1) -> Interval:
        return self.mean_of(self.outcomes[case, drift].by_task(endpoint), endpoint)

    def cost(self, case: Case, column: str) -> Interval:
        """Over the runs that did not fail."""
        values = self.outcomes[case, 1].by_run(column)
        counted = np.isfinite(values)
        if not counted.any():
            return Interval(np.nan)
        return self.bootstrap.interval(np.divide, np.where(counted, values, 0).sum(axis=0), counted.sum(axis=0))

    def excess(self, case: Case, other: str, drift: float = 1) -> Interval:
        """The final error of `other`, on the same side and track, less that of `case`."""
        return self.difference_of(self.outcomes[case._replace(condition=other), drift], self.outcomes[case, drift])

    def good_circuits(self, track: Track, side: int) -> list[Case]:
        """Those that can be built and yield enough, from the least energy of a training to the most."""
        cases = (Case(track, name, side) for name in self.tracks[track] if name in CIRCUITS)
        good = (case for case in cases if self.outcomes[case, 1].solved.mean() >= GOOD_YIELD)
        return sorted(good, key=lambda case: self.cost(case, "training_energy").estimate)

    def crossovers(self, track: Track) -> dict[tuple[str, str], float | None]:
        """For each subtraction and calibration, the least drift from which on the subtraction ends with less error."""

        def crossover(subtraction: str, calibration: str) -> float | None:
            case, least = Case(track, subtraction, self.sides[-1]), None
            for drift in reversed(self.drifts):
                if not self.excess(case, calibration, drift).low > 0:
                    break
                least = drift
            return least

        ours, theirs = ([name for name in kind if name in self.swept[track]] for kind in (SUBTRACTIONS, CALIBRATIONS))
        return {(first, second): crossover(first, second) for first in ours for second in theirs}
