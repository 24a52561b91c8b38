"""What recordings show with no fit: the windows' length, the gates' limits and pace, and the days."""

from collections.abc import Sequence

import numpy as np

from circuits.board.calibration.fitting import Values
from circuits.board.calibration.twin import BoardTwin
from circuits.board.recordings.experiment import CLAMPS
from circuits.board.recordings.recording import Recording
from circuits.exceptions import InputError

_NIGHT = 6.0
"""Hours without a run that end a day."""
_MOST_DAYS = 8
_RESTING = 3
"""Gates that must rest at a limit."""
_VISIBLE = 0.02
"""V, RMS over the gates: less movement than this may be noise."""


def measure_windows(twin: BoardTwin, recordings: Sequence[Recording]) -> BoardTwin:
    """How much of its set window each kind of clamp delivers."""
    time_scale = np.ones(len(CLAMPS))
    for index, clamp in enumerate(CLAMPS):
        # An overclamp that is not normalised shortens its windows by the error, so their sum shows no scale.
        if clamp != "overclamp" and (runs := [each for each in recordings if each.clamp == clamp]):
            planned = [each.steps[-1] * BoardTwin.nominal(each.layout).exposure(each) for each in runs]
            time_scale[index] = sum(each.learning_time[-1] for each in runs) / max(sum(planned), 1e-30) or 1.0
    return twin.replace(time_scale=time_scale)


def measure_gates(twin: BoardTwin, recordings: Sequence[Recording]) -> tuple[BoardTwin, Values]:
    """The gates' start and limits. A limit is known only if several gates came to rest at it: one alone may just
    have found its balance there."""
    paths = [each.filled_gates for each in recordings]
    gates, first = np.vstack(paths), np.array([path[0] for path in paths])
    extremes, nominal = np.array([gates.min(), gates.max()]), twin.element.gate_range
    resting = np.zeros((gates.shape[1], 2), bool)
    for each, path in zip(recordings, paths, strict=True):
        near = np.abs(path[:, :, None] - extremes) < 0.02 * np.ptp(extremes)
        resting |= np.tensordot(np.diff(each.learning_time), near[1:] & near[:-1], 1) > 0.1 * each.learning_time[-1]
    rested = resting.sum(axis=0) >= min(_RESTING, len(resting) / 3)
    low, high = np.where(rested, extremes, [min(extremes[0], nominal[0]), max(extremes[1], nominal[1])])

    # An edge that came near a limit shows its own, and the others get a typical one.
    limits = np.array([gates.min(axis=0), gates.max(axis=0)])
    for own, shared, is_known in zip(limits, (low, high), rested, strict=True):
        came_near = (np.abs(own - shared) < 0.07 * (high - low)) & is_known
        own[~came_near] = np.median(own[came_near]) if is_known else shared
    floors = [each.gate_floor for each in recordings if each.gate_floor is not None]
    start = {"initial_gate": float(first.mean()), "initial_spread": float(first.std(axis=1).mean())}
    twin = twin.replace(gate_range=(low, high), gate_limits=limits, gate_floor=min(floors, default=None), **start)
    return twin, {"gate_range": 1.0 - rested}


def measure_pace(recordings: Sequence[Recording]) -> float:
    """V/s: the gates' RMS speed as a run begins. Every scale of time in the fit follows from it."""
    paces = []
    for run in recordings:
        moved = np.sqrt(np.mean((run.filled_gates - run.filled_gates[0]) ** 2, axis=1))
        seconds = run.learning_time - run.learning_time[0]
        reached = np.argmax(moved >= min(10 * _VISIBLE, moved.max()))
        if moved[reached] > _VISIBLE and seconds[reached] > 0:
            paces.append(moved[reached] / seconds[reached])
    if not paces:
        raise InputError(
            f"The gates move by under {_VISIBLE} V (RMS) in {', '.join(run.name for run in recordings[:4])}"
            f"{' and the other runs' * (len(recordings) > 4)}, so they do not show how the board learns. "
            "Add a longer run."
        )
    # Where the first checkpoints are far apart, the gates seem slower than they are.
    return float(np.quantile(paces, 0.75))


def find_days(recordings: Sequence[Recording]) -> tuple[tuple[float, float], ...]:
    """`BoardTwin.days`. The longest pauses between runs part them."""
    hours = np.sort([each.hour for each in recordings if each.started])
    pauses = np.diff(hours)
    longest = np.argsort(-pauses)[: _MOST_DAYS - 1]
    days = np.split(hours, np.sort(longest[pauses[longest] > _NIGHT]) + 1)
    return tuple((float(day[0]), float(day[-1])) for day in days) if len(days) > 1 else ()
