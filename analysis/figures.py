"""The look of every figure, and its rendering to PDF and PNG."""

import io
import multiprocessing
import signal
import sys
import threading
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import matplotlib
import matplotlib.axes
import matplotlib.figure
import matplotlib.rcsetup
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import FigureCanvasPdf

from analysis.findings import Figure

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")

_STYLE = {
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # Left open, it is found by measuring every tick again.
    "figure.dpi": 160,
    "font.size": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # Journals refuse the default Type 3 fonts.
}


def plain_label(text: object) -> str:
    """Users' text as a Matplotlib label, with dollar signs kept from starting a formula."""
    return str(text).replace("$", r"\$")


def shared_legend(sheet: matplotlib.figure.Figure, place: Any = "outside upper center", columns: int = 0) -> None:
    """One legend for all panels of `sheet`, at Matplotlib's location `place`, in one row or in so many `columns`."""
    pairs = (pair for axes in sheet.axes for pair in zip(*axes.get_legend_handles_labels(), strict=True))
    keys = {label: handle for handle, label in pairs}
    sheet.legend(list(keys.values()), list(keys), loc=place, ncols=columns or len(keys), columnspacing=1.2)


def chance_line(axes: matplotlib.axes.Axes, level: float, vertical: bool = False) -> None:
    """Mark on `axes` the `level`, in the axis's units, that guessing would reach. `vertical` suits sideways bars."""
    draw = axes.axvline if vertical else axes.axhline
    draw(level, color="#666666", linestyle=(0, (1, 2)), linewidth=0.8, zorder=0, label="Chance")


def _letter_panels(sheet: matplotlib.figure.Figure) -> None:
    """Start each panel's title with a letter, unless the figure has set left-hand titles itself."""
    drawn = [axes for axes in sheet.axes if axes.has_data() and axes.get_label() != "<colorbar>"]
    panels = list({axes.get_subplotspec() or axes: axes for axes in reversed(drawn)}.values())[::-1]
    if 1 < len(panels) <= len(ascii_lowercase) and not any(axes.get_title("left") for axes in panels):
        for letter, axes in zip(ascii_lowercase, panels, strict=False):
            axes.set_title(f"({letter}) {axes.get_title()}", loc="left", fontsize=axes.title.get_fontsize())
            axes.set_title("")


def render(figure: Figure) -> dict[str, bytes]:
    """The figure's file contents, by suffix."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        sheet = matplotlib.figure.Figure(figsize=figure.size, layout="constrained")
        canvas = FigureCanvasAgg(sheet)
        figure.draw(sheet)
        _letter_panels(sheet)
        png, pdf = io.BytesIO(), io.BytesIO()
        canvas.print_png(png)
        sheet.set_layout_engine(None)  # The layout is settled; solving it again would double the cost.
        FigureCanvasPdf(sheet).print_pdf(pdf, metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


_inherited: list[Figure] = []


def _inherit(figures: Sequence[Figure]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    _inherited[:] = figures


def _render_inherited(index: int) -> dict[str, bytes]:
    return render(_inherited[index])


def render_all(figures: Sequence[Figure], processes: int) -> list[dict[str, bytes]]:
    """Matplotlib holds the GIL and a drawing cannot be pickled, so only forks can share the work.

    Forking is safe on Linux alone, and only while no other thread could hold a lock.
    """
    processes = min(processes, len(figures))
    if processes < 2 or sys.platform != "linux" or threading.active_count() > 1:
        return [render(figure) for figure in figures]
    with multiprocessing.get_context("fork").Pool(processes, _inherit, (figures,)) as pool:
        return pool.map(_render_inherited, range(len(figures)), chunksize=1)
