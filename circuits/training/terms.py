"""The signal chain and a linear rule, multiplied out into the terms of `numba_kernels.layered.terms`."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from circuits.arrays import Floats
from circuits.hardware.parts import Chip
from circuits.hardware.units import VOLTS_PER_RATE
from circuits.learning import corrections
from circuits.learning.conditions import Condition
from circuits.network.graph import Network
from circuits.solving.layers import BUNDLE, Block, Layers, joined, on_edges
from circuits.training.drift import flicker_sizes
from numba_kernels.circuit import drift
from numba_kernels.layered import rails
from numba_kernels.layered.mesh import CHUNK
from numba_kernels.layered.terms import CHUNKS, PLANE, POOL, RANDOM, READINGS, TERM_FIELDS, UNIFORM, Terms

Term = tuple[Any, ...]
"""Each edge's coefficient, or None for a normal value; the powers of the drop and of the temperature; the weights of
the readings; and for 1/f noise its offset, speed and turn."""

_FREE, _CLAMPED, _NEUTRAL_FREE, _NEUTRAL_CLAMPED = np.eye(READINGS)
# V in each decade. Terms leave out the product of 1/f noise with itself and with other errors.
_MOST_FLICKER = 1e-5
# The offset, speed and turn of a term that is not 1/f noise.
_NO_FLICKER = 0, -1, 0


def is_linear_rule(layers: Layers, condition: Condition) -> bool:
    """Whether a batch's moves are a sum of terms on ideal parts."""
    rule, network = condition.correction, layers.network
    linear = {
        (corrections.leave, 0, False, None),
        (corrections.subtract_mean_neutral, 0, True, None),
        *((corrections.subtract_neutral, 1, False, hold) for hold in (None, "ideal", "real")),
    }
    remembers = rule.chopped or rule.memory != rule.calibrate
    plain_drivers = not any(each.levels or each.slew_limit for each in network.elements) and all(
        network.plastic[block.edges].all() for block in layers.blocks if block.learns
    )
    is_linear = (rule.rule, rule.every, rule.calibrate, rule.hold) in linear
    return is_linear and plain_drivers and not (remembers or condition.errors == "random_sign")


def can_be_summed(layers: Layers, condition: Condition, chip: Chip) -> bool:
    """Whether a batch's moves are a sum of terms on `chip`, as long as nothing clips."""
    remembers = condition.correction.hold == "real" and chip.hold_unsettled
    rates = (on_edges(layers.network.signed_rates, block.edges) for block in layers.blocks)
    flickers = chip.flicker_noise > _MOST_FLICKER or (chip.flicker_noise and any(np.ptp(each) for each in rates))
    return is_linear_rule(layers, condition) and not (remembers or flickers)


class _Stages:
    """The amplifiers and multipliers of one block. Offsets are pairs: at rest, and for each kelvin."""

    def __init__(self, network: Network, block: Block, chip: Chip) -> None:
        self._edges, self._signs, self._drifts = block.edges, block.signs, chip.drifts
        self.rate = on_edges(network.signed_rates, block.edges)
        self.gains = chip.amplifier_gains[:, None] * on_edges(chip.gain, block.edges)
        self.offsets = [chip.amplifier_gains[:, None] * each for each in self.pair(chip.input_offset, chip.input_drift)]
        self.multiplier = self.pair(chip.multiplier_offset, chip.multiplier_drift)

    def pair(self, at_rest: Floats, per_kelvin: Floats) -> tuple[Floats, Floats]:
        return on_edges(at_rest, self._edges), on_edges(per_kelvin, self._edges) * self._drifts

    def squares(self, free: Floats, clamped: Floats, scale: Any = 1.0) -> Iterator[Term]:
        """The parts of a reading that follow the drops, when its two sides are weighted so."""
        rate = scale * self.rate
        if free.sum():
            # The two squares nearly cancel, which must happen before they are rounded.
            yield rate * self.gains[0] ** 2, 2, 0, free - clamped
            yield rate * (self.gains[0] ** 2 - self.gains[1] ** 2), 2, 0, clamped
        else:
            yield rate * self.gains[0] ** 2, 2, 0, free
            yield rate * self.gains[1] ** 2, 2, 0, -clamped
        for power, offsets in enumerate(self.offsets):
            for gain, offset, weights in zip(self.gains, offsets, (free, -clamped), strict=True):
                if offset.any():
                    yield 2 * rate * gain * offset * self._signs, 1, power, weights

    def constants(self) -> list[Floats]:
        """The rest of a reading, by powers of the temperature."""
        (free, clamped), (free_drift, clamped_drift) = self.offsets
        return [
            self.rate * (free**2 - clamped**2) + self.multiplier[0],
            2 * self.rate * (free * free_drift - clamped * clamped_drift) + self.multiplier[1],
            self.rate * (free_drift**2 - clamped_drift**2),
        ]

    def extremes(self) -> Floats:
        values = {
            rails.MEAN_GAIN: (self.gains[0] + self.gains[1]) / 2,
            rails.HALF_MISMATCH: (self.gains[0] - self.gains[1]) / 2,
            rails.RATE: self.rate,
        }
        for power, (free, clamped) in enumerate(self.offsets):
            values[rails.OFFSET_SUM + power], values[rails.OFFSET_GAP + power] = free + clamped, free - clamped
            values[rails.MULTIPLIER_OFFSET + power] = self.multiplier[power]
        return np.array([abs(values[place]).max() for place in range(rails.EXTREMES)])


