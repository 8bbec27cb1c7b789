"""Kernel values of 30 digits, and rational ones, are within their bounds."""

import numpy as np
import pytest
from flint import arb, ctx
from scipy import sparse

from svmqp import SVMProblem
from svmqp.core import doubles, long_kernel
from svmqp.core import rational as spaces
from svmqp.core.arithmetic import floats, rational, rationals
from svmqp.core.digits import Digits, Limbs
from svmqp.core.doubles import DOUBLE_UNIT, POWER_ERROR
from svmqp.core.kernels import Kernel
from svmqp.core.unrounded import long_instance, rational_instance
from tests.samples import blobs


def drawn(seed, size=1.0):
    rng = np.random.default_rng(seed)
    high = size * rng.normal(size=60)
    return doubles.two_sum(high, high * 2.0**-53 * rng.normal(size=60))


def value(x):
    return rationals(x[0]) + rationals(x[1])


def test_sums_and_products_are_within_their_unit():
    x, y = drawn(0), drawn(1)
    a, b, unit = value(x), value(y), rational(DOUBLE_UNIT)
    assert (abs(value(doubles.plus(x, y)) - (a + b)) <= unit * (abs(a) + abs(b))).all()
    assert (abs(value(doubles.times(x, y)) - a * b) <= unit * abs(a * b)).all()
    for high, low in (doubles.plus(x, y), doubles.times(x, y)):
        assert (high + low == high).all()


@pytest.mark.parametrize("size", [1e-12, 1, 30, 1e3])
def test_a_power_of_two_is_within_its_error(size):
    x = drawn(2, size)
    with ctx.workprec(300):
        for exponent, found in zip(value(x), value(doubles.power_of_two(x)), strict=True):
            true = arb(2) ** arb(min(exponent, 0))
            assert abs(true - arb(found)) <= POWER_ERROR * DOUBLE_UNIT * true + 2.0**-399


@pytest.mark.parametrize("n", [3, 127])
@pytest.mark.parametrize("long", [False, True])
def test_a_product_by_digits_is_exact(n, long):
    rng = np.random.default_rng(0)
    X, w = 1 - rng.random((2, n)) / 99, (1 - rng.random(n) / 99) * np.append(-1e-30, np.ones(n - 1))
    w = rationals(w) / 7 if long else w
    for sign in (1, -1):
        assert (Digits.of(X).times(Limbs.of(sign * w)) == rationals(X) @ rationals(sign * w)).all()


@pytest.mark.parametrize("name", ["poly", "rbf", "laplacian"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-3, 1e4), ([1e-9, 1, 1e4], 0)])
def test_long_kernel_values_are_within_their_bound(name, storage, scale, offset):
    X = np.hstack([blobs(6)[0] * scale + offset, np.zeros((6, 2))])
    X[3:] = X[:3] + 0.1 * np.eye(5)[1]
    kernel, beta = Kernel(name, 0.3, 3, -0.7), rationals([-1, 0, 0, 1, 0, 0]) / 3
    scores, error = long_kernel.kernel_columns(kernel, storage(X), storage(X)).times(beta)
    true = kernel.rational_values(rationals(X), rationals(X), 256) @ beta
    assert (abs(scores - true) <= error).all()


@pytest.mark.parametrize("d", [1, 3000])
@pytest.mark.parametrize("gamma", [1e-6, 9.0])
def test_a_long_value_allows_for_every_operation_in_it(d, gamma):
    X, bits, u = np.ones((1, d)), 25 if d == 1 else 19, 2.0**-53
    # Three orders of aᵢ·bⱼ are exact. The rest is rounded, and two sums put it all together.
    inner, length = 3 * u**2 + 6 * d * (d + 3) * u * 2.0 ** (-3 * bits), gamma * d
    needed = {
        "laplacian": (1, 3 * d * u**2 + 54 * u**2),
        "rbf": (1, 4 * length * (inner + 16 * u**2) + 54 * u**2),
        "poly": ((length + 5) ** 3, 3 * (inner + 20 * u**2)),
    }
    for name, (size, error) in needed.items():
        r, e = long_kernel._sizes(Kernel(name, gamma, 3, -5.0), X, d, bits)
        assert r**2 >= size
        assert 2 * e >= error


def test_a_long_product_adds_up_the_errors_of_rows_columns_and_cut_digits():
    one = np.ones(1)
    columns = long_kernel.Columns([Digits.of(one[None])], (2 * one, 3 * one, 5 * one, 7 * one), 11)
    assert columns.times(rationals([-1]))[1][0] >= 2 * 5 * (3 + 7) + 11


