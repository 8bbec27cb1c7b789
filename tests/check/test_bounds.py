"""Each bound on the way to the gap holds, whatever errs and however the sums round."""

from dataclasses import replace

import numpy as np
import pytest

from svmqp.check import bounds
from svmqp.check.bounds import dual_point, enclose, least_objective, primal_objective, read
from svmqp.core.instance import HARD, HINGE, SQUARED_HINGE, Answer, Unrounded
from tests.check.erring import COARSE, SLIP, SOURCES, ErringSpace, candidate, record, worlds

u = COARSE
each_source = pytest.mark.parametrize("source", SOURCES)


def as_if_exact(svm, answer):
    """Return a reading and a dual point that leave only the last sums to be allowed for."""
    dual = replace(dual_point(svm, answer), imbalance=0.0, v_error=0.0, value=-np.inf)
    return replace(read(svm, answer), error=0.0), dual


@each_source
def test_z_is_within_its_error(source):
    for world in worlds(source):
        answer, reading = world.answer, read(world.shown, world.answer)
        assert (abs(reading.z - world.z(answer.w, answer.offsets)) <= reading.error + SLIP).all()


@each_source
def test_a_feasible_alpha_is_as_near_and_as_good_as_the_dual_point_says(source):
    for world in worlds(source):
        dual, answer = dual_point(world.shown, world.answer), world.answer
        alpha = world.feasible(dual.alpha)
        (w, b), own_b = world.implied(alpha), world.implied(dual.alpha)[1]
        assert dual.alpha.min() >= 0
        assert abs(alpha - dual.alpha).sum() <= dual.imbalance + SLIP
        assert world.length(dual.v - w, own_b - b) <= dual.v_error + SLIP
        assert world.length(answer.w - dual.v, answer.offsets - own_b) <= dual.mismatch + SLIP
        at_zero = -np.inf if world.true.totals.any() else 0
        assert dual.value <= max(world.dual(alpha), at_zero) + SLIP


@each_source
def test_the_enclosure_holds_at_its_own_two_points(source):
    for world in worlds(source):
        svm, answer = world.shown, world.answer
        dual = dual_point(svm, answer)
        found = enclose(svm, read(svm, answer), dual)
        assert found.lower <= world.optimum + SLIP
        if found.upper is not None:
            value = world.primal(found.stretch * answer.w, found.stretch * answer.offsets)
            assert value <= found.upper + SLIP
            assert (
                value - max(world.dual(world.feasible(dual.alpha)), dual.value) <= found.gap + SLIP
            )
            assert world.distance() <= found.distance + SLIP


@pytest.mark.parametrize("source", ["nothing", "scores", "norm", "targets"])
def test_the_least_objective_is_not_above_the_objective(source):
    for world in worlds(source):
        least = least_objective(world.shown, read(world.shown, world.answer))
        assert least <= world.primal(world.answer.w, world.answer.offsets) + SLIP


def test_with_nothing_to_allow_for_the_bounds_are_the_objectives():
    for world in worlds("nothing"):
        svm, answer = world.shown, world.answer
        reading, dual = read(svm, answer), dual_point(svm, answer)
        assert dual.objective == pytest.approx(world.dual(dual.alpha))
        assert dual.value >= dual.objective - SLIP
        value = world.primal(answer.w, answer.offsets)
        if value < np.inf and (svm.groups or svm.give or not answer.b):
            assert primal_objective(svm, reading) == pytest.approx(value)
            assert least_objective(svm, reading) == pytest.approx(value)
            assert enclose(svm, reading, dual).gap <= value - dual.value + SLIP


# Real rounding seldom does its worst, so these tests count the roundings that could.


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("target", "w", "b"), [(1, 0, 0), (1, 1, 0), (0, -1, 1)])
def test_z_allows_for_a_rounded_offset_its_two_sums_and_the_sum_with_its_error(target, w, b, sign):
    svm = record([1, 1], sign * target, x=1, totals=[0, 0], group=np.array([0, 1]))
    reading = read(svm, Answer(np.array([sign * w], float), np.array([sign * b, 0.0]), np.zeros(2)))
    assert reading.error[0] >= u * (abs(b) + abs(w + b) + 2 * abs(target - w - b))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("alpha", "total", "error"), [(1, 1, 0), (1 - u, 1, 0), (1, 1, 0.1)])
