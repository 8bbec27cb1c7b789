from fractions import Fraction

import numpy as np
import pytest

import svmqp
from svmqp import SVMProblem, check_kkt
from svmqp.check.witness import checked_witness
from svmqp.core.arithmetic import rationals
from tests.samples import PENALTIES, THREE, XOR, blobs, data_for

GOOD = {"w": [0.5, 0.5], "b": -2, "alpha": [0.25, 0, 0.25]}


def failed(certificate):
    return {each.name: each.row for each in certificate.conditions if not each.ok}


def test_the_answer_worked_by_hand_passes():
    certificate = check_kkt(SVMProblem(*THREE), **GOOD)
    assert certificate.ok
    assert certificate.lower <= 0.25 <= certificate.upper < certificate.lower + 1e-13


@pytest.mark.parametrize(
    ("X", "y", "spoiled", "expected"),
    [
        (*THREE, {"alpha": [0.3, 0, 0.3]}, {"stationarity": None}),
        # The last row is the origin, so its α does not enter w.
        ([[2], [0]], [1, -1], {"w": [1], "b": -1, "alpha": [0.5, 0.7]}, {"balance": None}),
        (
            [*THREE[0], [2.5, 2.5]],
            [1, 1, -1, 1],
            {"alpha": [0.25, 0, 0.25, 0]},
            {"primal feasibility": 3},
        ),
        (*THREE, {"w": [0, 1], "alpha": [1.5, -1, 0.5]}, {"dual feasibility": 1}),
        (*THREE, {"w": [1, 1], "b": -3, "alpha": [0.5, 0, 0.5]}, {"complementary slackness": 0}),
    ],
)
@pytest.mark.parametrize("exact", [False, True])
def test_each_spoiled_condition_is_the_one_that_fails(X, y, spoiled, expected, exact):
    certificate = check_kkt(SVMProblem(X, y), **(GOOD | spoiled), exact=exact)
    assert not certificate.ok
    assert failed(certificate) == expected


def test_alpha_above_its_box_fails():
    assert failed(check_kkt(SVMProblem(*THREE, C=0.2), **GOOD)) == {"dual feasibility": 0}


def test_a_tiny_gap_at_a_huge_c_is_not_enough():
    problem = SVMProblem([[0, 1], [0, 1], [1, 0], [-1, 0]], [1, -1, 1, -1], C=1e9)
    wrong = check_kkt(problem, w=[5, 0], b=0, alpha=[1e9, 1e9, 0, 0])
    assert wrong.relative_gap < 1e-8
    assert not wrong.ok
    assert wrong.w_error >= 4
    assert check_kkt(problem, w=[1, 0], b=0, alpha=[1e9, 1e9, 0.5, 0.5]).ok


def test_a_tiny_error_in_w_that_moves_the_scores_does_not_pass():
    problem = SVMProblem([[1e-4, 0], [-1e-4, 0], [2e-4, 1e4], [-2e-4, 1e4]], [1, -1, 1, -1])
    alpha = [5e7, 5e7, 0, 0]
    assert check_kkt(problem, w=[1e4, 0], b=0, alpha=alpha).ok
    assert check_kkt(problem, w=[1e4, 1e-5], b=0, alpha=alpha).failures[0].name == "scores"


def test_a_dual_without_its_equality_fails_on_balance():
    import cvxpy as cp
    from sklearn.datasets import load_iris

    X, y = load_iris(return_X_y=True)
    problem = SVMProblem(X[50:], y[50:], C=1)
    dual = svmqp.build_dual(problem)
    cp.Problem(dual.problem.objective, dual.problem.constraints[1:]).solve(solver="CLARABEL")
    assert "balance" in failed(check_kkt(problem, alpha=dual.alpha.value, b=0))


def test_export_slips_are_rejected():
    X, y = blobs()
    problem = SVMProblem(X + 1, y, C=1)
    good = svmqp.solve(problem)
    assert "complementary slackness" in failed(
        check_kkt(problem, w=good.w, b=-good.b, alpha=good.alpha)
    )
    assert "stationarity" in failed(
        check_kkt(problem, w=np.roll(good.w, 1), b=good.b, alpha=good.alpha)
    )


def test_b_averaged_over_all_support_vectors_is_rejected():
    X, y = blobs(80, seed=3)
    problem = SVMProblem(X, y, C=1, class_weight={1: 3})
    good = svmqp.solve(problem)
    averaged = np.mean((y - X @ good.w)[good.support])
    assert not check_kkt(problem, w=good.w, b=averaged, alpha=good.alpha).condition("b").ok


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("names", [("w",), ("alpha",), ("w", "b"), ("alpha", "b")])
def test_a_partial_answer_is_completed(penalty, names):
    problem = SVMProblem(*data_for(penalty), **PENALTIES[penalty])
    good = svmqp.solve(problem)
    assert check_kkt(problem, **{name: getattr(good, name) for name in names}).ok
    assert not check_kkt(problem, **{name: 1.02 * getattr(good, name) for name in names}).ok


def test_a_multiplier_on_a_weightless_row_fails():
    problem = SVMProblem(*THREE, C=1, sample_weight=[1, 0, 1])
    assert check_kkt(problem, **GOOD).ok
    assert failed(check_kkt(problem, **GOOD | {"alpha": [0.25, 0.1, 0.25]})) == {
        "dual feasibility": 1
    }


def test_only_exact_mode_reads_floats_as_decimals():
    problem = SVMProblem([[0.1], [0.3]], [-1, 1])
    assert check_kkt(problem, w=[10], b=-2, alpha=["50", Fraction(50)], exact=True).gap == 0
    assert check_kkt(problem, w=[10], b=-2, alpha=["50", Fraction(50)]).gap > 0


@pytest.mark.parametrize("bad", [{"w": [1]}, {"alpha": [np.nan, 0, 0]}, {"b": [1, 2]}])
def test_a_malformed_candidate_is_bad_input(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        check_kkt(SVMProblem(*THREE), **(GOOD | bad))


@pytest.mark.parametrize("weights", [[1, 1, 1, 1 + 1e-15], [2, 2, 1, 1], [-1, -1, -1, -1], [0] * 4])
def test_a_false_witness_is_refused(weights):
    problem, rows = SVMProblem(*XOR), np.arange(4)
    assert checked_witness(problem, rows, rationals([1, 1, 1, 1])) is not None
    assert checked_witness(problem, rows, rationals(weights)) is None
