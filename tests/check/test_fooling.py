"""Wrong answers that inflate the size which their error is held against."""

import numpy as np
import pytest

import svmqp
from svmqp import NuSVMProblem, OneClassProblem, SVMProblem, SVRProblem, check_kkt
from svmqp.core.arithmetic import floats, rationals
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.kernels import Kernel
from tests.samples import blobs

SIGNS = [1, 1, -1, -1]


def beside_noise(size):
    """The first column tells the classes apart, and the second is `size` times as large."""
    return np.array([[1, size], [1, -size], [-1, size], [-1, -size]])


@pytest.mark.parametrize(("offset", "kernel"), [(1e8, "linear"), (0, "rbf"), (1e12, "poly")])
def test_one_class_is_not_held_against_a_rho_that_dwarfs_its_scores(offset, kernel):
    problem = OneClassProblem(blobs(10)[0] + offset, kernel=kernel, gamma=1e-9)
    assert not check_kkt(problem, alpha=np.full(10, 0.5))
    assert check_kkt(problem, svmqp.solve(problem))


@pytest.mark.parametrize("size", [1e7, 1e12])
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_a_large_column_does_not_make_the_w_of_a_nu_svm_zero(size, kernel):
    problem = NuSVMProblem(beside_noise(size), SIGNS, kernel=kernel, degree=1, gamma=1)
    zero = np.zeros(2 if kernel == "linear" else 4)
    assert not check_kkt(problem, w=zero, b=0, rho=0, alpha=[0.5] * 4)
    assert svmqp.solve(problem).rho == pytest.approx(2)


def test_a_far_row_does_not_make_the_w_of_one_class_zero():
    problem = OneClassProblem([[1], [1], [1e12]], nu=1 / 3)
    assert not check_kkt(problem, w=[0], rho=0, alpha=[0.5, 0.5, 0])


def test_a_candidate_does_not_make_the_optimum_zero_by_being_zero():
    problem = SVMProblem(beside_noise(1e7), SIGNS, C=1e-16)
    assert not check_kkt(problem, w=[0, 0], b=0, alpha=[1e-16] * 4)
    assert check_kkt(problem, w=[4e-16, 0], b=0, alpha=[1e-16] * 4)


def test_a_w_that_is_zero_passes_as_zero():
    problem = NuSVMProblem([[0.1], [0.7], [0.3], [0.6]], SIGNS)
    assert svmqp.solve(problem).certificate.condition("w").note == "w cannot be told from 0"


@pytest.mark.parametrize(
    "rest",
    [
        [[0, 0, 0], [0, 0, 0]],  # w ≠ Σ(α − α*)x
        [[0, 0, 0.5], [0, 0, 0]],  # Σ(α − α*) ≠ 0
        [[0, -1, 0], [0, 0, -1]],  # α < 0
    ],
)
def test_raising_both_multipliers_of_a_point_hides_no_error(rest):
    problem = SVRProblem([[0], [1], [2]], [0, 1, 2], C=1e18, epsilon=0)
    both = np.array([[1e18, 0, 0]] * 2)
    assert check_kkt(problem, w=[1], b=0, alpha=both + np.array([[0, 0, 1], [0, 1, 0]]))
    assert not check_kkt(problem, w=[1], b=0, alpha=both + rest)


def test_an_offset_far_along_its_open_interval_does_not_widen_the_limit_on_scores():
    problem = OneClassProblem([[1], [2]], nu=1)
    near, far = (check_kkt(problem, w=[3.01], rho=rho, alpha=[1, 1]) for rho in (6.02, 1e4))
    assert far.condition("b").ok
    assert far.condition("scores").residual >= near.condition("scores").residual > 1e-3


def test_a_wrong_penalised_b_fails_the_line_on_b():
    problem = SVMProblem(*blobs(10), C=1, intercept="penalised")
    good = svmqp.solve(problem)
    assert not check_kkt(problem, w=good.w, b=good.b + 0.1, alpha=good.alpha).condition("b")


@pytest.mark.parametrize(("unit", "level"), [(1e-12, 0), (1, 0), (1, 1e9)])
def test_scores_have_six_digits_whatever_their_unit_and_level(unit, level):
    X = np.random.default_rng(0).normal(size=(9, 1))
    X, w = np.hstack([X + 1e-14, X]), np.array([1e14, -1e14]) * unit
    true = floats(rationals(X) @ rationals(w))
    scores = Hyperplane(Kernel(), w, level, 2).scores(X)
    assert scores - level == pytest.approx(true, abs=1e-6 * unit, rel=0)