def _flicker_terms(stages: _Stages, chip: Chip, free: Floats, clamped: Floats, after: float) -> Iterator[Term]:
    """The amplifiers' noise, on sides that are weighted so, and that of so many stages `after` the multiplier."""
    sizes, slopes = flicker_sizes(chip, chip), 2 * stages.rate[0] * chip.amplifier_gains
    sources = (
        (drift.FREE_AMPLIFIER, 1, slopes[0] * free),
        (drift.CLAMPED_AMPLIFIER, 1, slopes[1] * clamped),
        (drift.DRIVER, 0, np.sqrt(after) * _FREE),
    )
    for offset, power, weights in sources:
        for speed in range(drift.TERMS):
            for turn in range(1 + math.ceil(BUNDLE / (drift.TICK * 4**speed))):
                yield None, power, 0, sizes[offset] * weights, offset, speed, turn


def _neutral_terms(stages: _Stages, chip: Chip) -> Iterator[Term]:
    yield from stages.squares(_NEUTRAL_FREE, _NEUTRAL_CLAMPED)
    yield from ((each, 0, power, _FREE) for power, each in enumerate(stages.constants()))
    yield from _flicker_terms(stages, chip, _NEUTRAL_FREE, _NEUTRAL_CLAMPED, 0)


def _speed_terms(stages: _Stages, block: Block, chip: Chip, condition: Condition, stored: Floats) -> Iterator[Term]:
    correction, constants = condition.correction, [*stages.pair(chip.driver_offset, chip.driver_drift), np.zeros(1)]
    free, clamped = _FREE, _CLAMPED
    if correction.every:
        differs = condition.clamp.centres or chip.read_noise > 0
        free, clamped = differs * (free - _NEUTRAL_FREE), clamped - _NEUTRAL_CLAMPED
    yield from stages.squares(free, clamped)
    if not correction.every:
        constants = [own + read for own, read in zip(constants, stages.constants(), strict=True)]
    if correction.calibrate:
        constants[0] = constants[0] - stored[0, block.edges]
    if correction.hold == "real":
        lost, pedestal = (
            1 - on_edges(chip.hold_gain, block.edges),
            [*stages.pair(chip.pedestal, chip.pedestal_drift), 0],
        )
        yield from stages.squares(_NEUTRAL_FREE, _NEUTRAL_CLAMPED, lost)
        yield None, 0, 0, chip.sampling_noise * _FREE
        constants = [
            own + lost * read - held for own, read, held in zip(constants, stages.constants(), pedestal, strict=True)
        ]
    yield from ((each, 0, power, _FREE) for power, each in enumerate(constants))
    yield from _flicker_terms(stages, chip, free, clamped, 1 + (correction.hold == "real"))


def pack_terms(layers: Layers, chip: Chip, condition: Condition | None, stored: Floats | None, key: int) -> Terms:
    """The gates' speeds, given the rule's `stored` values; without those, the neutral reading that calibration sums.

    With no `condition` there are no terms.
    """
    firsts, table, all_weights, extremes, limits = [0], list[tuple[int, ...]](), list[Floats](), [], []
    planes, used = list[Any](), 0
    for block in layers.blocks if condition else ():
        assert condition
        limits.append([*np.subtract(block.element.gate_range, block.element.threshold), block.element.threshold])
        if not block.learns:
            firsts.append(len(table))
            extremes.append(np.zeros(rails.EXTREMES))
            continue
        stages = _Stages(layers.network, block, chip)
        terms = _neutral_terms(stages, chip) if stored is None else _speed_terms(stages, block, chip, condition, stored)
        for values, power, kelvin_power, weights, *noise in terms:
            if not weights.any() or (values is not None and not values.any()):
                continue
            is_uniform = values is not None and (values == values[0]).all()
            plane = UNIFORM if is_uniform else RANDOM if values is None else used
            table.append((power, kelvin_power, plane, *(noise or _NO_FLICKER)))
            all_weights.append(weights * values[0] if is_uniform else weights)
            if values is not None and not is_uniform:
                planes.append(block.plane(values, layers.dtype))
                used += block.size
        if len(table) == firsts[-1]:  # A block that learns at a rate of zero still leaks.
            table.append((0, 0, UNIFORM, *_NO_FLICKER))
            all_weights.append(0 * _FREE)
        firsts.append(len(table))
        extremes.append(stages.extremes())
    most, columns = max(np.diff(firsts), default=0), layers.columns
    is_random = any(row[PLANE] == RANDOM for row in table)
    return Terms(
        firsts=np.array(firsts),
        table=np.array(table, np.int64).reshape(-1, TERM_FIELDS),
        weights=np.reshape(all_weights, (-1, READINGS)),
        coefficients=joined(planes, layers.dtype),
        pool=_pool(key, CHUNK * columns).astype(layers.dtype) if is_random else layers.zeros(0),
        key=key,
        extremes=np.reshape(extremes, (-1, rails.EXTREMES)),
        amplifier_rail=float(chip.rails or np.inf),
        multiplier_rail=chip.rails / VOLTS_PER_RATE or np.inf,
        gate_limits=np.reshape(limits, (-1, 3)),
        pending=layers.zeros(layers.plane_size),
        rows=layers.zeros(most, np.diff(layers.starts).max()),
        columns=layers.zeros(most, columns),
        factors=layers.zeros(most, 1 + READINGS, BUNDLE, columns),
        chunks=layers.zeros(CHUNKS, CHUNK, columns),
        unknown_rows=layers.entries(known=False),
    )


def _pool(key: int, overlap: int) -> Floats:
    """Its mean is zero, or the noise of every edge would share a bias."""
    draws = np.random.default_rng(key % 2**64).standard_normal(POOL)
    return np.resize(draws - draws.mean(), POOL + overlap)
