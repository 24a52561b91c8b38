import gzip

import numpy as np
import pytest

from circuits import InputError
from protocols.deep_networks import images as reader

NAMES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")
RANDOM = np.random.default_rng(0)
ARRAYS = [RANDOM.integers(256, size=(70, 3, 4)), 1 + np.arange(70) % 3, RANDOM.integers(256, size=(9, 3, 4)), [3] * 9]


def idx(values):
    values = np.asarray(values, np.uint8)
    return bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes() + values.tobytes()


def write(folder, rename=lambda name: name, arrays=ARRAYS):
    for name, values in zip(NAMES, arrays, strict=True):
        path = folder / rename(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(idx(values)) if path.suffix == ".gz" else idx(values))
    return folder


@pytest.mark.parametrize(
    "renames",
    [
        [lambda name: name],
        [lambda name: f"{name}.gz"],
        [lambda name: f"MNIST/raw/{name}", lambda name: f"MNIST/raw/{name}.gz"],
        [lambda name: name.replace("-idx", ".idx"), lambda name: f"{name}/{name}"],
        [lambda name: f"emnist-letters-{name.replace('t10k', 'test')}.gz"],
    ],
)
def test_sets_as_they_are_downloaded(tmp_path, renames):
    for rename in renames:
        write(tmp_path, rename)
    (tmp_path / f"._{NAMES[0]}").write_bytes(b"a Mac's attributes")
    found = reader.read_images(tmp_path)
    np.testing.assert_array_equal(found.training.pixels, ARRAYS[0])
    assert (found.classes, found.training.labels[:4].tolist(), set(found.test.labels)) == (3, [0, 1, 2, 0], {2})


@pytest.mark.parametrize(
    ("place", "content", "message"),
    [
        (0, idx(ARRAYS[0])[:-5], "announces 70 × 3 × 4 values, and holds 835"),
        (0, b"<html>Not found</html>", "is not an IDX file"),
        (0, b"", "is not an IDX file"),
        (0, gzip.compress(idx(ARRAYS[0])), "packed with gzip"),
        (1, idx(ARRAYS[0]), "in 1 dimensions"),
        (1, idx([1, 2] * 30), "has 70 images, but .* 60 labels"),
        (1, idx([3] * 70), "of 1 classes"),
        (2, idx(np.zeros((9, 4, 3))), r"shape \(3, 4\), but the test images \(4, 3\)"),
        (3, idx([7] * 9), "label 7"),
    ],
    ids=range(9),
)
def test_a_wrong_file_is_named(tmp_path, place, content, message):
    (write(tmp_path) / NAMES[place]).write_bytes(content)
    with pytest.raises(InputError, match=message):
        reader.read_images(tmp_path)


def test_half_a_set_is_not_completed_from_another(tmp_path):
    write(write(tmp_path), lambda name: f"other/{name}")
    for name in NAMES[2:]:
        (tmp_path / name).unlink()
    with pytest.raises(InputError, match=r"Both .* and .*other"):
        reader.read_images(tmp_path)


def test_missing_and_ambiguous_sets(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="has no training images"):
        reader.read_images(tmp_path)
    write(write(tmp_path, lambda name: f"one/{name}"), lambda name: f"other/{name}")
    with pytest.raises(InputError, match=r"Both .*one.* and .*other"):
        reader.read_images(tmp_path)
    with pytest.raises(InputError, match="must be a folder"):
        reader.read_images(tmp_path / "one" / NAMES[0])
    monkeypatch.setattr(reader, "DEBIAN_FOLDER", tmp_path / "absent")
    with pytest.raises(InputError, match="dataset-fashion-mnist"):
        reader.read_images(None)
