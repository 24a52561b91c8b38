"""The gates of `python -m netlists --gates`."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd

import circuits
from circuits.arrays import Floats
from circuits.exceptions import InputError


def read_gates(path: Path, network: circuits.Network) -> Floats:
    """V, shape (edges,), from the column `gate` of the table at `path`, or from a bare column or row of numbers."""
    notes: list[str] = []
    # No gate is thousands of volts, so a mark is decimal.
    table = dataclasses.replace(circuits.read_table(path, note=notes.append), decimal=",.")
    others = [name for name in table.columns if name.casefold() not in ("edge", "unnamed 1")]
    if len(table) == 1 and "gate" not in table and len(others) > 2:
        gates = np.concatenate([table.numbers(name) for name in others])
    else:
        gates = table.numbers(others[0] if others in (["0"], ["1"], ["x"]) else "gate")  # As pandas and R name it.
    if len(gates) != network.edge_count:
        counts = f"{path} has {len(gates)} gates, but the network has {network.edge_count} edges."
        raise InputError(" ".join([counts, *notes]))
    _check_volts(path, gates, network)
    # Sorting a spreadsheet moves its rows, but a column of edge numbers keeps the order.
    order = next((name for name in ("edge", "unnamed 1") if name in table and len(table) > 1), None)
    return gates if order is None else gates[_edge_order(table, order)]


def _check_volts(path: Path, gates: Floats, network: circuits.Network) -> None:
    """A few gates may be set a little outside the range in which they learn, as to switch an edge off."""
    gated = network.per_edge(lambda element: element.learns)
    gates, (low, high) = gates[gated], network.gate_ranges[gated].T
    excess = np.maximum(low - gates, gates - high) / (high - low)
    if gated.any() and (excess.max() > 1 or (excess > 0).all()):
        worst = excess.argmax()
        raise InputError(
            f"{path}: {(excess > 0).sum()} of the {len(gates)} gates lie outside {low[worst]:g} to {high[worst]:g} V, "
            f"such as {gates[worst]:g}. Give gates in volts, not millivolts or conductances."
        )


def _edge_order(table: circuits.Sheet, name: str) -> np.ndarray:
    names = pd.Series(table.text(name))
    table.refuse(name, names.duplicated().to_numpy(), "is repeated. List each edge once")
    if table.is_numeric(name):
        numbers = table.numbers(name)
    elif np.isnan(numbers := names.str.extract(r"^\D*(\d+)$")[0].to_numpy(float, na_value=np.nan)).any():
        return np.arange(len(names))
    expected = np.arange(len(names)) + (numbers.min() > 0)
    wrong = ~np.isin(numbers, expected) | pd.Series(numbers).duplicated().to_numpy()
    table.refuse(name, wrong, f"is not a new number from {expected[0]} to {expected[-1]}. List each edge once")
    return np.argsort(numbers)
