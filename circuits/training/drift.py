"""The drift of a group of runs, packed into lanes."""

import math
from collections.abc import Sequence

import numpy as np

from circuits.arrays import Floats
from circuits.hardware.parts import Chip
from circuits.hardware.units import VOLTS_PER_RATE
from circuits.network.graph import Network
from circuits.solving.packing import Slots, in_lanes, lane_zeros
from circuits.training.runs import Run
from numba_kernels.circuit import drift as row
from numba_kernels.circuit.drift import Drift
from numba_kernels.lanes import LANES


def pack_room(network: Network, runs: Sequence[Run], chips: Sequence[Chip], seed: int) -> Drift:
    """The room's temperature alone, with no edges."""
    room, keys = lane_zeros(0), np.zeros((row.DRIFT_KEYS, LANES), np.int64)
    if any(chip.drifts for chip in chips):
        room = in_lanes(list(map(_room, chips)))
        keys = in_lanes([run.drift_keys(network, seed, row.DRIFT_KEYS) for run in runs], np.int64)
    return Drift(lane_zeros(0, 0, 0), room, lane_zeros(0), lane_zeros(0, 0, 0), keys, np.array([-1], np.int64))


def pack_drift(
    network: Network, slots: Slots, runs: Sequence[Run], chips: Sequence[Chip], holds: Sequence[Chip], seed: int
) -> Drift:
    """`holds` are the chips that give the sample-and-holds their errors."""
    drift = pack_room(network, runs, chips, seed)
    if not len(drift.room):
        return drift
    noisy_slots = len(slots) * any(chip.flicker_noise for chip in chips)
    return drift._replace(
        offsets=slots.pack(list(map(_offsets, chips, holds)), axis=1),
        flicker=in_lanes(list(map(flicker_sizes, chips, holds))),
        sums=lane_zeros(row.OFFSETS, row.TERMS, noisy_slots),
    )


def _offsets(chip: Chip, hold: Chip) -> Floats:
    values = np.zeros((row.OFFSETS, row.OFFSET_ROWS, chip.edge_count))
    for side, amplifier in enumerate((row.FREE_AMPLIFIER, row.CLAMPED_AMPLIFIER)):
        values[amplifier] = chip.amplifier_gains[side] * np.array([chip.input_offset[side], chip.input_drift[side]])
    values[row.MULTIPLIER] = chip.multiplier_offset, chip.multiplier_drift
    values[row.BUFFER] = hold.pedestal, hold.pedestal_drift
    values[row.DRIVER] = chip.driver_offset, chip.driver_drift
    return values.swapaxes(1, 2)


def _room(chip: Chip) -> Floats:
    room, seconds = np.zeros(row.ROOM_ROWS), row.TICK * chip.window_period
    room[row.SPREAD], room[row.RAMP] = chip.temperature_sd, chip.temperature_ramp * seconds
    room[row.KEPT] = math.exp(-seconds / chip.temperature_time)
    room[row.RENEWED] = math.sqrt(-math.expm1(-2 * seconds / chip.temperature_time))
    return room


def flicker_sizes(chip: Chip, hold: Chip) -> Floats:
    """Of one term of each offset's 1/f noise, in V at an amplifier's output and otherwise in V/s."""
    volts = np.zeros(row.OFFSETS)
    volts[[row.FREE_AMPLIFIER, row.CLAMPED_AMPLIFIER]] = chip.flicker_noise * chip.amplifier_gains
    volts[[row.BUFFER, row.DRIVER]] = np.array([hold.flicker_noise, chip.flicker_noise]) / VOLTS_PER_RATE
    # Each term spans a factor of four in frequency.
    return volts * math.sqrt(math.log10(4))
