"""Each requirement can fail, by the figure that is worked out by hand, and its failure counts."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import svmqp
from svmqp import SVMProblem
from svmqp.check.accuracy import Sizes, accuracy_of
from svmqp.check.agreement import distance_between, on_both_sides, own_conditions, unfinished
from svmqp.check.bounds import Enclosure
from svmqp.check.condition import Condition
from svmqp.check.kkt import kkt_conditions
from svmqp.check.verdict import certify
from svmqp.check.witness import checked_witness, unseparated_rows
from svmqp.check.wording import wording_of
from svmqp.core import convexity
from svmqp.core.arithmetic import UNIT, rationals
from svmqp.core.instance import HARD, HINGE, SQUARED_HINGE, Answer
from svmqp.core.unrounded import rational_instance
from tests.check.erring import ErringSpace, candidate, record
from tests.samples import THREE, XOR

PROBLEM = SVMProblem(*THREE, C=1)
GOOD = Answer(np.array([0.5, 0.5]), -2.0, np.array([0.25, 0, 0.25]))
FAILING = Condition("failing", "", 1.0, 0.0)


def judged(problem=PROBLEM, answer=GOOD, **rest):
    return certify(problem, problem.instance, answer, 1e-6, **rest)


def failed(verdict):
    return [each.name for each in verdict.requirements if not each.ok]


def residuals(svm, answer):
    words, rows = wording_of(PROBLEM), np.arange(svm.n)
    found = kkt_conditions(svm, accuracy_of(svm, answer, None), words, rows, 1e-6)
    assert {each.tolerance for each in found} == {1e-6}
    return [each.residual for each in found]


@pytest.mark.parametrize(
    ("loss", "w", "alpha", "expected"),
    [
        (HARD, 2, [1, 1], [0, 0, 0, 0, 0]),
        (HARD, 1, [1, 1], [1, 0, 0.5, 0, 0]),
        (HARD, 4, [1, 3], [0, 0.5, 0, 0, 1]),
        (HARD, 4, [3, 1], [0, 0.5, 0, 0, 1]),
        (HARD, 2, [4, -2], [0, 1, 0, 0.5, 0]),
        (HARD, 4, [-1, -1], [1.5, 0, 0, 1, 1]),
        (HINGE, 1, [1, 1], [1, 0, 0, 0, 0.375]),
        (HINGE, 1, [4, 4], [7, 0, 0, 0, 0]),
        (HINGE, 2, [6, 6], [5, 0, 0, 0.5, 0]),
        (HINGE, 4, [6, 6], [2, 0, 0, 0.5, 1]),
        (HINGE, 2, [2, -1], [0.5, 1, 0, 0.5, 0]),
        (SQUARED_HINGE, 1, [8, 8], [15, 0, 0, 0, 0]),
        (SQUARED_HINGE, 1, [4, 4], [7, 0, 0, 0, 0.25]),
        (SQUARED_HINGE, 3, [4, 4], [5 / 3, 0, 0, 0, 0.75]),
    ],
)
def test_the_five_residuals(loss, w, alpha, expected):
    svm = record([1, -1], 2, loss, x=1, C=4, totals=[0], rounding=2.0**-60)
    assert residuals(svm, candidate(svm, w, 0, np.array(alpha))) == pytest.approx(expected)


def test_the_balance_is_that_of_the_worst_group_or_of_a_penalised_b():
    svm = record([1, -1], 0, x=1, C=4, totals=[-1, 1], group=np.array([1, 0]))
    assert residuals(svm, candidate(svm, 4, 0, np.array([1, 3])))[1] == 0.5
    svm = record([1, -1], 1, x=1, C=4, give=2.0)
    assert residuals(svm, candidate(svm, 4, -2, np.array([3, 1])))[1] == 0.75


@pytest.mark.parametrize(("error", "rounding"), [(0, 16 * UNIT * 2e15), (1, 16 * UNIT * 2e15 + 1)])
def test_stationarity_is_excused_only_the_rounding_of_a_feasible_sum(error, rounding):
    svm = replace(record([1, -1], 1, C=1e15, totals=[0]), space=ErringSpace([[1], [1]], 0, error))
    for alpha in (1e15, 1e18):
        found = residuals(svm, candidate(svm, 1 + error, 0, alpha))[0]
        assert found == pytest.approx(1e-6 / rounding)


def test_a_regression_is_held_against_its_net_multipliers():
    svm = svmqp.SVRProblem([[0], [1]], [0, 1], C=100, epsilon=0).instance
    found = residuals(svm, candidate(svm, 1, 0, np.array([50, 4, 52, -1])))
    assert found[:4] == pytest.approx([4, 3 / 5, 0, 1 / 3])
    svm = svmqp.NuSVRProblem([[0], [1]], [0, 1], C=100).instance
    assert residuals(svm, candidate(svm, 1, 0, np.array([50, 10, 50, 0])))[1] == 10 / 110


@pytest.mark.parametrize("part", ["conditions", "proofs", "own"])
@pytest.mark.parametrize("residual", [1.0, math.nan])
def test_any_one_failure_decides_the_verdict(part, residual):
    good, bad = judged(own=GOOD), replace(FAILING, residual=residual)
    spoiled = replace(good, **{part: (*getattr(good, part), bad)})
    assert all((good.ok, good.is_optimal, good))
    assert not any((spoiled.ok, spoiled, spoiled.requiring([])))
    assert spoiled.failures == [bad]
    assert bad in spoiled.requirements
    assert spoiled.is_optimal == (part == "own")


def test_a_certificate_has_every_requirement():
    assert [each.name for each in judged(own=GOOD).requirements] == [
        *("stationarity", "balance", "primal feasibility", "dual feasibility"),
        *("complementary slackness", "gap", "w", "b", "scores", "convexity", "own w", "own b"),
    ]


@pytest.mark.parametrize(
    ("step", "b", "expected"),
    [
        (0, 1.5, 0),
        (0, 3, 1),
        (0, -1, 2),
        (0.5, 4, 1.5),
        (0.5, -1, 1),
        (-0.5, 4, 1),
        (-0.5, -1, 1.5),
    ],
)
def test_an_own_answer_is_held_to_the_optimum_and_its_b_may_follow_its_w(step, b, expected):
    svm = replace(record([1, 1], 1, totals=[0]), space=ErringSpace([[2], [-1]]))
    proved = replace(
        accuracy_of(svm, candidate(svm), None),
        bounds=Enclosure(0.0, distance=0.25),
        intervals=[(1.0, 2.0)],
        sizes=Sizes(2.0, False, 1.0, 4.0, 1.0),
    )
    found = own_conditions(svm.space, proved, candidate(svm, b=b), np.array([step], float), 1e-4)
    assert [each.residual for each in found] == pytest.approx(
        [(abs(step) + 0.25) / 2, expected / 4]
    )
    assert [each.tolerance for each in found] == [0.01, 0.01]


def test_two_answers_are_as_far_apart_as_their_w():
    first, second = (Answer(np.array([w]), 0.0, np.zeros(1)) for w in (1.0, 4.0))
    assert distance_between(ErringSpace([[1]]), first, second) == pytest.approx(3)


def test_a_comparison_needs_both_own_answers():
    good, bad = judged(own=GOOD), judged(own=replace(GOOD, w=1.1 * GOOD.w, offsets=5.0))
    assert failed(on_both_sides(good, good, bad)) == ["dual's own w", "dual's own b"]
    assert failed(on_both_sides(good, bad, good)) == ["primal's own w", "primal's own b"]
    assert not good.requiring(unfinished(answered=True))


def test_an_objective_is_admitted_only_near_the_bounds():
    admitted = [judged().admits(0.25 * each, 0.01) for each in (0.98, 0.995, 1.005, 1.02)]
    assert admitted == [False, True, True, False]


def test_float64_proves_nothing_exact_and_nothing_about_what_it_rounded():
    thirds = SVMProblem([[3, 3], [Fraction(13, 3), 3], [1, 1]], THREE[1], C=1)
    assert failed(judged(exact=True)) == ["exactness"]
    assert failed(judged(thirds)) == ["input"]
    assert certify(thirds, rational_instance(thirds), GOOD, 1e-6, exact=True)


def test_the_bounds_are_rounded_outwards_and_the_offsets_moved_back():
    problem = SVMProblem([[103], [100]], [1, -1])
    best = Answer(rationals(["2/3"]), rationals(["-203/3"]), rationals(["2/9"] * 2))
    found = certify(problem, rational_instance(problem, like=problem.centred()), best, 1e-6)
    assert found.lower < Fraction(2, 9) < found.upper
    assert found.b_interval == pytest.approx((-203 / 3,) * 2)


@pytest.mark.parametrize("values", [[0.25, -0.5, 0.25], [0, 0, 0, 0.25, 0.5, 0.25]])
def test_a_number_on_a_row_of_weight_zero_fails(values):
    problem = SVMProblem(*THREE, C=1, sample_weight=[1, 0, 1])
    answer = replace(GOOD, alpha=np.full(2, 0.25))
    found = judged(problem, answer, per_row=[np.array(values), np.zeros(3)])
    assert [(each.name, each.residual, each.row) for each in found.failures] == [
        ("dual feasibility", 1, 1)
    ]


def stored(K):
    return SVMProblem(np.array(K, float), [1, -1], 9, kernel="precomputed")


def test_convexity_must_be_proved(monkeypatch):
    answer = Answer(np.array([1.0, -1]), 0.0, np.ones(2))
    assert judged(stored(np.eye(2)), answer)
    assert "convexity" in failed(judged(stored([[1, 2], [2, 1]]), answer))
    monkeypatch.setattr(convexity, "TESTED_ROWS", 1)
    assert "convexity" in failed(judged(stored(np.eye(2)), answer))


@pytest.mark.parametrize(("skew", "dent"), [(1e-6, 0), (0, 1e-6), (1e-6, 1e-6)])
@pytest.mark.parametrize("beta", [[1, -8], [-8, 1]])
def test_what_mending_a_matrix_does_to_a_score_counts(skew, dent, beta, monkeypatch):
    K = np.array([[1, 1 + dent + skew], [1 + dent - skew, 1]], dtype=np.float32)
    problem, seen = stored(K), []
    monkeypatch.setattr(
        "svmqp.check.verdict.accuracy_of", lambda *args: seen.append(args[3]) or accuracy_of(*args)
    )
    judged(problem, Answer(np.array(beta, float), 0.0, np.ones(2)))
    assert seen[0] >= abs((K - problem.instance.K) @ beta).max() * (1 - 1e-6) > 1e-6


@pytest.mark.parametrize(
    ("X", "y", "weights", "settings", "is_witness"),
    [
        (*XOR, [1, 1, 1, 1], {}, True),
        (*XOR, [1, 1, 1, 1], {"kernel": "poly", "degree": 1}, True),
        (*XOR, [2, 2, 1, 1], {}, False),
        (*XOR, [0, 0, 0, 0], {}, False),
        (*XOR, [1, 1, 1, 1], {"kernel": "poly", "degree": 2}, False),
        (*XOR, [1, 1, 1, 1], {"kernel": "rbf"}, False),
        ([[1], [2], [3]], [1, 1, -1], [-1, 2, 1], {}, False),
        ([[1], [2]], [1, -1], [2, 1], {}, False),
        ([[1], [2]], [1, -1], [1, 1], {"kernel": "poly"}, False),
        ([[1], [2]], [1, -1], [2, 1], {"intercept": "none"}, True),
        ([[1], [1]], [1, -1], [2, 1], {"intercept": "none", "kernel": "rbf"}, False),
        ([[1, 0], [1, 0]], [1, -1], [1, 1], {"kernel": "rbf"}, True),
        ([[1, 0], [1, 1]], [1, -1], [1, 1], {"kernel": "rbf"}, False),
        *(
            (K, y, weights, {"kernel": "precomputed", "intercept": "none"}, is_witness)
            for K, y, weights, is_witness in [
                ([[1, 1], [1, 1]], [1, -1], [1, 1], True),
                ([[1, 1], [1, 1]], [1, -1], [2, 1], False),
                ([[2, 1], [1, 2]], [1, -1], [1, 1], False),
                ([[1, 1, 1], [1, 1, 1], [1, 1, 2]], [1, -1, -1], [2, 1, 1], False),
                ([[1, 1], [1, 1 + Fraction(1, 10**30)]], [1, -1], [1, 1], False),
            ]
        ),
    ],
)
def test_only_a_true_witness_is_accepted(X, y, weights, settings, is_witness):
    found = checked_witness(SVMProblem(X, y, **settings), np.arange(len(y)), rationals(weights))
    assert (found is not None) == is_witness


def test_a_row_is_separated_only_beyond_its_error():
    svm = replace(record([1, 1, 1], 1), space=ErringSpace([[-0.125], [0.25], [-2]], scores=0.25))
    assert unseparated_rows(svm, candidate(svm, w=1)).tolist() == [0, 2]


def test_the_weights_of_a_witness_make_the_common_point():
    found = checked_witness(
        SVMProblem([[1], [3], [2]], [1, 1, -1]), np.arange(3), rationals([3, 3, 6])
    )
    assert (found.weights.tolist(), found.point) == ([0.5, 0.5, 1], 2)


def test_the_slackness_of_a_regression_is_held_against_its_net_multipliers():
    svm = svmqp.SVRProblem([[0], [1]], [0, 0], C=100, epsilon=0.5).instance
    assert residuals(svm, candidate(svm, 0, 0, np.array([50, 0, 52, 0])))[4] == 52 / 2
    assert residuals(svm, candidate(svm, 0, 0, np.array([-8, 0, -8, 0])))[3:] == [1, 1]
    assert residuals(svm, candidate(svm)) == [0] * 5


def test_the_rounding_that_is_reported_is_the_worst_rows():
    found = judged(SVMProblem([[3, 3], [1e6, 3], [1, 1]], THREE[1], C=1))
    assert found.score_rounding > UNIT * 5e5


def test_a_penalised_b_is_held_against_the_unit_of_w_only_where_w_is_zero():
    svm = record([1, -1], -3, x=1, C=9, give=4.0, rounding=2.0**-60)
    assert residuals(svm, candidate(svm, b=6e-12))[1] == pytest.approx(1e-12, abs=0)
    assert residuals(svm, candidate(svm, w=1, b=6e-12))[1] == math.inf
