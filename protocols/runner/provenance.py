"""What a result was computed with."""

import hashlib
import platform
from importlib import metadata, resources
from pathlib import Path

_PACKAGES = ("analysis", "circuits", "netlists", "numba_kernels", "protocols")
_DISTRIBUTIONS = ("clln-lab", "numpy", "scipy", "numba", "llvmlite", "networkx", "pandas", "pymetis", "pyspice")


def source_fingerprint() -> str:
    digest = hashlib.sha256()
    for package in _PACKAGES:
        for path in sorted(Path(str(resources.files(package))).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in _DISTRIBUTIONS}
