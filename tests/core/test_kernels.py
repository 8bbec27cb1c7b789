import numpy as np
import pytest

from svmqp.core.kernels import Kernel


@pytest.mark.parametrize("offset", [0, 2**20, 2**26, 2**40, 0.1])
def test_rbf_values_of_whole_numbers_lose_nothing_to_cancellation(offset):
    X = np.random.default_rng(0).integers(3, size=(20, 30)) + float(offset)
    expected = np.exp(-0.25 * ((X[:, None] - X) ** 2).sum(axis=2))
    np.testing.assert_allclose(Kernel("rbf", 0.25).values(X, X), expected, rtol=1e-13)
