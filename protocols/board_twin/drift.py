"""How far each edge's offset moves from one run to another."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import circuits
from analysis import Bootstrap
from circuits import BoardTwin, Recording
from circuits.arrays import Floats
from circuits.board.calibration.drift import opening_offsets
from circuits.board.recordings.experiment import known_mean

LAGS = {"under an hour": 1.0, "hours": 24.0, "days": 24.0 * 14, "weeks or months": np.inf}
"""The hours between two runs at which each class ends."""


class Offsets(NamedTuple):
    run: Recording
    values: Floats
    """V/s, scaled to the default learning rate, so that set-ups compare. Shape (edges,)."""


def measure_offsets(twin: BoardTwin, runs: Sequence[Recording]) -> list[Offsets]:
    """Of the dated runs that show them."""
    scale = circuits.TRANSISTOR.learning_rate / twin.element.learning_rate
    found = ((run, opening_offsets(twin, run)) for run in runs if run.started and run.layout == twin.layout)
    return [Offsets(run, scale * values) for run, values in found if values is not None]


def _typical_root(means: Floats) -> Floats:
    return np.median(np.sqrt(np.maximum(means, 0)), axis=0)


def summarise_drift(offsets: Sequence[Offsets], seed: int) -> list[dict[str, Any]]:
    """For each class of lag, and apart for pairs of runs that share their task: the RMS change over edges in the median
    pair, with an interval over the edges."""
    classes = defaultdict(list)
    for first, second in itertools.combinations(offsets, 2):
        lag = int(np.searchsorted(list(LAGS.values()), abs(first.run.hour - second.run.hour)))
        classes[lag, first.run.task_key != second.run.task_key].append((first, second))
    rows = []
    for (lag, tasks_differ), pairs in sorted(classes.items()):
        squares = np.array([(first.values - second.values) ** 2 for first, second in pairs])
        squares = np.where(np.isnan(squares), known_mean(squares)[:, None], squares)
        if len(squares := squares[np.isfinite(squares).all(axis=1)]):
            change = Bootstrap(squares.shape[1], 2000, seed).interval(_typical_root, squares)
            members = {each.run: each.values for pair in pairs for each in pair}
            rows.append(
                {
                    "apart": list(LAGS)[lag],
                    "same_task": not tasks_differ,
                    "median_hours": np.median([abs(first.run.hour - second.run.hour) for first, second in pairs]),
                    "runs": len(members),
                    "rms_change": change,
                    "rms_offset": np.sqrt(np.nanmean(np.square(list(members.values())))),
                }
            )
    return rows
