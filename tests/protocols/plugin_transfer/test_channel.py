import numpy as np
import pytest

import circuits
from numba_kernels.plugin_transfer import channel
from protocols.plugin_transfer.learner import Learner, Model
from protocols.plugin_transfer.parts import Parts
from tests.protocols.plugin_transfer import reference

MODEL = Model("feedback_alignment", 5, 32, 3, seed=4)


def rms(values):
    return np.sqrt(np.mean(values**2))


def residual(condition, parts, training):
    learner = Learner(MODEL, circuits.CONDITIONS[condition], parts)
    learner.survey(*training)
    return np.sqrt(learner.channel_means()[channel.RESIDUAL_SQUARED].mean(axis=1))


@pytest.mark.parametrize("backbone", reference.BACKBONES)
def test_each_layers_error_is_the_same_multiple_of_its_signal(blobs, backbone):
    training, model = blobs.split(0).training, Model(backbone, 5, 16, 3, seed=4, tolerance=1e-10)
    _, slopes, offsets, noise = Parts.matched(model, training).at(4.0, 0.05)
    plain = reference.copy_of(Learner(model))
    plain.respond(training.features)
    for layer, signal in enumerate(plain.teach(np.eye(3)[training.labels])[:2]):
        varying = slopes[layer] * plain.free[layer + 1]
        assert rms(varying) == pytest.approx(rms(offsets[layer]))
        assert rms(varying + offsets[layer]) == pytest.approx(4 * rms(signal))
        assert noise[layer] == pytest.approx(0.05 * rms(signal))


def test_the_neutral_reading_cancels_the_fixed_error_and_brings_its_own_noise(blobs):
    training = blobs.split(0).training
    parts = Parts.matched(MODEL, training)
    noisy, quiet, unit = parts.at(4.0, 0.05), parts.at(4.0, 0.0), parts.teaching_rms[:, 0]
    noisy[channel.GAIN] = quiet[channel.GAIN] = 1
    assert residual("raw", quiet, training) == pytest.approx(4 * unit)
    assert residual("matched_noise", quiet, training) == pytest.approx(4 * unit)
    assert residual("sdil", quiet, training) == pytest.approx([0, 0], abs=1e-14)
    assert residual("sdil", noisy, training) == pytest.approx(0.05 * np.sqrt(2) * unit, rel=0.05)


def neutral_alone(edge):
    return edge.neutral


def test_the_neutral_reading_does_not_depend_on_the_label(blobs):
    features, labels = blobs.split(0).training
    parts = Parts.matched(MODEL, blobs.split(0).training).at(1.0, 0.05)
    condition = circuits.Condition("neutral", correction=circuits.Correction(neutral_alone, every=1))
    first, second = Learner(MODEL, condition, parts), Learner(MODEL, condition, parts)
    first.survey(features, labels)
    second.survey(features, (labels + 1) % 3)
    for layer in (0, 1):
        assert first.gradient[layer].all()
        np.testing.assert_array_equal(first.gradient[layer], second.gradient[layer])
    assert not np.allclose(first.gradient[2], second.gradient[2])
