"""What differs between simulators: options, output requests and the spelling of a repeating waveform."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from circuits.checks import require_choice
from circuits.devices.base import JUNCTION_LEAK
from circuits.exceptions import InputError
from netlists.decks.text import TERNARY, Deck, comment, number

_MODE = r"(?:hs|ps|lt|ki|spe|eg|s3|xs|ll)*a?"
_MODE_LINE = "* Run this deck with: ngspice -D ngbehavior="


def ngspice_mode(compatibility: str | None) -> str:
    """ngspice's `ngbehavior`. It ends in "a", for all of the deck, since a vendor's text is copied into ours."""
    if not compatibility:
        return ""
    if not (isinstance(compatibility, str) and re.fullmatch(_MODE, compatibility)):
        raise InputError(
            f"compatibility is {compatibility!r}, but must be a mode of ngspice, such as hs (HSPICE and foundry kits), "
            "ps (PSpice), lt (LTspice) or ltps."
        )
    return compatibility.removesuffix("a") + "a"


def compatibility_line(compatibility: str | None) -> str:
    """A comment that `simulate` obeys. No command in a deck can do that, as the mode is fixed before it is read."""
    return _MODE_LINE + ngspice_mode(compatibility) + "\n" if compatibility else ""


def stated_mode(deck: str) -> str:
    """The mode of the deck's last `compatibility_line`, if it has any."""
    return "".join(re.findall(rf"^{re.escape(_MODE_LINE)}({_MODE})\r?$", deck, re.MULTILINE)[-1:])


def _continued(line: str) -> str:
    return "\n+ ".join(textwrap.wrap(line, 110, break_long_words=False, break_on_hyphens=False))


def _request(command: str, nodes: Sequence[str]) -> str:
    return _continued(" ".join([command, *(f"v({node})" for node in nodes)]))


@dataclass(frozen=True)
class Dialect:
    op_options: str
    transient_options: str
    op_output: str
    transient_output: str
    repeating: str
    marks_parameters: bool = False
    choice: str = TERNARY

    def new_deck(self, kind: str, title: str) -> Deck:
        return Deck(kind, title, self.marks_parameters, self.choice)

    def waveform(self, times: Sequence[float], values: Sequence[float]) -> str:
        """A piecewise-linear source that repeats without end."""
        points = " ".join(f"{time:.12g} {number(value)}" for time, value in zip(times, values, strict=True))
        return _continued(self.repeating.format(points))

    def operating_point(self, nodes: Sequence[str]) -> str:
        return comment("Analysis.") + "\n".join([self.op_options, _request(self.op_output, nodes), ".op"])

    def transient(self, step: float, stop: float, nodes: Sequence[str], readings: Mapping[str, float]) -> str:
        """`readings` are the nodes to print, each with the time at which to read it."""
        lines = [self.transient_options, _request(self.transient_output, nodes)]
        lines += [f".tran {step:.12g} {stop:.12g} 0 {step:.12g}"]
        lines += [f".measure tran final_{node} find v({node}) at={time:.12g}" for node, time in readings.items()]
        return comment("Analysis.") + "\n".join(lines)


# With pivtol above gmin, ngspice refuses good pivots and its matrix fills in.
_NGSPICE = f"abstol=1e-12 gmin={JUNCTION_LEAK} pivtol=1e-18"
_LTSPICE = f".options reltol=1e-6 vntol=1e-9 gmin={JUNCTION_LEAK} numdgt=15 plotwinsize=0"
_XYCE = f".options device gmin={JUNCTION_LEAK}"

DIALECTS = {
    "ngspice": Dialect(
        f".options reltol=1e-9 vntol=1e-10 {_NGSPICE} nomod",
        # A large trtol leaves the step to the .tran line, which the clocks suit. Pivots are chosen at the operating
        # point, where capacitors count for nothing; a small pivrel accepts their nodes, and avoids tenfold fill-in.
        f".options reltol=1e-6 vntol=1e-9 {_NGSPICE} trtol=1e4 pivrel=1e-16 noinit",
        ".save",
        ".save",
        "pwl({}) r=0",
    ),
    "ltspice": Dialect(
        _LTSPICE, _LTSPICE, ".save", ".save", "pwl repeat forever ({}) endrepeat", choice="if({0},{1},{2})"
    ),
    "xyce": Dialect(
        f"{_XYCE}\n.options nonlin reltol=1e-9 abstol=1e-12",
        f"{_XYCE}\n.options timeint reltol=1e-4",
        ".print dc",
        ".print tran",
        "pwl {} r=0",
        marks_parameters=True,
    ),
}


def choose_dialect(name: str) -> Dialect:
    require_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
