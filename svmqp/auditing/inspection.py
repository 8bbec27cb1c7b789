"""`audit`: how far from optimal is a model that another tool fitted?"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing.outcome import Audit
from svmqp.auditing.statement import Statement, state
from svmqp.check.accuracy import GAP, SCORES, reference_of
from svmqp.check.certificate import Certificate
from svmqp.check.condition import DUAL_FEASIBILITY, Condition
from svmqp.check.verdict import certify
from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.instance import Answer
from svmqp.errors import InputError
from svmqp.workflow.judge import Judge
from svmqp.workflow.solution import Solution
from svmqp.workflow.solving import solve

# Scores may be off by this many times `tol`: other tools stop on a looser test than the gap.
SCORE_ALLOWANCE = 10
# An optimal score this close to 0 belongs to neither class.
ON_THE_PLANE = 1e-9
# The model's own decision function is tried on about this many rows.
SAMPLED_ROWS = 200


def audit(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    C: Any = None,
    class_weight: Any = None,
    tol: float = 1e-3,
    time_limit: float | None = None,
) -> Audit:
    """Measure a fitted model against the certified optimum of its SVM.

    Parameters
    ----------
    model
        A fitted two-class `SVC` or `LinearSVC`, a `Pipeline` or a search that ends in one, or the
        path of a LIBSVM or LIBLINEAR model file.
    X, y, sample_weight
        What the model was trained on.
    C, class_weight
        By default the estimator's own. A file stores neither, so they are read off its α.
    tol
        The audit is `ok` if the relative gap is within `tol`, and every training score within
        10·`tol` of the optimum's, relative to max(1, largest score).
    time_limit
        In seconds, for finding the optimum.

    Raises
    ------
    InputError
        If the model is of a kind that cannot be judged, or does not belong to the data.
    NotConvexError, NotCertifiedError
        If there is no certified optimum to compare with.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> result = audit(SVC().fit(X, y), X, y)
    >>> result.ok, result.predictions_differ
    (True, 0)
    """
    stated = state(model, X, y, C, sample_weight, class_weight)
    problem, fitted, beta = stated.problem, stated.model, stated.beta
    judge = Judge(problem, tol)
    optimum = solve(problem, time_limit=time_limit)
    with np.errstate(all="ignore"):
        certificate, distance = _certify(judge, stated, optimum)
    limit = SCORE_ALLOWANCE * judge.tol
    agreement = _agreement(stated, limit)
    if not all(each.ok for each in agreement):
        stated = replace(stated, scores=_decided(stated, np.arange(problem.n)))
    own, best = _scores(stated, optimum)
    scores = _closeness(SCORES, "scores are the optimum's", own, best, problem.rows, limit)
    return Audit(
        fitted.name,
        problem,
        fitted.w,
        fitted.b,
        None if beta is None else abs(beta),
        certificate,
        (certificate.condition(GAP), *agreement, scores),
        optimum,
        distance,
        float(abs(own - best).max()),
        problem.rows[((own > 0) != (best > 0)) & (abs(best) > ON_THE_PLANE)],
        fitted.differences,
        (*stated.notes, *_hints(stated, certificate, agreement)),
    )


def _certify(judge: Judge, stated: Statement, optimum: Solution) -> tuple[Certificate, float]:
    """Return the model's certificate, tightened by the known optimum, and ‖w − w*‖."""
    problem, svm, beta = stated.problem, judge.svm, stated.beta
    best = optimum.answer.seen_from(svm.space.origin)
    alpha, w = best.alpha, stated.model.w
    if beta is not None:
        alpha = abs(problem.counted(beta))
    answer = Answer(alpha * svm.y if w is None else w, stated.model.b, alpha)
    if not answer.is_finite:
        raise InputError("The model's coefficients are too large to square. Fit it again.")
    certificate = certify(problem, svm, answer, judge.tol, reference=reference_of(svm, best))
    notes = ("The model has no α for these rows, so the optimum's was used.",) * (beta is None)
    distance = math.sqrt(abs(svm.space.bounded_norm_sq(answer.w - best.w)[0]))
    return replace(certificate, arithmetic="float64", notes=notes), distance


def _scores(stated: Statement, optimum: Solution) -> tuple[Vector, Vector]:
    """Return the model's training scores, and the optimum's with the optimal b nearest to them."""
    problem = stated.problem
    own, best = map(problem.counted, (stated.scores, optimum.decision_function(problem.source)))
    low, high = (end - optimum.b for end in optimum.b_interval)
    middle = ((own - best).min() + (own - best).max()) / 2
    return own, best + np.clip(middle, min(low, 0), max(high, 0))


def _closeness(
    name: str, statement: str, scores: Vector, target: Vector, rows: Rows, limit: float
) -> Condition:
    """Measure against max(1, largest score), as a certificate does."""
    apart = abs(scores - target) / max(1, abs(target).max())
    return Condition(name, statement, float(apart.max()), limit, int(rows[apart.argmax()]))


def _agreement(stated: Statement, limit: float) -> list[Condition]:
    """An estimator predicts from private copies of its numbers, which may not be the same."""
    if stated.model.decide is None:
        return []
    rows = np.arange(0, stated.problem.n, 1 + stated.problem.n // SAMPLED_ROWS)
    scores, statement = _decided(stated, rows), "decision_function follows the attributes"
    return [_closeness("consistency", statement, scores, stated.scores[rows], rows, limit)]


def _decided(stated: Statement, rows: Rows) -> Vector:
    assert stated.model.decide is not None
    try:
        return np.ravel(stated.model.decide(stated.problem.points.fetch(rows)))
    except ValueError as error:
        raise InputError(f"The model cannot score this X: {error}") from error


def _hints(stated: Statement, certificate: Certificate, agreement: list[Condition]) -> list[str]:
    problem, hints = stated.problem, list(certificate.notes)
    if not certificate.condition(DUAL_FEASIBILITY).ok:
        hints.append("Some α pass their C. Give the C and the weights that the model was given.")
    by_number = problem.kernel.name in ("precomputed", "callable")
    if by_number and len(problem.rows) < problem.n and not all(each.ok for each in agreement):
        hints.append(
            "With weights of zero and this kind of kernel, scikit-learn predicts from the wrong "
            "columns of the kernel matrix. Drop those rows and fit again."
        )
    return hints
