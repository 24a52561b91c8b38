"""Component errors: their sizes (`Parts`), and one network's own draw of them (`Chip`)."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from circuits.arrays import Floats
from circuits.checks import finite_array, require_count, require_number
from circuits.exceptions import InputError
from circuits.hardware.units import VOLTS_PER_RATE
from circuits.network.graph import MAX_EDGES

_NONE = np.zeros(())


def _check_sizes(sizes: "SharedErrors", kind: type) -> None:
    for field in dataclasses.fields(kind):
        name, value = field.name, getattr(sizes, field.name)
        if value is not field.default:
            lowest = -np.inf if name.endswith(("_mean", "_ramp")) else 0
            require_number(name, value, lowest, 1 if name == "hold_unsettled" else np.inf, above=bool(field.default))


@dataclass(frozen=True, kw_only=True)
class SharedErrors:
    """What is the same on every edge: settings of the circuit, and imperfections that zero turns off.

    Attributes:
        read_noise: V: the standard deviation of fresh noise on each node voltage, whenever an edge or the clamp reads
            it.
        gate_leakage: 1/s: the rate at which a gate capacitor discharges toward 0 V.
        hold_unsettled: The share of its old value that a hold keeps after sampling, exp(−sampling time / settling
            time).
        hold_droop: The hold's rate of decay for each window: 1 over its time constant in windows.
        sampling_noise: V/s: the standard deviation of the noise on each sample that the hold takes.
        front_end_gain: The nominal gain of the amplifiers that read the drops. A reading grows with its square.
        rails: V: the amplifiers and the multiplier clip at plus and minus this.
        node_capacitance: F, from each node to ground. It sets the time that a phase needs to settle.
        window_period: s from one window to the next, through which gates leak and the room changes. At zero, one
            exposure.
        temperature_sd: K: the standard deviation with which the room's temperature wanders.
        temperature_time: s: the correlation time of that wander.
        temperature_ramp: K/s: a steady rise of the room's temperature from the start of training.
        flicker_noise: V RMS in each decade of frequency: the 1/f noise on the offset of each amplifier, buffer and
            driver.
    """

    read_noise: float = 0.0
    gate_leakage: float = 0.0
    hold_unsettled: float = 0.0
    hold_droop: float = 0.0
    sampling_noise: float = 0.0
    front_end_gain: float = 1.0
    rails: float = 0.0
    node_capacitance: float = 0.0
    window_period: float = 0.0
    temperature_sd: float = 0.0
    temperature_time: float = 600.0
    temperature_ramp: float = 0.0
    flicker_noise: float = 0.0

    def __post_init__(self) -> None:
        _check_sizes(self, SharedErrors)
        if (self.temperature_sd or self.temperature_ramp) and not self.window_period:
            raise InputError("A changing temperature needs a clock. Give window_period, in seconds between windows.")

    @property
    def drifts(self) -> bool:
        return bool(self.temperature_sd or self.temperature_ramp or self.flicker_noise)

    def without_errors(self) -> "Parts":
        """Ideal parts with the same front-end gain and node capacitance."""
        return Parts(front_end_gain=self.front_end_gain, node_capacitance=self.node_capacitance)


@dataclass(frozen=True, kw_only=True, eq=False)
class Chip(SharedErrors):
    """The errors of every edge of one network. Arrays of shape (2, edges) hold the free side, then the clamped.

    It also has the fields of `SharedErrors`, such as `read_noise` and `front_end_gain`.

    Attributes:
        gain: Of the amplifiers that read the two drops, over `front_end_gain`; ideally 1. Shape (2, edges).
        input_offset: V at their inputs, shape (2, edges).
        multiplier_offset: V/s, shape (edges,).
        threshold_offset: V, added to the element's threshold in each twin. Shape (2, edges).
        device_gain: Multiplies the element's slope in each twin. Shape (2, edges).
        hold_gain: Ideally 1. Shape (edges,).
        pedestal: V/s: the hold's offset, from its switch and its buffer. Shape (edges,).
        driver_offset: V/s, added after any correction. Shape (edges,). This and the fields below are zero unless given.
        input_drift: V/K: how `input_offset` follows the temperature. Shape (2, edges).
        multiplier_drift: V/s for each kelvin, shape (edges,).
        pedestal_drift: V/s for each kelvin, shape (edges,).
        driver_drift: V/s for each kelvin, shape (edges,).
    """

    gain: Floats
    input_offset: Floats
    multiplier_offset: Floats
    threshold_offset: Floats
    device_gain: Floats
    hold_gain: Floats
    pedestal: Floats
    driver_offset: Floats = dataclasses.field(default_factory=lambda: _NONE)
    input_drift: Floats = dataclasses.field(default_factory=lambda: _NONE)
    multiplier_drift: Floats = dataclasses.field(default_factory=lambda: _NONE)
    pedestal_drift: Floats = dataclasses.field(default_factory=lambda: _NONE)
    driver_drift: Floats = dataclasses.field(default_factory=lambda: _NONE)

    def __post_init__(self) -> None:
        super().__post_init__()
        edges = np.size(self.multiplier_offset)
        for name in ("gain", "input_offset", "threshold_offset", "device_gain"):
            object.__setattr__(self, name, finite_array(name, getattr(self, name), (2, edges)))
        for name in ("multiplier_offset", "hold_gain", "pedestal"):
            object.__setattr__(self, name, finite_array(name, getattr(self, name), (edges,)))
        for name in ("driver_offset", "input_drift", "multiplier_drift", "pedestal_drift", "driver_drift"):
            value, shape = getattr(self, name), (2, edges) if name == "input_drift" else (edges,)
            object.__setattr__(self, name, np.zeros(shape) if value is _NONE else finite_array(name, value, shape))

    @cached_property
    def amplifier_gains(self) -> Floats:
        """The nominal gain on the free and the clamped side, shape (2,). A side with no gain has no amplifier."""
        return np.where(self.gain.any(axis=1), self.front_end_gain, 0.0)

    def as_single_copy(self) -> "Chip":
        """The free copy's devices serve both phases, and only the clamped side has an amplifier."""
        return dataclasses.replace(
            self,
            gain=self.gain * [[0], [1]],
            threshold_offset=self.threshold_offset[[0, 0]],
            device_gain=self.device_gain[[0, 0]],
        )

    @property
    def edge_count(self) -> int:
        return len(self.multiplier_offset)

    @property
    def has_mismatch(self) -> bool:
        return any((sides[0] != sides[1]).any() for sides in (self.threshold_offset, self.device_gain))


