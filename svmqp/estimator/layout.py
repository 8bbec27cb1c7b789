"""`SVC`'s layout of one-against-one models: its support arrays and its votes."""

import numpy as np

from svmqp.core.arithmetic import Rows, Vector
from svmqp.estimator.fits import Fit
from svmqp.multiclass import Classes


def support_arrays(fits: list[Fit], classes: Classes) -> tuple[Rows, Vector, Vector]:
    """Return `support_`, `n_support_` and `dual_coef_`.

    Support vectors are grouped by class. Each has a coefficient against every other class, in
    the order of those classes.
    """
    n = classes.n
    used, codes, places = np.zeros(n, bool), np.zeros(n, np.intp), np.zeros(n, np.intp)
    used[np.concatenate([fit.support for fit in fits])] = True
    groups = [rows[used[rows]] for rows in classes.members]
    support, counts = np.concatenate(groups), np.array(list(map(len, groups)), np.int32)
    codes[support] = np.repeat(np.arange(len(groups)), counts)
    places[support] = np.arange(len(support))
    dual_coef = np.zeros((len(groups) - 1, len(support)))
    for fit, first, second in zip(fits, *np.triu_indices(len(groups), 1), strict=True):
        against = np.where(codes[fit.support] == first, second - 1, first)
        dual_coef[against, places[fit.support]] = fit.dual_coef
    return support.astype(np.int32), counts, dual_coef


def votes(scores: Vector, count: int) -> Vector:
    """Return how many pairs each of `count` classes wins. A score of 0 goes to the earlier."""
    won = scores >= 0
    return _totals(won, ~won, count)


def ranking(scores: Vector, count: int) -> Vector:
    """Return the votes plus each class's summed scores, squeezed so that they only break ties."""
    sums = _totals(scores, -scores, count)
    return np.asarray(votes(scores, count) + sums / (3 * (abs(sums) + 1)))


def _totals(for_first: Vector, for_second: Vector, count: int) -> Vector:
    totals, start = np.zeros((count, len(for_first))), 0
    for first in range(count - 1):
        pairs = slice(start, start + count - 1 - first)
        totals[first] += for_first[:, pairs].sum(axis=1)
        totals[first + 1 :] += for_second[:, pairs].T
        start = pairs.stop
    return totals.T
