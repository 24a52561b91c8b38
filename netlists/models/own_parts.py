"""A designer's own transistor model, multiplier and CDS stage, as SPICE text."""

import re
from dataclasses import dataclass
from pathlib import Path

from circuits.checks import require_number
from circuits.exceptions import InputError

MAX_CHARACTERS = 5_000_000
PINS = {"multiplier": ("free", "clamped", "out"), "cds": ("in", "out", "sample")}
_DEFINITIONS = (".model", ".param", ".func", ".subckt", ".ends")
_RESERVED_PREFIX = "clln_"


@dataclass(frozen=True, kw_only=True)
class OwnParts:
    """Each text replaces one of our parts; it may hold models, parameters, functions and subcircuits only."""

    transistor: str = ""
    """Holds one NMOS `.model` card."""
    width: float = 1e-5
    """m, of each transistor made from that card."""
    length: float = 1e-5
    multiplier: str = ""
    """Its outermost `.subckt` has the pins free, clamped and out, and gives (free² − clamped²) / 0.33 V."""
    cds: str = ""
    """Its outermost `.subckt` has the pins in, out and sample, and gives `in` less its value when `sample` was 1 V."""

    def __post_init__(self) -> None:
        require_number("width", self.width, 0, above=True)
        require_number("length", self.length, 0, above=True)
        for part in ("transistor", *PINS):
            if getattr(self, part):
                self.name(part)

    def definitions(self, part: str) -> str:
        """The part's text as it goes into a deck."""
        return "\n".join("\n+ ".join(statement) for _, statement in _statements(part, getattr(self, part)))

    def name(self, part: str) -> str:
        """The name of the part's model or subcircuit."""
        statements = [
            (depth, re.sub(r"\s*=\s*", "=", " ".join(lines)).replace("(", " ").lower().split())
            for depth, lines in _statements(part, getattr(self, part))
        ]
        outermost = [words for depth, words in statements if depth == 0 and len(words) > 1]
        if taken := [words[1] for words in outermost if words[1].startswith(_RESERVED_PREFIX)]:
            raise InputError(f"The {part} defines {taken[0]!r}, but names that start with clln_ are ours. Rename it.")
        if part == "transistor":
            # The cards of a binned model share a name, and differ in a numeric suffix.
            cards = [words[1] for words in outermost if words[0] == ".model" and words[2:3] == ["nmos"]]
            return _only(part, "NMOS .model card", {re.sub(r"\.\d+$", "", card) for card in cards})
        used = {_before_parameters(words)[-1] for _, words in statements if words[0].startswith("x")}
        pins = {words[1]: _before_parameters(words)[2:] for words in outermost if words[0] == ".subckt"}
        name = _only(part, "outermost .subckt", set(pins) - used)
        if len(pins[name]) != len(PINS[part]):
            raise InputError(
                f"The {part}'s subcircuit {name!r} has {len(pins[name])} pins, but needs these three, in order: "
                f"{', '.join(PINS[part])}. Put its supplies inside it."
            )
        return name


def read_part(path: Path | None) -> str:
    """A file's text for `OwnParts`, or none."""
    if path is None:
        return ""
    try:
        # Only comments may hold anything but ASCII, so their encoding does not matter.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not text:
        raise InputError(f"{path} is empty.")
    return text


def _before_parameters(words: list[str]) -> list[str]:
    end = next((index for index, word in enumerate(words) if index and ("=" in word or word == "params:")), None)
    return words[:end]


def _only(part: str, kind: str, names: set[str]) -> str:
    if len(names) != 1:
        raise InputError(f"The {part} needs exactly one {kind}, but has {', '.join(sorted(names)) or 'none'}.")
    return next(iter(names))


def _statements(part: str, text: str) -> list[tuple[int, list[str]]]:
    """Each statement's depth in subcircuits and its lines. Comments go, since ngspice runs some as commands."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The {part} is longer than the limit of {MAX_CHARACTERS:,} characters.")
    statements: list[tuple[int, list[str]]] = []
    depth = 0
    for row, written in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = re.split(r";|(?:^|\s)(?:\$|//)", written, maxsplit=1)[0].strip()
        if not line or line.startswith("*") or line.lower() == ".end":
            continue
        if not (line.isascii() and line.expandtabs().isprintable()):
            raise InputError(
                f"Line {row} of the {part} is {line[:60]!a}, which is not plain ASCII. "
                "Save the file as UTF-8, and write u for micro."
            )
        keyword = line.split()[0].lower()
        if line.startswith("+") and statements:
            statements[-1][1].append(line[1:].strip())
        elif keyword in _DEFINITIONS or (depth > 0 and (line[0].isalpha() or keyword in (".ic", ".nodeset"))):
            statements.append((depth, [line]))
            depth += (keyword == ".subckt") - (keyword == ".ends")
        else:
            raise InputError(
                f"Line {row} of the {part} is {line[:60]!r}, but only .model, .param, .func and .subckt definitions "
                "can go into a deck. Paste in what it includes, and leave out analyses and test circuits."
            )
    if depth:
        raise InputError(f"The .subckt and .ends lines of the {part} do not pair up.")
    return statements


OUR_PARTS = OwnParts()
