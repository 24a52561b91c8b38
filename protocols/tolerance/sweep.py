"""Raise each error level by level, on the same tasks and chips, until yield has collapsed."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import circuits
from protocols.ring.exposure import Control, control_name
from protocols.ring.runs import Arm, Outcome, run_arms
from protocols.runner import Runner
from protocols.tolerance.designs import Designs, designed
from protocols.tolerance.imperfections import IMPERFECTIONS, Others
from protocols.tolerance.settings import Settings

COLLAPSE = 0.5
"""A loss of yield so far past any margin that higher levels can move neither a budget nor its interval."""


class Case(NamedTuple):
    others: Others
    error: str
    condition: str
    side: int


@dataclass(frozen=True)
class Sweep:
    """One case's outcomes at rising levels, the first with the error absent."""

    clean: Outcome
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def levels(self) -> list[float]:
        return [outcome.arm.columns["level"] for outcome in self.outcomes]

    @property
    def solved(self) -> NDArray[np.float64]:
        """The share of chips that end at zero error, shape (levels, tasks)."""
        return np.array([outcome.solved for outcome in self.outcomes])

    @property
    def losses(self) -> NDArray[np.float64]:
        return self.clean.solved - self.solved

    @property
    def has_collapsed(self) -> bool:
        return bool(self.outcomes) and (self.clean.solved - self.outcomes[-1].solved).mean() > COLLAPSE


def _arm(settings: Settings, control: Arm, case: Case, level: float, designs: Designs) -> Arm:
    error, design = IMPERFECTIONS[case.error], designs.get((case.condition, case.side))
    arm = dataclasses.replace(
        control,
        name=f"side{case.side}-{case.others}-{case.condition}-{case.error}{level!r}",
        condition=circuits.CONDITIONS[case.condition],
        parts=error.parts(level, settings.chosen_parts, case.others, (design or control).exposure),
        draws=settings.draws,
        columns={"side": case.side, "others": case.others, "error": case.error, "level": float(level)},
    )
    arm = designed(arm, case.condition, design) if design else arm
    if error.field is not None:
        return arm
    assert not isinstance(arm.condition, str)
    correction = dataclasses.replace(arm.condition.correction, every=int(level))
    return dataclasses.replace(arm, condition=dataclasses.replace(arm.condition, correction=correction))


def run_sweeps(
    settings: Settings, runner: Runner, ideal: Mapping[Control, Outcome], designs: Designs
) -> dict[Case, Sweep]:
    """A sweep has its design, or the exposure of its condition on `ideal` parts. It must match clean runs' yield."""
    cases = [Case(*each, side) for each in settings.combinations() for side in sorted(settings.sides)]
    sweeps = {case: Sweep(ideal[Control("clean", case.side)]) for case in cases}
    controls = {
        case: ideal[Control("clean" if designs else control_name(case.condition), case.side)].arm for case in cases
    }
    levels: dict[str, list[float]] = {error: settings.levels_of(error) for error in settings.errors}
    steps = max(len(levels[case.error]) for case in sweeps)
    for step in range(steps):
        rising = [case for case, sweep in sweeps.items() if step < len(levels[case.error]) and not sweep.has_collapsed]
        if not rising:
            break
        arms = [_arm(settings, controls[case], case, levels[case.error][step], designs) for case in rising]
        for case, outcome in zip(rising, run_arms(runner, f"Level {step + 1} of at most {steps}", arms), strict=True):
            sweeps[case].outcomes.append(outcome)
    return sweeps
