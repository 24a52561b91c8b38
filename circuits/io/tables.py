"""The one reader of tables, as spreadsheets and scripts save them."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from circuits.exceptions import InputError, warn
from circuits.io.cells import (
    MISSING,
    MISSING_NUMBER,
    as_python,
    has_word,
    number,
    numeric_columns,
    proves_decimal,
    rows_phrase,
    share_of_numbers,
    tidy,
)
from circuits.io.files import as_path
from circuits.io.layout import SAMPLE_ROWS, Note, Row, read_layout

_PADDED_DECIMAL = re.compile(r"\.\d\d0$", re.MULTILINE)
_SEARCHED_ROWS = 20_000  # For the distinct values that tell a column's kind.


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table as read. Its methods take a column's `name`, or its position from 1.

    Attributes:
        path: The file.
        cells: Text until a column is asked for, indexed by row number as a spreadsheet shows it.
        decimal: The marks that are known not to separate thousands.
    """

    path: Path
    cells: pd.DataFrame
    decimal: str = "."

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.columns)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def column(self, name: str | int) -> str:
        """The file's spelling of `name`, in any letter case. Failing that, `last` and numbers from 1 are positions."""
        if isinstance(name, str) and name in self.cells.columns:
            return name
        known = {str(place): each for place, each in enumerate(self.columns, 1)} | {"last": self.columns[-1]}
        if isinstance(name, str):
            known |= {each.casefold(): each for each in self.columns}
        key = tidy(str(name)).casefold()
        if key not in known:
            advice = f"Give one of {self.columns[:12]}, a position from 1 to {len(self.columns)}, or last"
            raise InputError(f"{self.path} has no column named {name!r}. {advice}.")
        return known[key]

    def written(self, name: str | int) -> np.ndarray:
        """The cells of column `name` as the file has them."""
        return self.cells[self.column(name)].to_numpy()

    def text(self, name: str | int, *, allow_empty: bool = False) -> np.ndarray:
        """Column `name` without surrounding spaces. A missing cell is refused, or with `allow_empty` gives ""."""
        codes, distinct = pd.factorize(self.written(name))
        text = np.array(["" if MISSING.fullmatch(cell) else cell for cell in map(tidy, distinct)], object)[codes]
        if not allow_empty:
            self.refuse(name, text == "", "is empty or marked as missing. Fill it in")
        return text

    def numbers(self, name: str | int, *, allow_empty: bool = False) -> np.ndarray:
        """Column `name` as finite numbers. A missing one is refused, or with `allow_empty` gives NaN."""
        cells = self.written(name)
        joined = "\0".join(cells.tolist())
        for mark in ",.":
            if mark in joined and mark not in self.decimal and not proves_decimal(cells, mark):
                grouped = pd.Series(cells).str.contains(rf"\d[{mark}]\d\d\d").to_numpy()
                self.refuse(name, grouped, "has a mark that may be decimal or separate thousands. Save it ungrouped")
        plain = as_python(joined)
        try:
            values = np.array(cells if plain == joined else plain.split("\0"), float)
        except ValueError:
            values = np.fromiter(map(number, cells), float)
        wrong = ~np.isfinite(values)
        if allow_empty:
            wrong[wrong] = [not MISSING_NUMBER.fullmatch(cell) for cell in cells[wrong]]
        self.refuse(name, wrong, "is not a finite number. Correct it")
        return values

    def is_numeric(self, name: str | int, share: float = 1.0) -> bool:
        """Whether at least `share` of the distinct values of column `name` read as numbers. An empty column does."""
        return not share_of_numbers(pd.unique(self.written(name)[:_SEARCHED_ROWS])[:SAMPLE_ROWS]) < share

    def to_frame(self) -> pd.DataFrame:
        """Each column as numbers (NaN where empty), as booleans or as text."""
        readers = {name: self.numbers if self.is_numeric(name) else self.text for name in self.columns}
        frame = pd.DataFrame({name: read(name, allow_empty=True) for name, read in readers.items()})
        truths = frame.map(lambda cell: {"true": True, "false": False}.get(str(cell).lower()))
        return frame.assign(**truths.dropna(axis=1))

    def refuse(self, name: str | int, wrong: np.ndarray, problem: str) -> None:
        """Raise if any cell of column `name` is `wrong` (a flag for each row), saying its `problem`."""
        if wrong.any():
            example = f"{self.written(name)[wrong][0][:40]!r} in column {self.column(name)!r}"
            raise InputError(f"{self.path}, {rows_phrase(self.cells.index[wrong])}: {example} {problem}.")


