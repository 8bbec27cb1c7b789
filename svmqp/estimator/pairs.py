"""One against one: a certified SVM for each pair of classes."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.machines import SVMProblem
from svmqp.errors import NotCertifiedError, NotConvexError, NotSeparableError
from svmqp.estimator.classes import Classes
from svmqp.pipeline.solution import Solution
from svmqp.pipeline.solving import solve

# Once the time is up, the next pair gets this many seconds, and so reports the limit itself.
NO_TIME = 1e-9


@dataclass(frozen=True, eq=False)
class PairFit:
    """What is kept of one pair's solution. Every row number is one of the whole training set.

    Attributes
    ----------
    plane
        The model, without its support vectors, which the pairs share.
    support, dual_coef
        The rows with αᵢ > 0, and their αᵢyᵢ.
    """

    plane: Hyperplane
    support: Rows
    dual_coef: Vector
    certificate: Certificate
    iterations: int


def fit_pairs(
    X: Matrix, classes: Classes, settings: Mapping[str, Any], solving: Mapping[str, Any]
) -> list[PairFit]:
    """Fit the pairs (0, 1), (0, 2), … with the keywords of `SVMProblem` and of `solve`.

    The signs are `SVC`'s: of two classes the later is +1, and of more the earlier in each pair.
    """
    count, start = len(classes.labels), time.monotonic()
    if count == 2:
        solution = solve(_among_all_rows(X, classes, (1, 0), settings), **solving)
        return [_kept(solution, np.arange(X.shape[0]))]
    if settings["kernel"] != "precomputed":
        settings = {**settings, "gamma": _shared_gamma(X, classes, settings)}
    fits, limit = [], solving["time_limit"]
    for pair in combinations(range(count), 2):
        fits.append(_fit_pair(X, classes, pair, settings, solving))
        if limit is not None:
            solving = {**solving, "time_limit": max(limit - (time.monotonic() - start), NO_TIME)}
    return fits


def _shared_gamma(X: Matrix, classes: Classes, settings: Mapping[str, Any]) -> Any:
    """Settle gamma on the rows of every class, as `SVC` does."""
    y, weights = np.zeros(X.shape[0]), _weights(classes, np.concatenate(classes.members), X)
    y[classes.members[0]] = 1
    return SVMProblem(X, y, sample_weight=weights, **settings).kernel.gamma


def _fit_pair(
    X: Matrix,
    classes: Classes,
    pair: tuple[int, int],
    settings: Mapping[str, Any],
    solving: Mapping[str, Any],
) -> PairFit:
    first, second = (classes.members[k] for k in pair)
    rows = np.concatenate([first, second])
    problem = SVMProblem(
        X[np.ix_(rows, rows)] if settings["kernel"] == "precomputed" else X[rows],
        np.repeat([1, -1], [len(first), len(second)]),
        sample_weight=None if classes.sample_weight is None else classes.sample_weight[rows],
        class_weight=_class_weight(classes, pair),
        **settings,
    )
    try:
        try:
            return _kept(solve(problem, **solving), rows)
        except NotSeparableError:
            # Stated on all rows, which is slower, the pair gives a witness with the user's rows.
            whole = _among_all_rows(X, classes, pair, settings)
        return _kept(solve(whole, **solving), np.arange(whole.n))
    except (NotCertifiedError, NotConvexError, NotSeparableError) as error:
        names = classes.labels[list(pair)].tolist()
        error.args = (f"Class {names[0]!r} against {names[1]!r}: {error}",)
        raise


def _among_all_rows(
    X: Matrix, classes: Classes, pair: tuple[int, int], settings: Mapping[str, Any]
) -> SVMProblem:
    """State a pair's problem without copying X, by giving every other row no weight."""
    first, second = (classes.members[k] for k in pair)
    y = np.full(X.shape[0], -1)
    y[first] = 1
    weights = _weights(classes, np.concatenate([first, second]), X)
    class_weight = _class_weight(classes, pair)
    return SVMProblem(X, y, sample_weight=weights, class_weight=class_weight, **settings)


def _weights(classes: Classes, rows: Rows, X: Matrix) -> Vector | None:
    given = classes.sample_weight
    if len(rows) == X.shape[0]:
        return given
    weights = np.zeros(X.shape[0])
    weights[rows] = 1 if given is None else given[rows]
    return weights


def _class_weight(classes: Classes, pair: tuple[int, int]) -> dict[int, float] | None:
    positive, negative = (float(classes.weights[k]) for k in pair)
    return None if positive == negative == 1 else {1: positive, -1: negative}


def _kept(solution: Solution, rows: Rows) -> PairFit:
    plane, certificate, support = solution.hyperplane, solution.certificate, solution.support
    if plane.support is not None:
        plane = replace(plane, support=rows[plane.support], support_vectors=None)
    return PairFit(
        plane,
        rows[support],
        solution.alpha[support] * solution.problem.y[support],
        certificate.renumbered(rows),
        max(solution.iterations or 1, 1),
    )
