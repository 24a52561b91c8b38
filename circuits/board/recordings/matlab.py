"""The `.mat` files of the 4×4 transistor board, released with arXiv:2505.22887. Each holds one `experiment` object."""

import warnings
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from circuits.arrays import Floats
from circuits.board.recordings.recording import Recording
from circuits.checks import require_choice
from circuits.exceptions import InputError
from circuits.network.board_grid import grid_edges

_REGRESSION, _HINGE, _OVERCLAMP = 1, 3, 4
_NUDGE_STEPS = 129


class NeverMeasuredError(InputError):
    """The lab's software saves a run when it is set up, so a sound folder holds some without measurements."""


def read_matlab(path: Path, name: str) -> Recording:
    import matio

    try:
        with warnings.catch_warnings(action="ignore"):
            variables = matio.load_from_mat(path, raw_data=True)
    except Exception as error:  # A damaged file fails anywhere in the library's parsers, with any type.
        raise InputError(f"It is damaged, or is not a MATLAB file ({error}).") from error
    fields = getattr(variables.get("experiment"), "properties", None)
    if not isinstance(fields, Mapping):
        raise InputError("It holds no `experiment` object, so it is not a recording of the board.")
    return from_fields(fields, name)


def from_fields(fields: Mapping[str, Any], name: str) -> Recording:
    """A recording from the properties of an `experiment` object."""
    try:
        return _convert(_as_floats(fields), name)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"Its experiment lacks the field {error}.") from error
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"The fields of its experiment do not fit together ({error}).") from error


def _as_floats(fields: Mapping[str, Any]) -> dict[str, Any]:
    """MATLAB may store any field as small or unsigned integers, whose differences and products wrap around."""
    whole = {name for name, value in fields.items() if isinstance(value, np.ndarray) and value.dtype.kind in "biu"}
    # trainStep has an entry for every window, and is not read.
    return {name: value.astype(float) if name in whole - {"trainStep"} else value for name, value in fields.items()}


def _number(fields: Mapping[str, Any], name: str) -> float:
    values = np.unique(fields[name])
    if len(values) != 1:
        raise InputError(f"{name} must have one value throughout the run, but has {values[:4].tolist()}.")
    return float(values[0])


