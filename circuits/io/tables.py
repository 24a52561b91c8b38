"""The one reader of tables, as spreadsheets and scripts save them."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from circuits.exceptions import InputError

MAX_BYTES = 200_000_000
MAX_COLUMNS = 5_000

# The layout is judged from this many rows at the top.
_SAMPLE_ROWS = 200
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+"
_MISSING = ("na", "n/a", "#n/a", "nan", "null", "?", "#div/0!", "#ref!", "#value!")
_DECIMAL_COMMA = r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?"


@dataclass(frozen=True, eq=False)
class Table:
    """Cells are kept as text until a column is asked for. Column names match in any letter case."""

    path: Path
    cells: pd.DataFrame
    """Indexed by row number, as a spreadsheet shows it."""
    separator: str
    above: list[list[str]]
    """The rows that were skipped as titles."""

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, name: str) -> bool:
        return bool(self._matches(name))

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def column(self, name: str) -> str:
        """The column's name as the file spells it."""
        matches = self._matches(name)
        if len(matches) != 1:
            listed = ", ".join(map(repr, self.columns[:12])) + (", …" if len(self.columns) > 12 else "")
            count = "several columns" if matches else "no column"
            raise InputError(f"{self.path} has {count} named {name!r}. Its header row holds {listed}.")
        return matches[0]

    def text(self, name: str) -> NDArray[np.object_]:
        """A column's cells without surrounding spaces. An empty cell, or a mark such as NA, is refused."""
        cells = self._tidy(self.column(name))
        self._refuse(cells, cells == "", "is empty. Fill it in, or delete the row")
        missing = cells.isin([cell for cell in cells.unique() if cell.casefold() in _MISSING])
        self._refuse(cells, missing, "holds {!r}, which marks a missing value. Fill it in, or delete the row")
        return cells.to_numpy(object)

    def numbers(self, name: str, *, allow_empty: bool = False) -> NDArray[np.float64]:
        """A column of finite numbers, with decimal points or commas. An empty cell is refused, or gives NaN."""
        name = self.column(name)
        if (values := self._plain_numbers(self.cells[name].to_numpy())) is not None:
            return values
        cells = self._tidy(name)
        if not allow_empty:
            self._refuse(cells, cells == "", "is empty. Fill it in, or delete the row")
        distinct = pd.Series(cells.unique())
        self._check_marks(cells, distinct)
        values = cells.map(dict(zip(distinct, map(_number, distinct), strict=True))).to_numpy(float)
        self._refuse(cells, ~np.isfinite(values) & (cells != ""), "holds {!r}, which is not a finite number")
        return values

    def share_of_numbers(self, name: str) -> float:
        """The share of a column's distinct values that read as numbers, which tells measurements from names."""
        distinct = [cell for cell in self.cells[self.column(name)].unique()[:1000] if cell.strip()]
        return float(np.isfinite([_number(cell) for cell in distinct]).mean()) if distinct else 1.0

    def to_frame(self) -> pd.DataFrame:
        """Each column as numbers (NaN where empty), as booleans or as text."""

        def typed(name: str) -> pd.Series:
            if self.share_of_numbers(name) == 1:
                return pd.Series(self.numbers(name, allow_empty=True))
            cells = self._tidy(name).reset_index(drop=True)
            return cells.str.lower() == "true" if cells.str.lower().isin(["true", "false"]).all() else cells

        return pd.DataFrame({name: typed(name) for name in self.columns})

    def _matches(self, name: str) -> list[str]:
        if name in self.cells.columns:
            return [name]
        return [column for column in self.columns if column.casefold() == tidy(name).casefold()]

    def _plain_numbers(self, written: NDArray[np.object_]) -> NDArray[np.float64] | None:
        """The whole column in one conversion, unless some cell needs a closer look."""
        joined = "\0".join(written)
        # Python reads 1_2 as 12, and a point is in doubt where commas may be decimal.
        if "_" in joined or ("." in joined and (self.separator == ";" or "," in self._decimal_marks)):
            return None
        if "," in joined and self._decimal_marks == {","}:
            written = np.array(joined.replace(",", ".").split("\0"), object)
        try:
            values = written.astype(float)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def _tidy(self, name: str) -> pd.Series:
        cells = self.cells[name]
        return cells.map({cell: tidy(cell) for cell in cells.unique()})

    def _refuse(self, cells: pd.Series, wrong: pd.Series, problem: str) -> None:
        if wrong.any():
            row = cells.index[np.argmax(wrong)]
            raise InputError(f"{self.path}, row {row}: column {cells.name!r} {problem.format(cells[row])}.")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some number near the top uses in a way that cannot separate thousands."""
        top = pd.Series(pd.unique(self.cells.head(_SAMPLE_ROWS).to_numpy().ravel())).str.strip()
        return {mark for mark in ",." if _proves_decimal(top, mark)}

    def _check_marks(self, cells: pd.Series, distinct: pd.Series) -> None:
        """Refuse 1,234 and 1.234 where nothing tells a decimal mark from a thousands separator."""
        usual = "," if self.separator == ";" else "."
        for mark, other in (",.", ".,"):
            if mark == usual and other not in self._decimal_marks:
                continue
            grouped = distinct[distinct.str.fullmatch(_GROUPED.format(mark))]
            if len(grouped) and not _proves_decimal(distinct, mark) and self._decimal_marks != {mark}:
                advice = "holds {!r}, whose mark may be decimal or separate thousands. Save it without digit grouping"
                self._refuse(cells, cells.isin(grouped), advice)


def tidy(cell: str) -> str:
    """Text without surrounding spaces, and with one spelling for each accent."""
    return unicodedata.normalize("NFC", cell.strip())


def read_table(path: str | Path, *, header: bool = True) -> Table:
    """Read UTF-8 text separated by commas, semicolons, tabs or spaces. Blank rows and titles are skipped.

    Without `header`, the first full row is data too, and columns are named "1", "2", ….
    """
    path = Path(path)
    text = _read_text(path)
    try:
        separator, above, width = _layout(text, header)
        start = len(above)
        if width > MAX_COLUMNS:
            raise InputError(f"{path} has {width:,} columns, but the limit is {MAX_COLUMNS:,}.")
        options = {"dtype": object, "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
        cells = pd.read_csv(io.BytesIO(text.encode()), sep=separator, names=range(width), skiprows=start, **options)
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{path} is not a regular table: {cause}. Check that row's separators and quotes.") from error
    cells.index += start + 1
    filled = cells.to_numpy() != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(cells) <= header:
        raise InputError(f"{path} has no rows of data.")
    if not header:
        return Table(path, cells.set_axis([str(n + 1) for n in range(cells.shape[1])], axis=1), separator, above)
    names = [tidy(name) for name in cells.iloc[0]]
    # numpy.savetxt starts its header with a hash and a space.
    names[0] = names[0].removeprefix("# ")
    if names[0] == "#" and separator == " " and not cells.iloc[1:, -1].any():
        names, cells = names[1:], cells.iloc[:, :-1]
    if "" in names[1:]:
        row = cells.index[np.argmax(cells.iloc[:, names.index("", 1)] != "")]
        raise InputError(f"{path}, row {row}: a cell lies under no column name. Check that row's separators.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{path}, row {cells.index[0]}: two columns are named {repeated[0]!r}. "
            "The table needs a header row, with a different name for each column."
        )
    return Table(path, cells.iloc[1:].set_axis(names, axis=1), separator, above)


def _read_text(path: Path) -> str:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path} takes {size / 1e6:,.0f} MB, but the limit is {MAX_BYTES / 1e6:.0f} MB.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text ({error}). Save it as "CSV UTF-8".') from error
    if "\0" in text:
        raise InputError(f'{path} is not UTF-8 text (it holds zero bytes). Save it as "CSV UTF-8".')
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text


def _layout(text: str, header: bool) -> tuple[str, list[list[str]], int]:
    """The separator, the rows above the table, and the most cells in a row."""
    lines = text.split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    splits = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in "\t;, "}
    shapes = {mark: _usual_width(rows) for mark, rows in splits.items()}
    # The separator that gives most rows one width. A tie goes to the one least likely to occur inside cells.
    candidates = [mark for mark in "\t;," if shapes[mark][0] > 1] or [" " if shapes[" "][0] > 1 else ";"]
    separator = max(candidates, key=lambda mark: shapes[mark][1])
    split = [line.strip() for line, row in zip(lines, splits[","], strict=False) if len(row) > 1]
    if header and separator == "," and all(re.fullmatch(_DECIMAL_COMMA, line) for line in split):
        separator = ";"  # One column, with decimal commas.
    rows = splits[separator]
    start = _first_row(rows, header)
    return separator, rows[:start], max(map(len, rows[start:]))


def _usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _first_row(rows: Sequence[Sequence[str]], header: bool) -> int:
    """The first row that fills the usual columns. A header may leave the first unnamed, as pandas and R do."""
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    uses, count = Counter(itertools.chain(*filled)), sum(map(bool, filled))
    usual = sorted(place for place in uses if uses[place] > count / 2)
    if len(usual) <= 1 and header:
        # One column's title looks like its header, which is the last row above the numbers.
        numeric = [number for number, row in enumerate(rows) if np.isfinite(_number("".join(row)))]
        return max((number for number in range(min(numeric, default=0)) if filled[number]), default=0)
    needed = set(usual[1:] if header else usual[:2])
    full = (number for number, row in enumerate(rows) if needed <= filled[number] and not _is_remark(row, header))
    return next(full, 0)


def _is_remark(row: Sequence[str], header: bool) -> bool:
    return not header and "".join(row).startswith("#") and row[0].casefold() not in _MISSING


def _proves_decimal(cells: pd.Series, mark: str) -> bool:
    marked = cells[cells.str.fullmatch(_DECIMAL_COMMA.replace(",", f"[{mark}]"))]
    return not marked.str.fullmatch(_GROUPED.format(mark)).all()


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-").replace("_", " "))
    except ValueError:
        return np.nan
