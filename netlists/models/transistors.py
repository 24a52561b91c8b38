"""Finding the transistor in a vendor's files, and a way to place it that ngspice accepts."""

import dataclasses
import difflib
import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.exceptions import InputError
from netlists.models.library import Definition, Library, model_name
from netlists.models.numbers import nominal, spice_number
from netlists.models.placement import Body, Placement
from netlists.models.statements import Statement, listed
from netlists.models.sweeps import Tracer
from netlists.ngspice.simulator import SimulationError, Simulator

DEFAULT_SIZE = 1e-5
# For each kind of card, the letter of its instances and their pins.
_CARDS = {
    **dict.fromkeys(("nmos", "pmos"), ("M", "dgsb")),
    **dict.fromkeys(("vdmos", "vdmosn", "vdmosp"), ("M", "dgs")),
    **dict.fromkeys(("njf", "pjf"), ("J", "dgs")),
    **dict.fromkeys(("nmf", "pmf"), ("Z", "dgs")),
}
_PIN_NAMES = {"drain": "d", "gate": "g", "source": "s", "body": "b", "bulk": "b", "sub": "b"}
_OUR_NODES = ("a", "b", "gate", "inner", "body")
_MODES = (None, "ps", "lt", "hs")
_PSPICE_PARAMETERS = ("temp", "vt", "gmin")
_UNDEFINED = re.compile(r"Undefined (?:parameter|number) \[(\w+)\]", re.IGNORECASE)
_OXIDE = re.compile(r"""\btoxe?\s*=[\s'{(]*(\d*\.?\d+(?:e-0*[789]|e-0*10|n))\b""", re.IGNORECASE)
_BIN_LIMIT = re.compile(r"\b([lw]m(?:in|ax))\s*=\s*([^\s,)]+)", re.IGNORECASE)


class UndefinedParameterError(Exception):
    """Its argument is the parameter's name."""


class Request(NamedTuple):
    width: float | None
    length: float | None
    body: Body
    temperature: float
    compatibility: str | None


def card_kind(statement: Statement) -> str:
    """Such as "nmos", for a transistor's card, and otherwise nothing."""
    return next((word for word in statement.words[2:] if word in _CARDS), "") if statement.keyword == ".model" else ""


def _has_card(library: Library, name: str) -> bool:
    return any(card_kind(statement) for each in library.reached(name) for statement in each.statements)


def choose_transistor(library: Library, name: str | None, source: object) -> Definition:
    """The subcircuit or card called `name`; or, without one, the only transistor that is no part of another."""
    cards = {key: each for key, each in library.of_kind(".model").items() if card_kind(each.head)}
    wrappers = {key: each for key, each in library.of_kind(".subckt").items() if len(each.head.words) in (5, 6)}
    if name is not None and (found := (cards | wrappers).get(name.lower())):
        return found
    if name is not None and (other := library.of_kind(".subckt").get(name.lower())):
        raise InputError(
            f"{name} of {source} has the pins {listed(other.head.words[2:])}. Wrap it in a .subckt whose three or four "
            "pins are the drain, gate, source and body."
        )
    wrappers = {key: each for key, each in wrappers.items() if _has_card(library, key)} or ({} if cards else wrappers)
    lines = (each for wrapper in library.of_kind(".subckt").values() for each in wrapper.statements)
    used = {word for each in lines if each.keyword[0] in "xmjz" for word in each.words[4:]}
    candidates = {key: each for key, each in cards.items() if key not in used}
    candidates |= {key: each for key, each in wrappers.items() if key in library.outermost()}
    if name is None and len(candidates) == 1:
        return next(iter(candidates.values()))
    if not (names := list(wrappers | candidates)):
        raise InputError(
            f"{source} has no transistor: a MOSFET, VDMOS or JFET .model card, or a .subckt whose three or four pins "
            "are the drain, gate, source and body."
        )
    if name is None:
        raise InputError(f"{source} has {len(names)} transistors. Choose one as name: {listed(names)}.")
    close = [each for each in names if name.lower() in each] or difflib.get_close_matches(name.lower(), names, 10)
    raise InputError(f"{source} has no transistor {name!r}. Choose from {listed(close or names)}.")


