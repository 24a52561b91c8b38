"""What a result was computed with."""

import hashlib
import os
import platform
from importlib import metadata, resources
from pathlib import Path

from analysis.files import digest

_PACKAGES = ("analysis", "circuits", "netlists", "numba_kernels", "protocols")
_DISTRIBUTIONS = ("clln-lab", "numpy", "scipy", "numba", "llvmlite", "networkx", "pandas", "pymetis", "pyspice")


def source_fingerprint() -> str:
    sha256 = hashlib.sha256()
    for package in _PACKAGES:
        root = Path(str(resources.files(package)))
        for parts in sorted(path.relative_to(root).parts for path in root.rglob("*.py")):
            # Editors leave hidden copies and dangling links, and a checkout on Windows has other line ends.
            if not any(part.startswith(".") for part in parts):
                sha256.update(root.joinpath(*parts).read_bytes().replace(b"\r\n", b"\n"))
    return sha256.hexdigest()[:16]


def input_fingerprint(path: Path) -> str:
    """A file is known by its content, and a folder by its full path: its study pins what it reads there."""
    return digest(path) if os.path.isfile(path) else os.path.realpath(path)  # noqa: PTH113, which never raises.


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: _version(name) for name in _DISTRIBUTIONS}


def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:  # An optional package, or ours in a checkout that was never installed.
        return "not installed"
