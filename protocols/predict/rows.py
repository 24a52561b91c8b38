"""New rows, as the features that a model was trained on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from circuits import Sheet, read_table
from circuits.arrays import Floats
from circuits.exceptions import InputError, warn
from circuits.io.cells import are_words, folded, rows_phrase, without_stop
from circuits.io.summary_rows import without_summaries
from protocols.predict.folder import StoredModel


def read_rows(path: Path, stored: StoredModel) -> Sheet:
    table = read_table(path, header=not stored.unnamed_columns)
    if columns := stored.unnamed_columns:
        unlabelled = [name for name in columns if name != stored.label]
        if len(table.columns) not in (len(columns), len(unlabelled)):
            raise InputError(
                f"{path} has {len(table.columns)} columns. The training table had no header, so they are matched by "
                f"position: give its {len(columns)} columns, or all but the label."
            )
        names = columns if len(table.columns) == len(columns) else unlabelled
        table = replace(table, cells=table.cells.set_axis(names, axis=1))
    present = set(map(str.casefold, table.columns))
    if absent := [name for name in dict(stored.origins) if name.casefold() not in present]:
        raise InputError(
            f"{path} lacks {len(absent)} of the columns that the model needs: {str(absent[:8])[1:-1]}. "
            f"Its header has {str(table.columns[:12])[1:-1]}."
        )
    return without_summaries(table, warn, spared={folded(text) for _, text in stored.origins})


def read_features(table: Sheet, stored: StoredModel) -> tuple[Floats, np.ndarray]:
    """The features, with NaN in their gaps; and for each row, the names of the columns that have a gap."""
    places: dict[str, list[int]] = {}
    for place, (column, _) in enumerate(stored.origins):
        places.setdefault(column, []).append(place)
    features, filled = np.empty((len(table), len(stored.origins))), np.full(len(table), "", object)
    for column, own in places.items():
        if texts := [text for place in own if (text := stored.origins[place][1])]:
            features[:, own] = _categories(table, column, texts, stored.letter_case)
        else:
            features[:, own[0]] = table.numbers(column, allow_empty=True)
        gaps = np.isnan(features[:, own[0]])
        if np.isnan(stored.model.inputs.fill).any():
            problem = "is missing or unknown, and version 0.1.0 stored no value to fill in. Correct it, or train again"
            table.refuse(column, gaps, problem)
        filled[gaps] += f"{column}; "
    if (is_blank := np.isnan(features).all(axis=1)).all():
        raise InputError(
            f"{table.path} has no value that the model knows, in {rows_phrase(table.cells.index[is_blank])}."
        )
    return features, np.array([names.removesuffix("; ") for names in filled], object)


def _categories(table: Sheet, column: str, known: list[str], letter_case: str) -> Floats:
    """A 0/1 column for each `known` text. One that training never saw is a gap."""

    def place(text: str) -> int:
        exact = [each for each in known if without_stop(each) == without_stop(text)]
        alike = [each for each in known if folded(without_stop(each)) == folded(without_stop(text))]
        merges = are_words([text, *alike]) if letter_case == "auto" else letter_case == "merge"
        matches = [text] if text in known else exact or alike * merges
        return known.index(matches[0]) if len(matches) == 1 else -1

    cells = table.text(column, allow_empty=True)
    codes, distinct = pd.factorize(cells)
    places = np.array([*map(place, distinct)])[codes]
    if (unseen := (places < 0) & (cells != "")).any():
        if len(table) >= 10 and unseen.mean() > 0.5:  # Another coding, rather than a rare newcomer.
            table.refuse(column, unseen, f"was not seen in training, which had {str(known)[1:-1]}. Use those")
        warn(
            f"Column {column!r} has texts that training never saw, such as {cells[unseen][0][:40]!r}, in "
            f"{rows_phrase(table.cells.index[unseen])}. They count as missing."
        )
    return np.where(places[:, None] < 0, np.nan, places[:, None] == np.arange(len(known)))
