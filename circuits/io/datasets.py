"""Features and labels from a table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from circuits.checks import require_choice
from circuits.exceptions import InputError, warn
from circuits.io.tables import Note, Sheet, number, read_table, rows_phrase

MAX_CLASSES = 250
MAX_CATEGORIES = 20  # Of a text feature, and of a label of whole numbers before it is a quantity.
_FORMATTED_NUMBER = re.compile(r"[-+−(<>$€£\s]*\d[\d\s.,'’]*([%$€£)]|:-?\d*\.\d+)?")


@dataclass(frozen=True, eq=False)
class Dataset:
    features: np.ndarray
    """Shape (rows, features), in the table's own units, with NaN where a cell is missing."""
    labels: np.ndarray
    """For each of `rows`, which are numbered as in the file: an index into the sorted `classes`, or a quantity."""
    classes: tuple[str, ...]
    feature_names: tuple[str, ...]
    label_name: str
    rows: np.ndarray
    notes: tuple[str, ...]
    origins: tuple[tuple[str, str], ...]
    """Each feature's column, and the text that makes it 1, which is "" for a column of numbers."""
    missing: dict[str, int]
    """The count of missing cells in each column that has some. Rows with no label are left out."""


def read_dataset(
    path: str | Path,
    label: str | int,
    *,
    features: Sequence[str | int] = (),
    kind: str = "auto",
    header: bool | None = None,
    letter_case: str = "auto",
    note: Note = warn,
) -> Dataset:
    """The column `label` of the table at `path`, and its `features`: by default all others that can be learnt from.

    A column is a name, a position from 1, or "last". The `kind` "auto" takes text, two values, or up to 20 repeated
    whole numbers as classes. `letter_case` is "keep", "merge", or "auto", which merges Yes with yes but not CO with
    Co. `header` and `note` are as in `read_table`.
    """
    require_choice("kind", kind, ("auto", "classification", "regression"))
    require_choice("letter_case", letter_case, ("auto", "keep", "merge"))
    notes: list[str] = []
    table = read_table(path, header=header, note=notes.append)
    if header is None and str(label) not in table and number(str(label)) > 0 and label in list(table.cells.iloc[0]):
        notes.clear()
        table = read_table(path, header=True, note=notes.append)  # The names are numbers, such as years.
    label = table.column(label)
    names = [table.column(name) for name in features] or [name for name in table.columns if name != label]
    if label in names:
        raise InputError(f"{label!r} is the label, so it cannot be a feature too.")
    while len(table) > 2 and _ends_in_total(table.cells.to_numpy()):
        notes.append(f"Row {table.cells.index[-1]} sums up the others, and is left out.")
        table = replace(table, cells=table.cells.iloc[:-1])
    labels, classes, gaps = _labels(table, label, kind, letter_case, notes.append)
    if gaps.any():
        notes.append(f"Left out for having no {label!r}: {rows_phrase(table.cells.index[gaps])}.")
        table = replace(table, cells=table.cells[~gaps])
    values = {name: _values(table, name, letter_case, notes.append) for name in names}
    unfit = {name: why for name in names if (why := _unfit(name, values[name], name == names[0], bool(features)))}
    if len(unfit) == len(names) and (counts := [name for name in names if unfit[name] == "is a serial number"]):
        notes.append(f"Column {counts[-1]!r} {unfit.pop(counts[-1])} by its values, but is kept as the only feature.")
    notes += [f"Column {name!r} {why}, and is left out." for name, why in unfit.items()]
    columns: dict[tuple[str, str], np.ndarray] = {}
    missing = Counter({label: int(gaps.sum())})
    for name, column in ((name, values[name]) for name in names if name not in unfit):
        missing[name] = int((absent := pd.isna(column)).sum())
        if texts := sorted({*column[~absent]}) if column.dtype == object else []:
            notes.append(f"Column {name!r} holds text, and becomes one feature for each of its {len(texts)} values.")
        columns |= {(name, text): np.where(absent, np.nan, column == text) for text in texts} or {(name, ""): column}
    if missing := +missing:
        notes.append(f"Missing cells: {', '.join(f'{count:,} in {name!r}' for name, count in missing.items())}.")
    for each in notes:
        note(each)
    if not columns:
        causes = "".join(f" {name!r} {why}." for name, why in [*unfit.items()][:5])
        raise InputError(f"{path} has no column besides {label!r} that varies and can be learnt from.{causes}")
    titles, rows = tuple(" = ".join(filter(None, key)) for key in columns), table.cells.index.to_numpy()
    matrix = np.array([*columns.values()]).T
    return Dataset(matrix, labels, classes, titles, label, rows, tuple(notes), tuple(columns), dict(missing))


