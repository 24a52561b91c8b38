"""Training a deep diode network on images, against the published recipe in NumPy and BLAS. Both use float32.

The images are MNIST's if CLLN_MNIST names their folder, and otherwise Fashion-MNIST's. Ours goes through `train`, which
converges every state, and scores every image before each epoch and after the last. NumPy takes four sweeps, has no
component errors, and scores nothing.
"""

import dataclasses
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg.blas import sgemm

import circuits
from benchmarks.timing import Result, best_times, show
from circuits.arrays import Floats
from protocols.deep_networks.images import read_images

IMAGES, EPOCHS, NUMPY_IMAGES = 16_000, 3, 4000
ORDINARY = dataclasses.replace(circuits.ORDINARY_PARTS, window_period=0.01)


def numpy_epoch(volts: Floats, targets: Floats, hidden: int, batch: int) -> None:
    random, rate = np.random.default_rng(0), np.float32(0.006 / 4 / batch)
    first, second = (
        (random.uniform(-1, 1, shape).clip(0) / np.sqrt(shape[0])).astype(np.float32)
        for shape in ((volts.shape[1], hidden), (hidden, targets.shape[1]))
    )
    lowest = np.where(np.arange(hidden) < hidden // 2, 0, -np.inf).astype(np.float32)
    ones, highest = np.ones(len(first), np.float32), -lowest[::-1]
    for start in range(0, len(volts), batch):
        inputs, wanted = volts[start : start + batch], targets[start : start + batch]
        fed, totals, last_totals = inputs @ first, ones @ first + second.sum(axis=1), second.sum(axis=0)
        states: list[Floats] = []
        for nudge in (0, 1, -1):
            outputs = states[1] if nudge else 0 * wanted
            for _ in range(4):
                nodes = np.minimum(np.maximum((fed + outputs @ second.T) / totals, lowest), highest)
                outputs = (nodes @ second + nudge * wanted) / (last_totals + nudge)
            states += [nodes, outputs]
        up, high, down, low = states[2:]
        squares = (up * up - down * down).sum(axis=0)
        sgemm(rate, np.vstack([2 * (up - down), -squares]).T, np.vstack([inputs, ones]).T, 1, first.T, 0, 1, 1)
        np.clip(first, np.float32(0), np.float32(np.inf), out=first)  # Faster than np.maximum.
        contrast = squares[:, None] + (high * high - low * low).sum(axis=0) - 2 * (up.T @ high - down.T @ low)
        np.maximum(second - rate * contrast, 0, out=second)


def measure() -> Iterator[Result]:
    folder = os.environ.get("CLLN_MNIST")
    images = read_images(Path(folder) if folder else None).training[:IMAGES]
    volts, targets = circuits.mirrored(images.pixels.reshape(IMAGES, -1) / 128), np.eye(10)[images.labels]
    task, clamp = circuits.Task(volts, 0.01 * targets), circuits.Clamp.centred(2)
    plain = [each[:NUMPY_IMAGES].astype(np.float32) for each in (50 * volts, targets)]
    for hidden, batch, target in ((100, 4, 4), (1024, 4, 4), (1024, 32, 2)):
        network = circuits.diode_network(volts.shape[1], 10, hidden=[hidden], bias=0.1)
        train = partial(
            circuits.train, network, task, epochs=EPOCHS, exposure=1e-3, clamp=clamp, batch=batch, threads=1
        )
        baseline, clean, board, ordinary = best_times(
            partial(numpy_epoch, *plain, hidden, batch),
            partial(train, condition="clean"),
            partial(train, condition="sdil", parts=circuits.BOARD_PARTS),
            partial(train, condition="sdil", parts=ORDINARY, epochs=1) if batch > 4 else lambda: None,
            rounds=1,
        )
        case, against = f"{hidden:,} hidden nodes, batch {batch}", (baseline / NUMPY_IMAGES, "NumPy and BLAS")
        yield Result(f"{case}, ideal parts", clean / IMAGES / EPOCHS, *against, target)
        yield Result(f"{case}, board's parts and SDIL", board / IMAGES / EPOCHS, *against, 1)
        if batch > 4:
            yield Result(f"{case}, ordinary parts and SDIL", ordinary / IMAGES, *against, 1)


if __name__ == "__main__":
    show(measure())
