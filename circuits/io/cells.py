"""What the text in a table's cell stands for: a number, a gap or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

_SPREADSHEET_ERROR = r"#N/A|#NV|#[A-Z]+(?:/0)?[!?]"
MISSING = re.compile(rf"|\?|NA|<NA>|NaN|NAN|nan|(?i:n/a|null)|{_SPREADSHEET_ERROR}")
MISSING_NUMBER = re.compile(rf"\s*({MISSING.pattern}|none|missing|-|\.)\s*", re.IGNORECASE)  # Na can be a class.
COMMENT = rf"(?!{_SPREADSHEET_ERROR})[#%].*"
_SAMPLE_CELLS = 20


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def folded(text: str) -> str:
    """What spellings have in common that differ in letter case, in the kind of space, or in width."""
    return unicodedata.normalize("NFKC", text).casefold()


def without_stop(text: str) -> str:
    """Some files end each row with a full stop, which clings to the last cell."""
    return text.removesuffix(".") or text


def as_python(numbers: str) -> str:
    return numbers.replace(",", ".").replace("−", "-").replace("_", "?")  # Python would read 1_2 as 12.


def number(cell: str) -> float:
    try:
        return float(as_python(cell))
    except ValueError:
        return math.nan


def share_of_numbers(cells: Iterable[str]) -> float:
    """Among the cells that are not gaps, or NaN if all are."""
    are_numbers = [not math.isnan(number(cell)) for cell in cells if not MISSING_NUMBER.fullmatch(cell)]
    return sum(are_numbers) / len(are_numbers) if are_numbers else math.nan


def numeric_columns(cells: np.ndarray) -> np.ndarray:
    """Which columns hold numbers, judged from the bottom up, away from titles."""
    step = max(1, len(cells) // _SAMPLE_CELLS)
    return np.array([share_of_numbers(column) >= 0.5 for column in cells[::-step].T], bool)


def has_word(row: Sequence[str] | np.ndarray, columns: np.ndarray) -> bool:
    return share_of_numbers(np.array(row, object)[columns]) < 1


def proves_decimal(cells: Iterable[str], mark: str) -> bool:
    """Whether some cell uses `mark` as it could not if that separated thousands."""
    text = "\0" + "\0".join(cells) + "\0"
    grouped, decimal = rf"[1-9]\d?\d?[{mark}]\d\d\d", rf"\d*[{mark}]\d+([eE][+-]?\d+)?"
    return mark in text and bool(re.search(rf"\0[ +−-]*(?!{grouped} *\0){decimal} *\0", text))


def are_words(texts: Iterable[str]) -> bool:
    """Letter case carries meaning in symbols such as Co and AaBb, but not in words of three letters or more."""
    joined = " ".join(texts)
    return bool(re.search(r"[^\W\d_]{3}", joined)) and not re.search("[a-z][A-Z]", joined)


def rows_phrase(rows: Sequence[int] | np.ndarray) -> str:
    listed = ", ".join(map(str, rows[:5])) + (", …" if len(rows) > 5 else "")
    return f"row {listed}" if len(rows) == 1 else f"{len(rows):,} rows ({listed})"
