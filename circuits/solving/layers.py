"""A layered network of resistors and diodes, packed for the dense kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from circuits.arrays import Floats
from circuits.devices.base import JUNCTION_LEAK
from circuits.devices.diode import Diode, IdealDiode
from circuits.devices.resistor import Resistor
from circuits.hardware.parts import Chip
from circuits.network.graph import Network
from numba_kernels.lanes import LANES, aligned_zeros
from numba_kernels.layered import mesh as field
from numba_kernels.layered.entries import FORM, Entries
from numba_kernels.layered.mesh import CHUNK, Mesh
from numba_kernels.layered.strips import STRIP
from numba_kernels.layered.sweeps import Sweeps

Indices = NDArray[np.intp]

BUNDLE = 64


@dataclass(frozen=True, eq=False)
class Block:
    """The edges from a run of one layer's nodes to a whole layer, as `numba_kernels.layered.mesh` describes."""

    row_layer: int
    first_row: int
    rows: int
    layer: int
    element: Resistor
    edges: Indices
    entries: Indices
    """Each edge's place in the block's part of a plane."""
    signs: NDArray[np.int8]
    """1 where an edge runs from its row to its column, and otherwise −1."""
    start: int
    size: int
    learns: bool
    """Whether any of its edges does."""

    def reaches(self, columns: int) -> Indices:
        """`Mesh.reaches`, for tiles of so many `columns`."""
        used = np.bincount(self.entries // columns, minlength=self.size // columns).reshape(-1, self.rows) > 0
        first, stop = used.argmax(axis=1) // CHUNK * CHUNK, self.rows - used[:, ::-1].argmax(axis=1)
        return np.column_stack([first, stop * used.any(axis=1)])

    def plane(self, values: Floats, dtype: DTypeLike) -> NDArray[Any]:
        """The block's part of a plane, from a value for each of its edges."""
        plane = aligned_zeros(self.size, dtype)
        plane[self.entries] = values
        return plane


def on_edges(values: Floats, edges: Indices) -> Floats:
    """A chip's values for `edges`, along the last axis. That has one entry if every edge of the chip has the same."""
    return values[..., :1] if (values == values[..., :1]).all() else values[..., edges]


def joined(parts: list[NDArray[Any]], dtype: DTypeLike, *rows: int) -> NDArray[Any]:
    """Planes end to end along their last axis, on a register boundary."""
    whole = aligned_zeros((*rows, sum(part.shape[-1] for part in parts)), dtype)
    return np.concatenate([whole[..., :0], *parts], axis=-1, out=whole)


@dataclass(frozen=True, eq=False)
class Layers:
    """A network's nodes and edges in the dense kernels' order, for numbers of one `dtype`."""

    network: Network
    dtype: np.dtype[Any]
    sizes: Indices
    starts: Indices
    places: Indices
    """Each node's place among the padded layers."""
    blocks: tuple[Block, ...]
    diodes: Indices

    @property
    def columns(self) -> int:
        """In a tile."""
        return tile_columns(self.dtype)

    @property
    def plane_size(self) -> int:
        return int(self.blocks[-1].start + self.blocks[-1].size)

    def bytes_per_run(self, has_chip: bool) -> int:
        """A generous estimate for a training. It `has_chip` if its parts have errors, or if it goes edge by edge."""
        return int(self.plane_size * (600 if has_chip else 40) + 20 * BUNDLE * self.starts[-1] * self.dtype.itemsize)

    def zeros(self, *shape: Any) -> NDArray[Any]:
        return aligned_zeros(shape, self.dtype)

    def states(self, *count: int) -> NDArray[Any]:
        return self.zeros(*count, BUNDLE * self.starts[-1])

    def layer(self, state: NDArray[Any], layer: int) -> NDArray[Any]:
        """A view of shape (BUNDLE, padded nodes)."""
        return state[BUNDLE * self.starts[layer] : BUNDLE * self.starts[layer + 1]].reshape(BUNDLE, -1)

    def known(self) -> NDArray[Any]:
        """The first layer of a state, with the constant sources in place."""
        volts = self.zeros(BUNDLE, self.starts[1])
        volts[:, self.places[list(self.network.constants)]] = list(self.network.constants.values())
        return volts

    def entries(self, known: bool = True) -> Entries:
        """Room for those of the known nodes, or of any layer that gives a coupling its rows."""
        nodes = self.sizes[0] if known else self.sizes[2:].max(initial=0)
        may_pair = known and not any(each.first_row % 2 or each.rows % 2 for each in self.blocks if not each.row_layer)
        lists = np.zeros(nodes + 1, np.uint32), np.zeros(BUNDLE * nodes + 1, np.uint32), self.zeros(BUNDLE * nodes + 1)
        return Entries(*lists, may_pair, np.ones(FORM, np.int64))

    def drives(self, *count: int) -> NDArray[Any]:
        return self.zeros(*count, 3, BUNDLE, self.starts[-1] - self.starts[-2])

    def sweeps(self) -> Sweeps:
        return Sweeps(np.zeros(2), self.states())

    def mesh(self, chip: Chip, gates: Floats) -> Mesh:
        """`chip` may have a single edge, which then stands for all."""
        twins, widths = 2 if chip.has_mismatch else 1, np.diff(self.starts)
        table = np.zeros((len(self.blocks), field.BLOCK_FIELDS), np.int64)
        overdrives, stored = self.zeros(self.plane_size), 0
        gains, shifts = list[NDArray[Any]](), list[NDArray[Any]]()
        reaches = np.zeros((len(self.blocks), max(widths) // self.columns, 2), np.int64)
        for about, reach, block in zip(table, reaches, self.blocks, strict=True):
            reach[: widths[block.layer] // self.columns] = block.reaches(self.columns)
            overdrives[block.start + block.entries] = own = gates[block.edges] - block.element.threshold
            gain, shift = (on_edges(each[:twins], block.edges) for each in (chip.device_gain, chip.threshold_offset))
            # A gate that was given may lie below the threshold, where only the devices' own law turns it off.
            alike = (gain == 1).all() and not shift.any() and own.min() >= 0
            about[[field.ROW_LAYER, field.FIRST_ROW, field.ROWS]] = block.row_layer, block.first_row, block.rows
            about[[field.LAYER, field.START, field.STORED]] = block.layer, block.start, stored
            about[field.CHIP] = -1 if alike else sum(part.shape[1] for part in gains)
            stored += block.size * (block.row_layer > 0)
            for planes, values in () if alike else ((gains, gain), (shifts, shift)):
                planes.append(np.stack([block.plane(twin, self.dtype) for twin in values]))
        return Mesh(
            bundle=BUNDLE,
            sizes=self.sizes,
            starts=self.starts,
            blocks=table,
            reaches=reaches,
            overdrives=overdrives,
            slopes=np.array([block.element.slope for block in self.blocks], self.dtype),
            gains=joined(gains, self.dtype, twins),
            shifts=joined(shifts, self.dtype, twins),
            diodes=self._diodes(chip, twins),
            exponential=any(isinstance(element, Diode) for element in self.network.elements),
            leak=JUNCTION_LEAK,
            couplings=self.zeros(twins, stored),
            totals=self.zeros(twins, self.starts[-1]),
            fed=self.states(twins),
            sums=self.zeros(twins, BUNDLE + 1, self.columns),
            chunk=self.zeros(CHUNK, self.columns),
        )

    def _diodes(self, chip: Chip, twins: int) -> NDArray[Any]:
        network, rows = self.network, self.zeros(twins, field.DIODE_ROWS, self.starts[-1])
        anodes, cathodes = self.places[network.edges[self.diodes]].T
        nodes, references = np.maximum(anodes, cathodes), np.minimum(anodes, cathodes)
        rows[:, field.POLARITY, nodes] = np.where(anodes == nodes, 1, -1)
        rows[:, field.REFERENCE, nodes] = self.known()[0, references]
        curves = [each.curve if isinstance(each, Diode | IdealDiode) else (0,) * 5 for each in network.elements]
        knee, current, slope, saturation, thermal = np.array(curves)[network.element_places[self.diodes]].T
        gain = on_edges(chip.device_gain[:twins], self.diodes)
        rows[:, field.KNEE, nodes], rows[:, field.THERMAL, nodes] = knee, thermal
        for row, values in ((field.KNEE_CURRENT, current), (field.CONDUCTANCE, slope), (field.SATURATION, saturation)):
            rows[:, row, nodes] = gain * values
        return rows


def tile_columns(dtype: np.dtype[Any]) -> int:
    return STRIP * 8 * LANES // dtype.itemsize
