"""Kernel matrices times vectors, a tile at a time, on all cores, without storing the matrix."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.core.kernels import Kernel
from svmqp.core.matrix_space import dense, squared_norms

# A float64 tile of this shape stays in a core's own cache, and its sums are short.
TILE_ROWS = 384
TILE_COLUMNS = 128
# Fewer kernel values than this are not worth waking other threads for.
PARALLEL_VALUES = 200_000


class Tiles:
    """Evaluates a kernel between blocks of rows.

    With an `origin`, an RBF exponent −γ‖x − z‖² is expanded about it into one matrix product,
    which is many times faster than taking differences.
    """

    def __init__(self, kernel: Kernel, origin: Vector | None, dtype: Any = np.float64) -> None:
        self.kernel, self.origin, self.dtype = kernel, origin, dtype

    def left(self, X: Matrix) -> Matrix:
        """Return rows in the form that `values` takes first."""
        if self.origin is None:
            return X
        gamma = float(self.kernel.gamma)
        X = dense(X) - self.origin if self.origin.ndim else sparse.csr_array(X)
        extra = np.column_stack([-gamma * squared_norms(X), np.ones(X.shape[0])])
        if sparse.issparse(X):
            return sparse.hstack([math.sqrt(2 * gamma) * X, extra], "csr", self.dtype)
        return np.concatenate([math.sqrt(2 * gamma) * X, extra], axis=1, dtype=self.dtype)

    def right(self, left: Matrix) -> Matrix:
        """Turn rows made by `left` into the form that `values` takes second."""
        if self.origin is None:
            return left
        width = left.shape[1]
        return left[:, np.r_[: width - 2, width - 1, width - 2]]

    def values(self, left: Matrix, right: Matrix) -> Vector:
        """Return the kernel between two prepared blocks."""
        if self.origin is None:
            return self.kernel.values(left, right)
        exponent = dense(left @ right.T)
        return np.asarray(np.exp(exponent, out=exponent))

    def matrix(self, left: Matrix, right: Matrix) -> Vector:
        """Return the kernel between two prepared blocks, as float64, using all cores."""
        result = np.empty((left.shape[0], right.shape[0]))

        def fill(part: slice) -> None:
            for start in range(part.start, part.stop, TILE_COLUMNS):
                rows = slice(start, min(start + TILE_COLUMNS, part.stop))
                result[rows] = self.values(left[rows], right)

        in_parallel(fill, *result.shape)
        return result

    def product(self, fetch: Callable[[slice], Matrix], n: int, right: Matrix, a: Vector) -> Vector:
        """Return K·a, where `fetch` gives any slice of the n prepared left rows."""
        a = a.astype(self.dtype, copy=False)
        cuts = [slice(start, start + TILE_COLUMNS) for start in range(0, len(a), TILE_COLUMNS)]
        columns = [(_column_major(right[cut]), a[cut]) for cut in cuts]
        result = np.zeros(n)
        height = TILE_ROWS * 8 // np.dtype(self.dtype).itemsize

        def fill(part: slice) -> None:
            for start in range(part.start, part.stop, height):
                rows = slice(start, min(start + height, part.stop))
                left, total = fetch(rows), result[rows]
                for block, weights in columns:
                    total += self.values(left, block) @ weights

        in_parallel(fill, n, len(a))
        return result


def product_terms(count: int) -> int:
    """Return the length of the longest chain of additions in a product with `count` columns."""
    return min(count, TILE_COLUMNS) + count // TILE_COLUMNS + 1


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Keep BLAS on one thread: for small matrices, and while our own threads use the cores."""
    with _blas().limit(limits=1):
        yield


def in_parallel(fill: Callable[[slice], None], n: int, values_per_row: int) -> None:
    """Call `fill` on slices that cover n rows, with as many threads as BLAS was given."""
    if n * values_per_row < PARALLEL_VALUES:
        fill(slice(0, n))
        return
    workers = _workers()
    # Short slices let Ctrl-C through.
    step = min(-(-n // workers), max(2 * TILE_ROWS, 20_000_000 // values_per_row))
    parts = [slice(start, min(start + step, n)) for start in range(0, n, step)]
    with single_blas_thread():
        list(_pool(os.getpid()).map(fill, parts))


def _column_major(block: Matrix) -> Matrix:
    return block if sparse.issparse(block) else np.asfortranarray(block)


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found.

    controller = ThreadpoolController().select(user_api="blas")
    controller.threads = min((lib["num_threads"] for lib in controller.info()), default=None)
    return controller


def _workers() -> int:
    return int(_blas().threads or os.cpu_count() or 1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's pool. A forked child cannot use its parent's threads."""
    return ThreadPoolExecutor(_workers(), thread_name_prefix="svmqp")
