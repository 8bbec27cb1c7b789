"""The rounding allowances are held against exact arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from svmqp import SVMProblem
from svmqp.core import matrix_space
from svmqp.core.arithmetic import exact_sum, floats, rationals, root_above
from svmqp.core.matrix_space import MatrixSpace
from svmqp.core.unrounded import rational_instance
from tests.samples import blobs


@given(st.lists(st.floats(-1e50, 1e50), min_size=1, max_size=9), st.integers(1, 40))
def test_sums_are_exact(values, copies):
    assert exact_sum(np.array(values * copies)) == rationals(values).sum() * copies


@given(st.floats(1e-300, 1e300))
def test_a_root_is_never_too_small(value):
    square = rationals([value])[0]
    assert square <= root_above(square) ** 2 <= square * (1 + rationals([1e-20])[0])


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e3, 0), (1, 1e4), ([1e-6, 1, 1e6], 0)])
@pytest.mark.parametrize("gamma", ["scale", 1.0])
def test_the_error_of_a_score_is_within_its_bound(kernel, scale, offset, gamma):
    X, y = blobs(30)
    problem = SVMProblem(X * scale + offset, y, 1, kernel=kernel, gamma=gamma, coef0=1)
    space = problem.instance.space
    w = np.random.default_rng(1).normal(size=space.width)
    scores, bound = space.bounded_scores(w)
    true = rational_instance(problem).space.scores(rationals(w))
    assert (abs(floats(rationals(scores) - true)) <= bound).all()


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array, np.float32])
def test_blocks_give_the_whole_matrix_result(storage, monkeypatch):
    monkeypatch.setattr(matrix_space, "BLOCK_ROWS", 7)
    monkeypatch.setattr(matrix_space, "COPY_ENTRIES", 0)
    X, y = blobs(50)
    X = (X * [1e-5, 1, 1e5]).astype(np.float32).astype(float)
    rows = np.arange(0, 50, 2)
    space, X, a = MatrixSpace(storage(X)).take(rows), X[rows], np.cos(rows)
    assert space.scores(y[:3]) == pytest.approx(X @ y[:3])
    exact = rationals(a) @ rationals(X)
    assert (space.exact_combine(a) == exact).all()
    assert np.linalg.norm(floats(rationals(space.combine(a)) - exact)) <= space.combine_error(a)
    extended = np.column_stack([X, np.ones(25)])
    assert space.moments(a**2) == pytest.approx(extended.T * a**2 @ extended)
