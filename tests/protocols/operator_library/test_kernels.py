from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from numba_kernels.operator_library.classifier import train_classifier
from protocols.operator_library import Episodes, Library, World, compounds
from protocols.operator_library.model.streams import Streams
from protocols.operator_library.model.training import Objective, assign, draw_batches, initial_library, train
from tests.protocols.operator_library import reference

sizes = st.tuples(st.integers(1, 35), st.integers(2, 36), st.integers(1, 7), st.integers(2, 21))


def random_states(*shape):
    return reference.unit(np.random.default_rng(shape).normal(size=shape))


def random_library(slots, dimensions, heads=0, observed=0):
    return initial_library(Streams(1), slots, dimensions, 2.0, reference.COUPLING, heads, observed)


def central_differences(function, array, step=1e-6):
    slopes = np.empty_like(array)
    for index in np.ndindex(array.shape):
        nudge = np.zeros_like(array)
        nudge[index] = step
        slopes[index] = (function(array + nudge) - function(array - nudge)) / (2 * step)
    return slopes


@given(sizes)
def test_losses_match_the_reference(shape):
    states, library = random_states(*shape), random_library(3, shape[-1])
    losses = Objective(library, Episodes.of(states)).losses(np.arange(len(states)))
    expected = reference.slot_losses(library.matrices.astype(float), library.gain, states)
    np.testing.assert_allclose(losses[:, 0], expected, rtol=1e-4)
    np.testing.assert_allclose(library.decompose(states, depth=1).errors, expected, rtol=1e-4)


@given(sizes, st.integers(1, 3))
def test_free_replay_matches_the_reference(shape, depth):
    states, library = random_states(*shape)[:, :4], random_library(3, shape[-1])
    expected = reference.replay_errors(library.matrices.astype(float), library.gain, states, compounds(3, depth))
    np.testing.assert_allclose(library.decompose(states, depth=depth, free_replay=True).errors, expected, rtol=2e-3)


@given(sizes, st.integers(2, 4))
def test_one_step_replay_matches_the_reference(shape, depth):
    states, library = random_states(*shape)[:, :4], random_library(4, shape[-1])
    matrices, rules = library.matrices.astype(float), compounds(4, depth)
    steps = [
        reference.replay_errors(matrices, library.gain, states[:, frame : frame + 2], rules)
        for frame in range(states.shape[1] - 1)
    ]
    np.testing.assert_allclose(library.decompose(states, depth=depth).errors, np.mean(steps, axis=0), rtol=2e-3)


@pytest.mark.parametrize("head_count", [0, 2])
def test_gradients_match_finite_differences(head_count):
    observed = 7 if head_count else 5
    episodes = [random_states(*shape, observed) for shape in [(17, 3), (20, 4), (2, 1), (6, 3)]]
    library = random_library(2, 5, head_count, observed)
    batch, slots = np.array([3, 0, 1, 2]), np.array([0, 1, 0, 1])
    heads = np.array([1, 1, 0, 0]) * bool(head_count)

    def loss(matrices, encoders):
        states = [reference.unit(episodes[place] @ encoders[head]) for place, head in zip(batch, heads, strict=True)]
        losses = [reference.slot_losses(matrices, library.gain, one[None])[0] for one in states]
        return np.array(losses)[np.arange(len(batch)), slots].mean()

    objective = Objective(library, Episodes.of(episodes))
    encoder_slope, matrix_slope = np.ones_like(objective.encoders), np.ones_like(objective.matrices)
    objective.differentiate(batch, heads, slots, encoder_slope, matrix_slope)
    matrices = library.matrices.astype(float)
    encoders = library.encoders.astype(float) if head_count else np.eye(5)[None]
    assert objective.losses(batch)[np.arange(4), heads, slots].mean() == pytest.approx(loss(matrices, encoders), 1e-5)
    np.testing.assert_allclose(matrix_slope.mT, central_differences(lambda m: loss(m, encoders), matrices), atol=1e-6)
    if head_count:
        expected = central_differences(lambda e: loss(matrices, e), encoders)
        np.testing.assert_allclose(encoder_slope.mT, expected, atol=1e-6)


