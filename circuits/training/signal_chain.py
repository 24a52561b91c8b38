"""The signal chains of a group of runs, packed into lanes and unpacked again."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from circuits.arrays import Floats
from circuits.devices.base import Element
from circuits.exceptions import InputError
from circuits.hardware.parts import IDEAL_PARTS, Chip
from circuits.hardware.units import VOLTS_PER_RATE
from circuits.network.graph import Network
from circuits.solving.packing import Slots, in_lanes, lane_zeros
from circuits.training.drift import pack_drift
from circuits.training.results import Procedure, State
from circuits.training.runs import Run
from numba_kernels.circuit import measurement as row
from numba_kernels.circuit.measurement import TILE, SignalChain
from numba_kernels.corrections import TILE_ROWS
from numba_kernels.lanes import LANES, aligned_zeros


def pack_chain(
    network: Network,
    slots: Slots,
    runs: Sequence[Run],
    chips: Sequence[Chip],
    procedure: Procedure,
    state: State,
    needs_extras: bool,
) -> SignalChain:
    condition, edges = procedure.condition, network.edge_count
    holds = [IDEAL_PARTS.draw(edges)] * len(chips) if condition.correction.hold == "ideal" else chips
    errors, drifts = [_errors(chip) for chip in chips], any(chip.drifts for chip in chips)
    has_driver_offsets = drifts or any(chip.driver_offset.any() for chip in chips)
    drivers = network.per_edge(_driver)
    drivers[:, row.RATE], drivers[:, row.PLASTIC] = network.signed_rates, network.plastic
    return SignalChain(
        edge_count=edges,
        span=slots.span,
        drivers=slots.pack_briefly([drivers]),
        has_steps=bool(drivers[:, row.GATE_STEP].any()),
        slews=any(element.slew_limit for element in network.elements),
        normalised=bool(condition.clamp.normalised),
        random_signs=condition.errors == "random_sign",
        clips=any(chip.rails or chip.front_end_gain != 1 for chip in chips),
        has_hold=condition.correction.hold is not None,
        chopped=bool(condition.correction.chopped),
        single_copy=bool(condition.correction.single_copy),
        needs_extras=needs_extras,
        errors=slots.pack(errors) if drifts else slots.pack_briefly(errors),
        hold=slots.pack(list(map(_hold, holds, state.held))),
        driver_offsets=slots.pack([chip.driver_offset for chip in chips]) if has_driver_offsets else lane_zeros(0),
        drift=pack_drift(network, slots, runs, chips, holds, procedure.seed),
        levels=in_lanes(list(map(_levels, chips, holds, state.time))),
        keys=in_lanes([run.noise_keys(network, procedure.seed, row.KEYS) for run in runs], np.int64),
        memory=_in_tiles(slots.pack(list(state.memory), axis=1)),
        moves=lane_zeros(len(slots)),
        condensed=np.zeros((row.STATES_READ, slots.nodes)),
        drops=lane_zeros(row.STATES_READ, TILE),
        sums=lane_zeros(2, LANES),
        tile=aligned_zeros((TILE_ROWS, TILE * LANES)),
        engine_readings=np.full((2, 1), np.nan),
    )


def pack_exposures(exposures: Sequence[Floats], chips: Sequence[Chip]) -> Floats:
    """`Samples.exposures`, from each run's exposures."""
    seconds = np.broadcast_arrays(*exposures)
    leaks = []
    for each, chip in zip(seconds, chips, strict=True):
        if 0 < chip.window_period < each.max():
            raise InputError(
                f"An exposure of {each.max():g} s does not fit in the window_period of {chip.window_period:g} s. "
                "Lengthen the period, or shorten the exposure and raise front_end_gain."
            )
        leaks.append(-np.expm1(-chip.gate_leakage * np.maximum(each, chip.window_period)))
    return in_lanes(list(np.stack([seconds, leaks], axis=-1)))


def stored_values(chain: SignalChain, slots: Slots) -> dict[str, Floats]:
    """The fields of `State` that a chain keeps, still in lanes."""
    tiles, stored, _ = chain.memory.shape
    return {
        "memory": slots.unpack(chain.memory.swapaxes(0, 1).reshape(stored, tiles * TILE, LANES), axis=1),
        "held": slots.unpack(chain.hold[:, row.HELD_VALUE]),
        "time": chain.levels[row.CLOCK],
    }


def _rows(count: int, values: Mapping[int, Any]) -> Floats:
    """Each value at its place along the last axis, and zeros elsewhere."""
    rows = np.zeros((*np.shape(next(iter(values.values()))), count))
    for place, value in values.items():
        rows[..., place] = value
    return rows


def _driver(element: Element) -> Floats:
    values = {
        row.LOWEST_GATE: element.gate_range[0],
        row.HIGHEST_GATE: element.gate_range[1],
        row.GATE_STEP: element.gate_step,
        row.SLEW_LIMIT: element.slew_limit or 0,
    }
    return _rows(row.DRIVER_ROWS, values)


def _errors(chip: Chip) -> Floats:
    free, clamped = chip.amplifier_gains
    values = {
        row.FREE_GAIN: free * chip.gain[0],
        row.CLAMPED_GAIN: clamped * chip.gain[1],
        row.FREE_OFFSET: free * chip.input_offset[0],
        row.CLAMPED_OFFSET: clamped * chip.input_offset[1],
        row.MULTIPLIER_OFFSET: chip.multiplier_offset,
    }
    return _rows(row.ERROR_ROWS, values)


def _hold(chip: Chip, held: Floats) -> Floats:
    return _rows(row.HOLD_ROWS, {row.HOLD_GAIN: chip.hold_gain, row.PEDESTAL: chip.pedestal, row.HELD_VALUE: held})


def _levels(chip: Chip, hold: Chip, time: float) -> Floats:
    values = {
        row.READ_NOISE: chip.read_noise,
        row.UNSETTLED: hold.hold_unsettled,
        row.RETENTION: np.exp(-hold.hold_droop),
        row.SAMPLING_NOISE: hold.sampling_noise,
        row.CLOCK: time,
        row.POWER_GAIN: chip.front_end_gain**2,
        row.AMPLIFIER_RAIL: chip.rails or np.inf,
        row.MULTIPLIER_RAIL: chip.rails / VOLTS_PER_RATE or np.inf,
    }
    return _rows(row.LEVELS, values)


def _in_tiles(memory: Floats) -> Floats:
    stored, edges, _ = memory.shape
    tiles = -(-edges // TILE)
    padded, tiled = lane_zeros(stored, tiles * TILE), aligned_zeros((tiles, stored, TILE * LANES))
    padded[:, :edges] = memory
    tiled[...] = padded.reshape(stored, tiles, TILE * LANES).swapaxes(0, 1)
    return tiled
