"""The 40 ring tasks on a grid, as work units. Shared by the studies that teach them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import circuits
from circuits.checks import require_memory
from circuits.io.recipes import Recipe
from circuits.io.saved import network_bytes
from circuits.solving.wiring import Wiring
from protocols.runner import Arrays, Runner, Unit

TASKS = circuits.ring_tasks()
WINDOWS_PER_EPOCH = len(TASKS[0].inputs)
CHANCE = 0.5
"""The error of guessing."""


@dataclass(frozen=True, kw_only=True)
class Arm:
    """One condition on one network, for every ring task and draw."""

    name: str
    """Names its stored units, so two arms with one name must be the same work."""
    network: circuits.Network
    condition: circuits.Condition | str
    exposure: float
    epochs: int
    batch: int
    seed: int
    parts: circuits.Parts | circuits.Chip = circuits.IDEAL_PARTS
    draws: int = 1
    patterns: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """By task name, initial gates that replace the drawn pattern of 32."""
    count_energy: bool = False
    open_engine: Callable[[], AbstractContextManager[circuits.Engine | None]] = nullcontext
    examine: Callable[[circuits.Training, Any], Arrays] | None = None
    """Further columns for a unit's runs, from its training and its engine."""
    tasks_per_unit: int = len(TASKS)
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Put in front of each row of its runs."""
    network_file: str = ""
    """Where in the results folder its network and any `Chip` are saved, if columns cannot describe them."""

    @property
    def recipe_columns(self) -> dict[str, Any]:
        """Put at the end of each row, so that `python -m netlists --runs` can rebuild the run from it."""
        condition = circuits.CONDITIONS[self.condition] if isinstance(self.condition, str) else self.condition
        shared = {name: getattr(self, name) for name in ("parts", "seed", "epochs", "batch")}
        return Recipe(self.network, condition=condition, **shared).columns(self.network_file, not self.patterns)


@dataclass(frozen=True)
class Outcome:
    """An arm's runs, ordered by draw and then by task."""

    arm: Arm
    runs: pd.DataFrame
    curves: NDArray[np.float64]
    """The mean error over tasks and draws, before the first epoch and after each."""
    first_gates: NDArray[np.float64]
    """The trained gates of the first task's first draw."""

    def by_run(self, endpoint: str) -> NDArray[np.float64]:
        """Shape (draws, tasks). A run that failed numerically counts as error 1."""
        if endpoint == "ends_at_zero":
            return (self.by_run("final_error") == 0).astype(float)
        if endpoint == "updates_to_stable_zero":
            return self.by_run("epochs_to_stable_zero") * WINDOWS_PER_EPOCH * self.arm.network.plastic.sum()
        values = self.runs[endpoint].to_numpy(float).reshape(-1, len(TASKS))
        return np.nan_to_num(values, nan=1.0) if endpoint in ("final_error", "curve_area") else values

    def by_task(self, endpoint: str) -> NDArray[np.float64]:
        """Averaged over draws first, so that tasks are the independent units."""
        return self.by_run(endpoint).mean(axis=0)

    @property
    def solved(self) -> NDArray[np.float64]:
        """For each task, the share of its draws that end at zero error."""
        return self.by_task("ends_at_zero")

    @property
    def is_lucky(self) -> bool:
        """Whether over a tenth of its runs touch zero error and yet end above it."""
        return bool((self.by_run("reached_zero") > self.by_run("ends_at_zero")).mean() > 0.1)


def failure_warnings(runs: pd.DataFrame) -> list[str]:
    failed = int((runs["status"] != "ok").sum())
    return [f"{failed:,} of {len(runs):,} runs failed numerically, and count as error 1."] * bool(failed)


def check_size(arms: Sequence[Arm], workers: int) -> None:
    """Refuse arms whose running units and gathered results would not fit in memory together."""
    kept = sum(arm.draws * (8 * (arm.epochs + arm.network.edge_count) + 2000 * len(TASKS)) for arm in arms)
    largest = max(arms, key=lambda arm: arm.network.edge_count)
    needed = kept + workers * 48 * len(TASKS) * (largest.epochs + largest.network.edge_count)
    remedy = "Use smaller sides, or fewer draws, epochs or threads."
    require_memory("This study", needed, remedy)  # First without the factor, whose analysis takes time.
    require_memory("This study", needed + workers * Wiring(largest.network).bytes_per_group(), remedy)


def run_arms(runner: Runner, label: str, arms: Sequence[Arm]) -> list[Outcome]:
    plans = [_units(arm) for arm in arms]
    stored = {arm.network_file: arm for arm in arms if arm.network_file}
    runner.folder.expect(*stored)
    done = iter(runner.run(label, [unit for plan in plans for unit in plan]))
    for name, arm in stored.items():
        chip = arm.parts if isinstance(arm.parts, circuits.Chip) else None
        runner.folder.write(name, network_bytes(arm.network, chip=chip))
    return [_outcome(arm, [next(done) for _ in plan]) for arm, plan in zip(arms, plans, strict=True)]


def repeat_run(arm: Arm, run: int) -> dict[str, Any]:
    """Train the run in row `run` of the arm's outcome alone, and return its columns."""
    unit = _train(replace(arm, tasks_per_unit=1), *divmod(run, len(TASKS)))
    return {name: values[0] for name, values in unit.items() if name not in ("summed_errors", "first_gates")}


def _units(arm: Arm) -> list[Unit]:
    cost = arm.network.edge_count**1.2 * arm.tasks_per_unit
    return [
        Unit(f"{arm.name}-draw{draw}-task{first}", partial(_train, arm, draw, first), cost)
        for draw in range(arm.draws)
        for first in range(0, len(TASKS), arm.tasks_per_unit)
    ]


def _train(arm: Arm, draw: int, first: int) -> Arrays:
    tiled = {name: pattern[arm.network.gate_pattern] for name, pattern in arm.patterns.items()}
    runs = [circuits.Run(task, draw, gates=tiled.get(task.name)) for task in TASKS[first : first + arm.tasks_per_unit]]
    with arm.open_engine() as engine:
        training = circuits.train(
            arm.network,
            runs,
            parts=arm.parts,
            condition=arm.condition,
            exposure=arm.exposure,
            epochs=arm.epochs,
            batch=arm.batch,
            seed=arm.seed,
            count_energy=arm.count_energy,
            engine=engine,
            threads=1,
        )
    summed_errors = np.nan_to_num(training.errors, nan=1.0).sum(axis=0)
    columns = training.endpoints() | (arm.examine(training, engine) if arm.examine else {})
    columns.pop("initial_gate_set", None)  # Only some units would have it.
    return {**columns, "summed_errors": summed_errors, "first_gates": training.gates[0]}


def _outcome(arm: Arm, units: Sequence[Arrays]) -> Outcome:
    columns = [name for name in units[0] if name not in ("summed_errors", "first_gates", *arm.columns)]
    measured = {name: np.concatenate([unit[name] for unit in units]) for name in columns}
    runs = pd.DataFrame({**arm.columns, **measured, **arm.recipe_columns})
    curves = np.sum([unit["summed_errors"] for unit in units], axis=0) / len(runs)
    return Outcome(arm, runs, curves, units[0]["first_gates"])