def test_training_follows_the_reference_through_both_phases():
    episodes, _ = World.draw(0).sample(1, 10, 0)
    start = random_library(4, 16)
    batches = draw_batches(np.random.default_rng(0), len(episodes), 4, 20)
    expected = reference.train(start.matrices.astype(float), start.gain, episodes, batches, 10)
    assert np.abs(expected - start.matrices).mean() > 0.05
    np.testing.assert_allclose(train(start, episodes, np.random.default_rng(0), 20).matrices, expected, atol=2e-4)


def test_encoders_move_and_stay_orthonormal():
    start = random_library(2, 4, heads=2, observed=6)
    encoders = train(start, Episodes.of(random_states(16, 5, 3, 6)), np.random.default_rng(0), 20).encoders
    assert np.abs(encoders - start.encoders).max() > 0.02
    np.testing.assert_allclose(encoders.mT @ encoders, [np.eye(4)] * 2, atol=1e-5)


def test_replay_searches_every_head():
    library, states = random_library(3, 4, heads=3, observed=6), random_states(20, 5, 2, 6)
    plain = replace(library, encoders=None)
    by_head = [plain.decompose(states @ encoder).errors for encoder in library.encoders]
    np.testing.assert_allclose(library.decompose(states).errors, np.min(by_head, axis=0), rtol=1e-4)


def test_assignment_is_balanced_at_least_cost_under_the_best_head():
    best_head = np.array([[0.1, 0.9], [0.2, 0.3], [0.1, 0.8], [0.3, 0.35]])
    losses = np.stack([best_head + 1, best_head], axis=1)
    assert np.array_equal(assign(losses, balanced=False), [[1, 1, 1, 1], [0, 0, 0, 0]])
    assert np.array_equal(assign(losses, balanced=True), [[1, 1, 1, 1], [0, 1, 0, 1]])


@pytest.mark.parametrize("entities", [1, 2, 5, 300])
def test_operators_are_permutation_equivariant_for_any_entity_count(entities):
    world, states = World.draw(0), random_states(2, entities, 16)
    order = np.random.default_rng(0).permutation(entities)
    moved = world.apply([2, 1], states)
    np.testing.assert_allclose(world.apply([2, 1], states[:, order]), moved[:, order], atol=1e-12)
    # The kernel, given permuted inputs, must reach the permuted outputs, and by that compound alone.
    found = Library(world.matrices).decompose(np.stack([states[:, order], moved[:, order]], axis=1))
    assert found.slots.tolist() == [[2, 1], [2, 1]]
    assert np.array_equal((found.errors < 1e-10).sum(axis=1), [1, 1])


def test_errors_do_not_depend_on_threads_or_neighbours():
    world = World.draw(0)
    episodes = list(world.sample(2, 20, 0, entities=(30, 3))[0])
    library = Library(world.matrices)
    errors = library.decompose(episodes, threads=1).errors
    assert np.array_equal(library.decompose(episodes, threads=3).errors, errors)
    assert np.array_equal(library.decompose([episodes[7]]).errors[0], errors[7])


def test_classifier_is_adam_on_cross_entropy():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(40, 3)).astype(np.float32), rng.integers(4, size=40)
    weights, batches = rng.normal(size=5 * 4 + 4 * 6), rng.integers(40, size=(4, 16))

    def layers(flat):
        return flat[:20].reshape(5, 4), flat[20:].reshape(4, 6)

    def loss(flat, rows):
        first, second = layers(flat)
        scores = np.maximum(features[rows] @ first[:, :-1].T + first[:, -1], 0) @ second[:, :-1].T + second[:, -1]
        return -log_softmax(scores, axis=1)[np.arange(len(rows)), labels[rows]].mean()

    trained, mean, square = weights.astype(np.float32), 0, 0
    train_classifier(*layers(trained), features, labels, batches, 0.05)
    for step, rows in enumerate(batches, 1):
        slope = central_differences(lambda flat, rows=rows: loss(flat, rows), weights)
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        weights -= 0.05 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    np.testing.assert_allclose(trained, weights, atol=1e-4)
