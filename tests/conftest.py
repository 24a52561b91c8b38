import functools
import os
import shutil

import hypothesis
import pytest

# Idle BLAS threads spin, and take the cores from the other test processes. This comes before NumPy's first import.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
hypothesis.settings.load_profile("seeded")


@functools.cache
def _why_no_spice():
    import circuits
    import netlists

    try:
        netlists.ngspice_version()
    except circuits.InputError as error:
        return str(error)
    return None if shutil.which("ngspice") else "The ngspice program is not on PATH. Install the package ngspice."


@pytest.fixture(scope="session", autouse=True)
def _own_cache_of_tables(tmp_path_factory):
    """A table from an earlier run would hide a fault in making one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLLN_TABLE_CACHE", str(tmp_path_factory.mktemp("tables")))
        yield


@pytest.fixture
def without_figures(monkeypatch):
    """Drawing takes longer than most small studies do. Their tables, summary and report are still written."""
    monkeypatch.setattr("analysis.publication.render_all", lambda figures, processes: [{"png": b""} for _ in figures])


def pytest_configure(config):
    config.addinivalue_line("markers", "spice: needs ngspice; skipped without it, or failed if CLLN_REQUIRE_SPICE=1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("spice") and (reason := _why_no_spice()):
        (pytest.fail if os.environ.get("CLLN_REQUIRE_SPICE") == "1" else pytest.skip)(reason)
