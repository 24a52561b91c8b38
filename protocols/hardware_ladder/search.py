"""The choice of each circuit's design, with the same budget for all, on chips and gates that are never judged.

A search starts from the side below, tries the untried designs nearest to its best so far, and gives the best two more
runs. Designs lie a factor of two apart.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import circuits
from circuits import Design
from circuits.arrays import Floats
from circuits.exceptions import InputError
from protocols.hardware_ladder.cases import Case, tracks
from protocols.hardware_ladder.settings import CANDIDATES, Settings
from protocols.ring.runs import TASKS, WINDOWS_PER_EPOCH
from protocols.runner import Arrays, Runner, Unit

GAINS = tuple(2.0**power for power in range(9))
NUDGES = tuple(2.0**power for power in range(7))
PACES = tuple(2.0**power for power in range(-4, 7))
"""s: exposure × gain² × nudge on side 32, which sets how fast gates learn. On other sides it goes with the edges."""
ROUND, FINALISTS = 8, 2
# Small rings are the hard ones, and decide the yield.
FIRST_TASKS = (0, 11, 18, 25, 32, 33, 34, 35)
FURTHER_TASKS = (5, 7, 13, 14, 15, 20, 21, 22, 28, 29, 30, 31, 36, 37, 38, 39)
SCORES = ("final_error", "late_error", "seconds_in_error")
"""Means over runs, of which each breaks the ties of the one before. Late is the second half of training. The last
is the area under the error curve against the circuit's time, so that of two equally good designs the faster wins."""
# s: about what a window takes besides its exposure.
_OVERHEAD = 1e-4

Point = tuple[float, float, float, float]
"""The logarithms to base 2 of a gain, a nudge and a pace, then 1 for a centred clamp."""
_START: Point = (5, 3, 2, 1)


def rounds(side: int) -> int:
    return max(24 // side, 1)


def design_seed(settings: Settings) -> int:
    """Beyond every seed that a study can be given, so no run ever judges these chips."""
    return settings.seed + 2**32


@dataclass(frozen=True)
class Choice:
    trials: pd.DataFrame
    """The designs that were tried, with their runs and scores, the chosen one first."""

    @property
    def point(self) -> Point:
        return tuple(self.trials.iloc[0][["gain_step", "nudge_step", "pace_step", "centred"]].astype(float))

    @property
    def design(self) -> Design:
        row = self.trials.iloc[0]
        return Design(float(row.front_end_gain), float(row.nudge), bool(row.centred), float(row.exposure))

    @property
    def scores(self) -> Floats:
        return self.trials.iloc[0][list(SCORES)].to_numpy(float)


def _designs(settings: Settings, case: Case, element: circuits.Element) -> dict[Point, Design]:
    gains = [settings.part_changes["front_end_gain"]] if "front_end_gain" in settings.part_changes else GAINS
    nudges = [settings.gentle_nudge] if case.track.gentle else [settings.nudge] if settings.nudge else NUDGES
    period = settings.grade(case.track.grade).window_period or math.inf
    scale = (case.side / 32) ** 2 * circuits.RESISTOR.learning_rate / element.learning_rate
    designs: dict[Point, Design] = {}
    for gain, nudge, pace, centred in itertools.product(gains, nudges, [1] if settings.exposure else PACES, (1, 0)):
        exposure = settings.exposure or float(f"{pace * scale / gain**2 / nudge:.3g}")
        if exposure <= period:
            point = (math.log2(gain), math.log2(nudge), math.log2(pace), centred)
            designs[point] = Design(gain, nudge, bool(centred), exposure)
    if not designs:
        raise InputError(f"No exposure for side {case.side} fits in {period} s. Raise --window-period.")
    return designs


def _scores(settings: Settings, case: Case, network: circuits.Network, design: Design, tasks: Sequence[int]) -> Floats:
    """Shape (tasks, scores). A run that fails counts as error 1."""
    training = circuits.train(
        network,
        [TASKS[task] for task in tasks],
        parts=design.parts(settings.grade(case.track.grade)),
        condition=design.condition(circuits.CONDITIONS[case.condition]),
        exposure=design.exposure,
        epochs=settings.epochs,
        batch=settings.batch,
        seed=design_seed(settings),
        threads=1,
    )
    errors = np.nan_to_num(training.errors, nan=1.0)
    seconds = errors.sum(axis=1) * WINDOWS_PER_EPOCH * (design.exposure + _OVERHEAD)
    return np.transpose([errors[:, -1], errors[:, settings.epochs // 2 :].mean(axis=1), seconds])


def search(settings: Settings, case: Case, network: circuits.Network, start: Point) -> Arrays:
    """The columns of `Choice.trials`."""
    designs = _designs(settings, case, network.element)
    scores: dict[Point, Floats] = {}

    def ranked(points: Sequence[Point]) -> list[Point]:
        return sorted(points, key=lambda point: tuple(scores[point].mean(axis=0)))

    best = min(designs, key=partial(math.dist, start))
    for _ in range(rounds(case.side)):
        for point in sorted(designs.keys() - scores, key=lambda point: (math.dist(best, point), point))[:ROUND]:
            scores[point] = _scores(settings, case, network, designs[point], FIRST_TASKS)
        best = ranked(list(scores))[0]
    order = ranked(list(scores))
    for point in order[:FINALISTS]:
        scores[point] = np.vstack([scores[point], _scores(settings, case, network, designs[point], FURTHER_TASKS)])
    order[:FINALISTS] = ranked(order[:FINALISTS])
    rows = (
        vars(designs[point])
        | {"runs": len(scores[point])}
        | dict(zip(SCORES, scores[point].mean(axis=0), strict=True))
        | dict(zip(("gain_step", "nudge_step", "pace_step"), point, strict=False))
        for point in order
    )
    return {str(name): column.to_numpy() for name, column in pd.DataFrame(rows).items()}


def choose_designs(settings: Settings, runner: Runner, networks: Mapping[int, circuits.Network]) -> dict[Case, Choice]:
    starts = {(track, name): _START for track, names in tracks(settings).items() for name in names}
    choices = {}
    for side, network in networks.items():
        cases = [Case(*each, side) for each in starts]
        units = [
            Unit(f"{case.name}-design", partial(search, settings, case, network, starts[case[:2]])) for case in cases
        ]
        for case, trials in zip(cases, runner.run(f"Designing for side {side}", units), strict=True):
            choices[case] = Choice(pd.DataFrame(trials))
            starts[case[:2]] = choices[case].point
    return choices


def name_the_best(choices: Mapping[Case, Choice], grade: str) -> str | None:
    """The candidate whose chosen designs scored best on the design chips, summed over the sides."""
    totals: dict[str, Floats] = {}
    for case, choice in choices.items():
        if case.track == (grade, False) and case.condition in CANDIDATES:
            totals[case.condition] = totals.get(case.condition, 0) + choice.scores
    return min(totals, key=lambda name: tuple(totals[name]), default=None)
