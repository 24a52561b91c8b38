"""A copy of a function with all that it reads from outside, and a digest of both.

Numba takes outside values as constants, and remembers compiled callees. A snapshot shares nothing with the original,
so two with one digest do the same thing, and an edit to anything that the function reaches changes the digest.
"""

import dis
import hashlib
import random
from collections.abc import Iterator
from enum import Enum, EnumMeta
from functools import lru_cache
from numbers import Number
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numba
import numpy as np

from circuits.learning.corrections import plain_function

# Numba has its own versions of these libraries' functions.
_LIBRARIES = {"builtins", "math", "cmath", "operator", "_operator", "numpy"}
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
# Numba checks no bounds behind these.
_UNCHECKED = {"flat", "ctypes", "as_strided", "nditer"}
_DEEPEST = 20


class NotUsableInARule:
    """Numba's error gives this name."""


_CANNOT_COMPILE = NotUsableInARule()


def _clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def _where(condition: bool, chosen: float, other: float) -> float:
    return chosen if condition else other


# Numba has these for arrays only.
_ON_NUMBERS: dict[int, Any] = {id(np.clip): _clip, id(np.where): _where}


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@lru_cache(maxsize=256)
def _survey(outer: CodeType) -> tuple[str, frozenset[str], frozenset[str]]:
    """What the code does, the attributes that it may ask for, and the globals that it reads."""
    codes = list(_nested(outer))
    constants = [[each for each in code.co_consts if not isinstance(each, CodeType)] for code in codes]
    steps = [step for code in codes for step in dis.get_instructions(code)]
    texts = {each for listed in constants for each in listed if isinstance(each, str)}
    return (
        repr([constants, [(code.co_code, code.co_names, code.co_varnames, code.co_argcount) for code in codes]]),
        frozenset(texts | {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}),
        frozenset(step.argval for step in steps if step.opname == "LOAD_GLOBAL"),
    )


def _contents(cell: CellType) -> Any:
    return _CANNOT_COMPILE if cell == CellType() else cell.cell_contents


def _is_random(value: Any) -> bool:
    home = str(getattr(value, "__module__", ""))
    return isinstance(getattr(value, "__self__", value), _GENERATORS) or home.startswith("numpy.random")


def _is_library(value: Any) -> bool:
    if isinstance(value, np.ufunc):
        return True
    home = str(getattr(value, "__module__", "")).partition(".")[0]
    # A function made by exec may name builtins as its module.
    return home == "numpy" if isinstance(value, FunctionType) else callable(value) and home in _LIBRARIES


def _has_parts(value: Any) -> bool:
    """A function with code to copy, or something whose attributes may be settings."""
    return not isinstance(value, BuiltinFunctionType | MethodType | list | dict | set) and value is not _CANNOT_COMPILE


class Snapshot:
    """`function` is the copy. What cannot be copied is replaced by a value that does not compile."""

    def __init__(self, function: FunctionType) -> None:
        self.functions: list[FunctionType] = []
        """The copies of the function and of all that it calls."""
        self.names: set[str] = set()
        """Every attribute that they may ask for."""
        self.meets_random = False
        self._hash, self._open = hashlib.sha256(), set[int]()
        self.function = self._copy(function, frozenset())
        self.digest = self._hash.hexdigest()
        for copy in self.functions:
            # Code from the disk cache is linked by name.
            copy.__qualname__ = f"{copy.__name__}_{self.digest[:16]}"

    @property
    def unchecked_names(self) -> list[str]:
        return sorted(self.names & _UNCHECKED)

    def _note(self, *facts: Any) -> None:
        self._hash.update(repr(facts).encode())

    def _copy(self, value: Any, names: frozenset[str]) -> Any:
        """`names` are the attributes that the code which reads `value` may ask of it."""
        value = _ON_NUMBERS.get(id(value)) or plain_function(value)
        if value is None or isinstance(value, Number | np.generic | str | Enum | np.dtype | numba.types.Type):
            self._note(type(value), value)
            return value
        if isinstance(value, np.ndarray):
            self._note(value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
            return value.copy()
        if isinstance(value, tuple):
            self._note(len(value), getattr(value, "_fields", None))
            return getattr(value, "_make", tuple)([self._copy(item, names) for item in value])
        if _is_random(value):
            self.meets_random = True
        elif isinstance(value, EnumMeta) or (isinstance(value, type) and issubclass(value, tuple | Exception)):
            members = list(value) if isinstance(value, EnumMeta) else getattr(value, "_fields", None)
            self._note(value, members, getattr(value, "_field_defaults", None))
            return value
        elif _is_library(value):
            self._note(getattr(value, "__module__", None), getattr(value, "__name__", value))
            return value
        elif _has_parts(value) and id(value) not in self._open and len(self._open) < _DEEPEST:
            self._open.add(id(value))
            copy = self._function(value) if isinstance(value, FunctionType) else self._namespace(value, names)
            self._open.remove(id(value))
            return copy
        self._note("cannot compile")
        return _CANNOT_COMPILE

    def _function(self, function: FunctionType) -> FunctionType:
        behaviour, names, read_globals = _survey(function.__code__)
        self.names |= names
        read = sorted(name for name in read_globals if name in function.__globals__)
        self._note(behaviour, read, list(function.__kwdefaults__ or ()))
        outside = {name: self._copy(function.__globals__[name], names) for name in read}
        cells = tuple(CellType(self._copy(_contents(cell), names)) for cell in function.__closure__ or ())
        defaults = self._copy(function.__defaults__, names)
        copy = FunctionType(function.__code__, {"__name__": __name__, **outside}, function.__name__, defaults, cells)
        copy.__kwdefaults__ = {name: self._copy(each, names) for name, each in (function.__kwdefaults__ or {}).items()}
        self.functions.append(copy)
        return copy

    def _namespace(self, owner: Any, names: frozenset[str]) -> ModuleType:
        """A module, class or object of settings, as a module that has only the attributes in use."""
        copy = ModuleType(type(owner).__name__)
        present = sorted(names.intersection(dir(owner)))
        self._note(present)
        for name in present:
            setattr(copy, name, self._copy(getattr(owner, name), names))
        return copy
