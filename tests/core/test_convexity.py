import numpy as np
import pytest

import svmqp
from svmqp import SVMProblem
from svmqp.core import convexity
from svmqp.errors import NotConvexError
from tests.samples import blobs


@pytest.mark.parametrize("scale", [1e-6, 1, 30, 1e6])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_true_gram_matrix_is_never_refused(scale, dtype):
    X, y = blobs(60)
    X = (scale * X).astype(dtype)
    problem = SVMProblem(X @ X.T, y, 1 / scale**2, kernel="precomputed")
    assert svmqp.build_dual(problem).problem.is_dcp()
    assert dtype is np.float32 or svmqp.verify(problem).ok


def test_an_indefinite_kernel_is_refused_with_its_curvature():
    X, y = blobs(60)
    problem = SVMProblem(X, y, 1, kernel="sigmoid", gamma=1, coef0=-1)
    centre = np.eye(60) - 1 / 60
    smallest = np.linalg.eigvalsh(centre @ np.tanh(X @ X.T - 1) @ centre)[0]
    for call in (svmqp.verify, svmqp.solve, svmqp.build_primal, svmqp.build_dual):
        with pytest.raises(NotConvexError) as caught:
            call(problem)
        assert caught.value.curvature == pytest.approx(smallest)


def test_a_kkt_point_of_a_barely_indefinite_matrix_does_not_pass():
    X, y = blobs(20)
    good = svmqp.solve(SVMProblem(X @ X.T, y, 1, kernel="precomputed"))
    bent = SVMProblem(X @ X.T - 1e-9 * np.eye(20), y, 1, kernel="precomputed")
    assert svmqp.check_kkt(bent, good).failures[0].name == "convexity"


def test_a_kernel_need_only_be_convex_on_balanced_directions():
    X, y = blobs()

    def negative_distance(A, B):
        return -((A[:, None] - B) ** 2).sum(axis=2) / 2

    result = svmqp.verify(SVMProblem(X, y, 1, kernel=negative_distance))
    linear = svmqp.solve(SVMProblem(X, y, 1))
    assert result.ok
    assert result.compared
    assert result.primal.decision_function(X + 1) == pytest.approx(linear.decision_function(X + 1))


def test_a_matrix_too_large_to_test_is_not_verified(monkeypatch):
    monkeypatch.setattr(convexity, "TESTED_ROWS", 10)
    X, y = blobs()
    result = svmqp.verify(SVMProblem(X @ X.T, y, 1, kernel="precomputed"))
    assert not result.ok
    assert "small enough to test" in result.reason


def test_gram_matrices_of_unscaled_and_of_integer_data_are_verified_at_a_large_c():
    X, y = blobs(150, 8)
    for points, C in ((100 + 100 * X, 100), (np.round(30 * X), 1e6)):
        solution = svmqp.solve(SVMProblem(points @ points.T, y, C, kernel="precomputed"))
        assert solution.b == pytest.approx(svmqp.solve(SVMProblem(points, y, C)).b, abs=1e-4)
