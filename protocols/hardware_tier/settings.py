"""The frozen hardware tier, as the defaults of its settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from circuits.checks import require_choice
from circuits.exceptions import InputError
from circuits.hardware.hold import HoldCircuit
from circuits.hardware.parts import HARDWARE_PARTS, Parts
from netlists.choices import ElementName, PartsChoice
from protocols.ring.settings import Conditions, RingSettings

_USUAL_HOLD = HoldCircuit()


@dataclass(frozen=True, kw_only=True)
class Settings(RingSettings):
    """Teach 40 ring tasks to mismatched twin networks whose subtraction is a real sample-and-hold."""

    QUICK: ClassVar[dict[str, Any]] = {"conditions": ("clean", "raw", "cds"), "epochs": 10}

    engine: Literal["ngspice", "kernel"] = "ngspice"
    """What finds each steady state. The kernel is ngspice's fast twin, and its results are not of the hardware tier."""
    element: ElementName = "mosfet"
    """What an edge is made of. A mosfet is the transistor."""
    conditions: Conditions = ("clean", "raw", "constant_calibration", "overclamp", "sdil", "cds", "autozero")
    epochs: int = 200
    chip: Path | None = None
    """A saved network with a chip, such as a calibrated board. Every task then runs on that one chip."""
    timeout: float = 120
    """Seconds that ngspice may take over one steady state."""
    parts: PartsChoice = "hardware"
    """The sizes of the component errors. From Python, any `Parts`."""
    hold: HoldCircuit = _USUAL_HOLD
    """The sample-and-hold in farads, ohms and coulombs, in place of its five figures among the parts."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("--engine", self.engine, ("ngspice", "kernel"))
        self.require_range("timeout", 0, above=True)
        if self.transistor_changes and self.chip and not self.model:
            raise InputError("--body-effect, --channel-modulation and --body cannot go with --chip, which has its own.")
        if hold_figures(self.choose_parts(self.parts)) != hold_figures(HARDWARE_PARTS) and self.hold != _USUAL_HOLD:
            raise InputError("The hold is given both as figures and by --hold.* options. Use one or the other.")

    @property
    def chosen_parts(self) -> Parts:
        parts = self.choose_parts(self.parts)
        return parts if self.hold == _USUAL_HOLD else self.hold.applied_to(parts)


def hold_figures(parts: Parts) -> dict[str, float]:
    names = ("hold_gain_sd", "pedestal_sd", "hold_unsettled", "hold_droop", "sampling_noise")
    return {name: getattr(parts, name) for name in names}