def _pins(head: Statement) -> str:
    """By their names where those say, and otherwise in SPICE's order."""
    usual = "dgsb"[: len(head.words) - 2]
    named = [_PIN_NAMES.get(pin, pin) for pin in head.words[2:]]
    return "".join(named) if sorted(named) == sorted(usual) else usual


def _size_names(definition: Definition) -> tuple[str, str]:
    """What the width and the length are called, each nothing if the part has none to set."""
    if definition.head.keyword == ".model":
        return ("w", "l") if card_kind(definition.head) in ("nmos", "pmos") else ("", "")
    own = itertools.takewhile(lambda each: each.keyword != ".subckt", definition.statements[1:])
    text = " ".join([definition.head.text, *(each.text for each in own if each.keyword == ".param")]).lower()
    names = set(re.findall(r"(\w+)\s*=(?!=)", text))
    width, length = (next((each for each in (word[0], word) if each in names), "") for word in ("width", "length"))
    return width, length


def _bins(statements: Sequence[Statement]) -> dict[Statement, dict[str, float]]:
    found = {}
    for card in statements:
        if card_kind(card) and model_name(card) != card.words[1]:
            with suppress(InputError):  # A limit that is an expression is for ngspice to judge.
                limits = {key.lower(): spice_number(value) for key, value in _BIN_LIMIT.findall(card.text)}
                found[card] = {"wmin": 0.0, "wmax": np.inf, "lmin": 0.0, "lmax": np.inf} | limits
    return found


def _misfit(limits: dict[str, float], width: float, length: float) -> float:
    """The factor by which the size lies outside a bin; at most 1 inside it."""
    return max(limits["wmin"] / width, width / limits["wmax"], limits["lmin"] / length, length / limits["lmax"])


def probe(placement: Placement, lifts: bool = False) -> Floats:
    """A few currents, by which to tell whether two placements are the same device."""
    with warnings.catch_warnings(action="ignore"):
        maps = np.array([[[0.1, 1, 0], [0.1, 0, 1], [0.1, 0, 0]]])
        gates = np.array([-0.2, 0.2]) if placement.letter in "JZ" else np.array([-3.0, 0, 3])
        return Tracer(placement, lifts)(gates, np.array([0.05, 0.2]), maps)


def _channel_size(placement: Placement, definition: Definition) -> tuple[float, float] | None:
    """m. The width and length that ngspice gives the widest MOSFET directly inside a subcircuit, if it has one."""
    sizes = []
    with warnings.catch_warnings(action="ignore"), Simulator(None, 120) as simulator:
        simulator.load(f"* size\n{placement.preamble}\n{placement.line('0', *'aaaa')}\nva a 0 0\n.op\n.end")
        for name in (each.keyword for each in definition.statements if re.fullmatch(r"m\w*", each.keyword)):
            with suppress(InputError, SimulationError, KeyError, OSError, ValueError):
                found = simulator.run("op", *(f"let size_{side} = @m.x0.{name}[{side}]" for side in "wl"))
                sizes.append((float(found["size_w"][0]), float(found["size_l"][0])))
    return max(sizes, default=None)


