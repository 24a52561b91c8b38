"""From a device that can be swept to a spline that has been checked against it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.devices.spline import THRESHOLD_TERMS, Axis, Spline, coefficients
from circuits.exceptions import InputError

Sweep = Callable[[Floats, Floats, Floats], Floats]
"""`sweep(x, y, maps)` drives several copies of a device over a grid of x and y.

`maps`, shape (copies, 3, 3), gives each copy's gate, first and second node as weights of 1, x and y. The result, shape
(2, copies, len(x), len(y)), is the current in A into the device at its first terminal and at its second.
"""

GATE_MARGIN = 0.5
"""V. A table reaches this far beyond the gate's range, for the thresholds of mismatched devices."""
MAX_POINTS = 1_200_000
_MAX_ROUNDS = 8
# A conductance under this share of the device's greatest is lost in rounding.
_NOISE = 1e-14
_SMALLEST_CONDUCTANCE = 1e-16
# A. SPICE's own junction current jumps by about half of this, where it changes formula.
_SMALLEST_CURRENT = 1e-15
_STEP = 1e-5


class Fit(NamedTuple):
    spline: Spline
    error: float
    """V: the most by which a node would have to move to make up for the table's error, over the fresh points."""


class _Fresh(NamedTuple):
    """Random points, which no spline is fitted to."""

    volts: Floats
    """Shape (3, points)."""
    currents: Floats
    """Shape (2, points), as are `leaks`."""
    leaks: Floats
    slope: Floats
    """S: how fast the current changes with the lower terminal, which is a transistor's source."""
    noise: float
    """A. A smaller error is none."""

    def shifts(self, errors: Floats) -> Floats:
        """Errors in A, as the volts by which a node would move to make up for them."""
        return np.maximum(np.abs(errors) - self.noise, 0) / self.slope


def drive(x: Floats, y: Floats, maps: Floats) -> Floats:
    """The volts that a sweep applies, shape (3 terminals, copies, len(x), len(y))."""
    return np.einsum("ctk,kxy->tcxy", maps, np.array(np.broadcast_arrays(1, x[:, None], y)))


def _map(gate: Any, lower: Any, forward: Any) -> Floats:
    """x raises the gate, and y is the drop."""
    ends = [[lower, 0, 1], [lower, 0, 0]]
    return np.array([[gate, 1, 0], *(ends if forward else ends[::-1])], float)


def _channel(sweep: Sweep, gates: Floats, starts: Floats, sources: Floats, drop: float) -> Floats:
    """S, shape (sources, gates), at a small drop."""
    maps = np.array([_map(start, source, True) for start, source in zip(starts, sources, strict=True)])
    at_second = sweep(gates, np.array([0, drop]), maps)[1]
    return (at_second[..., 0] - at_second[..., 1]) / drop


def mirrored(sweep: Sweep, polarity: int) -> Sweep:
    return lambda x, y, maps: polarity * sweep(x, y, polarity * maps)


def _find_threshold(sweep: Sweep, limits: Floats, floats: bool) -> tuple[Floats, float, float]:
    """The gate at which the device turns on, as `Spline.threshold`; in V, how sharply; and its greatest conductance."""
    (lowest, highest), nodes = limits
    sources = np.zeros(1) if floats else nodes.mean() + np.ptp(nodes) / 2 * np.cos(np.linspace(0, np.pi, 12))
    gates = np.linspace(lowest - np.ptp(nodes) - 1, highest - nodes[0], 161)
    curves = _channel(sweep, gates, sources, sources, 0.01)
    greatest, off = float(curves.max()), np.abs(curves).min(axis=1, keepdims=True)
    if not greatest > 0:
        raise InputError("The device conducts nowhere in its gate_range. Check that, and the order of its pins.")

    def crossing(share: float, zooms: int) -> Floats:
        starts, steps, found = sources, gates, curves
        for zoom in range(zooms + 1):
            if zoom:
                steps = np.linspace(0, steps[1] - steps[0], 33)
                found = _channel(sweep, steps, starts, sources, 0.01)
            starts = starts + steps[-1 - np.argmax((found - off < share * greatest)[:, ::-1], axis=1)]
        return starts

    # A square law reaches zero at its threshold, where a real transistor goes on falling exponentially.
    faint = crossing(1e-9, 0)
    is_sharp = np.all(crossing(1e-5, 0) - faint < 1.5 * (gates[1] - gates[0])) and np.all(off < 1e-5 * greatest)
    found = crossing(1e-10, 3) if is_sharp else crossing(5e-3, 2)
    terms = np.array([1, found[0]]) if floats else np.polyfit(sources, found, THRESHOLD_TERMS - 1 if is_sharp else 2)
    return np.pad(terms, (THRESHOLD_TERMS - len(terms), 0)), 1e-4 if is_sharp else 0.15, greatest


