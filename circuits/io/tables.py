"""The one reader of tables, as spreadsheets and scripts save them."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from circuits.exceptions import InputError, warn
from circuits.io.files import MAX_BYTES, as_path, read_bytes, read_text

MAX_COLUMNS = 5_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SAMPLE_ROWS = 200  # The layout is judged from this many rows at the top.
_MISSING = re.compile(r"|\?|NA|<NA>|#?N/A|n/a|NaN|nan|NULL|null|#[A-Z]+(/0)?[!?]")
_NO_NUMBER = re.compile(rf"\s*({_MISSING.pattern}|none|missing|-|\.)\s*", re.IGNORECASE)  # Na and None can be classes.
_COMMENT = r"(?!#N/A|#[A-Z/0]+[!?])(?:[#%]|```|@(?i:relation|attribute|data)\b).*"
csv.field_size_limit(MAX_BYTES)

Row = Sequence[str]
Note = Callable[[str], object]
Judge = Callable[[list[str], np.ndarray], tuple[bool, bool]]
"""From a first row and the cells below it: whether it is a header, and whether that is beyond doubt."""


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-").replace("_", "?"))  # Python reads 1_2 as 12.
    except ValueError:
        return math.nan


def rows_phrase(rows: pd.Index | np.ndarray) -> str:
    listed = ", ".join(map(str, rows[:5])) + ", …" * (len(rows) > 5)
    return f"row {listed}" if len(rows) == 1 else f"{len(rows):,} rows ({listed})"


@dataclass(frozen=True, eq=False)
class Sheet:
    """`cells` are text until a column is asked for, and are indexed by row number as a spreadsheet shows it."""

    path: Path
    cells: pd.DataFrame
    decimal: str = "."
    """The marks that are known not to separate thousands."""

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
        known |= {each.casefold(): each for each in self.columns if isinstance(name, str)}
        if (key := tidy(str(name)).casefold()) not in known:
            advice = f"Give one of {self.columns[:12]}, a position from 1 to {len(self.columns)}, or last"
            raise InputError(f"{self.path} has no column named {name!r}. {advice}.")
        return known[key]

    def text(self, name: str | int, *, allow_empty: bool = False) -> np.ndarray:
        """A column's cells without surrounding spaces. An empty cell, or a mark such as NA, is refused or gives ""."""
        codes, distinct = pd.factorize(self.cells[self.column(name)].to_numpy())
        text = np.array(["" if _MISSING.fullmatch(cell) else cell for cell in map(tidy, distinct)], object)[codes]
        self.refuse(name, (text == "") & (not allow_empty), "is empty or marked as missing. Fill it in")
        return text

    def numbers(self, name: str | int, *, allow_empty: bool = False) -> np.ndarray:
        """A column of finite numbers, with decimal points or commas. A missing one is refused, or gives NaN."""
        joined = "\0".join(written := (cells := self.cells[self.column(name)].to_numpy()).tolist())
        for mark in ",.":
            if mark not in self.decimal and mark in joined and not _proves_decimal(joined, mark):
                grouped = pd.Series(cells).str.contains(rf"\d[{mark}]\d\d\d").to_numpy()
                self.refuse(name, grouped, "has a mark that may be decimal or separate thousands. Save it ungrouped")
        plain = joined.replace("_", "?").replace(",", ".")
        try:
            values = np.fromiter(map(float, written if plain == joined else plain.split("\0")), float)
        except ValueError:
            values = np.fromiter(map(number, cells), float)
        wrong = ~np.isfinite(values)
        wrong[wrong] = [not (allow_empty and _NO_NUMBER.fullmatch(cell)) for cell in cells[wrong]]
        self.refuse(name, wrong, "is not a finite number. Correct it")
        return values

    def is_numeric(self, name: str | int, share: float = 1.0) -> bool:
        """Whether at least `share` of a column's distinct values read as numbers."""
        votes = _votes(pd.unique(self.cells[self.column(name)].to_numpy()[:20_000])[:_SAMPLE_ROWS])
        return sum(votes) >= share * len(votes)

    def to_frame(self) -> pd.DataFrame:
        """Each column as numbers (NaN where empty), as booleans or as text."""
        readers = {name: self.numbers if self.is_numeric(name) else self.text for name in self.columns}
        frame = pd.DataFrame({name: read(name, allow_empty=True) for name, read in readers.items()})
        truths = frame.map(lambda cell: {"true": True, "false": False}.get(str(cell).lower()))
        return frame.assign(**truths.dropna(axis=1))

    def refuse(self, name: str | int, wrong: np.ndarray, problem: str) -> None:
        if len(cells := self.cells[self.column(name)][wrong] if wrong.any() else pd.Series()):
            example = f"{cells.iloc[0][:40]!r} in column {cells.name!r}"
            raise InputError(f"{self.path}, {rows_phrase(cells.index)}: {example} {problem}.")


def _proves_decimal(joined: str, mark: str) -> bool:
    pattern = rf"\0[ +−-]*(?![1-9]\d?\d?[{mark}]\d\d\d *\0)\d*[{mark}]\d+([eE][+-]?\d+)? *\0"
    return mark in joined and bool(re.search(pattern, f"\0{joined}\0"))


