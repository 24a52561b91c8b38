"""Choosing each network's exposure from clean runs alone."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.figure
import numpy as np
import pandas as pd

import circuits
from analysis import PALETTE, Figure, Section, Table
from circuits.devices.presets import ELEMENTS
from protocols.ring.runs import Arm, Outcome, run_arms
from protocols.ring.settings import RingSettings
from protocols.runner import Runner

CANDIDATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
"""Seconds."""


def clean_arm(settings: RingSettings, side: int, network: circuits.Network | None = None, **details: Any) -> Arm:
    """The arm that a study's others on this side derive from. An exposure yet to be chosen is a placeholder."""
    element = settings.choose_element()
    return Arm(
        name=f"side{side}-clean",
        network=network or circuits.periodic_grid(side, element),
        network_file="" if network is None and element in ELEMENTS.values() else f"networks/side{side}.npz",
        condition="clean",
        exposure=settings.exposure or CANDIDATES[0],
        epochs=settings.epochs,
        batch=settings.batch,
        seed=settings.seed,
        **details,
    )


@dataclass(frozen=True)
class ExposureChoice:
    trials: Sequence[Outcome]
    """Clean runs at each of the `CANDIDATES`."""

    @property
    def mean_errors(self) -> list[float]:
        return [float(trial.by_task("final_error").mean()) for trial in self.trials]

    @property
    def chosen(self) -> Outcome:
        """The shortest with the lowest error: a longer exposure only gives component errors more time."""
        return self.trials[int(np.argmin(self.mean_errors))]

    @property
    def exposure(self) -> float:
        return self.chosen.arm.exposure

    @property
    def remark(self) -> str:
        reason = "shortest that solves every task" if min(self.mean_errors) == 0 else "none solves every task"
        return reason + ("; at an end of the range" if self.exposure in (CANDIDATES[0], CANDIDATES[-1]) else "")


def select_exposures(runner: Runner, arms: Mapping[int, Arm]) -> dict[int, ExposureChoice]:
    """Try every candidate on one arm for each side. The arms' own condition, draws and exposure are not used."""
    trials = [
        dataclasses.replace(arm, name=f"{arm.name}-exposure{exposure:g}", condition="clean", draws=1, exposure=exposure)
        for arm in arms.values()
        for exposure in CANDIDATES
    ]
    outcomes = iter(run_arms(runner, "Choosing exposures on clean runs", trials))
    return {side: ExposureChoice([next(outcomes) for _ in CANDIDATES]) for side in arms}


def selection_section(selections: Mapping[int, ExposureChoice]) -> Section:
    def draw(figure: matplotlib.figure.Figure) -> None:
        axes = figure.subplots()
        for index, (side, selection) in enumerate(selections.items()):
            colour, errors = PALETTE[index % len(PALETTE)], 100 * np.array(selection.mean_errors)
            axes.plot(CANDIDATES, errors, "o-", color=colour, label=f"side {side}")
            axes.plot(selection.exposure, errors.min(), "o", color=colour, fillstyle="none", markersize=8 + 1.5 * index)
        axes.set(xscale="log", xlabel="Exposure (s)", ylabel="Clean final error (%)")
        axes.set_xticks(CANDIDATES, [f"{exposure:g}" for exposure in CANDIDATES])
        axes.minorticks_off()
        figure.legend(loc="outside right upper")

    rows = [(side, each.exposure, f"{min(each.mean_errors):.2%}", each.remark) for side, each in selections.items()]
    table = pd.DataFrame(rows, columns=["Side", "Exposure (s)", "Clean final error", "Why"])
    return Section(
        "Exposure",
        [
            "Each side's exposure is chosen on clean runs alone, and then used for every condition.",
            Table("Chosen exposures", table, terminal=True),
            Figure(
                "exposure_selection", "Clean final error at each candidate. Rings mark the choices.", draw, (6, 2.8)
            ),
        ],
    )
