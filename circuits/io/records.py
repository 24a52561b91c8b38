"""Objects to records and back, as `schema.py` says.

A file is an .npz of `format`, `objects` (the records, as JSON) and two flat arrays, `floats` and `integers`. A record
refers to earlier ones by position, so a task or chip that many runs share is stored once.
"""

import inspect
import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from circuits.exceptions import InputError
from circuits.expressions.formula import name_of
from circuits.io.files import Arrays
from circuits.io.migration import Record, migrate
from circuits.io.schema import FREE_FORM, FUNCTIONS, KINDS, Kind

Function = Callable[..., Any]
OwnFunctions = Mapping[str, Function | Sequence[Function] | None]

_NAMES = {kind.of: name for name, kind in KINDS.items()}
_PLAIN = {type(None), bool, int, float, str}  # Most values are, so they are looked for first.


def to_arrays(value: Any) -> Arrays:
    encoder = _Encoder()
    encoder.encode(value, "object")
    arrays = {name: np.concatenate(parts, dtype=parts[0].dtype) for name, parts in encoder.pools.items()}
    return {**arrays, "objects": np.frombuffer(json.dumps(encoder.records, check_circular=False).encode(), np.uint8)}


@cache
def unlisted_attributes(name: str) -> dict[str, Any]:
    """The arguments of a kind's class that the schema does not mention, with their defaults."""
    kind = KINDS[name]
    listed = {kind.renamed.get(each, each) for each in kind.fields.split()} | set(kind.unsaved.split())
    arguments = {} if kind.store else inspect.signature(kind.of).parameters
    return {each: argument.default for each, argument in arguments.items() if each not in listed}


class _Encoder:
    def __init__(self) -> None:
        self.records: list[Record] = []
        self.pools: dict[str, list[Any]] = {"floats": [np.empty(0)], "integers": [np.empty(0, np.int64)]}
        self._sizes = dict.fromkeys(self.pools, 0)
        self._functions: dict[str, int] = {}
        # Each value is kept beside its reference, or a later one could be given its id.
        self._seen: dict[int, tuple[Any, dict[str, Any]]] = {}

    def encode(self, value: Any, field: str) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if isinstance(value, str | int | float):
            return value
        if type(value) in _NAMES or (isinstance(value, np.ndarray) and value.dtype.kind in "biuf"):
            self._seen[id(value)] = value, self._record(value) if type(value) in _NAMES else self._array(value)
            return self._seen[id(value)][1]
        if isinstance(value, Mapping):
            return {"pairs": [[self.encode(key, field), self.encode(item, field)] for key, item in value.items()]}
        if type(value) in (tuple, list) or (isinstance(value, tuple) and field in FREE_FORM):
            return [self.encode(item, field) for item in value]
        if field in FREE_FORM:
            return str(value)
        if callable(value):
            if ours := next((name for name, function in FUNCTIONS.items() if function is value), None):
                return {"function": ours, "own": False}
            # Lambdas and closures share their names, so each function of a field has a number too.
            number = self._functions[field] = self._functions.get(field, -1) + 1
            self._seen[id(value)] = value, {"function": name_of(value), "own": True, "number": number}
            return self._seen[id(value)][1]
        raise InputError(f"The {field} cannot be saved, because {type(value).__name__} is a class of your own.")

    def _array(self, array: Any) -> dict[str, Any]:
        pool = "floats" if array.dtype.kind == "f" else "integers"
        self.pools[pool].append(array.ravel() if pool == "floats" else array.astype(np.int64, copy=False).ravel())
        self._sizes[pool] += array.size
        place = {"pool": pool, "start": self._sizes[pool] - array.size, "shape": array.shape}
        return place if array.dtype == self.pools[pool][0].dtype else {**place, "type": array.dtype.name}

    def _record(self, value: Any) -> dict[str, Any]:
        name = _NAMES[type(value)]
        kind = KINDS[name]
        for attribute, default in unlisted_attributes(name).items():
            if not np.array_equal(getattr(value, attribute), default):
                raise RuntimeError(f"Saving would lose {attribute}, which the kind {name!r} of schema.py lacks.")
        if kind.store:
            values = kind.store(value)
        else:
            values = {each: getattr(value, kind.renamed.get(each, each)) for each in kind.fields.split()}
        fields = {each: self.encode(item, each) for each, item in values.items()}
        self.records.append({"kind": name, "fields": fields})
        return {"object": len(self.records) - 1}


def from_arrays(arrays: Arrays, version: int, own: OwnFunctions) -> Any:
    """The last record's object. `own` holds the user's functions, by the field that they belong in."""
    objects: list[Any] = []

    def decode(value: Any, field: str) -> Any:
        if type(value) in _PLAIN:
            return value
        match value:
            case {"object": position}:
                return objects[position]
            case list():
                return tuple([decode(item, field) for item in value])
            case {"pool": pool, "start": start, "shape": shape}:
                array = arrays[pool][start : start + math.prod(shape)].reshape(shape)
                return array.astype(value["type"]) if "type" in value else array
            case {"pairs": pairs}:
                return dict(decode(pairs, field))
            case {"function": name, "own": is_own}:
                return own_function(field, name, value.get("number", 0)) if is_own else FUNCTIONS[name]
        raise ValueError(f"its {field} has an unknown form")

    @cache  # Runs that shared a function share it again.
    def own_function(field: str, name: str, number: int) -> Function:
        if (given := own.get(field)) is None:
            return _absent(field, name)
        listed = given if isinstance(given, Sequence) else [given]
        if number >= len(listed):
            raise InputError(
                f"The runs used more functions as their {field} than were given. List each once, in the runs' order."
            )
        if name_of(listed[number]) != name:
            raise InputError(f"The training used the {field} {name}, but {field} is {name_of(listed[number])}.")
        return listed[number]

    for record in migrate(json.loads(arrays["objects"].tobytes()), version):
        kind = KINDS[record["kind"]]
        objects.append(_build(kind, {name: decode(value, name) for name, value in record["fields"].items()}))
    return objects[-1]


def _build(kind: Kind, values: dict[str, Any]) -> Any:
    values = {**kind.absent, **values}
    renamed = {attribute: values.pop(name) for name, attribute in kind.renamed.items() if name in values}
    return (kind.build or kind.of)(**values, **renamed)


def _absent(field: str, name: str) -> Function:
    def absent(*arguments: Any) -> float:
        raise InputError(f"This training used your own {field}. To resume it, use load_training(path, {field}={name}).")

    absent.__name__ = name
    vars(absent)["is_absent"] = True  # For callers that would compile it, not call it.
    return absent
