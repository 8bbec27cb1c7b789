"""How far a candidate's w, offsets and scores can be from an optimum's, and from what size."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.check.bounds import DualPoint, Enclosure, Reading, dual_point, enclose, read
from svmqp.check.condition import Condition
from svmqp.check.intercept import Interval, best_offsets, outside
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
    intervals, b_error = [(answer.b, answer.b)], 0.0 if svm.give else to_float(abs(answer.b))
    drift = bound_above(drift) + float_above(np.max(reading.error))
    if svm.groups:  # An error in w moves the scores, and moves the best offsets by as much again.
        intervals, drift = best_offsets(svm, reading.scores), 2 * drift
        b_error = to_float(outside(intervals, answer.offsets))
    sizes = _sizes(svm, reading, dual, bounds, reference)
    return Accuracy(reading, dual, bounds, intervals, b_error, drift + b_error + mended, sizes)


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


def _sizes(
    svm: Instance, reading: Reading, dual: DualPoint, bounds: Enclosure, reference: Reference | None
) -> Sizes:
    """w counts as zero only if a proof puts w* within noise of it, never by a poor candidate."""
    norm_sq = max(reading.norm_sq - reading.norm_sq_error, svm.zero)
    norm, unit = to_float(root_above(norm_sq)) * (1 - 2.0**-50), unit_of_w(svm, dual.alpha)
    objective = 0 if bounds.upper is None else abs(bounds.upper)
    if reference is not None and to_float(reference.distance) <= NOISE * unit:
        best = difference(svm.space, reference.w, 0 * dual.v)
        is_zero = norm <= unit and to_float(length_above(svm.space, best)) <= NOISE * unit
    else:
        sharp = bound_above(bounds.gap) <= NOISE * max(to_float(objective), unit**2)
        is_zero = sharp and to_float(reading.norm_sq + reading.norm_sq_error) <= (NOISE * unit) ** 2
    is_zero &= not bound_above(bounds.distance) < NOISE * norm
    if is_zero:
        floor = unit**2 / 2
        objective = max(objective, floor if svm.space.rounding else rationals([floor])[0])
    score = svm.target_size or (0.0 if is_zero else _unit_without_targets(svm, norm))
    score = score or unit * to_float(svm.space.radius) or 1.0
    largest = to_float(abs(reading.scores + reading.answer.b).max())
    return Sizes(unit if is_zero else norm, is_zero, score, max(score, largest), objective)


def _unit_without_targets(svm: Instance, norm: float) -> float:
    """Return ‖w‖²/Σα, which at the optimum is ρ less the mean slack.

    One class scores w·x − ρ. Where the rows are nearly alike, ρ dwarfs every score and would hide
    any error in them, so the unit is no more than the most by which w·x can pass it.
    """
    if not svm.totals.any():
        return 0.0
    rho = norm**2 / to_float(abs(svm.totals).sum())
    headroom = norm * to_float(svm.space.radius) - rho
    return min(rho, max(headroom, UNIT * rho)) if len(svm.totals) == 1 else rho