def read_table(path: str | Path, *, header: bool | None = None, note: Note = warn) -> Sheet:
    """Read `path`: text separated by commas, semicolons, tabs, bars or spaces, a .gz of that, or a workbook.

    `header` says whether the first row names the columns, which are otherwise "1", "2", …. By default the cells
    decide. `note` is told of such choices and of what is skipped, by default in a warning.
    """
    path = as_path(path)
    cells, comment, separator = read_layout(path, header, note)
    sheet = Sheet(path, cells, _decimal_mark(cells, separator))
    first, rest = first_and_rest(sheet)
    numeric = numeric_columns(rest if len(rest) else cells.to_numpy())
    if header is False:
        return sheet
    if share_of_numbers(compress(first, numeric)) == 0 or _is_over_index(first, rest):
        return with_header(sheet)
    if len(comment) == len(first) and not has_word(first, numeric):
        if len(set(comment)) == len(comment) and share_of_numbers(comment) == 0:
            note(f"{path.name}: the comment above the table names its columns.")  # As NumPy writes a header.
            return with_names(sheet, comment)
        note(f"{path.name}: the row above row {cells.index[0]} starts with # or %, and is skipped as a comment.")
    if header is None:
        header = has_word(first, numeric) or _is_likely_header(first, rest, numeric)
        note(doubt_of_header(sheet, header, "--header"))
    return with_header(sheet) if header else sheet


def first_and_rest(sheet: Sheet) -> tuple[list[str], np.ndarray]:
    cells = sheet.cells.to_numpy()
    return list(map(tidy, cells[0])), cells[1:]


def with_names(sheet: Sheet, row: Row) -> Sheet:
    names = [tidy(name) or f"unnamed {place}" for place, name in enumerate(row, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{sheet.path}: two columns are named {repeated[0]!r}. Rename one.")
    return replace(sheet, cells=sheet.cells.set_axis(names, axis=1))


def with_header(sheet: Sheet) -> Sheet:
    if len(sheet) == 1:
        raise InputError(f"{sheet.path} has a header, but no rows of data.")
    return with_names(replace(sheet, cells=sheet.cells.iloc[1:]), first_and_rest(sheet)[0])


def doubt_of_header(sheet: Sheet, header: bool, option: str) -> str:
    row = f"row {sheet.cells.index[0]} ({', '.join(first_and_rest(sheet)[0])[:40]})"
    reading, other = ("the header", "no") if header else ("data", "yes")
    return f"{sheet.path.name}: {row} is read as {reading}. If it is not, pass header={not header} ({option} {other})."


def _decimal_mark(cells: pd.DataFrame, separator: str) -> str:
    """The one mark that the table proves to be decimal. Failing any, a point, unless it may separate thousands."""
    top = cells.to_numpy()[:SAMPLE_ROWS]
    if proven := [mark for mark in ",." if proves_decimal(top.flat, mark)]:
        return proven[0] if len(proven) == 1 else ""
    # A program that writes 1.200 for 1.2 would also write 950.000 for 950.
    padded = (column for column in top.T if _PADDED_DECIMAL.search("\n".join(column)))
    return "" if separator == ";" or any(any(map(str.isdigit, column[1:])) for column in padded) else "."


def _is_over_index(first: list[str], rest: np.ndarray) -> bool:
    """pandas and R leave their column of row numbers unnamed."""
    return not first[0] and list(rest[:2, 0]) in (["0", "1"], ["1", "2"])


def _is_likely_header(first: list[str], rest: np.ndarray, numeric: np.ndarray) -> bool:
    """It has pandas' names 0, 1, 2, …, or distinct names that its columns of classes never repeat."""
    names = list(filter(None, first))
    if names == [str(place) for place in range(len(names))]:
        return True
    texts = {place: set(map(tidy, set(rest[:, place]))) for place in np.flatnonzero(~numeric)}
    classes = [place for place in texts if len(texts[place]) <= len(rest) / 2 or not numeric.any()]
    is_new = bool(classes) and all(first[place] not in texts[place] for place in classes)
    return is_new and len(set(names)) == len(names) and (len(rest) > 0 or not numeric.any())
