"""The ladder's outcomes, and the endpoints measured on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis import Bootstrap, Interval
from protocols.ring.runs import TASKS, Outcome
from protocols.sdil_ladder.settings import Settings

ENDPOINTS = {
    "final_error": "Final error",
    "induced_error": "Imperfection-induced error",
    "curve_area": "Mean error over training",
    "reached_zero": "Runs that reach zero error",
    "epochs_to_zero": "Epochs to zero error",
    "epochs_to_stable_zero": "Epochs to stable zero",
    "updates_to_zero": "Local updates to zero error",
    "neutral_observations": "Neutral observations",
    "stored_scalars": "Stored scalars",
}
SHARES = ("final_error", "induced_error", "curve_area", "reached_zero")


@dataclass(frozen=True)
class Ladder:
    settings: Settings
    outcomes: Mapping[tuple[str, str, int], Outcome]
    """By parts, condition and side. The one clean outcome of a side stands under every set of parts."""

    @property
    def sides(self) -> list[int]:
        return sorted(self.settings.sides)

    @property
    def edges(self) -> NDArray[np.int_]:
        return 2 * np.array(self.sides) ** 2

    @property
    def endpoints(self) -> list[str]:
        return [name for name in ENDPOINTS if name != "induced_error" or "clean" in self.settings.conditions]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(len(TASKS), seed=self.settings.seed)

    @cached_property
    def _pair_bootstrap(self) -> Bootstrap:
        return Bootstrap(len(TASKS) // 2, seed=self.settings.seed)

    def runs(self) -> pd.DataFrame:
        distinct = {outcome.arm.name: outcome.runs for outcome in self.outcomes.values()}
        return pd.concat(distinct.values(), ignore_index=True)

    def by_side(self, parts: str, condition: str) -> list[Outcome]:
        return [self.outcomes[parts, condition, side] for side in self.sides]

    def values(self, parts: str, condition: str, endpoint: str) -> NDArray[np.float64]:
        """Task means, shape (sides, tasks)."""
        if endpoint == "induced_error":
            return self.values(parts, condition, "final_error") - self.values(parts, "clean", "final_error")
        return np.array([outcome.by_task(endpoint) for outcome in self.by_side(parts, condition)])

    @cached_property
    def intervals(self) -> dict[tuple[str, str, str], list[Interval]]:
        """For each side, by parts, condition and endpoint."""
        return {
            (parts, condition, endpoint): [self.bootstrap.mean(row) for row in self.values(parts, condition, endpoint)]
            for parts in self.settings.parts
            for condition in self.settings.conditions
            for endpoint in self.endpoints
        }

    def mirror_pair_intervals(self, parts: str, condition: str, endpoint: str) -> list[Interval]:
        """Rotations r and r + 4 swap the two classes, so each such pair counts once."""
        pairs = self.values(parts, condition, endpoint).reshape(len(self.sides), -1, 2, 4).mean(axis=2)
        return [self._pair_bootstrap.mean(row.ravel()) for row in pairs]
