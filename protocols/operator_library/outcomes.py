"""The finished runs of the study, by arm and seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis import Interval, student_t
from protocols.operator_library.arms import MAIN, Arm
from protocols.operator_library.model.episodes import Floats
from protocols.runner import Arrays

_SHARES = ("learned", "random", "true_matrices", "one_step", "lone_wins", "fitted_wins", "escape", "analytic", "mlp")


@dataclass(frozen=True)
class Outcomes:
    """`runs[name]` has one entry a seed. The names are those of the arms, the window's worlds and the streams.

    `windows` gives each world its label, and `overlaps` each stream its overlap.
    """

    runs: Mapping[str, Sequence[Arrays]]
    arms: Sequence[Arm]
    kan: Sequence[Arm]
    scale: Sequence[Arm]
    windows: Mapping[str, str]
    overlaps: Mapping[str, float]
    order_blind: float

    @property
    def main(self) -> Arm:
        return self.arms[0]

    @property
    def seeds(self) -> int:
        return len(self.runs[MAIN])

    def values(self, name: str, measure: str) -> Floats:
        return np.array([run[measure] for run in self.runs[name]])

    def mean(self, name: str, measure: str) -> float:
        return float(self.values(name, measure).mean())

    def interval(self, name: str, measure: str) -> Interval:
        interval = student_t(self.values(name, measure))
        return interval.clipped(0, 1) if measure.startswith(_SHARES) else interval

    def intervals(self, name: str) -> dict[str, Interval]:
        return {measure: self.interval(name, measure) for measure in _scalars(self.runs[name][0])}

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"arm": name, "seed": seed, "status": "ok", **_scalars(run)}
            for name, runs in self.runs.items()
            for seed, run in enumerate(runs)
        )


def _scalars(run: Arrays) -> dict[str, float]:
    return {measure: float(value) for measure, value in run.items() if value.ndim == 0}
