"""A deck as commented sections of PySpice elements."""

import re
import textwrap
from collections.abc import Callable
from typing import Any

from PySpice.Spice.Netlist import Netlist, SubCircuit

from circuits.expressions.operations import OPERATIONS
from netlists.decks.checksum import closed

_LONGEST_QUOTE = 200
TERNARY = OPERATIONS["where"].spice


def number(value: float) -> str:
    """Every digit, with no unit: simulators disagree about suffixes, and reject NumPy's repr."""
    return repr(float(value))


def quoted(text: object) -> str:
    """Users' text for a comment: one short line of ASCII, closed by a quote so that it cannot join the next line."""
    return ascii(str(text)[:_LONGEST_QUOTE])


def comment(text: str) -> str:
    # The space matters: ngspice runs a comment that starts with "*#" as a command.
    return "".join(f"* {line}\n" for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, 110))


def subcircuit(name: str, pins: str, description: str, **defaults: float) -> SubCircuit:
    # Xyce needs the keyword that the others merely accept, and PySpice has no place for it but among the pins.
    keyword = ["params:"] if defaults else []
    block = SubCircuit(name, *pins.split(), *keyword, **{key: number(value) for key, value in defaults.items()})
    block.raw_spice = comment(description)
    return block


def instance(name: str, kind: str, *nodes: Any, **parameters: float | str) -> str:
    """The line for an instance of the subcircuit `kind`. PySpice's own elements would take most of an export's time."""
    values = [
        f"{key}={value if isinstance(value, str) else number(value)}" for key, value in sorted(parameters.items())
    ]
    return " ".join([f"X{name}", *map(str, nodes), kind, *["params:"] * bool(values), *values])


def write(parent: Netlist, *lines: str) -> None:
    """Put `lines` before the parent's PySpice elements. Each call copies all earlier ones, so give many at once."""
    parent.raw_spice += "".join(f"{line}\n" for line in lines)


def place(parent: Netlist, name: str, kind: str, *nodes: Any, **parameters: float | str) -> None:
    """A single `instance`."""
    write(parent, instance(name, kind, *nodes, **parameters))


def clipped(expression: str, low: object, high: object) -> str:
    """Simulators share `min` and `max`, but no step or limit function."""
    return f"min(max({expression},{low}),{high})"


def voltage(parent: Netlist, node: str, expression: str) -> None:
    """Drive `node` with a behavioural source named after it."""
    parent.B(node, node, 0, voltage_expression=f"{{{expression}}}")


def current(parent: Netlist, name: str, start: Any, end: Any, expression: str) -> None:
    parent.B(name, start, end, current_expression=f"{{{expression}}}")


class Deck:
    """Parts are written in the order in which they are added.

    Only with `marks_parameters` do our instances keep the word `params:`. Xyce needs it, and ngspice's HSPICE mode
    rejects it. `choice` is how the simulator spells a conditional.
    """

    def __init__(self, kind: str, title: str, marks_parameters: bool = False, choice: str = TERNARY) -> None:
        self.choice = choice
        self.borrowed: dict[str, str] = {}
        """What the designer's own files have defined or set so far, by name."""
        self._marks_parameters = marks_parameters
        self._parts: list[object] = [f"* clln-lab {kind} deck{': ' + quoted(title) if title else ''}\n"]

    def add(self, *parts: str | Netlist | Callable[[], str]) -> None:
        """A function is called for its text once the deck is whole."""
        self._parts += parts

    @property
    def parameters(self) -> set[str]:
        """Those of our subcircuits."""
        return {name for part in self._parts if isinstance(part, SubCircuit) for name in part.parameters}

    def section(self, description: str) -> Netlist:
        netlist = Netlist()
        netlist.raw_spice = comment(description)
        self.add(netlist)
        return netlist

    def __str__(self) -> str:
        return closed("\n\n".join(filter(None, map(self._written, self._parts))) + "\n")

    def _written(self, part: object) -> str:
        text = str(part() if callable(part) else part).strip()
        is_ours = isinstance(part, Netlist)
        return re.sub(r"(?m)^(X.*) params:", r"\1", text) if is_ours and not self._marks_parameters else text
