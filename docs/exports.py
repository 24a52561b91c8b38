"""A MkDocs hook. A line `::: exports PACKAGE` becomes an entry for each name in that package's `__init__.pyi`."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
_REQUEST = re.compile(r"^::: exports ([\w.]+)$", re.MULTILINE)


def _entries(request: re.Match[str]) -> str:
    package, groups = request[1], {}
    for statement in ast.parse(ROOT.joinpath(*package.split("."), "__init__.pyi").read_text()).body:
        entries = groups.setdefault(statement.module.split(".")[0], [])
        entries += [f"::: {package}.{statement.module}.{alias.name}" for alias in statement.names]
    if "." in package:  # A study is small, and its page gives the heading.
        return "\n\n".join(entry for entries in groups.values() for entry in entries)
    return "\n\n".join(f"## {group.capitalize()}\n\n" + "\n\n".join(entries) for group, entries in groups.items())


def on_page_markdown(markdown: str, **_: object) -> str:
    return _REQUEST.sub(_entries, markdown)
