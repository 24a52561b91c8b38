"""Fit what moves the gates, by matching their speed between checkpoints."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.fitting import Prior, Values, fit
from circuits.board.calibration.twin import Twin
from circuits.board.recordings.experiment import CLAMPS
from circuits.board.recordings.recording import Recording
from circuits.exceptions import InputError
from circuits.training.stepper import Stepper

_GATE_NOISE = 0.01
"""V: the doubt in a difference of two gate readings."""
_SPEED_NOISE, _OVERCLAMPED_SPEED_NOISE = 0.4, 1.2
"""V/s. An overclamped run's speed also depends on how its time was shared among samples, which is not recorded."""
_SHORTEST, _INTERVALS = 5e-3, 300
_STRAIGHT = 0.5
"""V: the farthest that a gate may move in a turn whose path counts as straight."""
# Two-point Gauss quadrature along the straight line between two checkpoints.
_QUADRATURE = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)


class _Intervals(NamedTuple):
    """The first four arrays have shape (intervals, states, edges); the others (intervals, edges)."""

    gates: Floats
    free: Floats
    clamped: Floats
    share: Floats
    """Of the interval's time."""
    speed: Floats
    weight: Floats


def measure_controller(twin: Twin, recordings: Sequence[Recording]) -> Twin:
    """How much of its commanded shift and of its set window each kind of clamp delivers."""
    nudge_scale, time_scale = np.ones((2, len(CLAMPS)))
    for index, clamp in enumerate(CLAMPS):
        runs = [each for each in recordings if each.clamp == clamp]
        # An overclamp that is not normalised shortens its windows by the error, so their sum shows no scale.
        if runs and clamp != "overclamp":
            planned = [each.steps[-1] * Twin.nominal(each.layout).exposure(each) for each in runs]
            time_scale[index] = sum(each.learning_time[-1] for each in runs) / sum(planned)
        shifts = [_shifts(each) for each in runs if each.clamped_outputs is not None]
        commanded, delivered = np.hstack([np.empty((2, 0)), *shifts])
        if len(commanded) > 2 and commanded.min() < 0 < commanded.max():
            nudge_scale[index] = np.polyfit(commanded, delivered, 1)[0]
    return twin.replace(nudge_scale=nudge_scale, time_scale=time_scale)


def _shifts(run: Recording) -> Floats:
    assert run.clamped_outputs is not None
    pushes = run.pushes(run.outputs)
    return np.array([run.nudge * pushes, run.clamped_outputs - run.outputs])[:, pushes != 0]


def measure_gates(twin: Twin, recordings: Sequence[Recording]) -> tuple[Twin, Values]:
    """The gates' start and limits. A limit is known only if some gate came to rest at it."""
    gates, first = np.vstack([each.gates for each in recordings]), np.array([each.gates[0] for each in recordings])
    extremes, nominal = np.array([gates.min(), gates.max()]), twin.element.gate_range
    rested = np.zeros(2, bool)
    for each in recordings:
        near = np.abs(each.gates[:, :, None] - extremes) < 0.01 * np.ptp(extremes)
        long_enough = np.diff(each.learning_time) > 0.1 * each.learning_time[1:]
        rested |= (near[1:] & near[:-1])[long_enough].any(axis=(0, 1))
    low, high = np.where(rested, extremes, [min(extremes[0], nominal[0]), max(extremes[1], nominal[1])])
    start = {"initial_gate": float(first.mean()), "initial_spread": float(first.std())}
    return twin.replace(gate_range=(low, high), **start), {"gate_range": 1.0 - rested}


def _time_shares(run: Recording, start: int, outputs: Floats) -> Floats:
    """Each sample's share of the time from one checkpoint to the next, for each row of `outputs`."""
    visits, earlier = np.zeros(len(run.inputs)), 0
    cycles, positions = np.divmod(run.steps[start : start + 2], run.repeats * len(run.inputs))
    for turn in run.turns:
        length = run.repeats * len(turn)
        visits[turn] = np.diff(cycles * length + np.clip(positions - earlier, 0, length)) / len(turn)
        earlier += length
    time = visits * (np.ones_like(outputs) if run.clamp == "standard" else np.abs(run.shortfalls(outputs)))
    return time / np.maximum(time.sum(axis=1, keepdims=True), 1e-30) / len(outputs)


def _usable_starts(run: Recording) -> list[int]:
    usable = np.diff(run.learning_time) >= _SHORTEST
    if run.clamp != "standard":
        # Once the errors are as small as their noise, nothing says which samples had the time.
        size = np.abs(run.shortfalls(run.outputs)).mean(axis=1)
        usable &= size[1:] > 0.15 * np.abs(run.targets).mean()
    if run.alternates:
        # The path is straight only within a short turn. Over whole cycles the gates seem not to move at all.
        usable &= np.diff(run.steps) <= run.repeats * min(map(len, run.turns))
        usable &= np.abs(np.diff(run.gates, axis=0)).max(axis=1) < _STRAIGHT
    return np.flatnonzero(usable).tolist()


