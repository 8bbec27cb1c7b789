"""The exact test of whether a symmetric rational matrix is positive semidefinite.

The reason is always of one kind: the matrix is a sum of squares plus a remainder whose diagonal
dominates. A float Cholesky factor gives the squares of a definite matrix, and exact elimination
those of a singular one.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq, fmpz, fmpz_mat

from svmqp.core.arithmetic import Vector, flint_entries, flint_matrix, floats

# A Cholesky factor's entries are below 2 and are kept to this many binary places.
FACTOR_BITS = 60
# Elimination's work is counted in bits written. This much takes some ten seconds.
MOST_WORK = 2e10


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
    scaled = matrix * scales * scales[:, None]
    found = _by_cholesky(scaled) or _by_elimination(scaled, work)
    return None if found is None else Squares(scales, *found)


def _by_cholesky(matrix: Vector) -> tuple[list[Any], list[list[Any]]] | None:
    """Factor the matrix less half its least eigenvalue, which is left to dominate the rounding."""
    rounded = floats(matrix)
    if not (rounded.size and np.abs(rounded).max() <= 4):
        return None
    margin = np.linalg.eigvalsh(rounded)[0] / 2
    if margin <= 0:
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


def _by_elimination(matrix: Vector, work: float) -> tuple[list[Any], list[list[Any]]] | None:
    """Take out one square after another, in integers (Bareiss), until nothing is left."""
    n = len(matrix)
    rest, denominator = flint_matrix(matrix).numer_denom()
    previous, weights, vectors = fmpz(1), [], []
    while not rest.is_zero():
        diagonal = [rest[i, i] for i in range(n)]
        pivot = max(diagonal)
        work -= n * n * (pivot.bit_length() + 64) * math.log2(pivot.bit_length() + 2) / 8
        if min(diagonal) < 0 or pivot == 0 or work < 0:
            return None
        place = diagonal.index(pivot)
        vectors.append([rest[place, j] for j in range(n)])
        weights.append(fmpq(1, pivot * previous * denominator))
        row = fmpz_mat([vectors[-1]])
        rest, previous = (rest * pivot - row.transpose() * row) / previous, pivot
    return weights, vectors
