"""The best offsets are those that a search in rationals finds."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import svmqp
from svmqp.check.intercept import _capped, best_offsets, middle_offsets, offset_rounding, outside
from svmqp.core.arithmetic import rational, rationals
from svmqp.core.unrounded import rational_instance
from tests.check.erring import COARSE, ErringSpace
from tests.machines import VARIANTS, stated

STEP = rational("1/1000000000")


@cache
def cases(name):
    """Return records in float64 and in rationals, with scores full of ties."""
    rng, found = np.random.default_rng(0), []
    for weights in [None, [1.0] * 6, [0.1, 0.2, 0.3, 0.3, 0.1, 0.2], [1, 2, 3, 4, 1, 1]] * 6:
        X, y = np.eye(6), rng.permutation([1, -1] * 3)
        if name in VARIANTS:
            nu = {"nu": rng.choice([0.5, 1 / 3, 1 if name != "nu_svm" else 0.25])}
            more = nu if "nu" in VARIANTS[name][1] else {}
            problem = stated(name, X, y, rng.integers(-2, 3, 6), sample_weight=weights, **more)
        else:
            problem = svmqp.SVMProblem(X, y, 0.1, name, sample_weight=weights)
        scores = rng.integers(-3, 4, 6) / 2 + rng.choice([0, 0, 2, 9]) * rng.choice(
            [y, y * y, -y * y]
        )
        svm = problem.instance
        found.append((svm, rational_instance(problem), np.resize(scores, svm.n)))
    return found


def paid(svm, scores, g, offset):
    rows = svm.groups[g] if svm.groups else slice(None)
    xi = np.maximum(svm.targets - svm.y * (scores + offset), 0)[rows]
    own = svm.totals[g] * offset if svm.groups else offset**2 / (2 * svm.give)
    return own + svm.costs[rows] @ (xi if svm.loss.capped else xi**2)


@pytest.mark.parametrize(
    "name", ["hinge", "squared_hinge", *(each for each in VARIANTS if "none" not in each)]
)
def test_every_best_offset_is_in_its_interval_and_no_other(name):
    for svm, exact, floats in cases(name):
        scores = rationals(floats)
        intervals = best_offsets(exact, scores)
        for g, ((low, high), middle) in enumerate(
            zip(intervals, middle_offsets(intervals), strict=True)
        ):
            least = paid(exact, scores, g, middle)
            for end, way in ((low, -1), (high, 1)):
                assert paid(exact, scores, g, middle + 99 * way if end is None else end) == least
                assert end is None or paid(exact, scores, g, end + way * STEP) > least
        rounded = np.array(best_offsets(svm, floats), dtype=float)
        assert rounded == pytest.approx(np.array(intervals, dtype=float), nan_ok=True)


def test_a_tie_is_decided_by_the_costs_as_they_were_given():
    weights = [1, *[2.0**-53] * 400, 1 + 199 * 2.0**-52, 1]
    y, points = np.array([-1] * 401 + [1, -1]), np.arange(403.0)
    for sign in (1, -1):
        svm = svmqp.SVMProblem(points[:, None], sign * y, 1, sample_weight=weights).instance
        assert best_offsets(svm, sign * (y - points)) == [tuple(sorted((sign * 398, sign * 399)))]


@pytest.mark.parametrize(
    ("intercept", "scores", "expected"),
    [
        ("free", [3, 5, -2, -4], (-2, 1)),
        ("free", [-1, 5, 0, -4], (0.5, 0.5)),
        ("penalised", [3, 5, -2, -4], (0, 0)),
        ("penalised", [0, 5, -3, -4], (1, 1)),
        ("penalised", [4, 5, 1, -4], (-2, -2)),
        ("penalised", [0, 5, 2, -4], (-1, -1)),
        ("none", [0, 5, -3, -4], (0, 0)),
    ],
)
def test_a_hard_margin_takes_the_offsets_that_clear_it_or_miss_it_least(
    intercept, scores, expected
):
    svm = svmqp.SVMProblem(np.eye(4), [1, 1, -1, -1], intercept=intercept).instance
    assert best_offsets(svm, np.array(scores, float)) == [expected]


@pytest.mark.parametrize(
    ("offsets", "miss"), [([1.5, 9], 0), ([0, 9], 1), ([5, 9], 3), ([1, 2], 2)]
)
def test_the_worst_offset_counts(offsets, miss):
    assert outside([(1, 2), (4, None)], offsets) == miss


@pytest.mark.parametrize("n", [2, 40])
@pytest.mark.parametrize("score", [0, 9])
def test_a_weighted_mean_allows_for_both_its_sums(n, score):
    y = np.resize([1, -1], n)
    svm = svmqp.SVMProblem(np.eye(n), y, 1, "squared_hinge").instance
    svm, scores = replace(svm, space=ErringSpace(np.eye(n), rounding=COARSE)), score * (y < 0)
    assert offset_rounding(svm, scores) >= (2 * n + 2) * COARSE * (1 + score)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_slope_is_worked_out_exactly_wherever_its_two_sums_could_have_hidden_a_tie(sign):
    y, points = np.repeat([-1, 1], 20), np.arange(40.0)
    svm = svmqp.SVMProblem(points[:, None], y, 1, sample_weight=np.ones(40)).instance
    costs, space = 1 + sign * y * 80 * COARSE, ErringSpace(points[:, None], rounding=COARSE)
    assert best_offsets(replace(svm, space=space, costs=costs), y - points) == [(19, 20)]


class Careless(np.ndarray):
    """Its partition keeps the promise, and leaves both sides in the worst order."""

    def partition(self, k):
        ordered = np.sort(np.asarray(self))
        self[:] = [*ordered[:k][::-1], ordered[k], *ordered[k + 1 :][::-1]]


def test_finding_one_end_does_not_move_the_other():
    y = np.resize([1, -1], 8)
    svm = svmqp.SVMProblem(y[:, None], y, 1).instance
    assert _capped(svm, 0, np.arange(8.0).view(Careless), y > 0) == (3, 4)
