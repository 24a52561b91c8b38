"""The file layer of every package: one atomic writer, one reader of text, and .npz files. Nothing is pickled."""

import gzip
import io
import math
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from circuits.checks import require_kind, require_memory
from circuits.exceptions import InputError

Arrays = dict[str, NDArray[Any]]
MAX_BYTES = 200_000_000


def as_path(path: str | Path) -> Path:
    require_kind("path", path, str | os.PathLike, "a file's name, as text or a Path")
    return Path(os.path.expanduser(path))  # noqa: PTH111, since Path.expanduser fails on a name such as ~draft.


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """A file to write to. Wherever the process is stopped, `path` holds either its old content or all of the new.

    As with `open`, a link is followed, permissions are kept, and a read-only file is refused.
    """
    path = as_path(path)
    try:
        if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced, and holds nothing to lose.
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: the file is read-only.")
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".clln-{secrets.token_hex(8)}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_atomically(path: str | Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def npz_bytes(arrays: Mapping[str, ArrayLike], version: int = 1) -> bytes:
    """An .npz of `arrays`, with `version` as its `format`."""
    _pack(buffer := io.BytesIO(), arrays, version)
    return buffer.getvalue()


def write_npz(path: str | Path, arrays: Mapping[str, ArrayLike], version: int = 1) -> None:
    """Save as `npz_bytes` does, atomically, and in place of nothing but an earlier save."""
    path = as_path(path)
    if os.path.isfile(path) and path.stat().st_size and not _is_ours(path):  # noqa: PTH113, which never raises.
        raise InputError(f"{path} exists, and is not a whole file saved by clln-lab, so it is kept. Use another name.")
    with replacing(path) as file:
        _pack(file, arrays, version)


def _is_ours(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "format.npy" in archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def _pack(file: BinaryIO, arrays: Mapping[str, ArrayLike], version: int) -> None:
    # `numpy.savez` cannot be told to refuse pickles before NumPy 2.2, nor take an array named "file".
    with zipfile.ZipFile(file, "w") as archive:
        for name, values in {"format": version, **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)


def read_arrays(path: str | Path, remedy: str, most_bytes: float = math.inf) -> Arrays:
    """The arrays of any .npz file. It is refused, with `remedy` as the advice, if damaged or too large to unpack."""
    path = as_path(path)
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > most_bytes:
                raise InputError(f"{path} unpacks to {size:,} bytes, but the limit is {most_bytes:,}. Split it.")
            require_memory(f"Loading {path}", size, "Use a larger machine.")
            return {name.removesuffix(".npy"): _unpack(archive, name) for name in archive.namelist()}
    except InputError:
        raise
    except Exception as error:  # Damage reaches the parsers of zip, zlib and Python, each with errors of its own.
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
        raise InputError(f"{path} is damaged or of another kind ({error}). {remedy}") from error


def _unpack(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # The checksum is tested only at the end.
            raise ValueError(f"{name} is longer than its header says")
        return array


def read_npz(path: str | Path, remedy: str) -> Arrays:
    """The arrays of one of our files of format 1, without its `format`."""
    arrays = read_arrays(path, remedy)
    check_format(path, arrays.pop("format", None), remedy)
    return arrays


def check_format(path: str | Path, stored: Any, remedy: str, newest: int = 1) -> int:
    """A file's format number, refused unless it is from 1 to `newest`."""
    version = np.asarray(stored, object).tolist()
    if not isinstance(version, int | float) or version < 1 or version % 1:
        raise InputError(f"{path} was not written by clln-lab. {remedy}")
    if version > newest:
        raise InputError(f"{path} has format {version}, but this clln-lab reads up to {newest}. Upgrade clln-lab.")
    return int(version)


def read_bytes(path: Path) -> bytes:
    """The content of a user's file, unpacked if it is a .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES / 1e6:.0f} MB.")
    return content


def read_text(path: Path) -> str:
    """A user's text file in UTF-8, Windows-1252 or what its byte-order mark says, with plain line ends."""
    from bs4.dammit import UnicodeDammit  # Slow to import, and most commands read no text.

    text = UnicodeDammit(read_bytes(path) or b"\n", user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not text: it holds zero bytes. Unpack it, or save it as UTF-8.")
    return text.removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
