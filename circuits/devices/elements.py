"""What an edge is made of. The defaults describe the 4×4 transistor board."""

from dataclasses import dataclass
from typing import Literal

from circuits.checks import require_choice, require_number
from circuits.exceptions import InputError

FULL_SCALE = 4.985 / 11
"""V. The range of the board's node voltages."""

JUNCTION_LEAK = 1e-15
"""S. The leak from each end of a transistor to its body (SPICE's `gmin`), which defines a cut-off node's voltage."""


@dataclass(frozen=True, kw_only=True)
class Element:
    """What resistors and transistors have in common."""

    slope: float = 8.5e-4
    """A/V²: conductance for each volt of gate above threshold. For a transistor, KP·W/L."""
    threshold: float = 0.7
    """V."""
    gate_range: tuple[float, float] = (1.0, 5.0)
    """V. Learning cannot move a gate beyond these."""
    initial_gate: float = 2.33
    """V: the mean of the gates that training starts from, unless it is given some."""
    initial_spread: float = 0.01
    """V: their standard deviation."""
    learning_rate: float = 1 / (1e3 * 2.2e-6 * 0.33)
    """γ = 1/(R·C·V₀), in 1/(V·s): a gate's speed for each V² of contrast."""
    slew_limit: float | None = None
    """1/s. A gate moves no faster than this times its distance from the end of `gate_range` that it is heading for.

    That is a driver which saturates, and charges the gate through a resistor. It acts after any correction.
    """

    def __post_init__(self) -> None:
        require_number("slope", self.slope, 0, above=True)
        require_number("threshold", self.threshold)
        require_number("learning_rate", self.learning_rate, 0, above=True)
        require_number("initial_spread", self.initial_spread, 0)
        if self.slew_limit is not None:
            require_number("slew_limit", self.slew_limit, 0, above=True)
        low, high = self.gate_range
        require_number("The lowest gate", low)
        require_number("The highest gate", high, low, above=True)
        require_number("initial_gate", self.initial_gate, low, high)
        object.__setattr__(self, "gate_range", (float(low), float(high)))


@dataclass(frozen=True, kw_only=True)
class Resistor(Element):
    """A linear edge of conductance slope·(gate − threshold)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gate_range[0] <= self.threshold:
            raise InputError(
                f"gate_range starts at {self.gate_range[0]} V, where a resistor with a threshold of "
                f"{self.threshold} V has no conductance. Start it above the threshold."
            )


@dataclass(frozen=True, kw_only=True)
class Transistor(Element):
    """A SPICE level-1 NMOS between the edge's two nodes."""

    body_effect: float = 0.0
    """GAMMA, in √V."""
    surface_potential: float = 0.6
    """PHI, in V."""
    channel_modulation: float = 0.0
    """LAMBDA, in 1/V."""
    body: Literal["ground", "first", "second"] = "ground"
    """What the body is tied to: ground, or one of the edge's own nodes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("body_effect", self.body_effect, 0)
        require_number("surface_potential", self.surface_potential, 0, above=True)
        require_number("channel_modulation", self.channel_modulation, 0)
        require_choice("body", self.body, ("ground", "first", "second"))


RESISTOR = Resistor()
TRANSISTOR = Transistor()
ELEMENTS: dict[str, Element] = {"resistor": RESISTOR, "mosfet": TRANSISTOR, "transistor": TRANSISTOR}
"""By the names that commands and tables use."""
