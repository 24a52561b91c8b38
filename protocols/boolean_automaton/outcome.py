"""Everything that one run of the study measured."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from protocols.boolean_automaton.gates import CONDITION_NAMES
from protocols.boolean_automaton.model.justification import Justification


@dataclass(frozen=True)
class Outcome:
    """`networks` holds each network's condition, seed and measurements, by name. `origin` labels the text."""

    origin: str
    networks: dict[str, dict[str, Any]]
    unigram: dict[str, float]
    construction: dict[str, Any]
    patterns: dict[str, Any]
    justification: Justification

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row a network: its single numbers, beside the baselines that it is compared with."""
        baselines = {f"unigram_{name}": bpc for name, bpc in self.unigram.items()} | self.construction
        rows = [
            {"network": name, "status": "ok", "text": self.origin, **measured, **baselines}
            for name, measured in self.networks.items()
        ]
        return pd.DataFrame([{key: np.asarray(x).item() for key, x in row.items() if np.ndim(x) == 0} for row in rows])

    @cached_property
    def arms(self) -> dict[str, dict[str, Any]]:
        """For each condition, by its display name, every measurement stacked over seeds."""
        grouped: dict[str, list[dict[str, Any]]] = {}
        for measured in self.networks.values():
            grouped.setdefault(CONDITION_NAMES[measured["condition"]], []).append(measured)
        return {name: {key: np.array([row[key] for row in rows]) for key in rows[0]} for name, rows in grouped.items()}
