"""The values of b that are best for a given w. Often they form an interval."""

from bisect import bisect_left

import numpy as np

from svmqp.core.arithmetic import Scalar, Vector
from svmqp.core.instance import Instance


def best_intercepts(svm: Instance, scores: Vector) -> tuple[Scalar, Scalar]:
    """Return the ends of the interval of b that minimises the loss, given each w·xᵢ.

    Row i lies on its margin when b = yᵢ − w·xᵢ. A positive row pays below that point, and a
    negative row above it.
    """
    points = svm.y - scores
    if svm.penalty == "hinge":
        return _hinge(svm, points)
    low, high = points[svm.y > 0].max(), points[svm.y < 0].min()
    if low <= high:
        return low, high
    b = (low + high) / 2 if svm.penalty == "hard" else _squared_hinge(svm, points)
    return b, b


def _hinge(svm: Instance, points: Vector) -> tuple[Scalar, Scalar]:
    """The slope in b is the cost of the points below b, less the cost of the positive rows."""
    positive = svm.y > 0
    if svm.exact_cost is None and svm.costs.min() == svm.costs.max():
        k = int(np.count_nonzero(positive))
        ordered = np.partition(points, k)
        return ordered[:k].max(), ordered[k]
    order = np.argsort(points)
    slopes = np.cumsum(svm.costs[order]) - svm.costs[positive].sum()
    doubt = 2 * svm.n * svm.space.rounding * svm.costs.sum()
    first, last = int((slopes < -doubt).sum()), int((slopes <= doubt).sum())

    def exact_slope(k: int) -> Scalar:
        below = np.zeros(svm.n, dtype=bool)
        below[order[: k + 1]] = True
        return svm.total_cost(below & ~positive) - svm.total_cost(~below & positive)

    k = bisect_left(range(svm.n), 0, first, last, key=exact_slope)
    flat = k < last and exact_slope(k) == 0
    return points[order[k]], points[order[k + flat]]


def _squared_hinge(svm: Instance, points: Vector) -> Scalar:
    """The best b is the cost-weighted mean of the points of the rows that pay."""
    ordered = np.sort(points)

    def paying(b: Scalar) -> Vector:
        return np.asarray(svm.costs * np.where(svm.y > 0, points >= b, points < b))

    k = bisect_left(ordered, True, key=lambda b: bool(paying(b) @ (b - points) >= 0))
    costs = paying(ordered[min(k, svm.n - 1)])
    return costs @ points / costs.sum()
