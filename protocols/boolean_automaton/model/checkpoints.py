"""Weights on disk: our versioned .npz, and the published headerless layout."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.exceptions import InputError
from circuits.io import files
from numba_kernels.packing import views
from protocols.boolean_automaton.model.network import Network, shapes
from protocols.boolean_automaton.model.text import read_start

_PUBLISHED_BYTES = 4 * sum(map(math.prod, shapes().values()))
_ZIP_SIGNATURE = b"PK\x03\x04"
# Far above any trained weight, and far below what other bytes give when they are read as floats.
_LARGEST_WEIGHT = 1e6
_REMEDY = "Give --checkpoint a file from the checkpoints folder of an earlier run."


def checkpoint_bytes(network: Network) -> bytes:
    """The contents of an .npz checkpoint of `network`."""
    return files.npz_bytes(network.arrays())


def read_checkpoint(path: Path) -> Network:
    """The weights at `path`: one of our checkpoints, or a file of the published layout."""
    content = read_start(path, _PUBLISHED_BYTES + 1)
    if content.startswith(_ZIP_SIGNATURE):
        arrays = files.read_npz(Path(path), remedy=_REMEDY)
    else:
        arrays = _split_published(path, content)
    for name, shape in shapes().items():
        if name not in arrays or arrays[name].shape != shape or arrays[name].dtype.kind != "f":
            raise InputError(f"{path} has no float array {name!r} of shape {shape}. {_REMEDY}")
        if not (abs(arrays[name]) <= _LARGEST_WEIGHT).all():
            raise InputError(
                f"{name} in {path} holds NaN or values beyond ±{_LARGEST_WEIGHT:g}. "
                "Check that the file holds little-endian float32 weights."
            )
    return Network.from_arrays(arrays)


def _split_published(path: Path, content: bytes) -> dict[str, NDArray[Any]]:
    if len(content) != _PUBLISHED_BYTES:
        size = f"only {len(content):,}" if len(content) < _PUBLISHED_BYTES else "more"
        raise InputError(
            f"{path} is not an .npz checkpoint, and the published layout takes {_PUBLISHED_BYTES:,} bytes where this "
            f"file has {size}. Give --checkpoint one or the other."
        )
    return dict(zip(shapes(), views(np.frombuffer(content, "<f4"), list(shapes().values())), strict=True))
