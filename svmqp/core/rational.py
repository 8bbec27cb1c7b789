"""Spaces of rational vectors, for exact answers and for bounds that float64 cannot give."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from svmqp.core.arithmetic import (
    UNIT,
    Matrix,
    Rows,
    Scalar,
    Vector,
    flint_entries,
    flint_matrix,
    rational,
    rational_product,
    rationals,
    root_above,
    zeros_like,
)
from svmqp.core.clock import checkpoint
from svmqp.core.digits import Digits, Limbs
from svmqp.core.kernels import Kernel
from svmqp.core.long_kernel import Columns
from svmqp.core.matrix_space import MatrixSpace, dense, prepare_block
from svmqp.core.memory import require_memory
from svmqp.core.space import Factor, Space

# Irrational kernel values are enclosed to this many bits, unless a caller asks for more.
BITS = 256
# What one rational of that length takes, with its place in an array and in FLINT's copy.
BYTES_PER_RATIONAL = 300
# So many long kernel values are worked out at once, and kept in all (about 200 MB).
LONG_VALUES = 5_000_000


class RationalMatrixSpace(Space):
    """Rational rows with the ordinary inner product. Nothing is rounded."""

    linear = True
    rounding = 0

    def __init__(self, X: Vector, origin: Vector | None = None) -> None:
        self._rows, self.origin = X, origin
        self.n, self.width = X.shape

    @cached_property
    def X(self) -> Vector:
        """The rows, measured from the origin."""
        return self._rows if self.origin is None else self._rows - rationals(self.origin)

    @cached_property
    def _matrix(self) -> Any:
        return flint_matrix(self.X)

    @cached_property
    def radius(self) -> Scalar:
        return root_above((self.X * self.X).sum(axis=1).max())

    def bounded_scores(self, w: Vector) -> tuple[Vector, Any]:
        checkpoint()
        return flint_entries(self._matrix * flint_matrix(w)).ravel(), 0

    def combine(self, a: Vector) -> Vector:
        checkpoint()
        used = np.flatnonzero(a)
        return rational_product(self.X[used].T, a[used])

    def gram(self, rows: Rows, columns: Rows) -> Vector:
        return rational_product(self.X[rows], self.X[columns].T)

    def take(self, rows: Rows) -> "RationalMatrixSpace":
        return RationalMatrixSpace(self.X[rows])

    def keys(self) -> list[Any]:
        return list(map(str, self.X.tolist()))

    def factor(self) -> Factor:
        return Factor(self.X)

    def moments(self, weights: Vector) -> Vector:
        extended = np.column_stack([self.X, zeros_like(weights) + 1])
        return rational_product(extended.T * weights, extended)


class ExactMatrixSpace(RationalMatrixSpace):
    """Float64 rows, dense or sparse, taken exactly. Products need no rational for each entry."""

    _rows: Matrix

    @cached_property
    def X(self) -> Vector:
        require_memory(BYTES_PER_RATIONAL * self.entries, "Holding the rows in rationals", "")
        return RationalMatrixSpace(rationals(dense(self._rows)), self.origin).X

    @cached_property
    def _digits(self) -> Digits:
        return Digits.of(self._rows)

    @cached_property
    def radius(self) -> Scalar:
        return rational(MatrixSpace(prepare_block(self._rows, self.origin)).radius * (1 + 4 * UNIT))

    def bounded_scores(self, w: Vector) -> tuple[Vector, Any]:
        scores = self._digits.times(Limbs.of(w))
        return scores if self.origin is None else scores - rationals(self.origin) @ w, 0

    def combine(self, a: Vector) -> Vector:
        w = self._digits.T.times(Limbs.of(a))
        return w if self.origin is None else w - rationals(self.origin) * a.sum()

    def take(self, rows: Rows) -> "ExactMatrixSpace":
        return ExactMatrixSpace(self._rows[rows], self.origin)


class _KernelVectors(Space):
    """Rational coefficients β under a kernel. `shift` and `conditional` are as in a `GramSpace`."""

    linear = False
    rounding = 0
    conditional = False
    largest: Scalar

    def product(self, beta: Vector) -> tuple[Vector, Any]:
        """Return Kβ without the shift, and its error."""
        raise NotImplementedError

    @property
    def radius(self) -> Scalar:
        return root_above((self.largest + self.shift) * (4 if self.conditional else 1))

    def bounded_scores(self, w: Vector) -> tuple[Vector, Any]:
        checkpoint()
        scores, error = self.product(w)
        if self.conditional:
            error = error + 4 * (self.largest + self.shift) * abs(w.sum())
        return scores + self.shift * w if self.shift else scores, error


class RationalKernelSpace(_KernelVectors):
    """Rational kernel values, exact or within `entry_error`, computed a column at a time and kept.

    Under a stored kernel X is the symmetric matrix itself.
    """

    def __init__(
        self, kernel: Kernel, X: Vector, bits: int, shift: Scalar = 0, *, conditional: bool = False
    ) -> None:
        self.kernel, self.X, self.bits = kernel, X, bits
        self.shift, self.conditional = shift, conditional
        self.n = self.width = len(X)
        self.entry_error = fmpq(1, 2**bits) if kernel.transcendental else 0
        # Equal points share one row and one column of kernel values.
        self._points, self._point_of = distinct(range(self.n) if kernel.is_stored else self.keys())
        self._columns: dict[int, Vector] = {}
        # Successive vectors mostly differ in a few entries, so scores are updated and not redone.
        self._last = (rationals(np.zeros(len(self._points))),) * 2

    def keys(self) -> list[Any]:
        return list(map(str, self.X.tolist()))

    def _values(self, rows: Rows, columns: Rows) -> Vector:
        """Return the kernel between distinct points, given by their places in `_points`."""
        new = sorted(set(columns.tolist()) - set(self._columns))
        if new:
            size = BYTES_PER_RATIONAL * len(new) * len(self._points)
            require_memory(size, "The kernel's values in rationals", "Use fewer rows.")
            X = self.X[self._points]
            stored = self.kernel.is_stored
            values = X[new] if stored else self.kernel.rational_values(X[new], X, self.bits)
            self._columns.update(zip(new, values, strict=True))
        return np.array([self._columns[j][rows] for j in columns.tolist()]).T

    @cached_property
    def largest(self) -> Scalar:
        if self.kernel.is_stored:
            return abs(self.X).max()
        if self.kernel.transcendental:
            return fmpq(1)
        longest = (self.X * self.X).sum(axis=1).max()
        inner = rational(self.kernel.gamma) * longest + abs(rational(self.kernel.coef0))
        return inner**self.kernel.degree

    def product(self, beta: Vector) -> tuple[Vector, Any]:
        total = zeros_like(beta, len(self._points))
        np.add.at(total, self._point_of, beta)
        base, scores = self._last
        if np.count_nonzero(total != base) >= np.count_nonzero(total):
            base = scores = zeros_like(total)
        moved = np.flatnonzero(total != base)
        if len(moved):
            columns = self._values(np.arange(len(total)), moved)
            scores = scores + rational_product(columns, total[moved] - base[moved])
            self._last = total, scores
        return scores[self._point_of], self.entry_error * abs(beta).sum()

    def gram(self, rows: Rows, columns: Rows) -> Vector:
        K = self._values(self._point_of[rows], self._point_of[columns])
        K[rows[:, None] == columns] += self.shift
        return K

    def take(self, rows: Rows) -> "RationalKernelSpace":
        X = self.X[np.ix_(rows, rows)] if self.kernel.is_stored else self.X[rows]
        return RationalKernelSpace(
            self.kernel, X, self.bits, self.shift, conditional=self.conditional
        )


class LongKernelSpace(_KernelVectors):
    """Kernel values of about 30 digits, multiplied exactly. It gives scores, but no matrix.

    `columns` makes the values between two sets of points, and `points` are this space's own.
    """

    def __init__(self, columns: Callable[[Rows, Rows], Columns], points: Rows, like: Any) -> None:
        self.columns, self.points, self.like = columns, points, like
        self.n = self.width = len(points)
        self.shift, self.conditional = rational(like.shift), like.conditional
        self.largest = rational(like.largest)
        self._kept: list[tuple[Rows, Columns]] = []
        self._last: tuple[Vector, Vector, Vector] = (rationals(np.zeros(self.n)),) * 3

    def against(self, others: Rows, beta: Vector) -> tuple[Vector, Vector]:
        """Return the scores, and their errors, of Σ βₖx[othersₖ] for points outside this space."""
        scores = error = zeros_like(beta, self.n)
        step = max(1, LONG_VALUES // self.n)
        for start in range(0, len(others), step):
            part = slice(start, start + step)
            more, their_error = self.columns(self.points, others[part]).times(beta[part])
            scores, error = scores + more, error + their_error
        return scores, error

    def product(self, beta: Vector) -> tuple[Vector, Any]:
        base, scores, error = self._last
        if np.count_nonzero(beta != base) >= np.count_nonzero(beta):
            base = scores = error = zeros_like(beta)
        change = beta - base
        new = np.asarray(change != 0)
        for places, _ in self._kept:
            new[places] = False
        places = np.flatnonzero(new)
        if 0 < len(places) <= LONG_VALUES // self.n - sum(len(each) for each, _ in self._kept):
            self._kept.append((places, self.columns(self.points, self.points[places])))
            places = places[:0]
        parts = [kept.times(change[own]) for own, kept in self._kept if change[own].any()]
        for more, their_error in (*parts, self.against(self.points[places], change[places])):
            scores, error = scores + more, error + their_error
        if np.count_nonzero(base) or np.count_nonzero(beta) > np.count_nonzero(self._last[0]) / 2:
            self._last = beta.copy(), scores, error
        return scores, error

    def gram(self, rows: Rows, columns: Rows) -> Vector:
        raise NotImplementedError

    def take(self, rows: Rows) -> "LongKernelSpace":
        return LongKernelSpace(self.columns, self.points[rows], self.like)


def distinct(keys: Iterable[Hashable]) -> tuple[Rows, Rows]:
    """Return where each distinct key first stands, and each key's place among those."""
    places: dict[Hashable, int] = {}
    groups = np.array([places.setdefault(key, len(places)) for key in keys])
    return np.unique(groups, return_index=True)[1], groups
