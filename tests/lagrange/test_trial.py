from functools import partial

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from svmqp import verify
from svmqp.errors import InputError, NotConvexError
from svmqp.lagrange import check_dual, running, trial
from svmqp.lagrange.instances import generated
from svmqp.solvers.backend import run_cvxpy
from tests.lagrange import variants
from tests.lagrange.variants import VARIANTS, hinge, hinge_dual
from tests.lagrange.zoo import solved

THREE_POINTS = ([[3.0, 3.0], [4.0, 3.0], [1.0, 1.0]], [1, 1, -1], 1.0)
ONE_C = {"C": [0.4]}
FAULTS = [(name, fault) for name, (*_, faults) in VARIANTS.items() for fault in faults]


@pytest.mark.parametrize("name", VARIANTS)
def test_a_right_dual_is_accepted(name):
    result = check_dual(
        *VARIANTS[name][:2], parameters={"C": [0.4, 1e6]} if name == "hinge" else ONE_C
    )
    assert result.ok, result
    assert f"agrees on {result.agreed} instances" in repr(result)
    assert ("written as a minimisation" in repr(result)) == (name == "one_class")


@pytest.mark.parametrize(("name", "fault"), FAULTS)
def test_a_wrong_dual_is_rejected(name, fault, monkeypatch):
    monkeypatch.setattr(trial, "MOST_SHRINKS", 0)
    primal, dual, _ = VARIANTS[name]
    chosen = None if fault in variants.REGIME_FAULTS[1:] else {"C": [0.4, 0.03, 700.0]}
    chosen = {"C": [700.0]} if fault == "wrong at large C" else chosen
    result = check_dual(primal, partial(dual, fault=fault), parameters=chosen)
    assert not result.ok
    assert result.counterexample is not None


def test_a_stray_cap_passes_on_three_points_and_is_found_elsewhere():
    primal, dual = variants.squared_hinge, partial(variants.squared_hinge_dual, fault="stray cap")
    assert check_dual(primal, dual, [THREE_POINTS]).ok
    result = check_dual(primal, dual)
    found = result.counterexample
    assert found.instance.X.shape == (2, 1)
    assert solved(primal(*found.instance)).value == pytest.approx(found.primal)
    assert solved(dual(*found.instance)).value == pytest.approx(found.dual)
    assert "stray or tightened constraint" in repr(result)


def test_a_dual_above_the_primal_suggests_a_missing_constraint():
    X, y, _ = THREE_POINTS
    result = check_dual(hinge, partial(hinge_dual, fault="no cap"), [(X, y, 0.01)])
    assert result.counterexample.dual > result.counterexample.primal
    assert "missing or loosened constraint" in repr(result)


def negated(build):
    def flipped(X, y, C):
        problem = build(X, y, C)
        return cp.Problem(-problem.objective, problem.constraints)

    return flipped


def test_either_problem_may_have_either_sense():
    assert check_dual(hinge, negated(hinge_dual), [THREE_POINTS]).ok
    assert check_dual(negated(hinge), negated(hinge_dual), [THREE_POINTS]).ok
    assert check_dual(hinge_dual, hinge, [THREE_POINTS]).ok


def test_the_primal_is_not_its_own_dual():
    assert "only in sign" in check_dual(hinge, hinge, [THREE_POINTS]).counterexample.hint


@pytest.mark.parametrize("iterations", [1, 3])
def test_a_solver_that_stops_early_decides_nothing(iterations, monkeypatch):
    def hasty(problem, solver, **_):
        """Reports "optimal" for whatever it has reached."""
        run_cvxpy(problem, solver, options={"max_iter": iterations})
        return run_cvxpy(cp.Problem(cp.Minimize(cp.Variable() ** 2)), solver)

    monkeypatch.setattr(running, "run_cvxpy", hasty)
    result = check_dual(hinge, hinge_dual, [THREE_POINTS], solver="clarabel")
    assert (result.ok, result.counterexample, len(result.undecided)) == (False, None, 1)
    assert "not confirmed" in repr(result)


def test_a_solver_that_cannot_take_the_problem_decides_nothing():
    result = check_dual(variants.ball, variants.ball_dual, [THREE_POINTS], solver="osqp")
    assert (result.ok, result.counterexample) == (False, None)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize("name", ["hinge", "hard_margin"])
def test_badly_scaled_data_never_convicts_a_right_dual(name, unit):
    (X, y, _), (apart, labels, C) = generated(0, ONE_C)[:2]
    instances = [(X * unit, y, 1.0), (apart + 1 / unit, labels, C)]
    assert check_dual(*VARIANTS[name][:2], instances, time_limit=0.1).counterexample is None


def test_rays_are_found_only_where_there_is_no_optimum():
    overlapping, separable = generated(0, ONE_C)[:2]
    tiny = (separable.X * 1e-6, separable.y, None)
    for instance, expected in ((overlapping, True), (separable, False), (tiny, False)):
        X, y, _ = instance
        a = cp.Variable(len(y), nonneg=True)
        dual = cp.Problem(cp.Maximize(cp.sum(a) - cp.sum_squares((X.T * y) @ a) / 2), [y @ a == 0])
        assert (verify(variants.hard_margin(*instance)).status == "infeasible") == expected
        assert (verify(dual).status == "unbounded") == expected


