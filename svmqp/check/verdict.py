"""From a problem and a candidate (w, b, α) to a certificate. No solver is consulted."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from svmqp.check.accuracy import Reference, accuracy_of, bound_above, difference
from svmqp.check.agreement import own_conditions
from svmqp.check.bounds import primal_objective
from svmqp.check.certificate import CONVEXITY, Certificate
from svmqp.check.condition import DUAL_FEASIBILITY, Condition
from svmqp.check.kkt import kkt_conditions, with_stray
from svmqp.check.wording import wording_of
from svmqp.core.arithmetic import (
    Scalar,
    Vector,
    float_above,
    floats,
    fraction,
    rational,
    root_above,
    to_float,
)
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import Problem
from svmqp.render import number

DEFAULT_TOLERANCE = 1e-6


def certify(
    problem: Problem,
    svm: Instance,
    given: Answer,
    tol: float,
    *,
    reference: Reference | None = None,
    exact: bool = False,
    own: Answer | None = None,
    per_row: Sequence[Vector] = (),
) -> Certificate:
    """Judge an answer on `svm`, which is `problem` in float64 or in rationals.

    `own` is the solver's answer from which it was polished, and is compared with it if it is
    optimal. `per_row` are the candidate's vectors
    over all input rows, which must be 0 where the weight is.
    """
    answer, words = given.seen_from(svm), wording_of(problem)
    mended = _effect_of_mending(problem, svm, answer.w)
    accuracy = accuracy_of(svm, answer, reference, mended)
    reading, dual, bounds = accuracy.reading, accuracy.dual, accuracy.bounds
    kkt = kkt_conditions(svm, accuracy, words, problem.rows, tol)
    for values in per_row if len(problem.rows) < problem.n else ():
        kkt = [
            with_stray(each, problem.weights, values) if each.name == DUAL_FEASIBILITY else each
            for each in kkt
        ]
    convexity = _convexity(problem, svm, words.convexity, tol)
    needs = _arithmetic_needs(problem, svm, exact)
    proofs, owned = (*accuracy.conditions(tol, words.offsets), convexity, *needs), []
    if own is not None and all(kkt) and all(proofs):
        space = svm.space if svm.space.rounding else problem.centred().space
        step = difference(space, own.w, given.w)
        owned = own_conditions(space, accuracy, own.seen_from(svm), step, tol)

    long = exact and not svm.space.rounding
    bound, plain = (_as_fraction, fraction) if long else (bound_above, to_float)
    shift = svm.shift_of(given.w)

    def end(value: Scalar, open_end: float) -> Any:
        return open_end if value is None else plain(rational(value) - shift if shift else value)

    return Certificate(
        tuple(kkt),
        proofs,
        lower=0 - bound(-bounds.lower),
        upper=bound(bounds.upper),
        primal_objective=plain(primal_objective(svm, reading)),
        dual_objective=plain(dual.objective),
        gap=bound(bounds.gap),
        relative_gap=bound(accuracy.relative_gap),
        objective_unit=to_float(accuracy.sizes.objective),
        w_error=accuracy.w_error,
        score_error=accuracy.score_error,
        score_rounding=float_above(np.max(reading.error)),
        score_unit=accuracy.sizes.unit,
        w_norm=to_float(root_above(reading.norm_sq)),
        offset_intervals=tuple(
            (end(low, -math.inf), end(high, math.inf)) for low, high in accuracy.intervals
        ),
        arithmetic=_arithmetic(svm, reference, exact),
        own=tuple(owned),
        notes=_mending_note(problem, svm, mended),
    )


def _effect_of_mending(problem: Problem, svm: Instance, w: Vector) -> float:
    """Return how far a score under the given matrix is from that under the one that is solved."""
    shift, skew = to_float(svm.space.shift), problem.convexity.skew
    if not shift and skew is None:
        return 0.0
    beta = floats(w)
    return float(1.01 * (shift * abs(beta) + (0 if skew is None else abs(skew @ beta))).max())


def _mending_note(problem: Problem, svm: Instance, effect: float) -> tuple[str, ...]:
    shift, symmetric = to_float(svm.space.shift), problem.convexity.skew is None
    if symmetric and not shift:
        return ()
    solved = "itself" if symmetric else "its symmetric part"
    solved += f" plus a shift of {number(shift, 2)} on its diagonal" if shift else ""
    return (
        f"K is {'semidefinite' if symmetric else 'symmetric'} only within its own rounding, so it "
        f"was solved as {solved}. That moves a score by up to {number(effect, 2)}, which counts "
        "against the limit on the scores. A lower C, or a built-in kernel, lessens it.",
    )


def _convexity(problem: Problem, svm: Instance, statement: str, tol: float) -> Condition:
    convexity = problem.convexity
    if convexity.refuted:
        return Condition(CONVEXITY, statement, -convexity.curvature, convexity.allowance)
    if not convexity.tested:
        return Condition(CONVEXITY, "K is small enough to test", math.inf, tol)
    tested = "within rounding" if svm.space.shift else "tested"
    note = "by its formula" if convexity.shift is None else tested
    return Condition(CONVEXITY, statement, 0.0, tol, note=note)


def _arithmetic_needs(problem: Problem, svm: Instance, exact: bool) -> list[Condition]:
    """A proof in float64 is not exact, and says nothing about numbers that it could not hold."""
    needs = {
        ("input", "float64 holds X, y and the weights: convert them"): problem.is_rounded,
        ("exactness", "finished in rationals"): exact,
    }
    unmet = [names for names, needed in needs.items() if needed and svm.space.rounding]
    return [Condition(name, statement, math.inf, 0.0) for name, statement in unmet]


def _arithmetic(svm: Instance, reference: Reference | None, exact: bool) -> str:
    if svm.space.rounding:
        long = reference is not None and reference.w.dtype == object
        return "higher precision" if long else "float64"
    if not exact:
        return "higher precision"
    if svm.space.shift:
        return "exact for K plus a shift"
    return "ball arithmetic" if svm.space.entry_error else "exact"


def _as_fraction(value: Scalar) -> Any:
    return math.inf if value is None else fraction(value)
