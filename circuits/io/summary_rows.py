"""Rows that sum up the others, as a spreadsheet's Total or Mean does."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial

import numpy as np

from circuits.io.cells import as_python, folded, number, rows_phrase
from circuits.io.layout import Note
from circuits.io.tables import Sheet

_NAME = re.compile(r"(grand |sub)?(totals?|sum|mean|average) *(:|\(.*\))? *", re.IGNORECASE)
_FOOTER_ROWS = 8
_FEWEST_TERMS = 5  # Fewer can add up by chance.
_CHANCE = 1e-4
_TELLING = (np.sum, np.mean, np.std, partial(np.std, ddof=1))
# A row of data can be the least or the middle in every column, so these count only beside another summary.
_OTHERS = (np.median, np.min, np.max, np.size, np.var, partial(np.var, ddof=1))


def without_summaries(table: Sheet, note: Note, spared: Collection[str] = ()) -> Sheet:
    """Such a row opens with a word such as Total, or ends the table and holds statistics of it under any name.

    A word that comes again is a class, and so is one of the `spared`, which are `folded`.
    """
    cells = table.cells.to_numpy()
    openings = [row[0] or next(filter(None, row)) for row in cells]
    words = [word for word in set(openings) if _NAME.fullmatch(word) and folded(word.strip()) not in spared]
    names = {word for word in words if word.casefold().startswith("sub") or (cells == word).sum() == 1}
    is_summary = np.array([opening in names for opening in openings])
    is_summary[_footer(cells)] = True
    if is_summary.all() or not is_summary.any():
        return table
    note(f"Left out for summing up other rows: {rows_phrase(table.cells.index[is_summary])}.")
    return replace(table, cells=table.cells[~is_summary])


def _footer(cells: np.ndarray) -> list[int]:
    @cache
    def numbers(column: int) -> np.ndarray:
        return np.fromiter(map(number, cells[:, column]), float)

    def chance(row: int, body: int, statistics: tuple[Callable, ...]) -> float:
        """How easily luck would make each number a statistic of the first `body` rows. Infinite if one is not."""
        luck, is_checked = 1.0, False
        for column, cell in enumerate(cells[row]):
            if not np.isfinite(value := number(cell)):
                continue
            terms = numbers(column)[:body]
            if np.count_nonzero(terms := terms[np.isfinite(terms)]) < _FEWEST_TERMS or not np.ptp(terms):
                continue
            digit = max(10.0 ** min(int(Decimal(as_python(cell)).as_tuple().exponent), 0), 1e-12 * abs(value))
            if not any(abs(each(terms) - value) <= 0.51 * digit for each in statistics):
                return np.inf
            is_checked = True
            luck *= min(1, digit / terms.std()) if terms.min() <= value <= terms.max() else 0.005
        return luck if is_checked else np.inf

    for body in range(max(_FEWEST_TERMS, len(cells) - _FOOTER_ROWS), len(cells)):
        rows = range(body, len(cells))
        with np.errstate(all="ignore"):
            is_footer = all(chance(row, body, _TELLING + _OTHERS) < np.inf for row in rows)
            if is_footer and min(chance(row, body, _TELLING) for row in rows) < _CHANCE:
                return list(rows)
    # A total may stand beside cells of other kinds, such as a count or a rate.
    sums = [_ends_in_sum(column) for column in cells.T if np.isfinite(number(column[-1]))]
    return [-1] * (sum(sums) > len(sums) / 2)


def _ends_in_sum(column: np.ndarray) -> bool:
    last = number(column[-1])
    if not last or any(abs(number(cell)) >= abs(last) for cell in column[:-1]):
        return False
    terms = np.nan_to_num([number(cell) for cell in column[:-1]])
    return bool(np.count_nonzero(terms) >= _FEWEST_TERMS and np.isclose(terms.sum(), last))
