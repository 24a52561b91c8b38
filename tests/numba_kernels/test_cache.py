import os
import shutil
import subprocess
import sys

import pytest
from numba import types

from numba_kernels.compilation import function_pointer

KERNEL = """
from callee import law
from numba_kernels.compilation import kernel

@kernel
def run(value):
    return law(value)

print(run(10.0), sum(run.stats.cache_hits.values()))
"""
CALLEE = """
from numba_kernels.compilation import inline

@inline
def law(value):
    return {} * value
"""


def run(folder, factor, cache, **environment):
    folder.mkdir(exist_ok=True)
    (folder / "caller.py").write_text(KERNEL)
    (folder / "callee.py").write_text(CALLEE.format(factor))
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache), **environment}
    return subprocess.check_output([sys.executable, "-B", folder / "caller.py"], text=True, env=environment).split()


def test_a_kernel_is_keyed_on_what_it_calls_and_on_the_cpu_but_not_on_its_path(tmp_path):
    first, second, cache = tmp_path / "first", tmp_path / "second", tmp_path / "cache"
    assert run(first, 2, cache) == ["20.0", "0"]
    shutil.copytree(first, second)
    (second / "unrelated.py").write_text("")
    assert run(second, 2, cache) == ["20.0", "1"]
    assert run(first, 3, cache) == ["30.0", "0"]
    assert run(first, 2, cache, NUMBA_CPU_NAME="generic") == ["20.0", "0"]


@pytest.fixture
def scaler(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))

    def build(factor):
        compiled = function_pointer(lambda value: factor * value, types.float64(types.float64), f"times {factor}")
        return compiled.ctypes(10.0), compiled.cache_hits

    return build


def test_generated_functions_are_cached_under_their_keys(scaler):
    assert [scaler(2), scaler(3), scaler(2), scaler(3)] == [(20, 0), (30, 0), (20, 1), (30, 1)]


@pytest.mark.parametrize("damage", ["empty", "truncated", "flipped", "swapped"])
def test_a_damaged_entry_is_compiled_again_and_mended(scaler, tmp_path, damage):
    scaler(2)
    (entry,) = (tmp_path / "cache").iterdir()
    scaler(3)
    (other,) = set(entry.parent.iterdir()) - {entry}
    stored = entry.read_bytes()
    flipped = stored[:500] + bytes([stored[500] ^ 1]) + stored[501:]
    entry.write_bytes(
        {"empty": b"", "truncated": stored[:-9], "flipped": flipped, "swapped": other.read_bytes()}[damage]
    )
    assert [scaler(2), scaler(2)] == [(20, 0), (20, 1)]


def test_an_unwritable_cache_costs_a_compilation(scaler, tmp_path):
    (tmp_path / "cache").write_text("a file stands where the folder would")
    assert [scaler(2), scaler(2)] == [(20, 0), (20, 0)]
