"""From NumPy's arrays to the kernels' lanes, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from circuits.arrays import Floats
from numba_kernels.lanes import LANES, aligned_copy, aligned_zeros


def lane_zeros(*shape: int) -> Floats:
    return aligned_zeros((*shape, LANES))


def in_lanes(values: Sequence[ArrayLike], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """One run's values in each lane. Spare lanes repeat the last run, which keeps their arithmetic ordinary."""
    stacked = np.array([*values, *[values[-1]] * (LANES - len(values))])
    array = aligned_zeros((*stacked.shape[1:], LANES), dtype)
    array[...] = stacked.transpose(*range(1, stacked.ndim), 0)
    return array


@dataclass(frozen=True)
class Slots:
    """Packs arrays over `edges`, with `span` of them in each vector, as `numba_kernels.circuit.edges` describes."""

    edges: int
    nodes: int
    span: int

    def needed(self, count: int) -> int:
        return -(-count // self.span)

    def __len__(self) -> int:
        return self.needed(self.edges)

    def pack(self, values: Sequence[Floats], axis: int = 0) -> Floats:
        """Each run's array, with the edges along `axis`."""
        if self.span == 1:
            return in_lanes(values)
        padded = np.take(values[0], np.arange(len(self) * LANES).reshape(-1, LANES), axis, mode="clip")
        return aligned_copy(np.moveaxis(padded, axis + 1, -1).astype(float, copy=False))

    def pack_briefly(self, values: Sequence[Floats]) -> Floats:
        """The same, or a single slot if no run's edges differ, which spares memory traffic."""
        is_uniform = all((each == each[0]).all() for each in values)
        return in_lanes([each[:1] for each in values]) if is_uniform else self.pack(values)

    def unpack(self, lanes: Floats, axis: int = 0) -> Floats:
        """With the edges along `axis` in place of the slots, and runs along the last axis."""
        if self.span > 1:
            shape = (*lanes.shape[:axis], lanes.shape[axis] * LANES, *lanes.shape[axis + 1 : -1], 1)
            lanes = np.moveaxis(lanes, -1, axis + 1).reshape(shape)
        return lanes[(slice(None),) * axis + (slice(self.edges),)]
