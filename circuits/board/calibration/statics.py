"""Fit what sets the node voltages: jumpers, the transistor law, the sources and the read-out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from circuits.arrays import Floats
from circuits.board.calibration.fitting import Fit, Misfit, Prior, Values, fit
from circuits.board.calibration.response import Response
from circuits.board.calibration.twin import BoardTwin
from circuits.board.recordings.experiment import Pairs, known_mean
from circuits.board.recordings.recording import Recording

_NOISE, _SYSTEMATIC = 4e-3, 4
"""V: a first guess of a reading's noise. Then it is this many times the misfit, which is mostly systematic: counted as
independent, it would swamp the priors."""
_READ_NOISE = 2e-4
_PROBES = 1000


class Probes(NamedTuple):
    gates: Floats
    inputs: Floats
    nodes: Floats
    free_nodes: Floats


def choose_probes(recordings: Sequence[Recording], copy: str) -> Probes | None:
    """A fixed number of probes of the `free` or `clamped` copy. Checkpoints count by how far the gates have moved."""
    parts, weights = [], []
    for each in recordings:
        if (nodes := getattr(each, f"{copy}_nodes")) is not None:
            # The clamped copy is known only where its held outputs were read.
            read = np.isfinite(nodes).any(axis=1) if copy == "free" else np.isfinite(nodes[:, each.output]).all(axis=1)
            kept = each.sure_probes[read[each.sure_probes]]
            checkpoints, gates = each.probe_checkpoints[kept], each.filled_gates
            moved = np.abs(np.diff(gates, axis=0, prepend=np.inf)).max(axis=1)
            parts.append((gates[checkpoints], each.probe_inputs[kept], nodes[kept], each.free_nodes[kept]))
            weights.append(np.clip(moved, 0.01, 0.5)[checkpoints])
    if not sum(map(len, weights)):
        return None
    weight = np.concatenate(weights)
    chosen = np.random.default_rng(0).choice(len(weight), min(_PROBES, len(weight)), False, weight / weight.sum())
    return Probes(*(np.concatenate(arrays)[chosen] for arrays in zip(*parts, strict=True)))


def _spread_of_differences(nodes: Floats) -> Floats:
    differences = nodes.T[:, None] - nodes.T
    return np.sqrt(known_mean((differences - known_mean(differences)[..., None]) ** 2))


def find_jumpers(recordings: Sequence[Recording]) -> Pairs:
    """Pairs of undriven nodes whose readings keep together although the gates should pull them apart."""
    layout, probes = recordings[0].layout, choose_probes(recordings, "free")
    if probes is None:
        return ()
    unwired = BoardTwin.nominal(layout).read_nodes(layout, probes.gates, probes.inputs)
    measured, expected = map(_spread_of_differences, (probes.nodes, np.where(np.isnan(probes.nodes), np.nan, unwired)))
    together = np.triu(expected > 10 * np.maximum(measured, _READ_NOISE))
    return tuple(
        (first, second)
        for first, second in np.argwhere(together).tolist()
        if not ({first, second} & {*layout.sources} or {(first, second), (second, first)} & {*layout.edges})
    )


def _read(twin: BoardTwin, copy: int, state: Response) -> Floats:
    return state.voltages[:, twin.network_nodes(twin.layout)] * twin.read_gain[copy] + twin.read_offset[copy]


def _own_slopes(twin: BoardTwin, copy: int, state: Response) -> Values:
    """Of the readings, by the copy's transistors and its read-out. Shape (probes, nodes, entries)."""
    index = twin.network_nodes(twin.layout)
    by_current, each_node = state.by_current[:, index], np.eye(len(index))
    return {
        "threshold_offset": -by_current * state.transconductances[:, None],
        "device_gain": by_current * (state.currents / twin.chip.device_gain[copy])[:, None],
        "read_gain": state.voltages[:, index, None] * each_node,
        "read_offset": np.tile(each_node, (len(by_current), 1, 1)),
    }


def _fit_readings(
    misses: Callable[[Values], tuple[Floats, Callable[[], Iterable[Floats]]]], priors: Mapping[str, Prior]
) -> Fit:
    """`misses` gives volts of shape (probes, nodes), and their slopes by each prior in turn."""

    def misfit(noise: float, values: Values) -> list[Misfit]:
        volts, slopes = misses(values)
        return [Misfit(volts.ravel() / noise, lambda: np.dstack([*slopes()]).reshape(volts.size, -1) / noise)]

    rough = fit(partial(misfit, _NOISE), priors, trials=5)
    noise = _SYSTEMATIC * max(np.sqrt(np.nanmean(misses(rough.values)[0] ** 2)), _READ_NOISE)
    return fit(partial(misfit, noise), priors, rough.point)


