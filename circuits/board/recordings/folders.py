"""Find and read every recording in a folder or a zip."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePath

from circuits.board.recordings.matlab import NeverMeasuredError, read_matlab
from circuits.board.recordings.plain import read_plain
from circuits.board.recordings.recording import Recording
from circuits.checks import require_memory
from circuits.exceptions import InputError, warn

_READERS = {".mat": read_matlab, ".npz": read_plain}
_Found = Iterator[tuple[str, Callable[[], Recording]]]


def read_recordings(
    path: str | Path, *, skip: Callable[[str], object] | None = None, note: Callable[[str], object] = warn
) -> list[Recording]:
    """Every .mat and .npz file at any depth of the folder or zip `path`, in the order of their names; or one file.

    A second copy of a recording is left out. A file that cannot be read raises an `InputError` that names it, unless
    `skip` is there to be told instead. A run that was never measured is passed over, and named to `note`, by
    default in a warning.
    """
    recordings: dict[str, Recording] = {}
    unmeasured = []
    for name, read in _find(Path(path).expanduser()):
        try:
            recording = read()
        except ImportError as error:
            raise InputError(f"Reading {name} needs mat-io: pip install 'clln-lab[lab]'") from error
        except NeverMeasuredError:
            unmeasured.append(name)
        except InputError as error:
            message = f"Cannot use {name}: {error}"
            if skip is None:
                raise InputError(f"{message} Move it away, or pass --skip-unreadable (in Python, skip).") from error
            skip(message)
        else:
            recordings.setdefault(recording.digest, recording)
    passed_over = f"Set up but never measured, and passed over: {', '.join(unmeasured)}."
    if not recordings:
        cause = passed_over if unmeasured else "Give a folder or a zip of .mat or .npz files."
        raise InputError(f"{path} holds no readable recording. {cause}")
    if unmeasured:
        note(passed_over)
    return list(recordings.values())


def _is_wanted(name: PurePath) -> bool:
    # macOS adds a hidden twin of each file to the zips and drives that it writes.
    return name.suffix.lower() in _READERS and not any(part.startswith(".") for part in name.parts)


def _find(path: Path) -> _Found:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.suffix.lower() == ".zip" and path.is_file():
        yield from _find_in_zip(path)
        return
    names = sorted(each.relative_to(path) for each in path.rglob("*")) if path.is_dir() else [Path(path.name)]
    for name in filter(_is_wanted, names):
        file = path / name if path.is_dir() else path
        yield name.as_posix(), partial(_READERS[name.suffix.lower()], file, name.as_posix())


def _find_in_zip(path: Path) -> _Found:
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot open {path} as a zip: {error}.") from error
    with archive:
        for name in filter(_is_wanted, sorted(map(PurePath, archive.namelist()))):
            yield name.as_posix(), partial(_read_member, archive, name.as_posix())


def _read_member(archive: zipfile.ZipFile, name: str) -> Recording:
    # mat-io opens its file by name, more than once.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "recording" + PurePath(name).suffix.lower())
        try:
            require_memory("Unpacking it", archive.getinfo(name).file_size, "Leave it out.")
            with archive.open(name) as packed, copy.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        except (OSError, KeyError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"It cannot be unpacked ({error}).") from error
        return _READERS[copy.suffix](copy, name)