def _ends_in_total(cells: np.ndarray) -> bool:
    if re.fullmatch(r"(?i)(grand )?(totals?|sum|mean|average):? *", word := next(filter(None, cells[-1]))):
        return bool((cells == word).sum() == 1)
    columns = [column for column in cells.T if np.isfinite(number(column[-1]))]
    large = [each for each in columns if not any(abs(number(cell)) >= abs(number(each[-1])) for cell in each[:-1][:50])]
    parsed = (np.nan_to_num([*map(number, each)]) for each in large if 2 * len(large) > len(columns))
    return 2 * sum((each != 0).sum() > 5 and np.isclose(each[:-1].sum(), each[-1]) for each in parsed) > len(columns)


def _labels(table: Sheet, name: str, kind: str, letter_case: str, note: Note) -> tuple[np.ndarray, tuple, np.ndarray]:
    text = table.text(name, allow_empty=True)
    is_few = len(pd.unique(text)) <= max(min(MAX_CATEGORIES, len(text) / 2), 3) or kind == "classification"
    is_text = not table.is_numeric(name, 1 if is_few else 0.5) and kind != "regression"
    values = _texts(table, name, letter_case, note) if is_text else table.numbers(name, allow_empty=True)
    labels, distinct = pd.factorize(values[~(gaps := pd.isna(values))], sort=True)
    if len(distinct) < 2:
        raise InputError(f"{table.path}: {name!r} holds {distinct.tolist()}, but learning needs at least two values.")
    if not is_text:
        is_coded = len(distinct) <= min(MAX_CATEGORIES, len(labels) / 2) and not (distinct % 1).any()
        if kind == "regression" or (kind == "auto" and len(distinct) > 2 and not is_coded):
            return values[~gaps], (), gaps
        distinct = text[~gaps][np.unique(labels, return_index=True)[1]]
    if len(distinct) > MAX_CLASSES:
        raise InputError(f"{table.path}: {name!r} has {len(distinct):,} classes, but the limit is {MAX_CLASSES}.")
    return labels, tuple(distinct), gaps


def _values(table: Sheet, name: str, letter_case: str, note: Note) -> np.ndarray:
    # Neither a few words among numbers nor "1 200" and "5%" make categories. `numbers` names such cells.
    formatted = np.mean([bool(_FORMATTED_NUMBER.fullmatch(cell)) for cell in table.cells[name].to_numpy()[:20]])
    is_numeric = formatted > 0.5 or table.is_numeric(name, 0.5)
    return table.numbers(name, allow_empty=True) if is_numeric else _texts(table, name, letter_case, note)


def _texts(table: Sheet, name: str, letter_case: str, note: Note) -> np.ndarray:
    first: dict[str, str] = {}
    text = table.text(name, allow_empty=True)
    usual = {cell: first.setdefault(cell.casefold(), cell) or None for cell, _ in Counter(text).most_common()}
    if twins := [(cell, word) for cell, word in usual.items() if cell and cell != word]:
        merges = letter_case == "merge" or (letter_case == "auto" and are_words([*sum(twins[:99], ())]))
        note(f"In {name!r}, texts such as {twins[0]} are {'merged' if merges else 'kept apart'}. See --letter-case.")
        usual |= {cell: cell for cell, _ in twins if not merges}
    return np.array([usual[cell] for cell in text], object)


def are_words(texts: list[str]) -> bool:
    """Letter case carries meaning in symbols such as Co and AaBb, but not in words."""
    return bool(re.search(r"[^\W\d_]{3}", " ".join(texts)) and not re.search("[a-z][A-Z]", " ".join(texts)))


def _unfit(name: str, values: np.ndarray, is_first: bool, is_asked_for: bool) -> str:
    """Why a column is no feature, if it is none."""
    count, distinct = len(present := values[pd.notna(values)]), len(pd.unique(present))
    if is_asked_for and values.dtype == object and distinct > MAX_CATEGORIES:
        raise InputError(f"Column {name!r} holds {distinct:,} different texts, but the limit is {MAX_CATEGORIES}.")
    if is_asked_for or distinct < 2 or count < len(values) / 2:
        return "is constant" if distinct == 1 else "" if is_asked_for and count else "is mostly empty"
    is_id = re.fullmatch(r"(?i:(.*[\W_])?id|#|row|index)|.*[a-z](ID|Id)", name) and distinct > 0.8 * count
    if re.fullmatch(r"unnamed 1|Unnamed: 0.*", name) or (is_id and values.dtype == object):
        return "names the rows"
    if values.dtype == object:
        return f"holds {distinct:,} different texts" if distinct > MAX_CATEGORIES or distinct == count > 4 else ""
    # In a table sorted by its label, a serial number would give the test rows' labels away.
    steps, span = np.diff(present), np.ptp(present) + 1
    counts = distinct > 0.9 * count and max(np.mean(steps == 1), np.mean(steps == -1)) > 0.6
    is_dense = span == count >= 8 or (count >= 50 and span < 3 * count)
    rises = count >= 20 and (steps > 0).all() and (is_first or np.ptp(steps) == 0)
    is_serial = is_id or counts or rises or (is_dense and distinct == count)
    return "is a serial number" if is_serial and not (present % 1).any() else ""