def fit_free_copy(twin: BoardTwin, probes: Probes) -> tuple[BoardTwin, Values]:
    """Also gives the clamped copy the same transistors. Returns the doubt of each parameter."""
    layout, sources, index = twin.layout, list(twin.layout.sources), twin.network_nodes(twin.layout)
    edges, nodes = len(layout.edges), layout.node_count
    priors = {
        "threshold": Prior(twin.element.threshold, 0.3),
        "body_effect": Prior(0.3, 1.0, logarithmic=True),
        "source_resistance": Prior(np.full(len(sources), 10.0), 1.5, logarithmic=True),
        "source_offset": Prior(np.zeros(len(sources)), 5e-3),
        "threshold_offset": Prior(np.zeros(edges), 0.02),
        "device_gain": Prior(np.ones(edges), 0.02, logarithmic=True),
        "read_gain": Prior(np.ones(nodes), 0.005),
        "read_offset": Prior(np.zeros(nodes), 3e-3),
    }

    def build(values: Values) -> BoardTwin:
        # A node that these runs never drove gets a typical source.
        resistance, offset = np.full(nodes, np.median(values["source_resistance"])), np.zeros(nodes)
        resistance[sources], offset[sources] = values["source_resistance"], values["source_offset"]
        return twin.replace(
            threshold=float(values["threshold"]),
            body_effect=float(values["body_effect"]),
            source_resistance=np.tile(resistance, (2, 1)),
            source_offset=offset,
            **{name: np.tile(values[name], (2, 1)) for name in ("threshold_offset", "device_gain")},
            **{name: np.tile(values[name], (2, 1)) for name in ("read_gain", "read_offset")},
        )

    def misses(values: Values) -> tuple[Floats, Callable[[], Iterable[Floats]]]:
        built = build(values)
        state = Response(built, layout, 0, probes.gates, probes.inputs)
        readings = _read(built, 0, state)

        def slopes() -> Iterable[Floats]:
            own, by_source = _own_slopes(built, 0, state), state.by_applied[:, index]
            moved = built.replace(body_effect=built.element.body_effect + 1e-3)
            yield own["threshold_offset"].sum(axis=2, keepdims=True)
            yield (moved.read_nodes(layout, probes.gates, probes.inputs) - readings)[..., None] / 1e-3
            yield from (state.by_source_resistance[:, index], by_source, *own.values())

        return readings - probes.nodes, slopes

    found = _fit_readings(misses, priors)
    return build(found.values), found.doubt


def _clamped_state(twin: BoardTwin, gates: Floats, inputs: Floats, output_readings: Floats) -> Response:
    output = list(twin.layout.output)
    held = (output_readings - twin.read_offset[1, output]) / twin.read_gain[1, output]
    return Response(twin, twin.layout, 1, gates, inputs, held)


def read_clamped_nodes(twin: BoardTwin, gates: Floats, inputs: Floats, output_readings: Floats) -> Floats:
    """What would be read at each node of the clamped copy while its output nodes read as given."""
    return _read(twin, 1, _clamped_state(twin, gates, inputs, output_readings))


def fit_clamped_copy(twin: BoardTwin, probes: Probes) -> tuple[BoardTwin, Values]:
    """How the clamped copy's sources, transistors and read-out differ from the free copy's."""
    output, sources, index = list(twin.layout.output), list(twin.layout.sources), twin.network_nodes(twin.layout)
    # Edges learn from the small difference of the copies. What the model misses in both must not count toward it.
    nodes = probes.nodes + np.nan_to_num(twin.read_nodes(twin.layout, probes.gates, probes.inputs) - probes.free_nodes)
    priors = {
        "source_resistance": Prior(twin.source_resistance[0, sources], 0.3, logarithmic=True),
        "threshold_offset": Prior(twin.chip.threshold_offset[0], 0.005),
        "device_gain": Prior(twin.chip.device_gain[0], 0.01, logarithmic=True),
        "read_gain": Prior(twin.read_gain[0], 0.005),
        "read_offset": Prior(twin.read_offset[0], 3e-3),
    }

    def build(values: Values) -> BoardTwin:
        rows, resistance = (
            {name: np.array([priors[name].centre, row]) for name, row in values.items()},
            twin.source_resistance.copy(),
        )
        resistance[:, sources] = rows["source_resistance"]
        return twin.replace(**rows | {"source_resistance": resistance})

    def misses(values: Values) -> tuple[Floats, Callable[[], Iterable[Floats]]]:
        built = build(values)
        state = _clamped_state(built, probes.gates, probes.inputs, nodes[:, output])

        def slopes() -> Iterable[Floats]:
            # An error in reading an output moves the voltage at which it is taken to be held.
            own, by_held = _own_slopes(built, 1, state), state.by_applied[:, index, -len(output) :]
            own["read_gain"][:, :, output] -= by_held * state.applied[:, None, -len(output) :]
            own["read_offset"][:, :, output] -= by_held
            return state.by_source_resistance[:, index, : len(sources)], *own.values()

        return _read(built, 1, state) - nodes, slopes

    found = _fit_readings(misses, priors)
    return build(found.values), {f"clamped_{name}": doubt for name, doubt in found.doubt.items()}
