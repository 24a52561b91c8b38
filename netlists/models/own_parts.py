"""A designer's own transistor model, multiplier and CDS stage, as SPICE text."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from circuits.checks import require_kind, require_number
from circuits.devices.base import SpiceEdge
from circuits.devices.table import GATE_NODE
from circuits.exceptions import InputError, warn
from netlists.models.library import Library
from netlists.models.placement import Body, Placement
from netlists.models.statements import Files, listed, split
from netlists.models.transistors import DEFAULT_SIZE, Transistor, choose_transistor

PINS = {"multiplier": ("free", "clamped", "out"), "cds": ("in", "out", "sample")}


@dataclass(frozen=True, kw_only=True)
class OwnParts:
    """Each text replaces one of our parts in decks and in `Ngspice`. `read_part` gives the text of a file.

    Attributes:
        transistor: Holds one transistor's card or subcircuit. Only ngspice sees it; `read_device` makes a device that
            the kernel can run too.
        width: In m, of each transistor made from it.
        length: The same.
        multiplier: Its outermost `.subckt` has the pins free, clamped and out, and gives (free² − clamped²) / 0.33 V.
        cds: Its outermost `.subckt` has the pins in, out and sample, and gives `in` less its value when `sample` was
            1 V.
    """

    transistor: str = ""
    width: float = DEFAULT_SIZE
    length: float = DEFAULT_SIZE
    multiplier: str = ""
    cds: str = ""

    def __post_init__(self) -> None:
        require_number("width", self.width, 0, above=True)
        require_number("length", self.length, 0, above=True)
        for part in ("transistor", *PINS):
            require_kind(part, text := getattr(self, part), str, "SPICE text; netlists.read_part gives a file's")
            if text:
                library = Library(Files().expand(split(text, f"the {part}"), Path(part)))
                # Only what the part needs is kept, and what it includes is copied, so that workers need no file.
                object.__setattr__(self, part, library.text(library.needed(_name(part, library))))
                library.report_loose(warn)

    def name(self, part: str) -> str:
        """The name of the model or subcircuit for `part`: "transistor", "multiplier" or "cds"."""
        return _name(part, self._library(part))

    def edge(self, gate: str, body: Body) -> SpiceEdge:
        """The transistor as an edge, with its gate at the node `gate` and its body tied to `body`."""
        library = self._library("transistor")
        found = Transistor(library, choose_transistor(library, None, "The transistor"), "the transistor", spreads=True)
        if not any(found.size_names) and (self.width, self.length) != (DEFAULT_SIZE, DEFAULT_SIZE):
            raise InputError(f"The transistor {found.name} has a fixed size, so leave out width and length.")
        placement = Placement("", found.letter, found.pins, found.call(self.width, self.length, found.unit), body, 27)
        return SpiceEdge(
            placement.edge(multiplies=found.is_card).replace(GATE_NODE, gate), library.text(found.statements)
        )

    def _library(self, part: str) -> Library:
        return Library(split(getattr(self, part), f"the {part}"))


def _name(part: str, library: Library) -> str:
    if part == "transistor":
        return choose_transistor(library, None, "The transistor's text").names[0]
    found = library.outermost()
    fitting = [name for name, definition in found.items() if len(definition.head.words) == 2 + len(PINS[part])]
    if len(fitting) != 1:
        counts = [f"{name} with {len(definition.head.words) - 2}" for name, definition in found.items()]
        raise InputError(
            f"The {part} needs exactly one outermost .subckt with these three pins, in order: {', '.join(PINS[part])}. "
            f"It has {listed(counts) or 'none'}. Wrap a vendor's part in one, and put its supplies inside."
        )
    return fitting[0]


def read_part(path: str | Path | None, *, note: Callable[[str], object] = warn) -> str:
    """The text of the file `path` for `OwnParts`, with all that it includes; or none, for None.

    Of the included files, only what the file itself uses is kept. `note` is told of lines that are left out.
    """
    if path is None:
        return ""
    path, files = Path(path).expanduser(), Files()
    library = Library(files.read([path], files.default_corner([path])))
    library.report_loose(note)
    parts = library.of_kind(".model") | library.of_kind(".subckt")
    own = [name for name, definition in parts.items() if definition.head.source == str(path)]
    wanted = {statement for name in own or parts for statement in library.needed(name)}
    kept = [each for definition in library.definitions for each in definition.statements if each in wanted]
    if not kept:
        raise InputError(f"{path} defines no .model or .subckt.")
    return library.text(kept)


OUR_PARTS = OwnParts()