class Transistor:
    """One card or subcircuit, with all that it needs. Unless it `spreads`, its random draws are made nominal."""

    def __init__(self, library: Library, definition: Definition, source: object, *, spreads: bool = False) -> None:
        self.library, self.definition, self.name = library, definition, model_name(definition.head)
        self.label = f"{self.name} of {source}"
        shipped = library.needed(self.name)
        self.statements = shipped if spreads else [each._replace(text=nominal(each.text)) for each in shipped]
        self.is_random = self.statements != shipped
        self.kinds = {card_kind(each) for each in self.statements} - {""}
        self.size_names = _size_names(definition)
        self.is_card = definition.head.keyword == ".model"
        if self.is_card and self.name in _OUR_NODES:
            # ngspice finds where an instance's nodes end by looking for a model's name among them.
            renamed = (re.sub(rf"(?i)^(\.model\s+)({self.name})\b", r"\1own_\2", each.text) for each in self.statements)
            self.statements = [each._replace(text=text) for each, text in zip(self.statements, renamed, strict=True)]
            self.name = f"own_{self.name}"
        self.letter, self.pins = _CARDS[card_kind(definition.head)] if self.is_card else ("X", _pins(definition.head))
        scales = [spice_number(each.partition("=")[2]) for each in library.options if "scale" in each.lower()]
        self.unit = scales[-1] if scales else 1.0
        """m, of the sizes on an instance's line."""

    @property
    def oxide(self) -> float:
        """m. The thickest gate oxide that its cards state, or infinity."""
        cards = " ".join(each.text for each in self.statements if card_kind(each))
        return max(map(spice_number, _OXIDE.findall(cards)), default=np.inf)

    def call(self, width: float | None, length: float | None, unit: float) -> str:
        sizes = zip(self.size_names, (width, length), strict=True)
        return " ".join([self.name, *(f"{key}={size / unit:.12g}" for key, size in sizes if key and size)])

    def _calls(self, width: float | None, length: float | None) -> Iterator[str]:
        """The instance's text for each unit that the sizes may be in, most likely first."""
        for side, size, name in zip(("width", "length"), (width, length), self.size_names, strict=True):
            if size is not None and not name:
                raise InputError(f"{self.label} has a fixed size, with no {side} to set. Leave that out.")
        # A subcircuit keeps its own sizes, unless they are mere placeholders that fit none of its cards.
        for missing in [DEFAULT_SIZE] if self.is_card else [None, DEFAULT_SIZE]:
            for unit in [self.unit] if self.is_card else [self.unit, 1e-6]:
                yield self.call(width or missing, length or missing, unit)

    def place(self, request: Request) -> Placement:
        """Try ngspice's modes, and the units of the sizes."""
        letter, pins = self.letter, self.pins
        if "b" not in pins and request.body != "ground":
            raise InputError(f"{self.label} has no body pin, so leave out body.")
        modes = [request.compatibility] if request.compatibility else _MODES
        text, failures = self.library.text(self.statements), []
        for mode, call in itertools.product(modes, dict.fromkeys(self._calls(request.width, request.length))):
            placement = Placement(text, letter, pins, call, request.body, request.temperature, mode)
            try:
                currents = probe(placement)
            except (InputError, SimulationError) as error:
                if "cannot be loaded" in str(error):
                    raise
                if (missing := _UNDEFINED.search(str(error))) and missing[1].lower() not in _PSPICE_PARAMETERS:
                    raise UndefinedParameterError(missing[1].lower()) from None
                failures.append(str(error))
                continue
            size = (request.width or DEFAULT_SIZE, request.length or DEFAULT_SIZE)
            if letter == "X" and (found := _channel_size(placement, self.definition)):
                ratios = [real / asked for real, asked in zip(found, request[:2], strict=True) if asked]
                if not all(1e-3 < ratio < 1e3 for ratio in ratios):
                    failures.append(f"Its channel would be {found[0]:g} m wide and {found[1]:g} m long.")
                    continue
                size = found
            return self._without_other_bins(placement, size, currents)
        raise self._explained(failures[0], request)

    def _without_other_bins(self, whole: Placement, size: tuple[float, float], currents: Floats) -> Placement:
        """ngspice copies every bin inside a subcircuit for each edge, which takes gigabytes for a large network."""
        others = {card for card, limits in _bins(self.statements).items() if _misfit(limits, *size) > 1.01}
        kept = self.library.text(each for each in self.statements if each not in others)
        pruned = dataclasses.replace(whole, definitions=kept)
        with suppress(InputError, SimulationError):
            if others and np.allclose(probe(pruned), currents, rtol=1e-9, atol=1e-15):
                return pruned
        return whole

    def _explained(self, failure: str, request: Request) -> InputError:
        width, length = request.width or DEFAULT_SIZE, request.length or DEFAULT_SIZE
        bins = sorted(_bins(self.statements).values(), key=lambda limits: _misfit(limits, width, length))
        if not (bins and any(self.size_names) and "modelname" in failure) or _misfit(bins[0], width, length) < 1:
            return InputError(f"Cannot use {self.label}. {failure}")
        ranges = [
            "width {wmin:g} to {wmax:g} by length {lmin:g} to {lmax:g}".format(**{k: v * 1e6 for k, v in each.items()})
            for each in bins
        ]
        return InputError(
            f"A width of {width * 1e6:g} µm and a length of {length * 1e6:g} µm fit no bin of {self.label}. "
            f"Its bins, in µm and nearest first, are: {listed(ranges, 8)}."
        )
