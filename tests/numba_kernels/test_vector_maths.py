import numpy as np
import pytest

from numba_kernels.compilation import kernel
from numba_kernels.lanes import LANES, vectors
from numba_kernels.vector_maths import exp, log, tanh


@kernel
def apply_all(values, results):
    for index in range(values.size * values.itemsize // (8 * LANES)):
        value = vectors(values)[index]
        vectors(results[0])[index] = exp(value)
        vectors(results[1])[index] = log(value)
        vectors(results[2])[index] = tanh(value)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_functions_match_numpy_over_the_whole_range(dtype):
    limits, random = np.finfo(dtype), np.random.default_rng(0)
    edges = [0, 1, np.inf, np.nan, limits.max, limits.smallest_normal, limits.smallest_subnormal, 0.5]
    any_bits = np.frombuffer(random.bytes(4096 * limits.bits // 8), dtype)
    ordinary = random.normal(size=(3, 4096)) * [[1], [30], [400]]
    with np.errstate(all="ignore"):
        values = np.concatenate([edges, np.negative(edges), any_bits, *ordinary], dtype=dtype)
        expected = np.array([function(values.astype(float)) for function in (np.exp, np.log, np.tanh)], dtype)
    results = np.empty_like(expected)
    apply_all(values, results)
    np.testing.assert_allclose(results, expected, rtol=4 * limits.eps, atol=limits.smallest_subnormal)
