"""The record of what a command wrote in its folder, which decides what it may replace."""

import hashlib
import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from analysis.files import digest
from circuits.exceptions import InputError
from circuits.io.files import write_atomically

_NAME = "written.log"
_HEADER = b"# The files that clln-lab wrote here, with their SHA-256. It replaces no others."


class Ledger:
    """A file is entered before it is written, so a command that is stopped at any point still knows its own."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / _NAME
        self.digests: dict[str, set[str]] = defaultdict(set)
        if not os.path.lexists(self._path):
            return
        content = self._path.read_bytes() if self._path.is_file() and not self._path.is_symlink() else b""
        if not content.startswith(_HEADER):
            raise self._refusal(_NAME)
        for line in content.splitlines()[1:]:
            with suppress(ValueError, TypeError):  # A line that was cut short is of a file that was never written.
                name, sha256 = json.loads(line)
                self.digests[name].add(sha256)

    def is_intact(self, name: str) -> bool:
        """Whether the file holds something that was written under that name."""
        path = self._folder / name
        return name in self.digests and path.is_file() and digest(path) in self.digests[name]

    def require_replaceable(self, name: str) -> None:
        path = self._folder / name
        if path.is_symlink() or (path.exists() and not self.is_intact(name)):
            raise self._refusal(name)
        for parent in Path(name).parents:
            if os.path.lexists(self._folder / parent) and not (self._folder / parent).is_dir():
                raise self._refusal(str(parent))

    def write(self, name: str, content: bytes, *, over_damage: bool = False) -> None:
        if not over_damage:
            self.require_replaceable(name)
        if not self._path.exists():
            write_atomically(self._path, _HEADER)
        if (sha256 := hashlib.sha256(content).hexdigest()) not in self.digests[name]:
            try:
                with self._path.open("ab") as file:
                    file.write(b"\n" + json.dumps([name, sha256]).encode())
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise InputError(f"Cannot write {self._folder / name}: {error.strerror}.") from error
            self.digests[name].add(sha256)
        write_atomically(self._folder / name, content)

    def _refusal(self, name: str) -> InputError:
        cause = "which has changed since this command wrote it" if name in self.digests else "from other work"
        return InputError(
            f"{self._folder} already holds {name} {cause}, and it is kept. Rename it, or choose another --out."
        )
