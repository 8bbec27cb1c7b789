"""Rows seen through a kernel: computed on demand, or stored as a Gram matrix."""

import copy
import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from svmqp.core.arithmetic import UNDERFLOW, UNIT, Matrix, Rows, Vector
from svmqp.core.kernels import Kernel
from svmqp.core.matrix_space import MatrixSpace, squared_norms
from svmqp.core.memory import require_memory
from svmqp.core.space import Factor, Panel, RowPanel, Space
from svmqp.core.tiles import TilePanel, Tiles, product_terms

# The error of NumPy's exp and tanh, in units of UNIT, with room to spare.
FUNCTION_ERROR = 8
# An RBF exponent is expanded into a matrix product only while that loses at most this many
# UNITs: on a typical row, and on the worst.
EXPANSION_TYPICAL = 4e3
EXPANSION_WORST = 1e7
# How many earlier passes a remembering space keeps.
REMEMBERED = 8
# Up to this many rows, a remembering space stores its whole Gram matrix.
STORED_ROWS = 400
# This many rows of a stored Gram matrix fit in a core's cache.
GATHERED_ROWS = 32
# The most entries of X that are prepared once for the tiles: 256 MB.
PREPARED_ENTRIES = 2**25


class ImplicitSpace(Space):
    """A space whose vectors are coefficients β, with scores Kβ.

    A `conditional` K is semidefinite only on Σβ = 0, and the error bounds then cover any Σβ ≠ 0.
    """

    linear = False
    conditional = False

    @property
    @abstractmethod
    def largest(self) -> float:
        """A bound on every |Kᵢⱼ|."""

    @abstractmethod
    def product(self, beta: Vector) -> tuple[Vector, Any]:
        """Return Kβ and its rounding error."""

    @property
    def radius(self) -> float:
        return math.sqrt(self.largest) * (2.01 if self.conditional else 1 + 4 * UNIT)

    def bounded_scores(self, w: Vector) -> tuple[Vector, Any]:
        scores, error = self.product(w)
        if self.conditional:
            error = error + 4.01 * self.largest * abs(math.fsum(w))
        return scores, error + UNDERFLOW

    def factor(self) -> Factor:
        return self._factor

    @cached_property
    def _factor(self) -> Factor:
        K = self.whole_gram()
        if not self.conditional:  # Each row is held to its own length.
            sizes = np.sqrt(K.diagonal()) + (K.diagonal() == 0)
            features, pivots = pivoted_cholesky(K / sizes / sizes[:, None])
            return Factor(features * sizes[:, None], pivots)
        return Factor(*pivoted_cholesky(K - K[0] - K[:, :1] + K[0, 0]), anchor=0)

    def from_factor(self, u: Vector, near: Vector | None = None) -> tuple[Vector, float]:
        factor = self.factor()
        beta = np.zeros(self.n) if near is None else near.copy()
        triangle = factor.features[factor.pivots]
        if triangle.any():
            left = u - beta @ factor.features
            beta[factor.pivots] += solve_triangular(triangle, left, lower=True, trans="T")
        if factor.anchor is None:
            return beta, 0.0
        beta[factor.anchor] -= beta.sum()
        return beta, -self.scores(beta)[factor.anchor]

    def condense(self, rows: Rows, mixes: list[Vector]) -> "GramSpace":
        size = len(rows) + len(mixes)
        require_memory(
            24 * size**2,
            f"The Gram matrix of the {size:,} rows near the margin",
            'Use solver="smo", which needs no such matrix.',
        )
        K = np.empty((size, size))
        K[: len(rows), : len(rows)] = self.gram(rows, rows)
        # Running sums, so that the last pass is remembered and serves the final check.
        running = [np.zeros(self.n), *map(self.scores, np.cumsum(mixes, axis=0) if mixes else [])]
        for k, mix in enumerate(mixes):
            scores = (running[k + 1] - running[k]) / mix.sum()
            column = [*scores[rows], *(other @ scores / other.sum() for other in mixes)]
            K[len(rows) + k] = K[:, len(rows) + k] = column
        return GramSpace(K, conditional=self.conditional)


