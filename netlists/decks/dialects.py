"""What differs between simulators: options, output requests and the spelling of a repeating waveform."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from circuits.checks import require_choice
from circuits.devices.elements import JUNCTION_LEAK
from netlists.decks.text import comment, number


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
    "ltspice": Dialect(_LTSPICE, _LTSPICE, ".save", ".save", "pwl repeat forever ({}) endrepeat"),
    "xyce": Dialect(
        f"{_XYCE}\n.options nonlin reltol=1e-9 abstol=1e-12",
        f"{_XYCE}\n.options timeint reltol=1e-4",
        ".print dc",
        ".print tran",
        "pwl {} r=0",
    ),
}


def choose_dialect(name: str) -> Dialect:
    require_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
