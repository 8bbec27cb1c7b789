"""The two proofs about separability: a plane between the classes, or a point in both hulls."""

from dataclasses import dataclass

import numpy as np

from svmqp.check.bounds import read
from svmqp.core.arithmetic import Rows, Vector, floats, fractions
from svmqp.core.instance import Answer, Instance
from svmqp.core.matrix_space import dense
from svmqp.core.problem import Problem
from svmqp.core.unrounded import rational_instance
from svmqp.render import Block, Displayable, Table, number, vector

SHOWN_ROWS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Witness(Displayable):
    """A point in both classes' convex hulls, checked without rounding.

    Attributes
    ----------
    rows, y, weights
        Input rows, their labels as ±1, and `Fraction`s that add up to 1 within each class. The two
        classes' weighted means are the same point. With no intercept they may instead add up to 1
        in all, and then Σ weightᵢ·yᵢxᵢ = 0.
    exact_point
        That point as `Fraction`s. None under a kernel, where it lies in feature space.
    """

    rows: Rows
    y: Vector
    weights: Vector
    exact_point: Vector | None
    problem: Problem

    @property
    def point(self) -> Vector | None:
        """The common point in float64."""
        return None if self.exact_point is None else floats(self.exact_point)

    @property
    def is_about_origin(self) -> bool:
        """Whether it rules out only planes through the origin."""
        return bool(self.weights.sum() == 1)

    def sentence(self) -> str:
        """State the fact."""
        if self.is_about_origin:
            return (
                f"The origin is a mean of yᵢxᵢ over rows {vector(self.rows, 8)}, so no plane "
                "through it separates them."
            )
        if len(self.rows) == 2:
            return (
                f"Rows {self.rows[0]} and {self.rows[1]} are the same point with opposite labels."
            )
        where = "A point" if self.point is None else f"The point {vector(self.point)}"
        return (
            f"{where} lies in both classes' convex hulls, as a mean of rows {vector(self.rows, 8)}."
        )

    def blocks(self) -> list[Block]:
        lines = zip(self.rows[:SHOWN_ROWS], self.y, self.weights, strict=False)
        rows = [(str(row), f"{sign:+.0f}", number(weight)) for row, sign, weight in lines]
        rows += [("…", "", "")] * (len(self.rows) > SHOWN_ROWS)
        return [self.sentence(), Table(("row", "class", "weight"), rows)]


def checked_witness(
    problem: Problem, rows: Rows, weights: Vector, *, decimal: bool = False
) -> Witness | None:
    """Return the witness if the rational `weights` on `rows` of the instance really are one."""
    rows, weights = rows[weights != 0], weights[weights != 0]
    if not len(rows) or weights.min() < 0:
        return None
    svm = rational_instance(problem, rows=rows, decimal=decimal)
    balanced = svm.y @ weights == 0
    if not balanced and problem.intercept != "none":
        return None
    weights = (2 if balanced else 1) * weights / weights.sum()
    space, point = svm.space, None
    if space.linear:
        common = not space.combine(weights * svm.y).any()
        point = fractions(space.combine(weights * (svm.y > 0))) if balanced else None
    elif problem.kernel.transcendental:
        points = dense(problem.source[problem.rows[rows]])
        common = balanced and bool((points == points[0]).all())
    elif problem.kernel.is_stored and balanced and len(rows) == 2 and not problem.is_rounded:
        K = problem.given_matrix
        twins = np.array_equal(*K[rows]) and np.array_equal(*K[:, rows].T)
        common = twins or _is_null(svm, weights)
    else:
        common = _is_null(svm, weights)
    return (
        Witness(problem.rows[rows], floats(svm.y), fractions(weights), point, problem)
        if common
        else None
    )


def _is_null(svm: Instance, weights: Vector) -> bool:
    return svm.space.bounded_norm_sq(weights * svm.y) == (0, 0)


def unseparated_rows(svm: Instance, plane: Answer) -> Rows:
    """Return the rows that are not proved to lie strictly on their own side of the plane."""
    reading = read(svm, plane)
    return np.flatnonzero(~(reading.z + reading.error < 1))
