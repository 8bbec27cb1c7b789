import math
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from benchmarks.models import MODELS, data
from svmqp import SVMProblem, verify
from svmqp.errors import InputError, NotConvexError, TooLargeError
from svmqp.lagrange import projection, running, standard
from tests.lagrange.planted import exactly_planted
from tests.lagrange.variants import hard_margin, hard_margin_dual
from tests.lagrange.zoo import ZOO, solved

x, t = cp.Variable(2, name="x"), cp.Variable(name="t")


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def encloses(result, value):
    return result.certificate.lower <= value <= result.certificate.upper


@pytest.mark.parametrize("name", [name for name in ZOO if not name.endswith("_bounded")][::2])
def test_every_kind_of_problem_is_proved(name):
    result = verify(ZOO[name]())
    assert result.ok, result
    value = solved(ZOO[name]()).solution.opt_val
    assert result.certificate.lower == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        (least(cp.norm2(x), cp.sum(x) >= 2), math.sqrt(2)),
        (least(cp.exp(t) - 2 * t), 2 - 2 * math.log(2)),
        (cp.Problem(cp.Maximize(cp.sum(cp.entr(x))), [cp.sum(x) == 1]), math.log(2)),
        (least(-t, cp.PowCone3D(1, 16, t, 0.25)), -8),
        (least(t, t * np.eye(2) >> np.array([[1, 1], [1, 0]])), (1 + math.sqrt(5)) / 2),
        (least(x[1] - x[0], x[0] >= 1.7e9, x[1] - x[0] >= 600), 600),
        (least(cp.sum_squares(x), x >= 2.0**-40), 2.0**-79),
        (least(-t, cp.square(t) <= 2.0**20), -1024),
    ],
)
def test_a_known_optimum_is_enclosed_tightly(problem, value):
    result = verify(problem, tol=1e-8)
    assert result.ok, result
    assert encloses(result, value)
    assert result.certificate.upper - result.certificate.lower <= 1e-8 * abs(value)


