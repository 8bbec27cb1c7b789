import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import svmqp
from svmqp import SVMProblem
from tests.samples import PENALTIES, THREE, blobs, data_for


def test_the_forms_print_with_their_names():
    problem = SVMProblem(*THREE, C=1)
    primal, dual = svmqp.build_primal(problem), svmqp.build_dual(problem)
    assert set(primal.variables) == {"w", "b", "xi"}
    assert set(dual.constraints) == {"balance", "nonnegative", "box"}
    assert "margin:" in str(primal)
    assert str(dual).startswith("maximize")


def test_a_student_can_add_a_constraint():
    primal = svmqp.build_primal(SVMProblem(*THREE))
    changed = cp.Problem(primal.problem.objective, [*primal.problem.constraints, primal.w[0] == 0])
    assert changed.solve(solver="CLARABEL") == pytest.approx(0.5)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian"])
def test_both_forms_reach_the_proved_optimum(penalty, kernel):
    problem = SVMProblem(
        *data_for(penalty, 20),
        kernel=kernel,
        coef0=1,
        sample_weight=np.arange(20) % 3,
        class_weight={1: 2},
        **PENALTIES[penalty],
    )
    optimum = svmqp.solve(problem, solver="newton").objective
    for build in (svmqp.build_primal, svmqp.build_dual):
        assert build(problem).problem.solve(solver="CLARABEL") == pytest.approx(optimum, rel=1e-6)


def test_sparse_rows_stay_sparse():
    X = sparse.random_array((40, 5000), density=0.002, rng=0)
    problem = SVMProblem(X, blobs()[1], 1)
    constants = svmqp.build_primal(problem).problem.constants()
    assert any(sparse.issparse(constant.value) for constant in constants)
