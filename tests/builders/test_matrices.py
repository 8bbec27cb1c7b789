"""`matrices()` gives the textbook's arrays, and they have the optimum of the machine."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from svmqp import SVMProblem, build_dual, build_primal
from tests.machines import VARIANTS, data, plain_optimum, stated

X, Y = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1, 1, -1])
EYE, ONES, ZEROS = np.eye(3), np.ones(3), np.zeros(3)


@pytest.mark.parametrize("stored", [np.array, sparse.csr_array])
def test_the_soft_margin_is_the_textbooks(stored):
    problem, Z = SVMProblem(stored(X), Y, C=2), Y[:, None] * X
    dual = (Z @ Z.T, -ONES, np.vstack([-EYE, EYE]), [*ZEROS, *2 * ONES], [Y], [0])
    G = np.block([[-Z, -Y[:, None], -EYE], [0 * EYE, -EYE]])
    P, q = np.diag([1, 1, 0, 0, 0, 0]), [*ZEROS, *2 * ONES]
    primal = (P, q, G, [*-ONES, *ZEROS], np.zeros((0, 6)), [])
    for build, expected in ((build_dual, dual), (build_primal, primal)):
        model = build(problem)
        for found, thin, written in zip(
            model.matrices(), model.matrices(sparse=True), expected, strict=True
        ):
            assert found.dtype == float
            assert np.array_equal(found, written)
            assert np.array_equal(thin if thin.ndim == 1 else thin.toarray(), written)
        assert all(variable.value is None for variable in model.variables.values())


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", VARIANTS)
def test_each_machines_matrices_have_its_optimum(name, kernel):
    problem = stated(name, *data(12), kernel=kernel, sample_weight=np.arange(12) % 3)
    optimum = plain_optimum(problem)[0]
    for build, sign in ((build_primal, 1), (build_dual, -1)):
        model = build(problem)
        P, q, G, h, A, b = model.matrices()
        x = cp.Variable(len(q))
        objective = cp.Minimize(cp.quad_form(x, P, assume_PSD=True) / 2 + q @ x)
        program = cp.Problem(objective, [G @ x <= h, *([A @ x == b] if len(b) else [])])
        assert sign * program.solve("CLARABEL") == pytest.approx(optimum, rel=1e-5, abs=1e-7)
        for unknown, part in model.layout.items():
            model.variables[unknown].value = x.value[part].reshape(model.variables[unknown].shape)
        assert model.problem.objective.value == pytest.approx(optimum, rel=1e-5, abs=1e-7)


def test_one_feature_and_a_hard_margin():
    qp = build_primal(SVMProblem([[0], [2]], [-1, 1])).matrices()
    assert (qp.P.tolist(), qp.G.tolist()) == ([[1, 0], [0, 0]], [[0, 1], [-2, -1]])
