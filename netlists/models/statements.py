"""A vendor's files as one list of statements. What they mean is left to ngspice, but nothing in them may run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from circuits.exceptions import InputError
from circuits.io.files import read_text

MAX_CHARACTERS = 200_000_000
MAX_NESTING = 30
_COMMENT = re.compile(r";|(?:^|\s)(?:\$|//)")
_ARGUMENT = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")
_TYPICAL = ("typical", "tt", "typ", "nom", "nominal")


class Statement(NamedTuple):
    """One line with its continuations, and no comments, since ngspice runs some of those as commands."""

    text: str
    row: int
    source: str
    """The file, or the name of the part whose text this is."""

    @property
    def keyword(self) -> str:
        return self.text.split(None, 1)[0].lower()

    @property
    def words(self) -> list[str]:
        """In lower case, up to the first parameter."""
        head, assigns, _ = self.text.lower().replace("\n+", " ").partition("=")
        head, marked, _ = head.partition("params:")
        words = re.findall(r"[^\s(),]+", head)
        return words[:-1] if assigns and not marked else words

    @property
    def arguments(self) -> list[str]:
        """As written, without quotes."""
        return ["".join(found) for found in _ARGUMENT.findall(self.text.replace("\n+", " "))[1:]]

    def refusal(self, reason: str) -> InputError:
        return InputError(f"Line {self.row} of {self.source} is {self.text[:60]!a}, {reason}")


def split(text: str, source: str) -> list[Statement]:
    found: list[tuple[int, list[str]]] = []
    joins = False
    # Old editors end a file with Ctrl-Z.
    for row, written in enumerate(re.split(r"\r\n?|\n", text.replace("\x1a", "")), 1):
        line = written.strip()
        if not line or line[0] == "*":
            continue
        if ";" in line or "$" in line or "//" in line:
            line = _COMMENT.split(line, maxsplit=1)[0]
        if not line.isascii():
            line = " ".join(line.replace("µ", "u").replace("μ", "u").split())
        continues, joins = joins or line.startswith(("+", ")")), line.endswith("\\")
        if line := line.removeprefix("+").rstrip("\\ \t").lstrip():
            if not (continues and found):
                found.append((row, []))
            found[-1][1].append(line)
    return [Statement("\n+ ".join(lines), row, source) for row, lines in found]


class Files:
    """Follows `.include` and `.lib`, reading each file once."""

    def __init__(self) -> None:
        self._sections: dict[Path, dict[str, list[Statement]]] = {}
        self._characters = 0

    def sections(self, path: Path) -> dict[str, list[Statement]]:
        """A file's `.lib` sections by name. What lies outside them has the empty name."""
        if (key := path.resolve()) not in self._sections:
            if not (text := read_text(path)).strip() and not self._sections:
                raise InputError(f"{path} is empty.")
            statements = split(text, str(path))
            # Without an .endl, a .lib line with one argument is PSpice's include.
            divided = any(each.keyword == ".endl" for each in statements)
            sections: dict[str, list[Statement]] = {"": []}
            name = ""
            for statement in statements:
                if divided and statement.keyword == ".lib" and len(statement.arguments) == 1:
                    name = statement.arguments[0].lower()
                    sections[name] = []
                elif statement.keyword == ".endl":
                    name = ""
                else:
                    sections[name].append(statement)
            self._sections[key] = sections
        return self._sections[key]

    def corners(self, path: Path) -> list[str]:
        """The sections that no other section uses."""
        sections = self.sections(path)
        calls = [each.arguments for section in sections.values() for each in section if each.keyword == ".lib"]
        used = {call[1].lower() for call in calls if len(call) > 1 and _named(path, call[0]).name == path.name}
        return [name for name in sections if name and name not in used]

    def default_corner(self, paths: Sequence[Path]) -> str | None:
        """The typical or only section, unless the files need none."""
        corners = [name for path in paths for name in self.corners(path)]
        chosen = [name for name in _TYPICAL if name in corners] or corners
        if len(chosen) > 1 and chosen[0] not in _TYPICAL:
            raise InputError(f"{paths[-1]} has several corners. Choose one as corner: {listed(corners)}.")
        return chosen[0] if chosen else None

    def read(self, paths: Sequence[Path], corner: str | None = None) -> list[Statement]:
        """The files in turn, each with its section `corner` if it has one."""
        if corner and not any(corner.lower() in self.sections(path) for path in paths):
            corners = [name for path in paths for name in self.corners(path)]
            remedy = f"Choose from {listed(corners)}." if corners else "It has no .lib sections, so leave that out."
            raise InputError(f"{paths[-1]} has no corner {corner!r}. {remedy}")
        parts = [(path, name) for path in paths for name in dict.fromkeys(["", (corner or "").lower()])]
        return [each for path, name in parts for each in self.expand(self.sections(path).get(name, []), path)]

    def expand(self, statements: list[Statement], path: Path, depth: int = 0) -> Iterator[Statement]:
        """Statements of the file `path`, with each include replaced by what it names."""
        for statement in statements:
            self._characters += len(statement.text)
            if self._characters > MAX_CHARACTERS:
                raise InputError(f"With all that it includes, {path} is over {MAX_CHARACTERS:,} characters, the limit.")
            if statement.keyword not in (".include", ".inc", ".lib"):
                yield statement
                continue
            name, section, *_ = *statement.arguments, "", ""
            if not (target := _named(path, name)).is_file():
                raise statement.refusal(f"but there is no file {target}. Keep a vendor's files as they were shipped.")
            if depth == MAX_NESTING:
                raise statement.refusal("which includes itself, directly or through other files.")
            section = section.lower() if statement.keyword == ".lib" else ""
            if section not in self.sections(target):
                raise statement.refusal(f"but {target} has no such section.")
            yield from self.expand(self.sections(target)[section], target, depth + 1)


def _named(path: Path, name: str) -> Path:
    """The file that `path` calls `name`. A name written on Windows may differ from the file's in case."""
    target = path.parent / Path(name.replace("\\", "/")).expanduser()
    if target.exists() or not target.parent.is_dir():
        return target
    return next((each for each in target.parent.iterdir() if each.name.lower() == target.name.lower()), target)


def listed(names: Sequence[str], most: int = 40) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
