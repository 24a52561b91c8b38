"""The circuit, its voltages, its loss and its clamp. The sizes were chosen on validation images."""

import dataclasses
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

import circuits
from circuits import SYNAPSE, Clamp, Network, Task
from circuits.arrays import Floats
from circuits.checks import require_count
from circuits.exceptions import InputError
from circuits.network.graph import MAX_EDGES
from protocols.deep_networks.images import Images

AMPLITUDE, BIAS, SHIFT = 2.0, 0.2, 1.0
"""V: for the whole range of a pixel, of the two bias sources, and between the two copies at the worst output.

A multiplier reaches the rails of ordinary parts at 3.3 V², and one in the second layer sees up to twice a hidden node's
voltage times the shift.
"""


def brightness(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """From 0 to 1, with a row for each image. The root brings out faint strokes."""
    return np.sqrt(np.arange(256, dtype=np.float32) / 255)[pixels.reshape(len(pixels), -1)]


@dataclass(frozen=True, eq=False)
class Lesson:
    """Images to learn and images to be scored on, as voltages about the mean of the former."""

    taught: Images
    scored: Images


@lru_cache(maxsize=2)
def volts(lesson: Lesson) -> tuple[Floats, Floats]:
    mean = brightness(lesson.taught.pixels).mean(axis=0, dtype=float).astype(np.float32)
    taught, scored = (AMPLITUDE * (brightness(each.pixels) - mean) for each in (lesson.taught, lesson.scored))
    return circuits.mirrored(taught), circuits.mirrored(scored)


@dataclass(frozen=True)
class ImageRecipe:
    """One network for images of `shape`, and one way to teach it."""

    shape: tuple[int, ...]
    classes: int
    hidden: int
    patch: int | None
    first_layer: str = "learning"
    rate: float = 1.0
    reach: float = 1.0
    """It multiplies the margin, as `rate` does the exposure."""

    def __post_init__(self) -> None:
        if self.patch and self.patch > min(self.shape):
            raise InputError(f"--patch is {self.patch}, but the images are {self.shape[0]} by {self.shape[1]} pixels.")
        require_count(f"The number of edges with {self.hidden:,} hidden nodes", self.edge_count, 1, MAX_EDGES)

    @property
    def _pixels_seen(self) -> int:
        return self.patch**2 if self.patch else math.prod(self.shape)

    @property
    def _seen(self) -> float:
        """Over MNIST's. A hidden node takes a mean of its pixels, so its voltage falls as they grow in number."""
        return self._pixels_seen / 784

    @property
    def margin(self) -> float:
        """V. An output is a mean of hidden nodes, and cannot stand out as far if they are many, or fixed."""
        volts = self.reach * 0.027 * (self.hidden / 100) ** -0.3 * self._seen**-0.2
        return float(volts if self.first_layer == "learning" else volts / 4)

    @property
    def exposure(self) -> float:
        """Seconds, at first, for an error of one margin."""
        return float(self.rate * 0.0045 * (self.hidden / 100) ** 0.6 * self._seen**0.4 * self.margin / SHIFT)

    @property
    def edge_count(self) -> int:
        """With the bias edges and the diodes."""
        return (2 * self._pixels_seen + 3 + self.classes) * self.hidden + 2 * self.classes

    @property
    def network(self) -> Network:
        is_fixed = self.first_layer == "fixed"
        ratio = (1 if is_fixed else 16) * (self.hidden / 100) ** -0.35 * self._seen**0.9
        return _network(self.shape, self.classes, self.hidden, self.patch, ratio, is_fixed)

    @property
    def clamp(self) -> Clamp:
        return Clamp.full_shift(SHIFT, self.margin)

    def task(self, lesson: Lesson, name: str) -> Task:
        targets = self.margin * np.eye(self.classes)[lesson.taught.labels]
        return Task(volts(lesson)[0], targets, "one_against_rest", name=name)


@lru_cache(maxsize=4)
def _network(
    shape: tuple[int, ...], classes: int, hidden: int, patch: int | None, ratio: float, fixed: bool
) -> Network:
    """The second layer conducts `ratio` times as well as the first, which carries the instruction back to it."""
    elements = [SYNAPSE, dataclasses.replace(SYNAPSE, slope=ratio * SYNAPSE.slope)]
    joined = None if patch is None else np.repeat(_patches(shape, hidden, patch), 2, axis=0)
    inputs = 2 * math.prod(shape)
    network = circuits.diode_network(inputs, classes, hidden=[hidden], joined=joined, bias=BIAS, element=elements)
    into_hidden = (inputs * hidden if joined is None else joined.sum()) + 2 * hidden
    return network.with_fixed_edges(range(into_hidden)) if fixed else network


def _patches(shape: tuple[int, ...], hidden: int, side: int) -> NDArray[np.bool_]:
    """Which pixels each hidden node sees. Either half of the nodes covers the image evenly, from the top down."""
    places = (shape[0] - side + 1) * (shape[1] - side + 1)
    halves = [
        ((np.arange(len(half)) + 0.5) * places / len(half)).astype(int) for half in np.array_split(range(hidden), 2)
    ]
    top, left = np.divmod(np.concatenate([halves[0], halves[1][::-1]]), shape[1] - side + 1)
    rows, columns = np.indices(shape).reshape(2, -1, 1)
    return (rows >= top) & (rows < top + side) & (columns >= left) & (columns < left + side)
