"""The board's transistor."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from circuits.checks import require_choice, require_number
from circuits.devices.base import JUNCTION_LEAK, SpiceEdge
from circuits.devices.resistor import GatedChannel


@dataclass(frozen=True, kw_only=True)
class Transistor(GatedChannel):
    """A SPICE level-1 NMOS between the edge's two nodes. Other keywords are those of `Element`.

    Attributes:
        slope: KP·W/L, in A/V².
        threshold: VTO, in V.
        body_effect: GAMMA, in √V.
        surface_potential: PHI, in V.
        channel_modulation: LAMBDA, in 1/V.
        body: What the body is tied to: ground, or one of the edge's own nodes.
    """

    body_effect: float = 0.0
    surface_potential: float = 0.6
    channel_modulation: float = 0.0
    body: Literal["ground", "first", "second"] = "ground"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("body_effect", self.body_effect, 0)
        require_number("surface_potential", self.surface_potential, 0, above=True)
        require_number("channel_modulation", self.channel_modulation, 0)
        require_choice("body", self.body, ("ground", "first", "second"))

    def current(self, gate: Any, first: Any, second: Any) -> Any:
        """Shichman and Hodges (1968), as the difference of a forward and a reverse saturation current."""
        source = np.where(first < second, first, second)
        bias, rest = self._body(0.0, first, second) - source, np.sqrt(self.surface_potential)
        # Under forward bias SPICE continues the square root along its tangent, down to zero.
        tangent = _above_zero(rest - bias * (0.5 / rest))
        depletion = np.where(bias > 0, tangent, np.sqrt(_above_zero(self.surface_potential - bias)))
        pinch_off = gate - self.threshold - self.body_effect * (depletion - rest)
        forward, reverse = _above_zero(pinch_off - second), _above_zero(pinch_off - first)
        modulation = 1 + self.channel_modulation * abs(first - second)
        return 0.5 * self.slope * modulation * ((forward - reverse) * (forward + reverse))

    def leaks(self, edges: NDArray[np.intp], ground: int) -> list[tuple[Any, Any, Any]]:
        """Each end leaks to the body."""
        if self.body != "ground":
            return super().leaks(edges, ground)
        nodes, junctions = np.unique(edges, return_counts=True)
        return [(nodes, ground, JUNCTION_LEAK * junctions)]

    def spice(self, name: str, gate: str, choice: str) -> SpiceEdge:
        """The simulator's own level 1, which designers can read and which checks our formula."""
        values = (self.slope, self.threshold, self.body_effect, self.surface_potential, self.channel_modulation, 0)
        names = ("kp", "vto", "gamma", "phi", "lambda", "is")
        card = " ".join(f"{key}={float(value)!r}" for key, value in zip(names, values, strict=True))
        line = f"Mchannel a {gate} b {self._body('0', 'a', 'b')} {name} w=1e-05 l=1e-05 m={{gain}}"
        return SpiceEdge(line, f".model {name} nmos (level=1 {card})")

    def _body(self, ground: Any, first: Any, second: Any) -> Any:
        return {"ground": ground, "first": first, "second": second}[self.body]


def _above_zero(value: Any) -> Any:
    """The law is smooth at its ties, so this spares the work of np.maximum's mean slope there."""
    return np.where(value > 0, value, 0.0)


TRANSISTOR = Transistor()
