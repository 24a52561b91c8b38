import subprocess
import sys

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


def test_an_edit_to_a_callee_in_another_file_recompiles_the_kernel(tmp_path):
    def run(factor):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor))
        return subprocess.check_output([sys.executable, "-B", tmp_path / "caller.py"], text=True).split()

    (tmp_path / "caller.py").write_text(KERNEL)
    assert [run(2), run(2), run(3)] == [["20.0", "0"], ["20.0", "1"], ["30.0", "0"]]
