"""What a designer sets, whatever the correction: the front-end gain, the clamp and the exposure."""

import dataclasses
from dataclasses import dataclass

from circuits.checks import require_number
from circuits.devices.base import FULL_SCALE
from circuits.hardware.parts import Parts
from circuits.learning.clamps import Clamp
from circuits.learning.conditions import Condition
from circuits.learning.tasks import RING_LABEL


@dataclass(frozen=True)
class Design:
    """The free settings of a learning circuit. `train` takes `parts(...)`, `condition(...)` and `exposure`.

    Attributes:
        front_end_gain: The gain of the amplifiers that read the drops.
        nudge: The clamp's shift over the error. Overclamping shifts as far as this would for an error of one ring
            label.
        centred: Whether the two copies are pushed in opposite directions.
        exposure: The length of a learning window, in s.
    """

    front_end_gain: float
    nudge: float
    centred: bool
    exposure: float

    def __post_init__(self) -> None:
        for name in ("front_end_gain", "nudge", "exposure"):
            require_number(name, getattr(self, name), 0, above=True)

    @property
    def columns(self) -> dict[str, object]:
        """As a study's tables list it."""
        clamp = "centred" if self.centred else "standard"
        return {"front_end_gain": self.front_end_gain, "nudge": self.nudge, "clamp": clamp, "exposure": self.exposure}

    def parts(self, parts: Parts) -> Parts:
        """`parts` with this gain."""
        return dataclasses.replace(parts, front_end_gain=self.front_end_gain)

    def condition(self, preset: Condition) -> Condition:
        """The condition `preset` with this clamp. One that overclamps still does, with normalised windows."""
        if preset.clamp != Clamp.overclamp():
            return dataclasses.replace(preset, clamp=(Clamp.centred if self.centred else Clamp.standard)(self.nudge))
        clamp = Clamp.overclamp(self.nudge * RING_LABEL / FULL_SCALE, normalised=True)
        return dataclasses.replace(preset, clamp=dataclasses.replace(clamp, centres=self.centred))
