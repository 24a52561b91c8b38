"""A trained model, read back from a results folder of this release or an earlier one."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import circuits
from analysis.files import read_json
from circuits.exceptions import InputError
from circuits.tabular.inputs import InputMap
from circuits.tabular.model import LabelScale, Model

_REMEDY = "Restore the folder, or run python -m protocols.train again."


@dataclass(frozen=True, eq=False)
class StoredModel:
    model: Model
    condition: str
    label: str
    classes: list[str]
    origins: list[tuple[str, str]]
    """As in `Dataset`."""
    unnamed_columns: list[str]
    """All the training table's columns, if it had no header."""
    letter_case: str


def read_model(folder: Path, condition: str | None) -> StoredModel:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give --model the --out of python -m protocols.train.")
    if absent := [name for name in ("config.json", "summary.json", "inputs.csv") if not (folder / name).is_file()]:
        raise InputError(f"{folder} lacks {' and '.join(absent)}, which a finished protocols.train writes. {_REMEDY}")
    config, summary = read_json(folder / "config.json"), read_json(folder / "summary.json")
    try:
        return _read_model(folder, config["settings"], summary["results"], condition)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, OSError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).strip()
        raise InputError(f"The model in {folder} is damaged: {cause}. {_REMEDY}") from error


def _read_model(folder: Path, settings: dict[str, Any], results: dict[str, Any], condition: str | None) -> StoredModel:
    saved = [name for name in settings["conditions"] if (folder / "networks" / f"{name}.npz").is_file()]
    if not saved:
        raise InputError(f"{folder / 'networks'} holds no trained network. {_REMEDY}")
    if (condition := condition or saved[0]) not in saved:
        raise InputError(f"{folder} has no network for {condition!r}. Give --condition one of {', '.join(saved)}.")
    network, gates, chip = circuits.load_network(folder / "networks" / f"{condition}.npz")
    classes, features = results["classes"], results["features"]
    if gates is None or len(network.outputs) != len(results["outputs"]):
        raise ValueError(f"networks/{condition}.npz is not the network that was trained")
    inputs = _read_inputs(folder / "inputs.csv", len(features), len(network.sources))
    scale = None if classes else LabelScale(**results["label_from_volts"][condition])
    columns = results.get("columns", [])
    is_unnamed = columns == [str(place + 1) for place in range(len(columns))] and settings.get("header") != "yes"
    return StoredModel(
        Model(network, gates, chip, inputs, scale),
        condition,
        results.get("label", settings["label"]),
        classes,
        [*map(tuple, results.get("origins") or (_origin(name, results["notes"]) for name in features))],
        columns if is_unnamed else [],
        settings.get("letter_case", "auto"),
    )


def _read_inputs(path: Path, features: int, sources: int) -> InputMap:
    """Every feature has as many sources, side by side. Version 0.1.0 refused gaps, and so stored no `fill`."""
    table = pd.read_csv(path, dtype=object)  # Older pandas would round the last digit.
    if len(table) != sources or sources % features:
        raise ValueError(f"{path.name} has {len(table)} rows, but the network has {sources} sources")
    names = [field.name for field in dataclasses.fields(InputMap) if field.name not in ("feature", "fill")]
    numbers = {name: table[name].to_numpy(float) for name in names}
    if np.isnan([*numbers.values()]).any():
        raise ValueError(f"{path.name} has an empty cell")
    fill = table["fill"].to_numpy(float) if "fill" in table else np.full(sources, np.nan)
    return InputMap(feature=np.arange(features).repeat(sources // features), fill=fill, **numbers)


def _origin(feature: str, notes: list[str]) -> tuple[str, str]:
    """Version 0.1.0 named a category's feature "column = text", and only its notes say which columns held text."""
    for mark in re.finditer(" = ", feature):
        column = feature[: mark.start()]
        if any(note.startswith(f"Column {column!r} holds text") for note in notes):
            return column, feature[mark.end() :]
    return feature, ""
