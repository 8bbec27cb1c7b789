"""What is proved on the rows near the margin holds for all rows, or is not claimed."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import svmqp
from svmqp.check.bounds import primal_objective, read
from svmqp.check.condensed import condense, lift
from svmqp.core.arithmetic import floats, rational, rationals
from svmqp.core.instance import Answer
from svmqp.core.unrounded import rational_instance
from tests.check.erring import ErringSpace
from tests.machines import VARIANTS, data, stated

CASES = [
    *((name, "linear") for name in VARIANTS if "squared" not in name),
    ("nu_svr", "poly"),
    ("svm-penalised", "poly"),
    ("class weights", "linear"),
]


@cache
def solved(name, kernel):
    """Return a problem, its exact record and optimum, and the points that are on the margin."""
    X, labels, targets = (np.round(8 * each) / 8 for each in data(12, 2))
    X = X + 64 * (kernel == "linear" and name in ("svr", "nu_svm"))
    rest = {"kernel": kernel, "gamma": 0.5, "degree": 2, "sample_weight": [1, 2, 0.5] * 4}
    if name in VARIANTS:
        problem = stated(name, X, labels, targets, **rest)
    else:
        problem = svmqp.SVMProblem(X, labels, 0.125, class_weight={1: 2}, **rest)
    whole = problem.centred()
    exact = rational_instance(problem, like=whole)
    best = svmqp.solve(problem, exact=True).answer.seen_from(exact)
    z = floats(read(exact, best).z)
    near = (abs(z) < 0.05).reshape(-1, 12).any(axis=0)
    near[abs(z).argmin() % 12] = True
    return problem, whole, exact, best, near, z > 0


def condensed(name, kernel):
    problem, whole, _, best, near, inside = solved(name, kernel)
    deep = inside & ~np.resize(near, whole.n)
    small = condense(problem, whole, np.flatnonzero(near), deep)
    part = small.svm.answer_of(best.alpha[small.rows])
    return small, Answer(part.w, best.offsets - small.b, part.alpha)


@pytest.mark.parametrize(("name", "kernel"), CASES)
@pytest.mark.parametrize("factor", ["1", "9999/10000"])
def test_a_lifted_answer_is_as_near_to_the_optimum_as_it_says(name, kernel, factor):
    _, whole, exact, best, *_ = solved(name, kernel)
    small, answer = condensed(name, kernel)
    reference, misplaced = lift(whole, small, replace(answer, w=answer.w * rational(factor)))
    assert not misplaced.any()
    apart, (scores, error) = reference.w - best.w, reference.known
    assert exact.space.inner(apart, apart) <= rational(reference.distance) ** 2
    assert (abs(floats(rationals(scores) - exact.space.scores(reference.w))) <= error).all()
    optimum = primal_objective(exact, read(exact, best))
    assert rational(reference.lower) <= optimum
    if factor == "1":
        assert reference.distance < 1e-12
        assert reference.lower == pytest.approx(float(optimum), rel=1e-9)
        assert float(reference.b) == pytest.approx(float(best.b))


def line(X, C=0.25, **rest):
    """Only row 0, at x = 1, is near. It is on the margin at w = 1."""
    problem = svmqp.SVMProblem(np.array(X, float)[:, None], [1] * (len(X) - 1) + [-1], C, **rest)
    return problem, problem.instance


def lifted(X, deep, w, alpha, *, whole=lambda svm: svm, target_error=0):
    problem, svm = line(X, C=8, intercept="none")
    small = condense(problem, svm, np.arange(1), np.array(deep, dtype=bool))
    small = replace(small, svm=replace(small.svm, target_error=rational(target_error)))
    return lift(whole(svm), small, Answer(rationals([w]), rationals([0]), rationals([alpha])))


@pytest.mark.parametrize(
    ("X", "deep", "w", "wrong"),
    [
        ([1, 2, -2], [0, 0, 0], 1, []),
        ([1, 0.5, -2], [0, 0, 0], 1, [1]),  # A row that was taken for far lies inside the margin.
        ([1, 2, -2], [0, 1, 0], -15, [1]),  # A row that was taken for deep lies outside it.
        ([1, 1, -2], [0, 0, 0], 1, [1]),  # Rounding leaves open on which side a row lies.
        ([1, 1, -2], [0, 1, 0], -7, [1]),
    ],
)
def test_nothing_is_claimed_while_a_row_is_misplaced(X, deep, w, wrong):
    reference, misplaced = lifted(X, deep, w, max(w, 0))
    assert np.flatnonzero(misplaced).tolist() == wrong
    assert (reference is None) == bool(wrong)


def test_nothing_is_claimed_if_the_near_rows_cannot_meet_their_total():
    problem, svm = line([1, 0.125, 0.125, -9])
    small = condense(problem, svm, np.arange(1), np.array([False, True, True, False]))
    answer = Answer(rationals([0.5]), rationals([0]), rationals([0]))
    assert lift(svm, small, answer)[0] is None


def test_nothing_is_claimed_if_no_plane_near_the_answer_is_feasible():
    problem, svm = line([1, 2], C=None, intercept="none")
    small = condense(problem, svm, np.arange(1), np.zeros(2, dtype=bool))
    assert lift(svm, small, Answer(rationals([-1]), rationals([0]), rationals([0])))[0] is None


def test_the_lifted_scores_allow_for_a_rounded_w_and_for_the_deep_rows():
    def erring(svm):
        return replace(svm, space=ErringSpace(svm.X, scores=0.125, norm=0.125))

    reference = lifted([1, 2, -2], [0, 0, 0], 1, 1, whole=erring)[0]
    assert reference.known[1][1] >= 0.25
    assert reference.lower <= (1.125 - 0.25) / 2
    assert lifted([1, 2, -2], [0, 0, 0], 1, 1, target_error=0.01)[0].known[1][0] >= 0.01


def test_the_error_of_the_deep_rows_scores_is_passed_on():
    small = condensed("nu_svr", "poly")[0].svm
    assert small.target_error.min() > 0
