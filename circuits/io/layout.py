"""Where a file's cells are: its separator, and the comments and titles around them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from circuits.checks import require_choice
from circuits.exceptions import InputError
from circuits.io.cells import COMMENT, has_word, number, numeric_columns, rows_phrase, share_of_numbers
from circuits.io.files import MAX_BYTES, read_bytes, read_text

MAX_COLUMNS = 5_000
SAMPLE_ROWS = 200
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SAMPLE_CHARACTERS = 1_000_000
_NAME_OVER_DECIMAL_COMMAS = re.compile(r"((?=.*[^\W\d])[^,;|\t\n]+\n)+(-?\d+(,\d+)?([eE][+-]?\d+)? *\n)+")
_NUMBERS_BETWEEN_SPACES = re.compile(r"^.*?\d +-?\d+\.\d+ +-?\d", re.MULTILINE)
_LONE_GAP = re.compile(r'\n""(?=\n)')  # How pandas keeps a gap in a table of one column from being a blank row.
_PIXEL_VALUES = {text: text for text in map(str, range(256))}  # Sharing these halves an image set's time and memory.
csv.field_size_limit(MAX_BYTES)

Row = Sequence[str]
Note = Callable[[str], object]


class Layout(NamedTuple):
    cells: pd.DataFrame
    """With any header, and indexed by row number as a spreadsheet shows it."""
    comment: Row
    """The cells of the last comment above them."""
    separator: str


def read_layout(path: Path, header: bool | None, note: Note, *, of_edges: bool = False) -> Layout:
    """An edge list has two columns or more, and its rows may stop short."""
    require_choice("header", header, (None, True, False))
    if path.suffix.lower() in WORKBOOKS:
        rows, comment, separator = _workbook_rows(path, note), "", "\t"
    else:
        text, comment = _without_comments(path, note)
        separator = _separator(text, may_be_one_column=not of_edges and header is not False, name=path.name)
        rows = _split(_LONE_GAP.sub("\nNA", text), separator)
        if '"' in text and len(rows) < text.count("\n"):
            _refuse_lone_quotes(path, rows, separator)
    numbers = [place for place, row in enumerate(rows, 1) if any(map(str.strip, row))]
    if not numbers:
        raise InputError(f"{path} is empty.")
    rows = [rows[place - 1] for place in numbers]
    width = _usual_width(rows)[1]
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has {width:,} columns, but the limit is {MAX_COLUMNS:,}.")
    start = _count_titles(rows[:SAMPLE_ROWS], numbers, width)
    if start and header is not False and _heads_named_rows(rows[start - 1], rows[start:][:SAMPLE_ROWS]):
        start -= 1
        rows[start] = ("", *rows[start])
        note(f"{path.name}: row {numbers[start]} is a cell short, so it is read as R's header over named rows.")
    if start:
        note(f"{path.name}: skipped as titles: {rows_phrase(numbers[:start])}.")
    cells = _rectangle(path, rows[start:], np.array(numbers[start:]), width, may_stop_short=of_edges)
    return Layout(cells, [] if start else _split(comment + "\n", separator)[0], separator)


def _workbook_rows(path: Path, note: Note) -> list[Row]:
    content = io.BytesIO(read_bytes(path))
    try:
        sheets = pd.read_excel(content, None, engine="calamine", header=None, dtype=str, na_filter=False)
    except Exception as error:  # A damaged file fails anywhere in the library's parsers, with any type.
        raise InputError(f"{path} is damaged, or is not a workbook ({error}).") from error
    name = max(sheets, key=lambda name: sheets[name].size)
    if len(sheets) > 1:
        note(f"{path.name}: the largest of {len(sheets)} sheets is read, {name!r}.")
    return sheets[name].to_numpy().tolist()


def _without_comments(path: Path, note: Note) -> tuple[str, str]:
    """The text with its comments emptied, and the last comment above the table."""
    text = read_text(path).removesuffix("\n") + "\n"
    top = re.findall(rf"\A(?:{COMMENT}\n|\n)*", text)[0]
    body, count = re.subn(f"\n{COMMENT}", "\n", text[len(top) :])
    if not body or count > body.count("\n") / 2:  # Where most rows start with a hash, as colours do, they are data.
        return text, ""
    if count:
        note(f"{path.name}: skipped as comments, since they start with # or %: {count:,} of the rows.")
    return "\n" * top.count("\n") + body, top.rstrip().rpartition("\n")[2].lstrip("# ")


def _separator(text: str, may_be_one_column: bool, name: str) -> str:
    """The mark that gives most rows one width. A tie goes to the one least likely to occur inside cells."""
    lines = [line + "\n" for line in text[:_SAMPLE_CHARACTERS].split("\n") if line][:SAMPLE_ROWS]
    sample = "".join(lines)
    if may_be_one_column and _NAME_OVER_DECIMAL_COMMAS.fullmatch(sample):
        return ";" if "," in sample else "\t"
    shapes = {mark: _usual_width(_split(sample, mark)) for mark in "\t;,| " if mark in sample}
    even = Counter({mark: count for mark, (count, width) in shapes.items() if width > 1})
    mark = max("\t;,|", key=even.__getitem__)
    if not even[mark]:
        # A .csv file with no column of numbers between its spaces is one column of text.
        has_numbers = numeric_columns(_padded(_split(sample, " "), shapes.get(" ", (0, 1))[1])).any()
        is_spaced = even[" "] > 0 and (has_numbers or not may_be_one_column or not name.endswith(".csv"))
    elif mark == "\t":  # Columns that are lined up with spaces may have a tab here and there.
        is_lined_up = len(_NUMBERS_BETWEEN_SPACES.findall(sample)) > len(lines) / 2 and even[" "] >= even[mark]
        tabbed = "".join(line for line in lines if mark in line)
        is_spaced = is_lined_up or _usual_width(_split(tabbed, " "))[0] > even[mark]
    else:  # Or they may have decimal commas.
        is_spaced = even[" "] > even[mark] and mark == "," and not re.search(r"\D,|,\D", sample)
    return " " if is_spaced else mark


def _split(text: str, separator: str) -> list[Row]:
    lines = io.StringIO(text)
    spaced = (line.strip(" \t\n").replace("\t", " ") + "\n" for line in lines)
    rows = csv.reader(spaced if separator == " " else lines, delimiter=separator, skipinitialspace=True)
    return [tuple(map(_PIXEL_VALUES.get, row, row)) for row in rows]  # The garbage collector would rescan lists.


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """How many rows near the top have the commonest width, and that width."""
    widths = Counter(len(row) for row in rows[:SAMPLE_ROWS] if any(row))
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _refuse_lone_quotes(path: Path, rows: list[Row], separator: str) -> None:
    """A quoted cell may span lines, but not lines that have a whole row's separators."""
    per_row = max(_usual_width(rows)[1] - 1, 1)
    for place, row in enumerate(rows, 1):
        if any(0 < per_row * cell.rstrip("\n").count("\n") <= cell.count(separator) for cell in row):
            raise InputError(f'{path}, row {place}: a lone quote (") swallows the rows after it. Delete it.')


