"""A trained model on its own: everything that scoring new rows needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.core import inputs, long_kernel
from svmqp.core.arithmetic import (
    UNDERFLOW,
    UNIT,
    Matrix,
    Rows,
    Scalar,
    Vector,
    floats,
    rational,
    rational_product,
    rationals,
    to_float,
)
from svmqp.core.instance import Answer
from svmqp.core.kernel_space import KernelSpace
from svmqp.core.kernels import Kernel
from svmqp.core.matrix_space import MatrixSpace, dense
from svmqp.core.problem import Problem
from svmqp.core.rational import BITS, LONG_VALUES
from svmqp.core.statement import Machine
from svmqp.core.unrounded import rational_kernel
from svmqp.errors import InputError

# A score whose float64 error may pass this, relative to it and to its unit, gets more digits.
SCORE_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Hyperplane:
    """The function x ↦ w·x + b, or x ↦ Σⱼ βⱼk(x, xⱼ) + b.

    Attributes
    ----------
    coefficients, b
        w, or the non-zero βⱼ, as floats or rationals.
    support, support_vectors
        Under a kernel, the input rows with βⱼ ≠ 0 and their points.
    d
        The number of columns that new rows must have.
    decimal
        Whether floats stand for the decimals that they print as.
    """

    kernel: Kernel
    coefficients: Vector
    b: Scalar
    d: int
    support: Rows | None = None
    support_vectors: Matrix = None
    decimal: bool = False

    @classmethod
    def of(cls, problem: Problem, answer: Answer, *, decimal: bool = False) -> "Hyperplane":
        """Return the plane of an answer to `problem.instance`."""
        if problem.kernel.name == "linear":
            return cls(problem.kernel, answer.w, answer.b, problem.d, decimal=decimal)
        used = np.flatnonzero(answer.w) if answer.w.any() else np.arange(1)
        support = problem.rows[used]
        vectors = None if problem.kernel.name == "precomputed" else problem.source[support]
        return cls(problem.kernel, answer.w[used], answer.b, problem.d, support, vectors, decimal)

    def scores(self, X: Any) -> Vector:
        """Return the score of each row of X, in float64."""
        source = inputs.read_matrix(X)
        if source.shape[1] != self.d:
            raise InputError(f"X has {source.shape[1]:,} columns, but the model has {self.d:,}.")
        points = inputs.matrix_space(source, allow_tiny=True)
        with np.errstate(over="ignore", invalid="ignore"):
            scores, error = self._float_scores(points)
        require_finite(scores)
        # The unit is read off the scores, so that a saved model gives the very same ones.
        unit = min(1.0, float(np.median(np.maximum(abs(scores) - error, 0))))
        doubtful = np.flatnonzero(self._in_doubt(scores, error, unit))
        step = max(1, min(1024, LONG_VALUES // len(self.coefficients)))
        for start in range(0, len(doubtful), step):
            rows = doubtful[start : start + step]
            scores[rows] = self._long_scores(source[rows], unit)
        return scores

    @property
    def blur(self) -> float:
        """What rounding leaves of a score of 0, which is a sum that cancels b."""
        return 4 * (len(self.coefficients) + 16) * UNIT * abs(to_float(self.b))

    def predictions(self, machine: Machine, classes: Vector | None, scores: Vector) -> Vector:
        """Return the value or the label that each score stands for.

        One class gives −1 for an outlier. Many of its rows lie on the boundary, and they are none.
        """
        if machine.tube:
            return scores
        if classes is None:
            return np.where(scores < -self.blur, -1, 1)
        return np.asarray(classes[(scores > 0).astype(int)])

    @cached_property
    def _support_space(self) -> KernelSpace:
        points = inputs.matrix_space(self.support_vectors, allow_tiny=True)
        return KernelSpace(self.kernel, points)

    def _stored_values(self, X: Matrix) -> Vector:
        if self.kernel.function is None:
            return dense(X[:, self.support])
        return self.kernel.values(X, self._support_space.points.X)

    def _float_scores(self, points: MatrixSpace) -> tuple[Vector, Any]:
        w, b = floats(self.coefficients), self.b
        if self.kernel.name == "linear":
            space = points.centred()
            if space.origin is not None:
                b = rational(b) + rationals(space.origin) @ rationals(self.coefficients)
            scores, error = space.bounded_scores(w)
        elif self.kernel.is_stored:
            values = MatrixSpace(self._stored_values(points.factor().features))
            scores, error = values.bounded_scores(w)
        else:
            scores, error = self._support_space.scores_of(points, w)
        return scores + to_float(b), error + UNIT * abs(to_float(b))

    def _long_scores(self, X: Matrix, unit: float) -> Vector:
        """Use 30 digits of the kernel's values if they are enough, and otherwise rationals."""
        formula = self.kernel.name != "linear" and not self.kernel.is_stored
        given = (X, self.support_vectors)
        stored = formula and not self.decimal and all(each.dtype != object for each in given)
        if stored and long_kernel.reaches(self.kernel):
            columns = long_kernel.kernel_columns(
                self.kernel, *(each.astype(float) for each in given)
            )
            exact, error = columns.times(rationals(self.coefficients))
            scores = floats(exact + rational(self.b))
            if not self._in_doubt(scores, floats(error), unit).any():
                return scores
        return floats(self._rational_scores(dense(X)))

    def _rational_scores(self, X: Vector) -> Vector:
        coefficients = rationals(self.coefficients)
        if self.kernel.is_stored:
            X = self._stored_values(X)
        values = rationals(X, decimal=self.decimal)
        if self.kernel.name != "linear" and not self.kernel.is_stored:
            vectors = rationals(dense(self.support_vectors), decimal=self.decimal)
            bits = BITS + int(abs(coefficients).sum().ceil()).bit_length()
            kernel = rational_kernel(self.kernel, decimal=self.decimal)
            values = kernel.rational_values(values, vectors, bits)
        return np.asarray(rational_product(values, coefficients) + rational(self.b))

    def _in_doubt(self, scores: Vector, error: Any, unit: float) -> Vector:
        """A score that is large only through b, as with far targets, is no excuse for error."""
        size = np.maximum(unit, np.minimum(abs(scores), abs(scores - to_float(self.b))))
        return np.asarray(error > SCORE_TOLERANCE * size + 4 * UNIT * abs(scores) + UNDERFLOW)


def require_finite(scores: Vector) -> None:
    """Refuse rows whose scores overflowed."""
    finite = np.isfinite(scores).reshape(len(scores), -1).all(axis=1)
    if not finite.all():
        raise InputError(f"The score of row {finite.argmin()} overflows. Its values are too large.")


def in_named_order(X: Any, names: tuple[str, ...] | None, kernel: Kernel) -> Any:
    """Put a DataFrame's columns in the order of the training data's, matching them by name."""
    given = tuple(map(str, getattr(X, "columns", ())))
    if names is None or given in ((), names) or kernel.name == "precomputed":
        return X
    places = {name: place for place, name in enumerate(given)}
    missing = [name for name in names if name not in places]
    if missing:
        raise InputError(f"X lacks the column {missing[0]!r}, which the model needs.")
    return X.iloc[:, [places[name] for name in names]]
