"""Losses and clamps of one's own."""

import pickle

import numpy as np
import pytest

import circuits
from circuits import Clamp, Task, train
from numba_kernels.circuit.training import train_windows

NETWORK = circuits.layered_network(2, 3, hidden=[5])
RANDOM = np.random.default_rng(0)
GATES, INPUTS = RANDOM.uniform(1.5, 4, NETWORK.edge_count), RANDOM.uniform(0, 0.45, (4, len(NETWORK.sources)))
TARGETS = RANDOM.uniform(0.05, 0.4, (4, 3))
SHORT = {"gates": GATES, "exposure": 0.01, "epochs": 3}


def cross_entropy(outputs, targets):
    logits = (outputs - outputs.max()) / 0.05
    return 0.05**2 * (np.log(np.exp(logits).sum()) - logits @ targets / targets.sum())


def weighted(outputs, targets):
    return np.array([1.0, 0.0, 0.25]) * np.tanh(outputs - targets) ** 2


def chosen_outputs(outputs, targets):
    return (outputs[0] - outputs[-1] - targets[1]) ** 2 + np.min(outputs) * np.linalg.norm(outputs) / outputs.size


def in_place(outputs, targets):
    misses = same = outputs - targets
    np.maximum(misses, -0.1, out=misses)
    misses *= 2
    return np.sum(np.select([same < 0], [same**2], same.clip(0, 0.5) ** 3), axis=-1)


def by_class(outputs, targets):
    return outputs[np.argmax(targets)] ** 2 + np.std(outputs - targets) * np.any(outputs < 9) + (outputs.argmin() == 1)


@pytest.mark.parametrize("cost", [cross_entropy, weighted, chosen_outputs, in_place, by_class])
def test_an_own_loss_scores_as_numpy_does_and_pushes_down_its_gradient(cost):
    task = Task(INPUTS, TARGETS, cost)
    outputs = circuits.predict(NETWORK, GATES, INPUTS)
    expected = np.mean([np.sum(cost(*sample)) for sample in zip(outputs, TARGETS, strict=True)])
    assert train(NETWORK, task, **SHORT).errors[0, 0] == pytest.approx(expected, rel=1e-10)

    window = circuits.Stepper(NETWORK, task, gates=GATES, exposure=0.01, clamp=Clamp.standard(0.5)).step()
    free, clamped = NETWORK.read_outputs(np.array([window.free, window.clamped]))
    slopes = np.array(
        [np.sum(cost(free + h, TARGETS[0]) - cost(free - h, TARGETS[0])) / 2e-6 for h in 1e-6 * np.eye(3)]
    )
    np.testing.assert_allclose((clamped - free)[slopes != 0], -0.5 * slopes[slopes != 0], atol=1e-8)


def test_own_versions_of_ours_give_the_same_numbers_from_the_same_kernel():
    ours = train(NETWORK, Task(INPUTS, TARGETS), clamp=Clamp.centred(0.3), **SHORT)
    compiled = len(train_windows.signatures)
    loss = circuits.Loss(
        lambda out, target: np.sum((out - target) ** 2) / 2, lambda out, target: (out - target) ** 2 / 3
    )
    own = train(NETWORK, Task(INPUTS, TARGETS, loss), clamp=Clamp(lambda e, out: e * 0.3, centres=True), **SHORT)
    np.testing.assert_allclose(own.gates, ours.gates, atol=1e-14)
    np.testing.assert_allclose(own.errors, ours.errors, atol=1e-14)
    assert len(train_windows.signatures) == compiled


def test_of_equal_outputs_only_the_first_is_taught():
    network = circuits.layered_network(2, 3, differential=False)
    task = Task([[0.0] * len(network.sources)], [[0.1, 0, 0]], "multiclass")
    window = circuits.Stepper(network, task, gates=2.0, exposure=0.01, clamp=Clamp.standard(1)).step()
    free, clamped = network.read_outputs(np.array([window.free, window.clamped]))
    assert free[1] == free[2]
    np.testing.assert_allclose((clamped - free)[:2], [0.05, -0.05], atol=1e-12)
    assert abs(clamped - free)[2] < 0.04


def test_an_own_loss_and_clamp_are_saved_as_data(tmp_path):
    clamp = Clamp(lambda errors, outputs: 0.01 * np.tanh(errors / 0.01), lambda errors, pushes: 1 + abs(errors).max())
    first = train(NETWORK, Task(INPUTS, TARGETS, weighted), clamp=clamp, **SHORT)
    circuits.save_training(tmp_path / "own.npz", first)
    for copy in (circuits.load_training(tmp_path / "own.npz"), pickle.loads(pickle.dumps(first))):
        assert copy.procedure.condition.clamp == clamp and copy.runs[0].task.loss.name == "weighted"
        np.testing.assert_array_equal(circuits.resume(copy, epochs=2).gates, circuits.resume(first, epochs=2).gates)


@pytest.mark.parametrize("cost", [lambda o, t: abs(o - t), lambda o, t: np.linalg.norm(o - t)])
def test_outputs_that_are_exactly_right_are_not_pushed(cost):
    network = circuits.layered_network(2, 3, constants=())
    training = train(network, Task([[0.0, 0.0]], [[0.0] * 3], cost), gates=2.0, exposure=0.01, epochs=1)
    assert (training.gates == 2).all()


def test_a_loss_that_is_not_a_number_fails_the_run():
    task = Task(INPUTS, TARGETS, lambda outputs, targets: np.sqrt(outputs - 9))
    assert train(NETWORK, task, clamp=Clamp.fixed_step(0.01), **SHORT).status == ["not_finite"]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Task(INPUTS, TARGETS, lambda o, t: o if o[0] > 0 else t), r"<lambda>\(outputs, targets\).*np\.where"),
        (lambda: Task(INPUTS, TARGETS, lambda o, t: np.sum(o) / len(o)), r"outputs\.size"),
        (lambda: Task(INPUTS, TARGETS, lambda o, t: o[1:]), "whole number"),
        (lambda: Task(INPUTS, TARGETS, lambda o, t: o[3]), "at least 4 outputs, but there are 3"),
        (lambda: Task(INPUTS, TARGETS, lambda o, t: o * [1, 2]), "at most 2 outputs"),
        (lambda: Task(INPUTS, TARGETS, lambda o, t: t**2), "teaches nothing"),
        (lambda: Task(INPUTS, TARGETS, lambda o, t: o * t > 0), "teaches nothing"),
        (lambda: Task(INPUTS, TARGETS, lambda o, t: (o, t)), "must return one"),
        (lambda: Task(INPUTS, TARGETS, lambda o: o), "positional argument"),
        (lambda: Clamp(lambda e, o: e, lambda e, p: e), "must be one number"),
        (lambda: Clamp(lambda e, o: e + np.random.default_rng().normal()), "random numbers"),
        (lambda: Clamp.standard(0), "nudge is 0"),
    ],
)
def test_what_cannot_be_traced_is_refused(attempt, message):
    with pytest.raises(circuits.InputError, match=message):
        attempt()
