"""How far a candidate's w, b and scores can be from an optimum's."""

import math
from dataclasses import dataclass, replace

import numpy as np

from svmqp.check.bounds import DualPoint, Enclosure, Reading, dual_point, enclose, read
from svmqp.check.condition import Condition
from svmqp.check.intercept import best_intercepts
from svmqp.core.arithmetic import Scalar, float_above, root_above, to_float
from svmqp.core.instance import Answer, Instance

GAP, W_ERROR, SCORES, INTERCEPT = "gap", "w", "scores", "b"
W_IS_ZERO = "w cannot be told from 0"
# With mixed units a tiny error in w can still move the scores, so they have a bound of their own,
# relative to max(1, largest score). It is √tol, but no tighter than this.
SCORE_TOLERANCE = 1e-3
# An optimal w this small, relative to its unit, is what rounding the data makes of w = 0.
NOISE = 1e-10


@dataclass(frozen=True, eq=False)
class Reference:
    """A second point, refined in higher precision, with its own proved enclosure.

    Where it came from does not matter. It only lends the candidate tighter bounds.
    """

    reading: Reading
    enclosure: Enclosure


@dataclass(frozen=True, eq=False)
class Accuracy:
    """Proved errors, and the sizes that they are held against.

    `unit` is None unless w cannot be told from zero, and then takes the place of ‖w‖.
    """

    bounds: Enclosure
    b_interval: tuple[Scalar, Scalar]
    b_error: float
    score_error: float
    score_scale: float
    w_error: float
    w_norm: float
    unit: float | None

    @property
    def relative_gap(self) -> Scalar:
        """The gap over the upper bound, or None if there is no feasible primal point."""
        return None if self.bounds.gap is None else self.bounds.gap / self.bounds.upper

    def conditions(self, tol: float) -> list[Condition]:
        """Return what a verdict requires of these errors."""
        root, scale = math.sqrt(tol), self.w_norm if self.unit is None else self.unit
        w = self.w_error / scale if scale else math.inf
        scores = self.score_error / self.score_scale
        return [
            Condition(GAP, "(P − D) / P", bound_above(self.relative_gap), tol),
            Condition(W_ERROR, "‖w − w*‖ / ‖w‖", w, root)
            if self.unit is None
            else Condition(W_ERROR, "‖w − w*‖ / its unit", w, root, note=W_IS_ZERO),
            Condition(INTERCEPT, "b is best for this w", self.b_error / self.score_scale, root),
            Condition(SCORES, "scores are the optimum's", scores, max(root, SCORE_TOLERANCE)),
        ]


def reference_of(svm: Instance, answer: Answer) -> Reference:
    """Enclose the optimum around `answer`."""
    reading = read(svm, answer)
    return Reference(reading, enclose(svm, reading, dual_point(svm, answer)))


def accuracy_of(
    svm: Instance, reading: Reading, dual: DualPoint, reference: Reference | None
) -> Accuracy:
    """Bound the candidate's errors. `drift` bounds those of the scores, up to a common shift."""
    bounds, least_norm = enclose(svm, reading, dual), 0.0
    drift = None if bounds.distance is None else svm.space.radius * bounds.distance
    if reference is not None and reference.enclosure.distance is not None:
        bounds, drift = _tightened(svm, reading, bounds, reference)
        least_norm = to_float(root_above(reference.reading.norm_sq) - reference.enclosure.distance)

    low, high = best_intercepts(svm, reading.scores)
    b_error = to_float(max(low - reading.answer.b, reading.answer.b - high, 0))
    # An error in w moves the scores, and moves the best b by as much again.
    score_error = 2 * (bound_above(drift) + float_above(np.max(reading.error))) + b_error
    score_scale = max(1.0, to_float(abs(1 - reading.z).max()))
    w_norm, w_error = to_float(root_above(reading.norm_sq)), bound_above(bounds.distance)
    unit = _unit_of_w(svm, dual)
    is_zero = w_norm <= w_error * (1 + NOISE) < math.inf and least_norm <= NOISE * unit
    errors = b_error, score_error, score_scale, w_error, w_norm
    return Accuracy(bounds, (low, high), *errors, unit if is_zero else None)


def bound_above(value: Scalar) -> float:
    """Return a float that is not below `value`, where None means that there is no bound."""
    return math.inf if value is None else float_above(value)


def _tightened(
    svm: Instance, reading: Reading, own: Enclosure, reference: Reference
) -> tuple[Enclosure, Scalar]:
    """Use ‖w − w*‖ ≤ ‖w − w′‖ + ‖w′ − w*‖, and the same for the scores."""
    known, other = reference.enclosure, reference.reading
    slack = 1 + 8 * svm.space.rounding
    apart = root_above(sum(svm.space.bounded_norm_sq(reading.answer.w - other.answer.w)))
    moved, doubt = reading.scores - other.scores, np.max(reading.error + other.error)
    drift = ((moved.max() - moved.min()) / 2 + doubt + svm.space.radius * known.distance) * slack
    lower, distance = max(own.lower, known.lower), (apart + known.distance) * slack
    if own.upper is None:
        return Enclosure(lower, distance=distance), drift
    gap = min(own.gap, (own.upper - lower) * slack)
    return replace(own, lower=lower, gap=gap, distance=min(distance, own.distance)), drift


def _unit_of_w(svm: Instance, dual: DualPoint) -> float:
    """What a w near zero is held against: 1/radius, or Σαᵢ·radius if a tiny C makes that less."""
    radius = to_float(svm.space.radius)
    return min(1 / radius, to_float(dual.alpha.sum()) * radius) if radius else 1.0
