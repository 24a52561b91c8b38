"""A seed's independent random streams. None depends on the backbone or the condition, which is what pairs runs."""

import numpy as np

_PURPOSES = ("weights", "noise", "parts", "order", "split", "check")


def stream(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, _PURPOSES.index(purpose)])
