import itertools

import numpy as np
import pytest

from numba_kernels.compilation import kernel
from numba_kernels.dense import multiply, multiply_add, multiply_add_transposed
from numba_kernels.lanes import LANES


@kernel
def products(left, right, product, back, gradient):
    multiply(left, right, product)
    multiply_add(left.T, product, back)
    multiply_add_transposed(product, right, gradient)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_products_match_numpy_for_every_ragged_edge(dtype):
    random, width = np.random.default_rng(0), LANES * 8 // np.dtype(dtype).itemsize
    for rows, inner, count in itertools.product([1, 4, 6, 11], [1, 2, 7, 8], range(1, 10)):
        shapes = [(rows, inner), (inner, count * width), (rows, count * width), (inner, count * width), (rows, inner)]
        # Small whole numbers make every product exact.
        left, right, product, back, gradient = (random.integers(-4, 5, shape).astype(dtype) for shape in shapes)
        expected = left @ right, back + left.T @ left @ right, gradient + left @ right @ right.T
        products(left, right, product, back, gradient)
        for result, wanted in zip((product, back, gradient), expected, strict=True):
            np.testing.assert_array_equal(result, wanted)
