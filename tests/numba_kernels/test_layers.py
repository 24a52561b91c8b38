import numpy as np
import pytest

from numba_kernels.compilation import kernel
from numba_kernels.layers import add_rows, affine, apply_tanh, through_tanh
from numba_kernels.packing import packed_zeros


@kernel
def forward_and_back(below, weights, bias, activity, slopes, bias_gradient):
    affine(below, weights, bias, activity)
    apply_tanh(activity, activity)
    through_tanh(activity, slopes, slopes)
    add_rows(slopes, bias_gradient)


@pytest.mark.parametrize("rows", [1, 4, 7])
def test_a_layer_matches_numpy(rows):
    flat, *arrays = packed_zeros([(rows, 5), (5, 24), (24,), (rows, 24), (rows, 24), (24,)])
    flat[:] = np.random.default_rng(0).normal(size=len(flat))
    below, weights, bias, _, slopes, bias_gradient = arrays
    activity = np.tanh(below @ weights + bias)
    expected = activity, slopes * (1 - activity**2), bias_gradient + np.sum(slopes * (1 - activity**2), axis=0)
    forward_and_back(*arrays)
    for result, wanted in zip(arrays[3:], expected, strict=True):
        np.testing.assert_allclose(result, wanted, atol=1e-13)