def test_the_imbalance_allows_for_a_rounded_sum_total_and_cap(alpha, total, error, sign):
    known = Unrounded(None, None, True, error)
    svm = record([sign], 0, totals=[sign * total], unrounded=known)
    dual = dual_point(svm, candidate(svm, alpha=alpha))
    # A cap that was rounded up takes some α away, which must then be put back elsewhere.
    assert dual.imbalance >= abs(alpha - total) + (2 * u + error) * total + 2 * error * alpha


@pytest.mark.parametrize("y", [[1, -1], [-1, 1]])
def test_an_excess_too_small_to_repair_is_allowed_for(y):
    svm = record(y, np.array([-3.0, -1.0]), totals=[0], target_error=1.0, C=2)
    dual = dual_point(svm, candidate(svm, alpha=np.array([1 + u, 1])))
    assert dual.imbalance >= u * (1 + u)


@pytest.mark.parametrize(("b", "alpha"), [(1, 0), (-1, 0), (0, 1)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_penalised_b_is_rounded_once_as_given_and_thrice_as_implied(b, alpha, sign):
    svm = record([sign], 1, give=4.0)
    assert (
        dual_point(svm, candidate(svm, b=b, alpha=alpha)).v_error >= u * (abs(b) + 12 * alpha) / 2
    )


def test_the_mismatch_allows_for_a_rounded_difference():
    svm = record([1], 1)
    assert dual_point(svm, candidate(svm, w=1)).mismatch >= 1 + u


@pytest.mark.parametrize("n", [1, 40])
@pytest.mark.parametrize(("target", "loss"), [(1, HINGE), (-1, HINGE), (0, SQUARED_HINGE)])
def test_the_dual_value_allows_for_its_sums(n, target, loss):
    svm = record([1] * n, target, loss, totals=[n])
    found = dual_point(svm, candidate(svm, alpha=1))
    moved = found.imbalance * abs(target)
    assert found.value <= found.objective - (n + 3) * u * abs(found.objective) - moved


def test_the_dual_value_allows_for_the_target_of_any_row_that_alpha_may_move_to():
    known = Unrounded(None, None, True, 0.1)
    svm = record(
        [1, 1], np.array([0, -3.0]), totals=[1], target_error=np.arange(2), unrounded=known
    )
    dual = dual_point(svm, candidate(svm, alpha=np.array([1.0, 0])))
    assert dual.value <= -4 * dual.imbalance


@pytest.mark.parametrize("n", [1, 40])
@pytest.mark.parametrize(
    ("target", "w", "b", "total"),
    [(1, 0, 0, 0), (-9, 1, 0, 0), *((-9, 0, b, total) for b in (1, -1) for total in (1, -1))],
)
def test_the_primal_value_allows_for_its_sums_both_ways(n, target, w, b, total):
    svm = record([1] * n, target, totals=[total])
    reading, dual = as_if_exact(svm, candidate(svm, w, b))
    value, count = primal_objective(svm, reading), n + 4 if target > 0 else 4
    assert enclose(svm, reading, dual).upper >= value + count * u * abs(value)
    assert least_objective(svm, reading) <= value - count * u * abs(value)


@pytest.mark.parametrize("n", [1, 40])
@pytest.mark.parametrize("lower", [-np.inf, 0.75])
def test_the_gap_and_the_distance_allow_for_their_sums(n, lower):
    svm = record([1] * n, 1, C=1 / n)
    reading, dual = as_if_exact(svm, candidate(svm))
    found = enclose(svm, reading, replace(dual, value=lower))
    assert found.gap >= ((found.upper - lower) * (1 + u) if lower > 0 else 1 + (n + 3) * u)
    assert found.distance >= np.sqrt(2 * found.gap) * (1 + 2 * u)


@pytest.mark.parametrize("z", [-1, 1])
@pytest.mark.parametrize("loss", [HINGE, SQUARED_HINGE])
def test_the_gap_allows_for_alpha_to_move_on_the_worst_row(z, loss):
    svm = record([1, 1], np.array([0.0, z]), loss, totals=[1], rounding=2.0**-60)
    alpha = np.array([0, max(z, 0) * (1 if loss.capped else 2)])
    reading, dual = as_if_exact(svm, candidate(svm))
    for totals in ([1], [0]) if z > 0 else ([1],):  # With no total, α is only ever lowered.
        moving = replace(dual, alpha=alpha, imbalance=0.5)
        assert enclose(replace(svm, totals=np.array(totals)), reading, moving).gap >= 0.5


def test_the_gap_allows_for_a_rounded_cap():
    svm = record([1], 1, unrounded=Unrounded(None, None, True, 0.1))
    assert enclose(svm, *as_if_exact(svm, candidate(svm, alpha=1))).gap >= 0.1


@pytest.mark.parametrize(("z", "alpha"), [(1, 2), (1, 0), (0, 2)])
def test_a_squared_term_allows_for_its_own_cancellation(z, alpha):
    svm = record([1], z, SQUARED_HINGE)
    reading, dual = as_if_exact(svm, candidate(svm, alpha=alpha))
    worst = abs(z - alpha / 2) + u * (z + 3 * alpha / 2)
    assert bounds._terms(svm, dual, reading.z, 0.0) >= worst**2


def test_a_stretched_plane_clears_the_margin_after_rounding():
    svm = record([1, -1], 1, HARD, x=1, totals=[0])
    found = enclose(svm, *as_if_exact(svm, candidate(svm, w=0.5, alpha=0.5)))
    assert found.stretch >= 2 * (1 + 3 * u)


@pytest.mark.parametrize(("target", "w"), [(1, 0.5), (-1, -0.5), (0, 1), (0, -1)])
def test_a_stretched_z_allows_for_its_three_roundings(target, w, monkeypatch):
    svm, seen = record([1], target, x=1), []
    monkeypatch.setattr(bounds, "_terms", lambda *given: seen.append(given[2:]) or 0.0)
    bounds._enclose_stretched(svm, *as_if_exact(svm, candidate(svm, w)), 2.0)
    ((z, error),) = seen
    assert z == target - 2 * w
    assert error >= u * (2 * abs(target - z) + abs(z))


def test_at_a_huge_cost_a_plane_is_stretched_past_every_row_that_pays_nothing():
    svm = record([1, 1, 1], np.array([1, 1, 2.0]), x=1, C=np.array([1e9, 1e9, 2.0**-10]))
    svm = replace(svm, space=ErringSpace([[1], [4], [0]], scores=2.0**-20))
    answer = candidate(svm, w=1 - 2.0**-10, alpha=np.array([1, 0, 2.0**-10]))
    assert enclose(svm, read(svm, answer), dual_point(svm, answer)).gap < 1e-4


def test_a_stretched_plane_counts_how_far_it_was_moved():
    svm = record([1, -1], 1, HARD, x=1, totals=[0], rounding=2.0**-60)
    answer = candidate(svm, w=0.5, alpha=0.5)
    found = enclose(svm, read(svm, answer), dual_point(svm, answer))
    assert found.distance == pytest.approx(0.5, abs=1e-6)


def test_moving_alpha_moves_a_penalised_b():
    svm = record([1], 1, give=4.0, unrounded=Unrounded(None, None, True, 0.1))
    dual = dual_point(svm, candidate(svm, alpha=1))
    assert dual.v_error >= 2 * dual.imbalance > 0


@pytest.mark.parametrize(("z", "alpha"), [(1, 0.5), (-1, 0.5), (1, 3), (2, 1), (-1, 0), (0.125, 3)])
@pytest.mark.parametrize("loss", [HINGE, SQUARED_HINGE, HARD])
def test_a_rows_term_is_that_of_the_worse_end_of_its_error(z, alpha, loss):
    z = -abs(z) - 1 if loss.hard else z
    svm, ends = record([1], z, loss, C=4, rounding=2.0**-60), z + np.array([-0.25, 0.25])
    reading, dual = as_if_exact(svm, candidate(svm, alpha=alpha))
    xi = np.maximum(ends, 0)
    paid = 4 * xi**2 + alpha**2 / 16 if loss.ridged else 4 * xi
    assert bounds._terms(svm, dual, reading.z, 0.25) == pytest.approx(max(paid - alpha * ends))


def test_rows_taken_in_pieces_give_the_same_bounds(monkeypatch):
    def gaps():
        for svm, answer in ((each.shown, each.answer) for each in worlds("costs")[::3]):
            yield enclose(svm, read(svm, answer), dual_point(svm, answer)).gap

    whole = list(gaps())
    monkeypatch.setattr("svmqp.core.arithmetic.PIECE_ROWS", 1)
    assert list(gaps()) == pytest.approx(whole)
