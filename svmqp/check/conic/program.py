"""The numbers that a proof is about.

minimise ½uᵀPu + qᵀu + r   subject to   s = Au + b ∈ K
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.check.conic.cones import Batch, Kind
from svmqp.check.conic.exact import ExactMatrix, dot
from svmqp.core.arithmetic import Scalar, Vector, rational, rationals


@dataclass(frozen=True, eq=False)
class ConicProgram:
    """Float64 data, each number taken exactly. P and A are sparse, and P is symmetric.

    Every row belongs to one of the `cones`.
    """

    P: Any
    q: Vector
    r: float
    A: Any
    b: Vector
    cones: list[Batch]

    @cached_property
    def exact_P(self) -> ExactMatrix:
        """P, for products without rounding."""
        return ExactMatrix(self.P)

    @cached_property
    def exact_A(self) -> ExactMatrix:
        """A, for products without rounding."""
        return ExactMatrix(self.A)

    @cached_property
    def exact_At(self) -> ExactMatrix:
        """Aᵀ, for products without rounding."""
        return ExactMatrix(self.A.T)

    @cached_property
    def equalities(self) -> Vector:
        """Marks the rows with s = 0."""
        return self._rows_of(Kind.ORIGIN)

    @cached_property
    def linear(self) -> Vector:
        """Marks the rows with s = 0 or s ≥ 0. All are such in an LP or a QP."""
        return np.asarray(self.equalities | self._rows_of(Kind.HALF_LINE))

    @cached_property
    def units(self) -> Vector:
        """For each unknown, the least size at which it matches a constant of the data, up to 1.

        It serves where an optimum is 0 and so has no size. No answer can sway it.
        """
        A, P = sp.coo_array(self.A), self.P.diagonal()
        with np.errstate(all="ignore"):
            sizes = np.where((self.q != 0) & (P > 0), np.abs(self.q) / P, np.inf)
            matching = np.abs(self.b[A.row] / A.data)
        np.minimum.at(sizes, A.col[matching > 0], matching[matching > 0])
        known = np.isfinite(sizes)
        return np.minimum(np.where(known, sizes, sizes[known].max() if known.any() else 1), 1)

    def objective(self, u: Vector) -> Scalar:
        """Return ½uᵀPu + qᵀu + r for a rational u."""
        return dot(u, self.exact_P @ u) / 2 + dot(rationals(self.q), u) + rational(self.r)

    def slack(self, u: Vector) -> Vector:
        """Return Au + b for a rational u."""
        return np.asarray(self.exact_A @ u + rationals(self.b))

    def holds(self, s: Vector, *, dual: bool = False) -> bool:
        """Tell whether a rational `s` is in K, or in its dual cone."""
        return all(cone.members(s[cone.rows], dual=dual).all() for cone in self.cones)

    def _rows_of(self, kind: Kind) -> Vector:
        mask = np.zeros(len(self.b), dtype=bool)
        for cone in self.cones:
            mask[cone.rows] = cone.kind is kind
        return mask
