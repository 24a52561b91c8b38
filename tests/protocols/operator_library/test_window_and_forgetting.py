import numpy as np
import pytest
from scipy.linalg import expm

from protocols.operator_library import World, forgetting, nuisance, window
from protocols.operator_library.model.streams import Streams


def test_features_are_mean_inner_products_that_ignore_rotation():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(2, 17, 3, 24))
    products = [np.einsum("etid,etjd->eij", states[:, : 17 - k], states[:, k:]) / (17 - k) for k in range(9)]
    same = np.eye(3, dtype=bool)
    expected = [p[:, same].mean(axis=1) for p in products[1:]] + [p[:, ~same].mean(axis=1) for p in products]
    rotated = states @ nuisance.draw_rotations(rng, 2, 16)[:, None]
    np.testing.assert_allclose(window.features(rotated), np.transpose(expected), atol=1e-5)


def test_gate_multiplies_the_activity_before_it_is_normalised():
    gated, states = World.draw(0, gated=True), np.eye(16)[:3]
    expected = World.draw(0).apply([1], states) * (1 + np.tanh(3 * gated.gates[1, :3]))
    np.testing.assert_allclose(
        gated.apply([1], states), expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-6
    )


def test_the_linear_world_has_sixteen_rotations():
    world = window.WORLDS[window.LINEAR][1](np.random.default_rng(0))
    rotations = np.array([world.apply([rule], np.eye(16)) for rule in range(16)])
    np.testing.assert_allclose(np.linalg.det(rotations), 1, atol=1e-5)
    states, labels = window._examples(world, 2, Streams(0), "test")
    assert np.bincount(labels).tolist() == [4] * 16 and states.shape == (64, 17)


def test_each_classifier_separates_distinct_blobs():
    rng, labels = np.random.default_rng(0), np.arange(90) % 3
    training, test = (np.eye(4)[labels] + 1 + rng.normal(0, 0.05, (2, 90, 4))).astype(np.float32)
    assert np.array_equal(window.cluster(training, labels, test, rng), labels)
    assert np.array_equal(window.discriminate(training, labels, test), labels)
    assert np.array_equal(window.perceive(training, labels, test, rng), labels)


def test_summary_recovers_the_generator():
    rng = np.random.default_rng(0)
    generator, start = forgetting.draw_rules(rng, 0)[0, 0], rng.normal(size=(4, 16))
    states = np.array([[start @ expm(frame * generator) for frame in range(17)]])
    np.testing.assert_allclose(forgetting.summarise(states)[0], generator.ravel(), atol=1e-8)


def test_overlap_is_the_correlation_with_the_forerunner():
    rules = forgetting.draw_rules(np.random.default_rng(0), 0.7)
    assert np.corrcoef(rules[1:].ravel(), rules[:-1].ravel())[0, 1] == pytest.approx(0.7, abs=0.05)
    assert rules[-1].std() == pytest.approx(0.2, rel=0.15)


def test_library_can_forget_only_when_rules_overlap():
    apart, close = (forgetting.run_stream(overlap, Streams(5)) for overlap in (0.0, 0.9))
    assert apart["active_generators"] == 8 and apart["library_forgetting"] == pytest.approx(0, abs=1e-9)
    assert close["active_generators"] == 2 and close["library_forgetting"] > 0.1
    assert apart["baseline_forgetting"] > 0.02
    assert min(apart["library_initial_skill"], apart["baseline_initial_skill"]) > 0.9
