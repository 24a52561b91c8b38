import os

import pytest

import circuits
from protocols.board_twin import simulated


@pytest.fixture(scope="session")
def synthetic():
    return simulated.simulated_recordings(seed=0)


@pytest.fixture(scope="session")
def released():
    """The real board's recordings, which are not part of the project."""
    if not os.environ.get("CLLN_RECORDINGS"):
        pytest.skip("CLLN_RECORDINGS does not name a folder of the board's recordings.")
    pytest.importorskip("matio")
    return circuits.read_recordings(os.environ["CLLN_RECORDINGS"])
