"""The settings in which the runs of one training differ, as columns of a table."""

import dataclasses
import hashlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from circuits.hardware.parts import IDEAL_PARTS, Chip, Parts
from circuits.training.runs import Run

Columns = dict[str, list[Any]]


def differences(runs: Sequence[Run]) -> Columns:
    """A column for each setting that differs, other than the task's name, the draw and a constant exposure."""
    parts = [run.parts or IDEAL_PARTS for run in runs]
    distinct = list({id(each): each for each in parts}.values())
    columns: Columns = {
        name: [getattr(each, name, np.nan) for each in parts]
        for name in (field.name for field in dataclasses.fields(Parts))
        if len({getattr(each, name, None) for each in distinct}) > 1
    }
    chips = _numbered([each if isinstance(each, Chip) else None for each in parts], _content)
    schedules = _numbered([None if np.isscalar(run.exposure) else run.exposure for run in runs], _content)
    tasks, gates = _numbered([run.task for run in runs], _content), _numbered([run.gates for run in runs], _content)
    if len(set(chips)) > 1:
        columns["chip"] = chips
    if len(set(schedules)) > 1:
        columns["exposure_schedule"] = schedules
    if len(set(tasks)) > len({run.task.name for run in runs}):
        columns["task_variant"] = tasks
    if len(set(gates)) > 1 and all(run.gates is None or np.isscalar(run.gates) for run in runs):
        columns["initial_gate"] = [np.nan if run.gates is None else run.gates for run in runs]
    elif len(set(gates)) > 1:
        columns["initial_gate_set"] = gates
    return columns


def with_history(before: Sequence[Run], after: Sequence[Run], epoch: int) -> tuple[Run, ...]:
    """`after`, tagged with the settings that told the runs apart until `epoch` and have now been replaced."""
    old, new = _settings(before), _settings(after)
    lost = {
        f"{name}_before_epoch_{epoch}": values
        for name, values in old.items()
        if values != new.get(name) and len(set(map(repr, values))) > 1
    }
    return tuple(
        dataclasses.replace(run, tags={**run.tags, **{name: values[index] for name, values in lost.items()}})
        for index, run in enumerate(after)
    )


def _settings(runs: Sequence[Run]) -> Columns:
    exposures = [run.exposure if np.isscalar(run.exposure) else np.nan for run in runs]
    return {"task": [run.task.name for run in runs], "exposure": exposures, **differences(runs)}


def _numbered(values: Sequence[Any], content: Callable[[Any], Hashable]) -> list[int]:
    """Equal values share a number, counted from 0 in order of appearance. None is −1."""
    numbers: dict[Hashable, int] = {}
    distinct = {id(value): value for value in values if value is not None}
    found = {key: numbers.setdefault(content(value), len(numbers)) for key, value in distinct.items()}
    return [found.get(id(value), -1) for value in values]


def _content(value: Any) -> Hashable:
    if dataclasses.is_dataclass(value):
        return tuple(_content(getattr(value, each.name)) for each in dataclasses.fields(value) if each.name != "tags")
    if isinstance(value, np.ndarray | list):
        return hashlib.sha256(np.asarray(value, float).tobytes()).digest()
    return value if isinstance(value, Hashable) else id(value)
