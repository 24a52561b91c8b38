"""What the text alone allows: skip-gram tables, and the entropy identity on their contexts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import entr

from protocols.boolean_automaton.model.text import BYTES, Text, byte_shares, first_half, held_out

Labels = NDArray[np.int64]

DEEPEST_OFFSET = 30
_CHOSEN_OFFSETS = 8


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


def measure(text: Text, rng: np.random.Generator) -> dict[str, Any]:
    """Columns with one entry for each number of offsets, from none to eight. Each control picks its own offsets."""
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
    return pd.DataFrame(rows).to_dict("list")
