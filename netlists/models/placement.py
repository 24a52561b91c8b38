"""One transistor of a vendor's library, as lines of a deck."""

from dataclasses import dataclass
from typing import Literal

from circuits.devices.table import GATE_NODE
from netlists.decks.dialects import compatibility_line
from netlists.decks.text import number

Body = Literal["ground", "first", "second"] | float


@dataclass(frozen=True)
class Placement:
    definitions: str
    letter: str
    """That which starts an instance's name."""
    pins: str
    """In the instance's order: d, g, s, and b if it has a body."""
    call: str
    """The model's name and the instance's parameters."""
    body: Body
    temperature: float
    """°C."""
    compatibility: str | None = None

    @property
    def preamble(self) -> str:
        return f"{compatibility_line(self.compatibility)}{self.definitions}\n.temp {number(self.temperature)}"

    @property
    def has_rail(self) -> bool:
        """Whether a pin is held at a voltage of its own."""
        return "b" in self.pins and self.body not in ("first", "second")

    def line(self, name: str, gate: str, first: str, second: str, rail: str) -> str:
        nodes = {"d": first, "g": gate, "s": second, "b": {"first": first, "second": second}.get(str(self.body), rail)}
        return " ".join([self.letter + name, *(nodes[pin] for pin in self.pins), self.call])

    def edge(self, multiplies: bool) -> str:
        """The inside of an edge's subcircuit. Unless the model `multiplies` by m, sources make up the chip's gain."""
        rail = ["Vbody body 0 " + number(self.body)] if self.has_rail and isinstance(self.body, float) else []
        body = "body" if rail else "0"
        if multiplies:
            return "\n".join([self.line("channel", GATE_NODE, "a", "b", body) + " m={gain}", *rail])
        meters = [f"V{end} {end} {end}_pin 0\nF{end} {end} 0 V{end} {{gain-1}}" for end in "ab"]
        return "\n".join([self.line("channel", GATE_NODE, "a_pin", "b_pin", body), *rail, *meters])
