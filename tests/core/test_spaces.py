"""The rounding allowances are held against exact arithmetic."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from svmqp import NuSVRProblem, OneClassProblem, SVMProblem, SVRProblem
from svmqp.core import convexity, matrix_space
from svmqp.core.arithmetic import exact_sum, float_above, floats, rational, rationals, root_above
from svmqp.core.doubled_space import DoubledSpace
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.kernel_space import GramSpace, KernelSpace
from svmqp.core.kernels import Kernel
from svmqp.core.matrix_space import MatrixSpace
from svmqp.core.tiles import product_terms
from svmqp.core.unrounded import rational_instance
from svmqp.errors import InputError
from tests.samples import blobs

u = 2.0**-53
# What the manual assumes of exp and tanh.
FUNCTION = 8


@given(st.lists(st.floats(-1e50, 1e50), min_size=1, max_size=9), st.integers(1, 40))
def test_sums_are_exact(values, copies):
    assert exact_sum(np.array(values * copies)) == rationals(values).sum() * copies


@given(st.floats(1e-300, 1e300))
def test_a_root_is_never_too_small(value):
    square = rationals([value])[0]
    assert square <= root_above(square) ** 2 <= square * (1 + rationals([1e-20])[0])


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e3, 0), (1, 1e4), ([1e-6, 1, 1e6], 0)])
@pytest.mark.parametrize("gamma", ["scale", 1.0])
def test_the_error_of_a_score_is_within_its_bound(kernel, scale, offset, gamma):
    X, y = blobs(30)
    problem = SVMProblem(X * scale + offset, y, 1, kernel=kernel, gamma=gamma, coef0=1)
    space = problem.instance.space
    w = np.random.default_rng(1).normal(size=space.width)
    scores, bound = space.bounded_scores(w)
    true = rational_instance(problem).space.scores(rationals(w))
    assert (abs(floats(rationals(scores) - true)) <= bound).all()


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array, np.float32])
def test_blocks_give_the_whole_matrix_result(storage, monkeypatch):
    monkeypatch.setattr(matrix_space, "BLOCK_ROWS", 7)
    monkeypatch.setattr(matrix_space, "COPY_ENTRIES", 0)
    X, y = blobs(50)
    X = (X * [1e-5, 1, 1e5]).astype(np.float32).astype(float)
    rows = np.arange(0, 50, 2)
    space, X, a = MatrixSpace(storage(X)).take(rows), X[rows], np.cos(rows)
    assert space.scores(y[:3]) == pytest.approx(X @ y[:3])
    exact = rationals(a) @ rationals(X)
    assert (space.exact_combine(a) == exact).all()
    assert np.linalg.norm(floats(rationals(space.combine(a)) - exact)) <= space.combine_error(a)
    extended = np.column_stack([X, np.ones(25)])
    assert space.moments(a**2) == pytest.approx(extended.T * a**2 @ extended)


def test_a_float_or_a_root_that_is_said_to_be_above_is():
    for value in map(rational, ("1/3", "-1/3", "1/10", "2/3")):
        assert value <= rational(float_above(value)) <= value + rational(u)
    for square in (2.0, 3.0, 0.1, 5.0):
        assert rational(root_above(square)) ** 2 >= rational(square)
    assert root_above(-1.0) == 0 == root_above(rational(-1))
    assert root_above(rational(1) + rational(2.0**-200)) > 1


def test_sums_that_lose_all_they_can_stay_within_their_bounds():
    row = np.array([1, *[0.999 * u] * 99])  # Sparse sums run in order, and drop each small term.
    wide, tall = (MatrixSpace(sparse.csr_array(each)) for each in (row[None], row[:, None]))
    lost, (score, error) = float(exact_sum(row) - 1), wide.bounded_scores(np.ones(100))
    assert score == 1 == tall.combine(np.ones(100))
    assert lost <= min(np.min(error), tall.combine_error(np.ones(100)))


# Rounding seldom does its worst, so the next tests count the roundings that could happen.


@pytest.mark.parametrize("d", [1, 60])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("size", [1e-170, 1, 1e9])
def test_a_score_allows_for_its_sum_for_centring_and_for_a_rounded_w(d, storage, size):
    signs = np.resize([-1.0, 1], d)
    space = MatrixSpace(storage(np.array([signs, np.eye(d)[0]])))
    assert np.max(space.bounded_scores(-size * np.ones(d))[1]) >= (d + 2) * u * d * size
    assert rational(space.radius) ** 2 >= d * (1 + rational((d + 4) * u))
    assert space.bounded_norm_sq(np.ones(d))[1] >= (d + 1) * u * d
    assert space.column_sizes(np.array([1.0, 0])).tolist() == [1] * d


def test_what_underflows_is_allowed_for():
    tiny = np.full(1, 1e-200)
    assert MatrixSpace(tiny[None]).bounded_scores(tiny)[1] > 0
    assert MatrixSpace(np.array([[2.4e-162]])).radius >= 2.4e-162
    assert GramSpace(tiny[None]).bounded_scores(tiny)[1] > 0
    for space in (MatrixSpace(np.ones((1, 1))), GramSpace(np.ones((1, 1)))):
        assert space.bounded_norm_sq(tiny)[1] > 0 == space.bounded_norm_sq(0 * tiny)[1]


@pytest.mark.parametrize(("n", "block", "chain"), [(1, 9, 1), (60, 99, 60), (60, 2, 31)])
def test_a_sum_of_rows_allows_for_its_longest_chain(n, block, chain, monkeypatch):
    monkeypatch.setattr(matrix_space, "BLOCK_ROWS", block)
    space, a = MatrixSpace(np.ones((n, 1))), np.resize([-1.0, 1], n)
    assert space.combine_error(a) >= (chain + 1) * u * n
    assert DoubledSpace(space).combine_error(np.tile(a, 2)) >= (chain + 2) * u * 2 * n


def test_a_doubled_space_allows_for_adding_a_points_two_terms():
    space = DoubledSpace(GramSpace(4 * np.eye(2)))
    assert space.combine_error(np.array([1.0, 0, -3, 0])) >= 4 * 2 * u
    assert space.combine_error(np.array([1.0, 0, 0, 3])) == 0
    known = np.array([1.0, 2, 1, 2]), np.array([0.5, 0, 0.5, 0])
    assert space.bounded_norm_sq(np.ones(2), known) == pytest.approx((3, 0.5))
    assert space.bounded_norm_sq(np.ones(2))[0] == 8


@pytest.mark.parametrize("n", [1, 40])
def test_a_norm_under_a_kernel_allows_for_its_scores_and_its_sum(n):
    space, minus = GramSpace(np.eye(n)), -np.ones(n)
    assert space.bounded_norm_sq(minus, (minus, 0.25))[1] >= n / 4
    assert space.bounded_norm_sq(minus, (minus, 0.0))[1] >= (n + 1) * u * n


@pytest.mark.parametrize(("n", "chain"), [(1, 1), (40, 40), (400, 70)])
def test_a_stored_matrix_allows_for_its_sums_and_its_entries(n, chain):
    K, beta = np.full((n, n), 4.0), np.resize([-1.0, 1], n)
    assert GramSpace(K).bounded_scores(beta)[1].min() >= (chain + 1) * u * 4 * n
    assert (GramSpace(K).bounded_scores(abs(beta))[0] == 4 * n).all()
    assert GramSpace(K, entry_error=0.5).bounded_scores(beta)[1].min() >= n / 2
    # Within 1 of a semidefinite matrix, the diagonal may be 4 and another entry 6.
    assert GramSpace(K, entry_error=1).largest >= 6
    assert GramSpace(np.diag([1.0, 3])).largest >= 3


@pytest.mark.parametrize("sign", [1, -1])
def test_a_matrix_that_is_convex_only_on_balanced_directions_allows_for_the_rest(sign):
    K = np.array([[-3.0, -5], [-5, -3]]) + 8 * (sign > 0)
    space = GramSpace(K, conditional=True, entry_error=1)
    assert space.largest >= 6
    assert space.radius**2 >= 4 * space.largest
    assert space.bounded_scores(np.array([sign, 0.0]))[1].min() >= 1 + 4 * 6


@pytest.mark.parametrize("d", [1, 40])
@pytest.mark.parametrize(("n", "chain"), [(2, 2), (100, 100), (640, 132)])
@pytest.mark.parametrize("name", ["poly", "sigmoid", "laplacian", "rbf", "sparse rbf"])
def test_a_kernel_allows_for_each_value_and_for_their_sum(name, n, chain, d):
    X = np.repeat([0.5, -0.5], n // 2)[:, None] * np.ones(d)
    if name == "sparse rbf":
        X = sparse.hstack([X, sparse.csr_array((n, 30 * d))], format="csr")
    space = KernelSpace(
        Kernel(name.split()[-1], 4 if name in ("poly", "sigmoid") else 1, 3, -9.0), MatrixSpace(X)
    )
    largest, value = {
        "poly": ((d + 9) ** 3, 3 * (d + 4)),
        "sigmoid": (1, (d + 3) * (d + 9) + FUNCTION),
        "laplacian": (1, d + 3 + FUNCTION),
    }.get(name, (1, 2 * (3 * d + 19) * d / 4 + FUNCTION))
    assert 1.01 * largest >= space.radius**2 >= space.largest >= largest
    assert space.value_error >= value * u * largest
    for each in (space, space.remembering()):
        error = each.bounded_scores(-np.resize([1.0, 1 if n > 2 else 0], n))[1]
        mass = 1 if n == 2 else n / 2 if "rbf" in name else n
        assert error[0] >= (value + (chain if n > 2 else 1) + 1) * u * largest * mass


def test_the_longest_row_bounds_a_kernels_values_and_their_error():
    X = np.array([[0.0], [3]])
    assert KernelSpace(Kernel("poly", 1.0, 2, 1.0), MatrixSpace(X)).largest >= 100
    assert KernelSpace(Kernel("sigmoid"), MatrixSpace(X)).value_error >= 36 * u


def test_a_remembered_pass_keeps_its_error():
    X = np.random.default_rng(0).normal(size=(500, 1))
    space = KernelSpace(Kernel("laplacian"), MatrixSpace(X))
    remembering, first, step = (
        space.remembering(),
        np.repeat([-1.0, 0], 250),
        -999 * np.eye(500)[-1],
    )
    errors = remembering.product(first)[1], space.scores_of(space.points, step)[1]
    scores, error = remembering.product(first + step)
    assert scores == pytest.approx(space.scores(first + step))
    assert (error >= sum(errors) + u * abs(scores) / 2).all()


@pytest.mark.parametrize("epsilon", [0.1, Fraction(1000, 3)])
def test_targets_costs_and_totals_are_within_their_errors(epsilon):
    y = np.array([-0.1, 1e-9, 0.3, 1e-12, 0.7, -1.3, 2.9]) ** 3
    problem = SVRProblem(np.eye(7), y, epsilon=epsilon)
    svm = problem.centred()
    exact = rational_instance(problem, like=svm)
    assert (abs(floats(rationals(svm.targets) - exact.targets)) <= svm.target_error).all()
    for problem in (
        SVRProblem(np.eye(7), y, Fraction(1, 3)),
        SVRProblem(np.eye(7), y, 0.1, sample_weight=abs(y)),
        SVMProblem(np.eye(7), y > 0, 1, class_weight={True: Fraction(1, 3)}),
        NuSVRProblem(np.eye(7), y, 0.1),
    ):
        svm, exact = problem.instance, rational_instance(problem)
        for rounded, true in ((svm.costs, exact.costs), (svm.totals, exact.totals)):
            assert (
                abs(floats(rationals(rounded) - true)) <= svm.unrounded.error * abs(rounded)
            ).all()
        assert svm.unrounded.cost(np.ones(svm.n, dtype=bool)) == exact.costs.sum()


def test_only_a_free_b_lets_the_points_be_centred():
    X, y = blobs(6)
    assert SVMProblem(X + 99, y).centred().space.origin is not None
    for problem in (SVMProblem(X + 99, y, intercept="penalised"), OneClassProblem(X + 99)):
        assert problem.centred().space.origin is None


def test_a_mended_matrix_is_convex_and_within_its_error_of_the_one_it_stands_for():
    X = blobs(12)[0]
    K = (X @ X.T).astype(np.float32) + 1e-7 * np.random.default_rng(0).normal(size=(12, 12))
    for matrix in (K, (K + K.T) / 2, K + np.eye(12)):
        space, found = convexity.mended_matrix(matrix, balanced=False)
        meant = (rationals(matrix) + rationals(matrix).T) / 2 + rationals(space.shift * np.eye(12))
        assert abs(floats(rationals(space.K) - meant)).max() <= space.entry_error
        assert np.linalg.eigvalsh(space.K)[0] > 0 or found.refuted


@pytest.mark.parametrize("sign", [1, -1])
def test_real_asymmetry_is_refused(sign):
    with pytest.raises(InputError, match="transpose"):
        convexity.asymmetry_of(sign * np.array([[1, 0.5], [0.1, 1]]))


@pytest.mark.parametrize("K", [[[1, 1.001], [1.001, 1]], [[-1, -2], [-2, -1]]])
def test_convexity_on_balanced_directions_serves_only_a_balanced_problem(K):
    K = np.array(K) * np.pi
    assert convexity.mended_matrix(K, balanced=False)[1].refuted
    space, found = convexity.mended_matrix(K, balanced=True)
    assert (found.refuted, space.conditional, space.shift) == (K[0, 0] > 0, True, 0)


@pytest.mark.parametrize("n", [2, 30])
def test_the_shift_covers_the_errors_of_the_entries_and_of_the_test(n):
    K = np.ones((n, n))
    assert convexity._measured(K, n, 1e-9, 0.0, False).shift >= 0.99 * n * 1e-9
    assert convexity._measured(K, n, 0.0, 0.0, False).shift >= 2 * n * u
    K = K - 1e-6 * np.eye(n)
    assert convexity._measured(K, n, 0.0, 1e-6, False).shift >= 1e-6
    assert convexity._measured(K, n, 0.0, 0.9e-6 / n, False).refuted


def test_a_prediction_allows_for_a_rounded_b_and_is_in_doubt_by_its_own_size():
    plane = Hyperplane(Kernel(), np.ones(1), -1e9, 1)
    assert plane._float_scores(MatrixSpace(np.zeros((1, 1))))[1] >= u * 1e9
    small = replace(plane, coefficients=np.full(1, 1e9), b=0.0)
    assert small._float_scores(MatrixSpace(np.array([[1.0], [-1]])))[1].min() >= u * 1e9
    scores = np.array([0, 1e3, -1e3, -1e9, -1e9 - 1e3])
    assert plane._in_doubt(scores, 1e-4, 1.0).tolist() == [True, False, False, True, False]


def test_a_prediction_from_far_rows_keeps_its_b():
    plane = Hyperplane(Kernel(), np.ones(1), -98.0, 1)
    assert plane._float_scores(MatrixSpace(np.array([[99.0], [100]])))[0].tolist() == [1, 2]


def test_a_function_allows_for_itself_and_a_new_point_for_the_furthest_row():
    tiny = KernelSpace(Kernel("sigmoid", 1e-9), MatrixSpace(np.ones((1, 1))))
    assert tiny.value_error >= FUNCTION * u
    space = KernelSpace(Kernel("rbf"), MatrixSpace(np.array([[-3.0], [0], [3]])))
    own, new = (
        space.scores_of(X, np.eye(3)[1])[1] for X in (space.points, MatrixSpace(space.points.X))
    )
    assert (new >= own).all()
    assert product_terms(12_800) >= 128 + 99


def test_many_targets_share_the_largest_error(monkeypatch):
    monkeypatch.setattr("svmqp.core.statement.PIECE_ROWS", 1)
    svm = SVRProblem(np.eye(2), [1, -9], epsilon=0).instance
    assert np.min(svm.target_error) >= 9 * u


def test_a_matrix_is_mended_within_its_rounding_and_its_asymmetry():
    dented, skew = (
        np.pi * np.array([[1, 1 + 1e-6], [1 + 1e-6, 1]]),
        np.array([[0, 1e-5], [-1e-5, 0]]),
    )
    assert convexity.mended_matrix(dented, balanced=False)[1].refuted
    assert convexity.mended_matrix(dented, balanced=False)[0].conditional
    for K in (dented.astype(np.float32).astype(float), dented + skew):
        space, found = convexity.mended_matrix(K, balanced=False)
        assert not found.refuted
        assert space.K - space.shift * np.eye(2) + (0 if found.skew is None else found.skew) == (
            pytest.approx(K, rel=1e-12)
        )
    found = convexity.Convexity(shift=1.0, tested=False)
    space = convexity._shifted(np.diag([-9.0, 0]), found, 0.0)
    assert space.conditional
    assert space.entry_error >= 8 * u


def test_a_formula_that_is_not_convex_by_itself_is_tested_whole():
    X = np.array([[1.0], [2]])
    space = KernelSpace(Kernel("poly", 1.0, 1, -1.0), MatrixSpace(X))
    mended, found = convexity.mended_formula(space, balanced=True)
    assert found.conditional
    assert mended.K - mended.shift * np.eye(2) == pytest.approx(X @ X.T - 1)
    assert mended.entry_error >= space.value_error


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("K", [np.diag([1.0] + [0] * 99), np.ones((100, 100))])
def test_the_noise_of_an_eigenvalue_grows_with_the_size_and_with_the_norm(K, sign):
    noise = convexity._measured(sign * K, 100, 0.0, 0.0, False).allowance
    assert noise >= 4 * u * max(10, np.linalg.norm(K))


def test_a_large_matrix_is_not_spared_a_real_dent(monkeypatch):
    monkeypatch.setattr(convexity, "SAMPLED_ROWS", 1)
    assert convexity._measured(np.diag([1, -1e-9]), 2, 0.0, 0.0, False).refuted


def test_many_rows_share_one_cost_only_if_it_is_the_same(monkeypatch):
    monkeypatch.setattr("svmqp.core.problem.PIECE_ROWS", 1)
    assert SVRProblem(np.eye(2), [0, 1], sample_weight=[1, 2]).statement.costs.tolist() == [1, 2]


def test_a_rational_norm_has_no_error():
    space = rational_instance(SVMProblem(np.eye(2), [0, 1])).space
    assert space.bounded_norm_sq(rationals([3, 4])) == (25, 0)


def test_the_scores_of_a_zero_plane_need_no_more_digits(monkeypatch):
    monkeypatch.delattr(Hyperplane, "_long_scores")
    assert not Hyperplane(Kernel(), np.zeros(2), 0.0, 2).scores(np.eye(2)).any()
