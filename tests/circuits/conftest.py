import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """On the reference's small matrices, BLAS threads spend their time waiting for each other."""
    with threadpool_limits(1):
        yield
