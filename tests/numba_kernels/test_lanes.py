import numpy as np
import pytest

from numba_kernels.compilation import inline, kernel
from numba_kernels.lanes import (
    LANES,
    aligned_zeros,
    any_lane,
    fma,
    lane_sum,
    maximum,
    minimum,
    reinterpret,
    rint,
    splat,
    sqrt,
    vectors,
    where,
)


@inline
def blend(first, second):
    return where((first > second) & ~(first == 0), first / second, 2 - first * second)


@kernel
def arithmetic(inputs, results):
    first, second, out = vectors(inputs)[0], (vectors(inputs) + 1)[0], vectors(results)
    out[0] = blend(first, second)
    out[1] = fma(first, 3.0, -second)
    out[2] = sqrt(abs(first))
    out[3] = minimum(maximum(first, -0.5), 0.5)
    out[4] = 1.0
    out[4] += rint(first) + splat(inputs[1, 0])
    out[5] = reinterpret(reinterpret(first) << 1 >> 1)
    return lane_sum(second), any_lane(first != first), any_lane(second > 100), second[1]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_vector_operations_match_numpy_and_keep_nan(dtype):
    width = LANES * 8 // np.dtype(dtype).itemsize
    inputs = np.random.default_rng(0).normal(size=(2, width)).astype(dtype)
    inputs[0, 2] = np.nan
    first, second = inputs
    results = aligned_zeros((6, width), dtype)
    total, has_nan, has_large, lane = arithmetic(inputs, results)
    expected = [
        np.where(first > second, first / second, 2 - first * second),
        3 * first - second,
        np.sqrt(abs(first)),
        np.clip(first, -0.5, 0.5),
        1 + np.rint(first) + second[0],
        abs(first),
    ]
    np.testing.assert_allclose(results, expected, rtol=50 * np.finfo(dtype).eps)
    assert total == pytest.approx(second.sum(), rel=1e-5)
    assert (has_nan, has_large, lane) == (True, False, second[1])
    assert results.ctypes.data % (8 * LANES) == 0
