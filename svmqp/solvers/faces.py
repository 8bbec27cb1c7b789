"""The equations of one face of the dual, in float64, in long floats or exactly.

On a face some rows are free. Changing their signed multipliers by t, and the offsets by dc, moves
their scores by r and each group's Σαᵢyᵢ by s, where

    (K + ridge)·t + dc = r,    Σt = s in each group.

Without a ridge, measuring each row from the first of its group, its anchor, removes dc and s, and
leaves a definite system on any independent rows. With no group there is no anchor, and K + give
takes the place of K.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from svmqp.core.arithmetic import UNIT, Rows, Vector, floats, is_rational, to_float
from svmqp.core.instance import Instance
from svmqp.core.kernel_space import pivoted_cholesky
from svmqp.core.matrix_space import COPY_ENTRIES, dense
from svmqp.solvers.systems import Change, Inverse, definite_inverse, factor_system

# A row counts as dependent when it is this close to the others' span, relative to the longest:
# measured on the rows themselves, and on squared lengths when rationals will use the result.
DEPENDENT_ROW = 1e-12
DEPENDENT_FOR_RATIONALS = 1e-11
# From this many rows, a Cholesky factor is updated row by row, for up to so many changes.
UPDATED_ROWS = 100
MOST_UPDATES = 8
# Sparse rows are written out for the more accurate factor only if they have so few columns.
NARROW_SPARSE = 600


@dataclass(frozen=True, eq=False)
class Face:
    """Independent rows, anchors first, and a function from (r, s) to (t, dw, dc).

    `triangle` is the Cholesky factor R of the definite system, if it can be updated.
    """

    rows: Rows
    solve: Callable[[Vector, Vector], Change]
    triangle: Vector | None = None


def factor_face(svm: Instance, rows: Rows, bits: int | None, previous: Face | None) -> Face:
    """Factor the face of `rows`, which has one of each group, and leave out dependent rows.

    Rationals that come from a `previous` face are known to be independent.
    """
    if svm.ridge is not None:
        system = factor_system(svm.take(rows), 1 / svm.ridge[rows], bits=bits)

        def solve(r: Vector, s: Vector) -> Change:
            t, dw, dc = system(r, s, None)
            return t, dw if svm.space.linear else svm.space.combine_rows(rows, t), dc

        return Face(rows, solve)
    space, anchors = svm.space, len(svm.groups)
    if previous is not None and (updated := _updated(svm, rows, previous)):
        return updated
    if svm.group is not None:
        first = np.unique(svm.group[rows], return_index=True)[1]
        rows = np.append(rows[first], np.delete(rows, first))
    if space.linear and (space.rounding or previous is None):
        rows = _few_that_span(svm, rows)
    if space.linear and space.rounding and _is_narrow(svm, len(rows)):
        kept, inverse = _by_reflections(_differences(svm, rows))
        return _face(svm, np.append(rows[:anchors], rows[anchors:][kept]), inverse)
    K = space.gram(rows, rows)
    G = _relative(svm, rows, _relative(svm, rows, K).T) + svm.give
    if is_rational(G):
        kept, inverse = _in_rationals(G, bits, independent=previous is not None)
        return _face(svm, np.append(rows[:anchors], rows[anchors:][kept]), inverse)
    kept, R = _by_cholesky(G, _lengths_sq(svm, rows, K.diagonal()))
    return _face_of_triangle(svm, np.append(rows[:anchors], rows[anchors:][kept]), R)


def _anchor_of(svm: Instance, rows: Rows) -> Rows | int:
    """Return the place of the anchor of each row that is not one."""
    return 0 if svm.group is None else svm.group[rows[len(svm.groups) :]]


def _relative(svm: Instance, rows: Rows, values: Vector) -> Vector:
    """Take its anchor's value off that of each row that is not an anchor."""
    if not svm.groups:
        return values
    return np.asarray(values[len(svm.groups) :] - values[_anchor_of(svm, rows)])


def _lengths_sq(svm: Instance, rows: Rows, diagonal: Vector) -> Vector:
    """Return the size of the numbers whose rounding a row's pivot has met."""
    own = abs(diagonal[len(svm.groups) :])
    return np.asarray(own + (abs(diagonal[_anchor_of(svm, rows)]) if svm.groups else svm.give))


def _face(svm: Instance, rows: Rows, inverse: Inverse, R: Vector | None = None) -> Face:
    space, anchors, own = svm.space, len(svm.groups), svm.take(rows) if svm.space.linear else None
    first = space.gram(rows, rows[:anchors]).T if anchors else np.empty(0)
    members = [slice(None)] if svm.group is None else [each[rows] for each in svm.groups]

    def solve(r: Vector, s: Vector) -> Change:
        t = r * 0
        if len(t) > anchors:
            t[anchors:] = inverse(
                _relative(svm, rows, r - s @ first if anchors else r + svm.give * s[0])
            )
        sums = np.array([t[each].sum() for each in members])
        t[:anchors] = (s - sums)[:anchors]
        dc = r[:anchors] - first @ t if anchors else svm.give * (sums - s)
        return t, own.space.combine(t) if own else space.combine_rows(rows, t), dc

    return Face(rows, solve, R)


def _face_of_triangle(svm: Instance, rows: Rows, R: Vector) -> Face:
    R = np.asfortranarray(R)
    return _face(svm, rows, lambda r: lapack.dpotrs(R, r)[0], R)


