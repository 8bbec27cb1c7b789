"""Problems composed at random from the table, with the primal and the conic dual as witnesses."""

import os
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from svmqp.lagrange import dualize
from svmqp.lagrange.conic import ConicDual
from svmqp.lagrange.pages import pages
from svmqp.solvers.backend import run_cvxpy
from tests.lagrange.zoo import A, B, solved
from tests.textbook.composing import Composer
from tests.textbook.points import assert_optimal

SEEDS = range(int(os.environ.get("EXAMPLES", "600")) // 10)


def optimum(problem):
    """Return the value from the first solver that is sure of it."""
    for solver, tol in (("clarabel", None), ("ecos", None), ("scs", 1e-8)):
        if run_cvxpy(problem, solver, tol=tol).status == "optimal":
            return problem.solution.opt_val
    pytest.skip("no solver is sure of this problem")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_derived_dual_has_the_optimum_and_recovers_a_point(seed):
    primal = Composer(seed).problem()
    dual, best = dualize(primal), optimum(primal)
    assert dual.fallback is None
    assert optimum(dual.problem) == pytest.approx(best, rel=1e-5, abs=1e-5)
    assert optimum(ConicDual(primal).problem) == pytest.approx(best, rel=1e-5, abs=1e-5)
    assert_optimal(primal, dual.recover(), best)
    assert pages(primal, 0).latex().isascii()


def test_attributes_have_multipliers():
    target = np.array([2.0, -1, -3])
    x, z = cp.Variable(3, nonneg=True), cp.Variable(3, bounds=[-2, 1])
    dual = dualize(cp.Problem(cp.Minimize(cp.sum_squares(x - target) + cp.sum_squares(z - target))))
    solved(dual.problem)
    np.testing.assert_allclose(dual.multiplier(x).value, [0, 2, 6], atol=1e-6)
    low, high = dual.multiplier(z)
    np.testing.assert_allclose([low.value, high.value], [[0, 0, 2], [2, 0, 0]], atol=1e-6)


def test_an_eliminated_multiplier_can_be_asked_for():
    x = cp.Variable(2, nonneg=True)
    dual = dualize(cp.Problem(cp.Minimize(x[0] + 3 * x[1]), [x[0] + x[1] >= 1]))
    assert len(solved(dual.problem).variables()) == 1
    np.testing.assert_allclose(dual.multiplier(x).value, [0, 2], atol=1e-6)


def loops(x, U):
    G, n = np.vstack([A, A[:3] + 1]), 8
    h = np.abs(np.resize(B, n)) + 0.2
    return {
        "rows": [G[i] @ x <= h[i] for i in range(n)],
        "balls": [cp.norm(x - G[i] / 9) <= h[i] for i in range(n)],
        "dynamics": [U[:, t + 1] == A[:3] @ U[:, t] / 2 + x for t in range(n)],
        "entries": [cp.abs(U[0, t] - h[t] * x[0]) <= h[t] for t in range(n)],
        "traces": [cp.trace(np.outer(np.eye(9)[i] + 1, G[i]) @ U) >= h[i] + 99 for i in range(n)],
        "scaled": [U[:, t] * h[t] + x[1] <= G[t] + 3 for t in range(n)],
    }


@pytest.mark.parametrize("name", ["rows", "balls", "dynamics", "entries", "traces", "scaled"])
def test_a_loop_becomes_one_constraint_and_keeps_each_multiplier(name):
    x, U = cp.Variable(3), cp.Variable((3, 9))
    rows = loops(x, U)[name]
    far = sum(cp.sum_squares(U[:, t] - 4 + t) for t in range(9))
    primal = cp.Problem(cp.Minimize(cp.sum_squares(x - 3) + far), rows)
    dual = dualize(primal)
    assert "and 7 like it" in repr(dual)
    assert solved(dual.problem).value == pytest.approx(solved(primal).value, rel=1e-7)
    for row in rows:
        np.testing.assert_allclose(dual.multiplier(row).value, row.dual_value, rtol=1e-3, atol=1e-3)


def test_sparse_data_stays_sparse():
    n = 3000
    x, S = cp.Variable(n), sp.diags_array([1.0, 2.0], offsets=[0, 1], shape=(n, n), format="csr")
    objective = cp.quad_form(x, S.T @ S, assume_PSD=True) + cp.tv(x) + cp.sum(x)
    primal = cp.Problem(cp.Minimize(objective), [-S @ x <= 0.1, x[::2] <= 1])
    tracemalloc.start()
    dual = dualize(primal)
    dual.problem.solve(solver="CLARABEL")
    dual.recover()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * n / 2
