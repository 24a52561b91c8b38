"""Features and labels from a table."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from circuits.checks import require_choice
from circuits.exceptions import InputError, warn
from circuits.io.cells import number
from circuits.io.tables import Sheet, read_sheet, rows_phrase

MAX_CLASSES = 250
MAX_CATEGORIES = 20
"""The most values that a text feature may take, and that a label of whole numbers takes before it is a quantity."""

_FORMATTED_NUMBER = r"[-+−(<>$€£\s]*\d[\d\s.,'’]*[%$€£)]?"


@dataclass(frozen=True, eq=False)
class Dataset:
    features: NDArray[np.float64]
    """Shape (rows, features), in the table's own units, with NaN where a cell is missing."""
    labels: NDArray[Any]
    """For each row, an index into `classes`, or the quantity to predict."""
    classes: tuple[str, ...]
    """Sorted, by value if they are numbers. Empty for regression."""
    feature_names: tuple[str, ...]
    label_name: str
    rows: NDArray[np.intp]
    """Each row's number in the file."""
    notes: tuple[str, ...]
    origins: tuple[tuple[str, str], ...]
    """Each feature's column, and the text that makes it 1, which is "" for a column of numbers."""
    missing: Mapping[str, int]
    """The count of missing cells in each column that has some. The label's rows are left out."""


def read_dataset(
    path: str | Path,
    label: str | int,
    *,
    features: Sequence[str | int] = (),
    kind: Literal["auto", "classification", "regression"] = "auto",
    header: bool | None = None,
    letter_case: Literal["auto", "keep", "merge"] = "auto",
    note: Callable[[str], object] = warn,
) -> Dataset:
    """The column `label` of the table at `path`, and its `features`: by default all others that can be learnt from.

    A column is a name, a position from 1, or "last". A text feature becomes a 0/1 feature for each of its values.
    The `kind` "auto" takes text, two values, or up to 20 repeated whole numbers as classes. The `letter_case` "auto"
    merges Yes with yes, but not CO with Co. `header` and `note` are as in `read_table`.
    """
    require_choice("kind", kind, ("auto", "classification", "regression"))
    require_choice("letter_case", letter_case, ("auto", "keep", "merge"))
    notes: list[str] = []
    table = read_sheet(Path(path), header, notes)
    if header is None and label not in map(str, range(len(table.columns) + 1)) and table.columns[0] == "1":
        asked = table.cells == label
        if asked.iloc[0].any() and asked.to_numpy().sum() == 1:  # A header of numbers, such as years.
            table = read_sheet(Path(path), True, notes := [])
    label = table.column(label)
    names = [table.column(name) for name in features] or [name for name in table.columns if name != label]
    if label in names:
        raise InputError(f"{label!r} is the label, so it cannot be a feature too.")
    if table.short:
        raise InputError(f"{path}, {rows_phrase(table.short)}: too few cells. Mark each missing one, as with NA.")
    table, unlabelled = _sample_rows(table, label, notes)
    labels, classes = _labels(table, label, kind, letter_case, notes)
    values = {name: _values(table, name, letter_case, notes) for name in names}
    unfit = {
        name: why for place, name in enumerate(names) if (why := _unfit(name, place, values[name], bool(features)))
    }
    if len(unfit) == len(names) and (counts := [name for name in names if "serial" in unfit[name]]):
        del unfit[counts[-1]]
        notes.append(f"Column {counts[-1]!r} may be a serial number, but is kept as the only feature.")
    notes += [f"Column {name!r} {why}, and is left out." for name, why in unfit.items()]
    columns, missing = {}, {label: unlabelled} if unlabelled else {}
    for name, column in values.items():
        if name not in unfit:
            texts = sorted(set(column[pd.notna(column)])) if column.dtype == object else []
            columns |= {(name, text): np.where(pd.isna(column), np.nan, column == text) for text in texts} or {
                (name, ""): column
            }
            notes += [f"Column {name!r} holds text, and becomes a feature for each of its {len(texts)} values."] * bool(
                texts
            )
            missing |= {name: count} if (count := int(pd.isna(column).sum())) else {}
    if gaps := [f"{count:,} in {name!r}" for name, count in missing.items() if name != label]:
        notes.append(f"Missing feature cells: {', '.join(gaps)}.")
    if not columns:
        raise InputError(
            f"{path} has no column besides {label!r} that varies and can be learnt from. {' '.join(notes[-5:])}"
        )
    for each in notes:
        note(f"{path}: {each}")
    titles = tuple(f"{name} = {text}" if text else name for name, text in columns)
    matrix, rows = np.array([*columns.values()]).T, table.cells.index.to_numpy()
    return Dataset(matrix, labels, classes, titles, label, rows, tuple(notes), tuple(columns), missing)


def _sample_rows(table: Sheet, label: str, notes: list[str]) -> tuple[Sheet, int]:
    """The table without its totals and its rows with no label, and the count of the latter."""
    cells = table.cells.to_numpy()
    while len(cells) > 3 and _is_total(cells):
        notes.append(f"Row {table.cells.index[len(cells) - 1]} sums up the others, and is left out.")
        cells = cells[:-1]
    table = dataclasses.replace(table, cells=table.cells.iloc[: len(cells)])
    gaps = (
        np.isnan(table.numbers(label, allow_empty=True))
        if table.is_numeric(label)
        else table.text(label, allow_empty=True) == ""
    )
    if gaps.all():
        raise InputError(f"{table.path}: column {label!r} is empty.")
    notes += [f"Left out for having no {label!r}: {rows_phrase(table.cells.index[gaps])}."] * bool(gaps.any())
    return dataclasses.replace(table, cells=table.cells[~gaps]), int(gaps.sum())


