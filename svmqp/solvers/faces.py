"""The equations of one face of the dual, in float64, in long floats or exactly.

On a face some rows are free. Changing their signed multipliers by t, and b by db, moves their
scores by r and Σαᵢyᵢ by s, where

    (K + ridge)·t + db = r,    Σt = s

and the ridge is 1/(2C) under the squared hinge. Without a ridge, measuring the rows from the first
of them removes db and s, and leaves a definite system on any affinely independent rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from svmqp.core.arithmetic import (
    UNIT,
    Rows,
    Scalar,
    Vector,
    floats,
    is_rational,
)
from svmqp.core.kernel_space import pivoted_cholesky
from svmqp.core.matrix_space import COPY_ENTRIES, MatrixSpace, dense
from svmqp.core.rational import RationalMatrixSpace
from svmqp.core.space import Space
from svmqp.solvers.systems import Change, Inverse, definite_inverse, factor_system

# A row counts as dependent when it is this close to the others' span, relative to the longest:
# measured on the rows themselves, and on squared lengths when rationals will use the result.
DEPENDENT_ROW = 1e-12
DEPENDENT_FOR_RATIONALS = 1e-11


@dataclass(frozen=True, eq=False)
class Face:
    """Independent rows, and a function from (r, s) to (t, dw, db)."""

    rows: Rows
    solve: Callable[[Vector, Scalar], Change]


def factor_face(
    space: Space, rows: Rows, ridge: Vector | None, bits: int | None, *, independent: bool
) -> Face:
    """Factor the face of `rows`, leaving out dependent rows unless none is known to be."""
    if ridge is not None:
        system = factor_system(space.take(rows), 1 / ridge[rows], bits=bits)

        def solve_with_ridge(r: Vector, s: Scalar) -> Change:
            t, dw, db = system(r, s, None)
            return t, dw if space.linear else space.combine_rows(rows, t), db

        return Face(rows, solve_with_ridge)
    if isinstance(space, RationalMatrixSpace) and len(rows) > space.width + 1 and not independent:
        rows = _spanning(rows, floats(space.X[rows[1:]] - space.X[rows[0]]))
    if isinstance(space, MatrixSpace):
        rows = _few_that_span(space, rows)
    if isinstance(space, MatrixSpace) and _is_narrow(space, len(rows)):
        X = dense(space.fetch(rows))
        first, (kept, inverse) = X @ X[0], _by_reflections(X[1:] - X[0])
    else:
        K = space.gram(rows, rows)
        first, G = K[0].copy(), K[1:, 1:] - K[0, 1:]
        G -= K[1:, :1] - K[0, 0]
        del K
        kept, inverse = _by_gram(G, first[0], bits, independent)
    order = np.concatenate([[0], kept + 1])
    rows, first = rows[order], first[order]
    own = space.take(rows) if space.linear else None

    def solve(r: Vector, s: Scalar) -> Change:
        t = r - r[0] - s * (first - first[0])
        if len(t) > 1:
            t[1:] = inverse(t[1:])
        t[0] = s - t[1:].sum()
        return t, own.combine(t) if own else space.combine_rows(rows, t), r[0] - first @ t

    return Face(rows, solve)


def _is_narrow(space: MatrixSpace, count: int) -> bool:
    """Tell whether so many rows are better factored as they are than through their Gram matrix."""
    small = count * space.width <= 16 * COPY_ENTRIES
    return count > 2 * space.width or (small and not space.is_sparse)


def _few_that_span(space: MatrixSpace, rows: Rows) -> Rows:
    """Drop dependent rows a block at a time, since ties can make nearly every row free."""
    most = max(2 * space.width + 2, COPY_ENTRIES // space.width)
    while len(rows) > most:
        X = dense(space.fetch(rows[:most]))
        kept = _spanning(rows, X[1:] - X[0])
        rows = kept if len(kept) > space.width else np.append(kept, rows[most:])
    return rows


def _spanning(rows: Rows, differences: Vector) -> Rows:
    """Return the first row, and those whose `differences` from it are independent."""
    return rows.take(np.append(0, _by_reflections(differences)[0] + 1))


def _by_reflections(X: Vector) -> tuple[Rows, Inverse]:
    """QR gives the Cholesky factor of XXᵀ without squaring its condition number."""
    if not len(X):
        return np.arange(0), np.asarray
    R, order, *_ = lapack.dgeqp3(X.T, lwork=64 * (len(X) + 1), overwrite_a=1)
    pivots = abs(R.diagonal())
    rank = np.count_nonzero(pivots > DEPENDENT_ROW * pivots[0])
    R = np.asfortranarray(R[:rank, :rank])
    return order[:rank] - 1, lambda r: lapack.dpotrs(R, r)[0]


def _by_gram(G: Vector, scale: Scalar, bits: int | None, independent: bool) -> tuple[Rows, Inverse]:
    if not len(G) or not G.diagonal().max() > 0:
        return np.arange(0), np.asarray
    if not is_rational(G):
        tolerance = 8 * UNIT * max(scale, G.diagonal().max()) * np.sqrt(len(G))
        R, order, rank, _ = lapack.dpstrf(G.T, lower=1, tol=tolerance, overwrite_a=1)
        R = np.asfortranarray(R[:rank, :rank])
        return order[:rank] - 1, lambda r: lapack.dpotrs(R, r, lower=1)[0]
    kept = np.arange(len(G))
    if not independent:
        kept = pivoted_cholesky(floats(G / G.diagonal().max()), DEPENDENT_FOR_RATIONALS)[1]
    return kept, definite_inverse(G[np.ix_(kept, kept)], bits)
