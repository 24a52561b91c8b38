"""What every edge has: a law for its current, and a gate that learning can move."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits.arrays import Floats
from circuits.checks import finite_array, require_count, require_number
from circuits.exceptions import InputError
from circuits.expressions.formula import Formula

FULL_SCALE = 4.985 / 11
"""V. The range of the board's node voltages."""

JUNCTION_LEAK = 1e-15
"""S. The leak of a device that can turn off (SPICE's `gmin`), which defines the voltage of a node that is cut off."""

TERMINALS = ("gate", "first", "second")
GATE, FIRST, SECOND = range(3)
MAX_LEVELS = 2**24
# V. A device that is off at the board's voltages, such as a PMOS below its supply, is tried at the later ones.
_TRIAL_DROPS = (FULL_SCALE / 4, 1, -1, 5, -5, 25, -25)


class LaneCode(NamedTuple):
    function: Any
    """From `numba_kernels.circuit.laws.compile_law`."""
    constants: Floats


class SpiceEdge(NamedTuple):
    lines: str
    """The inside of a subcircuit with the pins a, b and gate, whose parameter `gain` scales the current."""
    definitions: str = ""
    """What the lines need from outside the subcircuit."""


@dataclass(frozen=True, kw_only=True)
class Element(ABC):
    """What an edge is made of. The defaults describe the 4×4 transistor board.

    A kind of element gives its `current`, and all else derives from that.

    Attributes:
        gate_range: The lowest and highest gate, in V. Learning cannot move a gate beyond these.
        initial_gate: The mean of the gates that training starts from unless it is given some, in V.
        initial_spread: Their standard deviation, in V.
        learning_rate: γ = 1/(R·C·V₀), in 1/(V·s): a gate's speed for each V² of contrast.
        slew_limit: In 1/s. A gate moves no faster than this times its distance from the end of `gate_range` that it
            is heading for. That is a driver which saturates, and charges the gate through a resistor.
        levels: How many evenly spaced values the gate can take, from one end of `gate_range` to the other. Each batch
            of moves ends on the nearest, so a move of under half a step is lost. By default the gate is continuous.
    """

    gate_range: tuple[float, float] = (1.0, 5.0)
    initial_gate: float = 2.33
    initial_spread: float = 0.01
    learning_rate: float = 1 / (1e3 * 2.2e-6 * 0.33)
    slew_limit: float | None = None
    levels: int | None = None

    def __post_init__(self) -> None:
        if np.ndim(self.learning_rate):
            raise InputError("An element has one learning_rate. For one on each edge, use network.with_learning_rates.")
        require_number("learning_rate", self.learning_rate, 0, above=True)
        require_number("initial_spread", self.initial_spread, 0)
        if self.slew_limit is not None:
            require_number("slew_limit", self.slew_limit, 0, above=True)
        if self.levels is not None:
            require_count("levels", self.levels, 2, MAX_LEVELS)
        low, high = finite_array("gate_range", self.gate_range, (2,)).tolist()
        require_number("The highest gate", high, low, above=True)
        require_number("initial_gate, which must lie within gate_range,", self.initial_gate, low, high)
        object.__setattr__(self, "gate_range", (low, high))

    @abstractmethod
    def current(self, gate: Any, first: Any, second: Any) -> Any:
        """Amperes from node `first` to node `second` under `gate`. All three are in V, and may be arrays."""

    @cached_property
    def formula(self) -> Formula:
        return Formula.trace(self.current, TERMINALS)

    @cached_property
    def is_linear(self) -> bool:
        """Whether the current is a conductance times the drop, at every gate."""
        if self.formula.degree(FIRST, SECOND) > 1:
            return False
        gates = np.linspace(*self.gate_range, 33)
        return not np.any([self.formula(gates, level, level) for level in (0.0, 1.0)])

    @property
    def has_corners(self) -> bool:
        """Whether the current's slope may jump, so that the solver has to confirm each solution."""
        return False

    @cached_property
    def learns(self) -> bool:
        """Whether the gate has any effect."""
        return self.formula.degree(GATE) > 0

    @cached_property
    def conductance_per_volt(self) -> float:
        """A/V², in size the mean over `gate_range`, with the sign that it has at `initial_gate`.

        Where it is negative, learning drives the gate the other way.
        """
        gates, signs, size = self._gate_response
        return size * signs[abs(gates - self.initial_gate).argmin()] if len(signs) else size

    @cached_property
    def _gate_response(self) -> tuple[Floats, Floats, float]:
        """Gates at which the conductance changes, the sign of each change, and the mean size of all, in A/V²."""
        gates = np.linspace(*self.gate_range, 129)
        for volts in _TRIAL_DROPS:
            # Both directions count, since a rectifier conducts in one only.
            first, second = volts * np.eye(2)
            conductances = np.broadcast_to(self.current(gates[:, None], first, second) / (first - second), (129, 2))
            if not np.isfinite(conductances).all():
                continue
            rises, rounding = np.diff(conductances, axis=0), 1e-12 * abs(conductances).max()
            if (abs(rises) > rounding).any():
                net, size = rises.sum(axis=1), abs(rises).mean() / (gates[1] - gates[0])
                clear = abs(net) > rounding
                return (gates[1:] + gates[:-1])[clear] / 2, np.sign(net[clear]), float(size)
        return np.empty(0), np.empty(0), 0.0

    @property
    def node_range(self) -> tuple[float, float]:
        """V, between which its law holds. A steady state with one of its nodes outside is refused."""
        return -np.inf, np.inf

    @property
    def gate_step(self) -> float:
        """V between levels; 0 for a continuous gate."""
        return (self.gate_range[1] - self.gate_range[0]) / (self.levels - 1) if self.levels else 0.0

    def lane_code(self) -> LaneCode:
        """The compiled law, as the solver calls it."""
        return _compiled(self.formula)

    def leaks(self, edges: NDArray[np.intp], ground: int) -> list[tuple[Any, Any, Any]]:
        """The fixed links that come with `edges`: first nodes, second nodes and conductances in S.

        `edges` holds node indices, shape (edges, 2), and `ground` is the index of the node at 0 V.
        """
        return [] if self._always_conducts else [(edges[:, 0], edges[:, 1], JUNCTION_LEAK)]

    @cached_property
    def _always_conducts(self) -> bool:
        return self.is_linear and bool(np.all(self.formula(np.linspace(*self.gate_range, 33), 1.0, 0.0) > 0))

    def spice(self, name: str, gate: str, choice: str) -> SpiceEdge:
        """`name` is free for a model, `gate` is the gate's node, and `choice` is the simulator's np.where."""
        terminals = (self._spice_gate(f"v({gate})"), "v(a)", "v(b)")
        if self.is_linear:
            # The floor keeps the matrix regular in the first Newton step, when every gate is still at 0 V.
            conductance = self.formula.derivative(FIRST).spice(*terminals, choice=choice)
            return SpiceEdge(f"Bchannel a b i={{gain*max({conductance},{JUNCTION_LEAK})*v(a,b)}}")
        current = self.formula.spice(*terminals, choice=choice)
        # With no capacitance, a shorter time step would not help a transient over a sudden clamp.
        return SpiceEdge(f"Bchannel a b i={{gain*{current}+{JUNCTION_LEAK}*v(a,b)}}\nCchannel a b 1e-15")

    def _spice_gate(self, voltage: str) -> str:
        return voltage


@lru_cache(maxsize=256)
def _compiled(formula: Formula) -> LaneCode:
    from numba_kernels.circuit.laws import compile_formula  # Settings name elements, and must not wait for Numba.

    def with_slopes(*volts: Any) -> tuple[Any, ...]:
        current = formula(*volts)
        by_gate, by_first, by_second = (formula.derivative(by)(*volts) for by in (GATE, FIRST, SECOND))
        return current, current, by_first, by_second, by_first, by_second, by_gate

    whole = Formula.trace(with_slopes, TERMINALS)
    return LaneCode(compile_formula(whole.program), whole.constants)
