"""Calibrations as work units."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

import circuits
from analysis import files
from circuits import BoardTwin, Calibration, Recording
from circuits.board.recordings.experiment import Layout
from protocols.runner import Runner, Unit


def calibrate_all(runner: Runner, sets: Mapping[str, Sequence[Recording]]) -> dict[str, Calibration]:
    units = [Unit(f"calibration-{name}", partial(_calibrate, runs), len(runs)) for name, runs in sets.items()]
    stored = runner.run("Calibrating", units)
    return {name: _restore(json.loads(unit["json"].item())) for name, unit in zip(sets, stored, strict=True)}


def _calibrate(recordings: Sequence[Recording]) -> dict[str, str]:
    return {"json": json.dumps(files.plain(circuits.calibrate(recordings)))}


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _restore_twin(fields: dict[str, Any]) -> BoardTwin:
    parts: dict[str, Any] = {
        "layout": Layout(*_frozen(fields.pop("layout"))),
        "element": circuits.Transistor(**fields.pop("element")),
        "chip": circuits.Chip(**fields.pop("chip")),
        **{name: _frozen(fields.pop(name)) for name in ("jumpers", "constants", "days")},
    }
    parts |= {name: np.array(each) if isinstance(each, list) else each for name, each in fields.items()}
    return BoardTwin(**parts)


def _restore(stored: list[Any]) -> Calibration:
    twin, doubt, alternatives = stored
    doubt = {name: np.array(values) for name, values in doubt.items()}
    return Calibration(_restore_twin(twin), doubt, tuple(map(_restore_twin, alternatives)))
