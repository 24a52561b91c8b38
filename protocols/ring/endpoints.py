"""The endpoints of a ring study as readers meet them: their names, their ranges and their cells in a table."""

import re
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from analysis import Interval
from protocols.ring.runs import Outcome

_PREFIXED = EngFormatter(sep="")


class Endpoint(NamedTuple):
    label: str
    spec: str = ",.0f"
    lowest: float = 0.0
    is_share: bool = False
    """Shown in percent."""
    first_touch: bool = False
    """Counts a run from when it first touches zero error, which noise can do by luck."""
    is_epoch: bool = False
    """Ends with the training."""

    @property
    def title(self) -> str:
        return self.label + " (%)" * self.is_share

    def bounded(self, interval: Interval) -> Interval:
        return interval.clipped(self.lowest, 1 if self.is_share else np.inf)

    def shown(self, interval: Interval) -> Interval:
        return interval.scaled(100 if self.is_share else 1)

    def cell(self, interval: Interval, outcome: Outcome) -> str:
        shown = self.shown(interval).clipped(-np.inf, outcome.arm.epochs if self.is_epoch else np.inf)
        text = re.sub(r"[\d.]+e\+\d+", lambda number: _PREFIXED(float(number[0])), format(shown, self.spec))
        return text + " luck" * (self.first_touch and outcome.is_lucky)


ENDPOINTS = {
    "final_error": Endpoint("Final error", ".1f", is_share=True),
    "induced_error": Endpoint("Imperfection-induced error", "z.1f", lowest=-1, is_share=True),
    "curve_area": Endpoint("Mean error over training", ".1f", is_share=True),
    "ends_at_zero": Endpoint("Runs that end at zero error", ".0f", is_share=True),
    "epochs_to_stable_zero": Endpoint("Epochs to stable zero", is_epoch=True),
    "updates_to_stable_zero": Endpoint("Local updates to stable zero", ".3g"),
    "reached_zero": Endpoint("Runs that touch zero error", ".0f", is_share=True, first_touch=True),
    "epochs_to_zero": Endpoint("Epochs to first zero", first_touch=True, is_epoch=True),
    "updates_to_zero": Endpoint("Local updates to first zero", ".3g", first_touch=True),
    "neutral_observations": Endpoint("Neutral observations"),
    "stored_scalars": Endpoint("Stored values"),
}
LUCK_NOTE = (
    "Stable zero is zero error from some epoch to the last. A first zero can be luck: it is marked so wherever over a "
    "tenth of the runs touch zero and yet end above it, and no claim rests on it."
)


def mirror_pairs(by_task: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rotations r and r + 4 swap the two classes, so each such pair counts once."""
    return by_task.reshape(-1, 2, 4).mean(axis=1).ravel()
