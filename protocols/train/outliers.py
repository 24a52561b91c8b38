"""Keep a few wild values from squeezing all the others into a sliver of the voltage range."""

import numpy as np

from circuits import Dataset
from circuits.arrays import Floats

REACH = 4
"""How far a value may lie beyond the middle 80% of its column, in widths of that middle."""


def feature_limits(data: Dataset, training: np.ndarray) -> Floats:
    """The least and the most that each feature may be, shape (2, features). Infinite where nothing is clipped."""
    features, labels = data.features[training], data.labels[training]
    low, high = np.quantile(features, [0.1, 0.9], axis=0)
    is_wild = (high > low) & ((features < low - REACH * (high - low)) | (features > high + REACH * (high - low)))
    limits = np.tile([[-np.inf], [np.inf]], features.shape[1])

    def explained(values: Floats) -> float:
        """In proportion to the correlation with the label, or with the classes as 0/1 columns."""
        scores = (values - values.mean()) / values.std()
        return float(np.linalg.norm(np.bincount(labels, scores) if data.classes else scores @ labels))

    for column in np.flatnonzero(is_wild.any(axis=0)):
        values = features[:, column]
        usual = values[~is_wild[:, column]]
        # A long tail that the label follows is signal.
        if explained(values.clip(usual.min(), usual.max())) > explained(values):
            limits[:, column] = usual.min(), usual.max()
    return limits
