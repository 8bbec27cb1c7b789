"""Bring multipliers back to their groups' totals."""

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Instance


def balanced(svm: Instance, alpha: Vector) -> Vector:
    """Clip α to its box, and move as little of it as will give each group its total.

    The free rows move first, so that rows at a bound stay there if they can.
    """
    alpha = np.maximum(alpha, svm.zero)
    alpha = alpha if svm.caps is None else np.minimum(alpha, svm.caps, out=alpha)
    for rows, excess in zip(svm.groups, svm.excess(alpha, svm.no_offsets), strict=False):
        if abs(excess) > 4 * svm.space.rounding * alpha[rows].sum():
            caps = None if svm.caps is None else svm.caps[rows]
            heavy = np.asarray(svm.y[rows] * excess > 0)
            alpha[rows] = _relieved(alpha[rows], caps, heavy, abs(excess))
    return np.asarray(alpha)


def _relieved(alpha: Vector, caps: Vector | None, heavy: Vector, excess: float) -> Vector:
    """Lower the `heavy` rows, or raise the others, by `excess` in all."""
    room = np.where(heavy, alpha, alpha * 0 if caps is None else caps - alpha)
    free = (alpha > 0) & (True if caps is None else alpha < caps)
    step = alpha * 0
    nearest = np.minimum(room, alpha) * free
    if alpha.dtype != object and 2 * excess < nearest.sum():
        step = nearest * (excess / nearest.sum())
    else:
        order = np.argsort(np.where(free, 0, np.where(heavy, 1, 2)), kind="stable")
        before = np.cumsum(room[order]) - room[order]
        step[order] = np.minimum(np.maximum(excess - before, step), room[order])
    moved = np.where(heavy, alpha - step, alpha + step)
    return np.asarray(moved if caps is None else np.minimum(moved, caps))
