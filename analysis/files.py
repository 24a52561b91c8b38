"""The bytes of stored files: strict JSON, spreadsheet-safe CSV, versioned arrays, and atomic writes."""

import dataclasses
import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from circuits.exceptions import InputError

FORMAT = 1


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one, wherever the process is stopped."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def digest(path: Path) -> str:
    """A file's SHA-256."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def plain(value: Any) -> Any:
    """`value` in JSON's own types. NaN and infinity become null."""
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def json_bytes(value: Any) -> bytes:
    return (json.dumps(plain(value), indent=2, allow_nan=False) + "\n").encode()


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}. Restore the file, or use another folder.") from error
    _check_format(path, content.get("format") if isinstance(content, dict) else None)
    return content


def npz_bytes(arrays: Mapping[str, ArrayLike]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, format=FORMAT, **arrays)
    return buffer.getvalue()


def read_arrays(path: Path, remedy: str, most_bytes: float = math.inf) -> dict[str, NDArray[Any]]:
    """The arrays of any .npz file, which is refused if it unpacks to over `most_bytes`."""
    try:
        with Path(path).open("rb") as file:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            if size <= most_bytes:
                return {name: np.asarray(array) for name, array in np.lib.npyio.NpzFile(file).items()}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. {remedy}") from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or of another kind ({error}). {remedy}") from error
    raise InputError(f"{path} unpacks to {size:,} bytes, but the limit is {most_bytes:,}. Split it.")


def read_npz(path: Path, remedy: str | None = None) -> dict[str, NDArray[Any]]:
    """`remedy` is the advice for an unusable file that is the user's own, and cannot be computed again."""
    arrays = read_arrays(path, remedy or "Delete it, and it will be computed again.")
    _check_format(path, plain(arrays.pop("format", None)), remedy)
    return arrays


def _check_format(path: Path, version: Any, remedy: str | None = None) -> None:
    if version is None:
        raise InputError(f"{path} was not written by clln-lab. {remedy or 'Move it, or use another folder.'}")
    if version != FORMAT:
        raise InputError(f"{path} has format {version!r}, but this clln-lab reads format {FORMAT}. Upgrade clln-lab.")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.copy()
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        safe[column] = frame[column].map(_as_text)
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n").encode()
