"""The definitions in a vendor's statements, and the few of them that one part needs.

Only names are followed, so a kit of thousands of models shrinks to one device without any being interpreted.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from netlists.models.statements import Statement

RESERVED_PREFIX = "clln_"
_OPENS, _CLOSES = (".subckt", ".if"), (".ends", ".endif")
_SINGLE = (".model", ".param", ".func")
_INNER = (*_OPENS, *_CLOSES, *_SINGLE, ".else", ".elseif", ".ic", ".nodeset")
_IDLE = (".end", ".protect", ".prot", ".unprotect", ".unprot", ".title")
# The other options are a solver's, and the deck has its own.
_MODEL_OPTION = re.compile(r"\b(?:scale|tnom|wnflag|def(?:l|w|ad|as))\s*=\s*[^\s,]+", re.IGNORECASE)
_ASSIGNED = re.compile(r"([a-z_]\w*)\s*(?:\([\w\s,]*\)\s*)?=(?!=)")
# ngspice would fill in a card's name or kind from a parameter, which could then spell any kind.
_NAME = r"""[^\s=(),{}'"]+"""
_CARD = re.compile(rf"\.model\s+{_NAME}[\s(,]+(?:ako:\s*{_NAME}\s+)?(\w+)(?![^\s(),=])", re.IGNORECASE)
# Code models that start a program, and CIDER's numerical devices, which write their state where the card says.
_UNSAFE_KINDS = ("d_process", "d_cosim", "numd", "nbjt", "numos")
_BIN = re.compile(r"\.\d+$")


def keyword_of(statement: Statement) -> str:
    return statement.keyword.partition("(")[0]


def model_name(statement: Statement) -> str:
    """The cards of a binned model share a name, and differ in a numeric suffix."""
    return _BIN.sub("", "".join(statement.words[1:2]))


@dataclass(frozen=True, eq=False)
class Definition:
    """A card, a subcircuit, some parameters, or an `.if` block of them."""

    statements: list[Statement]

    @property
    def head(self) -> Statement:
        return self.statements[0]

    @property
    def names(self) -> list[str]:
        names = []
        for statement in self.statements if keyword_of(self.head) == ".if" else [self.head]:
            if statement.keyword == ".param":
                names += _ASSIGNED.findall(statement.text.lower().replace("\n+", " "))
            elif statement.keyword == ".func":
                names += re.findall(r"\w+", statement.text.lower())[1:2]
            elif statement.keyword in (".model", ".subckt"):
                names += [model_name(statement), *statement.words[1:2]]
        return names

    @cached_property
    def mentions(self) -> set[str]:
        """Every word that could name another definition. A part's name may hold signs, as an expression does."""
        text = "\n".join(statement.text for statement in self.statements).lower()
        return {*re.findall(r"\w+", text), *re.findall(r"[^\s(),=:]+", text)}


class Library:
    def __init__(self, statements: Iterable[Statement]) -> None:
        self.definitions: list[Definition] = []
        self.options: list[str] = []
        self.loose: list[Statement] = []
        """What lies outside every definition: a title, a test circuit or an analysis."""
        self._globals: list[Statement] = []
        opened: list[Statement] = []
        for statement in statements:
            keyword = keyword_of(statement)
            if keyword.startswith(".control"):
                raise statement.refusal("but a model file may not run commands. Take out its .control block.")
            if keyword.startswith(".opt"):
                self.options += _MODEL_OPTION.findall(statement.text)
            elif keyword == ".global":
                self._globals.append(statement)
            elif keyword in _IDLE or (keyword in _CLOSES and not opened):
                continue
            elif opened:
                self.definitions[-1].statements.append(statement)
            elif keyword in _OPENS or keyword in _SINGLE:
                self.definitions.append(Definition([statement]))
            else:
                self.loose.append(statement)
            if keyword in _OPENS:
                opened.append(statement)
            elif keyword in _CLOSES:
                opened.pop()
        if opened:
            raise opened[-1].refusal("which is never closed: the .subckt and .ends lines do not pair up.")
        self.named: dict[str, list[Definition]] = defaultdict(list)
        for definition in self.definitions:
            for name in dict.fromkeys(definition.names):
                self.named[name].append(definition)

    def of_kind(self, keyword: str) -> dict[str, Definition]:
        """The outermost cards or subcircuits by name. Of two with one name, ngspice takes the first."""
        found: dict[str, Definition] = {}
        for definition in self.definitions:
            if definition.head.keyword == keyword:
                found.setdefault(model_name(definition.head), definition)
        return found

    def outermost(self) -> dict[str, Definition]:
        """The subcircuits that no other uses."""
        subcircuits = self.of_kind(".subckt")
        lines = (each for definition in subcircuits.values() for each in definition.statements)
        used = {each.words[-1] for each in lines if each.keyword.startswith("x") and each.words}
        return {name: definition for name, definition in subcircuits.items() if name not in used}

    def reached(self, name: str) -> list[Definition]:
        """What the card or subcircuit `name` needs, itself included, in the order of the files."""
        found: set[Definition] = set()
        waiting = list(self.named[name])
        while waiting:
            if (definition := waiting.pop()) not in found:
                found.add(definition)
                waiting += [each for word in definition.mentions & self.named.keys() for each in self.named[word]]
        return [definition for definition in self.definitions if definition in found]

    def needed(self, name: str) -> list[Statement]:
        """The statements of `reached`, which are refused unless they are safe in a deck."""
        definitions = self.reached(name)
        for statement in self._globals:
            nodes = set(statement.words[1:]) - {"0", "gnd"}
            if any(nodes & definition.mentions for definition in definitions):
                raise statement.refusal("but a part cannot use a global node. Put its supplies inside its subcircuit.")
        for definition in definitions:
            if any(each.startswith(RESERVED_PREFIX) for each in definition.names):
                raise definition.head.refusal(f"but names that start with {RESERVED_PREFIX} are ours. Rename it.")
            for statement in definition.statements:
                require_harmless(statement)
        return [statement for definition in definitions for statement in definition.statements]

    def report_loose(self, note: Callable[[str], object]) -> None:
        if self.loose:
            first = self.loose[0]
            note(
                f"Left out, as part of no model or subcircuit: line {first.row} of {first.source}, {first.text[:40]!a}"
                + (f", and {len(self.loose) - 1} more." if self.loose[1:] else ".")
            )

    def text(self, statements: Iterable[Statement]) -> str:
        options = [f".options {option}" for option in dict.fromkeys(self.options)]
        return "\n".join([*options, *(statement.text for statement in statements)])


def require_harmless(statement: Statement) -> None:
    text = statement.text.replace("\n+", " ").expandtabs()
    if not (text.isascii() and text.isprintable()):
        raise statement.refusal("which is not plain ASCII. Retype the line.")
    if not (text[0].isalpha() or keyword_of(statement) in _INNER):
        raise statement.refusal("which cannot be part of a subcircuit in a deck. Take it out.")
    if keyword_of(statement) != ".model":
        return
    if not (card := _CARD.match(text)):
        raise statement.refusal("but a card starts with its name and its kind, as plain words. Write them out.")
    if card[1].lower().startswith(_UNSAFE_KINDS):
        raise statement.refusal("but a model file may not start a program or write a file, as that kind of card can.")
