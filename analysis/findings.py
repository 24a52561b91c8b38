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
    """A table for readers. Floats are shown to four digits; `terminal` prints it too: keep that to 80 columns."""

    caption: str
    frame: pd.DataFrame
    terminal: bool = False

    def text_rows(self) -> list[list[str]]:
        return [[_cell_text(cell) for cell in row] for row in self.frame.itertuples(index=False)]


def _cell_text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return "–"
    return f"{cell:.4g}" if isinstance(cell, float) else f"{cell}"


@dataclass(frozen=True)
class Figure:
    """`draw` fills an empty Matplotlib figure of `size` inches, which is saved as `figures/<name>.pdf` and `.png`."""

    name: str
    caption: str
    draw: Callable[[matplotlib.figure.Figure], object]
    size: tuple[float, float] = (7.0, 3.2)


@dataclass(frozen=True)
class Page:
    """A self-contained interactive HTML page, shown in a sandboxed frame `height` pixels tall."""

    caption: str
    html: str
    height: int = 600


@dataclass(frozen=True)
class Section:
    """A heading, then paragraphs of plain text, tables, figures and pages in order."""

    title: str
    blocks: Sequence[str | Table | Figure | Page]


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The report and the terminal open with `question` and its `answer`, in three sentences. `headlines` follow them,
    for what a reader must not miss, such as failed runs. `results` goes to `summary.json`.

    `tier` says what produced the numbers, such as "kernel" or "hardware". `runs` has one row a run, with a `status`.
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
        return [block for section in self.sections for block in section.blocks if isinstance(block, kind)]
