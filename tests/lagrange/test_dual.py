import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from svmqp.errors import InputError, NotConvexError
from svmqp.lagrange import check_kkt, dualize
from svmqp.lagrange.conic import ConicDual
from svmqp.solvers.backend import run_cvxpy
from tests.lagrange.zoo import ZOO, A, B, C, S, W, solved, value_of


@pytest.mark.parametrize("name", ZOO)
def test_the_conic_dual_has_the_value_and_point_of_the_primal(name):
    primal = ZOO[name]()
    dual = ConicDual(primal)
    optimum = solved(primal).solution.opt_val
    assert solved(dual.problem).value == pytest.approx(optimum, rel=1e-6, abs=1e-6)
    for variable, value in dual.point().items():
        np.testing.assert_allclose(value, value_of(variable), atol=1e-3)


@pytest.mark.parametrize("name", ZOO)
def test_dual_has_the_value_point_and_multipliers_of_the_primal(name):
    primal = ZOO[name]()
    dual = dualize(primal)
    assert type(dual.problem.objective) is not type(primal.objective)
    optimum = solved(primal).solution.opt_val
    assert solved(dual.problem).value == pytest.approx(optimum, rel=1e-6, abs=1e-6)
    recovered = dual.recover()
    for variable in primal.variables():
        np.testing.assert_allclose(recovered[variable], value_of(variable), atol=1e-3)
    for constraint in (c for c in primal.constraints if c.size):
        ours = dual.multiplier(constraint)
        ours = ours if isinstance(ours, list) else [ours]
        for mine, theirs in zip(ours, constraint.dual_variables, strict=True):
            np.testing.assert_allclose(mine.value, theirs.value, atol=1e-3)


def test_dual_of_an_lp_is_the_textbook_one():
    """min cᵀx with Ax ≥ b has the dual max bᵀα with Aᵀα = c and α ≥ 0."""
    x, alpha = cp.Variable(3), np.arange(5.0)
    rows = A @ x >= B
    dual = dualize(cp.Problem(cp.Minimize(C @ x), [rows]))
    assert dual.problem.variables() == [dual.multiplier(rows)]
    dual.multiplier(rows).value = alpha
    assert dual.problem.objective.value == pytest.approx(B @ alpha)
    np.testing.assert_allclose(dual.stationarity.expr.value, A.T @ alpha - C)


@pytest.mark.parametrize("name", ["lp", "quad_form", "huber", "norm1", "bounds", "sparse_data"])
def test_osqp_solves_the_dual_of_an_lp_or_qp(name):
    primal = ZOO[name]()
    dual = dualize(primal).problem
    assert dual.is_qp()
    assert run_cvxpy(dual, "osqp", tol=1e-9).status == "optimal"
    assert dual.value == pytest.approx(solved(primal).value, rel=1e-6)


@pytest.mark.parametrize(("sense", "sign"), [(cp.Minimize, 1), (cp.Maximize, -1)])
def test_infeasible_and_unbounded_problems_are_each_others_duals(sense, sign):
    x = cp.Variable(2)
    infeasible = cp.Problem(sense(sign * cp.sum_squares(x)), [x >= 1, cp.norm(x) <= 1])
    unbounded = cp.Problem(sense(sign * x[0]), [x <= 1])
    unconstrained = cp.Problem(sense(x[0]))
    for primal, status, value in (
        (infeasible, "unbounded", np.inf),
        (unbounded, "infeasible", -np.inf),
        (unconstrained, "infeasible", -np.inf),
    ):
        dual = dualize(primal)
        assert run_cvxpy(dual.problem, "clarabel").status == status
        assert dual.problem.value == sign * value
        with pytest.raises(InputError, match=f"status is {status}"):
            dual.recover()


def test_multiplied_out_squares_keep_their_small_optimum():
    G, h = 300 * A, 300 * A @ C
    x = cp.Variable(3)
    expanded = cp.quad_form(x, G.T @ G) - 2 * h @ G @ x + h @ h
    dual = dualize(cp.Problem(cp.Minimize(expanded), [x >= -5])).problem
    run_cvxpy(dual, "clarabel")
    assert abs(dual.value) < 1e-6


def test_a_huge_constant_does_not_blur_the_multipliers():
    x = cp.Variable()
    floor = x >= 3
    dual = dualize(cp.Problem(cp.Minimize(x**2 - 2 * x + 1e12), [floor]))
    solved(dual.problem)
    assert dual.multiplier(floor).value == pytest.approx(4)


@pytest.mark.parametrize("axis", [0, 1])
def test_complex_second_order_cones_get_the_multipliers_that_cvxpy_omits(axis):
    Z, target = cp.Variable((2, 3), complex=True), 3 * (W + 1j * W[::-1])
    cone = cp.SOC(np.ones(3 - axis), Z, axis=axis)
    dual = dualize(cp.Problem(cp.Minimize(cp.sum_squares(Z - target) / 2), [cone]))
    solved(dual.problem)
    best = target / np.maximum(np.linalg.norm(target, axis=axis, keepdims=True), 1)
    np.testing.assert_allclose(dual.recover()[Z], best, atol=1e-4)
    np.testing.assert_allclose(dual.multiplier(cone)[1].value, best - target, atol=1e-4)
    Z.value = best
    cone.dual_variables[0].save_value(np.linalg.norm(best - target, axis=axis))
    cone.dual_variables[1].save_value(best - target)
    assert check_kkt(cp.Problem(cp.Minimize(cp.sum_squares(Z - target) / 2), [cone])).ok


