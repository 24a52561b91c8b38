import numpy as np
import pytest

from numba_kernels.adam import adam_step, clip_global_norm
from numba_kernels.compilation import kernel


@kernel
def clipped_step(weights, gradient, mean, mean_square, step):
    norm = clip_global_norm(gradient, 2.0)
    adam_step(weights, gradient, mean, mean_square, step, 0.01)
    return norm


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_clipped_steps_follow_the_textbook(dtype):
    random, tolerance = np.random.default_rng(0), 30 * float(np.finfo(dtype).eps)
    state = np.zeros((3, 37), dtype)
    weights, mean, mean_square = np.zeros((3, 37))
    for step, size in enumerate([0.1, 5, 1e-8, 1], start=1):
        gradient = (size * random.normal(size=37)).astype(dtype)
        norm = np.linalg.norm(gradient)
        assert clipped_step(state[0], gradient.copy(), state[1], state[2], step) == pytest.approx(norm, rel=tolerance)
        gradient = gradient / max(1, norm / 2)
        mean, mean_square = 0.9 * mean + 0.1 * gradient, 0.999 * mean_square + 0.001 * gradient**2
        weights -= 0.01 * mean / (1 - 0.9**step) / (np.sqrt(mean_square / (1 - 0.999**step)) + 1e-8)
        np.testing.assert_allclose(state[0], weights, atol=0.01 * tolerance, rtol=tolerance)
    assert np.isnan(clipped_step(state[0], np.full(37, np.nan, dtype), state[1], state[2], 5))
