"""How far a candidate's w, offsets and scores can be from an optimum's, and from what size."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.check.bounds import DualPoint, Enclosure, Reading, dual_point, enclose, read
from svmqp.check.condition import Condition
from svmqp.check.intercept import Interval, best_offsets, middle_offsets, offset_rounding, outside
from svmqp.core.arithmetic import (
    UNIT,
    Scalar,
    Vector,
    float_above,
    floats,
    is_rational,
    rationals,
    root_above,
    to_float,
)
from svmqp.core.instance import Answer, Instance
from svmqp.core.space import Space

GAP, W_ERROR, SCORES, INTERCEPT = "gap", "w", "scores", "b"
W_IS_ZERO = "w cannot be told from 0"
# With mixed units a tiny error in w can still move the scores, so they have a bound of their own,
# relative to the largest score or their unit. It is √tol, but no tighter than this.
SCORE_TOLERANCE = 1e-3
# An optimal w this small, relative to its unit, is what rounding the data makes of w = 0.
NOISE = 1e-10
# In that, a row whose α is 0 counts for this share of the mean α, since it too is rounded.
IDLE_SHARE = 1e-5


@dataclass(frozen=True, eq=False)
class Reference:
    """A second point, proved to be within `distance` of the optimum, which is at least `lower`.

    Where it came from does not matter. It only lends the candidate tighter bounds. `w` and `b`
    are exact, and `known` is the scores of w with their error.
    """

    w: Vector
    b: Scalar
    known: tuple[Vector, Any]
    distance: Scalar
    lower: Scalar


@dataclass(frozen=True, eq=False)
class Sizes:
    """What errors are held against. No candidate can inflate one and still pass.

    `w` is a lower bound on ‖w‖, unless w `is_zero`, and then the unit of w. `unit` is that of a
    score, and `scores` is the largest score if that is more.
    """

    w: float
    is_zero: bool
    unit: float
    scores: float
    objective: Scalar


@dataclass(frozen=True, eq=False)
class Accuracy:
    """Proved errors, and the sizes that they are held against."""

    reading: Reading
    dual: DualPoint
    bounds: Enclosure
    intervals: list[Interval]
    b_error: float
    score_error: float
    sizes: Sizes

    @property
    def w_error(self) -> float:
        """A bound on ‖w − w*‖."""
        return bound_above(self.bounds.distance)

    @property
    def relative_gap(self) -> Scalar:
        """The gap over the size of the objective, or None if that gives no bound."""
        gap, size = self.bounds.gap, self.sizes.objective
        return gap if not gap else gap / size if size else None

    def conditions(self, tol: float, offsets: str) -> list[Condition]:
        """Return what a verdict requires of these errors. `offsets` names them in words."""
        root, sizes = math.sqrt(tol), self.sizes
        w, scores = share(self.w_error, sizes.w), share(self.score_error, sizes.scores)
        return [
            Condition(GAP, "(P − D) / |P|", bound_above(self.relative_gap), tol),
            Condition(W_ERROR, "‖w − w*‖ / its unit", w, root, note=W_IS_ZERO)
            if sizes.is_zero
            else Condition(W_ERROR, "‖w − w*‖ / ‖w‖", w, root),
            Condition(INTERCEPT, offsets, share(self.b_error, sizes.scores), root),
            Condition(SCORES, "scores are the optimum's", scores, max(root, SCORE_TOLERANCE)),
        ]


def reference_of(svm: Instance, answer: Answer) -> Reference | None:
    """Enclose the optimum around `answer`, if there is a feasible point near it."""
    reading = read(svm, answer)
    bounds = enclose(svm, reading, dual_point(svm, answer))
    if bounds.distance is None:
        return None
    known = reading.scores, reading.error
    return Reference(answer.w, answer.b, known, bounds.distance, bounds.lower)


def accuracy_of(
    svm: Instance, answer: Answer, reference: Reference | None, mended: float = 0.0
) -> Accuracy:
    """Bound the candidate's errors. `mended` is what mending its kernel did to a score."""
    dual = dual_point(svm, answer)
    if reference is None:
        reading = read(svm, answer)
        bounds = enclose(svm, reading, dual)
        drift = None if bounds.distance is None else _reach(svm) * bounds.distance
    else:
        reading, bounds, drift = _beside(svm, answer, dual, reference)
    intervals, b_error = _offset_errors(svm, reading, bounds)
    drift = bound_above(drift) + float_above(np.max(reading.error))
    if svm.groups:  # An error in w moves the scores, and moves the best offsets by as much again.
        drift = 2 * drift + b_error
    sizes = _sizes(svm, reading, dual, bounds, reference, intervals)
    score_error = (drift + mended) * (1 + 8 * UNIT)
    return Accuracy(reading, dual, bounds, intervals, b_error, score_error, sizes)


def difference(space: Space, first: Vector, second: Vector) -> Vector:
    """Return first − second in the numbers of `space`, rounded at most once."""
    if not (is_rational(first) or is_rational(second)):
        return np.asarray(first - second)
    exact = rationals(first) - rationals(second)
    return floats(exact) if space.rounding else exact


def length_above(space: Space, apart: Vector, known: tuple[Vector, Any] | None = None) -> Scalar:
    """Bound the norm of a `difference`, whose own rounding is less than that of the norm."""
    square, error = space.bounded_norm_sq(apart, known)
    return root_above(square + 3 * error)


def unit_of_w(svm: Instance, alpha: Vector) -> float:
    """What a w near zero is held against: target/radius, or Σαᵢ·radius if that is less."""
    radius, total = to_float(svm.space.radius), to_float(alpha.sum() or svm.costs.sum())
    return min(svm.target_size / radius or math.inf, total * radius) if radius else 1.0


