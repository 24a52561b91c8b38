import threading
from functools import partial

import numpy as np
import pytest

import circuits
from circuits.background import interruptible, run_in_background
from circuits.training.group import LaneGroup
from circuits.training.schedule import solve_count

GRID, TASK = circuits.periodic_grid(4), circuits.ring_tasks()[7]


@pytest.mark.parametrize("options", [{}, {"batch": 8, "damage": {2: [0]}}, {"condition": "constant_calibration"}])
def test_the_share_counts_every_solve(options, monkeypatch):
    counted, state = [], LaneGroup.state
    monkeypatch.setattr(LaneGroup, "state", lambda group: counted.append(group.solved) or state(group))
    task = circuits.Task(TASK.inputs, TASK.targets, held_out=circuits.Task(TASK.inputs[:3], TASK.targets[:3]))
    untrained = circuits.train(GRID, task, exposure=0.01, epochs=0, **{**options, "damage": None})
    counted.clear()
    circuits.resume(untrained, epochs=4, damage=options.get("damage"))
    assert sum(counted) == solve_count(untrained, [2, 2] if "damage" in options else [4])


def test_an_interrupt_during_an_evaluation_stops_the_kernel():
    points = np.random.default_rng(0).uniform(0, 0.45, (100_000, 2))
    task = circuits.Task(TASK.inputs, TASK.targets, held_out=circuits.Task(points, np.zeros(len(points))))
    network, shares, earlier = circuits.periodic_grid(32, circuits.TRANSISTOR), [], set(threading.enumerate())

    def interrupt(share):
        shares.append(share)
        if share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        circuits.train(network, task, epochs=100, exposure=0.01, progress=interrupt)
    assert shares[-1] < 1 / 101  # Within the first evaluation.
    for thread in set(threading.enumerate()) - earlier:
        thread.join(20)
        assert not thread.is_alive()


def test_only_long_work_and_a_first_call_leave_the_callers_thread():
    job = partial(lambda: threading.current_thread())
    assert [interruptible(job, work) is threading.current_thread() for work in (1, 1, 1e12)] == [False, True, False]


def test_background_jobs_keep_their_order_and_their_exceptions():
    assert run_in_background([lambda value=value: value for value in range(20)], threads=3) == list(range(20))
    with pytest.raises(ZeroDivisionError):
        run_in_background([lambda: 1, lambda: 1 / 0], threads=2)