@pytest.mark.parametrize("quadratic", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_a_planted_optimum_is_enclosed_in_any_units_and_far_from_the_origin(seed, quadratic):
    problem, value, best = exactly_planted(seed, quadratic=quadratic)
    result = verify(problem)
    assert result.status == "optimal"
    assert Fraction(result.certificate.lower) <= value <= Fraction(result.certificate.upper)
    for variable, error in result.errors.items():
        assert np.linalg.norm(result.values[variable] - best) <= error


@pytest.mark.parametrize("name", MODELS)
def test_a_written_dual_is_accepted_unless_it_is_off_by_a_thousandth(name):
    primal, value, constraints = MODELS[name](*data(16, 3), 1.0)
    assert verify(primal, dual=cp.Problem(cp.Maximize(value), constraints)).ok
    wrong = verify(primal, dual=cp.Problem(cp.Minimize(-1.001 * value), constraints))
    assert not wrong
    assert wrong.difference == pytest.approx(abs(wrong.certificate.upper) / 1000, rel=1e-3)
    assert "differ by at least" in wrong.reason


def test_logistic_terms_that_have_died_out_are_no_obstacle():
    X, y = (part[:300] for part in load_breast_cancer(return_X_y=True))
    assert verify(MODELS["logistic"]((X - X.mean(0)) / X.std(0), 2.0 * y - 1, 10.0)[0])


def test_the_error_of_a_strongly_convex_variable_is_bounded():
    A, free = np.array([[1.0, 2], [0, 1], [1, 0]]), cp.Variable()
    for square in (cp.sum_squares(A @ (x - 3)), cp.quad_form(x, A.T @ A) - 6 * A.sum(1) @ A @ x):
        result = verify(least(square + cp.pos(free) + 1, x[0] <= 3))
        assert list(result.errors) == [x]
        assert np.linalg.norm(result.values[x] - 3) <= result.errors[x] < 1e-2
    assert not verify(least(cp.square(x[0] - x[1]) + 1)).errors


def test_the_problem_is_left_as_it_was():
    own = cp.Variable(value=7.0)
    problem = least(cp.abs(own), own >= 1)
    assert verify(problem).values[own] == pytest.approx(1)
    assert (own.value, problem.status, problem.constraints[0].dual_value) == (7, None, None)


@pytest.mark.parametrize("solver", running.installed(running.SOLVERS))
def test_each_solver_gives_its_own_answers(solver):
    result = verify(MODELS["elastic_net"](*data(12, 2), 1.0)[0], solver.upper())
    assert result.ok, result
    assert (result.primal.solver, result.dual.solver) == (solver, solver)


@pytest.mark.parametrize(
    ("problem", "answer", "failure"),
    [
        (least(cp.sum(x), x >= 1), [1.1, 1], "value"),
        (least(cp.sum(x), x >= 1), [2, 0], "point"),
        (least(cp.sum_squares(x) + 1e6, x >= 1), [1.5, 1], "minimiser"),
    ],
)
def test_a_wrong_answer_is_neither_repaired_nor_replaced(problem, answer, failure, monkeypatch):
    honest = running.run

    def lying(program, solver, *arguments, **options):
        found = honest(program, solver, *arguments, **options)
        lies = solver == "osqp" and program.A.shape == (2, 2) and program.b[0] == -1
        return (
            replace(found, u=np.array(answer, float) if lies else None)
            if solver == "osqp"
            else found
        )

    monkeypatch.setattr(running, "run", lying)
    result = verify(problem, ("osqp", "clarabel"), tol=1e-9)
    assert (result.ok, result.status, result.primal.solver) == (False, "optimal", "osqp")
    assert result.reason.startswith(f"osqp's primal {failure}")
    assert result.primal.solves > 1


def test_a_solver_that_cannot_take_the_cones_is_not_verified():
    result = verify(least(cp.norm2(x - 1) + 1), "osqp")
    assert not result
    assert "osqp gave no answer" in result.reason


@pytest.mark.parametrize("part", ["q", "b"])
def test_a_wrong_standard_form_is_caught_by_the_expressions(part, monkeypatch):
    honest = standard.StandardForm
    monkeypatch.setattr(
        standard,
        "StandardForm",
        lambda *fields: replace(form := honest(*fields), **{part: 0.99 * getattr(form, part)}),
    )
    assert "do not agree" in verify(least(cp.sum(x), x >= 1)).reason


def test_infeasibility_is_proved_and_names_the_constraints():
    low, high = (x[0] - x[1] >= 1).set_label("low"), (x[0] - x[1] <= -1).set_label("high")
    result = verify(least(cp.sum_squares(x - 1e6), x >= 0, low, cp.norm(x) <= 9, high))
    assert (result.ok, result.status, result.conflict) == (False, "infeasible", [low, high])
    assert result.certificate.lower == math.inf
    assert "constraint 1 (low) and constraint 3 (high)" in result.verdict()
    ball = [cp.norm(x) <= 1, cp.sum(x) >= 2]
    assert verify(least(cp.exp(t), *ball)).conflict == ball


def test_infeasibility_by_rounding_is_proved_and_called_that():
    result = verify(least(cp.sum(x), x[0] == 0.1, x[1] == 0.2, cp.sum(x) == 0.3))
    assert result.status == "infeasible"
    assert "as stored" in result.reason


def test_unboundedness_is_proved():
    for problem in (least(x[0] ** 2 - x[1], x >= 1), least(-2 * t + cp.norm(x), x >= t)):
        result = verify(problem)
        assert (result.ok, result.status, result.certificate.upper) == (False, "unbounded", -np.inf)
    assert verify(cp.Problem(cp.Maximize(t))).certificate.lower == math.inf


def test_a_distant_optimum_is_not_taken_for_none():
    X, y = np.array([[1e-9], [-1e-9]]), np.array([1.0, -1])
    for problem in (hard_margin(X, y, None), hard_margin_dual(X, y, None)):
        result = verify(problem)
        assert result.status == "optimal"
        assert result.certificate.upper == pytest.approx(5e17)


def test_without_a_ray_nothing_is_claimed():
    for problem in (least(-cp.log(t)), least(0, cp.exp(t) <= 0)):
        result = verify(problem)
        assert (result.ok, result.status) == (False, "unknown")
        assert result.verdict().startswith("NOT VERIFIED")


def test_a_matrix_that_is_indefinite_by_one_bit_is_never_taken_for_convex():
    square = cp.quad_form(x, cp.psd_wrap(np.array([[1, 1], [1, 1 - 2.0**-53]]))) + 1
    assert "not proved semidefinite" in verify(least(square)).reason
    for reach, ok in ((1.0, True), (2.0**40, False)):
        result = verify(least(square, cp.abs(x) <= reach))
        assert result.ok == ok
        assert result.certificate.lower <= 1 - reach**2 * 2.0**-53


def test_a_point_that_is_too_long_to_compute_is_not_verified(monkeypatch):
    monkeypatch.setattr(projection, "BITS_PER_EQUATION", math.inf)
    assert "too long" in verify(least(cp.sum_squares(x), 3 * x[0] + 7 * x[1] == 0.1)).reason


def test_entries_of_very_different_sizes_are_no_obstacle():
    grid, u = np.linspace(0, 1, 101), cp.Variable(16)
    objective = cp.sum_squares(u) + cp.sum(u)
    assert verify(least(objective, grid[:, None] ** np.arange(16) @ u >= np.sin(grid)))


def test_the_time_limit_is_reported():
    assert "time limit" in verify(least(cp.sum(x), x >= 1), time_limit=1e-9).reason


def test_unusable_input_is_explained():
    problem, positive = least(t, t >= 0), cp.Variable(2, pos=True)
    svm = SVMProblem([[0], [1]], [0, 1])
    for first, options, error, reason in (
        (least(cp.sum(cp.Variable(10**7))), {}, TooLargeError, "limited to 50,000"),
        (least(positive[0] / positive[1]), {}, NotConvexError, "geometric program"),
        (problem, {"dual": cp.Problem(cp.Maximize(t**2))}, NotConvexError, "In dual="),
        (problem, {"dual": 3}, InputError, "In dual="),
        (problem, {"solver": "smo"}, InputError, "No solver"),
        (problem, {"tol": 0}, InputError, "tol"),
        (problem, {"time_limit": -1}, InputError, "time_limit"),
        (problem, {"exact": True}, InputError, "for an SVMProblem"),
        (problem, {"options": {"max_iter": 1}}, InputError, "name the solver"),
        (svm, {"dual": problem}, InputError, "build_primal"),
    ):
        with pytest.raises(error, match=reason):
            verify(first, **options)


def test_fetching_verify_loads_no_cvxpy():
    code = "import sys, svmqp; svmqp.verify; sys.exit('cvxpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
