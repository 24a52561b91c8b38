"""`help()` and the generated reference name every argument and field of what the packages export."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = [
    ".".join(stub.parent.relative_to(ROOT).parts)
    for pattern in ("*/__init__.pyi", "protocols/*/__init__.pyi")
    for stub in sorted(ROOT.glob(pattern))
]


def public_callables(package):
    # A study's settings are described by its `--help`.
    for name in set(package.__all__) - {"Settings"}:
        member = getattr(package, name)
        if inspect.isfunction(member) or (inspect.isclass(member) and not issubclass(member, BaseException)):
            yield name, member
        if inspect.isclass(member):
            fields = getattr(member, "__dataclass_fields__", {})
            for key, value in vars(member).items():
                is_method = inspect.isfunction(value) or isinstance(value, classmethod | staticmethod)
                if is_method and not key.startswith("_") and key not in fields:
                    yield f"{name}.{key}", getattr(member, key)


def written(member):
    """Its docstring, with those of a class's bases. One that a dataclass makes up does not count."""
    if inspect.isclass(member):
        ours = [
            each
            for each in member.__mro__
            if each.__module__.split(".")[0] in {*PACKAGES, "protocols", "numba_kernels"}
        ]
        return "\n".join(each.__doc__ for each in ours if not re.match(r"\w+\(|$", each.__doc__ or ""))
    return inspect.getdoc(member) or ""


def unnamed(member, text):
    if getattr(member, "_is_protocol", False):
        return []
    names = [name for name in inspect.signature(member).parameters if name != "self" and not name.startswith("_")]
    return [name for name in names if not re.search(rf"\b{name}\b", text)]


@pytest.mark.parametrize("name", PACKAGES)
def test_docstrings_name_every_argument_and_field(name):
    package = importlib.import_module(name)
    own = dict(public_callables(package))
    known = dict(public_callables(importlib.import_module("circuits"))) | own
    faults = {}
    for key, member in own.items():
        text = written(member)
        borrowed = re.findall(r"(?:as\s+in|those\s+of)\s+`([\w.]+)`", text)
        kind, _, method = key.partition(".")
        overridden = [f"{base.__name__}.{method}" for base in own[kind].__mro__] if method else []
        text = "\n".join([text, *(written(known[each]) for each in borrowed + overridden if each in known)])
        if missing := (unnamed(member, text) if written(member) else ["a docstring"]):
            faults[key] = missing
    assert own and not faults, "\n".join(f"{key} lacks {missing}" for key, missing in sorted(faults.items()))
