"""A proof or a dual is about the problem as it was written, and not cvxpy's approximation of it."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import svmqp

x = cp.Variable(2, name="x")
UNITS = np.diag([1, 1e-12])
POWER, NORM, WEIGHT = 1.0103, 1.0103, 3e-4
CASES = {
    "power": (cp.Minimize(cp.power(x[0], POWER)), [x >= 1000], 1000**POWER),
    "power near 1": (cp.Minimize(cp.power(x[0], 1.0003)), [x >= 1000], 1000**1.0003),
    "pnorm": (cp.Minimize(cp.pnorm(x, NORM)), [x >= 1], 2 ** (1 / NORM)),
    "geo_mean": (
        cp.Maximize(cp.geo_mean(x, [1, WEIGHT])),
        [x <= [1, 1000]],
        1000 ** (WEIGHT / (1 + WEIGHT)),
    ),
    "mixed units": (cp.Maximize(x[1] / 1e6), [cp.quad_form(x, UNITS) <= 1], 1),
    "concave": (cp.Maximize(x[1] / 1e6), [cp.quad_form(x, -UNITS) >= -1], 1),
    "singular": (cp.Maximize(cp.sum(x)), [cp.quad_form(x, np.ones((2, 2))) <= 1], 1),
    "sparse": (cp.Maximize(x[1] / 1e6), [cp.quad_form(x, sp.csc_array(UNITS)) <= 1], 1),
}


@pytest.mark.parametrize(("objective", "constraints", "optimum"), CASES.values(), ids=CASES)
def test_the_bounds_hold_the_optimum_as_written(objective, constraints, optimum):
    result = svmqp.verify(cp.Problem(objective, constraints))
    assert result.ok
    assert result.certificate.lower * (1 - 1e-12) <= optimum
    assert optimum <= result.certificate.upper * (1 + 1e-12)


@pytest.mark.parametrize("name", ["power", "power near 1", "pnorm", "geo_mean"])
def test_the_dual_has_the_optimum_as_written(name):
    objective, constraints, optimum = CASES[name]
    dual = svmqp.dualize(cp.Problem(objective, constraints)).problem
    assert dual.solve(solver="CLARABEL") == pytest.approx(optimum, rel=1e-6)


def test_a_dual_that_was_negated_is_said_to_be():
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= 1])
    assert "once negated" in svmqp.verify(problem, dual=problem).reason


def test_a_long_thin_ellipse_is_not_called_unbounded():
    inside = cp.quad_form(x, np.array([[1, 1], [1, 1 + 1e-11]])) <= 1
    assert svmqp.verify(cp.Problem(cp.Maximize(x[0] - x[1]), [inside])).status != "unbounded"


def test_a_row_in_huge_units_is_still_a_bound():
    t = cp.Variable()
    problem = cp.Problem(cp.Maximize(t), [1e20 * t <= 2e20, t <= 5])
    certificate = svmqp.verify(problem).certificate
    assert certificate.lower <= 2 <= certificate.upper < 2.001
