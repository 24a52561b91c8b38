"""A lone run has its edges in the lanes and its factor in rows. No bit of its result may show that."""

import dataclasses

import numpy as np
import pytest

import circuits
from circuits.training import sharing
from numba_kernels.lanes import LANES

TERMINALS = {"sources": 2, "outputs": 2, "constants": [0]}
NOISY = dataclasses.replace(circuits.HARDWARE_PARTS, read_noise=1e-3, flicker_noise=1e-5, rails=5.0, window_period=0.01)


def task(seed=0):
    random = np.random.default_rng(seed)
    return circuits.Task(random.uniform(0, 0.45, (5, 2)), random.uniform(0, 0.3, (5, 2)))


def mixed(element):
    """Its 281 edges end inside a slot of a second tile. Some are frozen, removed, slewed or stepped."""
    network = circuits.disordered_lattice(125, element=element, **TERMINALS)
    other = dataclasses.replace(element, levels=200, slew_limit=5.0)
    network = network.with_element(other, range(3, 281, 5))
    return dataclasses.replace(network, fixed=tuple(range(0, 281, 7)), source_resistance=20.0).without_edges([9, 280])


def jitter(edge):
    edge.memory[0] += edge.random * edge.free_drop
    return edge.reading - edge.neutral + edge.memory[0]


def assert_same(lone, batch, run):
    assert not lone.state.status.any()
    for mine, theirs in zip(
        (*lone.state, lone.errors, lone.trajectory), (*batch.state, batch.errors, batch.trajectory), strict=True
    ):
        np.testing.assert_array_equal(mine[0], theirs[run])


@pytest.mark.parametrize("element", [circuits.RESISTOR, circuits.TRANSISTOR], ids=["resistor", "transistor"])
@pytest.mark.parametrize(
    "options",
    [
        *({"condition": name} for name in circuits.CONDITIONS),
        {"clamp": circuits.Clamp.centred(), "batch": 5},
        {"clamp": circuits.Clamp.gradient(), "count_energy": False},
        {"correction": circuits.Correction(jitter, every=2, memory=1, hold="real")},
    ],
    ids=lambda options: options.get("condition", next(iter(options))),
)
def test_a_lone_run_has_the_bits_that_it_has_in_a_batch(element, options):
    options = {"epochs": 2, "exposure": 0.003, "shuffle": True, "record_every": 3, "count_energy": True} | options
    parts = circuits.IDEAL_PARTS if "clamp" in options and options["clamp"].exact else NOISY
    runs = [circuits.Run(task(draw), draw, parts=parts) for draw in range(3)]
    assert_same(circuits.train(mixed(element), runs[1], **options), circuits.train(mixed(element), runs, **options), 1)


@pytest.mark.parametrize("element", [circuits.RESISTOR, circuits.TRANSISTOR], ids=["resistor", "transistor"])
def test_so_does_a_run_that_several_threads_share(element, monkeypatch):
    network = circuits.triangular_lattice(30, 30, element=element, **TERMINALS)
    runs, options = [circuits.Run(task(), draw) for draw in range(LANES)], {"epochs": 3, "exposure": 0.01}
    batch = circuits.train(network, runs, record_every=5, threads=1, **options)
    monkeypatch.setattr(sharing, "_WORK_PER_THREAD", 1)
    assert_same(circuits.train(network, runs[2], record_every=5, threads=3, **options), batch, 2)


@pytest.mark.parametrize("work", [10, 1e5, 1e7, 1e9])
def test_every_run_is_in_one_group_and_no_thread_is_promised_twice(work):
    for count in range(1, 40):
        for threads in (1, 2, 5, 16):
            groups, team = sharing.share_runs(count, threads, work)
            assert [run for group in groups for run in range(group.start, group.stop)] == list(range(count))
            assert all(0 < group.stop - group.start <= LANES for group in groups)
            assert 1 <= team * min(len(groups), threads) <= threads
