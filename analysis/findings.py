"""What a study hands back: its runs, verdicts and results, and the sections of its report."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.gates import Claim, Verdict

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True)
class Table:
    """A `frame` under a `caption`, with floats to four digits. `terminal` prints it too: keep that to 80 columns."""

    caption: str
    frame: pd.DataFrame
    terminal: bool = False

    def text_rows(self) -> list[list[str]]:
        """The cells as they are shown."""
        return [[_cell_text(cell) for cell in row] for row in self.frame.itertuples(index=False)]


def _cell_text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return "–"
    return f"{cell:.4g}" if isinstance(cell, float) else f"{cell}"


@dataclass(frozen=True)
class Figure:
    """`draw` fills an empty Matplotlib figure of `size` inches, which the report shows with its `caption`.

    It is saved as `figures/<name>.pdf` and `.png`.
    """

    name: str
    caption: str
    draw: Callable[[matplotlib.figure.Figure], object]
    size: tuple[float, float] = (7.0, 3.2)


@dataclass(frozen=True)
class Page:
    """Self-contained interactive `html` with its `caption`, shown in a sandboxed frame `height` pixels tall."""

    caption: str
    html: str
    height: int = 600


@dataclass(frozen=True)
class Section:
    """A `title`, then `blocks` in order: paragraphs of plain text, tables, figures and pages."""

    title: str
    blocks: Sequence[str | Table | Figure | Page]


@dataclass(frozen=True, kw_only=True)
class Findings:
    """All that a study reports.

    Attributes:
        title: The report's heading.
        tier: What produced the numbers, such as "kernel" or "hardware".
        runs: One row a run, with a `status`.
        results: Goes to `summary.json`.
        question: Opens the report and the terminal.
        answer: Follows it, in three sentences.
        headlines: What a reader must not miss, such as failed runs.
        gates: The verdict on each gate.
        claims: What those gates can earn.
        sections: The body of the report.
    """

    title: str
    tier: str
    runs: pd.DataFrame
    results: Mapping[str, Any]
    question: str = ""
    answer: str = ""
    headlines: Sequence[str] = ()
    gates: Sequence[Verdict] = ()
    claims: Sequence[Claim] = ()
    sections: Sequence[Section] = ()

    def blocks(self, kind: type) -> list[Any]:
        """The blocks of one `kind`, such as `Figure`, from all sections."""
        return [block for section in self.sections for block in section.blocks if isinstance(block, kind)]
