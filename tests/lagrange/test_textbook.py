"""The textbook QPs and the LP, against their exact answers."""

import json
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

from svmqp.lagrange import check_kkt, dualize
from svmqp.solvers.backend import run_cvxpy
from tests.lagrange.zoo import solved

CASES = json.loads((Path(__file__).parents[1] / "cases" / "textbook.json").read_text("utf-8"))


def cases(kind):
    return [pytest.param(case, id=case["name"]) for case in CASES if case["kind"] == kind]


def floats(text):
    return np.vectorize(lambda entry: float(Fraction(entry)), otypes=[float])(text)


@pytest.mark.parametrize("case", cases("qp"))
def test_a_qp_gives_its_exact_answer(case):
    P, q, r, G, h, A, b = (floats(case["data"][key]) for key in "PqrGhAb")
    expected, x = case["expected"], cp.Variable(len(q))
    constraints = {"lam": G @ x <= h} if h.size else {}
    constraints |= {"nu": A @ x == b} if b.size else {}
    objective = cp.Minimize(cp.quad_form(x, P) / 2 + q @ x + r)
    primal = cp.Problem(objective, list(constraints.values()))
    dual = dualize(primal)
    assert solved(dual.problem).value == pytest.approx(floats(expected["objective"]), abs=1e-7)
    x.value = floats(expected["x"])
    # A constraint that is active with a multiplier of 0 halves an interior-point solver's digits.
    np.testing.assert_allclose(dual.recover()[x], x.value, atol=1e-4)
    for name, constraint in constraints.items():
        exact = floats(expected[name])
        np.testing.assert_allclose(dual.multiplier(constraint).value, exact, atol=1e-4)
        constraint.save_dual_value(exact)
    assert check_kkt(primal, tol=1e-12).ok


@pytest.mark.parametrize("case", cases("lp"))
def test_an_infeasible_lp_can_have_an_infeasible_dual(case):
    q, G, h = (floats(case["data"][key]) for key in "qGh")
    x = cp.Variable(len(q))
    dual = dualize(cp.Problem(cp.Minimize(q @ x), [G @ x <= h])).problem
    feasibility = cp.Problem(cp.Minimize(0), dual.constraints)
    assert run_cvxpy(feasibility, "clarabel").status == case["expected"]["dual_status"]


def test_a_quadratic_constraint_gives_its_multiplier():
    """min x² + 1 with (x − 2)(x − 4) ≤ 0 has x = 2, α = 2 and the value 5."""
    x = cp.Variable()
    interval = x**2 - 6 * x + 8 <= 0
    dual = dualize(cp.Problem(cp.Minimize(x**2 + 1), [interval]))
    found = solved(dual.problem).value, dual.recover()[x], dual.multiplier(interval).value
    np.testing.assert_allclose(found, [5, 2, 2], rtol=1e-4)


@pytest.mark.parametrize("multipliers", [(0, 0), (1, 1), (100, 100), (3, 0)])
def test_two_touching_discs_have_no_multipliers(multipliers):
    x = cp.Variable(2, value=np.array([1.0, 0.0]))
    discs = [cp.sum_squares(x - [1, side]) <= 1 for side in (1, -1)]
    for disc, multiplier in zip(discs, multipliers, strict=True):
        disc.save_dual_value(multiplier)
    assert not check_kkt(cp.Problem(cp.Minimize(cp.sum_squares(x)), discs)).ok
