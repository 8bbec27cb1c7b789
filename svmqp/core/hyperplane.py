"""A trained model on its own: everything that scoring new rows needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.core import inputs
from svmqp.core.arithmetic import (
    UNIT,
    Matrix,
    Rows,
    Scalar,
    Vector,
    floats,
    rational,
    rational_product,
    rationals,
)
from svmqp.core.instance import Answer
from svmqp.core.kernel_space import KernelSpace
from svmqp.core.kernels import Kernel
from svmqp.core.matrix_space import MatrixSpace, dense
from svmqp.core.problem import SVMProblem
from svmqp.core.rational import BITS, rational_kernel
from svmqp.errors import InputError

# A score whose float64 error may pass this, relative to max(1, |score|), is redone in rationals.
SCORE_TOLERANCE = 1e-6
# That is only tried up to this many coefficients; larger models were certified in float64.
MOST_LONG_COEFFICIENTS = 2000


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
    def of(cls, problem: SVMProblem, answer: Answer, *, decimal: bool = False) -> "Hyperplane":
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
        doubtful = np.flatnonzero(error > SCORE_TOLERANCE * np.maximum(1, abs(scores)))
        if len(self.coefficients) <= MOST_LONG_COEFFICIENTS:
            for start in range(0, len(doubtful), 1024):
                rows = doubtful[start : start + 1024]
                scores[rows] = floats(self._rational_scores(dense(source[rows])))
        return scores

    @cached_property
    def _support_space(self) -> KernelSpace:
        points = inputs.matrix_space(self.support_vectors, allow_tiny=True)
        return KernelSpace(self.kernel, points)

    def _stored_values(self, X: Matrix) -> Vector:
        if self.kernel.function is None:
            return dense(X[:, self.support])
        return self.kernel.values(X, self._support_space.points.X)

    def _float_scores(self, points: MatrixSpace) -> tuple[Vector, Any]:
        answer = Answer(self.coefficients, self.b, np.empty(0))
        if self.kernel.name == "linear":
            space = points.centred()
            answer = answer.seen_from(space.origin)
            scores, error = space.bounded_scores(answer.w)
        elif self.kernel.name in ("precomputed", "callable"):
            answer = answer.as_floats()
            values = MatrixSpace(self._stored_values(points.factor().features))
            scores, error = values.bounded_scores(answer.w)
        else:
            answer = answer.as_floats()
            scores, error = self._support_space.scores_of(points, answer.w)
        return scores + answer.b, error + UNIT * abs(answer.b)

    def _rational_scores(self, X: Vector) -> Vector:
        coefficients = rationals(self.coefficients)
        if self.kernel.name in ("precomputed", "callable"):
            X = self._stored_values(X)
        values = rationals(X, decimal=self.decimal)
        if self.kernel.name not in ("linear", "precomputed", "callable"):
            vectors = rationals(dense(self.support_vectors), decimal=self.decimal)
            bits = BITS + int(abs(coefficients).sum().ceil()).bit_length()
            kernel = rational_kernel(self.kernel, decimal=self.decimal)
            values = kernel.rational_values(values, vectors, bits)
        return np.asarray(rational_product(values, coefficients) + rational(self.b))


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