def ridge(X, y, C):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum_squares(X @ w + b - y)))


def test_a_dual_that_holds_only_for_labels_is_caught_on_real_targets(monkeypatch):
    monkeypatch.setattr(trial, "MOST_SHRINKS", 0)

    def copied(X, y, C):
        a = cp.Variable(len(y))
        value = cp.sum(a) - cp.sum_squares((X.T * y) @ a) / 2 - cp.sum_squares(a) / (4 * C)
        return cp.Problem(cp.Maximize(value), [y @ a == 0])

    result = check_dual(ridge, copied, parameters=ONE_C)
    assert result.counterexample.instance.real_targets
    assert "real_targets=False" in repr(result)
    result = check_dual(ridge, copied, parameters=ONE_C, real_targets=False)
    assert result.ok
    assert "10 with labels ±1; none with other targets" in repr(result)
    assert all(each.proved for each in result.trials)


def test_a_primal_that_reads_only_the_signs_gets_only_labels():
    result = check_dual(lambda X, y, C: hinge(X, np.sign(y), C), hinge_dual, parameters=ONE_C)
    assert (result.ok, len(result.trials)) == (True, 10)


def test_further_parameters_are_varied_and_passed_by_name(monkeypatch):
    monkeypatch.setattr(trial, "MOST_SHRINKS", 0)

    def primal(X, y, C, epsilon):
        w = cp.Variable(X.shape[1])
        loss = cp.sum(cp.pos(cp.abs(X @ w - y) - epsilon))
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss))

    def dual(X, y, *, epsilon, C):
        a = cp.Variable(len(y))
        value = y @ a - epsilon * cp.norm1(a) - cp.sum_squares(X.T @ a) / 2
        return cp.Problem(cp.Maximize(value), [cp.abs(a) <= C])

    result = check_dual(primal, dual, parameters=ONE_C)
    assert result.ok
    assert "C 0.4; epsilon from 0.02 to 0.7" in repr(result)
    assert check_dual(primal, dual, [(*THREE_POINTS, 0.3)]).ok
    fixed = check_dual(primal, lambda X, y, C, _: dual(X, y, C=C, epsilon=0.1), parameters=ONE_C)
    assert fixed.counterexample.instance.parameters["epsilon"] != 0.1


def test_a_dual_that_is_wrong_only_at_a_huge_c_is_caught(monkeypatch):
    monkeypatch.setattr(trial, "MOST_SHRINKS", 0)
    monkeypatch.setattr(trial, "generated", lambda *arguments: generated(*arguments)[::10])
    result = check_dual(hinge, lambda X, y, C: hinge_dual(X, y, min(C, 1e5)))
    assert result.counterexample.instance.C == 1e6


def test_a_primal_that_only_rounding_makes_infeasible_convicts_no_dual():
    def primal(X, y, C):
        x = cp.Variable(2)
        return cp.Problem(cp.Minimize(cp.sum(x)), [x == [0.1, 0.2], cp.sum(x) == 0.3])

    def dual(X, y, C):
        return cp.Problem(cp.Maximize(0.3 - cp.Variable() ** 2))

    result = check_dual(primal, dual, [THREE_POINTS])
    assert (result.ok, result.trials[0].proved) == (True, False)


def test_agreeing_only_on_zero_is_not_agreement():
    def zero(X, y, C):
        return cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(2))))

    result = check_dual(zero, negated(zero), [THREE_POINTS])
    assert (result.ok, result.counterexample) == (False, None)


def test_instances_may_be_sparse_and_are_not_changed():
    def scribbling(X, y, C):
        problem = hinge(X.toarray(), y.copy(), C)
        y[:] = 0
        return problem

    def capless(X, y, C):
        return hinge_dual(X.toarray(), y, C, "no cap")

    X, y = sp.coo_array(THREE_POINTS[0]), np.array(THREE_POINTS[1])
    assert check_dual(scribbling, capless, [(X, y, 10.0)]).ok
    assert "(1)" in repr(check_dual(scribbling, capless, [(X, y, 0.01)]))
    assert y.tolist() == [1, 1, -1]


def test_unusable_input_is_explained():
    for arguments, options, reason in (
        ((hinge, None), {}, "must be functions"),
        ((hinge, lambda X, y: None), {}, "dual function raised TypeError"),
        ((hinge, lambda X, y, C: 3.0), {}, "Expected a cvxpy.Problem"),
        ((hinge, hinge_dual, []), {}, "empty"),
        ((hinge, hinge_dual, THREE_POINTS), {}, "list of"),
        ((hinge, hinge_dual), {"solver": "nonesuch"}, "No solver"),
        ((hinge, hinge_dual), {"time_limit": 0}, "time_limit"),
    ):
        with pytest.raises(InputError, match=reason):
            check_dual(*arguments, **options)
    with pytest.raises(NotConvexError, match="The primal"):
        check_dual(partial(variants.one_class_dual, fault="sign"), hinge_dual)
