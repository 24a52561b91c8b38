import math
import subprocess
import sys

import pytest

from circuits import machine

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not set these limits")


@pytest.mark.parametrize(
    ("membership", "limits", "expected"),
    [
        (
            "0::/job/step",
            {"job/memory.max": "1000", "job/step/memory.max": "max", "job/cpu.max": "50 100"},
            (0.5, 1000),
        ),
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, (math.inf, math.inf)),
        # A container sees its own group as the root, under the host's name for it.
        (
            "5:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/",
            {
                "memory/memory.limit_in_bytes": "2000",
                "cpu,cpuacct/cpu.cfs_quota_us": "100",
                "cpu,cpuacct/cpu.cfs_period_us": "100",
            },
            (1, 2000),
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, (math.inf, math.inf)),
    ],
)
def test_control_groups_bind(tmp_path, monkeypatch, membership, limits, expected):
    for name, text in {"membership": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_group_limits", machine._group_limits.__wrapped__)
    assert machine._group_limits() == expected
    if expected[0] < math.inf:
        assert (machine.cores(), machine.memory()) == (1, expected[1])


def test_affinity_and_ulimit_bind():
    script = """
import os, resource
from circuits import machine
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
assert machine.cores() == 1 and 0 < machine.memory() < 10**9
"""
    subprocess.run([sys.executable, "-c", script], check=True)