def _is_total(cells: np.ndarray) -> bool:
    word = next(filter(None, cells[-1]))
    if re.fullmatch(r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average):? *", word):
        return bool((cells == word).sum() == 1)
    sums, columns = [], [column for column in cells.T if not np.isnan(number(column[-1]))]
    for column in columns:
        if abs(last := number(column[-1])) > np.nanmax([0, *(abs(number(cell)) for cell in column[:-1][:50])]):
            values = np.nan_to_num(np.fromiter(map(number, column[:-1]), float))
            sums.append(np.count_nonzero(values) > 4 and np.isclose(values.sum(), last, rtol=1e-3))
    return 2 * sum(sums) > len(columns)


def _labels(table: Sheet, name: str, kind: str, letter_case: str, notes: list[str]) -> tuple[Any, tuple[str, ...]]:
    text = table.text(name)
    few = len(pd.unique(text)) <= max(min(MAX_CATEGORIES, len(text) / 2), 3)
    is_text = kind != "regression" and not table.is_numeric(name) and (few or kind == "classification")
    values = table.numbers(name) if kind == "regression" else _values(table, name, letter_case, notes, is_text)
    labels, distinct = pd.factorize(values, sort=True)
    if len(distinct) == 1:
        raise InputError(f"{table.path}: every row has the {name!r} {text[0]!r}. Learning needs at least two values.")
    if values.dtype != object:
        codes = len(distinct) <= min(MAX_CATEGORIES, len(values) / 2) and not (distinct % 1).any()
        if kind == "regression" or (kind == "auto" and len(distinct) > 2 and not codes):
            return values, ()
        distinct = text[np.unique(labels, return_index=True)[1]]
    if len(distinct) > MAX_CLASSES:
        raise InputError(f"{table.path}: {name!r} has {len(distinct):,} classes, but the limit is {MAX_CLASSES}.")
    return labels, tuple(distinct)


def _values(table: Sheet, name: str, letter_case: str, notes: list[str], is_text: bool = False) -> NDArray[Any]:
    """Floats with NaN for gaps, or texts with None."""
    # Neither a few words among numbers nor "1 200" and "5%" make categories. `numbers` names such cells.
    top = table.cells[name].to_numpy()[:20]
    if not is_text and (
        table.is_numeric(name, 0.5) or sum(bool(re.fullmatch(_FORMATTED_NUMBER, cell)) for cell in top) > len(top) / 2
    ):
        return table.numbers(name, allow_empty=True)
    spellings = Counter(text := table.text(name, allow_empty=True))
    usual: dict[str, str | None] = {"": None}
    if twins := case_twins(spelling for spelling, _ in spellings.most_common()):
        merges = letter_case == "merge" or (letter_case == "auto" and are_words(twins))
        usual |= {spelling: each[0] for each in twins for spelling in each if merges}
        notes.append(
            f"In {name!r}, {' and '.join(map(repr, twins[0]))}{' and the like' * (len(twins) > 1)} are "
            f"{'merged' if merges else 'kept apart'}. letter_case (--letter-case) can be keep or merge."
        )
    return np.array([usual.get(cell, cell) for cell in text], object)


def case_twins(spellings: Iterable[str]) -> list[list[str]]:
    """The groups of `spellings` that differ only in letter case."""
    groups: dict[str, list[str]] = {}
    for spelling in spellings:
        groups.setdefault(spelling.casefold(), []).append(spelling)
    return [group for group in groups.values() if len(group) > 1]


def are_words(twins: list[list[str]]) -> bool:
    """Case carries meaning in symbols such as Co and AaBb, but not in words."""
    texts = [text for group in twins for text in group]
    return max(sum(map(str.isalpha, text)) for text in texts) > 2 and not any(
        re.search("[a-z][A-Z]", text) for text in texts
    )


def _unfit(name: str, place: int, values: NDArray[Any], is_asked_for: bool) -> str:
    """Why a column is no feature, if it is none."""
    present = values[pd.notna(values)]
    count, distinct = len(present), len(pd.unique(present))
    if distinct < 2:
        return "is constant" if distinct else "is empty"
    if values.dtype == object and (distinct > MAX_CATEGORIES or distinct == len(values) > 4):
        if is_asked_for and distinct > MAX_CATEGORIES:
            raise InputError(
                f"Column {name!r} holds {distinct:,} different texts, but a feature may take {MAX_CATEGORIES}."
            )
        return "" if is_asked_for else f"holds {distinct:,} different texts"
    if is_asked_for or count < len(values) / 2:
        return "" if is_asked_for else "is mostly empty"
    # In a table sorted by its label, a serial number would give the test rows' labels away.
    is_whole = values.dtype != object and not (present % 1).any()
    is_called_so = re.fullmatch(r"(?i:(.*[\W_])?id|#|row|index)|.*[a-z](ID|Id)", name) and (
        is_whole or values.dtype == object
    )
    if name == "Unnamed: 0" or (is_called_so and distinct > 0.8 * count):
        return "names the rows"
    if not is_whole or distinct < count:
        return ""
    steps, span = np.diff(present), np.ptp(present) + 1
    is_dense = (span == count >= 8) or (count >= 50 and span < 3 * count)
    is_sorted = place == 0 and count >= 20 and (steps > 0).all()
    return "is a serial number" if abs(np.median(steps)) == 1 or is_dense or is_sorted else ""
