"""The exact test of whether a symmetric rational matrix is positive semidefinite.

The reason is always of one kind: the matrix is a sum of squares plus a remainder whose diagonal
dominates. A float Cholesky factor gives the squares of a definite matrix, and exact elimination
those of a singular one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq, fmpz_mat

from svmqp.core.arithmetic import UNIT, Vector, flint_entries, flint_matrix, floats

# A Cholesky factor's entries are below 2 and are kept to this many binary places.
FACTOR_BITS = 60
# Elimination's work is counted in operations on short fractions. This much takes some ten seconds.
MOST_WORK = 1e7
# An eigenvalue this far below 0, for each row, is not rounding, and spares the elimination.
PLAINLY_NEGATIVE = 1e-14

Terms = tuple[list[Any], list[list[Any]]]


@dataclass(frozen=True, eq=False)
class Squares:
    """Why M ⪰ 0: with D = diag(`scales`), DMD − Σₖ weightₖ·vₖvₖᵀ is diagonally dominant.

    The vₖ are the rows of `vectors`, and are integers. Scales and weights are positive.
    """

    scales: Vector
    weights: list[Any]
    vectors: list[list[Any]]


def is_semidefinite(matrix: Vector, work: float = MOST_WORK) -> bool:
    """Tell whether the matrix is proved semidefinite. False also if `work` was not enough.

    >>> from svmqp.core.arithmetic import rationals
    >>> [is_semidefinite(rationals([[1, 1], [1, last]])) for last in (2.0, 1.0, 1 - 2.0**-53)]
    [True, True, False]
    """
    return as_squares(matrix, work) is not None


def as_squares(matrix: Vector, work: float = MOST_WORK) -> Squares | None:
    """Return the reason why a symmetric matrix of rationals is semidefinite, if one is found."""
    diagonal = [fmpq(entry) for entry in matrix.diagonal()]
    if any(entry < 0 for entry in diagonal):
        return None
    halves = [(entry.q.bit_length() - entry.p.bit_length()) // 2 for entry in diagonal]
    scales = np.array([fmpq(2) ** half for half in halves], dtype=object)
    scaled, (i, j) = np.full(matrix.shape, fmpq(0), dtype=object), np.nonzero(matrix)
    scaled[i, j] = matrix[i, j] * scales[i] * scales[j]
    rounded = floats(scaled)
    if np.abs(rounded).max(initial=0) > 4:  # The diagonal is below that.
        return None
    least = np.linalg.eigvalsh(rounded).min(initial=1)
    if least < -PLAINLY_NEGATIVE * len(matrix):
        return None
    found = _by_cholesky(scaled, rounded, least / 2) or _by_elimination(scaled, work)
    return None if found is None else Squares(scales, *found)


def _by_cholesky(matrix: Vector, rounded: Vector, margin: float) -> Terms | None:
    """Factor the matrix less a margin on its diagonal, which is left to dominate the rounding."""
    if margin <= UNIT or not len(matrix):
        return None
    try:
        factor = np.linalg.cholesky(rounded - margin * np.eye(len(rounded)))
    except np.linalg.LinAlgError:
        return None
    vectors = np.ldexp(factor.T, FACTOR_BITS).astype(np.int64).tolist()
    V, (whole, denominator) = fmpz_mat(vectors), flint_matrix(matrix).numer_denom()
    rest = flint_entries(whole * 4**FACTOR_BITS - V.transpose() * V * denominator)
    if np.all(2 * rest.diagonal() >= abs(rest).sum(axis=1)):
        return [fmpq(1, 4**FACTOR_BITS)] * len(vectors), vectors
    return None


def _by_elimination(rest: Vector, work: float) -> Terms | None:
    """Take out one square after another, the sparsest first, until nothing is left."""
    pattern, left = rest != 0, np.ones(len(rest), dtype=bool)
    counts, weights, vectors = pattern.sum(axis=1), [], []
    while left.any():
        place = int(np.argmin(np.where(left, counts, len(rest) + 1)))
        pivot, used = fmpq(rest[place, place]), np.flatnonzero(rest[place])
        left[place] = False
        if not used.size:
            continue
        work -= used.size**2 * (pivot.height_bits() + 500) ** 1.5 / 500**1.5
        if pivot <= 0 or work < 0:
            return None
        row, block = rest[place].copy(), np.ix_(used, used)
        rest[block] -= np.outer(row[used], row[used] / pivot)
        pattern[block] = rest[block] != 0
        counts[used] = pattern[used].sum(axis=1)
        if np.any(rest[used, used] < 0):
            return None
        whole, denominator = flint_matrix(row).numer_denom()
        vectors.append(whole.entries())
        weights.append(1 / (pivot * denominator**2))
    return weights, vectors
