"""A study's findings in the terminal."""

from collections import Counter

import rich.table
from rich.console import Console
from rich.text import Text

from analysis.findings import Findings, Table

_WIDTH = 80
_FAILURES_SHOWN = 3
_OUTCOMES = {"pass": ("Passed", "green"), "not_evaluated": ("Not evaluated", "dim"), "fail": ("Failed", "red")}


def literal(text: object, style: str = "") -> Text:
    """Text that is shown as it is: no markup, and control characters spelled out."""
    return Text("".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text)), style=style)


def _print_table(console: Console, table: Table) -> None:
    grid = rich.table.Table(box=None, pad_edge=False, header_style="underline")
    for name in table.frame.columns:
        grid.add_column(literal(name), overflow="fold")
    for row in table.text_rows():
        grid.add_row(*map(literal, row))
    console.print(literal(table.caption, "bold"), grid)


def _print_gates(console: Console, findings: Findings) -> None:
    """Only a failure is spelled out. The report has every statement and its evidence."""
    for outcome, (label, style) in _OUTCOMES.items():
        if ids := [gate.id for gate in findings.gates if gate.outcome == outcome]:
            console.print(literal(f"{label}:", style), literal(", ".join(ids)))
    if failed := [gate for gate in findings.gates if gate.outcome == "fail"][:_FAILURES_SHOWN]:
        console.print(*(literal(f"{gate.id} needed: {gate.statement}") for gate in failed), sep="\n")
    if standings := Counter(claim.standing(findings.gates).replace("_", " ") for claim in findings.claims):
        console.print(literal("Claims: " + ", ".join(f"{count} {name}" for name, count in sorted(standings.items()))))


def print_findings(findings: Findings) -> None:
    """Print one screen of `findings`: the question and answer, the tables marked for it, and the gates."""
    console = Console()
    console.width = min(console.width, _WIDTH)
    for text, style in ((findings.question, "bold"), (findings.answer, ""), *((h, "") for h in findings.headlines)):
        if text:
            console.print(literal(text, style))
    for table in findings.blocks(Table):
        if table.terminal:
            console.print()
            _print_table(console, table)
    console.print()
    _print_gates(console, findings)
