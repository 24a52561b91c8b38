"""The decorators that every compiled function goes through."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.ccallback import CFunc
from numba.core.serialize import dumps

from numba_kernels.cache import DiskCache, digest, fingerprint
from numba_kernels.linking import WholeProgram, link

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime nothing can allocate, and no array is reference-counted inside a loop.
# Division by zero gives inf or NaN, which callers turn into a status.
OPTIONS = {"_nrt": False, "error_model": "numpy"}


def source_key(*functions: Callable[..., Any]) -> str:
    """A digest of the files that define `functions`, and of the kernel files that those import."""
    return fingerprint(Path(__file__), *(Path(inspect.getfile(function)) for function in functions))


def kernel(function: Function) -> Function:
    """Compile an entry point: callable from Python, cached on disk, and run without the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, pipeline_class=WholeProgram, **OPTIONS)(function)
    # A kernel typed at a prompt has no file to watch.
    if Path(inspect.getfile(function)).is_file():
        captured = dumps([cell.cell_contents for cell in function.__closure__ or ()]).hex()
        dispatcher._cache = DiskCache(function, f"{source_key(function)} {function.__code__.co_firstlineno} {captured}")
    return cast(Function, dispatcher)


def function_pointer(function: Callable[..., Any], signature: Any, key: str | None = None) -> Any:
    """Compile `function` now, for kernels to take as an argument. All of one `signature` have the same type.

    With a `key` the code is cached on disk. The key must cover all that the function does and calls, for example a
    digest of its expression joined to the `source_key` of its generator.
    """
    if key is not None:
        # Code loaded from disk is linked by name, so two functions must never share one.
        function.__qualname__ = f"{function.__name__}_{digest(key)[:16]}"
    compiled = CFunc(function, (signature.args, signature.return_type), {}, dict(OPTIONS), WholeProgram)
    if key is not None:
        compiled._cache = DiskCache(function, f"{source_key()} {key} {signature}")
    compiled.compile()
    return compiled


def subroutine(function: Function, choose: Callable[..., Any] | None = None) -> Function:
    """Compile a function that only kernels call. `choose` may pick its code by the Numba types of the arguments."""
    link(function, choose or (lambda *kinds: function), {**OPTIONS, "forceinline": False})
    return function


def inline(function: Function, choose: Callable[..., Any] | None = None) -> Function:
    """The same for a small function, which is compiled into each of its callers."""
    link(function, choose or (lambda *kinds: function), {**OPTIONS, "forceinline": True})
    return function
