"""Features and labels from a table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from circuits.checks import require_choice
from circuits.exceptions import InputError
from circuits.io.tables import Table, read_table

Kind = Literal["auto", "classification", "regression"]

MAX_CLASSES = 250
MAX_CATEGORIES = 20
"""The most values that a text feature may take, and that a label of whole numbers takes before it is a quantity."""

_ROW_NAMES = ("", "#", "id", "index", "row", "unnamed: 0")
_IDENTIFIER = r"(?i:(.*[\W_])?(id|no|nr|idx|index)\.?|(sample|row|record|case)([\W_]?(id|number|#))?)|.*[a-z](ID|Id)"
_FORMATTED_NUMBER = r"[-+−($€£\s]*\d[\d\s.,'’]*[%$€£)]?"


@dataclass(frozen=True, eq=False)
class Dataset:
    features: NDArray[np.float64]
    """Shape (rows, features), in the table's own units."""
    labels: NDArray[Any]
    """For each row, an index into `classes`, or the quantity to predict."""
    classes: tuple[str, ...]
    """In order of first appearance. Empty for regression."""
    feature_names: tuple[str, ...]
    label_name: str
    rows: NDArray[np.intp]
    """Each row's number in the file."""
    notes: tuple[str, ...] = ()
    """What was left out or recoded, in sentences."""


def read_dataset(path: str | Path, label: str, *, features: Sequence[str] = (), kind: Kind = "auto") -> Dataset:
    """One column as the label and, unless `features` names some, all others as features.

    Constant columns and row names are left out, and a text feature becomes one 0/1 feature for each of its values.
    `auto` takes text, two values, or up to `MAX_CATEGORIES` repeated whole numbers as classes.
    """
    require_choice("kind", kind, ("auto", "classification", "regression"))
    table = read_table(path)
    label = table.column(label)
    names = [table.column(name) for name in features] or [name for name in table.columns if name != label]
    if label in names:
        raise InputError(f"{label!r} is the label, so it cannot be a feature too.")
    notes: list[str] = []
    labels, classes = _labels(table, label, kind, notes)
    columns: dict[str, NDArray[Any]] = {}
    for name in names:
        if not features and _names_rows(table, name):
            notes.append(f"Column {name!r} names the rows, and is left out.")
        else:
            columns |= _feature(table, name, notes)
    if constant := [name for name, values in columns.items() if (values == values[0]).all()]:
        notes.append(f"Constant, and left out: {', '.join(map(repr, constant))}.")
    varying = {name: values for name, values in columns.items() if name not in constant}
    if not varying:
        raise InputError(
            f"{table.path} has no column besides {label!r} that varies, so there is nothing to learn from."
        )
    matrix = np.array([*varying.values()], float).T
    return Dataset(matrix, labels, classes, tuple(varying), label, table.cells.index.to_numpy(), tuple(notes))


def _names_rows(table: Table, name: str) -> bool:
    """In a table sorted by its label, a serial number would give the test rows' labels away."""
    if name.casefold() in _ROW_NAMES:
        return True
    cells = table.cells[name]
    if not re.fullmatch(_IDENTIFIER, name) or not cells.is_unique:
        return False
    # "Body mass index" and "NO" are measurements, which do not count up in ones.
    numbers = pd.to_numeric(cells, errors="coerce")
    return name.casefold().endswith("id") or not _is_numeric(table, name) or bool(numbers.diff().median() == 1)


def _is_numeric(table: Table, name: str) -> bool:
    # Neither a few words among numbers nor "1 200" and "5%" make categories. `numbers` names such cells.
    distinct = table.cells[name].unique()[:1000]
    formatted = sum(bool(re.fullmatch(_FORMATTED_NUMBER, cell.strip())) for cell in distinct)
    return table.share_of_numbers(name) >= 0.5 or formatted >= len(distinct) / 2


def _labels(table: Table, name: str, kind: Kind, notes: list[str]) -> tuple[NDArray[Any], tuple[str, ...]]:
    labels, classes = _categories(table, name, notes)
    if len(classes) == 1:
        raise InputError(
            f"{table.path}: every row has the {name!r} {classes[0]!r}. Learning needs at least two values."
        )
    most_codes = min(MAX_CATEGORIES, len(labels) / 2)
    numeric = table.share_of_numbers(name) == 1 or (len(classes) > max(most_codes, 3) and _is_numeric(table, name))
    if kind == "regression" or (kind == "auto" and numeric):
        values = table.numbers(name)
        count = len(np.unique(values))
        codes = count == 2 or (count <= most_codes and (values == values.round()).all())
        if kind == "regression" or not codes:
            return values, ()
    if table.share_of_numbers(name) == 1:
        # 1 and 1.0 are one class.
        labels, values = pd.factorize(table.numbers(name))
        classes = tuple(table.text(name)[np.unique(labels, return_index=True)[1]])
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{table.path}: {name!r} has {len(classes):,} classes, but the limit is {MAX_CLASSES}.")
    return labels, classes


def _feature(table: Table, name: str, notes: list[str]) -> dict[str, NDArray[Any]]:
    if _is_numeric(table, name):
        return {name: table.numbers(name)}
    codes, values = _categories(table, name, notes)
    if len(values) > MAX_CATEGORIES:
        raise InputError(
            f"{table.path}: column {name!r} holds {len(values):,} different texts, such as {values[0]!r}, but a text "
            f"feature may take {MAX_CATEGORIES}. Delete the column, or name the features to use."
        )
    if len(values) == 1:
        return {name: codes}
    notes.append(f"Column {name!r} holds text, and becomes one feature for each of its {len(values)} values.")
    return {f"{name} = {value}": codes == code for code, value in enumerate(values)}


def _categories(table: Table, name: str, notes: list[str]) -> tuple[NDArray[np.intp], tuple[str, ...]]:
    text = table.text(name)
    spellings = Counter(text)
    # Words that differ only in case are one value, but single letters, as in handwriting data, are not.
    usual: dict[str, str] = {}
    merged = {
        cell: usual.setdefault(cell.casefold(), cell) if len(cell) > 1 else cell for cell, _ in spellings.most_common()
    }
    notes.extend(f"In {name!r}, {cell!r} is read as {word!r}." for cell, word in merged.items() if cell != word)
    codes, values = pd.factorize(pd.Series(text).map(merged))
    return codes, tuple(values)
