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
from circuits.io.cells import are_words, folded, rows_phrase, without_stop
from circuits.io.layout import Note
from circuits.io.summary_rows import without_summaries
from circuits.io.tables import Sheet, first_and_rest, read_table

MAX_CLASSES = 250
MAX_CATEGORIES = 20  # Of a text feature, and of a label of whole numbers before it is a quantity.
_FORMATTED_NUMBER = re.compile(r"(?!\d\d?\.\d\d?\.)[-+−(<>$€£\s]*\d[\d\s.,'’]*[%$€£)]?")  # But not a date.
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?id|#|row|index)|.*[a-z](ID|Id)")
_INDEX_NAME = re.compile(r"unnamed 1|Unnamed: 0.*")
_SERIAL = "is a serial number"


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table as features and labels.

    Attributes:
        features: Shape (rows, features), in the table's own units, with NaN where a cell is missing.
        labels: Shape (rows,): an index into `classes`, or a quantity in the table's units.
        classes: The sorted names of the classes; empty for a regression.
        feature_names: One for each column of `features`.
        label_name: The column that `labels` came from.
        rows: Each row's number in the file, shape (rows,).
        notes: All that was skipped, left out or assumed.
        origins: Each feature's column, and the text that makes it 1, which is "" for a column of numbers.
        missing: The count of missing cells in each column that has some. Rows with no label are left out.
        columns: All the table's columns, used or not.
    """

    features: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    feature_names: tuple[str, ...]
    label_name: str
    rows: np.ndarray
    notes: tuple[str, ...]
    origins: tuple[tuple[str, str], ...]
    missing: dict[str, int]
    columns: tuple[str, ...]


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

    def tell(text: str) -> None:
        notes.append(text)
        note(text)

    table = without_summaries(_read_labelled(path, label, header, tell), tell)
    label = table.column(label)
    features = [features] if isinstance(features, str) else list(features)
    names = [table.column(name) for name in features] or [name for name in table.columns if name != label]
    if label in names:
        raise InputError(f"{label!r} is the label, so it cannot be a feature too.")
    labels, classes, unlabelled = _labels(table, label, kind, letter_case, tell)
    if unlabelled.any():
        tell(f"Left out for having no {label!r}: {rows_phrase(table.cells.index[unlabelled])}.")
        table = replace(table, cells=table.cells[~unlabelled])

    values = {name: _values(table, name, letter_case, tell) for name in names}
    values = _learnable(table, values, bool(features), tell)
    gaps = {label: unlabelled} | {name: pd.isna(column) for name, column in values.items()}
    missing = {name: int(where.sum()) for name, where in gaps.items() if where.any()}
    if missing:
        tell(f"Missing cells: {', '.join(f'{count:,} in {name!r}' for name, count in missing.items())}.")
    columns = _as_numbers(values, tell)
    return Dataset(
        features=np.array(list(columns.values())).T,
        labels=labels,
        classes=classes,
        feature_names=tuple(f"{name} = {text}" if text else name for name, text in columns),
        label_name=label,
        rows=table.cells.index.to_numpy(),
        notes=tuple(notes),
        origins=tuple(columns),
        missing=missing,
        columns=tuple(table.columns),
    )


def _read_labelled(path: str | Path, label: str | int, header: bool | None, note: Note) -> Sheet:
    """A label that only the first row holds shows that row to be a header, as when the names are years."""
    notes: list[str] = []
    table = read_table(path, header=header, note=notes.append)
    first, rest = first_and_rest(table)
    is_headless = header is None and table.columns[0] == "1" and str(label) not in table
    if is_headless and label in first and label not in rest[:, first.index(label)]:
        return read_table(path, header=True, note=note)
    for each in notes:
        note(each)
    return table


def _labels(table: Sheet, name: str, kind: str, letter_case: str, note: Note) -> tuple[np.ndarray, tuple, np.ndarray]:
    """The labels of the rows that have one, the classes, and which rows have none."""
    text = table.text(name, allow_empty=True)
    # One word makes classes of a few values such as 1, 2 and "more", but among many numbers it is a mistake.
    is_few = kind == "classification" or len(pd.unique(text)) <= max(min(MAX_CATEGORIES, len(text) / 2), 3)
    is_numeric = kind == "regression" or table.is_numeric(name, share=1 if is_few else 0.5)
    values = table.numbers(name, allow_empty=True) if is_numeric else _texts(table, name, letter_case, note)
    unlabelled = pd.isna(values)
    labels, distinct = pd.factorize(values[~unlabelled], sort=True)
    if len(distinct) < 2:
        raise InputError(f"{table.path}: {name!r} holds {distinct.tolist()}, but learning needs at least two values.")
    if is_numeric:
        are_codes = len(distinct) <= min(MAX_CATEGORIES, len(labels) / 2) and not (distinct % 1).any()
        if kind == "regression" or (kind == "auto" and len(distinct) > 2 and not are_codes):
            return values[~unlabelled], (), unlabelled
        first_rows = np.unique(labels, return_index=True)[1]
        distinct = text[~unlabelled][first_rows]
    if len(distinct) > MAX_CLASSES:
        raise InputError(f"{table.path}: {name!r} has {len(distinct):,} classes, but the limit is {MAX_CLASSES}.")
    return labels, tuple(distinct), unlabelled


def _values(table: Sheet, name: str, letter_case: str, note: Note) -> np.ndarray:
    # Neither a few words among numbers nor "1 200" and "5%" make categories. `numbers` names such cells.
    formatted = np.mean([bool(_FORMATTED_NUMBER.fullmatch(cell)) for cell in table.written(name)[:MAX_CATEGORIES]])
    if formatted > 0.5 or table.is_numeric(name, share=0.5):
        return table.numbers(name, allow_empty=True)
    return _texts(table, name, letter_case, note)


def _texts(table: Sheet, name: str, letter_case: str, note: Note) -> np.ndarray:
    """None where a cell is missing. Texts that are merged take their commonest spelling."""
    text = table.text(name, allow_empty=True)
    distinct = set(text)
    if stopped := sorted(cell for cell in distinct if cell != without_stop(cell) in distinct):
        note(f"In {name!r}, texts such as {stopped[0]!r} are merged with those that have no full stop.")
        text = pd.Series(text, dtype=object).replace({cell: without_stop(cell) for cell in stopped}).to_numpy(copy=True)
    commonest: dict[str, str] = {}
    spelling = {cell: commonest.setdefault(folded(cell), cell) for cell, _ in Counter(text).most_common()}
    if twins := [(cell, usual) for cell, usual in spelling.items() if cell != usual]:
        merges = are_words(map(" ".join, twins)) if letter_case == "auto" else letter_case == "merge"
        note(f"In {name!r}, texts such as {twins[0]} are {'merged' if merges else 'kept apart'}. See --letter-case.")
        if merges:
            text = np.array([spelling[cell] for cell in text], object)
    text[text == ""] = None
    return text


def _learnable(table: Sheet, values: dict[str, np.ndarray], are_chosen: bool, note: Note) -> dict[str, np.ndarray]:
    first = next(iter(values), None)
    flaws = {name: _flaw(name, column, name == first, are_chosen) for name, column in values.items()}
    serials = [name for name in values if flaws[name] == _SERIAL]
    if serials and all(flaws.values()):
        note(f"Column {serials[-1]!r} {_SERIAL} by its values, but is kept as the only feature.")
        flaws[serials[-1]] = ""
    if all(flaws.values()):
        causes = "".join(f" {name!r} {flaws[name]}." for name in list(flaws)[:5])
        raise InputError(f"{table.path} has no column besides the label that varies and can be learnt from.{causes}")
    for name in filter(flaws.get, values):
        note(f"Column {name!r} {flaws[name]}, and is left out.")
    return {name: column for name, column in values.items() if not flaws[name]}


def _flaw(name: str, values: np.ndarray, is_first: bool, is_chosen: bool) -> str:
    """Why a column is no feature, or ""."""
    present, is_text = values[pd.notna(values)], values.dtype == object
    distinct = len(pd.unique(present))
    if is_text and distinct > MAX_CATEGORIES and is_chosen:
        raise InputError(f"Column {name!r} holds {distinct:,} different texts, but the limit is {MAX_CATEGORIES}.")
    if distinct < 2:
        return "is constant" if distinct else "is empty"
    if is_chosen:
        return ""
    if len(present) < len(values) / 2:
        return "is mostly empty"
    is_identifier = _IDENTIFIER_NAME.fullmatch(name) and distinct > 0.8 * len(present)
    if _INDEX_NAME.fullmatch(name) or (is_text and is_identifier):
        return "names the rows"
    if is_text:
        never_repeats = distinct == len(present) > 4
        return f"holds {distinct:,} different texts" if distinct > MAX_CATEGORIES or never_repeats else ""
    is_whole = not (present % 1).any()
    return _SERIAL if is_whole and (is_identifier or _is_serial(present, distinct, is_first)) else ""


def _is_serial(values: np.ndarray, distinct: int, is_first: bool) -> bool:
    """In a table sorted by its label, such a column would give the test rows' labels away.

    The weaker a sign is, the more rows it needs, so that measurements do not show it by chance.
    """
    count, steps, span = len(values), np.diff(values), np.ptp(values) + 1
    counts_in_ones = distinct > 0.9 * count and max(np.mean(steps == 1), np.mean(steps == -1)) > 0.6
    is_shuffled = distinct == count == span and count >= 8
    is_sorted = count >= 20 and ((steps > 0).all() or (steps < 0).all())
    is_in_order = is_sorted and (is_first or np.ptp(steps) == 0 or span < 10 * count)
    is_thinned = count >= 50 and distinct == count and span < 3 * count
    return bool(counts_in_ones or is_shuffled or is_in_order or is_thinned)


def _as_numbers(values: dict[str, np.ndarray], note: Note) -> dict[tuple[str, str], np.ndarray]:
    """By `Dataset.origins`."""
    columns = {}
    for name, column in values.items():
        if column.dtype != object:
            columns[name, ""] = column
            continue
        absent = pd.isna(column)
        texts = sorted(set(column[~absent]))
        note(f"Column {name!r} holds text, and becomes one feature for each of its {len(texts)} values.")
        columns |= {(name, text): np.where(absent, np.nan, column == text) for text in texts}
    return columns
