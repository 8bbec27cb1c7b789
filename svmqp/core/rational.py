"""The same problem in rationals, for exact answers and for bounds that float64 cannot give."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from svmqp.core.arithmetic import (
    Rows,
    Scalar,
    Vector,
    flint_entries,
    flint_matrix,
    floats,
    fraction,
    rational,
    rational_product,
    rationals,
    root_above,
    zeros_like,
)
from svmqp.core.instance import Instance
from svmqp.core.kernel_space import GramSpace, pivoted_cholesky
from svmqp.core.kernels import Kernel
from svmqp.core.matrix_space import dense
from svmqp.core.problem import SVMProblem
from svmqp.core.space import Space

# Irrational kernel values are enclosed to this many bits, unless a caller asks for more.
BITS = 256
# Up to this rank, a Gram matrix that is singular to float64 is tested exactly.
EXACTLY_TESTED_ROWS = 120


class RationalMatrixSpace(Space):
    """Rational rows with the ordinary inner product. Nothing is rounded."""

    linear = True
    rounding = 0

    def __init__(self, X: Vector) -> None:
        self.X = X
        self.n, self.width = X.shape

    @cached_property
    def _matrix(self) -> Any:
        return flint_matrix(self.X)

    @cached_property
    def radius(self) -> Scalar:
        return root_above((self.X * self.X).sum(axis=1).max())

    def bounded_scores(self, w: Vector) -> tuple[Vector, Any]:
        return flint_entries(self._matrix * flint_matrix(w)).ravel(), 0

    def combine(self, a: Vector) -> Vector:
        used = np.flatnonzero(a)
        return rational_product(self.X[used].T, a[used])

    def gram(self, rows: Rows, columns: Rows) -> Vector:
        return rational_product(self.X[rows], self.X[columns].T)

    def take(self, rows: Rows) -> "RationalMatrixSpace":
        return RationalMatrixSpace(self.X[rows])

    def moments(self, weights: Vector) -> Vector:
        extended = np.column_stack([self.X, zeros_like(weights) + 1])
        return rational_product(extended.T * weights, extended)


class RationalKernelSpace(Space):
    """Rational kernel values, computed a column at a time and kept.

    They are exact, or within `entry_error`. `shift` means what it does in `ImplicitSpace`, but
    here it is really added to the diagonal, so that the matrix is convex as it stands.
    """

    linear = False
    rounding = 0

    def __init__(self, kernel: Kernel, X: Vector, bits: int, shift: Scalar = None) -> None:
        self.kernel, self.X, self.bits, self.shift = kernel, X, bits, shift
        self.n = self.width = len(X)
        self.entry_error = fmpq(1, 2**bits) if kernel.transcendental else 0
        self._stored = kernel.name in ("precomputed", "callable")
        # Equal points share one row and one column of kernel values.
        self._points, self._point_of = (np.arange(self.n),) * 2
        if shift is None:
            self._points, self._point_of = distinct(map(str, X.tolist()))
        self._columns: dict[int, Vector] = {}
        # Successive vectors mostly differ in a few entries, so scores are updated and not redone.
        self._last = (rationals(np.zeros(len(self._points))),) * 2

    def _values(self, rows: Rows, columns: Rows) -> Vector:
        """Return the kernel between distinct points, given by their places in `_points`."""
        new = sorted(set(columns.tolist()) - set(self._columns))
        if new:
            X = self.X[self._points]
            values = X[new] if self._stored else self.kernel.rational_values(X[new], X, self.bits)
            values[np.arange(len(new)), new] += self.shift or 0
            self._columns.update(zip(new, values, strict=True))
        return np.array([self._columns[j][rows] for j in columns.tolist()]).T

    @cached_property
    def _largest(self) -> Scalar:
        if self._stored:
            return abs(self.X).max()
        if self.kernel.transcendental:
            return fmpq(1)
        longest = (self.X * self.X).sum(axis=1).max()
        inner = rational(self.kernel.gamma) * longest + abs(rational(self.kernel.coef0))
        return inner**self.kernel.degree

    @property
    def radius(self) -> Scalar:
        return root_above(self._largest if self.shift is None else 4 * (self._largest + self.shift))

    def bounded_scores(self, w: Vector) -> tuple[Vector, Any]:
        total = zeros_like(w, len(self._points))
        np.add.at(total, self._point_of, w)
        base, scores = self._last
        if np.count_nonzero(total != base) >= np.count_nonzero(total):
            base = scores = zeros_like(total)
        moved = np.flatnonzero(total != base)
        if len(moved):
            columns = self._values(np.arange(len(total)), moved)
            scores = scores + rational_product(columns, total[moved] - base[moved])
            self._last = total, scores
        error = self.entry_error * abs(w).sum()
        if self.shift is not None:
            error += 4 * (self._largest + self.shift) * abs(w.sum())
        return scores[self._point_of], error

    def gram(self, rows: Rows, columns: Rows) -> Vector:
        return self._values(self._point_of[rows], self._point_of[columns])

    def take(self, rows: Rows) -> "RationalKernelSpace":
        X = self.X[np.ix_(rows, rows)] if self._stored else self.X[rows]
        return RationalKernelSpace(self.kernel, X, self.bits, self.shift)


def distinct(keys: Iterable[Hashable]) -> tuple[Rows, Rows]:
    """Return where each distinct key first stands, and each key's place among those."""
    places: dict[Hashable, int] = {}
    groups = np.array([places.setdefault(key, len(places)) for key in keys])
    return np.unique(groups, return_index=True)[1], groups


