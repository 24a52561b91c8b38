"""How the instruction reaches the outputs. An output's *error* is how far its task wants it to move."""

from dataclasses import dataclass
from typing import Literal

from circuits.checks import require_choice, require_number
from circuits.devices.base import FULL_SCALE

CLAMP_KINDS = ("standard", "centred", "overclamp", "fixed_step", "current", "gradient")


@dataclass(frozen=True)
class Clamp:
    """Made by the constructors below. An output without an error floats; a differential one splits its shift."""

    kind: Literal["standard", "centred", "overclamp", "fixed_step", "current", "gradient"]
    strength: float
    full_scale: float = FULL_SCALE
    normalised: bool = False

    def __post_init__(self) -> None:
        require_choice("The clamp's kind", self.kind, CLAMP_KINDS)
        require_number(f"The strength of the {self.kind} clamp", self.strength, 0, above=True)
        require_number("full_scale", self.full_scale, 0, above=True)

    @classmethod
    def standard(cls, nudge: float = 128 / 129) -> "Clamp":
        """Hold each output at its free value plus nudge × error."""
        return cls("standard", nudge)

    @classmethod
    def centred(cls, nudge: float = 128 / 129) -> "Clamp":
        """Compare a state shifted half that far toward the target with one shifted half that far away."""
        return cls("centred", nudge)

    @classmethod
    def overclamp(cls, nudge: float = 32 / 129, full_scale: float = FULL_SCALE, normalised: bool = False) -> "Clamp":
        """Nudge toward ±`full_scale` volts instead of the target, and shorten the window by |error| / |shift|.

        `normalised` then rescales the windows of each batch to a mean of one exposure, however small the errors.
        """
        return cls("overclamp", nudge, full_scale, normalised)

    @classmethod
    def fixed_step(cls, step: float) -> "Clamp":
        """Shift each output that has an error by `step` volts toward its target."""
        return cls("fixed_step", step)

    @classmethod
    def current(cls, conductance: float = 1e-4) -> "Clamp":
        """Inject conductance × error amperes into each floating output: equilibrium propagation."""
        return cls("current", conductance)

    @classmethod
    def gradient(cls, conductance: float = 1e-4) -> "Clamp":
        """A baseline with no measurement: descend the exact gradient of ½·error², at the rate of `current`."""
        return cls("gradient", conductance)
