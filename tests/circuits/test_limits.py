"""Input past a limit is refused before anything of its size is made."""

import itertools

import numpy as np
import pytest

import circuits

GRID, TASK = circuits.periodic_grid(), circuits.ring_tasks()[0]
HUGE = np.broadcast_to(0.1, (10**13, 2))


def no_work(share):
    assert share == 0, "Training began."


@pytest.mark.parametrize(
    "call",
    [
        lambda: circuits.BOARD_PARTS.draw(10**10),
        lambda: circuits.square_grid(np.int32(65536), np.int32(65537), sources=2, outputs=1),
        lambda: circuits.layered_network(2, 1, hidden=[300_000, 1] * 4),
        lambda: circuits.Task(HUGE, HUGE[:, 0]),
        lambda: circuits.Task(TASK.inputs, TASK.targets, sequence=range(10**13)),
        lambda: circuits.classification_task(HUGE[: 10**7], np.zeros(10**7), classes=10_000),
        lambda: circuits.train(GRID, TASK, epochs=10**6, draws=10**6, exposure=0.01),
        lambda: circuits.train(GRID, TASK, epochs=10**30, exposure=0.01),
        lambda: circuits.train(GRID, TASK, epochs=10**12, exposure=0.01, damage={10**6: [1]}, progress=no_work),
        lambda: circuits.predict(GRID, 2.3, HUGE),
        lambda: circuits.power(GRID, 2.3, HUGE),
        lambda: GRID.without_edges(range(10**10)),
        lambda: circuits.train(GRID, itertools.repeat(TASK), epochs=1, exposure=0.01),
        lambda: circuits.train(GRID, TASK, epochs=1, exposure=0.01, record_every=2**64),
    ],
)
def test_sizes_are_refused(call):
    with pytest.raises(circuits.InputError, match=r"at most|GB of memory"):
        call()