class GramSpace(ImplicitSpace):
    """A stored, symmetric Gram matrix, which is semidefinite unless it is `conditional`."""

    def __init__(
        self, K: Vector, *, conditional: bool = False, shift: float = 0, entry_error: float = 0
    ) -> None:
        self.K, self.conditional, self.shift, self.entry_error = K, conditional, shift, entry_error
        self.n = self.width = len(K)

    @cached_property
    def _sizes(self) -> Vector:
        """r, with |Kᵢⱼ| ≤ rᵢrⱼ."""
        if self.conditional:
            return np.full(self.n, math.sqrt(max(self.K.max(), -self.K.min()) + self.entry_error))
        return np.asarray(np.sqrt(abs(self.K.diagonal()) + 2 * self.entry_error))

    @cached_property
    def largest(self) -> float:
        return float(self._sizes.max() ** 2 * (1 + 4 * UNIT))

    def scores(self, w: Vector) -> Vector:
        return np.asarray(self.K @ w)

    def product(self, beta: Vector) -> tuple[Vector, Any]:
        step, size = max(64, math.isqrt(self.n)), abs(beta)
        cuts = [slice(start, start + step) for start in range(0, self.n, step)]
        scores = np.asarray(sum(beta[cut] @ self.K[cut] for cut in cuts))
        terms = min(step, self.n) + len(cuts) + 2
        error = terms * UNIT * (self._sizes @ size) * self._sizes
        return scores, error + 1.01 * self.entry_error * size.sum()

    def gram(self, rows: Rows, columns: Rows) -> Vector:
        return submatrix(self.K, rows, columns)

    def shared_gram(self) -> Vector:
        return self.K

    def take(self, rows: Rows) -> "GramSpace":
        K = self.gram(rows, rows)
        return GramSpace(K, conditional=self.conditional, entry_error=self.entry_error)

    def panel(self, rows: Rows, *, rough: bool) -> Panel:
        return _StoredPanel(self, rows)

    def fingerprints(self) -> Vector:
        return MatrixSpace(self.K).fingerprints()

    def same_rows(self, first: Rows, second: Rows) -> Vector:
        return MatrixSpace(self.K).same_rows(first, second)


class _StoredPanel(RowPanel):
    space: GramSpace
    is_stored = True

    def matrix(self, places: Rows) -> Vector:
        whole = np.array_equal(self.rows[places], np.arange(self.space.n))
        return self.space.K if whole else super().matrix(places)

    def product(self, places: Rows, a: Vector) -> Vector:
        return np.asarray((a @ self.space.K[self.rows[places]])[self.rows])


