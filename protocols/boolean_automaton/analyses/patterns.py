"""What the text alone allows: its patterns, skip-gram tables, the synergy of offsets, and the entropy identity."""

import itertools
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import entr

from protocols.boolean_automaton.model.text import BYTES, Text, byte_shares, first_half, held_out

Labels = NDArray[np.int64]

DEEPEST_OFFSET = 30
OFFSET_PAIRS = tuple(itertools.combinations(range(1, DEEPEST_OFFSET + 1), 2))
_CHOSEN_OFFSETS, _HIGHEST_ORDER = 8, 12


def classes(text: Text, offsets: Sequence[int], start: int) -> Labels:
    """Number the positions from `start` on by the bytes that stand `offsets` before them."""
    labels = np.zeros(len(text) - start, np.int64)
    for offset in offsets:
        labels = _refine(labels, text[start - offset : len(text) - offset])
    return labels


def _refine(labels: Labels, symbols: Text) -> Labels:
    return pd.factorize(labels * BYTES + symbols)[0]


def boltzmann_entropy(labels: Labels) -> float:
    """The mean over positions of log2 of the size of the position's class."""
    return float(np.log2(np.bincount(labels)[labels]).mean())


def shannon_entropy(labels: Labels) -> float:
    return float(entr(np.bincount(labels) / len(labels)).sum() / np.log(2))


def _table_bpc(contexts: Labels, targets: Text) -> float:
    patterns = _refine(contexts, targets)
    return float(np.log2(np.bincount(contexts)[contexts] / np.bincount(patterns)[patterns]).mean())


def greedy_offsets(text: Text) -> list[int]:
    """Offsets in the order in which each lowers the table's cost the most, the smallest on ties."""
    chosen: list[int] = []
    for _ in range(_CHOSEN_OFFSETS):
        start = max(chosen, default=0)
        known = classes(text, chosen, start)
        costs = {}
        for offset in range(1, DEEPEST_OFFSET + 1):
            if offset not in chosen:
                first = max(start, offset)
                costs[offset] = _table_bpc(
                    _refine(known[first - start :], text[first - offset : -offset]), text[first:]
                )
        chosen.append(min(costs, key=costs.__getitem__))
    return chosen


def describe_table(text: Text, offsets: Sequence[int]) -> dict[str, float]:
    """An unsmoothed table's size and cost, with both sides of the entropy identity."""
    start = max(offsets, default=0)
    contexts = classes(text, offsets, start)
    patterns = _refine(contexts, text[start:])
    bpc = _table_bpc(contexts, text[start:])
    residuals = [shannon_entropy(part) + boltzmann_entropy(part) - np.log2(len(part)) for part in (contexts, patterns)]
    residuals.append(boltzmann_entropy(contexts) - boltzmann_entropy(patterns) - bpc)
    return {
        "positions": len(contexts),
        "contexts": int(contexts.max()) + 1,
        "context_entropy": shannon_entropy(contexts),
        "patterns": int(patterns.max()) + 1,
        "bpc": bpc,
        "context_boltzmann": boltzmann_entropy(contexts),
        "pattern_boltzmann": boltzmann_entropy(patterns),
        "pattern_entropy": shannon_entropy(patterns),
        "identity_residual": float(np.abs(residuals).max()),
    }


def held_out_bpc(text: Text, offsets: Sequence[int]) -> float:
    """Count on the first half and score the second. Each table adds one pseudo-observation of the one before it."""
    known = first_half(text)
    chances = byte_shares(known)[text]
    for count in range(1, len(offsets) + 1):
        start = max(offsets[:count])
        contexts = classes(text, offsets[:count], start)
        pattern_counts, context_counts = (
            np.bincount(labels[: len(known) - start], minlength=len(labels))[labels]
            for labels in (_refine(contexts, text[start:]), contexts)
        )
        chances[start:] = (pattern_counts + chances[start:]) / (context_counts + 1)
    return held_out(-np.log2(chances[1:]))


def inventory(text: Text) -> list[int]:
    """For each order k, the distinct pairs of the last k bytes and the next."""
    return [int(classes(text, range(order + 1), order).max()) + 1 for order in range(1, _HIGHEST_ORDER + 1)]


def synergies(text: Text) -> list[float]:
    """I(Y; Xa, Xb) − I(Y; Xa) − I(Y; Xb) in bits for each of `OFFSET_PAIRS`, all over the same positions."""

    @cache
    def cost(*offsets: int) -> float:
        return _table_bpc(classes(text, offsets, DEEPEST_OFFSET), text[DEEPEST_OFFSET:])

    return [cost(a) + cost(b) - cost(a, b) - cost() for a, b in OFFSET_PAIRS]


def hierarchy(measured: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The tables of `measure`, between a uniform guess and one class for every position. Both ends are exact."""
    columns = ["positions", "contexts", "context_boltzmann", "context_entropy", "patterns", "pattern_boltzmann", "bpc"]
    tables = pd.DataFrame({name: measured[name] for name in [*columns, "shuffled_bpc", "held_out_bpc"]})
    levels = ["Byte frequencies", *(f"Add offset {offset}" for offset in measured["added_offset"][1:])]
    count = int(measured["positions"][0])
    uniform = dict.fromkeys(["bpc", "shuffled_bpc", "held_out_bpc"], np.log2(BYTES))
    uniform |= {"positions": count, "contexts": 1, "context_boltzmann": np.log2(count), "context_entropy": 0.0}
    full = dict(zip(columns, [count, count, 0.0, np.log2(count), count, 0.0, 0.0], strict=True), shuffled_bpc=0.0)
    rows = zip(["Uniform", *levels, "Full"], [uniform, *tables.to_dict("records"), full], strict=True)
    return [{"level": level, **row} for level, row in rows]


def measure(text: Text, rng: np.random.Generator) -> dict[str, Any]:
    """The inventory, the synergies, and columns for none to eight offsets. Each control picks its own offsets."""
    shuffled = rng.permutation(text)
    offsets, shuffled_offsets, clean_offsets = map(greedy_offsets, (text, shuffled, first_half(text)))
    rows = [
        {
            "added_offset": [0, *offsets][count],
            **describe_table(text, offsets[:count]),
            "shuffled_bpc": describe_table(shuffled, shuffled_offsets[:count])["bpc"],
            "held_out_bpc": held_out_bpc(text, clean_offsets[:count]),
        }
        for count in range(_CHOSEN_OFFSETS + 1)
    ]
    controls = {"": text, "shuffled_": shuffled}
    return {
        **pd.DataFrame(rows).to_dict("list"),
        **{f"{prefix}inventory": inventory(each) for prefix, each in controls.items()},
        **{f"{prefix}synergy": synergies(each) for prefix, each in controls.items()},
    }
