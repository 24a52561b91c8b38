"""The intervals that every ring study draws from its outcomes, with the tasks as the independent units."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from analysis import Bootstrap, Interval
from circuits.arrays import Floats
from protocols.ring.endpoints import ENDPOINTS, mirror_pairs
from protocols.ring.runs import TASKS, Outcome
from protocols.ring.settings import RingSettings


@dataclass(frozen=True)
class RingStatistics:
    """A study adds its outcomes, and its own ways to name them."""

    settings: RingSettings

    @property
    def sides(self) -> list[int]:
        return sorted(self.settings.sides)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(len(TASKS), seed=self.settings.seed)

    @cached_property
    def _pair_bootstrap(self) -> Bootstrap:
        return Bootstrap(len(TASKS) // 2, seed=self.settings.seed)

    def mean_of(self, by_task: Floats, endpoint: str, mirrored: bool = False) -> Interval:
        """Within the endpoint's range. If `mirrored`, each pair of mirrored tasks counts once."""
        mean = self._pair_bootstrap.mean(mirror_pairs(by_task)) if mirrored else self.bootstrap.mean(by_task)
        return ENDPOINTS[endpoint].bounded(mean)

    def difference_of(self, first: Outcome, second: Outcome, endpoint: str = "final_error") -> Interval:
        return self.bootstrap.difference(first.by_task(endpoint), second.by_task(endpoint))


def all_runs(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """An outcome that stands under several names is listed once."""
    return pd.concat({id(each): each.runs for each in outcomes}.values(), ignore_index=True)