class KernelSpace(ImplicitSpace):
    """Kernel values computed from the rows when they are needed."""

    def __init__(self, kernel: Kernel, points: MatrixSpace) -> None:
        self.kernel, self.points = kernel, points
        self.n = self.width = points.n
        self._passes: list[tuple[Vector, Vector, Any]] | None = None
        self._stored: Vector | None = None

    @cached_property
    def tiles(self) -> Tiles:
        """The fastest way to evaluate this kernel that is accurate on these rows."""
        if self.kernel.name != "rbf":
            return Tiles(self.kernel, None)
        expanded, loss = self._expansion
        accurate = loss.mean() <= EXPANSION_TYPICAL and loss.max() <= EXPANSION_WORST
        return expanded if accurate else Tiles(self.kernel, None)

    @cached_property
    def _expansion(self) -> tuple[Tiles, Vector]:
        """The RBF kernel expanded about the rows' middle, and what that loses on each row."""
        sample = self.points.fetch(np.arange(0, self.n, max(1, self.n // 256)))
        wide = self.points.is_sparse and self.points.width > 20 * self.points.terms
        tiles = Tiles(self.kernel, np.zeros(()) if wide else np.asarray(sample.mean(axis=0)))
        return tiles, np.concatenate(list(self.points.map_blocks(_expansion_loss, shared=tiles)))

    @cached_property
    def _sizes(self) -> tuple[Vector, Vector]:
        """Return (r, e) with |Kᵢⱼ| ≤ rᵢrⱼ and an error in Kᵢⱼ of at most (eᵢ + eⱼ)·rᵢrⱼ·UNIT."""
        if self.tiles.origin is not None:
            return np.ones(self.n), self._expansion[1] + FUNCTION_ERROR / 2
        return self._formula_sizes(self.points)

    def _formula_sizes(self, points: MatrixSpace) -> tuple[Vector, Vector]:
        kernel, ones, terms = self.kernel, np.ones(points.n), points.terms + 6
        if kernel.by_distance:
            return ones, ones * (terms + FUNCTION_ERROR) / 2
        inner = 1.001 * (float(kernel.gamma) * points.norms_sq + abs(float(kernel.coef0)))
        if kernel.name == "sigmoid":
            return ones, (terms * inner + FUNCTION_ERROR) / 2
        return inner ** (kernel.degree / 2), ones * kernel.degree * terms / 2

    @cached_property
    def largest(self) -> float:
        return float(self._sizes[0].max() ** 2)

    @property
    def value_error(self) -> float:
        """A bound on the error of any one value that `gram` gives."""
        return float(2 * self._sizes[1].max() * UNIT * self.largest)

    def remembering(self) -> "KernelSpace":
        if self._passes is not None:
            return self
        twin = copy.copy(self)
        twin._passes = []
        if self.n <= STORED_ROWS:
            twin._stored = twin.whole_gram()
        return twin

    def stored(self) -> GramSpace:
        return GramSpace(self.shared_gram())

    def shared_gram(self) -> Vector:
        return self.whole_gram() if self._stored is None else self._stored

    def panel(self, rows: Rows, *, rough: bool) -> Panel:
        if self._stored is not None or self.points.entries > PREPARED_ENTRIES:
            return super().panel(rows, rough=rough)
        single = rough and self.tiles.origin is not None
        tiles = Tiles(self.kernel, self.tiles.origin, np.float32 if single else float)
        return TilePanel(tiles, tiles.left(self.points.fetch(rows)))

    def product(self, beta: Vector) -> tuple[Vector, Any]:
        if self._stored is not None:
            return self._stored @ beta, _error(self._sizes, self._sizes, beta, self.n)
        start = [(np.zeros(self.n), np.zeros(self.n), 0.0), *(self._passes or [])]
        base, scores, error = min(start, key=lambda known: np.count_nonzero(known[0] != beta))
        change = beta - base
        if change.any():
            added, added_error = self.scores_of(self.points, change)
            scores = scores + added
            error = error + added_error + UNIT * abs(scores)
            if self._passes is not None:
                self._passes[:] = [(beta.copy(), scores, error), *self._passes[: REMEMBERED - 1]]
        return scores, error

    def scores_of(self, points: MatrixSpace, beta: Vector) -> tuple[Vector, Vector]:
        """Return Σⱼ βⱼk(x, xⱼ) for each of the points x, and its error."""
        tiles, support = self.tiles, np.flatnonzero(beta)
        right = tiles.right(tiles.left(self.points.fetch(support)))
        terms, own = product_terms(len(support)), points is self.points

        def product(a: Vector) -> Vector:
            return tiles.product(lambda part: tiles.left(points.fetch(part)), points.n, right, a)

        if tiles.origin is None:
            sizes = self._sizes if own else self._formula_sizes(points)
            return product(beta[None, support])[0], _error(sizes, self._sizes, beta, terms)
        # These errors are relative to each Kᵢⱼ, so the same pass adds them up. A new point that is
        # further out than any row has kernel values too small to matter.
        loss = self._sizes[1]
        per_column = terms + 2 + loss[support]
        both = product(np.array([beta[support], abs(beta[support]) * per_column]))
        per_row = 1 + (loss if own else loss.max()) / per_column.min(initial=np.inf)
        return both[0], UNIT * per_row * both[1]

    def gram(self, rows: Rows, columns: Rows) -> Vector:
        if self._stored is not None:
            return submatrix(self._stored, rows, columns)
        left = self.tiles.left(self.points.fetch(rows))
        other = left if columns is rows else self.tiles.left(self.points.fetch(columns))
        return self.tiles.matrix(left, self.tiles.right(other))

    def take(self, rows: Rows) -> "ImplicitSpace":
        if self._stored is not None:
            return GramSpace(self.gram(rows, rows))
        return KernelSpace(self.kernel, self.points.take(rows))

    def fingerprints(self) -> Vector:
        return self.points.fingerprints()

    def same_rows(self, first: Rows, second: Rows) -> Vector:
        return self.points.same_rows(first, second)


def submatrix(K: Vector, rows: Rows, columns: Rows) -> Vector:
    """Return K on the given rows and columns, a few rows at a time so that they stay in cache."""
    result = np.empty((len(rows), len(columns)))
    for start in range(0, len(rows), GATHERED_ROWS):
        part = slice(start, start + GATHERED_ROWS)
        result[part] = K[rows[part]].take(columns, axis=1)
    return result


def pivoted_cholesky(K: Vector, tolerance: float = -1.0) -> tuple[Vector, Rows]:
    """Return Φ with K ≈ ΦΦᵀ, and the rows on which Φ is lower triangular.

    Pivots under `tolerance` count as zero. The default is LAPACK's, n·ε·max Kᵢᵢ.
    """
    triangle, order, rank, _ = lapack.dpstrf(K.T, lower=1, tol=tolerance)
    features = np.zeros((len(K), max(rank, 1)))
    features[order - 1, :rank] = np.tril(triangle[:, :rank])
    return features, (order[: max(rank, 1)] - 1).astype(np.intp)


def _expansion_loss(block: Matrix, tiles: Tiles) -> Vector:
    """Return each row's share of the error in an expanded RBF exponent, in UNITs."""
    assert tiles.origin is not None
    if tiles.origin.ndim:
        terms, lengths = block.shape[1], -tiles.left(block)[:, -2] * math.log(2)
    else:
        terms, lengths = np.diff(block.indptr), float(tiles.kernel.gamma) * squared_norms(block)
    return np.asarray((3 * terms + 24) * lengths)


def _error(
    rows: tuple[Vector, Vector], columns: tuple[Vector, Vector], beta: Vector, terms: int
) -> Vector:
    mass = columns[0] * abs(beta)
    return np.asarray(UNIT * rows[0] * ((terms + 2 + rows[1]) * mass.sum() + columns[1] @ mass))