def _fresh_points(sweep: Sweep, limits: Floats, threshold: Floats, floor: float) -> _Fresh:
    """Many of them lie near the threshold, or at small drops."""
    random, span = np.random.default_rng(0), np.ptp(limits[1])

    def scattered(count: int) -> Floats:
        return (np.arange(count) + random.random(count)) / count

    sources, forward = limits[1, 0] + span * scattered(20), np.arange(20) % 2
    starts = np.polyval(threshold, sources) + np.resize([0, 0, 1, 1], 20) * random.uniform(-0.05, 0.05, 20)
    reach = limits[0, 0] - starts.max(), limits[0, 1] - starts.min()
    near = np.geomspace(1e-3, 0.7, 10) * random.uniform(0.8, 1.2, (2, 10)) * [[1], [-1]]
    x = np.sort(np.append(near, reach[0] + (reach[1] - reach[0]) * scattered(24)))
    y = span * np.append(np.geomspace(1e-3, 0.06, 5), 0.1 + 0.9 * scattered(8))
    maps = np.array([_map(*each) for each in zip(starts, sources, forward, strict=True)])
    volts = drive(x, y, maps)
    inside = (limits[0, 0] <= volts[0]) & (volts[0] <= limits[0, 1]) & (volts[1:].max(axis=0) <= limits[1, 1])

    lowered, raised = maps.copy(), maps.copy()
    lowered[np.arange(20), 1 + forward, 0] -= _STEP
    raised[:, 1:, 2] = 1
    currents, nudged, upper = np.split(sweep(x, y, np.concatenate([maps, lowered, raised])), 3, axis=1)
    is_upper = np.array([forward, 1 - forward], bool)[..., None, None]
    leaks = np.where(is_upper, upper, sweep(x, np.zeros(1), maps))
    slope = np.abs(nudged - currents).max(axis=0) / _STEP + floor
    # Where the device is off, the same points in another order show how finely its currents are known at all.
    off = slope[::7] < 1000 * floor
    repeat = np.abs(sweep(x[::-1], y[::-1], maps[::7])[..., ::-1, ::-1] - currents[:, ::7])
    noise = max(3 * repeat[:, off & inside[::7]].max(initial=0), _SMALLEST_CURRENT)
    return _Fresh(volts[:, inside], currents[:, inside], leaks[:, inside], slope[inside], noise)


def _sample_conductances(sweep: Sweep, knots: list[Floats], threshold: Floats, terminals: int) -> Floats:
    sources, overdrives, drops = knots
    maps = np.array([_map(np.polyval(threshold, each), each, forward) for forward in (True, False) for each in sources])
    found = sweep(overdrives, np.append(0, drops), maps).reshape(2, 2, len(sources), len(overdrives), -1)
    # The lower terminal stays where it is, so its leak is its current at no drop.
    at_lower = found[[1, 0], [0, 1]]
    lower = (at_lower[..., :1] - at_lower[..., 1:]) / drops
    if terminals == 1:
        return lower[None]
    raised = np.array([each[[0, 1, 1]] for each in maps[: len(sources)]])
    upper = (found[[0, 1], [0, 1]][..., 1:] - sweep(overdrives, drops, raised)) / drops
    return np.array([[upper[0], lower[1]], [lower[0], upper[1]]])