def bound_above(value: Scalar) -> float:
    """Return a float that is not below `value`, where None means that there is no bound."""
    return math.inf if value is None else float_above(value)


def share(part: float, whole: float) -> float:
    """Return part/whole, where no error is a share 0 of any size."""
    return part and (part / whole if whole else math.inf)


def _reach(svm: Instance) -> Scalar:
    """Bound the change in a score for a change of 1 in w, and in a penalised b with it."""
    radius = svm.space.radius
    return root_above(radius**2 + svm.give) * (1 + svm.space.rounding) if svm.give else radius


def _beside(
    svm: Instance, answer: Answer, dual: DualPoint, reference: Reference
) -> tuple[Reading, Enclosure, Scalar]:
    """Read the candidate as a small step from the reference, and use the triangle inequality."""
    space, u = svm.space, svm.space.rounding
    step, (scores, error) = difference(space, answer.w, reference.w), reference.known
    moved, doubt = known = space.bounded_scores(step)
    scores, apart = scores + moved, length_above(space, step, known)
    reading = read(svm, answer, (scores, error + 2 * doubt + u * abs(scores)))
    own, slack = enclose(svm, reading, dual), 1 + 8 * u
    if svm.groups:  # A free offset takes up any common shift.
        drift = (moved.max() - moved.min()) / 2 + u * abs(moved).max()
    else:
        db = abs(difference(space, answer.offsets, np.array([reference.b]))[0])
        drift = abs(moved).max() + db
        apart = root_above(apart**2 + db**2 / svm.give) if svm.give else apart
    drift = (drift + 2 * np.max(doubt) + _reach(svm) * reference.distance) * slack
    lower, distance = max(own.lower, reference.lower), (apart + reference.distance) * slack
    if own.upper is None:
        return reading, Enclosure(lower, distance=distance), drift
    gap, distance = min(own.gap, (own.upper - lower) * slack), min(distance, own.distance)
    return reading, replace(own, lower=lower, gap=gap, distance=distance), drift


def _offset_errors(
    svm: Instance, reading: Reading, bounds: Enclosure
) -> tuple[list[Interval], float]:
    """Return the best offsets, and a bound on how far the candidate's are from them."""
    b = reading.answer.b
    if svm.give:  # A penalised b is one more entry of w.
        return [(b, b)], bound_above(bounds.distance) * float_above(root_above(svm.give))
    intervals = best_offsets(svm, reading.scores)
    miss = float_above(outside(intervals, reading.answer.offsets))
    return intervals, miss + float_above(offset_rounding(svm, reading.scores))


def _sizes(
    svm: Instance,
    reading: Reading,
    dual: DualPoint,
    bounds: Enclosure,
    reference: Reference | None,
    intervals: list[Interval],
) -> Sizes:
    norm_sq = max(reading.norm_sq - reading.norm_sq_error, svm.zero)
    norm, unit = to_float(root_above(norm_sq)) * (1 - 2.0**-50), unit_of_w(svm, dual.alpha)
    objective = 0 if bounds.upper is None else abs(bounds.upper)
    is_zero = norm <= unit and _is_noise(svm, reading, dual, bounds, reference)
    is_zero &= not bound_above(bounds.distance) < NOISE * norm
    if is_zero:
        floor = unit**2 / 2
        objective = max(objective, floor if svm.space.rounding else rationals([floor])[0])
    score = svm.target_size or (0.0 if is_zero else svm.targetless_unit(norm**2))
    score = score or unit * to_float(svm.space.radius) or 1.0
    # The candidate's own b could lie far out along an open interval.
    middles = middle_offsets(intervals)
    ends = np.array([reading.scores.min(), reading.scores.max()])
    largest = to_float(abs(ends + middles.sum() / len(middles)).max())
    return Sizes(unit if is_zero else norm, is_zero, score, max(score, largest), objective)


def _is_noise(
    svm: Instance, reading: Reading, dual: DualPoint, bounds: Enclosure, reference: Reference | None
) -> bool:
    """Tell whether w* is 0 within noise. A candidate cannot show that by being 0 itself."""
    space, unit = svm.space, unit_of_w(svm, dual.alpha)
    if reference is not None and to_float(reference.distance) <= NOISE * unit:
        best, doubt = difference(space, reference.w, 0 * dual.v), to_float(reference.distance)
        small = to_float(length_above(space, best)) <= NOISE * unit
    else:  # Float64 bounds ‖w − w*‖ only by a root of its rounding, so the sum itself must cancel.
        best, doubt, terms = dual.v, 0.0, to_float(dual.alpha.sum() * space.radius)
        objective = 0.0 if bounds.upper is None else abs(to_float(bounds.upper))
        small = (
            bound_above(bounds.gap) <= NOISE * max(objective, unit**2)
            and to_float(reading.norm_sq + reading.norm_sq_error) <= (NOISE * unit) ** 2
            and to_float(dual.mismatch) <= 2 * NOISE * max(terms, unit)
        )
    has_scale = svm.target_size or svm.doubled
    return small and bool(has_scale or _is_lost(space, best, doubt, floats(dual.alpha)))


def _is_lost(space: Space, w: Vector, doubt: float, alpha: Vector) -> bool:
    """Tell whether w is lost in its `doubt`, or in the rounding of each column of its sum.

    Without targets any w ≠ 0 is a whole model, however small beside the rows that make it.
    """
    if not space.linear:
        square, error = space.bounded_norm_sq(w)
        return to_float(square - error) <= (2 * doubt) ** 2
    noise = NOISE * space.column_sizes(alpha + IDLE_SHARE * alpha.mean())
    return bool((abs(floats(w)) <= noise + 2 * doubt).all())