def _votes(cells: Iterable[str]) -> list[bool]:
    return [not math.isnan(number(cell)) for cell in cells if not _NO_NUMBER.fullmatch(cell)]


def numeric_columns(cells: np.ndarray) -> np.ndarray:
    votes = map(_votes, cells[:: -max(1, len(cells) // 20)].T)
    return np.array([2 * sum(each) + sum(each[:1]) > len(each) for each in votes], bool)


def has_word(row: list[str], numeric: np.ndarray) -> bool:
    return not all(_votes(np.array(row, object)[numeric]))


def _judge_columns(first: list[str], rest: np.ndarray) -> tuple[bool, bool]:
    """A header has a word over numbers, or words that its columns never repeat, or pandas' names 0, 1, 2, …."""
    numeric = numeric_columns(rest if len(rest) else np.array([first]))
    if has_word(first, numeric) or [first[0], *rest[:2, 0]] in (["", "0", "1"], ["", "1", "2"]):
        return True, True
    texts = [(first[place], set(rest[:, place])) for place in np.flatnonzero(~numeric)]
    is_new = [name not in values for name, values in texts if len(values) <= len(rest) / 2 or not numeric.any()]
    names = list(filter(None, first))
    return names == list(map(str, range(len(names)))) or (
        any(is_new) and all(is_new) and len({*names}) == len(names)
    ), False


def read_table(path: str | Path, *, header: bool | None = None, note: Note = warn, judge: Judge | None = None) -> Sheet:
    """Read `path`: text separated by commas, semicolons, tabs, bars or spaces, a .gz of that, or a workbook.

    `header` says whether the first row names the columns, which are otherwise "1", "2", …. By default the cells
    decide, or `judge` does. `note` is told of such choices and of what is skipped, by default in a warning.
    """
    path = as_path(path)
    rows, comment, separator = _read_rows(path, note, one_column=header is not False and judge is None)
    numbers = np.flatnonzero([bool(row and (row[0].strip() or "".join(row).strip())) for row in rows]) + 1
    if not (rows := [rows[place - 1] for place in numbers.tolist()]):
        raise InputError(f"{path} is empty.")
    if start := _find_start(rows, numbers):
        note(f"{path.name}: skipped as titles: {rows_phrase(numbers[:start])}.")
    rows, numbers, width = rows[start:], numbers[start:], len(rows[start])
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has {width:,} columns, but the limit is {MAX_COLUMNS:,}.")
    uneven = np.flatnonzero(np.fromiter(map(len, rows), int) != width)
    # An edge may leave out its marks.
    if wrong := [n for n in uneven if any(rows[n][width:]) or (not judge and any(rows[0][len(rows[n]) :]))]:
        problem = "too few cells" if len(rows[wrong[0]]) < width else "a cell lies under no column name"
        raise InputError(f"{path}, {rows_phrase(numbers[wrong])}: {problem}. Check the separators, and mark gaps NA.")
    cells = np.array([[*row, *[""] * width][:width] for row in rows] if len(uneven) else rows, object)
    cells = cells[:, [any(map(str.strip, column)) for column in cells.T]]
    names, by_position = list(map(tidy, cells[0])), [str(place + 1) for place in range(cells.shape[1])]
    header, is_sure = (judge or _judge_columns)(names, cells[1:]) if header is None else (header, True)
    if not is_sure and len(comment) == len(names) and not start:  # As NumPy writes a header.
        header, by_position = False, list(map(tidy, comment))
    if not is_sure:
        reading = f"row {numbers[0]} ({', '.join(names)[:40]}) is read as {'the header' if header else 'data'}"
        option = f"--{'edges-' * bool(judge)}header {'no' if header else 'yes'}"
        note(f"{path.name}: {reading}. If it is not, pass header={not header} ({option}).")
    names = [name or f"unnamed {place}" for place, name in enumerate(names if header else by_position, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path}, row {numbers[0]}: two columns are named {repeated[0]!r}. Rename one.")
    if len(cells) <= header:
        raise InputError(f"{path} has a header, but no rows of data.")
    top = "\0".join(cells[:_SAMPLE_ROWS].ravel())
    marks = "".join(mark for mark in ",." if _proves_decimal(top, mark)) or "." * (separator != ";")
    return Sheet(path, pd.DataFrame(cells, numbers, names, object).iloc[int(header) :], marks * (len(marks) == 1))


def _read_rows(path: Path, note: Note, one_column: bool) -> tuple[list[Row], Row, str]:
    """Every row, with comments emptied; the cells of the last comment above them; and the separator."""
    if path.suffix.lower() in WORKBOOKS:
        content = io.BytesIO(read_bytes(path))
        try:
            sheets = pd.read_excel(content, None, engine="calamine", header=None, dtype=str, na_filter=False)
        except Exception as error:  # A damaged file fails anywhere in the library's parsers, with any type.
            raise InputError(f"{path} is damaged, or is not a workbook ({error}).") from error
        name = max(sheets, key=lambda name: sheets[name].size)
        if len(sheets) > 1:
            note(f"{path.name}: the largest of {len(sheets)} sheets is read, {name!r}.")
        return sheets[name].to_numpy().tolist(), [], "\t"
    text, comment = read_text(path), ""
    top = re.findall(rf"\A(?:{_COMMENT}\n|\n)*", text[:100_000])[0]
    body, count = re.subn(f"\n{_COMMENT}", "\n", text[len(top) :])
    if body.strip() and count <= body.count("\n") / 2:  # Where most rows start with a hash, it is data.
        comment, text = re.sub("^#+ ?", "", top.rstrip().rpartition("\n")[2]), "\n" * top.count("\n") + body
        if count:
            note(f"{path.name}: skipped as comments, since they start with # or %: {count:,} of the rows.")
    separator = _separator("\n".join(re.findall(".+", text[:1_000_000])[:_SAMPLE_ROWS]), one_column)
    rows = _split(text, separator)
    gaps = max(_usual_width(rows)[1] - 1, 1)
    for place, row in enumerate(rows if '"' in text and len(rows) <= text.count("\n") - text.endswith("\n") else [], 1):
        if any(0 < gaps * cell.rstrip("\n").count("\n") <= cell.count(separator) for cell in row):
            raise InputError(f'{path}, row {place}: a lone quote (") swallows the rows after it. Delete it.')
    return rows, _split(comment + "\n", separator)[0], separator


def _split(text: str, separator: str) -> list[Row]:
    lines = io.StringIO(text)
    spaced = (line.strip(" \t\n").replace("\t", " ") + "\n" for line in lines)
    rows = csv.reader(spaced if separator == " " else lines, delimiter=separator, skipinitialspace=True)
    share = {text: text for text in map(str, range(256))}.get  # One copy of each pixel value halves time and memory.
    return [tuple(map(share, row, row)) for row in rows]  # The garbage collector would scan lists again and again.


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """How many rows near the top have the commonest width, and that width."""
    return max((item[::-1] for item in Counter(map(len, filter(any, rows[:1000]))).items()), default=(0, 0))


def _separator(sample: str, one_column: bool) -> str:
    """The mark that gives most rows one width. A tie goes to the one least likely to occur inside cells."""
    if one_column and re.fullmatch(r"([^,;|\t\n]+\n)+(-?\d+,\d+([eE][+-]?\d+)? *(\n|\Z)(-?\d+ *(\n|\Z))*)+", sample):
        return ";"  # A name over numbers with decimal commas.
    shapes = {mark: _usual_width(_split(sample, mark)) for mark in "\t;,| " if mark in sample + " "}
    even = {mark: count for mark, (count, width) in shapes.items() if width > 1}
    mark = max(even, key=lambda mark: (mark != " ", even[mark]), default="\t")
    # Columns that are lined up with spaces may have a tab here and there, or decimal commas.
    has_runs = len(re.findall(r"(?m)^.*?\d +-?\d+\.\d+ +-?\d", sample)) > sample.count("\n") / 2
    is_spaced = even.get(" ", 0) + has_runs > even.get(mark, 0) and not re.search(
        r"\D[,;|]|,\D" if mark != "\t" else "\0", sample
    )
    return " " if is_spaced else mark


def _find_start(rows: list[Row], numbers: np.ndarray) -> int:
    """The place of the first row that is no title. A header that leaves out the cell over its row names gets one."""
    width = _usual_width(rows)[1]
    cells = np.array([[*map(str.strip, row), *[""] * width][:width] for row in rows[:_SAMPLE_ROWS]], object)
    usual, numeric = (cells != "").mean(axis=0) > 0.5, numeric_columns(cells)
    filled, uses, heads, data = (cells[:, usual] != "").sum(axis=1), Counter(cells.flat), {}, []
    for place, row in enumerate(cells):
        count = filled[place] + (not row[0] and usual[0])
        if has_word(row, numeric):
            # The fullest row of words is the header, and of those the last to open a block.
            opens = width == 1 or place - 1 not in heads or numbers[place] > numbers[place - 1] + 1
            heads[place] = (len(rows[place]) == width, count, _votes(row[numeric]).count(False), opens, place)
        elif count >= usual.sum():
            break
        elif len(rows[place]) >= width and (any(_votes(row)) or any(uses[cell] > 1 for cell in row if cell)):
            data.append(place)  # A row with gaps, unless a header follows.
    place = min([*data, place])
    names = cells[place:, 0]
    is_named = len({*names}) == len(names) and not any(number(name) % 1 > 0 for name in names)
    if place and is_named and len(rows[place - 1]) == filled[place - 1] == usual.sum() - 1 == width - 1 > 1:
        rows[place - 1] = ("", *rows[place - 1])  # As R's write.table writes it.
        return place - 1
    wide = (head for at, head in heads.items() if head[1] >= min(2, usual.sum()) and len(rows[at]) >= usual.sum())
    return max(wide, default=[place])[-1]
