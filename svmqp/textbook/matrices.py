"""Inverses and roots of semidefinite data, which follow the parameters that they are made of."""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg
import scipy.sparse as sp

# A matrix with a unit diagonal is inverted only if its condition number is below 1 over this,
# which leaves half the digits.
LEAST_RCOND = 1e-8


def factor(matrix: Any) -> Any:
    """Return L with LLᵀ the matrix, or None if that is not safely positive definite."""
    matrix = matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)
    if not np.all(matrix.diagonal() > 0):
        return None
    units = np.sqrt(matrix.diagonal())
    scaled = matrix / units / units[:, None]
    lower, failed = scipy.linalg.lapack.dpotrf(scaled, lower=True)
    if failed:
        return None
    rcond, _ = scipy.linalg.lapack.dpocon(lower, np.abs(scaled).sum(axis=0).max(), uplo="L")
    return units[:, None] * lower if rcond > LEAST_RCOND else None


def inverse_factor(matrix: Any) -> Any:
    """Return R with RᵀR the inverse."""
    return scipy.linalg.lapack.dtrtri(factor(matrix), lower=True)[0]


def inverse(matrix: Any) -> Any:
    """Return the pseudo-inverse."""
    return scipy.linalg.pinvh(matrix.toarray() if sp.issparse(matrix) else matrix)


def root(matrix: Any) -> Any:
    """Return the symmetric square root, taking eigenvalues within rounding of zero as zero."""
    values, vectors = np.linalg.eigh(matrix.toarray() if sp.issparse(matrix) else matrix)
    noise = len(values) * np.finfo(float).eps * values.max()
    return vectors * np.sqrt(np.where(values > noise, values, 0)) @ vectors.T


class OfMatrix(cp.atoms.atom.Atom):  # type: ignore[misc]
    """One of the functions above, of an expression without variables. cvxpy only evaluates it."""

    def __init__(self, matrix: cp.Expression, function: Any) -> None:
        self.function = function
        super().__init__(matrix)

    def get_data(self) -> list[Any]:
        return [self.function]

    def name(self) -> str:
        return f"{self.function.__name__}({self.args[0].name()})"

    def numeric(self, values: list[Any]) -> Any:
        return self.function(values[0])

    def shape_from_args(self) -> tuple[int, ...]:
        return tuple(self.args[0].shape)

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False

    def _never(self, *_: Any) -> bool:
        return False

    is_atom_convex = is_atom_concave = is_incr = is_decr = _grad = _never
