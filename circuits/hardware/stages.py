"""The power that an edge's learning circuitry draws."""

from dataclasses import dataclass, fields

from circuits.checks import require_number
from circuits.learning.corrections import Correction


@dataclass(frozen=True, kw_only=True)
class StagePowers:
    """W that each stage of an edge's learning circuitry draws during a phase. The defaults are our choice.

    Attributes:
        amplifier: Each of those that read the drops.
        multiplier: What squares the two drops and subtracts them.
        hold: A sample-and-hold with its buffer.
        store: What keeps a calibration and subtracts it, however many values it has.
        driver: What charges the gate.
    """

    amplifier: float = 2e-3
    multiplier: float = 20e-3
    hold: float = 2e-3
    store: float = 5e-3
    driver: float = 2e-3

    def __post_init__(self) -> None:
        for field in fields(self):
            require_number(field.name, getattr(self, field.name), 0)

    def of_edge(self, correction: Correction) -> float:
        """W for all the stages that `correction` needs."""
        amplifiers, holds = 1 if correction.single_copy else 2, correction.hold is not None or not correction.memory
        subtraction = self.hold * (holds and correction.stored_scalars > 0) + self.store * (correction.memory > 0)
        return amplifiers * self.amplifier + self.multiplier + subtraction + self.driver
