"""What the units do: the bytes that each promotes and demotes, and the hubs that justifications run through."""

from typing import Any

import numpy as np

from protocols.boolean_automaton.analyses.ablation import TOP
from protocols.boolean_automaton.model.justification import justify
from protocols.boolean_automaton.model.network import Floats, Trace

BACKBONE = 20
ENTRY_COUNTS = (1, 2, 5, 10, BACKBONE, 50, 100, 200, 500, 1000, 2000, 5000)
_BYTES_SHOWN = 3


def source_shares(trace: Trace) -> tuple[Floats, Floats]:
    """The share of steps whose justification names each unit as a source, and each entry of Wh."""
    steps, units, entries = len(trace.text) - 1, np.zeros(trace.network.units), np.zeros(trace.network.wh.shape)
    for position in range(steps):
        links = [(reason.unit, source.unit) for reason in justify(trace, position).reasons for source in reason.sources]
        units[list({source for _, source in links})] += 1
        for link in links:
            entries[link] += 1
    return units / steps, entries / steps


def _concentration(units: Floats, entries: Floats) -> dict[str, Any]:
    carried = np.sort(entries, axis=None)[::-1].cumsum()[np.array(ENTRY_COUNTS) - 1] / (entries.sum() or 1)
    return {
        "hub_share": units.max(),
        "hub_curve": np.sort(units)[::-1],
        "backbone_share": carried[ENTRY_COUNTS.index(BACKBONE)],
        "backbone_curve": carried,
    }


def measure(trace: Trace, scrambled: Trace, knockout_costs: Floats) -> dict[str, Any]:
    top, occurring = np.argsort(-knockout_costs, kind="stable")[:TOP], np.unique(trace.text)
    by_weight = occurring[np.argsort(trace.network.wy[occurring][:, top].T, kind="stable")]
    units, entries = source_shares(trace)
    backbone = np.unravel_index(np.argsort(-entries, axis=None, kind="stable")[:BACKBONE], entries.shape)
    return {
        "top_units": top,
        "top_unit_promotes": by_weight[:, ::-1][:, :_BYTES_SHOWN],
        "top_unit_demotes": by_weight[:, :_BYTES_SHOWN],
        "unit_source_share": units,
        "backbone_entries": np.transpose(backbone),
        "backbone_entry_shares": entries[backbone],
        **_concentration(units, entries),
        **{f"scrambled_{name}": value for name, value in _concentration(*source_shares(scrambled)).items()},
    }
