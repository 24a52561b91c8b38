"""A vendor's transistor, or a measured one, as a device for the kernel."""

import dataclasses
import os
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import circuits
from circuits.checks import finite_array, require_choice, require_number
from circuits.devices import tabulation
from circuits.devices.base import Element
from circuits.devices.measured import Curves
from circuits.devices.table import TableDevice
from circuits.devices.tabulation import GATE_MARGIN, tabulate
from circuits.exceptions import InputError, warn
from netlists.models.gates import Range, TurnOn, find_threshold, find_turn_on
from netlists.models.numbers import spice_number
from netlists.models.placement import Body, Placement
from netlists.models.sweeps import Tracer
from netlists.models.transistors import Request, Transistor, probe
from netlists.models.vendor import place_transistor
from netlists.ngspice.simulator import SimulationError, ngspice_version

NODE_RANGE = (-0.25, 0.75)
TOLERANCE = 1e-4
MAX_VOLTS = 1000
_MEASURED = (".csv", ".tsv", ".xlsx")
_MEASURED_MARGIN = 0.08
_BOARD_NODES = (0.0, 0.45)
_READS_FILE = re.compile(r"file\s*=", re.IGNORECASE)


def read_device(
    path: str | Path | Sequence[str | Path],
    *,
    name: str | None = None,
    corner: str | None = None,
    width: float | str | None = None,
    length: float | str | None = None,
    temperature: float | None = None,
    gate_range: Range | None = None,
    node_range: Range | None = None,
    body: Body = "ground",
    tolerance: float | None = None,
    compatibility: str | None = None,
    note: Callable[[str], object] = warn,
    **learning: Any,
) -> TableDevice:
    """A transistor from a SPICE file as it was shipped, or from a table of measurements, as an edge for any network.

    ngspice sweeps a model once, and the table is kept in the user's cache folder. The first node is the drain.

    Args:
        path: A model file, or several in the order in which a deck would include them. Or a .csv, .tsv or .xlsx file
            of measurements, with the columns gate, drain and current, and perhaps source, in V and A.
        name: The card or subcircuit, where the file has several.
        corner: The `.lib` section; by default the typical one.
        width: In m, or as text such as "138u"; by default a subcircuit's own, or 10 µm.
        length: The same.
        temperature: In °C; by default 27.
        gate_range: The lowest and highest gate, in V. By default 1 to 5 V, negated for a p-channel device, and moved
            to the threshold if that lies far from there, or lowered to what a thin gate oxide is made for.
        node_range: The lowest and highest node that the table covers, in V; by default −0.25 to 0.75 V.
        body: What a fourth pin is tied to: "ground", the edge's "first" or "second" node, or a rail of so many V.
        tolerance: In V. A table whose `error` cannot be brought below this is refused; by default 0.1 mV for a model,
            and 1 mV for measurements.
        compatibility: ngspice's mode, such as "ps" or "hs"; by default the first that accepts the model.
        note: Is told what was assumed; by default, as a warning.
        learning: Other fields of `Element`, such as `initial_gate` and `learning_rate`.
    """
    paths = [Path(each).expanduser() for each in ([path] if isinstance(path, str | os.PathLike) else path)]
    if not paths:
        raise InputError("path is empty, but must name a model file.")
    for key in learning:
        require_choice("A further keyword", key, [field.name for field in dataclasses.fields(Element)])
    is_measured = paths[-1].suffix.lower() in _MEASURED
    if tolerance is None:
        tolerance = 10 * TOLERANCE if is_measured else TOLERANCE
    require_number("tolerance", tolerance, 0, above=True)
    gate_range, node_range = _checked("gate_range", gate_range), _checked("node_range", node_range)
    if is_measured:
        given = {"name": name, "corner": corner, "width": width, "length": length, "temperature": temperature}
        if idle := [key for key, value in given.items() if value is not None] + ["body"] * (body != "ground"):
            raise InputError(f"{paths[-1]} is a table of measurements, which has no {idle[0]} to choose. Leave it out.")
        device = _measured(paths[-1], gate_range, node_range, min(tolerance, TOLERANCE), note)
    else:
        request = _request(width, length, body, 27.0 if temperature is None else temperature, compatibility)
        placement, transistor, corner = place_transistor(paths, name, corner, request, note)
        sizes = [f"{side} {size * 1e6:g} µm" for side, size in zip(request._fields, request[:2], strict=False) if size]
        label = [transistor.name, *[f"corner {corner}"] * bool(corner), *sizes, f"{request.temperature:g} °C"]
        device = _swept(", ".join(label), placement, transistor, gate_range, node_range or NODE_RANGE, tolerance)
        _report_ranges(device, gate_range is None, note)
    if device.error > tolerance:
        raise InputError(
            f"The best table of {device.name} is off by {device.error * 1e3:.2g} mV, but the tolerance is "
            f"{tolerance * 1e3:g} mV. Narrow gate_range or node_range, above all to keep the device out of cut-off, or "
            "accept that error with tolerance."
        )
    return dataclasses.replace(device, **learning)


def _checked(name: str, limits: Range | None) -> Range | None:
    if limits is None:
        return None
    low, high = finite_array(name, limits, (2,)).tolist()
    require_number(f"The start of {name}", low, -MAX_VOLTS, MAX_VOLTS)
    require_number(f"The end of {name}", high, low, MAX_VOLTS, above=True)
    return low, high


