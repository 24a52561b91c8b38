import numpy as np
import pytest
from numpy.testing import assert_allclose

from circuits import InputError
from numba_kernels.boolean_automaton.training import chunk_gradient
from protocols.boolean_automaton import Network, Recipe, train
from protocols.boolean_automaton.model import training
from tests.protocols.boolean_automaton import reference


def test_states_and_losses_match_the_reference(trace, weights, text):
    assert_allclose(trace.states, reference.run(weights, text), atol=1e-5)
    assert_allclose(trace.losses(), reference.losses(weights, text), atol=1e-4)


def test_an_impossible_byte_costs_the_floor(network):
    certain = network.replace(by=np.where(np.arange(256) == ord("a"), 1000, 0))
    assert_allclose(certain.run(b"xab").losses(), [0, -np.log2(1e-30)], atol=1e-6)


def test_gradients_match_finite_differences(network, weights, text, rng):
    chunk, state = text[:24], rng.uniform(-1, 1, 128)
    packed, gradient, work = (
        training.pack(network, float),
        training.pack(network, float),
        training.workspace(128, float),
    )
    work.states[0] = state
    chunk_gradient(chunk, packed, gradient, work, np.empty(23))
    for (name, array), slope in zip(weights.items(), gradient[1:], strict=True):
        for direction in rng.normal(size=(3, *array.shape)):
            up, down = (
                reference.chunk_gradient(weights | {name: array + step * direction}, chunk, state)[1]
                for step in (1e-6, -1e-6)
            )
            assert np.sum(slope.T * direction) == pytest.approx((up - down) / 2e-6, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("optimiser", ["sgd", "adam"])
@pytest.mark.parametrize("masked", [False, True])
def test_epochs_match_the_reference(network, weights, text, rng, optimiser, masked):
    mask = {name: rng.random(array.shape) < (0.5 if masked else 1) for name, array in weights.items()}
    weights = {name: array * mask[name] for name, array in weights.items()}
    recipe, moments = Recipe(optimiser, 3, 0.002), {} if optimiser == "adam" else None
    found, curve = train(network, text, recipe, Network(**mask) if masked else None)
    expected = [reference.epoch(weights, text, rate, moments, mask) for rate in (0.0015, 0.0005, 0.0001)]
    assert_allclose(curve, expected, rtol=1e-5)
    for name, array in found.arrays().items():
        assert_allclose(array, weights[name], atol=3e-5)
        assert not array[~mask[name]].any()


def test_a_record_epoch_that_ends_on_ruined_weights_is_not_kept(network, text, monkeypatch):
    scales_and_running_bpc = [(2, 5.0), (1, 4.0), (0, 4.5), (9, 3.0)]
    history = [(training.pack(network.replace(wy=scale * network.wy)), bpc) for scale, bpc in scales_and_running_bpc]
    monkeypatch.setattr(training, "epochs", lambda *arguments: history)
    assert np.array_equal(train(network, text, Recipe())[0].wy, network.wy)


def test_early_stopping_ends_before_the_text_is_memorised(network, text):
    recipe = Recipe("adam", 40, 0.003)
    stopped, epochs = training.train_with_early_stop(network, text, recipe)
    assert epochs < 20
    assert stopped.bpc(text) > 2 * train(network, text, recipe)[0].bpc(text)


def test_arrays_that_would_overrun_a_kernel_are_refused(network, text):
    with pytest.raises(InputError, match="uint8"):
        network.run(np.array([300, 1]))
    with pytest.raises(InputError, match="shapes"):
        network.replace(wh=np.zeros((128, 64)))
    with pytest.raises(InputError, match="states"):
        network.losses(np.zeros((3, 128)), text)
    with pytest.raises(InputError, match="mask"):
        train(network, text, Recipe(epochs=1), Network.initial(np.random.default_rng(0), 16))
    with pytest.raises(InputError, match="'sgd' or 'adam'"):
        Recipe("rmsprop")