def test_quadrature_cones_are_dualized_as_cvxpy_approximates_them():
    x = cp.Variable(3)
    cone = cp.RelEntrConeQuad(x[:1], x[1:2], x[2:], 3, 3)
    primal = cp.Problem(cp.Minimize(cp.sum_squares(x - [2, 1, 0])), [cone])
    assert solved(dualize(primal).problem).value == pytest.approx(solved(primal).value, rel=1e-6)


def test_a_repeated_constraint_has_one_multiplier():
    x = cp.Variable()
    floor = x >= 1
    dual = dualize(cp.Problem(cp.Minimize(3 * x), [floor, floor]))
    solved(dual.problem)
    assert dual.multiplier(floor).value == pytest.approx(3)


def test_a_problem_without_variables_keeps_its_value():
    assert solved(dualize(cp.Problem(cp.Minimize(3))).problem).value == pytest.approx(3)


def test_parameters_stay_live():
    x, floor = cp.Variable(), cp.Parameter()
    dual = dualize(cp.Problem(cp.Minimize(x**2), [x >= floor]))
    for floor.value in (2.0, 5.0):
        assert solved(dual.problem).value == pytest.approx(floor.value**2)
        assert dual.recover()[x] == pytest.approx(floor.value)


def test_a_conic_dual_names_its_cause_and_refuses_stale_parameters():
    x, total = cp.Variable(2), cp.Parameter(name="total", value=2.0)
    dual = dualize(cp.Problem(cp.Maximize(cp.geo_mean(x)), [cp.sum(x) <= total]))
    assert "geo_mean" in dual.fallback
    assert dual.fallback in repr(dual)
    assert solved(dual.problem).value == pytest.approx(1)
    total.value = 4.0
    with pytest.raises(InputError, match="total has changed"):
        dual.problem.solve()


def test_the_primal_is_left_as_it_was():
    primal = ZOO["parameters"]()
    before = str(primal)
    dual = dualize(primal)
    solved(dual.problem)
    dual.recover()
    assert (str(primal), primal.status) == (before, None)
    assert primal.variables()[0].value is None
    assert primal.constraints[0].dual_value is None


def test_multipliers_are_named_after_labels_or_places():
    x = cp.Variable(2)
    constraints = [(A[:, :2] @ x >= -1).set_label("floor"), A[:, 1:] @ x <= 1, cp.sum(x) == 1]
    dual = dualize(cp.Problem(cp.Minimize(x[0]), constraints))
    assert [dual.multiplier(c).name() for c in constraints] == ["floor", "alpha_1", "beta_2"]
    assert "constraint 0 (floor)" in repr(dual)
    with pytest.raises(InputError, match="very object"):
        dual.multiplier(x <= 1)


def test_a_large_sparse_qp_has_a_sparse_dual():
    n = 10_000
    x, P = cp.Variable(n), sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    primal = cp.Problem(cp.Minimize(cp.quad_form(x, P) + cp.sum(x)), [x >= -1])
    data = dualize(primal).problem.get_problem_data("CLARABEL")[0]
    assert data["A"].nnz + data["P"].nnz <= 8 * n


@pytest.mark.parametrize("function", [dualize, check_kkt])
def test_problems_that_are_not_convex_are_refused_with_the_reason(function):
    x, k = cp.Variable(3), cp.Variable(integer=True)
    for problem, reason in (
        (cp.Problem(cp.Minimize(k), [k >= 0]), "integer"),
        (cp.Problem(cp.Minimize(x[0]), [cp.FiniteSet(x, [1, 2])]), "finite-set"),
        (cp.Problem(cp.Maximize(cp.norm(x))), "objective is not concave"),
        (cp.Problem(cp.Minimize(x[0]), [x >= 0, cp.norm(x) >= 1]), "constraint 1"),
        (cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(-S)))), "objective is not convex"),
    ):
        with pytest.raises(NotConvexError, match=reason):
            function(problem)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_curvature_is_judged_whatever_the_units_or_wrapper(storage, unit):
    x, gram = cp.Variable(5), A @ A.T
    dualize(cp.Problem(cp.Minimize(cp.quad_form(x, storage(unit * gram)))))
    bent = cp.quad_form(x, storage(unit * (gram - 1e-7 * np.eye(5))), assume_PSD=True)
    for problem in (cp.Problem(cp.Minimize(bent)), cp.Problem(cp.Minimize(x[0]), [bent <= 1])):
        with pytest.raises(NotConvexError, match="indefinite"):
            dualize(problem)


def test_unusable_input_is_explained():
    x = cp.Variable()
    for problem, reason in (
        (x, "Expected a cvxpy.Problem"),
        (
            cp.Problem(cp.Minimize(cp.xexp(cp.pos(x)) + cp.Parameter(name="cost"))),
            "cost has no value",
        ),
        (cp.Problem(cp.Minimize(x**2 * cp.Parameter())), "Declare signs"),
        (cp.Problem(cp.Minimize(x), [x >= np.nan]), "NaN"),
        (cp.Problem(cp.Minimize(x), [x >= np.inf]), "infinity"),
    ):
        with pytest.raises(InputError, match=reason):
            dualize(problem)


def test_importing_the_package_loads_neither_cvxpy_nor_sympy():
    code = "import sys, svmqp.lagrange; sys.exit('cvxpy' in sys.modules or 'sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
