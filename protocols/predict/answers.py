"""Answer a table's rows, and write the answers."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.files import csv_bytes
from circuits.exceptions import ConvergenceError, InputError, warn
from circuits.io.cells import rows_phrase
from circuits.io.files import as_path, write_atomically
from protocols.predict.command import Options
from protocols.predict.folder import read_model
from protocols.predict.rows import read_features, read_rows

_FAR = 1.0
"""How far outside its training range a value is worth a note, in widths of that range."""


def write_answers(options: Options) -> str:
    """Returns what was done, in a sentence."""
    stored = read_model(as_path(options.model), options.condition)
    table = read_rows(options.data, stored)
    kept = {table.column(name): table.written(name) for name in options.keep}
    (features, filled), model, rows = read_features(table, stored), stored.model, table.cells.index
    values, inputs = features[:, model.inputs.feature], model.inputs
    reach = _FAR * (inputs.most - inputs.least)
    if (is_far := (values < inputs.least - reach) | (values > inputs.most + reach)).any():
        column = stored.origins[inputs.feature[is_far.sum(axis=0).argmax()]][0]
        warn(f"Values lie far outside the training range in {rows_phrase(rows[is_far.any(axis=1)])}, as in {column!r}.")
    try:
        answers = model.answers(model.outputs(features))
    except ConvergenceError as error:
        raise InputError(f"The circuit finds no steady state for some rows. Check their units. {error}") from error

    columns = {stored.label: np.array(stored.classes, object)[answers] if stored.classes else answers}
    columns = {_unused(name, columns, "given"): cells for name, cells in kept.items()} | columns
    columns = {_unused("row", columns, "file"): rows} | columns
    if (is_filled := filled != "").any():
        columns[name := _unused("filled", columns, "cells")] = filled
        warn(f"Missing cells take the training median in {rows_phrase(rows[is_filled])}. Column {name!r} names them.")
    _write(options, csv_bytes(pd.DataFrame(columns)))
    return f"Wrote {len(table):,} answers from the {stored.condition} network to {options.out}."


def _unused(name: str, columns: dict, prefix: str) -> str:
    return _unused(f"{prefix} {name}", columns, prefix) if name in columns else name


def _write(options: Options, content: bytes) -> None:
    out, folder = as_path(options.out), as_path(options.model)
    if os.path.isfile(out) and out.stat().st_size:  # noqa: PTH113, which never raises.
        stored = [*folder.glob("*.json"), folder / "inputs.csv", *folder.glob("networks/*")]
        if any(each.exists() and out.samefile(each) for each in (as_path(options.data), *stored)):
            raise InputError(f"{out} is one of this command's inputs, so it is kept. Give another --out.")
        if not options.overwrite and not _holds(out, content):
            raise InputError(
                f"{out} exists and holds something else, so it is kept. Give another --out, or --overwrite."
            )
    write_atomically(out, content)


def _holds(path: Path, content: bytes) -> bool:
    return path.stat().st_size == len(content) and os.access(path, os.R_OK) and path.read_bytes() == content
