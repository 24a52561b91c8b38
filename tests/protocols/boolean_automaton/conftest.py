import numpy as np
import pytest

from protocols.boolean_automaton import Network, read_text


@pytest.fixture(scope="session")
def text():
    return read_text(length=200)


@pytest.fixture(scope="session")
def network():
    """Random weights large enough that the recurrence matters."""
    rng = np.random.default_rng(1)
    scales = {"wx": 0.7, "wh": 0.1, "bh": 0.2, "wy": 0.2, "by": 0.5}
    arrays = Network.initial(rng).arrays()
    return Network(**{name: rng.normal(0, scale, arrays[name].shape) for name, scale in scales.items()})


@pytest.fixture(scope="session")
def trace(network, text):
    return network.run(text)


@pytest.fixture
def weights(network):
    return {name: array.astype(float) for name, array in network.arrays().items()}


@pytest.fixture
def rng():
    return np.random.default_rng(2)