def _roughest(values: Floats, axes: list[Axis], places: list[Floats]) -> list[int]:
    """The axes that are too coarse at these places: those along which the fourth difference is largest."""
    counts, found = values.shape[-len(axes) :], np.zeros((len(axes), len(places[0])))
    knots = [
        np.rint((axis.position(place) - axis.position(axis.low)) / axis.length * (count - 1)).astype(int)
        for axis, place, count in zip(axes, places, counts, strict=True)
    ]
    for along in np.flatnonzero(np.array(counts) > 1):
        rough = np.abs(np.diff(values, 4, axis=along - len(axes)))
        rough = rough.reshape(-1, *rough.shape[-len(axes) :]).max(axis=0)
        at = [np.clip(knot - 2 * (k == along), 0, rough.shape[k] - 1) for k, knot in enumerate(knots)]
        found[along] = rough[tuple(at)]
    return np.flatnonzero(np.any(found >= 0.5 * found.max(axis=0), axis=1) & (np.array(counts) > 1)).tolist()


def _sample_leaks(sweep: Sweep, nodes: Floats, overdrives: Floats, threshold: Floats) -> Floats:
    maps = np.array([_map(np.polyval(threshold, node), node, True) for node in nodes])
    return sweep(overdrives, np.zeros(1), maps)[..., 0]


