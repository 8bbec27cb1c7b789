"""`check_kkt`: judge an answer that came from anywhere."""

from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.check.condition import DUAL_FEASIBILITY
from svmqp.check.intercept import best_intercepts
from svmqp.core.arithmetic import Vector, floats, is_rational, rationals, zeros_like
from svmqp.core.inputs import as_float, read_numbers
from svmqp.core.instance import Answer
from svmqp.core.matrix_space import dense
from svmqp.core.problem import SVMProblem
from svmqp.errors import InputError
from svmqp.solvers.active_set import finish
from svmqp.workflow import precision
from svmqp.workflow.judge import Judge
from svmqp.workflow.polish import MOST_CORRECTIONS, guess_alpha
from svmqp.workflow.solution import Solution

LARGEST = 1e140


def check_kkt(
    problem: SVMProblem,
    solution: Solution | None = None,
    *,
    w: Any = None,
    b: Any = None,
    alpha: Any = None,
    tol: float = 1e-6,
    exact: bool = False,
) -> Certificate:
    """Check a candidate against the data. No solver's status or objective is read.

    Give a `solution`, or any of `w`, `b` and `alpha`. Under a kernel, `w` is the coefficients β of
    the scores Kβ + b. What is left out is filled in as favourably as it can be, and the
    certificate says so. With `exact`, floats are read as the decimals that they print as.

    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> check_kkt(problem, w=[0.5, 0.5], b=-2, alpha=[0.25, 0, 0.25], exact=True).gap
    Fraction(0, 1)
    >>> check_kkt(problem, w=[0, 1], b=-2, alpha=[1.5, -1, 0.5]).reason
    'dual feasibility (αᵢ ≥ 0) fails at row 1: 0.67 against a tolerance of 1e-06'
    """
    judge = Judge(problem, tol, exact=exact)
    if solution is not None:
        if not isinstance(solution, Solution) or any(each is not None for each in (w, b, alpha)):
            raise InputError("Give either a Solution, or w=, b= and alpha= by name.")
        own, answer = solution.problem, solution.answer
        w = answer.w if solution.w is not None else own.spread(answer.w)
        b, alpha = answer.b, own.spread(answer.alpha)
    if w is None and alpha is None:
        raise InputError("There is nothing to check. Give w, alpha or both.")
    linear = judge.svm.space.linear
    w = _vector(w, "w" if linear else "w (β under a kernel)", problem.d if linear else problem.n)
    b, alpha = _vector(b, "b", 1), _vector(alpha, "alpha", problem.n)

    long = exact or any(is_rational(each) for each in (w, alpha))
    if long and precision.fits(problem) and not problem.convexity.refuted:
        w, b, alpha = (
            each if each is None else rationals(each, decimal=exact) for each in (w, b, alpha)
        )
    else:
        w, alpha = (each if each is None else as_float(each) for each in (w, alpha))
        b = b if b is None else rationals(b) if is_rational(b) else as_float(b)
    per_row = [each for each in (alpha, None if linear else w) if each is not None]
    alpha = alpha if alpha is None else problem.counted(alpha)
    w = w if w is None or linear else problem.counted(w)
    with np.errstate(all="ignore"):
        answer, notes = _completed(judge, w, None if b is None else b[0], alpha)
        certificate = judge(answer)
    certificate = replace(certificate, notes=(*certificate.notes, *notes))
    return _with_weightless_rows(problem, certificate, per_row)


def _vector(values: Any, name: str, size: int) -> Vector | None:
    if values is None:
        return None
    array = read_numbers(dense(values) if hasattr(values, "toarray") else values, name)
    if array.size != size or max(array.shape, default=1) != size:
        raise InputError(f"{name} has shape {array.shape}, but needs {size:,} entries.")
    if not (abs(as_float(array)) < LARGEST).all():
        raise InputError(f"{name} must be finite, and smaller than {LARGEST:g}.")
    return array.ravel()


def _completed(
    judge: Judge, w: Vector | None, b: Any, alpha: Vector | None
) -> tuple[Answer, list[str]]:
    long = is_rational(w) or is_rational(alpha)
    svm, notes = judge.rational if long else judge.svm, []
    if w is None:
        assert alpha is not None
        w = svm.space.combine(alpha * svm.y)
        notes.append("w was built from α, so stationarity holds by construction.")
    if b is None:
        middle = sum(best_intercepts(svm, svm.space.scores(w))) / 2
        b = Answer(w, middle, w).moved_back(svm.space.origin).b
        notes.append("No b was given, so the best one for this w was taken.")
    if alpha is None:
        alpha = _multipliers(judge, Answer(w, b, zeros_like(w, svm.n)))
        notes.append("No α was given, so the optimal one was sought from the rows near the margin.")
    return Answer(w, b, alpha), notes


def _multipliers(judge: Judge, plane: Answer) -> Vector:
    svm, rounded = judge.svm, plane.seen_from(judge.svm.space.origin)
    alpha = guess_alpha(svm, rounded.w, svm.shortfalls(rounded.w, rounded.b))
    done = finish(svm, alpha, corrections=MOST_CORRECTIONS)
    alpha = done.answer.alpha if done.answer.is_finite else alpha
    if not is_rational(plane.w):
        return alpha
    refined = judge.optimum(done.answer.moved_back(svm.space.origin))
    return rationals(refined.answer.alpha if refined else alpha)


def _with_weightless_rows(
    problem: SVMProblem, certificate: Certificate, per_row: list[Vector]
) -> Certificate:
    """A row of weight zero is not in the problem, so any multiplier on it is infeasible."""
    condition = certificate.condition(DUAL_FEASIBILITY)
    for values in per_row if len(problem.rows) < problem.n else []:
        size = abs(floats(values))
        stray = size * (problem.weights == 0) / (size.max() or 1)
        if stray.max() > condition.residual:
            row, note = int(stray.argmax()), "the row has weight 0"
            condition = replace(condition, residual=float(stray[row]), row=row, note=note)
    conditions = (
        condition if each.name == condition.name else each for each in certificate.conditions
    )
    return replace(certificate, conditions=tuple(conditions))
