"""Rows of a dense or sparse matrix, passed over in blocks and never copied whole."""

import copy
import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import UNDERFLOW, UNIT, Matrix, Rows, Vector, exact_sum, rationals
from svmqp.core.clock import checkpoint
from svmqp.core.digits import Digits, Limbs, with_values
from svmqp.core.space import Factor, Space
from svmqp.core.threads import map_slices

# Up to this many entries (32 MB) are copied when that makes later passes simpler.
COPY_ENTRIES = 2**22
# A dense block has at most this many rows, which also bounds the length of any one float sum.
BLOCK_ROWS = 4096
BLOCK_ENTRIES = 2**20
# Up to this many entries, sparse rows are quicker to work on as a dense array.
SMALL_ENTRIES = 2**16
# NumPy is slow to loop along rows shorter than this, and is sent down the columns.
SHORT_ROW = 20
# BLAS makes about this many products in the time of one kernel value.
PRODUCTS_PER_VALUE = 100
# Above this allowance on a score, a second pass finds a sharper one, column by column.
COARSE_ERROR = 1e-11
# Data is centred when its mean is this many times its spread: overall, or in one column.
FAR_OVERALL = 4.0
FAR_IN_ONE_COLUMN = 1e3
# That is judged on a sample of at most about this many entries.
SAMPLE_ENTRIES = 2**17

Task = Callable[..., Any]


def dense(X: Matrix) -> Vector:
    """Return X as an ndarray."""
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def inner_products(A: Matrix, B: Matrix) -> Vector:
    """Return every aᵢ·bⱼ for two blocks of rows, when few of those are zero."""
    if not (sparse.issparse(A) and sparse.issparse(B)):
        return dense(A @ B.T)
    if A.shape[0] < B.shape[0]:
        return inner_products(B, A).T
    used = np.unique(B.indices)
    if len(used) * B.shape[0] > COPY_ENTRIES:
        return dense(A @ B.T)
    return np.asarray(A[:, used] @ B[:, used].T.toarray(order="C"))


def squared_norms(X: Matrix) -> Vector:
    """Return ‖xᵢ‖² for each row of a block."""
    if sparse.issparse(X):
        return np.asarray(with_values(X, X.data**2) @ np.ones(X.shape[1]))
    return np.asarray(np.einsum("ij,ij->i", X, X))