def _convert(fields: Mapping[str, Any], name: str) -> Recording:
    if not np.any(fields["TrainFreeState"]):
        raise NeverMeasuredError("None of its checkpoints was measured.")
    rows, columns = np.shape(fields["HorizontalCapacitors"])[:2]
    if not np.all(fields.get("ISPERIODIC", 1)):
        raise InputError("Its grid is not periodic. Bring such a board in the plain .npz format.")
    volts, steps = _number(fields, "NODEMULT"), np.ravel(fields["DOTEST"])
    sources, targets = ((np.asarray(fields[key]) @ [columns, 1]).astype(int) for key in ("SLOC", "TLOC"))
    if len(targets) != 2:
        raise InputError(f"It has {len(targets)} target nodes, but only one differential output can be read.")
    inputs = fields["TRAIN"][: len(sources)].T * volts

    def nodes(key: str) -> Floats:
        """Shape (checkpoints, probes at each, nodes)."""
        return np.moveaxis(fields[key].reshape(rows * columns, len(steps), -1), 0, -1) * volts

    def outputs(key: str) -> Floats:
        minus, plus = fields[key].reshape(2, len(inputs), len(steps))
        return (plus - minus).T[measured] * volts

    # A run that stopped early leaves zeros at the checkpoints that it never reached.
    measured = np.asarray(nodes("TrainFreeState").any(axis=(1, 2)))
    # Some runs end on a copy of the checkpoint before, although a whole turn has passed.
    readings = np.vstack([fields[key].reshape(-1, len(steps)) for key in ("HorizontalCapacitors", "TrainMeasurements")])
    measured[-1] &= len(steps) < 2 or not np.array_equal(readings[:, -1], readings[:, -2])
    probed = "Test" if np.any(fields.get("TestFreeState", 0)) else "Train"
    free, clamped = nodes(f"{probed}FreeState")[measured], nodes(f"{probed}ClampedState")[measured]
    checkpoints, samples = np.nonzero(free.any(axis=2))
    free, clamped = free[checkpoints, samples], clamped[checkpoints, samples]
    if probed == "Test":
        probe_inputs = fields["TEST"][: len(sources)].T[samples] * volts
    else:
        # The file does not say which training sample was on, but its sources show it.
        probe_inputs = inputs[np.linalg.norm(free[:, None, sources] - inputs, axis=2).argmin(axis=1)]
    gates = np.vstack([fields[f"{way}Capacitors"].reshape(-1, len(steps)) for way in ("Horizontal", "Vertical")])
    return Recording(
        name=name,
        edges=grid_edges(rows, columns),
        sources=sources,
        output=targets[::-1],
        inputs=inputs,
        **_teaching(fields, volts),
        steps=steps[measured],
        nudges=np.ravel(fields["ETAS"])[measured] / _NUDGE_STEPS if len(np.unique(fields.get("ETAS", 0))) > 1 else None,
        gate_floor=_gate_floor(fields),
        started=_started(fields),
        learning_time=np.cumsum(fields["LearnTimes"])[measured] * 1e-6,
        gates=gates.T[measured] * _number(fields, "GATEMULT"),
        outputs=outputs("TrainMeasurements"),
        clamped_outputs=outputs("TrainMeasurementsClamped") if np.any(fields.get("TrainMeasurementsClamped")) else None,
        probe_checkpoints=checkpoints,
        probe_inputs=probe_inputs,
        free_nodes=free,
        clamped_nodes=clamped if clamped.any(axis=1).all() else None,
    )


def _gate_floor(fields: Mapping[str, Any]) -> float | None:
    if not {"VMN", "VMNMULT", "VMNSHIFT"} <= fields.keys():
        return None
    return _number(fields, "VMN") * _number(fields, "VMNMULT") + _number(fields, "VMNSHIFT")


def _started(fields: Mapping[str, Any]) -> str | None:
    try:
        return datetime.strptime(np.ravel(fields["Date"])[0], "%y-%m-%d-%H-%M-%S").isoformat()
    except (KeyError, IndexError, TypeError, ValueError):
        return None


def _teaching(fields: Mapping[str, Any], volts: float) -> dict[str, Any]:
    """The task, the order of its samples and the clamp."""
    rule, order = int(_number(fields, "UPD")), int(_number(fields, "TRAINIDX"))
    require_choice("The update rule UPD", rule, (_REGRESSION, _HINGE, _OVERCLAMP))
    if order >= 0:
        raise InputError(f"TRAINIDX is {order}, but only the cyclic orders, which are negative, can be read.")
    groups = np.ravel(fields.get("TRAINGROUP", 0))
    settings = {
        "groups": groups if len(np.unique(groups)) > 1 else np.arange(fields["TRAIN"].shape[1]),
        "repeats": -order,
        "nudge": _number(fields, "ETA") / _NUDGE_STEPS,
        "window": _number(fields, "ALF") * 1e-6,
        "clamp": "standard",
    }
    if rule == _REGRESSION:
        return settings | {"loss": "squared", "targets": (fields["TRAIN"][-1] - fields["TRAIN"][-2]) * volts}
    classes = np.ravel(fields["TRAINCLASSES"])
    if not np.isin(classes, (0, 1)).all():
        raise InputError("It has more than two classes.")
    if rule == _OVERCLAMP:
        settings["clamp"] = "normalised_overclamp" if np.any(fields.get("NOR", 0)) else "overclamp"
    return settings | {
        "loss": "hinge",
        "targets": (2 * classes - 1) * _number(fields, "BUF") / 2000 * volts,
        "label": 2 * _number(fields, "HOT") / 1000 * (1.25 if np.any(fields.get("TFB", 0)) else 1) * volts,
    }