def _request(width: Any, length: Any, body: Body, temperature: float, compatibility: str | None) -> Request:
    sizes = [None if size is None else spice_number(size) for size in (width, length)]
    for side, size in zip(("width", "length"), sizes, strict=True):
        if size is not None:
            require_number(side, size, 0, above=True)
            if size > 0.1:
                raise InputError(f"{side} is {size:g} m. Sizes are in metres, so write {size:g}u for micrometres.")
    require_number("temperature", temperature, -273, 1000)
    if isinstance(body, str):
        require_choice("body", body, ("ground", "first", "second"))
    else:
        require_number("body", body, -MAX_VOLTS, MAX_VOLTS)
        body = float(body)
    return Request(sizes[0], sizes[1], body, float(temperature), compatibility)


def _swept(
    name: str,
    placement: Placement,
    transistor: Transistor,
    gate_range: Range | None,
    node_range: Range,
    tolerance: float,
) -> TableDevice:
    from numba_kernels.cache import digest, fingerprint, user_folder

    sources = fingerprint(Path(__file__), Path(tabulation.__file__))
    key = digest(name, placement, transistor.oxide, gate_range, node_range, tolerance, sources, ngspice_version())
    folder = os.environ.get("CLLN_TABLE_CACHE") or user_folder()
    # A code model's file of data is no part of the key.
    cached = Path(folder, f"table-{key[:32]}.npz") if folder and not _READS_FILE.search(placement.definitions) else None
    # ngspice's warnings come from this first sweep, so they are heard whether or not there is a table yet.
    Tracer(placement)(np.zeros(1), np.zeros(2), np.zeros((1, 3, 3)))
    with suppress(InputError):
        if cached and isinstance(device := circuits.load_network(cached).network.element, TableDevice):
            return device
    currents = probe(placement)
    lifts = np.allclose(probe(placement, lifts=True), currents, rtol=1e-6, atol=1e-11)
    doubled = dataclasses.replace(placement, call=f"{placement.call} m=2")
    multiplies = False
    with suppress(InputError, SimulationError):  # A subcircuit that has an m of its own may ignore it.
        multiplies = np.allclose(probe(doubled), 2 * currents, rtol=1e-7, atol=1e-11)
    sweep = Tracer(placement, lifts)
    try:
        with warnings.catch_warnings(action="ignore"):
            turn_on = find_turn_on(sweep, transistor.kinds, transistor.oxide, node_range)
            gates = turn_on.gate_settings(gate_range)
            turn_on.require_on(gates["gate_range"], node_range)
            limits = np.array([np.add(gates["gate_range"], [-GATE_MARGIN, GATE_MARGIN]), node_range])
            spline, error = tabulate(sweep, limits, turn_on.polarity, lifts and not placement.has_rail, tolerance)
    except (InputError, SimulationError) as failure:
        raise InputError(f"Cannot make a table of {name}. {failure}") from None
    spice: dict[str, Any] = {"definitions": placement.preamble, "lines": placement.edge(multiplies)}
    device = TableDevice(name=name, spline=spline, error=error, **spice, **gates)
    with suppress(InputError, OSError):  # A cache that cannot be written only costs time.
        if cached:
            cached.unlink(missing_ok=True)  # Saving would spare a damaged file, as one that is not ours.
            circuits.save_network(cached, circuits.periodic_grid(4, device))
    return device


def _report_ranges(device: TableDevice, chosen_here: bool, note: Callable[[str], object]) -> None:
    low, high = device.gate_range
    if chosen_here and (low, high) != (1, 5):
        note(f"The gates of {device.name} range from {low:g} to {high:g} V. Choose otherwise with gate_range.")
    gates, nodes = np.meshgrid(device.gate_range, np.clip(_BOARD_NODES, *device.node_range))
    leaving, arriving, _, _, conductance, *_ = device.spline.evaluate(gates, nodes, nodes)
    leak, channel = np.abs(leaving - arriving).max(), 0.1 * np.abs(conductance).max()
    if leak > 0.01 * channel:
        cause = "Is gate_range beyond what the part is made for?"
        if device.spline.polarity < 0:
            cause = "A p-channel device's body conducts unless it is above both nodes. Give a rail as body."
        note(
            f"{device.name} leaks up to {leak:.2g} A through its gate or body, beside at most {channel:.2g} A through "
            f"its channel at a drop of 0.1 V. {cause}"
        )


def _measured(
    path: Path, gate_range: Range | None, node_range: Range | None, tolerance: float, note: Callable[[str], object]
) -> TableDevice:
    curves = Curves(path, note)
    limits = curves.limits(node_range, NODE_RANGE)
    low, high = limits[0].tolist()
    if gate_range is None:
        gate_range = round(low + _MEASURED_MARGIN, 6), round(high - _MEASURED_MARGIN, 6)
        note(f"The gates of {path.name} range from {gate_range[0]:g} to {gate_range[1]:g} V, within those measured.")
    if not low <= gate_range[0] < gate_range[1] <= high:
        raise InputError(
            f"gate_range is {gate_range}, but for nodes from {limits[1, 0]:g} to {limits[1, 1]:g} V, {path} covers "
            f"gates from {low:g} to {high:g} V only. Narrow either range."
        )
    gates = np.sort(curves.polarity * np.linspace(low, high, 101))
    settings = TurnOn(curves.polarity, find_threshold(curves, curves.polarity, gates)).gate_settings(gate_range)
    # A curve tracer's steps are too coarse to say how a device turns off.
    spline, error = tabulate(curves, limits, curves.polarity, curves.floats, tolerance, faint=1e-3)
    return TableDevice(name=path.name, spline=spline, error=error, **settings)
