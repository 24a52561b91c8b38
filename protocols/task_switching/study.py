"""Sweep the period, measure the recordings the same way, and report both."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

import circuits
from analysis import Figure, Findings, Section, Table
from circuits.board.recordings.cycles import Cycle, measure_cycle
from circuits.exceptions import InputError
from protocols.runner import Runner
from protocols.task_switching import gates
from protocols.task_switching.figures import draw_periods
from protocols.task_switching.pairs import PAIRS
from protocols.task_switching.settings import Settings
from protocols.task_switching.sweep import run_sweep


def _measure_recordings(settings: Settings, notes: list[str]) -> pd.DataFrame:
    """Each alternating run goes beside the pair of tasks that has its loss."""
    pair_of, rows = {pair.loss: pair.name for pair in PAIRS}, []
    if settings.recordings:
        skip = notes.append if settings.skip_unreadable else None
        runs = circuits.read_recordings(settings.recordings, skip=skip, note=notes.append)
        rows = [
            (run.name, pair_of[run.loss], run.period, *measure_cycle(run, run.gates, run.outputs))
            for run in runs
            if run.alternates
        ]
        if not rows:
            raise InputError(f"None of the {len(runs)} recordings in {settings.recordings} alternates tasks.")
    measured = pd.DataFrame(rows, columns=["recording", "pair", "period", *Cycle._fields])
    unsettled = measured.recording[measured.span.isna()]
    notes += [f"{name} has no late turn with a checkpoint at both of its ends." for name in unsettled]
    return measured.dropna().sort_values(["pair", "period"])


def _floor_table(results: Mapping[str, Mapping[str, Any]]) -> Table:
    def cell(each: Mapping[str, Any], key: str, condition: str, spec: str) -> str | None:
        return format(each[key][condition], spec) if condition in each.get(key, {}) else None

    rows = [
        (
            pair,
            name,
            f"{means[0]:.2g}",
            cell(each, "floor_removed", name, ".1%"),
            cell(each, "span_exponent", name, ".2f"),
        )
        for pair, each in results.items()
        for name, means in each.get("combined_error", {}).items()
    ]
    columns = ["Tasks", "Condition", "Combined error (V²)", "Floor removed", "Span exponent"]
    return Table("At the shortest periods", pd.DataFrame(rows, columns=columns), terminal=True)


def _headlines(results: Mapping[str, Mapping[str, Any]]) -> list[str]:
    lines = []
    for pair, each in results.items():
        if removed := each.get("floor_removed", {}).get("sdil"):
            raw, sdil, clean = (each["combined_error"][name][0].estimate for name in ("raw", "sdil", "clean"))
            lines.append(
                f"{pair.capitalize()}: SDIL removes {removed:.1%} of the floor. At the shortest period the combined "
                f"error is {raw:.2g} V² raw, {sdil:.2g} with SDIL and {clean:.2g} on ideal parts."
            )
        if each["failed_chips"]:
            lines.append(f"{pair.capitalize()}: {each['failed_chips']} chips had a failed run, and are left out.")
    return lines


def run(settings: Settings, runner: Runner) -> Findings:
    notes: list[str] = []
    measured = _measure_recordings(settings, notes)
    runs = run_sweep(settings, runner)
    results = {pair.name: gates.summarise(runs[runs.pair == pair.name], settings.seed) for pair in PAIRS}
    caption = f"Means over chips of {settings.parts} parts, with 95% intervals. Triangles stand for anything lower."
    method = (
        "Combined error is the mean squared shortfall over the samples of both tasks, at the moments of switching. "
        "Cycle span is the distance between the gates at one switch and at the next."
    )
    figure = Figure("periods", caption, partial(draw_periods, results, measured), (7, 5.2))
    sections = [Section("Error and span against period", [method, figure, _floor_table(results)])]
    if settings.recordings:
        caveat = "The lines above are a resistor model with drawn parts. They are not fitted to these recordings."
        sections.append(Section("The board", [caveat, Table("Measured cycles", measured), *notes]))
    return Findings(
        title="Task switching: the error floor and the cycle span",
        tier="kernel",
        runs=runs,
        results=results | {"measured": measured.to_dict("records"), "left_aside": notes},
        headlines=_headlines(results) + [f"{len(notes)} files were left aside; the report names them."] * bool(notes),
        gates=gates.judge(results),
        claims=gates.CLAIMS,
        sections=sections,
    )
