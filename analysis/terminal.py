"""A study's findings in the terminal."""

from collections.abc import Iterable, Sequence

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from analysis.findings import Findings, Table

_STYLES = {"pass": "green", "fail": "red", "not_evaluated": "dim"}


def literal(text: object, style: str = "") -> Text:
    """Text that is shown as it is: no markup, and control characters spelled out."""
    return Text("".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text)), style=style)


def _print_table(console: Console, caption: str, header: Iterable[object], rows: Iterable[Sequence[Text]]) -> None:
    table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(literal(name), overflow="fold")
    for row in rows:
        table.add_row(*row)
    console.print(literal(caption, "bold"), table)


def print_findings(findings: Findings) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 160  # A log file has no width of its own.
    for table in findings.blocks(Table):
        if table.terminal:
            rows = [[literal(cell) for cell in row] for row in table.text_rows()]
            _print_table(console, table.caption, table.frame.columns, rows)
    if findings.gates:
        rows = [
            [
                literal(gate.id),
                literal(gate.outcome, _STYLES[gate.outcome]),
                literal(gate.statement),
                literal(gate.evidence),
            ]
            for gate in findings.gates
        ]
        _print_table(console, "Gates", ["Gate", "Outcome", "Passes when", "Evidence"], rows)
    for claim in findings.claims:
        standing = "Earned" if claim.is_earned(findings.gates) else "Not earned"
        console.print(literal(f"{standing}: {claim.statement}"), soft_wrap=True)
    for headline in findings.headlines:
        console.print(literal(headline), soft_wrap=True)
