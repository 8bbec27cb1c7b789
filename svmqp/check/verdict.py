"""From a problem and a candidate (w, b, α) to a certificate. No solver is consulted."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.check.bounds import (
    DualPoint,
    Enclosure,
    Reading,
    dual_point,
    enclose,
    primal_objective,
    read,
)
from svmqp.check.certificate import Certificate
from svmqp.check.condition import Condition
from svmqp.check.intercept import best_intercepts
from svmqp.check.kkt import kkt_conditions
from svmqp.core.arithmetic import (
    Scalar,
    float_above,
    fraction,
    is_rational,
    rational,
    rationals,
    root_above,
    to_float,
)
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import SVMProblem

GAP, W_ERROR, SCORES, INTERCEPT, CONVEXITY = "gap", "w", "scores", "b", "convexity"
# With mixed units a tiny error in w can still move the scores, so they have a bound of their own,
# relative to max(1, largest score). It is √tol, but no tighter than this.
SCORE_TOLERANCE = 1e-3
W_IS_ZERO = "w cannot be told from 0"
# An optimal w this small, relative to its unit, is what rounding the data makes of w = 0.
NOISE = 1e-10


@dataclass(frozen=True, eq=False)
class Reference:
    """A second point, refined in higher precision, with its own proved enclosure.

    Where it came from does not matter. It only lends the candidate tighter bounds.
    """

    reading: Reading
    enclosure: Enclosure


def reference_of(svm: Instance, answer: Answer) -> Reference:
    """Enclose the optimum around `answer`."""
    reading = read(svm, answer)
    return Reference(reading, enclose(svm, reading, dual_point(svm, answer)))


def certify(
    problem: SVMProblem,
    svm: Instance,
    answer: Answer,
    tol: float,
    *,
    reference: Reference | None = None,
    exact: bool = False,
) -> Certificate:
    """Judge `answer` on `svm`, which is `problem` in float64, centred, or in rationals."""
    origin = svm.space.origin
    answer = answer.seen_from(origin) if svm.space.rounding else answer.as_rationals()
    reading, dual = read(svm, answer), dual_point(svm, answer)
    bounds = enclose(svm, reading, dual)
    drift = None if bounds.distance is None else svm.space.radius * bounds.distance
    if reference is not None and reference.enclosure.distance is not None:
        bounds, drift = _tightened(svm, reading, bounds, reference)

    low, high = best_intercepts(svm, reading.scores)
    b_error = to_float(max(low - answer.b, answer.b - high, 0))
    # An error in w moves the scores, and moves the best b by as much again.
    score_rounding = _above(np.max(reading.error))
    score_error = 2 * (_above(drift) + score_rounding) + b_error
    score_scale = max(1.0, to_float(abs(1 - reading.z).max()))
    w_norm, w_error = to_float(root_above(reading.norm_sq)), _above(bounds.distance)
    unit = _unit_of_w(svm, dual)
    w_is_zero = w_norm <= w_error * (1 + tol) < math.inf and _least_norm(reference) <= NOISE * unit
    w_scale = unit if w_is_zero else w_norm
    relative_gap = math.inf if bounds.gap is None else bounds.gap / bounds.upper

    root = math.sqrt(tol)
    proofs = (
        Condition(GAP, "(P − D) / P", _above(relative_gap), tol),
        Condition(
            W_ERROR,
            "‖w − w*‖ / its unit" if w_is_zero else "‖w − w*‖ / ‖w‖",
            w_error / w_scale if w_scale else math.inf,
            root,
            note=W_IS_ZERO if w_is_zero else "",
        ),
        Condition(INTERCEPT, "b is best for this w", b_error / score_scale, root),
        Condition(
            SCORES,
            "scores are the optimum's",
            score_error / score_scale,
            max(root, SCORE_TOLERANCE),
        ),
        _convexity(problem, svm, dual, tol),
    )
    own = dual.alpha is answer.alpha or np.array_equal(dual.alpha, answer.alpha)
    v = dual.v if own else svm.space.combine(answer.alpha * svm.y)
    conditions = kkt_conditions(
        svm, reading, v, problem.rows, tol, floor=unit if w_is_zero else 0.0
    )
    offset = 0 if origin is None else rationals(origin) @ rationals(answer.w)
    ends = [rational(end) - offset if offset else end for end in (low, high)]
    show, plain = (_as_fraction, fraction) if exact else (_above, to_float)
    return Certificate(
        tuple(conditions),
        proofs,
        lower=fraction(bounds.lower) if exact else 0.0 - _above(-bounds.lower),
        upper=show(bounds.upper),
        primal_objective=plain(primal_objective(svm, reading)),
        dual_objective=plain(dual.objective),
        gap=show(bounds.gap),
        relative_gap=show(relative_gap),
        w_error=w_error,
        score_error=score_error,
        score_rounding=score_rounding,
        w_norm=w_norm,
        b_interval=(plain(ends[0]), plain(ends[1])),
        arithmetic=_arithmetic(svm, reference, exact),
    )


def _tightened(
    svm: Instance, reading: Reading, own: Enclosure, reference: Reference
) -> tuple[Enclosure, Scalar]:
    """Use ‖w − w*‖ ≤ ‖w − w′‖ + ‖w′ − w*‖, and the same for the scores."""
    known, other = reference.enclosure, reference.reading
    assert known.distance is not None
    slack = 1 + 8 * svm.space.rounding
    apart = root_above(sum(svm.space.bounded_norm_sq(reading.answer.w - other.answer.w)))
    moved = abs(reading.scores - other.scores) + reading.error + other.error
    drift = (moved.max() + svm.space.radius * known.distance) * slack
    lower, distance = max(own.lower, known.lower), (apart + known.distance) * slack
    if own.upper is None:
        return Enclosure(lower, distance=distance), drift
    gap = min(own.gap, (own.upper - lower) * slack)
    return replace(own, lower=lower, gap=gap, distance=min(distance, own.distance)), drift


def _convexity(problem: SVMProblem, svm: Instance, dual: DualPoint, tol: float) -> Condition:
    """A matrix that is convex only within rounding passes if that rounding cannot move a score."""
    convexity, statement = problem.convexity, "K ⪰ 0 on Σαᵢyᵢ = 0"
    if convexity.refuted:
        return Condition(CONVEXITY, statement, -convexity.curvature, convexity.allowance)
    if not convexity.tested:
        return Condition(CONVEXITY, "K is small enough to test", math.inf, tol)
    shift = getattr(svm.space, "shift", None)
    if shift is None:
        return Condition(CONVEXITY, statement, 0.0, tol, note="by its formula")
    moved = to_float(shift * dual.alpha.max())
    if moved > tol:
        statement = "K's own rounding moves no score: compute K in float64, or lower C"
    return Condition(
        CONVEXITY, statement, moved, tol, note="within rounding" if shift else "tested"
    )


def _arithmetic(svm: Instance, reference: Reference | None, exact: bool) -> str:
    if exact:
        return "ball arithmetic" if getattr(svm.space, "entry_error", 0) else "exact"
    return "float64" if svm.space.rounding and reference is None else "higher precision"


def _above(value: Scalar | None) -> float:
    return math.inf if value is None else float_above(value)


def _as_fraction(value: Scalar | None) -> Any:
    return fraction(value) if is_rational(value) else math.inf


def _unit_of_w(svm: Instance, dual: DualPoint) -> float:
    """What a w near zero is held against: 1/radius, or Σαᵢ·radius if a tiny C makes that less."""
    radius = to_float(svm.space.radius)
    return min(1 / radius, to_float(dual.alpha.sum()) * radius) if radius else 1.0


def _least_norm(reference: Reference | None) -> float:
    """Return about the least that ‖w*‖ is known to be."""
    if reference is None or reference.enclosure.distance is None:
        return 0.0
    return to_float(root_above(reference.reading.norm_sq) - reference.enclosure.distance)
