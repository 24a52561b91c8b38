"""Run every arm on every seed, and gather the findings."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from analysis import Findings
from protocols.operator_library import gates, own_data, plan, report, window
from protocols.operator_library.arms import MAIN, run_arm
from protocols.operator_library.forgetting import run_stream
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.model.world import compounds
from protocols.operator_library.outcomes import Outcomes
from protocols.operator_library.scoring import order_blind_accuracy, order_blind_ceiling
from protocols.operator_library.settings import Settings
from protocols.runner import Runner, Unit

# In the units of `Arm.cost`.
_WINDOW_COST, _STREAM_COST = 8e7, 6e7


def simulate(settings: Settings, runner: Runner) -> Outcomes:
    arms, kan, scale = plan.comparison_arms(settings), plan.kan_arms(settings), plan.scale_arms(settings)
    windows = {name: label for name, (label, _) in window.WORLDS.items() if "window" in settings.sections}
    overlaps = {
        f"overlap_{overlap}": overlap for overlap in sorted(settings.overlaps) if "forgetting" in settings.sections
    }

    jobs: dict[str, tuple[Callable[[Streams], Mapping[str, Any]], float]] = {
        **{arm.name: (partial(run_arm, arm), arm.cost) for arm in arms + kan + scale},
        **{name: (partial(window.run_window, name), _WINDOW_COST) for name in windows},
        **{name: (partial(run_stream, overlap), _STREAM_COST) for name, overlap in overlaps.items()},
    }
    seeds = range(settings.seeds)
    units = [
        Unit(f"{name}-seed{seed}", partial(work, Streams(settings.seed, seed)), cost)
        for name, (work, cost) in jobs.items()
        for seed in seeds
    ]
    finished = iter(runner.run("Operator library", units))
    runs = {name: [next(finished) for _ in seeds] for name in jobs}
    blind = order_blind_accuracy(compounds(settings.primitives, settings.depth), Streams(settings.seed)("order blind"))
    return Outcomes(runs, arms, kan, scale, windows, overlaps, blind)


def _results(outcomes: Outcomes) -> dict[str, Any]:
    def by_library(suffix: str) -> dict[str, float]:
        return {kind: outcomes.mean(MAIN, kind + suffix) for kind in ("learned", "random")}

    splines = {arm.name: outcomes.mean(arm.name, "learned") for arm in outcomes.kan if arm.splines}
    return {
        "exact_accuracy": by_library("") | splines,
        "at_least_one": by_library("_at_least_one"),
        "permutation_null": by_library("_null"),
        "chance": 1 / outcomes.main.compounds,
        "order_blind": {"ceiling": order_blind_ceiling(outcomes.main.depth), "simulated": outcomes.order_blind},
        "arms": {arm.name: outcomes.intervals(arm.name) for arm in outcomes.arms},
        "kan": {arm.name: outcomes.intervals(arm.name) for arm in outcomes.kan},
        "scale": {arm.name: outcomes.intervals(arm.name) for arm in outcomes.scale},
        "window": {name: outcomes.intervals(name) for name in outcomes.windows},
        "forgetting": {name: outcomes.intervals(name) for name in outcomes.overlaps},
    }


def run(settings: Settings, runner: Runner) -> Findings:
    if settings.uses_own_data:
        return own_data.run(settings, runner)
    outcomes = simulate(settings, runner)
    return Findings(
        title="A composable operator library",
        tier="kernel",
        runs=outcomes.to_frame(),
        results=_results(outcomes),
        question=report.QUESTION,
        answer=report.answer(outcomes),
        gates=gates.judge(outcomes),
        claims=gates.CLAIMS,
        sections=report.sections(outcomes),
    )
