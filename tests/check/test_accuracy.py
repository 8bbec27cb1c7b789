"""The bounds on w and on the scores hold, alone and beside a reference, and so do their sizes."""

import math
from dataclasses import replace

import numpy as np
import pytest

from svmqp.check import accuracy
from svmqp.check.accuracy import NOISE, Reference, accuracy_of, length_above, reference_of
from svmqp.check.bounds import Enclosure, dual_point, read
from svmqp.core.arithmetic import rational, rationals
from svmqp.core.instance import HARD, SQUARED_HINGE, Answer
from svmqp.core.kernel_space import GramSpace
from svmqp.core.matrix_space import MatrixSpace
from svmqp.core.rational import RationalMatrixSpace
from tests.check.erring import COARSE, SLIP, SOURCES, ErringSpace, candidate, record, worlds

u = COARSE


def lent(svm, w=0.0, b=0.0, distance=0.0, error=0.0):
    w = np.array(w, float, ndmin=1)
    return Reference(w, b, (svm.space.scores(w), error), distance, -math.inf)


def references(world):
    """Yield none, the optimum, and points that are just as far from it as they admit."""
    yield None
    svm, best, apart = world.shown, world.best, world.answer.w - world.best.w
    yield reference_of(svm, best)
    for share in (0, 0.5, 1):
        w, b = best.w + share * apart, best.b + share * (world.answer.b - best.b)
        distance = world.length(w - best.w, [b - best.b])
        yield Reference(w, b * bool(svm.give), svm.space.bounded_scores(w), distance, world.optimum)


@pytest.mark.parametrize("source", SOURCES)
def test_the_errors_are_within_their_bounds(source):
    for world in worlds(source)[:: 1 if source == "nothing" else 5]:
        answer = world.answer
        if source == "costs" and world.true.groups:
            continue  # Ties are decided by the unrounded costs, and those are tested apart.
        for reference in references(world):
            found = accuracy_of(world.shown, answer, reference)
            bounds, z = found.bounds, world.z(answer.w, answer.offsets)
            assert (abs(found.reading.z - z) <= found.reading.error + SLIP).all()
            assert world.distance() <= found.w_error + SLIP
            assert world.score_error() <= found.score_error + SLIP
            assert bounds.lower <= world.optimum + SLIP
            if not world.true.groups:
                assert abs(answer.b - world.best.b) <= found.b_error + SLIP
            if bounds.upper is not None:
                value = world.primal(bounds.stretch * answer.w, bounds.stretch * answer.offsets)
                assert value - world.optimum <= bounds.gap + SLIP
            assert found.sizes.is_zero or found.sizes.w <= abs(answer.w[0])


def test_a_reference_makes_the_bounds_sharp_and_never_worse():
    for world in worlds("nothing"):
        svm, answer, best = world.shown, world.answer, world.best
        exact = replace(lent(svm, best.w, best.b), lower=world.optimum)
        alone, sharp, poor = (
            accuracy_of(svm, answer, each) for each in (None, exact, lent(svm, distance=1e9))
        )
        assert sharp.w_error <= world.distance() + SLIP
        assert sharp.bounds.lower >= world.optimum
        assert poor.bounds.gap == pytest.approx(alone.bounds.gap)
        assert poor.w_error <= alone.w_error + 1e-6 or alone.bounds.upper is None


def test_the_best_offset_can_move_as_far_as_the_scores_do():
    svm = record([1, 1], 0, C=np.array([10, 1]), totals=[5])
    svm = replace(svm, space=ErringSpace([[1], [-1]]))
    answer = candidate(svm, 3.5, -3.5, np.array([4.0, 1]))
    for reference in (None, lent(svm, 3)):
        assert accuracy_of(svm, answer, reference).score_error == pytest.approx(1)
    assert accuracy_of(svm, answer, None, mended=0.25).score_error == pytest.approx(1.25)
    assert accuracy_of(svm, answer, None).score_error > 1 + 4 * 2.0**-53


@pytest.mark.parametrize("w", [1, -1])
@pytest.mark.parametrize("totals", [[], [0]])
def test_a_step_from_the_reference_allows_for_its_own_rounding(w, totals):
    svm = record([1, 1], 1, totals=totals)
    answer = candidate(svm, w)

    def beside(space, reference):
        shown = replace(svm, space=space)
        return accuracy._beside(shown, answer, dual_point(shown, answer), reference)

    # The step was rounded, which moves a score by as much as computing it can.
    reading, _, drift = beside(ErringSpace([[0], [0]], scores=0.25), lent(svm))
    assert min(*reading.error, drift - 0.25 * (not totals)) >= 0.5
    space = ErringSpace([[1], [0]], rounding=u)
    reading, bounds, drift = beside(space, lent(svm))
    assert reading.error[0] >= read(replace(svm, space=space), answer).error[0] + u
    assert drift >= (0.5 + u if totals else 1) * (1 + 2 * u)
    assert bounds.distance >= min(1 + 2 * u, accuracy_of(svm, answer, None).w_error)


