"""The records that the builders, the solvers and the checker work on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from svmqp.core.arithmetic import (
    Matrix,
    Rows,
    Scalar,
    Vector,
    exact_sum,
    floats,
    is_rational,
    rational,
    rationals,
    to_float,
)
from svmqp.core.space import Space

Form: TypeAlias = Literal["primal", "dual"]
Penalty: TypeAlias = Literal["hard", "hinge", "squared_hinge"]
FORMS: tuple[Form, Form] = ("primal", "dual")


@dataclass(frozen=True, eq=False)
class Answer:
    """A candidate (w, b, α). Under a kernel, w holds the coefficients β.

    A float answer may have a rational b, since far from the origin b needs more digits than w.
    """

    w: Vector
    b: Scalar
    alpha: Vector

    @property
    def is_finite(self) -> bool:
        """Whether every number is finite, and small enough to square."""
        if is_rational(self.w):
            return True
        return bool(abs(self.w).sum() + abs(self.alpha).sum() + abs(to_float(self.b)) < 1e150)

    def as_floats(self) -> "Answer":
        """Return the nearest answer in float64."""
        return Answer(floats(self.w), to_float(self.b), floats(self.alpha))

    def as_rationals(self) -> "Answer":
        """Return the same answer in rationals."""
        return Answer(rationals(self.w), rational(self.b), rationals(self.alpha))

    def seen_from(self, origin: Vector | None) -> "Answer":
        """Return the same plane in float64, for rows measured from `origin`."""
        if origin is None:
            return self.as_floats()
        b = rational(self.b) + rationals(origin) @ rationals(self.w)
        return replace(self, b=b).as_floats()

    def moved_back(self, origin: Vector | None) -> "Answer":
        """Undo `seen_from`, keeping b as a rational if float64 would visibly round it."""
        if origin is None:
            return self
        b = rational(self.b) - rationals(origin) @ rationals(self.w)
        return replace(self, b=b if abs(b) > LONGEST_FLOAT_INTERCEPT else to_float(b))


# Rounding a larger b to float64 would move every score by more than 1e-13.
LONGEST_FLOAT_INTERCEPT = 1000


@dataclass(frozen=True, eq=False)
class Instance:
    """An SVM as solvers see it: minimise ½‖w‖² + Σ costᵢ·ξᵢᵖ over rows that all count.

    Attributes
    ----------
    space
        The rows. `X` gives them as a matrix.
    y
        The labels, −1 and +1.
    costs
        Each row's own C, which is positive. A hard margin ignores it.
    penalty
        "hard", "hinge" (p = 1) or "squared_hinge" (p = 2).
    """

    space: Space
    y: Vector
    costs: Vector
    penalty: Penalty
    exact_cost: Callable[[Vector], Scalar] | None = field(default=None, repr=False)

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.y)

    @property
    def X(self) -> Matrix:
        """The rows, or under a kernel features Φ with K = ΦΦᵀ."""
        return self.space.factor().features

    def total_cost(self, chosen: Vector) -> Scalar:
        """Return the exact sum of the costs where `chosen` is true, before they were rounded."""
        return exact_sum(self.costs[chosen]) if self.exact_cost is None else self.exact_cost(chosen)

    def take(self, rows: Rows) -> "Instance":
        """Return the SVM on the given rows."""
        return Instance(self.space.take(rows), self.y[rows], self.costs[rows], self.penalty)

    def with_space(self, space: Space) -> "Instance":
        """Return the same SVM on another view of its rows."""
        return self if space is self.space else replace(self, space=space)

    def is_free(self, alpha: Vector, rows: Rows | slice = slice(None)) -> Vector:
        """Tell which of the multipliers of `rows` lie strictly between their bounds."""
        return np.asarray(
            (alpha > 0) & (alpha < self.costs[rows] if self.penalty == "hinge" else True)
        )

    def shortfalls(self, w: Vector, b: Scalar) -> Vector:
        """Return zᵢ = 1 − yᵢ(w·xᵢ + b), which is positive inside the margin."""
        z = self.space.scores(w) + b
        z *= self.y
        return np.asarray(np.subtract(1, z, out=z))
