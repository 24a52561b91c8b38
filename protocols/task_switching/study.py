"""Sweep the period, measure the recordings the same way, and report both."""

from collections.abc import Mapping
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis import Figure, Findings, Interval, Section, Table
from protocols.ring.condition_styles import condition_label, listed_by_condition
from protocols.runner import Runner
from protocols.task_switching import gates
from protocols.task_switching.board import measure_recordings
from protocols.task_switching.figures import draw_periods
from protocols.task_switching.pairs import PAIRS
from protocols.task_switching.settings import Settings
from protocols.task_switching.sweep import run_sweep

# A squared error that vanishes at this many decimals is rounding.
_DIGITS = 20


def _floor_tables(results: Mapping[str, Mapping[str, Any]]) -> list[Table]:
    def cell(each: Mapping[str, Any], key: str, condition: str, spec: str) -> str | None:
        return format(each[key][condition], spec) if condition in each.get(key, {}) else None

    rows = [
        {
            "Tasks": pair.capitalize(),
            "Condition": condition_label(name),
            "Combined error (V²)": f"{Interval(*np.round(astuple(means[0]), _DIGITS)):.2g}",
            "Floor removed": cell(each, "floor_removed", name, ".1%"),
            "Span exponent": cell(each, "span_exponent", name, ".2f"),
        }
        for pair, each in results.items()
        for name, means in each.get("combined_error", {}).items()
    ]
    return [Table("At the shortest periods: mean [95% interval]", pd.DataFrame(rows))] if rows else []


def _answer(results: Mapping[str, Mapping[str, Any]], parts: str) -> str:
    def sentence(pair: str, each: Mapping[str, Any]) -> str:
        if not each["chips"]:
            return f"In {pair}, every chip had a failed run."
        errors = each["combined_error"]
        shown = [name for name in ("raw", "sdil", "clean") if name in errors] or list(errors)
        listed = listed_by_condition({name: f"{round(errors[name][0].estimate, _DIGITS):.2g} V²" for name in shown})
        removed = each.get("floor_removed", {}).get("sdil")
        ending = f", so SDIL removes {removed.estimate:.0%} of the floor." if removed else "."
        return f"In {pair}, the error at the shortest period is {listed}{ending}"

    caveat = f"These are training errors of a model on {parts} parts, in which SDIL's subtraction is ideal."
    return " ".join([*(sentence(*each) for each in results.items()), caveat])


def _warnings(results: Mapping[str, Mapping[str, Any]], notes: list[str]) -> list[str]:
    failed = sum(each["failed_chips"] for each in results.values())
    warnings = {
        f"{failed} chips had a failed run, and are left out of the means.": failed,
        f"{len(notes)} files were left aside; the report names them.": len(notes),
    }
    return [text for text, count in warnings.items() if count]


def run(settings: Settings, runner: Runner) -> Findings:
    notes: list[str] = []
    measured = measure_recordings(settings, runner, notes)
    runs = run_sweep(settings, runner)
    results = {pair.name: gates.summarise(runs[runs.pair == pair.name], settings.seed) for pair in PAIRS}
    parts = settings.parts if isinstance(settings.parts, str) else "your"
    caption = (
        f"Means over {settings.draws} chips of {parts} parts, with 95% intervals. Triangles stand for anything lower. "
        "Slopes are fitted to the three shortest periods."
    )
    method = (
        "A 4×4 network learns two tasks in turn, and each has one turn in a period. "
        "Combined error is the mean squared shortfall over the samples of both tasks, at the moments of switching. "
        "Cycle span is the distance between the gates at one switch and at the next."
    )
    figure = Figure("periods", caption, partial(draw_periods, results, measured), (7.5, 5.2))
    sections = [Section("Error and span against period", [method, figure, *_floor_tables(results)])]
    if settings.recordings:
        caveat = (
            "The solid black line is a twin of the board, fitted to these recordings and replaying each from its "
            "initial gates, so it is no prediction. The coloured lines are a model with drawn parts."
        )
        columns = ["Recording", "Tasks", "Period (s)", "Error (V²)", "Span (V)", "Twin's error (V²)", "Twin's span (V)"]
        cycles = measured.set_axis(columns, axis=1)
        sections.append(Section("The board", [caveat, Table("Cycles, measured and replayed", cycles), *notes]))
    return Findings(
        title="Task switching: the error floor and the cycle span",
        tier="kernel",
        runs=runs,
        results=results | {"measured": measured.to_dict("records"), "left_aside": notes},
        question="Does component error leave a floor when two tasks alternate, and does SDIL remove it?",
        answer=_answer(results, parts),
        headlines=_warnings(results, notes),
        gates=gates.judge(results, settings.conditions),
        claims=gates.CLAIMS,
        sections=sections,
    )
