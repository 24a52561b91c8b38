from dataclasses import replace

import numpy as np
import pytest
from scipy.special import erfcx

from numba_kernels.compilation import kernel
from numba_kernels.lanes import LANES, vectors
from numba_kernels.learned_gates.score_function import log_normal_cdf_slope
from protocols.learned_gates import MODELS, Receiver, gradient_check
from protocols.learned_gates.model.data import evaluation_sets, training_batch
from protocols.learned_gates.model.wirings import WIRINGS, initial_weights, named_parameters, resources
from protocols.learned_gates.training import Trainer, train
from tests.protocols.learned_gates import reference

SEED = 20261012


@pytest.mark.parametrize("ablation", [None, "erased", "common_sum"])
@pytest.mark.parametrize("model", MODELS)
def test_forward_pass_matches_the_reference(model, ablation):
    episodes = replace(training_batch(1, 1), count=25, repeats=3).episodes()
    receiver = Receiver(initial_weights(1), WIRINGS[model])
    receiver.weights.flat[:] += 0.1 * np.random.default_rng(0).normal(size=1252)
    readout = (receiver.ablated(ablation) if ablation else receiver).play(episodes)
    expected = reference.forward(named_parameters(receiver.weights), model, episodes, ablation)
    for name in ("estimates", "memory", "errors", "losses"):
        np.testing.assert_allclose(getattr(readout, name), expected[name], rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize("model", MODELS)
def test_updates_match_the_reference_on_a_ragged_batch(model):
    ours = Trainer(model, 2)
    plain = reference.Trainer(model, named_parameters(ours.receiver.weights))
    for step in range(3):
        batch = replace(training_batch(2, step), count=37).episodes()
        ours.step(batch)
        plain.step(batch)
        for name, values in named_parameters(ours.receiver.weights).items():
            np.testing.assert_allclose(named_parameters(ours.gradient)[name], plain.gradient[name], atol=1e-11)
            np.testing.assert_allclose(values, plain.parameters[name], atol=1e-10)


def test_score_is_right_far_into_both_tails():
    @kernel
    def apply(values):
        for index in range(len(values) // LANES):
            vectors(values)[index] = log_normal_cdf_slope(vectors(values)[index])

    margins = np.concatenate([[-40, 0, 40, -1e6], np.linspace(-50, 20, 996)])
    scores = margins.copy()
    apply(scores)
    assert scores[:3] == pytest.approx([40.02497, np.sqrt(2 / np.pi), 0], abs=1e-5)
    np.testing.assert_allclose(scores, np.sqrt(2 / np.pi) / erfcx(-margins / np.sqrt(2)), rtol=2e-13)


def test_bit_tree_agrees_with_central_differences_only_with_the_score_term(monkeypatch):
    assert gradient_check.gradient_error(WIRINGS["gate_only"], 3) < 1e-8
    add = gradient_check.add_block_gradient

    def without_score(weights, wiring, tape, slopes, gradient):
        slopes.advantages[:] = 0
        add(weights, wiring, tape, slopes, gradient)

    monkeypatch.setattr(gradient_check, "add_block_gradient", without_score)
    assert gradient_check.gradient_error(WIRINGS["gate_only"], 3) > 100 * gradient_check.TOLERANCE


def test_non_finite_values_abort_training():
    trainer = Trainer("adaptive", 0)
    trainer.receiver.weights.head[0, 0] = np.nan
    with pytest.raises(FloatingPointError, match="adaptive-0 is nan at update 1"):
        trainer.step(training_batch(0, 1).episodes())


def test_resource_counts():
    counts = {"parameters": 1252, "multiply_accumulates": 7376, "persistent_values": 28, "reads": 8}
    assert resources(initial_weights(0)) == counts


def test_published_validation_trace():
    stored = train(["adaptive"], SEED, 200)
    assert stored["traces"][0] == pytest.approx([0.3173435672, 0.0965501303, 0.0776276253], abs=1e-9)
    assert stored["selected"] == [200]


@pytest.mark.parametrize(("name", "mse"), [("familiar", 2.49214040), ("main", 2.88328548), ("transfer", 4.00182773)])
def test_published_zero_predictor_errors(name, mse):
    states, questions, *_ = evaluation_sets(quick=False)[name].episodes(random_commands=False)
    assert 1e3 * np.mean((questions @ states[..., None]) ** 2) == pytest.approx(mse, abs=5e-9)
    np.testing.assert_allclose(states.sum(axis=1), 0, atol=1e-14)
