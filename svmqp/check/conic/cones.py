"""Whether a rational point lies in a cone, or in its dual.

Exponentials and powers are enclosed in balls. A point too near the edge to tell counts as outside.
"""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np
from flint import arb, ctx, fmpq

from svmqp.check.conic.exact import summable
from svmqp.core.arithmetic import Rows, Scalar, Vector, rationals
from svmqp.core.semidefinite import is_semidefinite

BALL_BITS = 160


class Kind(Enum):
    """The cones, with their coordinates in order."""

    ORIGIN = "s = 0"
    HALF_LINE = "s ≥ 0"
    SECOND_ORDER = "‖x‖ ≤ t, for (t, x)"
    ROTATED = "‖x‖² ≤ 2tu and t, u ≥ 0, for (t, u, x)"
    EXPONENTIAL = "the closure of y·exp(x/y) ≤ z and y > 0, for (x, y, z)"
    POWER = "|z| ≤ Π wᵢ^αᵢ and w ≥ 0, for (w, z)"
    SEMIDEFINITE = "S + Sᵀ ⪰ 0, for the entries of S"


@dataclass(frozen=True, eq=False)
class Batch:
    """Cones of one kind and size. Each line of `rows` lists one cone's places in a long vector.

    `alpha` holds a power cone's exponents. The last is taken as exactly 1 less the others.
    """

    kind: Kind
    rows: Rows
    alpha: Vector

    @property
    def is_linear(self) -> bool:
        """Whether these are plain equalities or inequalities."""
        return self.kind in (Kind.ORIGIN, Kind.HALF_LINE)

    @property
    def inward(self) -> Vector:
        """A direction, for one cone, that leads into its interior from any of its points."""
        width = self.rows.shape[1]
        if self.kind is Kind.SEMIDEFINITE:
            return np.asarray(np.eye(math.isqrt(width)).ravel())
        if self.kind is Kind.EXPONENTIAL:
            return np.array([-1.0, 1.0, 1.0])
        raised = {Kind.ROTATED: 2, Kind.POWER: width - 1}.get(self.kind, 1)
        return np.where(np.arange(width) < raised, 1.0, 0.0)

    def within(self, rows: Vector) -> "Batch":
        """Return the cones whose rows are all marked."""
        kept = rows[self.rows].all(axis=1)
        return Batch(self.kind, self.rows[kept], self.alpha[kept])

    def members(self, lines: Vector, *, dual: bool = False) -> Vector:
        """Tell of each line of rationals whether it is in its cone, or in that cone's dual."""
        if self.kind is Kind.ORIGIN:
            return np.asarray((lines[:, 0] == 0) | dual)
        if self.kind is Kind.HALF_LINE:
            return np.asarray(lines[:, 0] >= 0)
        with ctx.workprec(BALL_BITS):
            found = [self._has(v, alpha, dual) for v, alpha in zip(lines, self.alpha, strict=True)]
        return np.array(found, dtype=bool)

    def _has(self, v: Vector, alpha: Vector, dual: bool) -> bool:
        v = summable(v)[0]  # A cone does not notice a positive factor.
        if self.kind is Kind.SECOND_ORDER:
            return bool(v[0] >= 0 and v[1:] @ v[1:] <= v[0] ** 2)
        if self.kind is Kind.ROTATED:
            return bool(v[0] >= 0 and v[1] >= 0 and v[2:] @ v[2:] <= 2 * v[0] * v[1])
        v = v * fmpq(1)
        if self.kind is Kind.EXPONENTIAL:
            return _is_exponential(v[0] - v[1], -v[0], v[2]) if dual else _is_exponential(*v)
        if self.kind is Kind.POWER:
            exponents = rationals(alpha)
            exponents[-1] = 1 - exponents[:-1].sum()
            if not np.all(exponents > 0):
                return False
            return _is_power(v[:-1] / exponents if dual else v[:-1], v[-1], exponents)
        S = v.reshape(math.isqrt(len(v)), -1)
        return (not dual or np.array_equal(S, S.T)) and is_semidefinite(S + S.T)


def _is_exponential(x: Scalar, y: Scalar, z: Scalar) -> bool:
    if y <= 0 or z <= 0:
        return bool(y == 0 and x <= 0 and z >= 0)
    return bool(arb(x / y) <= arb(z / y).log())


def _is_power(w: Vector, z: Scalar, exponents: Vector) -> bool:
    if z == 0 or not np.all(w > 0):
        return bool(z == 0 and np.all(w >= 0))
    logarithms = (arb(a) * arb(each / abs(z)).log() for a, each in zip(exponents, w, strict=True))
    return bool(sum(logarithms) >= 0)
