import functools
import os
import shutil

import hypothesis
import pytest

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


def pytest_configure(config):
    config.addinivalue_line("markers", "spice: needs ngspice; skipped without it, or failed if CLLN_REQUIRE_SPICE=1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("spice") and (reason := _why_no_spice()):
        (pytest.fail if os.environ.get("CLLN_REQUIRE_SPICE") == "1" else pytest.skip)(reason)
