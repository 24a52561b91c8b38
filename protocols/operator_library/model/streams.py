"""Random streams, one for each part of an experiment."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Streams:
    """`streams("world")` starts a generator that depends only on the root, the replicate and that name."""

    root: int
    replicate: int = 0

    def __call__(self, part: str) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.root, spawn_key=(self.replicate, *part.encode())))
