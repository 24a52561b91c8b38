"""Each edge's offset as one run alone shows it."""

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.speeds import Speeds
from circuits.board.calibration.twin import BoardTwin
from circuits.board.recordings.recording import Recording

_OPENING = (0.3, 1.0)
"""V: a run's opening lasts until some gate has moved by the second, and counts if one moves by the first."""
_RESPONSIVE = 0.3
"""The least share of an offset that must reach its gate."""


def opening_offsets(twin: BoardTwin, run: Recording) -> Floats | None:
    """V/s, shape (edges,): the multiplier offsets with which `twin` matches the gates' first moves in `run`.

    Runs of one task open alike and far from the gates' limits, so the model's errors cancel between them. An edge with
    a gap gets NaN, and so does one whose driver is mostly saturated. There is no result if the checkpoints miss the
    opening, with CDS, which hides the offsets, or with overclamping, whose share of time is doubtful.
    """
    moved = np.abs(run.filled_gates - run.filled_gates[0]).max(axis=1)
    stop = int(np.argmax(np.r_[moved, np.inf] > _OPENING[1]))
    gates, steps, seconds = run.filled_gates[:stop], run.steps[:stop].astype(float), np.diff(run.learning_time[:stop])
    if run.clamp != "standard" or run.correction != "none" or moved[stop - 1] < _OPENING[0] or not seconds.any():
        return None
    speeds = Speeds(twin, run, (gates[1:] + gates[:-1]) / 2, run.visits(steps), run.mean_nudges(steps))
    unexplained = (run.gates[stop - 1] - run.gates[0] - seconds @ speeds.speed) / seconds.sum()
    response = seconds @ speeds.slopes["multiplier_offset"] / seconds.sum()
    return twin.chip_for(run).multiplier_offset + unexplained / np.where(response < _RESPONSIVE, np.nan, response)