class _Table:
    """The samples so far, which are taken again on finer axes where the fresh points show an error."""

    def __init__(self, sweep: Sweep, limits: Floats, polarity: int, floats: bool, aim: float, faint: float) -> None:
        self.sweep, self.limits, self.polarity, self.aim = sweep, limits, polarity, aim
        self.threshold, width, greatest = _find_threshold(sweep, limits, floats)
        self.fresh = fresh = _fresh_points(sweep, limits, self.threshold, faint * greatest)
        self.unit = max(_NOISE * greatest, _SMALLEST_CONDUCTANCE)
        self.terminals = 1 + int(fresh.shifts((fresh.currents - fresh.leaks).sum(axis=0)).max() > aim / 3)

        nodes, span = Axis(*limits[1]), float(np.ptp(limits[1]))
        starts = np.polyval(self.threshold, nodes.knots(50))
        overdrive = Axis(limits[0, 0] - starts.max(), limits[0, 1] - starts.min(), width, 8, 1.6 * span)
        drop = Axis(min(width / 50, 2e-4), span, min(2 * width, 0.02), 5, 0.8 * span)
        self.axes = [nodes, overdrive, drop, nodes, overdrive]
        overdrives, drops = (max(math.ceil(axis.length / 0.22), 8) for axis in (overdrive, drop))
        # Most devices have no gate current, and many no leak at all, which spares the kernel some work.
        ends = _sample_leaks(sweep, nodes.knots(9), overdrive.knots(9), self.threshold)
        least = fresh.noise / 100 + aim * faint * greatest / 10
        gated = np.any(np.ptp(ends, axis=2) > least + 1e-6 * np.abs(ends[..., 0]))
        leak_counts = [129 if np.abs(ends).max() > least else 1, overdrives if gated else 1]
        self.counts = [1 if floats else 14, overdrives, drops, *leak_counts]

    @property
    def points(self) -> int:
        """How many the conductances and leaks take to sample."""
        return (1 + self.terminals) * math.prod(self.counts[:3]) + math.prod(self.counts[3:])

    def sample(self, stale: set[int]) -> None:
        knots = [axis.knots(n) if n > 1 else np.zeros(1) for axis, n in zip(self.axes, self.counts, strict=True)]
        if stale & {0, 1, 2}:
            self.conductances = _sample_conductances(self.sweep, knots[:3], self.threshold, self.terminals)
        if stale & {3, 4}:
            self.leaks = _sample_leaks(self.sweep, knots[3], knots[4], self.threshold)

    def fit(self) -> Fit:
        """With the smallest unit that serves. Where heavy leaks make a conductance change sign, it must be large."""
        fits, leaks = [], coefficients(self.leaks, 2)
        for unit in self.unit * 100.0 ** np.arange(9):
            levels = coefficients(np.arcsinh(self.conductances / unit), 3)
            spline = Spline(self.polarity, self.limits, np.array(self.axes), self.threshold, unit, levels, leaks)
            fits.append(Fit(spline, float(self.errors(spline)[0].max())))
            if fits[0].error < 6 * self.aim:
                break
        least = min(fit.error for fit in fits)
        return next(fit for fit in fits if fit.error <= 1.5 * least)

    def errors(self, spline: Spline) -> tuple[Floats, Floats]:
        """V, at each fresh point: the whole error, and that of each terminal's leak."""
        gate, first, second = self.polarity * self.fresh.volts
        found = spline.evaluate(gate, [first, first, second], [second, first, second])[:2]
        into = self.polarity * found * np.reshape([1, -1], (2, 1, 1))
        whole, leaks = into[:, 0] - self.fresh.currents, into[[0, 1], [1, 2]] - self.fresh.leaks
        return self.fresh.shifts(whole).max(axis=0), self.fresh.shifts(leaks)

    def refine(self, spline: Spline) -> set[int]:
        """Make the axes finer that the worst points lie badly on, and return them."""
        errors, leak_errors = self.errors(spline)
        levels = np.arcsinh(self.conductances / spline.unit)
        worst = errors > max(self.aim, errors.max() / 3)
        gate, *ends = self.fresh.volts[:, worst & (leak_errors.max(axis=0) < errors / 2)]
        source, drops = np.minimum(*ends), np.abs(ends[0] - ends[1])
        places = [source, gate - np.polyval(self.threshold, source), drops]
        terminal, point = np.nonzero(worst & (leak_errors >= errors / 2))
        gate, node = self.fresh.volts[0, point], self.fresh.volts[1 + terminal, point]
        places += [node, gate - np.polyval(self.threshold, node)]
        stale = _roughest(levels, self.axes[:3], places[:3])
        stale += [3 + along for along in _roughest(self.leaks, self.axes[3:], places[3:])]
        for along in stale:
            old, middle = self.axes[along], np.median(np.abs(places[along]))
            # Knots go where the error is, if that is where they are sparse: very near no drop, or far from threshold.
            if along == 2 and middle < old.width:
                self.axes[along] = old._replace(low=old.low / 16, width=old.width / 16)
            elif old.width and middle > 1.5 * old.knee:
                self.axes[along] = old._replace(bulk=4 * old.bulk, knee=4 * old.knee)
            growth = 1.5 if self.axes[along] is old else self.axes[along].length / old.length
            self.counts[along] = math.ceil(self.counts[along] * growth)
        return set(stale)


def tabulate(sweep: Sweep, limits: Floats, polarity: int, floats: bool, tolerance: float, faint: float = 1e-9) -> Fit:
    """Refine a table until it is well within `tolerance` volts at fresh points, or may grow no more.

    Args:
        sweep: The device.
        limits: V, shape (2, 2): the lowest and highest gate, then node.
        polarity: 1, or −1 if the device conducts more as its gate falls.
        floats: Whether only the differences between its three terminals matter, as when it has no body.
        tolerance: V.
        faint: Every node is taken to have at least this share of the device's greatest conductance.
    """
    # Errors add up along a path through a network, so each edge aims well below the tolerance.
    table = _Table(mirrored(sweep, polarity), np.sort(polarity * limits), polarity, floats, tolerance / 6, faint)
    stale, fits = set(range(5)), []
    for _ in range(_MAX_ROUNDS):
        table.sample(stale)
        fits.append(table.fit())
        if len(fits) > 1 and 0.8 * fits[-2].error < fits[-1].error < tolerance:
            break
        stale = table.refine(fits[-1].spline)
        # To meet the tolerance a table may grow large. Once it has, a better one is not worth a long wait.
        if not stale or table.points > MAX_POINTS / (4 if fits[-1].error < tolerance else 1):
            break
    return min(fits, key=lambda fit: fit.error)
