"""Where a table starts, and whether its first row names the columns."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from circuits.io.cells import is_gap, number, usual_width

Judge = Callable[[list[str], np.ndarray], tuple[bool, bool]]
"""From a first row and the cells below it: whether it is a header, and whether that is beyond doubt."""


def numeric_columns(cells: np.ndarray) -> list[int]:
    sample = cells[:: max(1, len(cells) // 20)].T
    votes = [[-1 if math.isnan(number(cell)) else 1 for cell in column if not is_gap(cell)] for column in sample]
    return [place for place, each in enumerate(votes) if sum(each) > 0 or (sum(each) == 0 and each[-1:] == [1])]


def has_word(row: list[str], numeric: Iterable[int]) -> bool:
    return any(math.isnan(number(row[place])) and not is_gap(row[place]) for place in numeric)


def judge_by_columns(first: list[str], rest: np.ndarray) -> tuple[bool, bool]:
    """A header has a word over numbers, or a word that its column never repeats, or pandas' names 0, 1, 2, …."""
    numeric = numeric_columns(rest)
    if has_word(first, numeric) or not len(rest):
        return has_word(first, range(len(first))), True
    texts = {place: set(rest[:, place]) for place in set(range(len(first))).difference(numeric)}
    known = [first[place] in values for place, values in texts.items() if len(values) <= len(rest) / 2 or not numeric]
    names = [name for name in first if name]
    by_pandas = names == list(map(str, range(len(names))))
    return len(set(names)) == len(names) and ((bool(known) and not any(known)) or by_pandas), False


def find_start(rows: list[list[str]], numbers: np.ndarray) -> tuple[int, list[str]]:
    """The place and cells of the first of `rows` that is no title. `numbers` are their row numbers in the file."""
    width = usual_width(rows)[1]
    cells = np.array([[cell.strip() for cell in row[:width]] + [""] * (width - len(row)) for row in rows], object)
    usual, numeric = np.flatnonzero((cells != "").mean(axis=0) > 0.5), numeric_columns(cells)
    # A header may leave the first column unnamed.
    full = np.flatnonzero((cells[:, usual[1:] if len(usual) > 1 else usual] != "").all(axis=1)).tolist()
    first = next((place for place in full if not has_word(cells[place], numeric)), full[0] if full else 0)
    if heads := [place for place in full if place < first]:
        heads = [place for place in heads if len(rows[place]) == width] or heads
        # The last block of words is the header. Over one column, a title has a header's shape.
        start = max(p for p in heads if width == 1 or p - 1 not in heads or numbers[p] > numbers[p - 1] + 1)
        return start, rows[start]
    above, row_names = cells[first - 1], cells[first:, 0]
    if first and len(rows[first - 1]) == width - 1 > 1 and width - 1 in usual and above[:-1].all():
        is_named = len(set(row_names)) == len(row_names) and not any(number(name) % 1 > 0 for name in row_names)
        if is_named:  # R's write.table has no header cell over its row names.
            return first - 1, ["", *rows[first - 1]]
    known = set(cells[first:].ravel()) - {""}
    while first and len(rows[first - 1]) >= width:  # Rows of data with gaps, or a header with some.
        row = cells[first - 1]
        if has_word(row, numeric) and (row != "").sum() >= max(2, len(usual) / 2):
            return first - 1, rows[first - 1]
        if has_word(row, numeric) or not any(cell in known or not math.isnan(number(cell)) for cell in row):
            break
        first -= 1
    return first, rows[first]