class MatrixSpace(Space):
    """The rows `X[rows] − origin`, with the ordinary inner product."""

    linear = True

    def __init__(self, X: Matrix, origin: Vector | None = None, rows: Rows | None = None) -> None:
        self.X, self.origin, self._rows = X, origin, rows
        self._pending = origin
        self._passes: list[tuple[Vector, tuple[Vector, Any]]] | None = None
        self.is_sparse = sparse.issparse(X)
        self.n = X.shape[0] if rows is None else len(rows)
        self.width = X.shape[1]
        in_memory = self.is_sparse or isinstance(X, np.ndarray)
        self._ready = in_memory and origin is None and rows is None and X.dtype == np.float64
        self._block_rows = min(BLOCK_ROWS, max(1, BLOCK_ENTRIES // self.width))

    def fetch(self, rows: Rows | slice) -> Matrix:
        """Return the given rows as an in-memory float64 matrix."""
        index = rows if self._rows is None else self._rows[rows]
        return prepare_block(self._read(index), self._pending)

    def _read(self, index: Rows | slice) -> Matrix:
        if self.is_sparse or isinstance(index, slice) or not self.X.flags.c_contiguous:
            return self.X[index]
        return self.X.take(index, axis=0)

    def map_blocks(self, task: Task, *per_row: Vector, shared: Any = None) -> Iterable[Any]:
        """Yield `task(block, shared, *pieces)` in order, with `per_row` cut to fit each block."""
        if self._ready and (self.is_sparse or self.n <= self._block_rows):
            yield task(self.X, shared, *per_row)
            return
        step = self.n if self.is_sparse else self._block_rows
        for start in range(0, self.n, step):
            part = slice(start, start + step)
            yield task(self.fetch(part), shared, *(vector[part] for vector in per_row))

    def _stack(self, task: Task, shared: Any = None) -> Vector:
        if self._ready and task is not _absolute_scores:
            return np.asarray(task(self.X, shared))
        return np.concatenate(list(self.map_blocks(task, shared=shared)))

    @cached_property
    def norms_sq(self) -> Vector:
        """‖xᵢ‖² for every row."""
        return self._stack(_norms_sq)

    @cached_property
    def radius(self) -> float:
        largest = float(self.norms_sq.max())
        return math.sqrt(largest + UNDERFLOW) * (1 + (self.terms + 4) * UNIT) if largest else 0.0

    @cached_property
    def terms(self) -> int:
        """The most products that one score adds up."""
        return int(np.diff(self.X.indptr).max()) if self.is_sparse else self.width

    @property
    def entries(self) -> int:
        return int(self.X.nnz * self.n / self.X.shape[0]) if self.is_sparse else self.n * self.width

    def scores(self, w: Vector) -> Vector:
        return self._stack(_scores, w)

    def bounded_scores(self, w: Vector) -> tuple[Vector, Any]:
        for known, result in self._passes or []:
            if np.array_equal(known, w):
                return result
        relative = (self.terms + 3) * UNIT
        error: Any = relative * self.radius * math.sqrt(w @ w + self._underflow(w))
        if error > COARSE_ERROR:
            error = relative * self._stack(_absolute_scores, abs(w))
        result = self.scores(w), error + UNDERFLOW
        if self._passes is not None:
            self._passes[:] = [(w.copy(), result), *self._passes[:1]]
        return result

    def remembering(self) -> "MatrixSpace":
        if self.n <= BLOCK_ROWS:
            return self
        _ = self.radius  # Computed now, so that the twin shares it.
        twin = copy.copy(self)
        twin._passes = []
        return twin

    def combine(self, a: Vector) -> Vector:
        if self._ready and (self.is_sparse or self.n <= self._block_rows):
            return np.asarray(self._transposed @ a)
        if self._ready and self.X.flags.c_contiguous:  # The same blocks, in one call.
            count, step = self.n // self._block_rows, self._block_rows
            end = count * step
            sums = a[:end].reshape(count, 1, step) @ self.X[:end].reshape(count, step, -1)
            return np.asarray(sums.sum(axis=0)[0] + a[end:] @ self.X[end:])
        return np.asarray(sum(self.map_blocks(_combine, a)))

    @cached_property
    def _transposed(self) -> Matrix:
        return self.X.T

    def combine_error(self, a: Vector) -> float:
        blocked = min(self.n, self._block_rows) + self.n // self._block_rows
        terms = self.n if self.is_sparse else blocked
        return (terms + 4) * UNIT * self.radius * float(abs(a).sum())

    def column_sizes(self, a: Vector) -> Vector:
        return np.asarray(sum(self.map_blocks(_absolute_combine, a)))

    def exact_combine(self, a: Vector, origin: Vector | None = None) -> Vector:
        """Return Σ aᵢ(xᵢ − origin) in rationals, at the cost of a few float passes."""
        total = np.asarray(sum(self.map_blocks(_exact_combine, a)))
        return total if origin is None else total - exact_sum(a) * rationals(origin)

    def moments(self, weights: Vector) -> Vector:
        return np.asarray(sum(self.map_blocks(_moments, weights)))

    def gram(self, rows: Rows, columns: Rows) -> Vector:
        left = self.fetch(rows)
        return dense(left @ (left if columns is rows else self.fetch(columns)).T)

    def take(self, rows: Rows) -> "MatrixSpace":
        if self._worth_copying(len(rows)):
            return MatrixSpace(self.fetch(rows))
        return type(self)(self.X, self._pending, rows if self._rows is None else self._rows[rows])

    def _worth_copying(self, count: int) -> bool:
        return self.is_sparse or count * self.width <= max(COPY_ENTRIES // 2, self.X.size // 8)

    def centred(self) -> "MatrixSpace":
        return self if self._passes is not None else self._centred

    @cached_property
    def _centred(self) -> "MatrixSpace":
        if self.is_sparse or self.origin is not None:
            return self
        sample = self.fetch(np.arange(0, self.n, max(1, self.n // _sample_rows(self.width))))
        middle = sample[0] + (sample - sample[0]).sum(axis=0) / len(sample)
        offset, spread = middle**2, ((sample - middle) ** 2).sum(axis=0) / len(sample)
        far_column = (offset > FAR_IN_ONE_COLUMN**2 * spread) & (spread > 0)
        if offset.sum() <= FAR_OVERALL**2 * spread.sum() and not far_column.any():
            return self
        view = type(self)(self.X, middle, self._rows)
        if view._worth_copying(self.n):
            view = MatrixSpace(view.fetch(slice(None)))
            view.origin = middle
        return view

    def factor(self) -> Factor:
        return Factor(self.X if self._ready else self.fetch(slice(None)))

    def condense(self, rows: Rows, mixes: list[Vector]) -> "MatrixSpace":
        if mixes and not (self._ready and (self.is_sparse or self.X.size <= COPY_ENTRIES)):
            sums = sum(self.map_blocks(_combine_each, *mixes))  # One trip through memory.
        else:
            sums = np.reshape([self.combine(a) for a in mixes], (-1, self.width))
        means = sums / np.reshape([a.sum() for a in mixes], (-1, 1))
        if not self.is_sparse:
            small = self.fetch(np.append(rows, rows[:1].repeat(len(mixes))))
            small[len(rows) :] = means
            return MatrixSpace(small)
        kept = self.fetch(rows)
        if len(rows) * self.width > min(SMALL_ENTRIES, 16 * kept.nnz):
            return MatrixSpace(sparse.vstack([kept, sparse.csr_array(means)], format="csr"))
        return MatrixSpace(np.concatenate([dense(kept), means]))

    def fingerprints(self) -> Vector:
        return self._stack(_fingerprints, np.sin(np.arange(1.0, self.width + 1)))

    def same_rows(self, first: Rows, second: Rows) -> Vector:
        return np.asarray((self.fetch(first) != self.fetch(second)).sum(axis=1) == 0)


def prepare_block(block: Matrix, origin: Vector | None) -> Matrix:
    """Return stored rows as float64, seen from `origin`."""
    block = block.astype(np.float64, copy=False)
    return block if origin is None else block - origin


def _sample_rows(width: int) -> int:
    return min(max(SAMPLE_ENTRIES // width, 16), 256)


def _norms_sq(block: Matrix, _: None) -> Vector:
    return squared_norms(block)


def _scores(block: Matrix, w: Vector) -> Vector:
    return np.asarray(block @ w)


def _absolute_scores(block: Matrix, w: Vector) -> Vector:
    return np.asarray(abs(block) @ w)


def _fingerprints(block: Matrix, direction: Vector) -> Vector:
    # Unlike BLAS, einsum adds up every row in the same order.
    if sparse.issparse(block):
        return np.asarray(block @ direction)
    return np.asarray(np.einsum("ij,j->i", block, direction))


def _combine(block: Matrix, _: None, a: Vector) -> Vector:
    return np.asarray(block.T @ a)


def _absolute_combine(block: Matrix, _: None, a: Vector) -> Vector:
    return _combine(abs(block), None, a)


def _combine_each(block: Matrix, _: None, *vectors: Vector) -> Vector:
    return np.array([_combine(block, None, a) for a in vectors])


def _moments(block: Matrix, _: None, weights: Vector) -> Vector:
    n, d = block.shape
    step = max(1, BLOCK_ENTRIES // d)
    order: Literal["F", "C"] = "F" if d < SHORT_ROW else "C"

    def of_slice(part: slice) -> Vector:
        total = np.zeros((d + 1, d + 1))
        for start in range(part.start, part.stop, step):
            rows = slice(start, min(start + step, part.stop))
            root = np.sqrt(weights[rows])
            scaled = np.empty((len(root), d + 1), order=order)
            piece = dense(block if len(root) == n else block[rows])
            np.multiply(piece, root[:, None], out=scaled[:, :d], order=order)
            scaled[:, d] = root
            total += scaled.T @ scaled
        return total

    return np.asarray(sum(map_slices(of_slice, n, d * d // PRODUCTS_PER_VALUE)))


def _exact_combine(block: Matrix, _: None, a: Vector) -> Vector:
    checkpoint()
    used = np.flatnonzero(a) if a.any() else np.arange(1)
    return Digits.of(block[used]).T.times(Limbs.of(a[used]))
