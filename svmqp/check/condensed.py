"""Higher precision for many rows, at the price of a few.

Take the loss of a far row to be 0, and that of a deep row to be C·z. Both can only lower the
objective, and they change nothing at a point where far rows lie outside their margins and deep
rows inside. The deep rows then add a fixed vector to w, which leaves a problem on the near rows
with other targets and totals. At such a point, its bounds hold for the whole problem.
"""

from dataclasses import dataclass, replace

import numpy as np

from svmqp.check.accuracy import Reference
from svmqp.check.bounds import dual_point, enclose, least_objective, read
from svmqp.core.arithmetic import (
    UNIT,
    Rows,
    Scalar,
    Vector,
    float_above,
    floats,
    rational,
    rationals,
)
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import Problem
from svmqp.core.rational import LongKernelSpace
from svmqp.core.unrounded import long_instance, rational_costs


@dataclass(frozen=True, eq=False)
class Condensed:
    """The problem `svm` on the near `points`, in rationals. `rows` are their rows in the whole.

    The `deep` rows add `w` and `b` to its answer, and `scores` to its rows' scores.
    """

    svm: Instance
    points: Rows
    rows: Rows
    deep: Vector
    w: Vector
    b: Scalar
    scores: Vector

    def whole_w(self, w: Vector) -> Vector:
        """Return the whole problem's w, given the small one's."""
        if self.svm.space.linear:
            return np.asarray(self.w + w)
        whole = self.w.copy()
        whole[self.points] += w
        return whole


def condense(problem: Problem, whole: Instance, points: Rows, deep: Vector) -> Condensed:
    """Build the small problem without rounding. `deep` is over the rows of `whole`."""
    count, known = len(problem.rows), whole.unrounded
    rows = (points + count * np.arange(whole.n // count)[:, None]).ravel()
    assert known is not None
    assert not deep[rows].any()
    assert whole.loss.capped or not deep.any()
    small = long_instance(problem, whole, points)
    signs = (whole.y * deep).reshape(-1, count).sum(axis=0)
    w, scores, error = _deep_vector(problem, small, signs)

    def signed_cost(members: object) -> Scalar:
        chosen = np.zeros(whole.n, dtype=bool)
        chosen[members] = deep[members]  # type: ignore[call-overload]
        return known.cost(chosen & (whole.y > 0)) - known.cost(chosen & (whole.y < 0))

    b = small.give * signed_cost(slice(None))
    small = replace(
        small,
        targets=small.targets - small.y * (scores + b),
        target_error=error,
        totals=small.totals - np.array([signed_cost(each) for each in whole.groups], dtype=object),
        statement=None,
    )
    return Condensed(small, points, rows, deep, w, b, scores)


def _deep_vector(problem: Problem, small: Instance, signs: Vector) -> tuple[Vector, Vector, Scalar]:
    """Return Σ signᵢ·Cᵢ·xᵢ, its scores on the small problem's rows, and their error."""
    space = small.stated().points
    if isinstance(space, LongKernelSpace):
        used, w = np.flatnonzero(signs), rationals(np.zeros(len(signs)))
        w[used] = rationals(signs[used]) * rational_costs(problem, problem.rows[used])
        scores, error = (np.tile(each, small.n // space.n) for each in space.against(used, w[used]))
        return w, scores, error
    weights, w = problem.spread(signs) * problem.weights, rationals(np.zeros(space.width))
    low, high = problem.class_costs()
    parts = [(low, weights)]
    if low != high:
        parts = [(low, weights * (problem.y < 0)), (high, weights * (problem.y > 0))]
    for cost, part in parts:
        if part.any():
            w = w + cost * problem.points.exact_combine(part, space.origin)
    return w, small.space.scores(w), 0


def lift(whole: Instance, condensed: Condensed, answer: Answer) -> tuple[Reference | None, Vector]:
    """Carry the small problem's bounds over to `whole`, or give the rows that stand in the way."""
    small, rows = condensed.svm, condensed.rows
    own, dual = read(small, answer), dual_point(small, answer)
    bounds = enclose(small, own, dual)
    if dual.imbalance or bounds.distance is None:  # The near rows cannot meet their totals.
        return None, np.zeros(whole.n, dtype=bool)
    w = condensed.whole_w(answer.w * bounds.stretch)
    offsets = answer.offsets * bounds.stretch + condensed.b
    point = Answer(w, offsets, answer.alpha).as_floats()

    # Rounding w to float64 moves a score by less than the allowance on computing it.
    scores, error = whole.space.bounded_scores(point.w)
    scores, error = scores.copy(), 2 * error + np.zeros(whole.n)
    scores[rows] = floats(condensed.scores + own.scores * bounds.stretch)
    error[rows] = 2 * (UNIT * abs(scores[rows]) + floats(own.error * bounds.stretch + 0 * own.z))
    reading = read(whole, point, (scores, error))
    misplaced = ~np.where(condensed.deep, reading.z >= reading.error, reading.z <= -reading.error)
    misplaced[rows] = False
    if misplaced.any():
        return None, misplaced
    # ‖w‖² was taken of the rounded w, which may have doubled its error.
    reading = replace(reading, norm_sq_error=2 * reading.norm_sq_error)
    lower = -float_above(bounds.gap - rational(least_objective(whole, reading)))
    b = offsets.sum() / len(offsets)
    return Reference(w, b, (scores, error), float_above(bounds.distance), lower), misplaced