def _updated(svm: Instance, rows: Rows, previous: Face) -> Face | None:
    """Drop and add a few rows at the square of the face's size, and not at its cube."""
    anchors, old, R = len(svm.groups), previous.rows, previous.triangle
    if R is None or len(old) < UPDATED_ROWS:
        return None
    gone, new = np.flatnonzero(~np.isin(old, rows)), np.setdiff1d(rows, old)
    if len(gone) + len(new) > MOST_UPDATES or (gone < anchors).any():
        return None
    for place in gone[::-1]:
        old, R = np.delete(old, place), _without(R, place - anchors)
    for row in new:
        longer = np.append(old, row)
        ends = np.append(longer[:anchors], row)
        K = svm.space.gram(longer, ends)
        column = _relative(svm, longer, _relative(svm, ends, K.T)[0]) + svm.give
        share = solve_triangular(R, column[:-1], trans="T", check_finite=False)
        pivot = column[-1] - share @ share
        lengths = _lengths_sq(svm, ends, K[np.append(np.arange(anchors), -1)].diagonal())
        if pivot > _least_pivot(len(R)) * lengths[0]:
            old, R = longer, np.pad(R, (0, 1))
            R[:, -1] = np.append(share, np.sqrt(pivot))
    return _face_of_triangle(svm, old, R)


def _without(R: Vector, k: int) -> Vector:
    """Take column k out of the factor, and turn the rest back into a triangle."""
    smaller = np.zeros((len(R) - 1,) * 2, order="F")
    smaller[:k, :k], smaller[:k, k:] = R[:k, :k], R[:k, k + 1 :]
    if k < len(smaller):
        rest, block = R[k + 1 :, k + 1 :], min(32, len(smaller) - k)
        smaller[k:, k:] = lapack.dtpqrt(0, block, rest, R[k : k + 1, k + 1 :])[0]
    return smaller


def _is_narrow(svm: Instance, count: int) -> bool:
    """Tell whether so many rows are better factored as they are than through their Gram matrix."""
    small = count * svm.space.width <= 16 * COPY_ENTRIES
    return small and (not svm.space.is_sparse or svm.space.width <= NARROW_SPARSE)


def _differences(svm: Instance, rows: Rows) -> Vector:
    X = floats(_relative(svm, rows, dense(svm.space.take(rows).factor().features)))
    return np.column_stack([X, np.full(len(X), np.sqrt(to_float(svm.give)))]) if svm.give else X


def _few_that_span(svm: Instance, rows: Rows) -> Rows:
    """Drop dependent rows a block at a time, since ties can make nearly every row free."""
    width, anchors = svm.space.width + 1, len(svm.groups)
    block = 2 * width + anchors
    while len(rows) > (block if svm.space.rounding else width + anchors):
        X, rest = _differences(svm, rows[:block]), rows[block:]
        kept, inverse = _by_reflections(X)
        if len(kept) == X.shape[1]:
            rest = rest[:0]
        elif len(rest) and svm.space.rounding:
            rest = rest[_leave_span(svm, np.append(rows[:anchors], rest), X[kept], inverse)]
        rows = np.concatenate([rows[:anchors], rows[anchors:][kept], rest])
    return rows


def _leave_span(svm: Instance, rows: Rows, X: Vector, inverse: Inverse) -> Vector:
    """Tell which of the rows after the anchors reach along some direction that X does not."""
    normal, d = np.sin(np.arange(1.0, X.shape[1] + 1) ** 2), svm.space.width
    for _ in range(3 if len(X) else 0):
        normal -= inverse(X @ normal) @ X
    reach = _relative(svm, rows, svm.space.take(rows).scores(normal[:d]))
    reach = reach + np.sqrt(svm.give) * normal[d:].sum()
    return np.asarray(abs(reach) > DEPENDENT_ROW * svm.space.radius)


def _by_reflections(X: Vector) -> tuple[Rows, Inverse]:
    """QR gives the Cholesky factor of XXᵀ without squaring its condition number."""
    if not len(X):
        return np.arange(0), np.asarray
    R, order, *_ = lapack.dgeqp3(X.T, lwork=64 * (len(X) + 1))
    pivots = abs(R.diagonal())
    rank = np.count_nonzero(pivots > DEPENDENT_ROW * pivots[0])
    R = np.asfortranarray(R[:rank, :rank])
    return order[:rank] - 1, lambda r: lapack.dpotrs(R, r)[0]


def _least_pivot(size: int) -> float:
    return float(4 * UNIT * np.sqrt(size))


def _by_cholesky(G: Vector, lengths_sq: Vector) -> tuple[Rows, Vector]:
    """Each row is held to its own length, which a polynomial kernel varies a millionfold."""
    if not len(G) or not G.diagonal().max() > 0:
        return np.arange(0), np.empty((0, 0))
    sizes = np.sqrt(lengths_sq) + (lengths_sq == 0)
    G /= sizes
    G /= sizes[:, None]
    R, order, rank, _ = lapack.dpstrf(G.T, tol=_least_pivot(len(G)), overwrite_a=1)
    kept = order[:rank] - 1
    return kept, np.triu(R[:rank, :rank]) * sizes[kept]


def _in_rationals(G: Vector, bits: int | None, *, independent: bool) -> tuple[Rows, Inverse]:
    if not len(G) or not G.diagonal().max() > 0:
        return np.arange(0), np.asarray
    kept = np.arange(len(G))
    if not independent:
        kept = pivoted_cholesky(floats(G / G.diagonal().max()), DEPENDENT_FOR_RATIONALS)[1]
    return kept, definite_inverse(G[np.ix_(kept, kept)], bits)
