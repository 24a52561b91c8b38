"""How far back the state depends on the text: change one byte and replay. Dominant offsets and PMI alignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocols.boolean_automaton.analyses.patterns import DEEPEST_OFFSET
from protocols.boolean_automaton.model.network import Floats, Network, Trace, divergence
from protocols.boolean_automaton.model.text import BYTES, Text, byte_shares, first_half

Positions = NDArray[np.intp]

DEEP = 10
_PUBLISHED_PROBES = (42, 60, 80, 100, 120, *range(150, 501, 50))
_PUBLISHED_PMI_PROBES = (42, 80, 100, 150, 200, 300, 400, 500)
_SKIP_GRAM_OFFSETS = np.array([1, 3, 8, 20])
_PMI_DEPTH, _PMI_THRESHOLD = 20, 0.5
_BLOCK = 256
# The opening bytes can choose the attractor of the whole run, and only the deepest offsets would reach them.
_FIRST_PROBE = 2 * DEEPEST_OFFSET


@dataclass(frozen=True)
class Response:
    """The effect at each probed step t of replacing the byte at t − d. Row d runs from 0 to `DEEPEST_OFFSET`.

    `flips` is the share of probes at which each unit's sign changed, `kl` the mean output KL, and `loss_change`
    holds |Δℓ| for each probe.
    """

    probes: Positions
    flips: Floats
    kl: Floats
    loss_change: Floats

    def dominant_offsets(self) -> Positions:
        """0 for a unit whose sign no earlier byte changes."""
        return np.where(self.flips[1:].any(axis=0), self.flips[1:].argmax(axis=0) + 1, 0)


def respond(trace: Trace, replacements: Text, probes: Positions) -> Response:
    """One replay from each replaced byte serves every probe that it reaches."""
    network, text = trace.network, trace.text
    depths = DEEPEST_OFFSET + 1
    flips, kl, loss_change = np.zeros((depths, network.units)), np.zeros(depths), np.zeros((depths, len(probes)))
    starts = np.unique(probes[:, None] - np.arange(depths))
    for block in np.array_split(starts, -(-len(starts) // _BLOCK)):
        reached = slice(*np.searchsorted(probes, [block[0], block[-1] + depths]))
        unchanged = network.log_chances(trace.states[probes[reached]])
        states = trace.previous[block]
        for depth in range(depths):
            steps = block + depth
            states = np.tanh(network.step(states, text.take(steps, mode="clip") if depth else replacements[block]))
            steps, rows, columns = np.intersect1d(steps, probes[reached], assume_unique=True, return_indices=True)
            before, after = unchanged[columns], network.log_chances(states[rows])
            flips[depth] += ((states[rows] >= 0) != (trace.states[steps] >= 0)).sum(axis=0)
            kl[depth] += divergence(before, after).sum()
            targets = np.arange(len(steps)), text[steps + 1]
            loss_change[depth, reached.start + columns] = abs(after[targets] - before[targets]) / np.log(2)
    return Response(probes, flips / len(probes), kl / len(probes), loss_change)


def other_bytes(text: Text, rng: np.random.Generator) -> Text:
    """For each position a different byte, drawn evenly from those that the text uses."""
    alphabet, places = np.unique(text, return_inverse=True)
    return alphabet[(places + rng.integers(1, len(alphabet), len(text))) % len(alphabet)]


def associated(counted: Text, text: Text, probes: Positions) -> NDArray[np.bool_]:
    """Row d − 1 says whether each probe's target has a high PMI, in `counted`, with the byte d places before it."""
    shares, rows = byte_shares(counted, 0), []
    for depth in range(1, _PMI_DEPTH + 1):
        pairs = np.bincount(counted[:-depth].astype(int) * BYTES + counted[depth:], minlength=BYTES**2)
        earlier, target = text[probes + 1 - depth].astype(int), text[probes + 1]
        joint = pairs[earlier * BYTES + target] / (len(counted) - depth)
        rows.append(joint > 2**_PMI_THRESHOLD * shares[earlier] * shares[target])
    return np.array(rows)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _alignment(effects: Floats, aligned: NDArray[np.bool_]) -> float:
    return _share(effects[aligned].sum(), effects.sum())


def _summary(response: Response, prefix: str = "") -> dict[str, Any]:
    dominant, flips = response.dominant_offsets(), response.flips.sum(axis=1)
    results = {
        "unit_dominant_offset": dominant,
        "flips_by_offset": flips,
        "kl_by_offset": response.kl,
        "peak_offset": np.bincount(dominant).argmax(),
        "deep_share": (dominant > DEEP).mean(),
        "skip_gram_offset_share": _share(flips[_SKIP_GRAM_OFFSETS].sum(), flips[1:].sum()),
    }
    return {prefix + name: value for name, value in results.items()}


def published_recipe(trace: Trace) -> dict[str, Any]:
    """Thirteen probes, and a replacement byte that plain text never holds."""
    text, probes = trace.text, np.array(_PUBLISHED_PROBES)
    response = respond(trace, text ^ np.uint8(128), probes[probes < len(text) - 1])
    chosen = np.isin(response.probes, _PUBLISHED_PMI_PROBES)
    alignment = _alignment(response.loss_change[:_PMI_DEPTH, chosen], associated(text, text, response.probes[chosen]))
    return _summary(response, "probed_") | {"probed_pmi_alignment": alignment}


def measure(trace: Trace, scrambled: Sequence[Network], rng: np.random.Generator) -> dict[str, Any]:
    """The scrambled networks show how far errors travel through weights of this size without any learning."""
    text = trace.text
    replacements, probes = other_bytes(text, rng), np.arange(_FIRST_PROBE, len(text) - 1)
    response = respond(trace, replacements, probes)
    controls = [_summary(respond(control.run(text), replacements, probes)) for control in scrambled]
    effects, aligned = response.loss_change[:_PMI_DEPTH], associated(text, text, probes)
    late = probes >= len(first_half(text))
    return {
        **published_recipe(trace),
        **_summary(response),
        "scrambled_unit_dominant_offset": np.array([control["unit_dominant_offset"] for control in controls]),
        **{
            f"scrambled_{name}": np.mean([control[name] for control in controls], axis=0)
            for name in ("deep_share", "flips_by_offset", "kl_by_offset")
        },
        "pmi_alignment": _alignment(effects, aligned),
        "pmi_alignment_shuffled": _alignment(rng.permuted(effects, axis=1), aligned),
        "pmi_alignment_held_out": _alignment(effects[:, late], associated(first_half(text), text, probes[late])),
    }
