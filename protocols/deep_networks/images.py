"""Labelled images: from a folder of IDX files, or drawn at random."""

import hashlib
import itertools
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from circuits.exceptions import InputError
from circuits.io import files

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
MIN_IMAGES, MAX_CLASSES = 60, 100
_PARTS = {"training": "train", "test": "(t10k|test)"}


@dataclass(frozen=True, eq=False)
class Images:
    """`pixels` are bytes of shape (images, height, width), and `labels` count the classes from 0."""

    pixels: NDArray[np.uint8]
    labels: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "Images":
        return Images(self.pixels[rows], self.labels[rows])


@dataclass(frozen=True, eq=False)
class ImageSet:
    name: str
    training: Images
    test: Images
    classes: int

    def digest(self) -> str:
        arrays = (array for part in (self.training, self.test) for array in (part.pixels, part.labels))
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def read_idx(path: Path, dimensions: int) -> NDArray[np.uint8]:
    """An IDX file is two zero bytes, a type, the number of dimensions, each length in four bytes, and the values."""
    content, start = files.read_bytes(path), 4 + 4 * dimensions
    if content[:2] == b"\x1f\x8b":
        raise InputError(f"{path} is packed with gzip. Unpack it, or end its name with .gz.")
    if content[:4] != bytes([0, 0, 8, dimensions]) or len(content) < start:
        raise InputError(f"{path} is not an IDX file of unsigned bytes in {dimensions} dimensions, as MNIST's are.")
    shape = np.frombuffer(content, ">u4", dimensions, 4).tolist()
    if len(content) - start != math.prod(shape) or 0 in shape:
        raise InputError(
            f"{path} announces {' × '.join(map(str, shape))} values, and holds {len(content) - start:,}. "
            "Download it again."
        )
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _find(folder: Path) -> list[Path]:
    """Each part's images and then its labels. All four are sought to one depth, so that two sets are never mixed."""
    wanted, listed = list(itertools.product(_PARTS, ("images", "labels"))), list[Path]()
    for depth in ("*", "*/*", "*/*/*"):
        listed += sorted(path for path in folder.glob(depth) if "ubyte" in path.name.lower() and path.is_file())
        # Downloads often keep the packed file beside the unpacked one.
        listed = [path for path in listed if path.suffix.lower() != ".gz" or path.with_suffix("") not in listed]
        names = (rf"(?i)(?!\.)(.*[-_.])?{_PARTS[part]}[-_.]{kind}[-_.]idx\d[-_.]ubyte(\.gz)?" for part, kind in wanted)
        found = [[path for path in listed if re.fullmatch(name, path.name)] for name in names]
        if all(found):
            break
    for (part, kind), paths in zip(wanted, found, strict=True):
        if len(paths) > 1:
            raise InputError(
                f"Both {paths[0]} and {paths[1]} could hold the {part} {kind}. Give a folder with one set."
            )
        if not paths:
            example = f"{'train' if part == 'training' else 't10k'}-{kind}-idx{3 if kind == 'images' else 1}-ubyte.gz"
            raise InputError(f"{folder} has no {part} {kind}. They should be in a file named like {example}.")
    return [paths[0] for paths in found]


def read_images(folder: Path | None) -> ImageSet:
    """The four files of a set like MNIST in `folder`, or Debian's Fashion-MNIST."""
    if folder is None and not DEBIAN_FOLDER.is_dir():
        raise InputError(
            "There are no images. Give a folder of IDX files with --data, or install Debian's package "
            "dataset-fashion-mnist. --quick needs none."
        )
    folder = files.as_path(folder or DEBIAN_FOLDER)
    if not folder.is_dir():
        raise InputError(f"--data is {folder}, but must be a folder that holds the four IDX files.")
    parts, found = [], _find(folder)
    for paths in (found[:2], found[2:]):
        parts.append((read_idx(paths[0], 3), read_idx(paths[1], 1)))
        if len(parts[-1][0]) != len(parts[-1][1]):
            raise InputError(
                f"{paths[0]} has {len(parts[-1][0]):,} images, but {paths[1]} {len(parts[-1][1]):,} labels."
            )
    (pixels, labels), (test_pixels, test_labels) = parts
    classes = np.unique(labels)
    if pixels.shape[1:] != test_pixels.shape[1:]:
        raise InputError(
            f"The training images have shape {pixels.shape[1:]}, but the test images {test_pixels.shape[1:]}."
        )
    if len(pixels) < MIN_IMAGES or not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{folder} has {len(pixels):,} training images of {len(classes)} classes, but the study needs at least "
            f"{MIN_IMAGES} images, of 2 to {MAX_CLASSES} classes."
        )
    if len(unseen := np.setdiff1d(test_labels, classes)):
        raise InputError(f"Some test images have the label {unseen[0]}, which no training image has.")
    training, test = (Images(images, np.searchsorted(classes, own)) for images, own in parts)
    return ImageSet(folder.resolve().name, training, test, len(classes))


def made_up_images(seed: int) -> ImageSet:
    """Four smooth shapes of 10×10 pixels, shifted and noisy. Each also comes inverted, so no plane separates them."""
    random, count = np.random.default_rng(seed), 2500
    shapes = gaussian_filter(random.normal(size=(4, 10, 10)), (0, 1.2, 1.2), mode="wrap")
    labels, shifts = random.integers(4, size=count), random.integers(2, size=(count, 2))
    drawn = np.array([np.roll(shapes[label], shift, (0, 1)) for label, shift in zip(labels, shifts, strict=True)])
    drawn = drawn / shapes.std() * random.choice([-1, 1], (count, 1, 1)) + random.normal(size=drawn.shape)
    images = Images((128 + 48 * drawn).clip(0, 255).astype(np.uint8), labels)
    return ImageSet("made-up shapes", images[:2000], images[2000:], 4)
