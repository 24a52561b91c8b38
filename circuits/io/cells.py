"""From a file to rows of text cells."""

import csv
import gzip
import io
import math
import re
import zlib
from collections import Counter
from pathlib import Path

import pandas as pd
from bs4.dammit import UnicodeDammit

from circuits.exceptions import InputError

MAX_BYTES = 200_000_000
SAMPLE_ROWS = 200
"""A table's layout is judged from this many rows at its top."""
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MISSING = re.compile(r"|\?|NA|<NA>|#?N/A|n/a|NaN|nan|NULL|null|#[A-Z]+(/0)?[!?]")
_COMMENT = r"(?!#N/A|#[A-Z/0]+[!?])(?:[#%]|```).*"
csv.field_size_limit(MAX_BYTES)


def number(cell: str) -> float:
    """NaN for a word. A comma is a decimal mark."""
    try:
        return float(cell.replace(",", ".").replace("−", "-").replace("_", "?"))
    except ValueError:
        return math.nan


def is_gap(cell: str) -> bool:
    """More marks stand for a missing number than for a missing word, since Na and None can be classes."""
    return bool(MISSING.fullmatch(cell.strip()) or re.fullmatch(r"(?i)na|-?nan|none|missing|[-.]", cell.strip()))


def read_bytes(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES / 1e6:.0f} MB.")
    return content


def read_text(path: Path) -> str:
    text = UnicodeDammit(read_bytes(path), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f'{path} is not text: it holds zero bytes. Save it as "CSV UTF-8" or .xlsx, and unpack a zip.')
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_rows(path: Path, notes: list[str], *, one_column: bool) -> tuple[list[list[str]], list[str], str]:
    """Every row, with comments emptied; the cells of the last comment above them; and the separator."""
    if path.suffix.lower() in WORKBOOKS:
        return _largest_sheet(path, notes), [], "\t"
    text, heading = read_text(path), ""
    top = re.match(f"(?:{_COMMENT}\n|\n)*", text)[0]  # type: ignore[index]
    body, count = re.subn(f"\n{_COMMENT}", "\n", text[len(top) :])
    # Where most rows start with a hash, it is part of their first cell.
    if body.strip() and count <= body.count("\n") / 2:
        heading, text = re.sub("^#+ ?", "", top.rstrip().rpartition("\n")[2]), "\n" * top.count("\n") + body
        notes += [f"Skipped as comments, since they start with # or %: {count:,} of the rows."] if count else []
    try:
        separator = _separator("\n".join(re.findall(r".+", text[:4_000_000])[:SAMPLE_ROWS]), one_column)
        rows = _split(text, separator)
    except csv.Error as error:
        raise InputError(f"{path} is not a regular table ({error}). Look for a quote that is never closed.") from error
    if '"' in text and len(rows) <= text.count("\n"):
        gaps = max(usual_width(rows[:SAMPLE_ROWS])[1] - 1, 1)
        for place, row in enumerate(rows, start=1):
            if any(0 < gaps * cell.rstrip("\n").count("\n") <= cell.count(separator) for cell in row):
                raise InputError(f'{path}, row {place}: a lone quote (") swallows the rows after it. Delete it.')
    return rows, next(iter(_split(heading, separator)), []), separator


def usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width."""
    return max(((count, width) for width, count in Counter(map(len, filter(any, rows))).items()), default=(0, 0))


def _split(text: str, separator: str) -> list[list[str]]:
    lines = (line.strip(" \t\n").replace("\t", " ") + "\n" for line in io.StringIO(text))
    return list(
        csv.reader(lines if separator == " " else io.StringIO(text), delimiter=separator, skipinitialspace=True)
    )


def _separator(sample: str, one_column: bool) -> str:
    """The mark that gives most rows one width. A tie goes to the one least likely to occur inside cells."""
    rows = {mark: _split(sample, mark) for mark in "\t;,| "}
    shapes = {mark: usual_width(each) for mark, each in rows.items()}
    mark = max((mark for mark in "\t;,|" if shapes[mark][1] > 1), key=lambda mark: shapes[mark][0], default=" ")
    if one_column and mark == "," and re.fullmatch(r"([^,\n]+\n)+(-?\d+(,\d+([eE][+-]?\d+)?)? *(\n|\Z))+", sample):
        return ";"  # A name over numbers with decimal commas.
    # Columns that are lined up with spaces may have a tab here and there, or decimal commas.
    runs = sum(any(re.fullmatch(r"[-\d.]+( +[-\d.]+)+ *", cell) for cell in row) for row in rows[mark])
    lead = shapes[" "][0] - shapes[mark][0] if shapes[" "][1] > 1 else -1
    if (lead >= 0 and runs > len(rows[mark]) / 2) or (
        lead > 0 and (mark == "\t" or not re.search(r"\D[,;|]|,\D", sample))
    ):
        return " "
    return mark if shapes[mark][1] > 1 else "\t"


def _largest_sheet(path: Path, notes: list[str]) -> list[list[str]]:
    content = io.BytesIO(read_bytes(path))
    try:
        sheets = pd.read_excel(content, None, engine="calamine", header=None, dtype=str, na_filter=False)
        name = max(sheets, key=lambda name: sheets[name].size)
    except Exception as error:  # A damaged file fails anywhere in the library's parsers, with any type.
        raise InputError(f"{path} is damaged, or is not a workbook ({error}).") from error
    if sum(not sheet.empty for sheet in sheets.values()) > 1:
        notes.append(f"The largest of {len(sheets)} sheets is read: {name!r}.")
    return list(sheets[name].to_numpy().tolist())