@pytest.mark.parametrize("sign", [1, -1])
def test_digits_that_are_cut_off_are_allowed_for(sign):
    K, both = sign * np.array([[1, 1e-40], [3e-40, 1e-32]]), np.arange(2)
    scores, error = long_kernel.stored_columns(K, both, both).times(rationals([0, 1]))
    assert (abs(scores - rationals(K[1] + K[:, 1]) / 2) <= error).all()
    assert error.max() < rational(1e-29)
    X = np.array([[1e-40], [1]])
    scores, error = long_kernel.kernel_columns(Kernel("poly"), X, X).times(rationals([0, 1]))
    assert rational(1e-40) ** 3 <= abs(scores[0]) + error[0]


@pytest.mark.parametrize("room", [5_000_000, 16])
def test_a_long_space_keeps_the_errors_of_the_passes_that_it_builds_on(room, monkeypatch):
    monkeypatch.setattr(spaces, "LONG_VALUES", room)
    problem = SVMProblem(*blobs(8), 1, kernel="rbf")
    exact, long = rational_instance(problem).space, long_instance(problem, problem.instance).space
    for beta in ([1e9] * 8, [1e9] * 7 + [1e9 + 1], [1e9] * 6 + [3, 5], [0] * 7 + [1]):
        scores, error = long.bounded_scores(rationals(beta))
        assert (abs(scores - exact.scores(rationals(beta))) <= error).all()
        assert error.max() < rational(1e-27 * max(beta))


@pytest.mark.parametrize("name", ["rbf", "sigmoid"])
def test_values_enclosed_by_balls_are_within_their_error(name):
    X, beta = rationals(blobs(4)[0]), rationals([1, -1, 2, -2])
    coarse, fine = (spaces.RationalKernelSpace(Kernel(name), X, bits) for bits in (10, 256))
    scores, error = coarse.bounded_scores(beta)
    assert 0 < abs(scores - fine.scores(beta)).max() <= error < 1
    assert coarse.largest == 1
    coarse.conditional = True
    assert coarse.bounded_scores(beta)[1] >= error


@pytest.mark.parametrize("sign", [1, -1])
def test_the_radius_of_a_rational_space_bounds_every_row(sign):
    X = np.array([[0.1, 0], [0.3, 0.7]])
    for space in (spaces.RationalMatrixSpace(rationals(X)), spaces.ExactMatrixSpace(X)):
        assert space.radius**2 >= (rationals(X[1]) ** 2).sum()
    poly = spaces.RationalKernelSpace(Kernel("poly", 1.0, 2, -3.0), rationals([[0], [2]]), 9)
    assert poly.largest >= 49
    K, shift = rationals([[-1, -5], [-5, -1]]), rational(2)
    stored = spaces.RationalKernelSpace(Kernel("precomputed"), K, 9, shift, conditional=True)
    scores, error = stored.bounded_scores(rationals([sign, 0]))
    assert floats(scores).tolist() == [sign, -5 * sign]
    assert stored.radius**2 >= error == 4 * 7


def test_float_rows_that_are_taken_exactly_are_measured_from_their_origin():
    space = spaces.ExactMatrixSpace(np.array([[3.0], [7]]), np.array([2.0]))
    assert space.scores(rationals([2])).tolist() == [2, 10]


@pytest.mark.parametrize("swap", [False, True])
def test_rows_are_cut_so_finely_that_the_longest_ones_sums_are_exact(swap, monkeypatch):
    formula, seen = long_kernel._formula, []
    monkeypatch.setattr(
        long_kernel, "_formula", lambda *args: seen.append(args[3]) or formula(*args)
    )
    short, long = np.eye(99, 100), np.eye(99, 100)
    long[0] = 1
    long_kernel.kernel_columns(
        Kernel("poly"), *map(sparse.csr_array, [short, long][:: 1 - 2 * swap])
    )
    assert 3 * 100 * 4 ** seen[0] <= 2**53


@pytest.mark.parametrize("gamma", [1e-50, 1e50])
def test_a_row_shorter_than_the_finest_grid_counts_as_that_long(gamma):
    size = long_kernel._sizes(Kernel("poly", gamma, 1), np.zeros((1, 1)), 1, 25)[0]
    assert size**2 >= 0.99 * max(gamma, 1) * long_kernel.SHORTEST


def test_values_taken_in_blocks_have_the_same_scores_and_errors(monkeypatch):
    problem, beta = SVMProblem(*blobs(4), 1, kernel="laplacian"), rationals([1, 2, 3, 4])
    whole = long_instance(problem, problem.instance).space.against(np.arange(4), beta)
    monkeypatch.setattr(spaces, "LONG_VALUES", 4)
    monkeypatch.setattr(long_kernel, "BLOCK_VALUES", 1)
    parts = long_instance(problem, problem.instance).space.against(np.arange(4), beta)
    assert floats(np.array(parts)) == pytest.approx(floats(np.array(whole)), rel=0.1, abs=0)
