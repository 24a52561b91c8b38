"""The results folder: one command at a time, finished work kept, other settings refused, no other file touched."""

import os
import reprlib
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import filelock
from numpy.typing import ArrayLike

from analysis import files
from analysis.ledger import Ledger
from circuits.exceptions import InputError, warn
from circuits.io.files import Arrays, npz_bytes, read_npz

_CONFIG, _LOCK = "config.json", ".clln-lab.lock"
_SHORT = reprlib.Repr()
_SHORT.maxstring = 100


class ResultsFolder:
    """A context manager that holds the lock of the folder at `path`. All that a command stores goes through `write`.

    `identity` holds all that decides the numbers: the study, its settings, the source and package versions. Work is
    resumed only under the same identity. `notes` are recorded beside it and may differ. So may a `Path` in the
    identity, since one file has many names: add what it holds.
    """

    def __init__(self, path: Path, identity: Mapping[str, Any], notes: Mapping[str, Any] | None = None) -> None:
        self.path = Path(path)
        self.config: dict[str, Any] = files.plain({"format": files.FORMAT, **identity, **(notes or {}), "inputs": {}})
        self._identity = identity
        self._damaged_units: set[str] = set()
        self._config_is_stored = False

    def __enter__(self) -> Self:
        lock = self.path / _LOCK
        if os.path.isfile(self.path):  # noqa: PTH113, which never raises.
            raise InputError(f"Cannot write to {self.path}: it is a file. Give --out the name of a folder.")
        try:
            self._adopt_earlier_work()  # Before anything is made here, and again once nobody else can write.
            if lock.is_symlink() or (lock.exists() and lock.stat().st_size):  # Locking would empty it.
                self._ledger.require_replaceable(_LOCK)
            self.path.mkdir(parents=True, exist_ok=True)
            with ExitStack() as held:
                held.enter_context(filelock.FileLock(lock).acquire(blocking=False))
                self._adopt_earlier_work()
                self._held = held.pop_all()
        except filelock.Timeout:
            raise InputError(f"Another command is using {self.path}. Wait for it, or choose another --out.") from None
        except (OSError, NotImplementedError) as error:  # The second is a file system without locks.
            cause = getattr(error, "strerror", error)
            raise InputError(f"Cannot write to {self.path}: {cause}. Choose another --out.") from error
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def pin(self, name: str, value: Any) -> None:
        """Record the `value` of an input `name` that settings miss, such as a simulator's version; refuse a change."""
        value = files.plain(value)
        self._refuse_differences({name: self.config["inputs"].get(name, value)}, {name: value})
        self.config["inputs"][name] = value
        self._config_is_stored = False

    def expect(self, *names: str) -> None:
        """Refuse now, ahead of the work, what `write` would refuse of the files with these `names`."""
        for name in names:
            self._ledger.require_replaceable(name)

    def load_unit(self, name: str) -> Arrays | None:
        """The arrays of unit `name`, or None if it has yet to be computed or was damaged."""
        file = f"units/{name}.npz"
        path = self.path / file
        if self._ledger.is_intact(file):
            return read_npz(path, "Choose another --out.")
        if file in self._ledger.digests and path.is_file() and not path.is_symlink():
            try:
                read_npz(path, "")
            except InputError:
                warn(f"{path} is damaged, so it is computed again.")
                self._damaged_units.add(file)
                return None
        self.expect(file)
        return None

    def store_unit(self, name: str, arrays: Mapping[str, ArrayLike]) -> None:
        """Keep the `arrays` of unit `name`, for `load_unit`."""
        self.write(f"units/{name}.npz", npz_bytes(arrays))

    def write(self, name: str, content: bytes) -> None:
        """Write `content` to the file `name` atomically. It replaces only what was written here and is unchanged.

        The first write claims the folder, so refused input leaves it free.
        """
        try:
            if not self._config_is_stored:
                self._ledger.write(_CONFIG, files.json_bytes(self.config))
                self._config_is_stored = True
            self._ledger.write(name, content, over_damage=name in self._damaged_units)
            self._damaged_units.discard(name)
        except InputError as error:
            raise InputError(f"{error} Finished work stays in {self.path}, and the same command resumes.") from error

    def _adopt_earlier_work(self) -> None:
        self._ledger = Ledger(self.path)
        if (self.path / _CONFIG).is_file():
            earlier = files.read_json(self.path / _CONFIG)
            self._refuse_differences({key: earlier.get(key) for key in self._identity}, self._identity)
            self.config["inputs"] = earlier.get("inputs", {})
        elif present := [name for name in self._ledger.digests if os.path.lexists(self.path / name)]:
            raise InputError(f"{self.path} holds {present[0]} without its {_CONFIG}. Choose another --out.")
        self.expect(_CONFIG)

    def _refuse_differences(self, earlier: Mapping[str, Any], current: Mapping[str, Any]) -> None:
        if differences := _differences(earlier, current):
            raise InputError(f"{self.path} holds other work: {'; '.join(differences[:5])}. Choose another --out.")


def _differences(earlier: Mapping[str, Any], current: Mapping[str, Any]) -> list[str]:
    found, current = [], {str(key): value for key, value in current.items()}
    for key in {**earlier, **current}:
        old, new = earlier.get(key), current.get(key)
        if isinstance(old, dict) and isinstance(new, Mapping):
            found += _differences(old, new)
        elif not isinstance(new, Path) and old != (new := files.plain(new)):
            found.append(f"{key} was {_SHORT.repr(old)} and is now {_SHORT.repr(new)}")
    return found
