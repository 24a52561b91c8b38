"""The tier's outcomes, and the paired statistics on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from analysis import Interval
from protocols.hardware_tier.settings import Settings
from protocols.ring.runs import Outcome
from protocols.ring.statistics import RingStatistics, all_runs

IDEAL_OVERCLAMP, MATCHED_SDIL = "overclamp_ideal_parts", "sdil_matched_twins"
"""Two controls, which run whenever their conditions do."""


@dataclass(frozen=True)
class Tier(RingStatistics):
    settings: Settings
    outcomes: Mapping[int, Mapping[str, Outcome]]
    """By side, and then by condition or control."""

    @cached_property
    def runs(self) -> pd.DataFrame:
        return all_runs(each for arms in self.outcomes.values() for each in arms.values())

    @property
    def arms(self) -> list[str]:
        return list(next(iter(self.outcomes.values())))

    def mean(self, side: int, arm: str, endpoint: str = "final_error") -> Interval:
        return self.mean_of(self.outcomes[side][arm].by_task(endpoint), endpoint)

    def difference(self, side: int, first: str, second: str, endpoint: str = "final_error") -> Interval:
        return self.difference_of(self.outcomes[side][first], self.outcomes[side][second], endpoint)

    def recovery(self, side: int, arm: str) -> Interval | None:
        """The share of the gap in final error from raw to clean that `arm` closes; None unless there is a gap."""
        if not {"raw", "clean"} <= set(self.arms) or self.difference(side, "raw", "clean").low <= 0:
            return None
        errors = (self.outcomes[side][name].by_task("final_error") for name in ("raw", "clean", arm))
        return self.bootstrap.interval(lambda raw, clean, own: (raw - own) / (raw - clean), *errors)

    def mirror_pair_mean(self, side: int, arm: str) -> Interval:
        return self.mean_of(self.outcomes[side][arm].by_task("final_error"), "final_error", mirrored=True)
