"""The results folder: one command at a time, finished work kept, other settings refused."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import filelock
from numpy.typing import ArrayLike, NDArray

from analysis import files
from circuits.exceptions import InputError
from circuits.io.files import npz_bytes, read_npz, write_atomically

_OUTPUTS = ("config.json", "runs.csv", "summary.json", "report.html", "figures", "units")


class ResultsFolder:
    """A context manager that holds the folder's lock.

    `identity` holds all that decides the numbers: the study, its settings, the source and package versions. Work is
    resumed only under the same identity. `notes` are recorded beside it and may differ.
    """

    def __init__(self, path: Path, identity: Mapping[str, Any], notes: Mapping[str, Any] | None = None) -> None:
        self.path = Path(path)
        self.config: dict[str, Any] = files.plain({"format": files.FORMAT, **identity, **(notes or {}), "inputs": {}})
        self._identity = files.plain(identity)
        self._lock = filelock.FileLock(self.path / ".lock", blocking=False)

    def __enter__(self) -> Self:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"Another command is using {self.path}. Wait for it, or choose another --out.") from None
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}. Choose another --out.") from error
        try:
            self._adopt_earlier_work()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def pin(self, name: str, value: Any) -> None:
        """Record an input that settings do not capture, such as a file's digest; refuse to resume if it changed."""
        value = files.plain(value)
        self._refuse_differences({name: self.config["inputs"].get(name, value)}, {name: value})
        self.config["inputs"][name] = value
        self._config_is_stored = False

    def load_unit(self, name: str) -> dict[str, NDArray[Any]] | None:
        path = self.path / "units" / f"{name}.npz"
        return read_npz(path, "Choose another --out.") if path.exists() else None

    def store_unit(self, name: str, arrays: Mapping[str, ArrayLike]) -> None:
        self.write(f"units/{name}.npz", npz_bytes(arrays))

    def write(self, name: str, content: bytes) -> None:
        """Write a file atomically. The first write claims the folder, so refused input leaves it free."""
        try:
            if not self._config_is_stored:
                write_atomically(self.path / "config.json", files.json_bytes(self.config))
                self._config_is_stored = True
            write_atomically(self.path / name, content)
        except InputError as error:
            raise InputError(
                f"{error} Stored work is kept, so the same command resumes "
                "once the folder has room and can be written to."
            ) from error

    def _adopt_earlier_work(self) -> None:
        self._config_is_stored = False
        if (self.path / "config.json").exists():
            earlier = files.read_json(self.path / "config.json")
            self._refuse_differences({key: earlier.get(key) for key in self._identity}, self._identity)
            self.config["inputs"] = earlier.get("inputs", {})
        elif present := [name for name in _OUTPUTS if (self.path / name).exists()]:
            raise InputError(f"{self.path} already holds {present[0]} from other work. Choose another --out.")

    def _refuse_differences(self, earlier: Mapping[str, Any], current: Mapping[str, Any]) -> None:
        if differences := _differences(earlier, current):
            raise InputError(
                f"{self.path} holds other work: {'; '.join(differences[:5])}. "
                "Choose another --out, or delete that folder."
            )


def _differences(earlier: Mapping[str, Any], current: Mapping[str, Any]) -> list[str]:
    found = []
    for key in {**earlier, **current}:
        old, new = earlier.get(key), current.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            found += _differences(old, new)
        elif old != new:
            found.append(f"{key} was {old!r} and is now {new!r}")
    return found
