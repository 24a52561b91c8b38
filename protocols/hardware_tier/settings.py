"""The frozen hardware tier, as the defaults of its settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

import tyro

from circuits.devices.elements import TRANSISTOR, Element, Resistor, Transistor
from circuits.exceptions import InputError
from circuits.hardware.hold import HoldCircuit
from circuits.hardware.parts import HARDWARE_PARTS, Parts
from protocols.settings import StudySettings, option

ConditionName = Literal["clean", "raw", "constant_calibration", "overclamp", "sdil", "cds", "autozero"]
_USUAL_HOLD = HoldCircuit()


@dataclass(frozen=True, kw_only=True)
class Settings(StudySettings):
    """Teach 40 ring tasks to mismatched twin networks whose subtraction is a real sample-and-hold."""

    QUICK: ClassVar[dict[str, Any]] = {"conditions": ("clean", "raw", "cds"), "epochs": 10}

    engine: Literal["ngspice", "kernel"] = "ngspice"
    """What finds each steady state. The kernel is ngspice's fast twin, and its results are not of the hardware tier."""
    element: Literal["mosfet", "resistor"] = "mosfet"
    """What an edge is made of."""
    sides: Annotated[tuple[int, ...], tyro.conf.arg(aliases=["--side"])] = (4,)
    """Sides of the periodic grids, each a multiple of 4."""
    conditions: tuple[ConditionName, ...] = get_args(ConditionName)
    """The conditions to compare."""
    draws: int = 1
    """Chips for each task and side."""
    epochs: int = 200
    """Passes over a task's eight samples."""
    batch: int = 8
    """Windows whose gate moves are applied together."""
    exposure: float | None = None
    """The length of a learning window in seconds. By default clean runs on the kernel choose one for each side."""
    chip: Path | None = None
    """A saved network with a chip, such as a calibrated board. Every task then runs on that one chip."""
    body_effect: float = TRANSISTOR.body_effect
    """The transistor's GAMMA, in √V."""
    channel_modulation: float = TRANSISTOR.channel_modulation
    """The transistor's LAMBDA, in 1/V."""
    body: Literal["ground", "first", "second"] = TRANSISTOR.body
    """What the transistor's body is tied to: ground, or one of the edge's own nodes."""
    model: Path | None = None
    """A file with an NMOS .model card, which replaces our transistor in ngspice."""
    width: float = 1e-5
    """Of each transistor made from --model, in m."""
    length: float = 1e-5
    """Of each transistor made from --model, in m."""
    timeout: float = 120
    """Seconds that ngspice may take over one steady state."""
    parts: tyro.conf.OmitArgPrefixes[Parts] = HARDWARE_PARTS
    """The sizes of the component errors."""
    hold: HoldCircuit = _USUAL_HOLD
    """The sample-and-hold in farads, ohms and coulombs, in place of its five figures among the parts."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("sides", "conditions"):
            self.require_distinct(name)
        choices: dict[str, Any] = {
            "engine": ([self.engine], ("ngspice", "kernel")),
            "element": ([self.element], ("mosfet", "resistor")),
            "conditions": (self.conditions, get_args(ConditionName)),
        }
        for name, (given, known) in choices.items():
            if unknown := set(given) - set(known):
                raise InputError(f"{option(name)} has {sorted(unknown)}, but the choices are {', '.join(known)}.")
        self.require_range("draws", 1, 1000)
        self.require_range("epochs", 1, 1_000_000)
        self.require_range("batch", 1, 8)
        for name in ("exposure", "timeout"):
            self.require_range(name, 0, above=True)
        self._refuse_conflicts()

    def _refuse_conflicts(self) -> None:
        if self.model and (self.engine, self.element) != ("ngspice", "mosfet"):
            raise InputError("--model needs --engine ngspice and --element mosfet: the kernel has level 1 only.")
        if self._transistor != TRANSISTOR and (self.element == "resistor" or self.chip):
            raise InputError(
                "--body-effect, --channel-modulation and --body describe our transistor, so they cannot go with "
                "--element resistor or --chip."
            )
        if self.hold != _USUAL_HOLD and hold_figures(self.parts) != hold_figures(HARDWARE_PARTS):
            raise InputError("The hold is given both as figures and by --hold.* options. Use one or the other.")

    @property
    def _transistor(self) -> Transistor:
        return Transistor(body_effect=self.body_effect, channel_modulation=self.channel_modulation, body=self.body)

    @property
    def chosen_element(self) -> Element:
        return self._transistor if self.element == "mosfet" else Resistor()

    @property
    def chosen_parts(self) -> Parts:
        return self.parts if self.hold == _USUAL_HOLD else self.hold.applied_to(self.parts)


def hold_figures(parts: Parts) -> dict[str, float]:
    names = ("hold_gain_sd", "pedestal_sd", "hold_unsettled", "hold_droop", "sampling_noise")
    return {name: getattr(parts, name) for name in names}
