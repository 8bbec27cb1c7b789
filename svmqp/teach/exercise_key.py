"""The answer key of an exercise: all of its optima, in fractions."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq_mat

from svmqp.core.arithmetic import Rows, Vector, fractions, rationals
from svmqp.core.machines import SVMProblem
from svmqp.teach.exercise_answers import steps_inside
from svmqp.teach.exercise_writing import numbered

QUADRATIC: dict[str, Any] = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}


def gram(A: Vector, B: Vector, *, quadratic: bool) -> Vector:
    """Return a·b, or (a·b + 1)²."""
    return np.asarray((A @ B.T + 1) ** 2 if quadratic else A @ B.T)


@dataclass(frozen=True, eq=False)
class Key:
    """Integer or rational data with one optimum. The others follow from it.

    Attributes
    ----------
    X, y, C, quadratic
        The problem. C is None for a hard margin, and `quadratic` selects the kernel (x·z + 1)².
    alpha, b
        An optimum, with b in the middle of `b_interval`.
    first_row
        The number that the sheet gives to the first row.
    """

    X: Vector
    y: Vector
    C: Fraction | None
    quadratic: bool
    alpha: Vector
    b: Fraction
    first_row: int = 0

    @cached_property
    def problem(self) -> SVMProblem:
        """The SVM."""
        return SVMProblem(self.X, self.y, self.C, **(QUADRATIC if self.quadratic else {}))

    def rows(self, rows: Iterable[Any]) -> str:
        """Name rows as the sheet numbers them."""
        return numbered("row", rows, self.first_row)

    @cached_property
    def K(self) -> Vector:
        """The Gram matrix."""
        return gram(self.X, self.X, quadratic=self.quadratic)

    @cached_property
    def Q(self) -> Vector:
        """The dual's matrix yᵢyⱼKᵢⱼ."""
        return np.asarray(np.outer(self.y, self.y) * self.K)

    @cached_property
    def w(self) -> Vector:
        """Σαᵢyᵢxᵢ. Under the kernel it is the coefficients βᵢ = αᵢyᵢ, as in `check_kkt`."""
        beta = self.alpha * self.y
        return np.asarray(beta if self.quadratic else beta @ self.X)

    @cached_property
    def margins(self) -> Vector:
        """yᵢ·scoreᵢ."""
        return np.asarray(self.Q @ self.alpha + self.y * self.b)

    @property
    def slacks(self) -> Vector:
        """ξᵢ."""
        return np.asarray((1 - self.margins) * (self.margins < 1))

    @property
    def norm_sq(self) -> Fraction:
        """‖w‖²."""
        return Fraction(self.alpha @ self.Q @ self.alpha)

    @property
    def objective(self) -> Fraction:
        """The primal's value."""
        return Fraction(self.norm_sq / 2 + (self.C or 0) * self.slacks.sum())

    @property
    def bounded(self) -> Rows:
        """The rows with α = C."""
        return np.flatnonzero(self.alpha == self.C)

    @property
    def free(self) -> Rows:
        """The rows with 0 < α < C."""
        return np.setdiff1d(np.flatnonzero(self.alpha), self.bounded)

    @cached_property
    def b_interval(self) -> tuple[Fraction, Fraction]:
        """The optimal b: α < C needs yᵢ·scoreᵢ ≥ 1, and α > 0 needs yᵢ·scoreᵢ ≤ 1."""
        on_margin = self.b + self.y * (1 - self.margins)
        can_rise, can_fall, positive = self.alpha != self.C, self.alpha > 0, self.y > 0
        lows = on_margin[np.where(positive, can_rise, can_fall)]
        highs = on_margin[np.where(positive, can_fall, can_rise)]
        return max(lows), min(highs)

    @cached_property
    def directions(self) -> list[Vector]:
        """A basis of the changes to α, on rows at the margin, that keep w and Σαᵢyᵢ."""
        off_margin = np.eye(len(self.y), dtype=int)[self.margins != 1]
        kept = fmpq_mat(rationals(np.vstack([self.Q, self.y, off_margin])).tolist())
        basis, count = kept.numer_denom()[0].nullspace()
        return [fractions(np.array(row)) for row in basis.transpose().tolist()[:count]]

    @cached_property
    def alpha_ends(self) -> tuple[Vector, Vector]:
        """The ends of the segment of optimal α, which are equal if the optima are no segment."""
        if len(self.directions) != 1:
            return self.alpha, self.alpha
        (direction,) = self.directions
        # No α exceeds Σα = ‖w‖² under a hard margin.
        cap = np.full(len(self.y), self.C or self.norm_sq)
        steps = steps_inside(self.alpha, direction, 0 * cap, cap)
        assert steps is not None
        return self.alpha + steps[0] * direction, self.alpha + steps[1] * direction
