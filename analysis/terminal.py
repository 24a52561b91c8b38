"""A study's findings in the terminal."""

from collections import Counter
from collections.abc import Iterator

import rich.table
from rich.console import Console, Group, RenderableType
from rich.text import Text

from analysis.findings import Findings, Table

_WIDTH, _HEIGHT = 80, 23  # A command adds a line that names the report.
_FAILURES_SHOWN = 3
_OUTCOMES = {
    "pass": "passed",
    "fail": "failed",
    "earned": "earned",
    "not_earned": "not earned",
    "not_evaluated": "not evaluated",
}


def literal(text: object, style: str = "") -> Text:
    """Text that is shown as it is: no markup, and control characters spelled out."""
    return Text("".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text)), style=style)


def _grid(table: Table) -> rich.table.Table:
    grid = rich.table.Table(box=None, pad_edge=False, header_style="underline")
    for name in table.frame.columns:
        grid.add_column(literal(name), overflow="fold")
    for row in table.text_rows():
        grid.add_row(*map(literal, row))
    return grid


def _tally(findings: Findings) -> Iterator[Text]:
    """The report has every statement and its evidence."""
    for title, outcomes in (
        ("Gates", Counter[str](gate.outcome for gate in findings.gates)),
        ("Claims", Counter[str](claim.standing(findings.gates) for claim in findings.claims)),
    ):
        if counts := [f"{outcomes[name]} {words}" for name, words in _OUTCOMES.items() if outcomes[name]]:
            yield Text.assemble((f"{title}: ", "bold"), f"{', '.join(counts)}.")


def print_findings(findings: Findings) -> None:
    """Print one screen of `findings`: the question and answer, the tables marked for it, and the gates."""
    console = Console()
    console.width = min(console.width, _WIDTH)
    texts = ((findings.question, "bold"), (findings.answer, ""), *((each, "") for each in findings.headlines))
    shown: list[RenderableType] = [literal(text, style) for text, style in texts if text]
    for table in findings.blocks(Table):
        if table.terminal:
            shown += ["", literal(table.caption, "bold"), _grid(table)]
    if findings.gates:
        shown += ["", Text(" ").join(_tally(findings))]
    for gate in [gate for gate in findings.gates if gate.outcome == "fail"][:_FAILURES_SHOWN]:
        failure = Text.assemble(literal(f"{gate.id} failed.", "red"), literal(f" It needs: {gate.statement}"))
        if len(console.render_lines(Group(*shown, failure))) <= _HEIGHT:
            shown.append(failure)
    console.print(Group(*shown))
