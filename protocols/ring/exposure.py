"""Each clamp's control on ideal parts, and the exposure that those runs alone choose for it."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib.figure
import numpy as np
import pandas as pd

import circuits
from analysis import PALETTE, Figure, Section, Table, chance_line, shared_legend
from circuits.devices.presets import ELEMENTS
from protocols.ring.condition_styles import condition_label
from protocols.ring.runs import CHANCE, Arm, Outcome, run_arms
from protocols.ring.settings import RingSettings
from protocols.runner import Runner

CANDIDATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
"""Seconds, without front-end gain. A gain divides them by its square."""


class Control(NamedTuple):
    name: str
    side: int


def control_name(condition: str) -> str:
    """The runs on ideal parts that a condition is measured from. One with its own clamp has its own."""
    shares_clamp = circuits.CONDITIONS[condition].clamp == circuits.CONDITIONS["clean"].clamp
    return "clean" if shares_clamp else f"{condition}_ideal_parts"


def control_arms(
    settings: RingSettings, side: int, network: circuits.Network | None = None, **details: Any
) -> dict[Control, Arm]:
    """The arms that a study's others on this side derive from. An exposure yet to be chosen is a placeholder."""
    element = settings.choose_element()
    clean = Arm(
        name="",
        network=network or circuits.periodic_grid(side, element),
        network_file="" if network is None and element in ELEMENTS.values() else f"networks/side{side}.npz",
        condition="clean",
        parts=settings.choose_parts("ideal").without_errors(),
        exposure=settings.exposure or CANDIDATES[0],
        epochs=settings.epochs,
        batch=settings.batch,
        seed=settings.seed,
        **details,
    )
    others = {control_name(name): name for name in settings.conditions if control_name(name) != "clean"}
    return {
        Control(name, side): dataclasses.replace(clean, name=f"side{side}-{name}", condition=condition)
        for name, condition in {"clean": "clean", **others}.items()
    }


@dataclass(frozen=True)
class ExposureChoice:
    trials: Sequence[Outcome]
    """A control's runs at each of the `CANDIDATES`."""

    @property
    def candidates(self) -> list[float]:
        return [trial.arm.exposure for trial in self.trials]

    @property
    def mean_errors(self) -> list[float]:
        return [float(trial.by_task("final_error").mean()) for trial in self.trials]

    @property
    def chosen(self) -> Outcome:
        """The shortest with the lowest error: a longer exposure only gives component errors more time."""
        return self.trials[int(np.argmin(self.mean_errors))]

    @property
    def fastest(self) -> Outcome:
        """By another rule that is as fair: of those with the lowest error, the soonest at stable zero."""
        epochs = [trial.by_task("epochs_to_stable_zero").mean() for trial in self.trials]
        return self.trials[np.lexsort((epochs, self.mean_errors))[0]]

    @property
    def exposure(self) -> float:
        return self.chosen.arm.exposure

    @property
    def remark(self) -> str:
        reason = "shortest that solves every task" if min(self.mean_errors) == 0 else "none solves every task"
        return reason + (
            "; at an end of the range" if self.exposure in (self.candidates[0], self.candidates[-1]) else ""
        )


def choose_exposures(
    settings: RingSettings, runner: Runner, controls: Mapping[Control, Arm]
) -> tuple[dict[Control, Arm], dict[Control, ExposureChoice]]:
    """The controls at their exposures, and how each was chosen unless the settings give one.

    A chosen trial is the control itself, so its stored units are found again by name.
    """
    if settings.exposure:
        return dict(controls), {}
    trials = [
        dataclasses.replace(arm, name=f"{arm.name}-exposure{exposure:g}", exposure=exposure)
        for arm in controls.values()
        for exposure in (candidate / arm.parts.front_end_gain**2 for candidate in CANDIDATES)
    ]
    outcomes = iter(run_arms(runner, "Choosing exposures on ideal parts", trials))
    choices = {control: ExposureChoice([next(outcomes) for _ in CANDIDATES]) for control in controls}
    return {control: choice.chosen.arm for control, choice in choices.items()}, choices


def exposure_sections(choices: Mapping[Control, ExposureChoice]) -> list[Section]:
    """Empty if the exposure was given."""
    names, sides = list(dict.fromkeys(each.name for each in choices)), sorted({each.side for each in choices})

    def draw(figure: matplotlib.figure.Figure) -> None:
        panels = dict(zip(names, figure.subplots(1, len(names), sharey=True, squeeze=False)[0], strict=True))
        for (name, side), choice in choices.items():
            index, errors = sides.index(side), 100 * np.array(choice.mean_errors)
            colour, axes = PALETTE[index % len(PALETTE)], panels[name]
            axes.plot(choice.candidates, errors, "o-", color=colour, label=f"Side {side}")
            axes.plot(choice.exposure, errors.min(), "o", color=colour, fillstyle="none", markersize=7 + 1.5 * index)
        for name, axes in panels.items():
            chance_line(axes, 100 * CHANCE)
            axes.set(xscale="log", xlabel="Exposure (s)", title=condition_label(name))
            axes.set_xticks(ticks := choice.candidates[::2], [f"{exposure:.3g}" for exposure in ticks])
            axes.minorticks_off()
            axes.set_ylim(bottom=-4)
        panels["clean"].set_ylabel("Final error (%)")
        shared_legend(figure)

    rows = [
        (condition_label(name), side, choice.exposure, f"{min(choice.mean_errors):.2%}", choice.remark)
        for each in names
        for (name, side), choice in choices.items()
        if name == each
    ]
    blocks: list[str | Table | Figure] = [
        "Each side's exposure is chosen on ideal parts alone, and then used for every condition. A condition with a "
        "clamp of its own, such as overclamping, gets its own choice from the same candidates.",
        Figure("exposure_selection", "Final error by exposure. Rings mark the choices.", draw, (7, 2.8)),
        Table("Chosen exposures", pd.DataFrame(rows, columns=["Runs", "Side", "Exposure (s)", "Final error", "Why"])),
    ]
    return [Section("Exposure", blocks)] if choices else []