def _interval(twin: Twin, run: Recording, start: int, stepper: Stepper, states: int) -> _Intervals:
    (before, after), seconds = run.gates[start : start + 2], np.diff(run.learning_time)[start]
    points = before + _QUADRATURE[:, None] * (after - before)
    gates, voltages = np.repeat(points, len(run.inputs), axis=0), []
    for each in gates:
        stepper.gates = each
        window = stepper.step()
        voltages.append((window.free, window.clamped))
    first, second = twin.network_nodes(run.layout)[run.edges].T
    free, clamped = np.swapaxes(voltages, 0, 1)[..., first] - np.swapaxes(voltages, 0, 1)[..., second]
    share = _time_shares(run, start, twin.read_outputs(run, points)).reshape(-1, 1)
    # Near its limit, which differs a little from edge to edge, a gate says nothing about its measurement.
    low, high = twin.element.gate_range
    inside = (np.minimum(before, after) > low + 0.08 * (high - low)) & (
        np.maximum(before, after) < high - 0.14 * (high - low)
    )
    noise = np.hypot(_SPEED_NOISE if run.clamp == "standard" else _OVERCLAMPED_SPEED_NOISE, 2 * _GATE_NOISE / seconds)
    gates, free, clamped, share = (
        np.pad(each, ((0, states - len(each)), (0, 0))) for each in (gates, free, clamped, share)
    )
    return _Intervals(gates, free, clamped, share, (after - before) / seconds, inside * share.any() / noise)


def _gather(twin: Twin, recordings: Sequence[Recording]) -> _Intervals:
    starts = [(run, start) for run in recordings for start in _usable_starts(run)]
    if not starts:
        raise InputError(
            f"The gates' speed does not show in {', '.join(run.name for run in recordings[:4])}"
            f"{' or the other runs' * (len(recordings) > 4)}. That takes checkpoints at least {_SHORTEST} s of "
            f"learning apart and, where tasks alternate, within one turn that moves no gate by {_STRAIGHT} V. "
            "Add runs of a single task."
        )
    chosen = [starts[index] for index in np.random.default_rng(0).permutation(len(starts))[:_INTERVALS]]
    network, states = twin.network_for(twin.layout), len(_QUADRATURE) * max(len(run.inputs) for run in recordings)
    steppers = {
        run: Stepper(network, twin.task(run), exposure=run.window, parts=twin.chip, clamp=twin.clamp(run))
        for run in dict(chosen)
    }
    rows = [_interval(twin, run, start, steppers[run], states) for run, start in chosen]
    return _Intervals(*map(np.array, zip(*rows, strict=True)))


def fit_learning(twin: Twin, recordings: Sequence[Recording]) -> tuple[Twin, Values]:
    """The learning rate, the slew limit and each edge's measurement errors."""
    data, (low, high), edges = _gather(twin, recordings), twin.element.gate_range, len(twin.layout.edges)
    sides = np.array([[0.5], [-0.5]])

    def build(values: Values) -> Twin:
        return twin.replace(
            learning_rate=float(values["learning_rate"]),
            slew_limit=float(values["slew_limit"]),
            gain=1 + sides * values["gain_mismatch"],
            input_offset=sides * values["input_offset_mismatch"],
            multiplier_offset=values["multiplier_offset"],
        )

    def misfit(values: Values) -> Floats:
        # The rule of the kernel, on states that these parameters do not change.
        chip, slew = build(values).chip, values["slew_limit"]
        free, clamped = (chip.gain[side] * drop + chip.input_offset[side] for side, drop in enumerate(data[1:3]))
        reading = values["learning_rate"] * (free**2 - clamped**2) + chip.multiplier_offset
        speed = np.clip(reading, slew * (low - data.gates), slew * (high - data.gates))
        return ((data.share * speed).sum(axis=1) - data.speed) * data.weight

    found = fit(
        misfit,
        {
            "learning_rate": Prior(twin.element.learning_rate, 1.5, logarithmic=True),
            "slew_limit": Prior(10.0, 1.5, logarithmic=True),
            "multiplier_offset": Prior(np.zeros(edges), 10.0, by_column=True),
            "gain_mismatch": Prior(np.zeros(edges), 0.03, by_column=True),
            "input_offset_mismatch": Prior(np.zeros(edges), 3e-3, by_column=True),
        },
    )
    return build(found.values), found.doubt
