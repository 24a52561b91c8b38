"""The plain format: an .npz with `format` and one entry for each field of a `Recording`."""

import dataclasses
from pathlib import Path
from typing import Any

from circuits.board.recordings.recording import Recording
from circuits.checks import require_kind
from circuits.exceptions import InputError
from circuits.io import files

FORMAT = 2
_FIELDS = {field.name: field for field in dataclasses.fields(Recording) if field.name != "name"}


def save_recording(path: str | Path, recording: Recording) -> None:
    """Store `recording` in the plain format. `path` may replace an earlier save, and nothing else."""
    require_kind("recording", recording, Recording, "one Recording")
    files.write_npz(path, {name: value for name in _FIELDS if (value := getattr(recording, name)) is not None}, FORMAT)


def read_plain(path: Path, name: str) -> Recording:
    remedy = "Give an .npz of plain arrays."
    values: dict[str, Any] = {
        key: array.item() if array.ndim == 0 else array for key, array in files.read_arrays(path, remedy).items()
    }
    if "format" in values:
        files.check_format(path, values["format"], remedy, FORMAT)
    required = ["format", *(key for key, field in _FIELDS.items() if field.default is dataclasses.MISSING)]
    if missing := [key for key in required if key not in values]:
        raise InputError(f"It is not a recording in the plain format: it lacks {', '.join(missing)}.")
    if unknown := sorted(values.keys() - {"format", *_FIELDS}):
        raise InputError(f"The plain format has no entry named {', '.join(unknown)}.")
    del values["format"]
    return Recording(name=name, **values)