_SHARED_FIELDS = [field.name for field in dataclasses.fields(SharedErrors)]
# Where a chip's arrays stand among the rows that it draws. The buffer's offset becomes part of the pedestal.
_PEDESTAL, _BUFFER, _IN_VOLTS = 10, 11, [12, 15, 16, 17]
_ROWS: dict[str, int | slice] = {
    "gain": slice(0, 2),
    "input_offset": slice(2, 4),
    "multiplier_offset": 4,
    "threshold_offset": slice(5, 7),
    "device_gain": slice(7, 9),
    "hold_gain": 9,
    "pedestal": _PEDESTAL,
    "driver_offset": 12,
    "input_drift": slice(13, 15),
    "pedestal_drift": 15,
    "driver_drift": 16,
    "multiplier_drift": 17,
}


@dataclass(frozen=True, kw_only=True)
class Parts(SharedErrors):
    """The means and standard deviations of the errors that each edge draws once. `Parts()` is ideal.

    It also has the fields of `SharedErrors`, such as `read_noise` and `front_end_gain`.

    Attributes:
        gain_sd: Relative: the spread of the gains of the amplifiers that read the drops.
        input_offset_sd: V: the spread of those amplifiers' offsets.
        multiplier_offset_sd: V/s: the spread of the multipliers' offsets.
        threshold_sd: V: the spread of thresholds, drawn for each device of each twin.
        device_gain_sd: Relative: the spread of currents, drawn for each device of each twin.
        hold_gain_sd: Relative: the spread of the sample-and-holds' gains.
        pedestal_sd: V/s: the spread of the sample-and-holds' offsets.
        gain_mean: Relative: the mean error of the amplifiers' gains.
        input_offset_mean: V: the mean of the amplifiers' offsets.
        multiplier_output_mean: V at the multiplier's output, where 2.2 mV is 1 V/s: the mean of its offset.
        multiplier_output_sd: V at the multiplier's output: another way to give multiplier_offset_sd, which it sets.
        switch_charge_mean: C: the mean charge that a hold's switch leaves on its capacitor.
        switch_charge_sd: C: the spread of that charge.
        hold_capacitance: F: turns the switch's charge into a pedestal.
        buffer_offset_mean: V: the mean offset of the holds' buffers.
        buffer_offset_sd: V: the spread of those offsets.
        driver_offset_mean: V: the mean offset of the drivers that charge the gates, which no neutral reading sees.
        driver_offset_sd: V: the spread of those offsets.
        offset_drift_mean: V/K: the mean temperature coefficient of the offset of each amplifier, buffer and driver.
        offset_drift_sd: V/K: the spread of those coefficients.
        multiplier_drift_mean: V/K at the multiplier's output: the mean temperature coefficient of its offset.
        multiplier_drift_sd: V/K: the spread of those coefficients.
    """

    gain_sd: float = 0.0
    input_offset_sd: float = 0.0
    multiplier_offset_sd: float = 0.0
    threshold_sd: float = 0.0
    device_gain_sd: float = 0.0
    hold_gain_sd: float = 0.0
    pedestal_sd: float = 0.0
    gain_mean: float = 0.0
    input_offset_mean: float = 0.0
    multiplier_output_mean: float = 0.0
    multiplier_output_sd: float | None = None
    switch_charge_mean: float = 0.0
    switch_charge_sd: float = 0.0
    hold_capacitance: float = 10e-9
    buffer_offset_mean: float = 0.0
    buffer_offset_sd: float = 0.0
    driver_offset_mean: float = 0.0
    driver_offset_sd: float = 0.0
    offset_drift_mean: float = 0.0
    offset_drift_sd: float = 0.0
    multiplier_drift_mean: float = 0.0
    multiplier_drift_sd: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_sizes(self, Parts)
        if self.multiplier_output_sd is not None:
            object.__setattr__(self, "multiplier_offset_sd", self.multiplier_output_sd / VOLTS_PER_RATE)
            object.__setattr__(self, "multiplier_output_sd", None)

    def with_drift(self, factor: float) -> "Parts":
        """These parts with `factor` times their temperature coefficients and their 1/f noise."""
        names = (
            "offset_drift_mean",
            "offset_drift_sd",
            "multiplier_drift_mean",
            "multiplier_drift_sd",
            "flicker_noise",
        )
        return dataclasses.replace(self, **{name: factor * getattr(self, name) for name in names})

    @property
    def _rows(self) -> tuple[int, Floats, Floats]:
        """How many of a chip's rows need normal values, and each row's mean and spread."""
        sizes = [
            *[(1 + self.gain_mean, self.gain_sd)] * 2,
            *[(self.input_offset_mean, self.input_offset_sd)] * 2,
            (self.multiplier_output_mean / VOLTS_PER_RATE, self.multiplier_offset_sd),
            *[(0, self.threshold_sd)] * 2,
            *[(1, self.device_gain_sd)] * 2,
            (1, self.hold_gain_sd),
            (0, self.pedestal_sd),
            (self.buffer_offset_mean, self.buffer_offset_sd),
            (self.driver_offset_mean, self.driver_offset_sd),
            *[(self.offset_drift_mean, self.offset_drift_sd)] * 4,
            (self.multiplier_drift_mean, self.multiplier_drift_sd),
        ]
        # Rows come in a fixed order, so those after the last one in use need not be drawn.
        used = [row + 1 for row, (_, sd) in enumerate(sizes) if sd or (row == _PEDESTAL and self.switch_charge_sd)]
        means, spreads = np.array(sizes, float).T[..., None]
        return max(used, default=0), means, spreads

    def draw(self, edge_count: int, seed: int | np.random.SeedSequence = 0) -> Chip:
        """One chip of `edge_count` edges. A `seed` gives all parts the same normal values, which pairs their chips."""
        require_count("edge_count", edge_count, 0, MAX_EDGES)
        rows, means, spreads = self._rows
        values = np.zeros((len(means), edge_count))
        np.random.default_rng(seed).standard_normal(out=values[:rows])
        switch = (self.switch_charge_mean + self.switch_charge_sd * values[_PEDESTAL]) / self.hold_capacitance
        values = means + spreads * values
        values[_PEDESTAL] += (switch + values[_BUFFER]) / VOLTS_PER_RATE
        values[_IN_VOLTS] /= VOLTS_PER_RATE
        values = finite_array("A chip of these parts", values, values.shape)
        # All is checked by now. The constructor would copy and check each array again, at twice the cost of drawing.
        chip = object.__new__(Chip)
        vars(chip).update({name: getattr(self, name) for name in _SHARED_FIELDS})
        vars(chip).update({name: values[rows] for name, rows in _ROWS.items()})
        return chip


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
ORDINARY_PARTS = dataclasses.replace(
    HARDWARE_PARTS,
    gain_sd=0.01,
    input_offset_sd=1e-3,
    buffer_offset_sd=1e-3,
    driver_offset_sd=1e-3,
    offset_drift_sd=5e-6,
    flicker_noise=1e-6,
    multiplier_output_sd=10e-3,
    multiplier_drift_sd=100e-6,
    pedestal_sd=0.0,
    switch_charge_mean=3e-12,
    switch_charge_sd=1e-12,
    device_gain_sd=0.03,
    threshold_sd=5e-3,
    read_noise=10e-6,
    gate_leakage=2e-5,
    rails=10.0,
    node_capacitance=20e-12,
    window_period=0.75,
    temperature_sd=3.0,
)
"""General-purpose parts in a room, on a clock that spreads 4,800 windows over an hour. The sizes are our choice."""
PRECISION_PARTS = dataclasses.replace(
    ORDINARY_PARTS,
    gain_sd=1e-3,
    input_offset_sd=25e-6,
    buffer_offset_sd=25e-6,
    driver_offset_sd=25e-6,
    offset_drift_sd=0.3e-6,
    flicker_noise=0.1e-6,
    multiplier_output_sd=2e-3,
    multiplier_drift_sd=20e-6,
    switch_charge_mean=0.3e-12,
    switch_charge_sd=0.1e-12,
    device_gain_sd=0.005,
    threshold_sd=1e-3,
    read_noise=2e-6,
    gate_leakage=2e-7,
)
"""Precision parts in the same room. The sizes are our choice."""
PARTS = {
    "ideal": IDEAL_PARTS,
    "board": BOARD_PARTS,
    "trimmed": TRIMMED_PARTS,
    "hardware": HARDWARE_PARTS,
    "ordinary": ORDINARY_PARTS,
    "precision": PRECISION_PARTS,
}
"""By the names that commands and tables use."""