def _padded(rows: list[Row], width: int) -> np.ndarray:
    return np.array([row if len(row) == width else [*row, *[""] * width][:width] for row in rows], object)


def _count_titles(rows: list[Row], numbers: list[int], width: int) -> int:
    """The table starts at its first full row if that is a header, and otherwise at the rows with gaps above that."""
    cells = _padded(rows, width)
    usual, numeric = (cells != "").mean(axis=0) > 0.5, numeric_columns(cells)
    is_one_column = not (cells[:, 1:] != "").any()
    usual[0] &= is_one_column  # A header may leave the first column unnamed.
    is_full = (cells[:, usual] != "").all(axis=1)
    start = int(is_full.argmax())

    def merit_as_header(place: int) -> tuple[object, ...]:
        opens_block = is_one_column or place == start or numbers[place] > numbers[place - 1] + 1
        fits, numbers_in_it = not any(rows[place][width:]), share_of_numbers(cells[place, numeric])
        return is_full[place], fits, -numbers_in_it, opens_block, place

    if worded := list(takewhile(lambda place: has_word(cells[place], numeric), range(start, len(rows)))):
        return max(worded, key=merit_as_header)
    while start and not _is_title(rows[start - 1], cells[start:], is_all_text=not numeric.any()):
        start -= 1
    return start


def _is_title(row: Row, below: np.ndarray, is_all_text: bool) -> bool:
    filled = [cell for cell in row if cell.strip()]
    words = {cell for cell in filled if np.isnan(number(cell))}
    is_like_data = not words or not words.isdisjoint(below.flat)
    if len(row) < below.shape[1]:
        return len(filled) == 1 or not is_like_data
    return (len(filled) == 1 or is_all_text) and not is_like_data


def _heads_named_rows(row: Row, below: list[Row]) -> bool:
    """R's write.table leaves out the header's cell over the row names, which are all different and never fractions."""
    names = [each[0] for each in below]
    are_names = len(set(names)) == len(names) and not any(number(name) % 1 > 0 for name in names)
    cells = _padded(below, len(below[0]))
    is_above_data = not has_word(cells[0], numeric_columns(cells))
    return len(below[0]) - 1 == len(row) > 1 and all(row) and are_names and is_above_data


def _rectangle(path: Path, rows: list[Row], numbers: np.ndarray, width: int, may_stop_short: bool) -> pd.DataFrame:
    """Without its empty columns."""
    first = rows[0]
    width = max(len(first), width) if may_stop_short or share_of_numbers(first) == 1 else len(first)
    uneven = np.flatnonzero(np.fromiter(map(len, rows), int) != width)
    long = [place for place in uneven if any(rows[place][width:])]
    short = [place for place in uneven if not may_stop_short and (place == 0 or any(first[len(rows[place]) :]))]
    for wrong, problem in ((long, "a cell lies under no column name"), (short, "too few cells")):
        if wrong:
            advice = "Check the separators, and mark gaps NA"
            raise InputError(f"{path}, {rows_phrase(numbers[wrong])}: {problem}. {advice}.")
    cells = _padded(rows, width)
    cells = cells[:, [any(map(str.strip, column)) for column in cells.T]]
    return pd.DataFrame(cells, numbers, [str(place + 1) for place in range(cells.shape[1])], object)
