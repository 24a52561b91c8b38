from dataclasses import replace

import numpy as np
import pytest

import circuits
from protocols.plugin_transfer.gradient_check import check_gradient
from protocols.plugin_transfer.learner import Learner, Model
from protocols.plugin_transfer.parts import Parts
from protocols.plugin_transfer.training import CONDITIONS
from tests.protocols.plugin_transfer import reference

RELAXING = ["predictive_coding", "equilibrium_propagation"]


def assert_trains_like_the_reference(model, condition, split):
    training, order = split.training, np.random.default_rng(1).permutation(len(split.training.labels))
    parts = Parts.matched(model, training).at(1.0, 0.05)
    learner = Learner(model, circuits.CONDITIONS[condition], parts)
    plain = reference.Trainer(reference.copy_of(learner), condition, parts, reference.KeyedNoise(learner.channel.keys))
    for trainer in (learner, plain):
        if condition == "constant_calibration":
            trainer.calibrate(training.features)
        for rate in (0.02, 0.01):
            trainer.train(*training, order, rate)
    ours = reference.copy_of(learner)
    for found, expected in zip(ours.weights + ours.biases, plain.parameters, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-8)
    features = split.test.features
    np.testing.assert_allclose(learner.outputs(features), plain.backbone.respond(features), atol=1e-8)


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("backbone", reference.BACKBONES)
def test_training_matches_the_reference(blobs, backbone, condition):
    assert_trains_like_the_reference(Model(backbone, 5, 16, 3, seed=2, tolerance=1e-12), condition, blobs.split(0))


@pytest.mark.parametrize("backbone", RELAXING)
def test_so_does_a_negative_nudge_at_another_size(blobs, backbone):
    model = Model(backbone, 5, 40, 11, seed=3, nudge=-0.1, tolerance=1e-12)
    assert_trains_like_the_reference(model, "sdil", blobs.split(0))


@pytest.mark.parametrize("backbone", RELAXING)
def test_the_update_tends_to_the_gradient_in_proportion_to_the_nudge(backbone):
    errors = np.array([check["relative_errors"] for check in check_gradient(backbone, seed=0)])
    np.testing.assert_allclose(errors[:-1] / errors[1:], 10, rtol=0.2)
    assert errors[-1].max() < 0.005


def test_feedback_alignment_is_exact_at_the_output_and_aligns_below():
    checks = [check_gradient("feedback_alignment", seed) for seed in range(5)]
    assert max(check["relative_errors"][2] for pair in checks for check in pair) < 1e-7
    untrained, trained = np.mean([[check["cosines"][:2] for check in pair] for pair in checks], axis=0)
    assert (abs(untrained) < 0.3).all() and (trained > 0.3).all()


def test_predictive_coding_settles_where_its_local_dynamics_rest(blobs):
    """With one sample, a bias's gradient is minus its unit's signal."""
    features, labels = (array[:1] for array in blobs.split(0).training)
    learner = Learner(Model("predictive_coding", 5, 8, 3, seed=0, nudge=0.5, tolerance=1e-12))
    for matrix in learner.weights:
        matrix *= 4
    learner.survey(features, labels)
    plain, target = reference.copy_of(learner), np.eye(3)[labels]
    values = np.zeros((2, 1, 8))
    for _ in range(5000):
        first, second = np.tanh(values)
        errors = [values[0] - plain.drive(0, features), values[1] - plain.drive(1, first)]
        errors.append(0.5 * (target - plain.drive(2, second)))
        for layer in (0, 1):
            feedback = errors[layer + 1] @ plain.weights[layer + 1].T
            values[layer] += 0.1 * ((1 - np.tanh(values[layer]) ** 2) * feedback - errors[layer])
    for gradient, error in zip(learner.gradient, errors, strict=True):
        np.testing.assert_allclose(-0.5 * gradient[-1, : error.size], error[0], atol=1e-9)


@pytest.mark.parametrize("backbone", RELAXING)
def test_an_unsettled_sample_is_counted_and_teaches_nothing(blobs, backbone):
    training, model = blobs.split(0).training, Model(backbone, 5, 8, 3, seed=0, tolerance=1e-12)
    hurried, patient = Learner(replace(model, sweeps=2)), Learner(model)
    for learner in (hurried, patient):
        learner.survey(*training)
    assert (hurried.unsettled, patient.unsettled) == (len(training.labels), 0)
    assert not any(matrix.any() for matrix in hurried.gradient)
    if backbone == "equilibrium_propagation":
        assert hurried.accuracy(*training) == 0 < patient.accuracy(*training)
