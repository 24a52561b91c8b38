"""Fit what sets the node voltages: jumpers, the transistor law, the sources and the read-out."""

import dataclasses
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.fitting import Prior, Values, fit
from circuits.board.calibration.twin import Twin
from circuits.board.recordings.experiment import Pairs
from circuits.board.recordings.recording import Recording
from circuits.network.graph import Network
from circuits.solving.steady_state import solve

_NOISE = 4e-3
"""V. Several times the true misfit, which is systematic: counted as independent, it would swamp the priors."""
_READ_NOISE = 2e-4
_PROBES = 1000
_HOLDING_RESISTANCE = 1e-3


class Probes(NamedTuple):
    gates: Floats
    inputs: Floats
    nodes: Floats


def choose_probes(recordings: Sequence[Recording], copy: str) -> Probes | None:
    """A fixed number of probes of the `free` or `clamped` copy. Checkpoints count by how far the gates have moved."""
    parts, weights = [], []
    for each in recordings:
        if (nodes := getattr(each, f"{copy}_nodes")) is not None:
            moved = np.abs(np.diff(each.gates, axis=0, prepend=np.inf)).max(axis=1)
            parts.append((each.gates[each.probe_checkpoints], each.probe_inputs, nodes))
            weights.append(np.clip(moved, 0.01, 0.5)[each.probe_checkpoints])
    if not parts:
        return None
    weight = np.concatenate(weights)
    chosen = np.random.default_rng(0).choice(len(weight), min(_PROBES, len(weight)), False, weight / weight.sum())
    return Probes(*(np.concatenate(arrays)[chosen] for arrays in zip(*parts, strict=True)))


def find_jumpers(recordings: Sequence[Recording]) -> Pairs:
    """Pairs of undriven nodes whose readings keep together although the gates should pull them apart."""
    layout, probes = recordings[0].layout, choose_probes(recordings, "free")
    assert probes is not None
    unwired = Twin.nominal(layout).read_nodes(layout, probes.gates, probes.inputs)
    measured, expected = ((nodes[:, :, None] - nodes[:, None]).std(axis=0) for nodes in (probes.nodes, unwired))
    together = np.triu(expected > 10 * np.maximum(measured, _READ_NOISE))
    return tuple(
        (first, second)
        for first, second in np.argwhere(together).tolist()
        if not ({first, second} & {*layout.sources} or {(first, second), (second, first)} & {*layout.edges})
    )


def _with_row(array: Floats, row: int, values: Floats) -> Floats:
    changed = array.copy()
    changed[row] = values
    return changed


def fit_free_copy(twin: Twin, probes: Probes) -> tuple[Twin, Values]:
    """Also gives the clamped copy the same transistors. Returns the doubt of each parameter."""
    layout, sources = twin.layout, list(twin.layout.sources)
    edges, nodes = len(layout.edges), layout.node_count

    def build(values: Values) -> Twin:
        # A node that these runs never drove gets a typical source.
        resistance, offset = np.full(nodes, np.median(values["source_resistance"])), np.zeros(nodes)
        resistance[sources], offset[sources] = values["source_resistance"], values["source_offset"]
        return twin.replace(
            threshold=float(values["threshold"]),
            body_effect=float(values["body_effect"]),
            source_resistance=resistance,
            source_offset=offset,
            **{name: np.tile(values[name], (2, 1)) for name in ("threshold_offset", "device_gain")},
            **{name: np.tile(values[name], (2, 1)) for name in ("read_gain", "read_offset")},
        )

    found = fit(
        lambda values: (build(values).read_nodes(layout, probes.gates, probes.inputs) - probes.nodes) / _NOISE,
        {
            "threshold": Prior(twin.element.threshold, 0.3),
            "body_effect": Prior(0.3, 1.0, logarithmic=True),
            "source_resistance": Prior(np.full(len(sources), 10.0), 1.5, logarithmic=True),
            "source_offset": Prior(np.zeros(len(sources)), 5e-3),
            "threshold_offset": Prior(np.zeros(edges), 0.02),
            "device_gain": Prior(np.ones(edges), 0.02, logarithmic=True),
            "read_gain": Prior(np.ones(nodes), 0.005, by_column=True),
            "read_offset": Prior(np.zeros(nodes), 3e-3, by_column=True),
        },
    )
    return build(found.values), found.doubt


@lru_cache
def _with_outputs_held(network: Network) -> Network:
    driven = (*network.sources, *network.output_nodes)
    return dataclasses.replace(
        network,
        sources=driven,
        outputs=(min(set(range(network.node_count)) - set(driven)),),  # A network needs one; it is not read.
        source_resistance=(*network.source_resistances, *[_HOLDING_RESISTANCE] * len(network.output_nodes)),
    )


def read_clamped_nodes(twin: Twin, gates: Floats, inputs: Floats, output_readings: Floats) -> Floats:
    """What would be read at each node of the clamped copy while its output nodes read as given."""
    layout, output = twin.layout, list(twin.layout.output)
    outputs = (output_readings - twin.read_offset[1, output]) / twin.read_gain[1, output]
    applied = np.hstack([inputs + twin.source_offset[list(layout.sources)], outputs])
    voltages = solve(_with_outputs_held(twin.network_for(layout)), gates, applied, chip=twin.chip, twin=1)
    return voltages[:, twin.network_nodes(layout)] * twin.read_gain[1] + twin.read_offset[1]


def fit_clamped_copy(twin: Twin, probes: Probes) -> tuple[Twin, Values]:
    """How the clamped copy's transistors and read-out differ from the free copy's."""
    chip, held = twin.chip, probes.nodes[:, list(twin.layout.output)]

    def build(values: Values) -> Twin:
        return twin.replace(
            threshold_offset=_with_row(chip.threshold_offset, 1, values["clamped_threshold_offset"]),
            device_gain=_with_row(chip.device_gain, 1, values["clamped_device_gain"]),
            read_gain=_with_row(twin.read_gain, 1, values["clamped_read_gain"]),
            read_offset=_with_row(twin.read_offset, 1, values["clamped_read_offset"]),
        )

    found = fit(
        lambda values: (read_clamped_nodes(build(values), probes.gates, probes.inputs, held) - probes.nodes) / _NOISE,
        {
            "clamped_threshold_offset": Prior(chip.threshold_offset[0], 0.005),
            "clamped_device_gain": Prior(chip.device_gain[0], 0.01, logarithmic=True),
            "clamped_read_gain": Prior(twin.read_gain[0], 0.005),
            "clamped_read_offset": Prior(twin.read_offset[0], 3e-3),
        },
    )
    return build(found.values), found.doubt
