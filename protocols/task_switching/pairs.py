"""The two pairs of tasks in Figure 1 of arXiv:2505.22887, with the board's terminals for them."""

import dataclasses
from typing import NamedTuple

import numpy as np

import circuits
from circuits import FULL_SCALE, Task
from circuits.devices.base import Element

SOURCES, OUTPUT = (15, 13, 7, 5, 2, 8), (0, 10)


class Pair(NamedTuple):
    name: str
    tasks: tuple[Task, Task]
    """Of equal size."""

    @property
    def loss(self) -> str:
        return str(self.tasks[0].loss)


def network(learning_rate: float, element: Element = circuits.RESISTOR) -> circuits.Network:
    grid = circuits.periodic_grid(4, dataclasses.replace(element, learning_rate=learning_rate))
    return grid.with_terminals(sources=SOURCES, outputs=[circuits.Difference(*OUTPUT)])


def _task(inputs: list[list[float]], target: float, loss: str) -> Task:
    return Task(FULL_SCALE * np.array(inputs), np.full((len(inputs), 1), FULL_SCALE * target), loss)


def _one_class(points: list[tuple[int, int]], margin: float) -> Task:
    """Points of a 4×3 lattice. Each coordinate drives one source, and its mirror image another."""
    plane = [(0.086 + 0.276 * column, 0.132 + 0.368 * row) for column, row in points]
    return _task([[x, y, 1 - x, 1 - y, 0.316, 0.684] for x, y in plane], margin, "hinge")


PAIRS = (
    Pair(
        "regression",
        (
            _task([[0.04, 0.96, 0.96, 0.04, 0.5, 0.5]], -0.138, "squared"),
            _task([[0.96, 0.96, 0.04, 0.04, 0.5, 0.5]], 0.046, "squared"),
        ),
    ),
    Pair(
        "classification",
        (
            _one_class([(0, 0), (1, 0), (2, 0), (2, 1), (3, 0), (3, 1)], -0.14),
            _one_class([(0, 1), (0, 2), (1, 1), (1, 2), (2, 2), (3, 2)], 0.14),
        ),
    ),
)
