import dataclasses
import functools
import random
import types

import numba
import numpy as np
import pytest

import circuits
from circuits import BOARD_PARTS, Correction, train
from tests.circuits import reference

GRID, TASK = circuits.periodic_grid(4), circuits.ring_tasks()[7]
SHORT = {"epochs": 1, "exposure": 0.01, "gates": 2.5}


def history(edge):
    edge.memory[0] += 1
    edge.memory[int(edge.memory[0])] = edge.neutral
    return edge.reading - edge.neutral


@numba.njit
def _write(values, index):
    values[index] = 1.0


def through_a_callee(edge):
    _write(edge.memory, int(-10 * edge.gate))
    return 0.0


TABLE = np.ones(2)


def off_a_table(edge):
    return TABLE[int(edge.gate)]


def flattened(edge):
    return edge.memory.flat[20]


@pytest.mark.parametrize("rule", [history, through_a_callee, off_a_table, flattened])
def test_a_rule_cannot_leave_its_arrays(rule):
    with pytest.raises(circuits.InputError, match=f"The rule {rule.__name__} .*memory"):
        train(GRID, TASK, correction=Correction(rule, every=1, memory=9), epochs=2, exposure=1e-6, gates=2.5)


def test_a_failed_run_does_not_make_the_rule_fault_for_the_others():
    dead = dataclasses.replace(BOARD_PARTS.draw(32), threshold_offset=np.full((2, 32), 9.0))
    correction = Correction(lambda edge: edge.memory[0 if abs(edge.reading) < 1e9 else 5], memory=1)
    runs = [circuits.Run(TASK, parts=dead), circuits.Run(TASK)]
    assert train(GRID, runs, correction=correction, **SHORT).status.tolist() == ["not_converged", "ok"]


def test_a_rule_follows_every_kind_of_outside_value():
    module, settings, weights = types.ModuleType("config"), types.SimpleNamespace(gain=1.0), np.ones(2)
    module.GAIN, factor = 1.0, 1.0
    module.helper = numba.njit(lambda: factor)

    def rule(edge, default=1.0):
        return module.GAIN * settings.gain * weights[1] * module.helper() * default * edge.reading

    def moves():
        return train(GRID, TASK, correction=Correction(rule), batch=8, **SHORT).gates - 2.5

    def halve_the_closure():
        nonlocal factor
        factor = 0.5

    expected = moves()
    assert expected.any()
    for halve in (
        lambda: setattr(module, "GAIN", 0.5),
        lambda: setattr(settings, "gain", 0.5),
        lambda: weights.fill(0.5),
        lambda: setattr(rule, "__defaults__", (0.5,)),
        halve_the_closure,
        lambda: setattr(module, "helper", lambda: 0.25),
    ):
        halve()
        expected = expected / 2
        np.testing.assert_allclose(moves(), expected, atol=1e-14)


def test_a_stepper_follows_its_rule_between_steps():
    settings = types.SimpleNamespace(speed=1.0)
    stepper = circuits.Stepper(GRID, TASK, correction=Correction(lambda edge: settings.speed), gates=2.5, exposure=0.1)
    stepper.step()
    settings.speed = -3.0
    np.testing.assert_allclose(stepper.step().gates, 2.3)


def test_numpys_clip_and_where_take_single_numbers():
    correction = Correction(lambda edge: np.where(edge.gate > 2, np.clip(edge.gate, -1, 1), 0.0))
    np.testing.assert_allclose(train(GRID, TASK, correction=correction, **SHORT).gates, 2.58)


GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize(
    "rule",
    [lambda edge: np.random.random(), lambda edge: random.random(), lambda edge: GENERATOR.normal()],  # noqa: NPY002
)
def test_a_rule_with_its_own_random_numbers_is_refused(rule):
    with pytest.raises(circuits.InputError, match=r"use edge\.random"):
        train(GRID, TASK, correction=Correction(rule), **SHORT)


def remember(edge):
    edge.memory[0], edge.memory[1], edge.memory[2] = edge.free_drop, edge.clamped_drop, edge.gate
    edge.memory[3], edge.memory[4], edge.memory[5] = edge.time, edge.memory[5], edge.random
    return edge.reading


def test_an_edge_sees_its_drops_as_measured_its_gate_and_the_time():
    network, options = circuits.periodic_grid(8), {"parts": BOARD_PARTS, "exposure": 0.01}
    training = train(network, TASK, correction=Correction(remember, memory=6), epochs=1, **options)
    stepper, chip = circuits.Stepper(network, TASK, **options), training.chip()
    *_, before, last = (stepper.step() for _ in range(8))
    drops = np.array([last.free, last.clamped]) @ reference.incidence(network).T
    np.testing.assert_allclose(training.state.memory[0, :2], chip.gain * drops + chip.input_offset, atol=1e-12)
    np.testing.assert_array_equal(training.state.memory[0, 2], before.gates)
    np.testing.assert_allclose(training.state.memory[0, 3], 0.07)


def test_an_edges_random_numbers_are_uniform_and_belong_to_the_run():
    network, options = circuits.periodic_grid(8), {"correction": Correction(remember, memory=6), "exposure": 0.01}
    together = train(network, TASK, draws=10, epochs=2, **options).state.memory
    numbers = together[:, 4:]
    assert len(np.unique(numbers)) == numbers.size
    np.testing.assert_allclose(np.quantile(numbers, [0, 0.25, 0.5, 1]), [0, 0.25, 0.5, 1], atol=0.03)
    alone = circuits.resume(train(network, circuits.Run(TASK, draw=9), epochs=1, **options), epochs=1)
    np.testing.assert_array_equal(alone.state.memory[0], together[9])
    assert not np.isin(train(network, TASK, epochs=2, seed=1, **options).state.memory[0, 4:], numbers).any()


def test_a_partial_of_a_rule_is_a_rule():
    def scaled(first, edge, second=1.0, *, third=1.0):
        return first * second * third * edge.reading

    network, task = circuits.periodic_grid(4), circuits.ring_tasks()[0]
    correction = circuits.Correction(functools.partial(scaled, 0.5, third=4))
    found = circuits.train(network, task, correction=correction, exposure=0.01, epochs=1)
    np.testing.assert_allclose(found.gates, circuits.train(network, task, exposure=0.02, epochs=1).gates, atol=1e-14)
