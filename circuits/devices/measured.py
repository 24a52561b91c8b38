"""A transistor's measured curves, as a device that can be swept."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import NdBSpline, PchipInterpolator, make_interp_spline

from circuits.arrays import Floats
from circuits.devices.tabulation import drive
from circuits.exceptions import InputError
from circuits.io.tables import Sheet, read_table

MAX_SETTINGS = 2000
_HEADINGS = {
    "gate": ("gate", "vgate", "gatev", "gatevoltage", "vg", "vgs"),
    "drain": ("drain", "vdrain", "drainv", "drainvoltage", "vd", "vds"),
    "source": ("source", "vsource", "sourcev", "sourcevoltage", "vs", "vsb", "vbs"),
    "current": ("current", "draincurrent", "idrain", "draini", "i", "id", "ids"),
}
_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "n": 1e-9, "p": 1e-12}
_UNIT = re.compile(rf"(.*?)(?:[\s_]*[(\[/]\s*|[\s_]+)([{''.join(_PREFIXES)}]?)[av]\s*[)\]]?")
# V. Settings closer than this are one, and a smaller drop is none.
_RESOLUTION = 1e-4
# Of the greatest conductance. An instrument's noise can make a smaller one negative, which no network could settle on.
_LEAST_CONDUCTANCE = 1e-9
_FINE_KNOTS = 200


def _columns(sheet: Sheet) -> tuple[dict[str, Floats], dict[str, str]]:
    """The values in V and A, and the heading without its unit, for each role that the file has."""
    values, headings = {}, {}
    for column in sheet.columns:
        unit = _UNIT.fullmatch(column.lower())
        heading = re.sub(r"[\s_]", "", unit[1] if unit else column.lower())
        for role in (role for role, known in _HEADINGS.items() if heading in known):
            if role in values:
                raise InputError(f"{sheet.path} has two columns for the {role}, one of them {column!r}. Delete one.")
            scale = _PREFIXES[unit[2] if unit else ""] * (-1 if heading == "vbs" else 1)
            values[role], headings[role] = scale * sheet.numbers(column), heading
    if missing := [role for role in ("gate", "drain", "current") if role not in values]:
        raise InputError(
            f"{sheet.path} has no column for the {missing[0]}. It needs gate, drain and current, or Vgs, Vds and Id, "
            f"in V and A unless a heading says otherwise, as in 'Id (mA)'. It has {', '.join(sheet.columns[:12])}."
        )
    return values, headings


def _finer(knots: Floats, values: Floats, axis: int) -> tuple[Floats, Floats]:
    """A curve that never overshoots its points, sampled so finely that a cubic spline through it hardly does."""
    parts = max(_FINE_KNOTS // len(knots), 1) if axis else 3
    fine = np.interp(np.arange((len(knots) - 1) * parts + 1) / parts, np.arange(len(knots)), knots)
    return fine, PchipInterpolator(knots, values, axis)(fine)


class Curves:
    """Drain current against drain voltage, for each of a grid of gate voltages, and perhaps of source voltages.

    It is a `Sweep`. A device that was measured in one direction only is taken to be symmetric, and one that was
    measured at one source voltage to have no body effect.
    """

    def __init__(self, path: Path, note: Callable[[str], object]) -> None:
        self.path = path
        values, headings = _columns(read_table(path, note=note))
        source = values.get("source", np.zeros_like(values["gate"]))
        drop = values["drain"] - source * (headings["drain"] != "vds")
        self.floats = bool(np.ptp(source) < _RESOLUTION)
        self._gate_follows = self.floats or headings["gate"] == "vgs"
        gate = values["gate"] - source * (self.floats and headings["gate"] != "vgs")
        rows = pd.DataFrame({"source": source, "gate": gate, "drop": drop}).round(4).assign(current=values["current"])
        rows = rows[np.abs(drop) >= _RESOLUTION]
        if rows.empty:
            raise InputError(f"{path} has no row with a drop between drain and source.")
        reaches = -rows["drop"].min(), rows["drop"].max()
        self._direction = 0 if min(reaches) > max(reaches) / 2 else 1 if reaches[1] > reaches[0] else -1
        if self._direction:
            rows = rows[rows["drop"] * self._direction > 0]
            note(f"{path.name} covers one direction of the drop, so the device is taken to be symmetric.")
        rows["conductance"] = rows["current"] / drop[rows.index]
        if rows["conductance"].sum() < 0:
            rows["conductance"] *= -1
            note(f"The current in {path.name} flows against the drop, so its sign is reversed.")
        self._fit(rows)

    def _fit(self, rows: pd.DataFrame) -> None:
        sources, gates = (np.unique(rows[role]) for role in ("source", "gate"))
        curves = [
            each.droplevel([0, 1])
            for _, each in rows.groupby(["source", "gate", "drop"])["conductance"].mean().groupby(level=[0, 1])
        ]
        if len(curves) != len(sources) * len(gates) or min(len(gates), *map(len, curves)) < 4:
            raise InputError(
                f"{self.path} must hold a sweep of at least 4 drain voltages for each of at least 4 gate voltages"
                f"{'' if self.floats else ', the same at each source voltage'}. Its {len(gates)} gate voltages have "
                f"{len(curves)} sweeps, the shortest with {min(map(len, curves))} rows. Give the voltages as they were "
                "set, not as they were read back."
            )
        if max(len(gates), len(sources) * 20) > MAX_SETTINGS:
            raise InputError(f"{self.path} has over {MAX_SETTINGS} gate or {MAX_SETTINGS // 20} source voltages.")
        low, high = max(curve.index[0] for curve in curves), min(curve.index[-1] for curve in curves)
        # The current at no drop is known, so the step from there to the first row is no extrapolation.
        low, high = (0 if self._direction == 1 else low), (0 if self._direction == -1 else high)
        if not low <= 0 <= high or low == high:
            raise InputError(f"The sweeps of {self.path} share no range of drops that reaches 0 V.")
        measured = np.unique(rows["drop"])
        drops = np.union1d(measured[(low < measured) & (measured < high)], [low, high])
        drops = drops if len(drops) <= _FINE_KNOTS else np.quantile(drops, np.linspace(0, 1, _FINE_KNOTS))
        self._drops = low, high
        drops = _finer(drops, drops, -1)[0]
        grid = np.reshape([PchipInterpolator(each.index, each)(drops) for each in curves], (-1, len(gates), len(drops)))
        self.polarity = 1 if grid[:, -1].mean() >= grid[:, 0].mean() else -1
        gates, grid = _finer(gates, grid, 1)
        sources, grid = (sources, grid) if self.floats else _finer(sources, grid, 0)
        self._knots = [sources, gates, drops][self.floats :]
        levels = np.log(np.maximum(grid[0] if self.floats else grid, 0) + _LEAST_CONDUCTANCE * grid.max())
        knots: list[Floats] = []
        for axis, each in enumerate(self._knots):
            spline = make_interp_spline(each, levels, axis=axis)
            levels, knots = np.moveaxis(spline.c, 0, axis), [*knots, spline.t]
        self._spline = NdBSpline(tuple(knots), levels, 3)

    def _places(self, gate: Floats, first: Floats, second: Floats) -> list[Floats]:
        """On the axes of the file."""
        swapped = (first - second) * self._direction < 0
        drain, source = np.where(swapped, second, first), np.where(swapped, first, second)
        return [source, gate - source * self._gate_follows, drain - source][self.floats :]

    def __call__(self, x: Floats, y: Floats, maps: Floats) -> Floats:
        gate, first, second = drive(x, y, maps)
        places = np.stack(self._places(gate, first, second), axis=-1)
        inside = np.clip(places, *np.transpose([knots[[0, -1]] for knots in self._knots]))
        levels = self._spline(inside)
        # `limits` keeps a table within what was measured, but its axes overhang, and a kink there would spoil it.
        for axis, order in enumerate(np.eye(len(self._knots), dtype=int)):
            past = (beyond := places[..., axis] - inside[..., axis]) != 0
            levels[past] += 0.1 * np.tanh(beyond[past] / 0.1) * self._spline(inside[past], nu=order)
        current = np.exp(levels) * (first - second)
        return np.array([current, -current])

    def limits(self, node_range: tuple[float, float] | None, usual: tuple[float, float]) -> Floats:
        """V, shape (2, 2): the gates that were measured for every pair of nodes in `node_range`, and that range.

        By default it is as much of the `usual` one as was measured.
        """
        span = max(np.abs(self._drops)) if self._direction else min(np.abs(self._drops))
        lowest, highest = (-np.inf, np.inf) if self.floats else self._knots[0][[0, -1]]
        high = min(usual[1], highest, max(lowest, -0.08 * span) + span)
        low, high = node_range or (max(usual[0], lowest, high - span), high)
        if not lowest <= low < high <= highest or high - low > span + 1e-9:
            sources = "" if self.floats else f", and sources from {lowest:g} to {highest:g} V"
            raise InputError(f"node_range is {(low, high)}, but {self.path} covers drops up to {span:g} V{sources}.")
        gates = self._knots[-2][[0, -1]] + np.array([high, low]) * self._gate_follows
        if gates[1] - gates[0] < 0.2:
            raise InputError(
                f"The gates of {self.path} span too little for nodes from {low:g} to {high:g} V, since a gate counts "
                "from its source. Narrow node_range, or measure more gates."
            )
        return np.array([gates, (low, high)])
