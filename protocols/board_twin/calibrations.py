"""Calibrations as work units."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

import circuits
from analysis import files
from circuits import Calibration, Recording
from circuits.board.recordings.experiment import Layout
from protocols.runner import Runner, Unit


def calibrate_all(runner: Runner, sets: Mapping[str, Sequence[Recording]]) -> list[Calibration]:
    units = [Unit(f"calibration-{name}", partial(_calibrate, runs)) for name, runs in sets.items()]
    return [_restore(json.loads(unit["json"].item())) for unit in runner.run("Calibrating", units)]


def _calibrate(recordings: Sequence[Recording]) -> dict[str, str]:
    return {"json": json.dumps(files.plain(circuits.calibrate(recordings)))}


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _restore(stored: list[dict[str, Any]]) -> Calibration:
    fields, doubt = stored
    parts: dict[str, Any] = {
        "layout": Layout(*_frozen(fields.pop("layout"))),
        "element": circuits.Transistor(**fields.pop("element")),
        "chip": circuits.Chip(**fields.pop("chip")),
        **{name: _frozen(fields.pop(name)) for name in ("jumpers", "constants")},
    }
    parts |= {name: np.array(values) for name, values in fields.items()}
    return Calibration(circuits.Twin(**parts), {name: np.array(values) for name, values in doubt.items()})
