"""The offsets that are best for a given w. Often each group's form an interval."""

from bisect import bisect_left

import numpy as np

from svmqp.core.arithmetic import Scalar, Vector, exact_sum, rational
from svmqp.core.instance import Instance

# An end that is None is open: any offset further that way is as good.
Interval = tuple[Scalar, Scalar]


def best_offsets(svm: Instance, scores: Vector) -> list[Interval]:
    """Return, for each group, the interval of offsets that minimises P, given each w·xᵢ.

    Row i lies on its margin when its offset is yᵢ·targetᵢ − w·xᵢ. A positive row pays below that
    point, and a negative row above it. With no group the best b is a single number.
    """
    points, positive = svm.y * svm.targets, np.asarray(svm.y > 0)
    points -= scores
    if not svm.groups:
        return [(_penalised(svm, points, positive) if svm.give else svm.zero,) * 2]
    if svm.loss.capped:
        return [_capped(svm, g, points, positive) for g in range(len(svm.groups))]
    low, high = points[positive].max(), points[~positive].min()
    if low <= high:
        return [(low, high)]
    return [((low + high) / 2 if svm.loss.hard else _ridged(svm, points, positive, 0),) * 2]


def offset_rounding(svm: Instance, scores: Vector) -> Scalar:
    """Bound what rounding does to a best free offset that is a weighted mean."""
    if not (svm.groups and svm.loss.ridged):
        return 0
    return 2 * (svm.n + 4) * svm.space.rounding * abs(svm.y * svm.targets - scores).max()


def middle_offsets(intervals: list[Interval]) -> Vector:
    """Return the middle of each interval, or its one end if the other is open."""
    ends = [[end for end in interval if end is not None] for interval in intervals]
    return np.array([sum(each) / len(each) for each in ends])


def outside(intervals: list[Interval], offsets: Vector) -> Scalar:
    """Return how far the worst offset lies outside its interval."""
    misses = [
        max(0 if low is None else low - offset, 0 if high is None else offset - high, 0)
        for (low, high), offset in zip(intervals, offsets, strict=True)
    ]
    return max(misses)


def _capped(svm: Instance, g: int, points: Vector, positive: Vector) -> Interval:
    """The slope is the total, plus the cost of the points below, less that of the positive rows.

    It may reorder the group's `points`.
    """
    rows, known = svm.groups[g], svm.unrounded
    total = known.totals[g] if known else rational(svm.totals[g])
    cost = known.cost if known else lambda chosen: exact_sum(svm.costs[chosen])
    own = points[rows]
    if known and known.equal:
        one = np.zeros(svm.n, dtype=bool)
        one[0] = True
        below = int(np.count_nonzero(positive[rows])) - total / cost(one)
        ends = int(below.ceil()) - 1, int(below.floor())
        ordered = own  # Only the two ends are put in their places.
        for k in sorted({each for each in ends if 0 <= each < len(own)}, reverse=True):
            own[: ends[1] + 1 if k < ends[1] else None].partition(k)
    else:
        order, member = np.arange(svm.n)[rows][np.argsort(own)], np.zeros(svm.n, dtype=bool)
        member[rows], ordered = True, points[order]
        slopes = svm.totals[g] + np.cumsum(svm.costs[order]) - svm.costs[member & positive].sum()
        doubt = 4 * (svm.n + 4) * svm.space.rounding * svm.costs.sum()

        def exact_slope(k: int) -> Scalar:
            under = np.zeros(svm.n, dtype=bool)
            under[order[: k + 1]] = True
            return total + cost(under & ~positive) - cost(member & ~under & positive)

        # Slope k holds above point k, and slope −1 below them all.
        first = int((slopes < -doubt).sum())
        last = int((slopes <= doubt).sum())
        k = bisect_left(range(len(own)), 0, first, last, key=exact_slope)
        k = -1 if not k and exact_slope(-1) >= 0 else min(k, len(own) - 1)
        ends = k, k + (k < last and (k < 0 or exact_slope(k) <= 0))
    low, high = (ordered[k] if 0 <= k < len(own) else None for k in ends)
    return low, high


def _ridged(svm: Instance, points: Vector, positive: Vector, pull: Scalar) -> Scalar:
    """The best b is the cost-weighted mean of the points of the rows that pay, and 0 by `pull`."""

    def paying(b: Scalar) -> Vector:
        return np.asarray(svm.costs * np.where(positive, points >= b, points < b))

    ordered = np.sort(np.append(points, svm.zero))
    k = bisect_left(ordered, True, key=lambda b: bool(paying(b) @ (b - points) + pull * b >= 0))
    costs = paying(ordered[min(k, svm.n)])
    return costs @ points / (costs.sum() + pull)


def _penalised(svm: Instance, points: Vector, positive: Vector) -> Scalar:
    """The slope of b²/(2·give) is added to that of the loss."""
    if svm.loss.ridged:
        return _ridged(svm, points, positive, 1 / (2 * svm.give))
    if svm.loss.hard:
        low, high = points[positive].max(), points[~positive].min()
        return min(max(low, svm.zero), high) if low <= high else (low + high) / 2
    order = np.argsort(points)
    # The slope would be 0 at this b, if b lay just above the point.
    rests = svm.give * (svm.costs[positive].sum() - np.cumsum(svm.costs[order]))
    return min(np.maximum(points[order], rests).min(), svm.give * svm.costs[positive].sum())
