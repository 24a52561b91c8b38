"""What differs between simulators: options, output requests and the spelling of a repeating waveform."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from circuits.checks import require_choice, require_kind
from circuits.devices.base import JUNCTION_LEAK
from circuits.exceptions import InputError
from netlists.decks.text import TERNARY, Deck, comment, number

SolverOptions = Mapping[str, float | str | bool | None]
"""A simulator's `.options` by name. True is a flag, and None leaves the simulator its own value."""

# ngspice takes any other name for a variable, so a slip of the pen would do nothing, in silence.
_NGSPICE_OPTIONS = """
    abstol acct chgtol convabsstep convstep cshunt gmin gminfactor gminsteps gshunt indverbosity itl1 itl2 itl4 itl6
    keepopinfo klu maxord method minbreak noinit nomod noopiter pivrel pivtol ramptime reltol rseries rshunt scale seed
    sparse srcsteps temp tnom trtol vntol xmu
""".split()  # noqa: SIM905
_NUMBER = r"[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+|meg|[fpnumkg])?"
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
    return _continued(" ".join([command, *(f"v({node})" for node in nodes)])) if nodes else ""


def _options_lines(options: SolverOptions) -> list[str]:
    """One line, or for Xyce one for each package, which a name gives before a dot."""
    lines: dict[str, str] = {}
    for key, value in options.items():
        package, _, name = key.rpartition(".")
        if value is not None and value is not False:
            setting = name if value is True else f"{name}={value}"
            lines[package] = f"{lines.get(package, f'.options {package}'.strip())} {setting}"
    return list(lines.values())


@dataclass(frozen=True)
class Dialect:
    options: SolverOptions
    """For every deck."""
    op_tolerances: SolverOptions
    transient_tolerances: SolverOptions
    op_output: str
    transient_output: str
    repeating: str
    marks_parameters: bool = False
    choice: str = TERNARY
    compatibility: str | None = None

    def new_deck(self, kind: str, title: str) -> Deck:
        return Deck(kind, title, self.marks_parameters, self.choice)

    def waveform(self, times: Sequence[float], values: Sequence[float]) -> str:
        """A piecewise-linear source that repeats without end."""
        points = " ".join(f"{time:.12g} {number(value)}" for time, value in zip(times, values, strict=True))
        return _continued(self.repeating.format(points))

    def operating_point(self, nodes: Sequence[str]) -> str:
        return self._analysis(self.op_tolerances, _request(self.op_output, nodes), ".op")

    def transient(self, step: float, stop: float, nodes: Sequence[str], readings: Mapping[str, float]) -> str:
        """`readings` are the nodes to print, each with the time at which to read it."""
        return self._analysis(
            self.transient_tolerances,
            _request(self.transient_output, nodes),
            f".tran {step:.12g} {stop:.12g} 0 {step:.12g}",
            *(f".measure tran final_{node} find v({node}) at={time:.12g}" for node, time in readings.items()),
        )

    def _analysis(self, tolerances: SolverOptions, *lines: str) -> str:
        heading = comment("Analysis.") + compatibility_line(self.compatibility)
        return heading + "\n".join([*_options_lines({**tolerances, **self.options}), *lines])


# With pivtol above gmin, ngspice refuses good pivots and its matrix fills in.
_NGSPICE = {"gmin": JUNCTION_LEAK, "pivtol": 1e-18}
_LTSPICE = {"reltol": 1e-6, "vntol": 1e-9, "gmin": JUNCTION_LEAK}
_XYCE = {"device.gmin": JUNCTION_LEAK}

DIALECTS = {
    "ngspice": Dialect(
        {"nomod": True, "noinit": True},
        {"reltol": 1e-9, "vntol": 1e-10, **_NGSPICE},
        # A tighter reltol moves no gate by a microvolt, and can stall the control of the time step.
        _NGSPICE,
        ".save",
        ".save",
        "pwl({}) r=0",
    ),
    "ltspice": Dialect(
        {"numdgt": 15, "plotwinsize": 0},
        _LTSPICE,
        _LTSPICE,
        ".save",
        ".save",
        "pwl repeat forever ({}) endrepeat",
        choice="if({0},{1},{2})",
    ),
    "xyce": Dialect(
        {},
        {**_XYCE, "nonlin.reltol": 1e-9, "nonlin.abstol": 1e-12},
        {**_XYCE, "timeint.reltol": 1e-4},
        ".print dc",
        ".print tran",
        "pwl {} r=0",
        marks_parameters=True,
    ),
}


def choose_dialect(
    name: str, options: SolverOptions | None = None, compatibility: str | None = None, *, macro_models: bool = False
) -> Dialect:
    """With `macro_models`, the simulator keeps its own tolerances: the ones that vendors write for."""
    require_choice("dialect", name, DIALECTS)
    require_kind("options", options, Mapping | None, "a dict such as {'reltol': 1e-4}")
    if ngspice_mode(compatibility) and name != "ngspice":
        raise InputError(f"compatibility is a mode of ngspice, but the dialect is {name}. Leave one of them out.")
    dialect = DIALECTS[name]
    if macro_models:
        dialect = replace(dialect, op_tolerances={}, transient_tolerances={})
    chosen = {str(key).lower(): value for key, value in (options or {}).items()}
    for key, value in chosen.items():
        _check_option(name, key, value)
    return replace(dialect, options={**dialect.options, **chosen}, compatibility=compatibility)


def _check_option(dialect: str, name: str, value: object) -> None:
    if dialect == "ngspice":
        require_choice("An option of ngspice", name, _NGSPICE_OPTIONS)
    elif not re.fullmatch(r"[a-z]+\.\w+" if dialect == "xyce" else r"\w+", name, re.ASCII):
        example = "its package first, as in timeint.reltol" if dialect == "xyce" else "one word, such as reltol"
        raise InputError(f"The option {name!r} is no name for {dialect}. Write {example}.")
    words = ("gear", "trap", "trapezoidal") if dialect == "ngspice" else (value,)
    is_word = value in words and re.fullmatch(r"\w+", str(value), re.ASCII)
    if not (value is None or isinstance(value, bool) or is_word or re.fullmatch(_NUMBER, str(value))):
        raise InputError(f"The option {name} is {value!r}, but must be a number, True, None or a method such as gear.")