def test_the_bounds_that_a_reference_lends_allow_for_their_sums():
    svm = record([1], 1, C=9)
    found = accuracy_of(svm, candidate(svm), replace(lent(svm, distance=1), lower=8)).bounds
    assert found.gap >= (found.upper - 8) * (1 + u)
    assert found.distance >= 1 + 2 * u
    assert accuracy._reach(record([1], 1, x=3, give=16.0)) >= 5 * (1 + u)


def test_a_length_allows_for_its_error_and_for_that_of_the_difference():
    assert length_above(ErringSpace([[1]], norm=-0.125), np.ones(1)) ** 2 >= 1.25


def test_a_difference_with_rationals_is_rounded_only_afterwards():
    long, short = rationals([1]) + rational(1e-30), np.ones(1)
    for first, second, sign in ((long, short, 1), (short, long, -1)):
        assert accuracy.difference(ErringSpace([[1]]), first, second) == sign * 1e-30
    assert accuracy.difference(RationalMatrixSpace(long[None]), long, short)[0] == rational(1e-30)


def test_a_best_offset_that_is_a_mean_allows_for_its_rounding():
    svm = record([1, -1] * 20, 1, SQUARED_HINGE, totals=[0])
    assert accuracy_of(svm, candidate(svm, alpha=2), None).b_error >= 80 * u


def test_without_a_feasible_plane_there_is_no_bound():
    svm = record([1, -1], 1, HARD, x=1, totals=[0])
    found = accuracy_of(svm, candidate(svm, w=-1), None)
    assert reference_of(svm, candidate(svm, w=-1)) is None
    assert (found.w_error, found.score_error) == (math.inf, math.inf)
    assert [each.name for each in found.conditions(1e-6, "") if not each] == ["gap", "w", "scores"]


@pytest.mark.parametrize("is_zero", [False, True])
def test_each_error_is_held_against_its_own_size(is_zero):
    svm = record([1], 1)
    found = replace(
        accuracy_of(svm, candidate(svm), None),
        bounds=Enclosure(0.0, 1.0, 3.0, 5.0),
        b_error=7.0,
        score_error=11.0,
        sizes=accuracy.Sizes(2.0, is_zero, 1.0, 4.0, 8.0),
    )
    figures = [(each.residual, each.tolerance) for each in found.conditions(1e-4, "")]
    assert figures == [(3 / 8, 1e-4), (5 / 2, 0.01), (7 / 4, 0.01), (11 / 4, 0.01)]
    assert found.conditions(1e-8, "")[3].tolerance == 1e-3
    assert accuracy.share(0.0, 0.0) == 0 < 1e300 < accuracy.share(1e-300, 0.0)


@pytest.mark.parametrize(
    ("target", "C", "alpha", "unit"),
    [(3, 9, 9, 1.5), (3, 9, 0.25, 0.5), (3, 0.5, 0, 1), (0, 9, 5, 10)],
)
def test_the_unit_of_w_is_the_smaller_of_what_targets_and_multipliers_give(target, C, alpha, unit):
    assert accuracy.unit_of_w(record([1], target, x=2, C=C), np.array([alpha])) == unit


def sizes(svm, answer, gap=0.0, distance=1.0, reference=None, upper=-2.0, b=0.0):
    reading, dual = read(svm, answer), dual_point(svm, answer)
    bounds = Enclosure(0.0, upper, gap, distance)
    return accuracy._sizes(svm, reading, dual, bounds, reference, [(b, b)])


def test_scores_are_held_against_their_unit_or_the_largest_with_the_best_offset():
    svm = record([1, -1], 2, x=1, totals=[0])
    assert sizes(svm, candidate(svm, w=0.5, b=99)).scores == 2
    assert [sizes(svm, candidate(svm, w=5), b=b).scores for b in (1, -1)] == [6, 6]
    assert sizes(svm, candidate(svm, w=5)).objective == 2
    groups = record([1, -1], 0, x=2, totals=[-0.5, 0.5], group=np.array([1, 0]))
    assert sizes(groups, candidate(groups, w=3)).unit == pytest.approx(9)
    flat = replace(groups, space=ErringSpace([[2], [2]]))
    assert sizes(flat, candidate(flat)).unit == 4


@pytest.mark.parametrize(("X", "w", "unit"), [([[1], [1 + 1e-9]], 2, 2e-9), ([[1], [-9]], 1, 0.5)])
def test_the_unit_of_one_class_is_rho_or_how_far_its_scores_can_differ(X, w, unit):
    svm = replace(record([1, 1], 0, totals=[2]), space=ErringSpace(X))
    assert sizes(svm, candidate(svm, w)).unit == pytest.approx(unit, rel=1e-3, abs=0)


