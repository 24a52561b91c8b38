import numpy as np
import pytest

from protocols.plugin_transfer.data import DataSet


@pytest.fixture(scope="session")
def blobs():
    """Three overlapping classes. The 75 training rows end in a short batch and a short block."""
    random, labels = np.random.default_rng(0), np.arange(123) % 3
    return DataSet("blobs", random.normal(size=(3, 5))[labels] + 0.7 * random.normal(size=(123, 5)), labels)
