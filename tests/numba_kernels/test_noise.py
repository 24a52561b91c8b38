import numpy as np
from scipy import stats

from numba_kernels.compilation import kernel
from numba_kernels.lanes import LANES, vectors
from numba_kernels.noise import normal, uniform


@kernel
def fill(keys, normals, uniforms):
    for counter in range(len(normals)):
        vectors(normals)[counter] = normal(vectors(keys)[0], counter)
        vectors(uniforms)[counter] = uniform(vectors(keys)[0], counter)


def test_streams_have_their_distributions_and_are_uncorrelated():
    normals, uniforms = np.empty((2, 20_000, LANES))
    fill(np.random.default_rng(0).integers(-(2**63), 2**63, LANES), normals, uniforms)
    assert stats.kstest(normals.ravel(), "norm").pvalue > 0.001
    assert stats.kstest(uniforms.ravel(), "uniform").pvalue > 0.001
    assert abs(np.corrcoef(np.hstack([normals[1:], normals[:-1]]).T) - np.eye(2 * LANES)).max() < 0.04
