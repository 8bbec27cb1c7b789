"""The exact checker, given proofs that are spoiled in the least way."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

from svmqp.check.conic.cones import Batch, Kind
from svmqp.check.conic.curvature import curvature_of
from svmqp.check.conic.exact import ExactMatrix, dot
from svmqp.check.conic.proof import Bounds, Proof, enclose
from svmqp.core.arithmetic import rational, rationals
from svmqp.lagrange.standard import standard_form

TINY = rational(1e-30)
x = cp.Variable(2)


def bounds(problem, **parts):
    program = standard_form(problem).program
    return enclose(program, curvature_of(program), Proof(**parts))


def test_products_are_exact_over_the_whole_range_of_floats():
    rng = np.random.default_rng(0)
    M = rng.normal(size=(6, 5)) * 10.0 ** rng.integers(-320, 300, (6, 5))
    M[[0, 3, 5]] = 0
    v = rationals(rng.normal(size=5)) / np.arange(3, 8)
    for vector in (v, v / rationals([3, 5, 7, 11, 13]) ** 2000):
        assert np.array_equal(ExactMatrix(M) @ vector, rationals(M) @ vector)
        assert dot(vector, v) == vector @ v


@pytest.mark.parametrize(
    ("kind", "edge", "dual_edge"),
    [
        (Kind.HALF_LINE, [0], [0]),
        (Kind.SECOND_ORDER, [5, 3, 4], [5, -3, 4]),
        (Kind.ROTATED, [1, 2, 2], [2, 1, -2]),
        (Kind.EXPONENTIAL, [0, 2, 2], [-2, -2, 2]),
        (Kind.EXPONENTIAL, [-1, 0, 0], [0, 1, 0]),
        (Kind.POWER, [1, 16, 8], [0.25, 12, -8]),
        (Kind.SEMIDEFINITE, [1, 3, 1, 4], [1, 2, 2, 4]),
    ],
)
def test_the_edge_of_each_cone_is_sharp(kind, edge, dual_edge):
    batch = Batch(kind, np.arange(len(edge))[None], np.array([[0.25, 0.75]]))
    step = rationals(batch.inward) * TINY
    for point, dual in ((edge, False), (dual_edge, True)):
        line = rationals([point])
        assert batch.members(line + step, dual=dual).all()
        assert not batch.members(line - step, dual=dual).any()
        assert not batch.members(-line - step, dual=dual).any()


def test_a_multiplier_of_a_matrix_must_be_symmetric():
    batch = Batch(Kind.SEMIDEFINITE, np.arange(4)[None], np.zeros((1, 0)))
    assert not batch.members(rationals([[2, 1, 0, 2]]), dual=True).any()


def test_a_spoiled_point_gives_no_bound():
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= 1])
    u, z = rationals([1, 1]), rationals([2, 2])
    whole = bounds(problem, primal=u, dual=(u, z))
    assert whole == Bounds(2, 2, 0)
    assert bounds(problem, primal=u - TINY, dual=(u, z)) == Bounds(lower=2)
    for dual in ((u + TINY, z), (u, z + TINY), (-u, -z)):
        assert bounds(problem, primal=u, dual=dual) == replace(Bounds(), upper=2)


def test_a_spoiled_ray_proves_nothing():
    def squeezed(top):
        return cp.Problem(cp.Minimize(0), [cp.sum(x) >= 1, cp.sum(x) <= top])

    z = rationals([1, 1])
    assert bounds(squeezed(0), contradiction=z).lower == np.inf
    for top, ray in ((1, z), (2, -z), (0, z + np.array([TINY, 0]))):
        assert bounds(squeezed(top), contradiction=ray) == Bounds()
    problem = cp.Problem(cp.Minimize(cp.square(x[0]) - x[1]), [x >= 0])
    program = standard_form(problem).program
    u, d = rationals(np.zeros(len(program.q))), rationals(program.q < 0)
    assert bounds(problem, primal=u, descent=d).upper == -np.inf
    for parts in ({"descent": d}, {"primal": u, "descent": d + TINY}, {"primal": u, "descent": u}):
        assert bounds(problem, **parts).upper > -np.inf
