"""The report's sections and tables."""

import numpy as np
import pandas as pd

from analysis import Section, Table
from protocols.ring.condition_styles import condition_label
from protocols.ring.method import chips, describe_parts
from protocols.ring.runs import TASKS
from protocols.tolerance import figures
from protocols.tolerance.budgets import Budget, Exponent, Limit
from protocols.tolerance.imperfections import IMPERFECTIONS, Imperfection, Others
from protocols.tolerance.summary import costs, weaknesses
from protocols.tolerance.sweep import COLLAPSE, Case
from protocols.tolerance.tolerances import Tolerances

_BOUNDS = {"within": "", "below": "under ", "at_least": "at least "}
_TITLES = {"default": "Budgets with the other errors at their defaults", "ideal": "Budgets for each error alone"}
_READING = {
    "default": "A budget is the largest error that keeps yield within the margin, and its 95% interval follows in "
    "brackets. “No budget” means that the other errors already cost more than the margin, so improving this one part "
    "is not enough.",
    "ideal": "Here the other errors are zero, so these budgets cannot all be spent at once. The errors of a hold are "
    "the exception: they meet the default gain, input and multiplier errors, so that there is something to hold.",
}


def _level(error: Imperfection, limit: Limit) -> str:
    return error.text(limit.level or 0, digits=2 if limit.kind == "within" else 6)


def _limit_text(error: Imperfection, limit: Limit) -> str:
    return "no budget" if limit.level is None else _BOUNDS[limit.kind] + _level(error, limit)


def _range_text(low: str | None, high: str | None) -> str:
    """None is an open end."""
    if low and high:
        return f"{low} to {high}"
    return f"perhaps down to {low}" if low else f"perhaps up to {high}" if high else "uncertain"


def budget_text(error: Imperfection, budget: Budget) -> str:
    if budget.low == budget.high:
        return _limit_text(error, budget.estimate)
    low = _level(error, budget.low) if budget.low.kind in ("within", "at_least") else None
    high = _level(error, budget.high) if budget.high.kind in ("within", "below") else None
    if high and not low and budget.estimate.level is not None:
        low = "0"
    return f"{_limit_text(error, budget.estimate)} ({_range_text(low, high)})"


def _exponent_text(exponent: Exponent | None) -> str | None:
    if exponent is None:
        return None
    low, high = (f"{end:z.2f}" if np.isfinite(end) else None for end in (exponent.slope.low, exponent.slope.high))
    return f"{_BOUNDS[exponent.kind]}{exponent.slope.estimate:z.2f} ({_range_text(low, high)})"


def _overview(tolerances: Tolerances) -> Section:
    """One row for each error, under SDIL if that was swept."""
    others, rows = next(each for each in tolerances.settings.others if tolerances.swept(each)), []
    for name in tolerances.swept(others):
        error, condition = IMPERFECTIONS[name], tolerances.leading_condition(others, name)
        limits = {side: tolerances.budgets[Case(others, name, condition, side)].estimate for side in tolerances.sides}
        cells = {f"Side {side}": _limit_text(error, limit).replace("at least ", "≥ ") for side, limit in limits.items()}
        rows.append({"Error": error.title, "Condition": condition_label(condition), **cells})
    clean = ", ".join(f"{outcome.solved.mean():.0%} on side {side}" for side, outcome in tolerances.clean.items())
    table = Table(_TITLES[others], pd.DataFrame(rows), terminal=True)
    terms = (
        f"A grid of side n has 2n² edges. On ideal parts the yield is {clean}. Correlated double sampling (CDS) is "
        "SDIL through a real sample-and-hold, and autozero samples less often."
    )
    return Section("In brief", [terms, table])


def _budget_section(tolerances: Tolerances, others: Others) -> Section:
    sides, rows = tolerances.sides, []
    for name, conditions in tolerances.swept(others).items():
        error = IMPERFECTIONS[name]
        for condition in conditions:
            row: dict[str, str | None] = {"Error": error.title, "Condition": condition_label(condition)}
            for side in sides:
                row[f"Side {side}"] = budget_text(error, tolerances.budgets[Case(others, name, condition, side)])
            if len(sides) > 1:
                row["Exponent in edges"] = _exponent_text(tolerances.exponents[others, name, condition])
            rows.append(row)
    table = Table(_TITLES[others], pd.DataFrame(rows))
    first, *later = figures.budget_figures(tolerances, others)
    return Section(_TITLES[others], [_READING[others], first, table, *later])


