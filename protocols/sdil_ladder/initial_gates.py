"""The board's recorded initial gates, for the ring tasks that have them."""

from typing import NamedTuple

import numpy as np

import circuits
from circuits.arrays import Floats
from circuits.exceptions import InputError
from protocols.ring.runs import TASKS
from protocols.sdil_ladder.settings import Settings

_DRAWN = "drawn around 2.33 V with a spread of 0.01 V"


class InitialGates(NamedTuple):
    patterns: dict[str, Floats]
    sources: dict[str, str]
    """By task, the recording that gave its pattern."""
    description: str


def find_initial_gates(settings: Settings) -> InitialGates:
    """Of several recordings of a task, the first with standard clamping counts, or else the first."""
    if not settings.recordings:
        return InitialGates({}, {}, f"Initial gates are {_DRAWN}; they are not the released patterns.")
    skipped: list[str] = []
    skip = skipped.append if settings.skip_unreadable else None
    runs = circuits.read_recordings(settings.recordings, skip=skip, note=skipped.append)
    runs.sort(key=lambda run: run.clamp != "standard")
    grid = circuits.periodic_grid()
    found = {
        task.name: run for task in TASKS if (run := next((each for each in runs if _teaches(each, grid, task)), None))
    }
    if not found:
        raise InputError(f"None of the {len(runs)} recordings in {settings.recordings} is of a ring task.")
    sentences = [f"{len(found)} of {len(TASKS)} tasks start from their recorded gates: {', '.join(found)}."]
    if len(found) < len(TASKS):
        sentences.append(f"Those of the others are {_DRAWN}.")
    return InitialGates(
        {name: run.filled_gates[0] for name, run in found.items()},
        {name: run.name for name, run in found.items()},
        " ".join([*sentences, *skipped]),
    )


def _teaches(run: circuits.Recording, grid: circuits.Network, task: circuits.Task) -> bool:
    return (
        np.array_equal(run.edges, grid.edges)
        and (run.layout.sources, run.layout.output, run.loss) == (grid.driven_nodes, grid.output_nodes, task.loss)
        and np.array_equal(np.sign(run.targets), np.sign(task.targets[:, 0]))
        and np.allclose(run.inputs, grid.driven_voltages(task.inputs), atol=1e-3)
    )
