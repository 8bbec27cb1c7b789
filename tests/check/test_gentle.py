"""Each of an audit's requirements can fail, and its failure counts."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import svmqp
from svmqp.check.condition import Condition
from svmqp.check.gentle import Proved, consistency, judge_gently

X = np.array([[-1.0], [1], [3]])


@cache
def optimum():
    problem = svmqp.SVMProblem(X, [-1, 1, 1], C=9)
    best = svmqp.solve(problem)
    return problem, Proved(best.answer, best.certificate, best.decision_function(X))


def verdict(w=1.0, moved=0.0, agreement=()):
    problem, proved = optimum()
    model = replace(proved.answer, w=np.array([w]))
    return judge_gently(problem, model, X @ model.w + moved, proved, 1e-3, list(agreement))


def test_a_longer_w_fails_every_requirement_by_its_own_figure():
    found = {each.name: each for each in verdict(w=1.5).requirements}
    assert verdict()
    assert list(found) == ["gap", "w", "differences", "scores"]
    assert not any(found.values())
    assert [each.residual for each in found.values()] == pytest.approx([5 / 9, 0.5, 0.5, 0.5])
    assert [each.tolerance for each in found.values()] == pytest.approx(
        [1e-3, 1e-3**0.5, 1e-3**0.5, 1e-2]
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_one_wrong_score_or_one_disagreement_is_enough(sign):
    moved, (problem, proved) = np.array([0, sign * 0.3, 0]), optimum()
    assert not verdict(moved=moved)
    assert not verdict(agreement=[Condition("consistency", "", 1.0, 0.0)])
    found = consistency(problem, proved.scores + moved, proved.scores, np.arange(3), proved, 1e-3)
    assert (found.residual, found.row) == (pytest.approx(0.1), 1)


@pytest.mark.parametrize("w", [0.5, 1.5])
def test_the_distances_are_from_the_optimum_with_its_own_error(w):
    problem, proved = optimum()
    assert (verdict(w).distance, verdict(w).score_distance) == pytest.approx((0.5, 1.5))
    doubtful = replace(proved, certificate=replace(proved.certificate, w_error=0.25))
    model = replace(proved.answer, w=np.array([w]), alpha=0 * proved.answer.alpha)
    found = judge_gently(problem, model, X @ model.w, replace(doubtful, answer=model), 1e-3, [])
    assert found.requirements[1].residual == pytest.approx(0.25)


def test_where_w_is_zero_any_optimal_b_passes_and_no_w_that_matters():
    problem = svmqp.SVMProblem([[-1], [1], [-1], [1]], [1, 1, -1, -1], C=1)
    best, rows = svmqp.solve(problem), np.array([-1, 1, -1, 1])
    proved = Proved(best.answer, best.certificate, np.zeros(4))
    for w, failures in ((1e-9, []), (0.1, ["gap", "w", "differences", "scores"])):
        model = replace(best.answer, w=np.array([w]), offsets=0.5)
        found = judge_gently(problem, model, w * rows + 0.5, proved, 1e-3, [])
        assert [each.name for each in found.requirements if not each] == failures