def _weakness_section(tolerances: Tolerances) -> list[Section]:
    errors = [error for error in ("read_noise", "gate_leakage") if tolerances.sdil_and_raw(error)]
    tables = []
    for name in errors:
        error = IMPERFECTIONS[name]
        by_side = {
            f"Side {side}": {
                level: f"{each.scaled(100):z.1f}" for level, each in tolerances.yield_differences(*pair).items()
            }
            for side, pair in tolerances.sdil_and_raw(name).items()
        }
        frame = pd.DataFrame(by_side).sort_index()
        frame.insert(0, error.title, [error.text(level, digits=6) for level in frame.index])
        tables.append(Table(f"{error.label} alone: yield with SDIL minus yield uncorrected, in points", frame))
    explanation = (
        "The neutral reading brings noise of its own, so subtracting it doubles the variance of an update. Leakage "
        "drains the gate without passing through the measurement, so no reading reveals it. Both are shown with no "
        "other error, where SDIL has nothing to gain."
    )
    figure = figures.weakness_figure(tolerances, errors)
    return [Section("Where SDIL loses", [explanation, *weaknesses(tolerances), figure, *tables])] if errors else []


def _cost_section(tolerances: Tolerances) -> Section:
    rows: dict[tuple[str, int], dict[str, object]] = {}
    for cost in costs(tolerances).itertuples():
        row = rows.setdefault((cost.condition, cost.interval), {"Condition": condition_label(cost.condition)})
        row["Windows between readings"] = str(cost.interval) if cost.interval else None
        row[f"Side {cost.side}"] = f"{cost.neutral_observations:,} / {cost.stored_scalars:,}"
    caption = "Neutral observations / stored values, over all edges of one run"
    return Section("What each correction costs", [Table(caption, pd.DataFrame(rows.values()))])


def _confirmation_section(confirmed: pd.DataFrame) -> Section:
    frame = confirmed.assign(
        error=[IMPERFECTIONS[name].title for name in confirmed["error"]],
        condition=confirmed["condition"].map(condition_label),
        level=[IMPERFECTIONS[row.error].text(row.level, digits=6) for row in confirmed.itertuples()],
    )
    frame.columns = ["Others", "Error", "Condition", "Level", "Runs", "Kernel solves", "ngspice solves", "Same verdict"]
    explanation = (
        "At the last level that passes and the first that fails, ngspice finds every state of some runs again, with "
        "the same chips and noise. Unsolved and solved runs are picked by turns, so the counts are not yields unless "
        "every run is repeated. Long runs amplify rounding, and a marginal run can fall either way."
    )
    return Section("Confirmation in ngspice", [explanation, Table("Side 4, at the edges of the budgets", frame)])


def _method(tolerances: Tolerances) -> Section:
    settings = tolerances.settings
    element = settings.element_words
    return Section(
        "Method",
        [
            f"Periodic {element} grids learn {len(TASKS)} ring tasks for {settings.epochs} epochs, on "
            f"{chips(settings.draws)} for each task and side. Yield is the share of runs that end at zero error. Every "
            "level and condition scales the same random draws. A sweep stops once yield is over "
            f"{100 * COLLAPSE:g} points below that of ideal parts.",
            *["Each condition has the front-end gain, clamp and exposure of its design, as runs.csv lists them."]
            * bool(settings.designs),
            *describe_parts({"default": settings.chosen_parts}),
            "A budget is where the loss of yield first passes the margin, interpolated in the logarithm of the level. "
            "Intervals come from 10,000 resamples of the tasks, the same for every case. The exponent is the slope of "
            "log(budget) against log(edges), over all sides. A budget outside the swept range makes it a bound.",
        ],
    )


def sections(tolerances: Tolerances, confirmed: pd.DataFrame | None) -> list[Section]:
    return [
        _overview(tolerances),
        *(_budget_section(tolerances, others) for others in tolerances.settings.others if tolerances.swept(others)),
        *_weakness_section(tolerances),
        _cost_section(tolerances),
        *([] if confirmed is None else [_confirmation_section(confirmed)]),
        _method(tolerances),
    ]
