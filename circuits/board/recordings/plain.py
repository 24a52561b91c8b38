"""The plain format: an .npz with `format` and one entry for each field of a `Recording`."""

import dataclasses
import zipfile
import zlib
from pathlib import Path

import numpy as np

from circuits.board.recordings.recording import Recording
from circuits.exceptions import InputError
from circuits.io.saved import require_room, write_arrays

FORMAT = 1
_FIELDS = {field.name: field for field in dataclasses.fields(Recording) if field.name != "name"}


def save_recording(path: str | Path, recording: Recording) -> None:
    values = {name: getattr(recording, name) for name in _FIELDS}
    write_arrays(Path(path), {"format": FORMAT, **{name: each for name, each in values.items() if each is not None}})


def read_plain(path: Path, name: str) -> Recording:
    try:
        require_room(path)
        with np.load(path) as stored:
            values = {key: array.item() if array.ndim == 0 else array for key, array in stored.items()}
    except InputError:
        raise
    except (OSError, ValueError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"It is damaged, or is not an .npz of plain arrays ({error}).") from error
    if "format" in values and not np.array_equal(values["format"], FORMAT):
        raise InputError(f"It has format {values['format']}, but this clln-lab reads {FORMAT}. Upgrade clln-lab.")
    required = ["format", *(key for key, field in _FIELDS.items() if field.default is dataclasses.MISSING)]
    if missing := [key for key in required if key not in values]:
        raise InputError(f"It is not a recording in the plain format: it lacks {', '.join(missing)}.")
    if unknown := sorted(values.keys() - {"format", *_FIELDS}):
        raise InputError(f"The plain format has no entry named {', '.join(unknown)}.")
    del values["format"]
    return Recording(name=name, **values)
