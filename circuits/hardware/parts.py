"""Component errors: their sizes (`Parts`), and one network's own draw of them (`Chip`)."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from circuits.arrays import Floats
from circuits.checks import finite_array, require_count, require_number
from circuits.network.graph import MAX_EDGES


@dataclass(frozen=True, kw_only=True)
class SharedErrors:
    """Imperfections that are the same on every edge. Zero turns each off."""

    read_noise: float = 0.0
    """V: the standard deviation of fresh noise on each node voltage, whenever an edge or the clamp reads it."""
    gate_leakage: float = 0.0
    """1/s: the rate at which a gate capacitor discharges toward 0 V."""
    hold_unsettled: float = 0.0
    """The share of its old value that a hold keeps after sampling, exp(−sampling time / settling time)."""
    hold_droop: float = 0.0
    """The hold's rate of decay for each window: 1 over its time constant in windows."""
    sampling_noise: float = 0.0
    """V/s: the standard deviation of the noise on each sample that the hold takes."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(SharedErrors):
            require_number(field.name, getattr(self, field.name), 0, 1 if field.name == "hold_unsettled" else np.inf)


@dataclass(frozen=True, kw_only=True, eq=False)
class Chip(SharedErrors):
    """The errors of every edge of one network. Arrays of shape (2, edges) hold the free side, then the clamped."""

    gain: Floats
    """Of the amplifiers that read the two drops; ideally 1. Shape (2, edges)."""
    input_offset: Floats
    """V, shape (2, edges)."""
    multiplier_offset: Floats
    """V/s, shape (edges,)."""
    threshold_offset: Floats
    """V, added to the element's threshold in each twin. Shape (2, edges)."""
    device_gain: Floats
    """Multiplies the element's slope in each twin. Shape (2, edges)."""
    hold_gain: Floats
    """Ideally 1. Shape (edges,)."""
    pedestal: Floats
    """V/s, shape (edges,)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        edges = np.size(self.multiplier_offset)
        for name in ("gain", "input_offset", "threshold_offset", "device_gain"):
            object.__setattr__(self, name, finite_array(name, getattr(self, name), (2, edges)))
        for name in ("multiplier_offset", "hold_gain", "pedestal"):
            object.__setattr__(self, name, finite_array(name, getattr(self, name), (edges,)))

    @property
    def edge_count(self) -> int:
        return len(self.multiplier_offset)

    @property
    def has_mismatch(self) -> bool:
        return not (np.array_equal(*self.threshold_offset) and np.array_equal(*self.device_gain))


@dataclass(frozen=True, kw_only=True)
class Parts(SharedErrors):
    """Standard deviations of the errors that each edge draws once. `Parts()` is ideal."""

    gain_sd: float = 0.0
    """Relative: the spread of the gains of the amplifiers that read the drops."""
    input_offset_sd: float = 0.0
    """V: the spread of those amplifiers' offsets."""
    multiplier_offset_sd: float = 0.0
    """V/s: the spread of the multipliers' offsets."""
    threshold_sd: float = 0.0
    """V: the spread of thresholds, drawn for each device of each twin."""
    device_gain_sd: float = 0.0
    """Relative: the spread of currents, drawn for each device of each twin."""
    hold_gain_sd: float = 0.0
    """Relative: the spread of the sample-and-holds' gains."""
    pedestal_sd: float = 0.0
    """V/s: the spread of the sample-and-holds' offsets."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in dataclasses.fields(self):
            require_number(field.name, getattr(self, field.name), 0)

    def draw(self, edge_count: int, seed: int | np.random.SeedSequence = 0) -> Chip:
        """One chip. A seed gives all parts the same standard normal values, which pairs their chips."""
        require_count("edge_count", edge_count, 0, MAX_EDGES)
        normal = np.zeros((11, edge_count))
        # Rows come in a fixed order, so those after the last one in use need not be drawn.
        later_errors = (self.threshold_sd, self.device_gain_sd, self.hold_gain_sd, self.pedestal_sd)
        rows = 11 if any(later_errors) else 5 if self != IDEAL_PARTS else 0
        np.random.default_rng(seed).standard_normal(out=normal[:rows])
        return Chip(
            gain=1 + self.gain_sd * normal[0:2],
            input_offset=self.input_offset_sd * normal[2:4],
            multiplier_offset=self.multiplier_offset_sd * normal[4],
            threshold_offset=self.threshold_sd * normal[5:7],
            device_gain=1 + self.device_gain_sd * normal[7:9],
            hold_gain=1 + self.hold_gain_sd * normal[9],
            pedestal=self.pedestal_sd * normal[10],
            **{field.name: getattr(self, field.name) for field in dataclasses.fields(SharedErrors)},
        )


IDEAL_PARTS = Parts()
BOARD_PARTS = Parts(gain_sd=0.021, input_offset_sd=2.4e-3, multiplier_offset_sd=0.72)
"""The measurement errors of the calibrated board.

Its two sides differ by 3% and 3.4 mV, which is √2 times the spread of one. Its multiplier offsets, 6.2 V/s at its
learning rate of 11,800 /(V·s), are scaled to the same size beside the default rate.
"""
TRIMMED_PARTS = dataclasses.replace(BOARD_PARTS, multiplier_offset_sd=0.0)
"""The board with every multiplier nulled."""
HARDWARE_PARTS = dataclasses.replace(
    BOARD_PARTS,
    threshold_sd=1e-3,
    device_gain_sd=0.005,
    hold_gain_sd=1e-3,
    pedestal_sd=0.005,
    hold_unsettled=float(np.exp(-10)),
    hold_droop=1e-4,
    sampling_noise=0.02,
)
"""The board with mismatched twins and a real sample-and-hold. Those sizes are our choice."""
PARTS = {"ideal": IDEAL_PARTS, "board": BOARD_PARTS, "trimmed": TRIMMED_PARTS, "hardware": HARDWARE_PARTS}
"""By the names that commands and tables use."""
