"""Compiled code on disk: one file for each function and signature, named for all that the code depends on.

There is no index and no path in a name, so any number of processes, checkouts and kinds of CPU may share a folder.
A file that is missing, damaged or cannot be written costs a compilation and nothing else.
"""

import ast
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

_PACKAGE = Path(__file__).parent


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def _read_source(path: Path) -> tuple[str, frozenset[Path]]:
    """A file's digest, and the files that it imports from this package or from its own folder.

    The first reading stands, since a later edit does not reach the functions that are already imported.
    """
    source, names = path.read_bytes(), []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom):
            names += [str(statement.module), *(f"{statement.module}.{alias.name}" for alias in statement.names)]
        elif isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
    files = (Path(file) for name in names if (file := getattr(sys.modules.get(name), "__file__", None)))
    ours = frozenset(file for file in files if file.is_relative_to(_PACKAGE) or file.parent == path.parent)
    return hashlib.sha256(source).hexdigest(), ours


def fingerprint(*paths: Path) -> str:
    """A digest of these source files and of all that they can call."""
    reached, waiting = set(), set(paths)
    while waiting:
        reached.add(path := waiting.pop())
        waiting |= _read_source(path)[1] - reached
    return digest(*sorted(_read_source(path)[0] for path in reached))


def _describe(kind: Any) -> Any:
    """A type's name leaves out the names of a tuple's fields, which decide what the code reads."""
    if isinstance(kind, tuple | numba.types.BaseTuple):
        return str(kind), getattr(kind, "fields", None), [_describe(member) for member in kind]
    return str(kind)


def user_folder() -> Path | None:
    """Ours in the user's cache folder. A user id with no home has none."""
    with suppress(RuntimeError):
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clln-lab"
    return None


def _folders() -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR)
        return
    yield _PACKAGE / "__pycache__"
    if folder := user_folder():
        yield folder


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).digest()


class DiskCache:
    """Stands in for Numba's cache, which watches one file and would run old physics after an edit to a callee."""

    def __init__(self, function: Callable[..., Any], key: str) -> None:
        self._function, self._key = function, key

    @property
    def cache_path(self) -> str:
        return str(next(_folders()))

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function, config = self._function, numba.config
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        options = int(config.OPT), config.BOUNDSCHECK, config.DEBUGINFO_DEFAULT, config.ENABLE_AVX
        identity = function.__module__, function.__qualname__, _describe(getattr(signature, "args", signature))
        content = digest(self._key, identity, codegen.magic_tuple(), versions, options)
        return f"{function.__name__.strip('<>')[:40]}-{content[:32]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in _folders():
            with suppress(OSError):
                stored = (folder / name).read_bytes()
                if stored[:32] == _checksum(name, stored[32:]):
                    return CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Such code holds addresses of this process.
        if compiled.library.has_dynamic_globals:
            return
        name, payload = self._file_name(signature, compiled.codegen), dumps(compiled._reduce())
        for folder in _folders():
            draft = folder / f"{uuid.uuid4().hex}.draft"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_checksum(name, payload) + payload)
                draft.replace(folder / name)
                return
            except OSError:
                with suppress(OSError):
                    draft.unlink()

    def flush(self) -> None:
        """Nothing goes stale."""
