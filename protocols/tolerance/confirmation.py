"""Repeat in ngspice some runs of the points on either side of each budget."""

from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

import netlists
from protocols.ring.runs import Arm, Outcome, repeat_run
from protocols.runner import Runner, Unit
from protocols.tolerance.settings import CONFIRMED_SIDE
from protocols.tolerance.tolerances import Tolerances


def edge_points(tolerances: Tolerances) -> list[Outcome]:
    """The last level that passes and the first that fails. A case without a budget has no edge."""
    return [
        outcome
        for case, budget in tolerances.budgets.items()
        if case.side == CONFIRMED_SIDE and budget.passing_levels
        for outcome in tolerances.sweeps[case].outcomes[budget.passing_levels - 1 : budget.passing_levels + 1]
    ]


def chosen_runs(outcome: Outcome, count: int, seed: int) -> list[int]:
    """Unsolved and solved runs by turns: the few unsolved ones set a budget, and a plain sample would miss them."""
    order = np.random.default_rng(seed).permutation(len(outcome.runs))
    solved = outcome.by_run("final_error").ravel()[order] == 0
    turns = chain.from_iterable(zip_longest(order[~solved], order[solved]))
    return sorted([int(run) for run in turns if run is not None][:count])


def _unit(arm: Arm, run: int) -> Unit:
    return Unit(f"{arm.name}-ngspice{run}", partial(repeat_run, replace(arm, open_engine=netlists.Ngspice), run))


def confirm(tolerances: Tolerances, runner: Runner) -> pd.DataFrame:
    """One row for each ngspice run, with its twin's `kernel_final_error`."""
    settings = tolerances.settings
    jobs = [
        (outcome, run)
        for outcome in edge_points(tolerances)
        for run in chosen_runs(outcome, settings.confirm_runs, settings.seed)
    ]
    units = [_unit(outcome.arm, run) for outcome, run in jobs]
    return pd.DataFrame(
        {
            **outcome.arm.columns,
            **{name: value.item() for name, value in arrays.items()},
            **outcome.arm.recipe_columns,
            "kernel_final_error": outcome.runs["final_error"][run],
        }
        for (outcome, run), arrays in zip(jobs, runner.run("Confirming in ngspice", units), strict=True)
    )


def agreement(repeats: pd.DataFrame) -> pd.DataFrame:
    """Counts of runs at each point. A run that failed numerically is unsolved, and agrees with nothing."""
    kernel, spice = repeats["kernel_final_error"], repeats["final_error"]
    counts = repeats.assign(
        runs=1,
        kernel_solved=kernel == 0,
        ngspice_solved=spice == 0,
        same_verdict=((kernel == 0) == (spice == 0)) & kernel.notna() & spice.notna(),
    )
    totals = counts.groupby(["others", "error", "condition", "level"], sort=False)
    return totals[["runs", "kernel_solved", "ngspice_solved", "same_verdict"]].sum().reset_index()
