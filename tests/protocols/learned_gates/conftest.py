import pytest

from protocols.command import run_study
from protocols.learned_gates.model import data
from protocols.learned_gates.settings import Settings


@pytest.fixture(scope="session")
def quick_run(tmp_path_factory):
    """A finished quick run's settings, and the code of every data set that it drew."""
    settings = Settings(quick=True, seeds=1, updates=120, threads=1, out=tmp_path_factory.mktemp("learned_gates"))
    codes, histories = set(), data.DataSet.histories
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(data.DataSet, "histories", lambda self: codes.add(self.code) or histories(self))
        run_study(settings)
    return settings, codes
