"""The one reader of tables, as spreadsheets and scripts save them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from circuits.exceptions import InputError, warn
from circuits.io.cells import MISSING, SAMPLE_ROWS, is_gap, number, read_rows
from circuits.io.headers import Judge, find_start, judge_by_columns

MAX_COLUMNS = 5_000


def tidy(cell: str) -> str:
    """Text without surrounding spaces, and with one spelling for each accent."""
    return unicodedata.normalize("NFC", cell.strip())


@dataclass(frozen=True, eq=False)
class Sheet:
    """Cells are kept as text until a column is asked for, by its name in any letter case or by its position."""

    path: Path
    cells: pd.DataFrame
    """Indexed by row number, as a spreadsheet shows it."""
    separator: str = "\t"
    short: tuple[int, ...] = ()
    """The rows that had too few cells."""

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.columns)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def column(self, name: str | int) -> str:
        """The name as the file spells it. Unless a column is called so, `last` and numbers from 1 are positions."""
        if isinstance(name, str) and name in self.cells.columns:
            return name
        key = tidy(str(name)).casefold()
        places = {str(place): each for place, each in enumerate(self.columns, start=1)} | {"last": self.columns[-1]}
        matches = [each for each in self.columns if isinstance(name, str) and each.casefold() == key]
        if len(matches) > 1 or not (matches or key in places):
            listed = ", ".join(map(repr, self.columns[:12])) + (", …" if len(self.columns) > 12 else "")
            raise InputError(
                f"{self.path} has {'several columns' if matches else 'no column'} named {name!r}. Its columns are "
                f"{listed}. Give one of those, a position from 1 to {len(self.columns)}, or last."
            )
        return matches[0] if matches else places[key]

    def text(self, name: str | int, *, allow_empty: bool = False) -> NDArray[np.object_]:
        """A column's cells without surrounding spaces. An empty cell, or a mark such as NA, is refused or gives ""."""
        codes, distinct = pd.factorize(self.cells[self.column(name)].to_numpy())
        text = np.array(["" if MISSING.fullmatch(cell) else cell for cell in map(tidy, distinct)], object)[codes]
        self.refuse(name, (text == "") & (not allow_empty), "is empty or marked as missing. Fill it in")
        return text

    def numbers(self, name: str | int, *, allow_empty: bool = False) -> NDArray[np.float64]:
        """A column of finite numbers, with decimal points or commas. A missing one is refused, or gives NaN."""
        cells = self.cells[self.column(name)].to_numpy()
        joined = "\0" + "\0".join(cells) + "\0"
        for mark in ",.":
            usual = mark == "." and self.separator != ";" and "," not in self._decimal_marks
            if mark in joined and not usual and self._decimal_marks != {mark} and not _proves_decimal(joined, mark):
                grouped = np.array([bool(re.search(rf"\d[{mark}]\d{{3}}", cell)) for cell in cells])
                self.refuse(name, grouped, "has a mark that may be decimal or separate thousands. Save it ungrouped")
        try:  # Python reads 1_2 as 12.
            values = np.array(joined.replace("_", "?").replace(",", ".").split("\0")[1:-1], float)
        except ValueError:
            values = np.fromiter(map(number, cells), float)
        wrong = ~np.isfinite(values)
        wrong[wrong] = [not (allow_empty and is_gap(cell)) for cell in cells[wrong]]
        self.refuse(name, wrong, "is not a finite number. Correct it")
        return values

    def is_numeric(self, name: str | int, share: float = 1.0) -> bool:
        """Whether at least `share` of a column's distinct values read as numbers."""
        distinct = [
            cell for cell in pd.unique(self.cells[self.column(name)].to_numpy()[:20_000])[:200] if not is_gap(cell)
        ]
        return sum(number(cell) == number(cell) for cell in distinct) >= share * len(distinct)

    def to_frame(self) -> pd.DataFrame:
        """Each column as numbers (NaN where empty), as booleans or as text."""

        def typed(name: str) -> Any:
            if self.is_numeric(name):
                return self.numbers(name, allow_empty=True)
            cells = pd.Series(self.text(name, allow_empty=True))
            return cells.str.lower() == "true" if cells.str.lower().isin(["true", "false"]).all() else cells

        return pd.DataFrame({name: typed(name) for name in self.columns})

    def refuse(self, name: str | int, wrong: NDArray[np.bool_], problem: str) -> None:
        """Raise an `InputError` that counts the `wrong` cells of a column, if there are any."""
        if wrong.any():
            cells = self.cells[self.column(name)][wrong]
            raise InputError(
                f"{self.path}, {rows_phrase(cells.index)}: {cells.iloc[0][:40]!r} in column {cells.name!r} {problem}."
            )

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some number near the top uses in a way that cannot separate thousands."""
        top = "\0" + "\0".join(self.cells.head(SAMPLE_ROWS).to_numpy().ravel()) + "\0"
        return {mark for mark in ",." if mark in top and _proves_decimal(top, mark)}


def _proves_decimal(joined: str, mark: str) -> bool:
    return bool(re.search(rf"\0[ +−-]*(?![1-9]\d{{0,2}}[{mark}]\d{{3}} *\0)\d*[{mark}]\d+([eE][+-]?\d+)? *\0", joined))


def rows_phrase(rows: Any) -> str:
    """Names the first few of some row numbers, and counts them all."""
    listed = ", ".join(map(str, rows[:5]))
    return f"row {listed}" if len(rows) == 1 else f"{len(rows):,} rows ({listed}{', …' if len(rows) > 5 else ''})"


def read_table(path: str | Path, *, header: bool | None = None, note: Callable[[str], object] = warn) -> Sheet:
    """Read `path`: text separated by commas, semicolons, tabs, bars or spaces, a .gz of that, or a workbook.

    `header` says whether the first row names the columns, and is by default judged from the cells. Without one they
    are named "1", "2", …. `note` is told of each such judgement and of what is skipped, by default in a warning.
    """
    notes: list[str] = []
    sheet = read_sheet(Path(path), header, notes)
    for each in notes:
        note(f"{path}: {each}")
    return sheet


def read_sheet(path: Path, header: bool | None, notes: list[str], judge: Judge = judge_by_columns) -> Sheet:
    rows, comment, separator = read_rows(path, notes, one_column=header is not False and judge is judge_by_columns)
    numbers = np.flatnonzero([bool(row and (row[0].strip() or "".join(row).strip())) for row in rows]) + 1
    if not (rows := [rows[place - 1] for place in numbers.tolist()]):
        raise InputError(f"{path} is empty.")
    if (widest := max(map(len, rows))) > MAX_COLUMNS:
        raise InputError(f"{path} has {widest:,} columns, but the limit is {MAX_COLUMNS:,}.")
    (start, first), end = find_start(rows[:SAMPLE_ROWS], numbers), len(rows)
    while end > start + 1 and len(first) > 2 and not any(rows[end - 1][1:]) and " " in rows[end - 1][0].strip():
        end -= 1
    if len(skipped := np.r_[numbers[:start], numbers[end:]]):
        notes.append(f"Skipped as titles or footnotes: {rows_phrase(skipped)}.")
    rows, numbers, width = [first, *rows[start + 1 : end]], numbers[start:end], len(first)
    uneven = np.flatnonzero(np.fromiter(map(len, rows), int) != width)
    if long := [numbers[place] for place in uneven if any(rows[place][width:])]:
        raise InputError(f"{path}, {rows_phrase(long)}: a cell lies under no column name. Check the separators.")
    short = tuple(numbers[place] for place in uneven if any(first[len(rows[place]) :]))
    for place in uneven:
        rows[place] = (rows[place] + [""] * width)[:width]
    cells = np.array(rows, object)
    used = np.flatnonzero([bool(name.strip()) or any(cells[:, place]) for place, name in enumerate(first)])
    cells, names = cells[:, used], [tidy(first[place]) for place in used]
    if header is None:
        header, is_sure = judge(names, cells[1:])
        if not is_sure and len(comment) == len(names) and not start:
            header, names = False, [tidy(name) for name in comment]
        if not is_sure:
            option = f"--{'edges-' * (judge is not judge_by_columns)}header {'no' if header else 'yes'}"
            reading = f"({', '.join(cells[0, :4])[:60]}) is read as {'the header' if header else 'data'}"
            notes.append(f"Row {numbers[0]} {reading}. If it is not, pass header={not header} ({option}).")
    if not header and names == [tidy(cell) for cell in cells[0]]:
        names = [str(place + 1) for place in range(len(names))]
    if len(cells) <= header:
        raise InputError(f"{path} has a header, but no rows of data.")
    names = [name or f"Unnamed: {place}" for place, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path}, row {numbers[0]}: two columns are named {repeated[0]!r}. Rename one.")
    return Sheet(path, pd.DataFrame(cells, numbers, names, dtype=object).iloc[int(header) :], separator, short)