def test_points_that_float64_cannot_tell_apart_are_not_taken_for_equal():
    svm = replace(record([1, 1], 0, totals=[2]), space=MatrixSpace(np.ones((2, 1))))
    assert sizes(svm, candidate(svm, 2)).unit < 1e-15


def test_w_is_zero_only_if_it_and_its_sum_are_noise_and_the_gap_is_sharp():
    svm = replace(record([1, -1], 1, totals=[0]), space=ErringSpace([[1], [1]]))
    zero = candidate(svm, alpha=1)
    assert sizes(svm, zero, gap=1.9 * NOISE).is_zero
    assert sizes(svm, zero, gap=0.9 * NOISE, upper=0.0).objective == 0.5
    assert not sizes(svm, zero, gap=2.1 * NOISE).is_zero
    assert not sizes(svm, candidate(svm, 1.1 * NOISE, alpha=1)).is_zero
    assert not sizes(svm, candidate(svm, NOISE / 2, alpha=1), distance=NOISE**2 / 4).is_zero
    understated = replace(svm, space=ErringSpace([[1], [1]], norm=-0.5))
    assert not sizes(understated, candidate(svm, 1.1 * NOISE, alpha=1)).is_zero
    for sum_of_rows, is_zero in ((3 * NOISE, True), (5 * NOISE, False)):
        apart = replace(svm, space=ErringSpace([[1], [1 - sum_of_rows]]))
        assert sizes(apart, zero).is_zero == is_zero


@pytest.mark.parametrize(
    ("w", "best", "distance", "is_zero"),
    [
        (0.5, 0, NOISE, True),
        (2, 0, 0, False),
        (0.5, 2 * NOISE, 0, False),
        (0.5, 0, 2 * NOISE, False),
    ],
)
def test_w_is_zero_if_a_reference_proves_it(w, best, distance, is_zero):
    svm = replace(record([1, -1], 1, totals=[0]), space=ErringSpace([[1], [1]]))
    found = sizes(svm, candidate(svm, w, alpha=1), reference=lent(svm, best, distance=distance))
    assert found.is_zero == is_zero


@pytest.mark.parametrize("space", [ErringSpace([[1e-9, 1], [1e-9, 1]]), GramSpace(np.eye(2))])
@pytest.mark.parametrize(("best", "doubt", "is_zero"), [(1, 0, 0), (-1, 0.4, 0), (1, 0.6, 1)])
def test_without_targets_a_w_that_is_proved_is_not_zero(space, best, doubt, is_zero):
    svm = replace(record([1, 1], 0, totals=[1]), space=space)
    reference = lent(svm, [best * 1e-12, 0], distance=doubt * 1e-12)
    answer = Answer(np.zeros(2), 0.0, np.full(2, 0.5))
    assert sizes(svm, answer, reference=reference).is_zero == is_zero
    assert sizes(replace(svm, targets=np.ones(2)), answer, reference=reference).is_zero


@pytest.mark.parametrize("sign", [1, -1])
def test_the_worst_row_decides_the_error_of_the_scores(sign):
    svm = replace(record([1, 1], 9), space=ErringSpace([[0], [0]], scores=np.array([0, 0.25])))
    answer, dual = candidate(svm, alpha=1), dual_point(svm, candidate(svm, alpha=1))
    assert accuracy_of(svm, answer, None).score_error >= 0.25
    assert accuracy._beside(svm, answer, dual, lent(svm))[2] >= 0.75
    assert accuracy._beside(svm, answer, dual, lent(svm, error=3))[0].error.min() >= 3
    svm = replace(svm, space=ErringSpace([[1], [1.001]], rounding=u), totals=np.array([2.0]))
    assert accuracy._beside(svm, candidate(svm, sign), dual, lent(svm))[2] >= 0.0005 + 1.001 * u


def test_the_unit_of_a_score_is_the_size_of_the_targets_or_else_1():
    svm = record([1, -1], 2, x=0.125, totals=[0])
    assert sizes(svm, candidate(svm, w=1, alpha=1)).unit == 2
    assert sizes(record([1], 0), candidate(record([1], 0))).unit == 1


@pytest.mark.parametrize(("X", "alpha"), [([[1], [-1]], [0.5, 0.5]), ([[0], [1e4]], [1, 0])])
def test_without_targets_a_w_that_rounding_could_have_made_is_zero(X, alpha):
    svm = replace(record([1, 1], 0, totals=[1]), space=ErringSpace(X))
    assert sizes(svm, candidate(svm, alpha=np.array(alpha)), reference=lent(svm, 1e-12)).is_zero
    assert accuracy._is_lost(
        GramSpace(np.ones((2, 2)) + 2e-16 * np.eye(2)), np.array([1, -1]), 0, 0
    )


def test_the_unit_of_one_class_is_no_more_than_a_mean_of_its_rows_can_make():
    svm = replace(record([1] * 7, 0, totals=[1]), space=ErringSpace(np.linspace(1, 2, 7)[:, None]))
    assert 1 <= svm.targetless_unit(99) <= 2
