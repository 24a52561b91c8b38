"""The ladder's outcomes, and the endpoints measured on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis import Interval
from protocols.ring.endpoints import ENDPOINTS
from protocols.ring.exposure import control_name
from protocols.ring.runs import Outcome
from protocols.ring.statistics import RingStatistics, all_runs
from protocols.sdil_ladder.settings import Settings


@dataclass(frozen=True)
class Ladder(RingStatistics):
    settings: Settings
    outcomes: Mapping[tuple[str, str, int], Outcome]
    """By parts, condition or control, and side. A control has no chip, and stands under every set of parts."""

    @property
    def edges(self) -> NDArray[np.int_]:
        return 2 * np.array(self.sides) ** 2

    @cached_property
    def arms(self) -> list[str]:
        """The conditions, and the controls of those that have their own."""
        return list(dict.fromkeys(name for _, name, _ in self.outcomes))

    @property
    def endpoints(self) -> list[str]:
        return [name for name in ENDPOINTS if name != "induced_error" or "clean" in self.arms]

    def runs(self) -> pd.DataFrame:
        return all_runs(self.outcomes.values())

    def by_side(self, parts: str, arm: str) -> list[Outcome]:
        return [self.outcomes[parts, arm, side] for side in self.sides]

    def values(self, parts: str, arm: str, endpoint: str) -> NDArray[np.float64]:
        """Task means, shape (sides, tasks)."""
        if endpoint == "induced_error":
            control = control_name(arm) if arm in self.settings.conditions else arm
            return self.values(parts, arm, "final_error") - self.values(parts, control, "final_error")
        return np.array([outcome.by_task(endpoint) for outcome in self.by_side(parts, arm)])

    @cached_property
    def intervals(self) -> dict[tuple[str, str, str], list[Interval]]:
        """For each side, by parts, arm and endpoint."""
        return {
            (parts, arm, name): [self.mean_of(row, name) for row in rows]
            for parts in self.settings.parts
            for arm in self.arms
            for name in self.endpoints
            for rows in [self.values(parts, arm, name)]
        }

    def mirror_pair_intervals(self, parts: str, arm: str, endpoint: str) -> list[Interval]:
        return [self.mean_of(row, endpoint, mirrored=True) for row in self.values(parts, arm, endpoint)]
