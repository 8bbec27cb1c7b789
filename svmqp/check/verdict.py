"""From a problem and a candidate (w, b, α) to a certificate. No solver is consulted."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.check.accuracy import Reference, accuracy_of, bound_above
from svmqp.check.bounds import DualPoint, dual_point, primal_objective, read
from svmqp.check.certificate import CONVEXITY, Certificate
from svmqp.check.condition import Condition
from svmqp.check.kkt import kkt_conditions
from svmqp.core.arithmetic import Scalar, float_above, fraction, rational, rationals, to_float
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import SVMProblem
from svmqp.core.rational import RationalMatrixSpace


def certify(
    problem: SVMProblem,
    svm: Instance,
    answer: Answer,
    tol: float,
    *,
    reference: Reference | None = None,
    exact: bool = False,
) -> Certificate:
    """Judge `answer` on `svm`, which is `problem` in float64 or in rationals."""
    svm, answer, offset = _centred(problem, svm, answer)
    reading, dual = read(svm, answer), dual_point(svm, answer)
    accuracy = accuracy_of(svm, reading, dual, reference)
    feasible = np.array_equal(dual.alpha, answer.alpha)
    v = dual.v if feasible else svm.space.combine(answer.alpha * svm.y)

    bound, plain = (_as_fraction, fraction) if exact else (bound_above, to_float)
    low, high = (rational(end) - offset if offset else end for end in accuracy.b_interval)
    return Certificate(
        tuple(kkt_conditions(svm, reading, v, problem.rows, tol, floor=accuracy.unit or 0.0)),
        (*accuracy.conditions(tol), _convexity(problem, svm, dual, tol), *_input(problem, svm)),
        lower=0 - bound(-accuracy.bounds.lower),
        upper=bound(accuracy.bounds.upper),
        primal_objective=plain(primal_objective(svm, reading)),
        dual_objective=plain(dual.objective),
        gap=bound(accuracy.bounds.gap),
        relative_gap=bound(accuracy.relative_gap),
        w_error=accuracy.w_error,
        score_error=accuracy.score_error,
        score_rounding=float_above(np.max(reading.error)),
        w_norm=accuracy.w_norm,
        b_interval=(plain(low), plain(high)),
        arithmetic=_arithmetic(svm, reference, exact),
    )


def _centred(problem: SVMProblem, svm: Instance, answer: Answer) -> tuple[Instance, Answer, Scalar]:
    """Measure data that lies far from zero from its own middle. Also returns the change in b."""
    origin = problem.instance.space.centred().origin
    offset = 0 if origin is None else rationals(origin) @ rationals(answer.w)
    if svm.space.rounding:
        return svm.with_space(svm.space.centred()), answer.seen_from(origin), offset
    if origin is not None and isinstance(svm.space, RationalMatrixSpace):
        svm = svm.with_space(RationalMatrixSpace(svm.space.X - rationals(origin)))
    return svm, replace(answer.as_rationals(), b=rational(answer.b) + offset), offset


def _convexity(problem: SVMProblem, svm: Instance, dual: DualPoint, tol: float) -> Condition:
    """A matrix that is convex only within rounding passes if that rounding cannot move a score."""
    convexity, statement = problem.convexity, "K ⪰ 0 on Σαᵢyᵢ = 0"
    if convexity.refuted:
        return Condition(CONVEXITY, statement, -convexity.curvature, convexity.allowance)
    if not convexity.tested:
        return Condition(CONVEXITY, "K is small enough to test", math.inf, tol)
    if convexity.shift is None:
        return Condition(CONVEXITY, statement, 0.0, tol, note="by its formula")
    shift = getattr(svm.space, "shift", convexity.shift)
    moved, note = to_float(shift * dual.alpha.max()), "within rounding" if shift else "tested"
    if moved > tol:
        statement = "K's rounding moves no score: lower C, or name a built-in kernel"
    return Condition(CONVEXITY, statement, moved, tol, note=note)


def _input(problem: SVMProblem, svm: Instance) -> list[Condition]:
    """A proof in float64 says nothing about numbers that float64 could not hold."""
    if not (problem.is_rounded and svm.space.rounding):
        return []
    return [Condition("input", "float64 holds X and the weights: convert them", math.inf, 0.0)]


def _arithmetic(svm: Instance, reference: Reference | None, exact: bool) -> str:
    if exact and getattr(svm.space, "shift", None):
        return "exact for K plus a shift"
    if exact:
        return "ball arithmetic" if getattr(svm.space, "entry_error", 0) else "exact"
    return "float64" if svm.space.rounding and reference is None else "higher precision"


def _as_fraction(value: Scalar) -> Any:
    return math.inf if value is None else fraction(value)
