"""The decorators that every compiled function goes through."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime nothing can allocate, and no array is reference-counted inside a loop.
# Division by zero gives inf or NaN, which callers turn into a status.
OPTIONS = {"_nrt": False, "error_model": "numpy"}


@cache
def _fingerprint(folder: Path) -> str:
    sources = [*sorted(Path(__file__).parent.glob("*.py")), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class SourceKeyedCache(FunctionCache):
    """A disk cache keyed on every source a kernel can call: its own folder and this package's top level.

    Numba's own cache watches the kernel's file alone, and would run old physics after an edit to a callee.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}-{_fingerprint(Path(inspect.getfile(function)).parent)}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, source_stamp=name)


def kernel(function: Function) -> Function:
    """Compile an entry point: callable from Python, cached on disk, and run without the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    dispatcher._cache = SourceKeyedCache(function)
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    # Left unset, `forceinline` would be inherited from an inlined caller.
    return cast(Function, register_jitable(forceinline=False, no_cfunc_wrapper=True, **OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small function into each of its callers."""
    return cast(Function, register_jitable(forceinline=True, no_cfunc_wrapper=True, **OPTIONS)(function))
