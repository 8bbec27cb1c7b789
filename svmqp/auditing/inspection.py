"""`audit`: how far from optimal is a model that another tool fitted?"""

from typing import Any

import numpy as np

from svmqp.auditing.outcome import Audit
from svmqp.auditing.statement import Statement, state
from svmqp.check.certificate import Certificate
from svmqp.check.condition import DUAL_FEASIBILITY, Condition
from svmqp.check.gentle import Proved, consistency, judge_gently
from svmqp.core.arithmetic import Rows, Vector, floats
from svmqp.core.instance import Answer
from svmqp.errors import InputError, require_tolerance
from svmqp.pipeline.solving import solve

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
        The audit is `ok` if the relative gap is within `tol`, w within √`tol` and every training
        score within 10·`tol`, each relative to the optimum's own size.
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
    require_tolerance(tol)
    stated = state(model, X, y, C, sample_weight, class_weight)
    problem, fitted, beta = stated.problem, stated.model, stated.beta
    optimum = solve(problem, time_limit=time_limit)
    best_scores = problem.counted(optimum.decision_function(problem.source))
    proved = Proved(optimum.answer, optimum.certificate, best_scores)
    with np.errstate(all="ignore"):
        agreement = _agreement(stated, proved, tol)
        scores = stated.scores if all(agreement) else _decided(stated, np.arange(problem.n))
        answer = _answer(stated, proved)
        verdict = judge_gently(problem, answer, problem.counted(scores), proved, tol, agreement)
    return Audit(
        **vars(verdict),
        model=fitted.name,
        problem=problem,
        w=fitted.w,
        b=fitted.b,
        alpha=None if beta is None else abs(beta),
        optimum=optimum,
        differences=fitted.differences,
        notes=(*stated.notes, *_hints(stated, verdict.certificate, agreement)),
    )


def _answer(stated: Statement, optimum: Proved) -> Answer:
    """Return the model over the rows of positive weight, with the optimum's α if it has none."""
    problem, beta, w = stated.problem, stated.beta, stated.model.w
    alpha = floats(optimum.answer.alpha) if beta is None else abs(problem.counted(beta))
    answer = Answer(alpha * problem.counted(problem.y) if w is None else w, stated.model.b, alpha)
    if not answer.is_finite:
        raise InputError("The model's coefficients are too large to square. Fit it again.")
    return answer


def _agreement(stated: Statement, optimum: Proved, tol: float) -> list[Condition]:
    """An estimator predicts from private copies of its numbers, which may not be the same."""
    if stated.model.decide is None:
        return []
    rows = np.arange(0, stated.problem.n, 1 + stated.problem.n // SAMPLED_ROWS)
    decided = _decided(stated, rows)
    return [consistency(stated.problem, decided, stated.scores[rows], rows, optimum, tol)]


def _decided(stated: Statement, rows: Rows) -> Vector:
    assert stated.model.decide is not None
    try:
        return np.ravel(stated.model.decide(stated.problem.points.fetch(rows)))
    except ValueError as error:
        raise InputError(f"The model cannot score this X: {error}") from error


def _hints(stated: Statement, certificate: Certificate, agreement: list[Condition]) -> list[str]:
    problem, hints = stated.problem, []
    if stated.beta is None:
        hints.append("The model has no α for these rows, so the optimum's was used.")
    if not certificate.condition(DUAL_FEASIBILITY).ok:
        hints.append("Some α pass their C. Give the C and the weights that the model was given.")
    by_number = problem.kernel.name in ("precomputed", "callable")
    if by_number and len(problem.rows) < problem.n and not all(agreement):
        hints.append(
            "With weights of zero and this kind of kernel, scikit-learn predicts from the wrong "
            "columns of the kernel matrix. Drop those rows and fit again."
        )
    return hints