def rational_instance(
    problem: SVMProblem, *, decimal: bool = False, rows: Rows | None = None, bits: int = BITS
) -> Instance:
    """Return `problem.instance`, or some of its rows, in rationals.

    With `decimal`, each float is read as the decimal that it prints as.
    """
    problem.convexity.require()
    chosen = problem.rows if rows is None else problem.rows[rows]
    y = problem.y[chosen]
    given = problem.weights if problem.sample_weight is None else problem.sample_weight
    low, high = problem.class_costs(decimal=decimal)
    costs = rationals(given[chosen], decimal=decimal) * np.where(y > 0, high, low)
    space = _rational_space(problem, chosen, decimal, bits)
    return Instance(space, rationals(y), costs, problem.penalty)


def rational_kernel(kernel: Kernel, *, decimal: bool) -> Kernel:
    """Return the kernel with its parameters read as rationals."""
    gamma, coef0 = (fraction(rational(x, decimal=decimal)) for x in (kernel.gamma, kernel.coef0))
    return replace(kernel, gamma=gamma, coef0=coef0)


def _rational_space(problem: SVMProblem, chosen: Rows, decimal: bool, bits: int) -> Space:
    space, kernel = problem.instance.space, rational_kernel(problem.kernel, decimal=decimal)
    if isinstance(space, GramSpace) and kernel.function is not None:
        X = rationals(space.take(np.searchsorted(problem.rows, chosen)).K)
    else:
        X = dense(problem.source[chosen])
        X = rationals(X[:, chosen] if isinstance(space, GramSpace) else X, decimal=decimal)
    if kernel.name == "linear":
        return RationalMatrixSpace(X)
    X = (X + X.T) / 2 if isinstance(space, GramSpace) else X
    shift = problem.convexity.shift
    if shift is None:
        return RationalKernelSpace(kernel, X, bits)
    plain = RationalKernelSpace(kernel, X, bits, fmpq(0))
    if not shift or _is_exactly_convex(plain):
        return plain
    return RationalKernelSpace(kernel, X, bits, rational(shift))


def _is_exactly_convex(space: RationalKernelSpace) -> bool:
    """A symmetric matrix is semidefinite when its characteristic polynomial alternates in sign."""
    if space.entry_error:
        return False
    K = space.gram(np.arange(space.n), np.arange(space.n))
    G = (K - K[0] - K[:, :1] + K[0, 0])[1:, 1:]
    if len(G) > EXACTLY_TESTED_ROWS:
        G = _core_of(G)
    return G is not None and all(term >= 0 for term in flint_matrix(-G).charpoly().coeffs())


def _core_of(G: Vector) -> Vector | None:
    """Return a small block of G whose rows span all the others exactly, if there is one."""
    pivots = pivoted_cholesky(floats(G))[1]
    core = G[np.ix_(pivots, pivots)]
    if len(pivots) > EXACTLY_TESTED_ROWS or not flint_matrix(core).det():
        return None
    for columns in (slice(8), slice(None)):  # A few columns first, since most matrices fail.
        shares = flint_matrix(core).solve(flint_matrix(G[pivots, columns]))
        if flint_matrix(G[:, pivots]) * shares != flint_matrix(G[:, columns]):
            return None
    return np.asarray(core)
